//! Probes and switches for the languages with C's braces. They differ only in how a call to the probe is spelt.
//!
//! We know no types, so some of what we add will not compile, and compilers agree on no more than a file and a line.
//! So each mutant gets lines of its own, and a table leads from the new lines back to the old.

mod lines;
mod probes;
mod switches;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::{Range, RangeInclusive};

use faultloc_core::mutant::Operator;
use faultloc_core::runner::{Plan, Support};
use faultloc_core::site::Site;
use faultloc_core::{FileId, Program};
use faultloc_syntax::Outline;
use rayon::prelude::*;

use self::lines::Origin;
use crate::{ProbeCalls as Spelling, Splices, Table};

/// Text around a range of a file.
struct Piece {
    range: Range<usize>,
    before: String,
    after: String,
    lines: RangeInclusive<u32>,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Purpose {
    /// A mutant that goes on where the original leaves, so that the compiler may complain of code far from it.
    Deletion(usize),
    Mutant(usize),
    Condition,
    Hit(u32),
    Frame,
}

#[derive(Default)]
pub struct Rewriting {
    files: BTreeMap<FileId, File>,
    sites: Vec<Site>,
    support: Vec<Support>,
    pub unprobed: Vec<u32>,
    /// Each of them, by its place and the text of its file.
    pub withdrawn: BTreeSet<u64>,
}

#[derive(Default)]
struct File {
    /// Of two with the same range, the earlier is outermost.
    pieces: Vec<Piece>,
    /// For each line of the text as it was last written.
    origins: Vec<Origin>,
    /// Of the user's text.
    digest: u64,
}

impl Rewriting {
    /// The files for which `spelling` gives nothing stay as they are.
    pub fn new(
        program: &Program,
        plan: &Plan,
        spelling: &(dyn Fn(FileId) -> Option<Spelling> + Sync),
    ) -> Self {
        let (mut table, mut support) = (
            Table::new(program),
            vec![Support::EditOnly; plan.mutants.len()],
        );
        let ids = Vec::from_iter(
            (0..program.files.len() as FileId).filter(|&id| !program.elements_of(id).is_empty()),
        );
        let parsed: Vec<_> = ids
            .par_iter()
            .filter_map(|&id| Some((id, spelling(id)?, faultloc_syntax::parse(program.file(id))?)))
            .collect();
        let outlined: Vec<_> = (parsed.par_iter())
            .map(|(id, spelling, source)| {
                let outline = Outline::of(source, false);
                let pieces =
                    probes::statements(source, &outline, program.elements_of(*id).start, spelling);
                (outline, pieces)
            })
            .collect();
        let mut files = BTreeMap::new();
        for ((id, spelling, source), (outline, mut pieces)) in parsed
            .iter()
            .zip(outlined)
            .filter(|(_, (_, it))| !it.is_empty())
        {
            let first = program.elements_of(*id).start;
            for (position, mutant) in plan
                .mutants
                .iter()
                .enumerate()
                .filter(|(_, it)| it.edit.file == *id)
            {
                let purpose = if mutant.operator == Operator::DeleteStatement {
                    Purpose::Deletion
                } else {
                    Purpose::Mutant
                }(position);
                let piece = switches::switch(
                    source,
                    &outline,
                    (mutant.element - first) as usize,
                    &mutant.edit,
                    purpose,
                    spelling,
                );
                support[position] = piece
                    .as_ref()
                    .map_or_else(|support| *support, |_| Support::Switched);
                pieces.extend(piece);
            }
            for element in program.elements_of(*id).filter(|&it| {
                program
                    .element(it)
                    .function
                    .is_some_and(|it| plan.watched.contains(&it))
            }) {
                pieces.extend(probes::conditions(
                    source,
                    &outline,
                    (element - first) as usize,
                    element,
                    spelling,
                    &mut table,
                ));
            }
            pieces.insert(0, probes::frame(source, spelling));
            files.insert(
                *id,
                File {
                    pieces,
                    origins: Vec::new(),
                    digest: digest(source.text),
                },
            );
        }
        Self {
            files,
            sites: table.into_sites(),
            support,
            ..Self::default()
        }
    }

    /// The text of each file that has probes, by its path.
    pub fn texts(&mut self, program: &Program) -> Vec<(String, String)> {
        let render = |(id, file): (&FileId, &mut File)| {
            let (described, mut splices) = (program.file(*id), Splices::default());
            file.pieces
                .iter()
                .for_each(|piece| splices.wrap(piece.range.clone(), &piece.before, &piece.after));
            let text;
            (text, file.origins) =
                lines::resolve(&splices.apply(described.text.as_deref().unwrap_or_default()));
            (described.path.clone(), text)
        };
        self.files.iter_mut().map(render).collect()
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    pub fn support(&self, mutant: usize) -> Support {
        self.support[mutant]
    }

    pub fn original_line(&self, file: FileId, line: u32) -> u32 {
        self.origin(file, line).map_or(line, |origin| origin.line)
    }

    pub fn is_added(&self, file: FileId, line: u32) -> bool {
        self.origin(file, line)
            .is_some_and(|origin| origin.mutant.is_some())
    }

    fn origin(&self, file: FileId, line: u32) -> Option<Origin> {
        self.files
            .get(&file)?
            .origins
            .get((line as usize).checked_sub(1)?)
            .copied()
    }

    /// Withdraws as little as may cure errors at these new lines, and says whether there was anything left to withdraw.
    pub fn withdraw(&mut self, program: &Program, errors: &[(FileId, u32)]) -> bool {
        let errors = Vec::from_iter(
            errors
                .iter()
                .filter_map(|&(file, line)| Some((file, self.origin(file, line)?))),
        );
        let named: HashSet<usize> = errors
            .iter()
            .filter_map(|(_, origin)| origin.mutant)
            .collect();
        let mut culprits: HashSet<(FileId, usize)> = HashSet::new();
        // One error often brings others, which go when it does.
        for &(id, Origin { line, .. }) in errors.iter().filter(|_| named.is_empty()) {
            let around = program
                .functions
                .iter()
                .filter(|it| it.file == id && (it.line..=it.end_line).contains(&line));
            let function = around
                .map(|it| it.line..=it.end_line)
                .next()
                .unwrap_or(line..=line);
            let (here, near) = (
                |it: &Piece| it.lines.contains(&line),
                |it: &Piece| function.contains(it.lines.start()),
            );
            let circles: [&dyn Fn(&Piece) -> bool; 7] = [
                &|it| matches!(it.purpose, Purpose::Deletion(_)) && near(it),
                &|it| it.purpose < Purpose::Hit(0) && here(it),
                &|it| it.purpose < Purpose::Hit(0) && near(it),
                &|it| matches!(it.purpose, Purpose::Hit(_)) && *it.lines.start() == line,
                &|it| matches!(it.purpose, Purpose::Hit(_)) && near(it),
                &|it| it.purpose < Purpose::Hit(0),
                &|_| true,
            ];
            let pieces = &self.files[&id].pieces;
            let within = |circle: &&dyn Fn(&Piece) -> bool| {
                Vec::from_iter((0..pieces.len()).filter(|&at| circle(&pieces[at])))
            };
            culprits.extend(
                circles
                    .iter()
                    .map(within)
                    .find(|found| !found.is_empty())
                    .into_iter()
                    .flatten()
                    .map(|at| (id, at)),
            );
        }
        self.remove(|id, at, piece| match piece.purpose {
            Purpose::Deletion(mutant) | Purpose::Mutant(mutant) if named.contains(&mutant) => true,
            _ => culprits.contains(&(id, at)),
        });
        !named.is_empty() || !culprits.is_empty()
    }

    /// Withdraws the probes that were [`withdrawn`](Self::withdrawn) from the same text before. Finding them again would
    /// cost a build, and for a header that of all its users.
    pub fn forgo(&mut self, known: &BTreeSet<u64>) {
        let mut culprits = HashSet::new();
        for (id, file) in self.files.iter().filter(|_| !known.is_empty()) {
            let is_known = |piece: &Piece| known.contains(&piece.key(file.digest));
            let is_bare = file
                .pieces
                .iter()
                .any(|piece| piece.purpose == Purpose::Frame && is_known(piece));
            let positions =
                (0..file.pieces.len()).filter(|&at| is_bare || is_known(&file.pieces[at]));
            culprits.extend(positions.map(|at| (*id, at)));
        }
        self.remove(|id, at, _| culprits.contains(&(id, at)));
    }

    fn remove(&mut self, is_culprit: impl Fn(FileId, usize, &Piece) -> bool) {
        for (id, file) in &mut self.files {
            let mut positions = 0..;
            let is_gone = |piece: &mut Piece| {
                positions
                    .next()
                    .is_some_and(|at| is_culprit(*id, at, piece))
            };
            for piece in file.pieces.extract_if(.., is_gone) {
                match piece.purpose {
                    Purpose::Deletion(mutant) | Purpose::Mutant(mutant) => {
                        self.support[mutant] = Support::Rejected
                    }
                    Purpose::Condition => {}
                    Purpose::Hit(_) | Purpose::Frame => {
                        _ = self.withdrawn.insert(piece.key(file.digest))
                    }
                }
                if let Purpose::Hit(element) = piece.purpose {
                    self.unprobed.push(element);
                }
            }
        }
    }
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Piece {
    fn key(&self, file: u64) -> u64 {
        digest((file, &self.range, self.purpose))
    }

    fn around(node: faultloc_syntax::Node, before: String, after: &str, purpose: Purpose) -> Self {
        let lines = node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1;
        Self {
            range: node.byte_range(),
            before,
            after: after.to_owned(),
            lines,
            purpose,
        }
    }
}

fn fill(template: &str, number: impl ToString) -> String {
    template.replace('$', &number.to_string())
}
