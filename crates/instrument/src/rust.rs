//! Rust source with calls to the probe in it. Text is only added, and never a newline, so lines keep their numbers.
//!
//! We know no types, so some of what we add will not compile. Each addition is a piece that can be withdrawn when the
//! compiler points at it.

mod blame;
mod hosts;
mod one_line;
mod piece;
mod probes;
mod watches;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use faultloc_core::mutant::Edit;
use faultloc_core::runner::{Plan, Support};
use faultloc_core::site::Site;
use faultloc_core::{ElementId, FileId, Program};
use faultloc_syntax::{Outline, Parts};
use rayon::prelude::*;

use self::piece::{Piece, Purpose, Rendered};
use crate::Table;

/// Bytes of a rewritten file.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: FileId,
    pub range: Range<usize>,
}

#[derive(Default)]
pub struct Rewriting {
    /// One for each of the program's files.
    files: Vec<File>,
    sites: Vec<Site>,
    /// For each of the plan's mutants.
    support: Vec<Support>,
    switches: BTreeMap<usize, u32>,
    edits: Vec<Edit>,
    /// The bytes of the user's own text at which an error has been treated.
    treated: HashSet<(FileId, usize)>,
}

#[derive(Default)]
struct File {
    /// Of two with the same range, the earlier is outermost.
    pieces: Vec<Piece>,
    /// The bytes of each function that is not inside another.
    functions: Vec<Range<usize>>,
    rendered: Rendered,
}

impl Rewriting {
    /// All that a plan asks for. Of the `#[test]` functions, only those in `stepped`, by their harness's names, get
    /// steps. Every other function is then as in the wide pass, and the compiler can reuse its work.
    pub fn deep(program: &Program, plan: &Plan, stepped: &[&str]) -> Self {
        let mut table = Table::new(program);
        let mut rewriting = Self {
            support: vec![Support::EditOnly; plan.mutants.len()],
            ..Self::default()
        };
        if !plan.edits.is_empty() {
            rewriting
                .files
                .resize_with(program.files.len(), File::default);
            return Self {
                edits: plan.edits.clone(),
                sites: table.into_sites(),
                ..rewriting
            };
        }
        let stepped: HashSet<&str> = stepped.iter().flat_map(|name| name.split("::")).collect();
        let watched: HashSet<_> = plan.watched.iter().copied().map(Some).collect();
        let sources: Vec<_> = program
            .files
            .par_iter()
            .map(faultloc_syntax::parse)
            .collect();
        let outlined: Vec<_> = (sources.par_iter().enumerate())
            .map(|(id, source)| {
                let source = source.as_ref()?;
                let outline = Outline::of(source, program.files[id].is_test);
                let pieces =
                    probes::statements(source, &outline, program.elements_of(id as FileId).start);
                Some((source, outline, pieces))
            })
            .collect();
        for (id, outlined) in (0..).zip(outlined) {
            let Some((source, outline, mut pieces)) = outlined else {
                rewriting.files.push(File::default());
                continue;
            };
            pieces.extend(probes::steps(source, &outline, id, &stepped, &mut table));
            for (position, element) in program.elements_of(id).enumerate() {
                if watched.contains(&program.element(element).function) {
                    let parts = Parts::of(source, &outline, position);
                    pieces.extend(
                        parts
                            .into_iter()
                            .flat_map(|parts| watches::of(parts, element, &mut table)),
                    );
                }
            }
            let edits = plan
                .mutants
                .iter()
                .map(|mutant| &mutant.edit)
                .enumerate()
                .filter(|(_, edit)| edit.file == id);
            for switch in hosts::switches(source, edits, &mut rewriting.support) {
                let Purpose::Switch(inner) = &switch.purpose else {
                    continue;
                };
                rewriting.switches.extend(
                    inner
                        .mutants
                        .iter()
                        .map(|mutant| (mutant.position, inner.number)),
                );
                pieces.push(switch);
            }
            rewriting.files.push(File::new(&outline, pieces));
        }
        Self {
            sites: table.into_sites(),
            ..rewriting
        }
    }

    /// The text of each of the program's files that has one.
    pub fn texts(&mut self, program: &Program) -> Vec<Option<String>> {
        let mut edits: Vec<&Edit> = self.edits.iter().collect();
        edits.sort_by_key(|edit| std::cmp::Reverse((edit.range.start, edit.range.end)));
        let render =
            |((id, file), described): ((FileId, &mut File), &faultloc_core::SourceFile)| {
                let text;
                (text, file.rendered) =
                    piece::render(described.text.as_deref()?, &file.pieces, &self.support);
                Some(
                    edits
                        .iter()
                        .filter(|edit| edit.file == id)
                        .fold(text, |text, edit| edit.apply(&text)),
                )
            };
        (0..)
            .zip(&mut self.files)
            .zip(&program.files)
            .map(render)
            .collect()
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    pub fn support(&self, mutant: usize) -> Support {
        self.support[mutant]
    }

    /// The switch that holds a mutant, and the choice that runs it.
    pub fn switch_of(&self, mutant: usize) -> Option<(u32, u32)> {
        let switch = self
            .switches
            .get(&mutant)
            .filter(|_| self.support(mutant) == Support::Switched)?;
        Some((*switch, piece::choice(mutant)))
    }

    /// The statements whose probes were withdrawn.
    pub fn unprobed(&self) -> Vec<ElementId> {
        let withdrawn = self
            .files
            .iter()
            .flat_map(|file| &file.pieces)
            .filter(|piece| piece.withdrawn);
        withdrawn
            .filter_map(|piece| {
                if let Purpose::Hit(element) = piece.purpose {
                    Some(element)
                } else {
                    None
                }
            })
            .collect()
    }
}

impl File {
    fn new(outline: &Outline, pieces: Vec<Piece>) -> Self {
        let outermost = outline
            .functions
            .iter()
            .filter(|function| function.parent.is_none());
        Self {
            pieces,
            functions: outermost
                .map(|function| function.node.byte_range())
                .collect(),
            ..Self::default()
        }
    }
}
