//! A program's files with probes and switches in them.

use std::collections::{BTreeSet, HashMap};

use faultloc_core::runner::{Diagnostic, Place, Support};
use faultloc_core::site::Site;
use faultloc_core::{ElementId, FileId, Program};
use rayon::prelude::*;

use crate::blame::{self, Span};
use crate::emit::{self, Task};
use crate::file::File;
use crate::piece::Purpose;
use crate::{Request, Table};

#[derive(Default)]
pub struct Rewriting {
    /// The files that have an emitter, by ascending id.
    files: Vec<File>,
    /// The id of each of `files`.
    ids: Vec<FileId>,
    sites: Vec<Site>,
    /// By the mutant's position in the plan. One that is absent needs a build of its own.
    mutants: HashMap<usize, MutantPlace>,
    failed_builds: usize,
}

#[derive(Clone, Copy)]
enum MutantPlace {
    InSwitch {
        file: usize,
        piece: usize,
        alternative: usize,
    },
    Invalid,
}

impl Rewriting {
    pub fn new(request: &Request) -> Self {
        let program = request.program;
        let (numbering, independent): (Vec<Task>, Vec<Task>) =
            Task::all(request).into_iter().partition(Task::adds_sites);
        let mut files: Vec<(FileId, File)> = independent
            .par_iter()
            .filter_map(|task| {
                let source = faultloc_syntax::parse(program.file(task.id))?;
                Some((task.id, emit::file(task, &source, &mut Table::default())))
            })
            .collect();
        // New sites are numbered in the order of their files, so only the parsing is done side by side.
        let sources: Vec<_> = numbering
            .par_iter()
            .map(|task| {
                faultloc_syntax::parse(program.file(task.id)).inspect(|source| _ = source.code())
            })
            .collect();
        let mut table = Table::new(program);
        for (task, source) in numbering.iter().zip(sources) {
            if let Some(source) = source {
                files.push((task.id, emit::file(task, &source, &mut table)));
            }
        }
        files.sort_by_key(|(id, _)| *id);
        let (ids, files): (Vec<FileId>, Vec<File>) = files.into_iter().unzip();
        Self {
            mutants: mutant_places(&files),
            files,
            ids,
            sites: table.into_sites(),
            failed_builds: 0,
        }
    }

    /// The files that differ from the original, by their paths from the root.
    /// Errors and lines are from then on taken to be in these bytes.
    pub fn files(&mut self, program: &Program) -> Vec<(String, Vec<u8>)> {
        let files = self.files.par_iter_mut().zip(&self.ids);
        files
            .filter_map(|(file, id)| Some((program.file(*id).path.clone(), file.render()?)))
            .collect()
    }

    /// The statements come first, each at its element's id.
    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// How the plan's mutant at this position can be run.
    pub fn support(&self, mutant: usize) -> Support {
        match self.mutants.get(&mutant) {
            Some(&MutantPlace::InSwitch {
                file,
                piece,
                alternative,
            }) => self.files[file].support(piece, alternative),
            Some(MutantPlace::Invalid) => Support::Rejected,
            None => Support::EditOnly,
        }
    }

    /// In Rust, the switch that holds a mutant, and the choice that runs it.
    pub fn switch_of(&self, mutant: usize) -> Option<(u32, u32)> {
        let &MutantPlace::InSwitch { file, piece, .. } = self.mutants.get(&mutant)? else {
            return None;
        };
        let alternatives = &self.files[file].pieces[piece].switch()?.alternatives;
        let numbers = (
            emit::rust::switch_number(alternatives),
            emit::rust::choice(mutant),
        );
        (self.support(mutant) == Support::Switched).then_some(numbers)
    }

    /// Whether every error lies in text that we added, so that the user's own code is not in doubt.
    pub fn explains(&self, program: &Program, errors: &[Diagnostic]) -> bool {
        // An error with no place, such as a count of the others, says nothing either way.
        let mut placed = errors
            .iter()
            .filter(|error| !error.places.is_empty())
            .peekable();
        placed.peek().is_some()
            && placed.all(|error| blame::is_ours(&self.files, &self.spans(program, error)))
    }

    /// Withdraws as little as may cure the errors, and says whether there was anything to withdraw.
    pub fn withdraw(&mut self, program: &Program, errors: &[Diagnostic]) -> bool {
        let mut spans: Vec<blame::Error> = errors
            .iter()
            .map(|error| self.spans(program, error))
            .collect();
        spans.retain(|error| !error.is_empty());
        self.failed_builds += 1;
        blame::withdraw(&mut self.files, &spans, self.failed_builds)
    }

    /// The statements that run without a probe: it was withdrawn, or there was no safe place for it.
    /// A declaration outside all functions is not among them, since no probe can ever precede it.
    pub fn unprobed(&self) -> Vec<ElementId> {
        let mut unprobed = BTreeSet::new();
        for file in &self.files {
            unprobed.extend(&file.unsafe_to_probe);
            for piece in file.pieces.iter().filter(|piece| piece.is_withdrawn) {
                if let Purpose::Probe(element) = piece.purpose {
                    unprobed.insert(element);
                }
            }
        }
        unprobed.into_iter().collect()
    }

    /// The statements that have a probe.
    pub fn probed(&self) -> BTreeSet<ElementId> {
        let mut probed = BTreeSet::new();
        for piece in self.files.iter().flat_map(|file| &file.pieces) {
            if let Purpose::Probe(element) = piece.purpose {
                probed.insert(element);
            }
        }
        for element in self.unprobed() {
            probed.remove(&element);
        }
        probed
    }

    /// A key for each probe that was withdrawn. It lasts until the probe's file changes.
    pub fn withdrawn(&self) -> BTreeSet<u64> {
        let mut keys = BTreeSet::new();
        for file in &self.files {
            for (piece, key) in file.probe_keys() {
                if file.pieces[piece].is_withdrawn {
                    keys.insert(key);
                }
            }
        }
        keys
    }

    /// Withdraws the probes that an earlier rewriting had [`withdrawn`](Self::withdrawn).
    /// Finding them again would cost a build, and for a header that of all its users.
    pub fn withdraw_known(&mut self, known: &BTreeSet<u64>) {
        for file in &mut self.files {
            for (piece, key) in file.probe_keys() {
                if known.contains(&key) {
                    file.withdraw(piece);
                }
            }
        }
    }

    /// The user's line for a line of a rewritten file.
    pub fn original_line(&self, file: FileId, line: u32) -> u32 {
        match self.ids.binary_search(&file) {
            Ok(position) => self.files[position].map.original_line(line),
            Err(_) => line,
        }
    }

    /// Those of an error's places that are in files with an emitter.
    fn spans(&self, program: &Program, error: &Diagnostic) -> blame::Error {
        let span = |place: &Place| {
            let file = self
                .ids
                .binary_search(&program.file_named(&place.file)?)
                .ok()?;
            let bytes = place
                .bytes
                .clone()
                .or_else(|| self.files[file].map.bytes_of_line(place.line))?;
            Some(Span { file, bytes })
        };
        error.places.iter().filter_map(span).collect()
    }
}

fn mutant_places(files: &[File]) -> HashMap<usize, MutantPlace> {
    let mut places = HashMap::new();
    for (file, rewritten) in files.iter().enumerate() {
        places.extend(
            rewritten
                .invalid_mutants
                .iter()
                .map(|mutant| (*mutant, MutantPlace::Invalid)),
        );
        for (piece, added) in rewritten.pieces.iter().enumerate() {
            let alternatives = added
                .switch()
                .map_or(&[][..], |switch| &switch.alternatives);
            for (alternative, own) in alternatives.iter().enumerate() {
                places.insert(
                    own.mutant,
                    MutantPlace::InSwitch {
                        file,
                        piece,
                        alternative,
                    },
                );
            }
        }
    }
    places
}
