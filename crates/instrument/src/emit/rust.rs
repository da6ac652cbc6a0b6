//! Rust. No line break is added, since its compiler reports exact bytes, and so lines keep their numbers.

mod hosts;
mod one_line;
mod probes;
mod watches;

use std::collections::HashSet;

use faultloc_syntax::languages::rust::position::{Phase, phase};
use faultloc_syntax::{Node, Outline, Parts, Source};

use super::Task;
use crate::Table;
use crate::file::File;
use crate::piece::Alternative;

pub(super) fn emit(
    task: &Task,
    source: &Source,
    outline: &Outline,
    table: &mut Table,
    file: &mut File,
) {
    file.pieces = probes::statements(source, outline, task.first_element);
    if task.has_steps() {
        let names: HashSet<&str> = task
            .request
            .stepped
            .iter()
            .flat_map(|id| id.split("::"))
            .collect();
        file.pieces
            .extend(probes::steps(source, outline, task.id, &names, table));
    }
    for &position in &task.watched {
        if let Some(parts) = Parts::of(source, outline, position) {
            file.pieces
                .extend(watches::of(parts, task.element(position), table));
        }
    }
    hosts::add_switches(source, &task.mutants, file);
}

/// A switch is known by its first mutant.
pub fn switch_number(alternatives: &[Alternative]) -> u32 {
    alternatives[0].mutant as u32
}

/// The original is choice 0.
pub fn choice(mutant: usize) -> u32 {
    mutant as u32 + 1
}

/// The path of the probe's functions for code at a node.
fn probe_at(source: &Source, node: Node) -> &'static str {
    if phase(source, node) == Phase::Either {
        "__faultloc::constant"
    } else {
        "__faultloc"
    }
}
