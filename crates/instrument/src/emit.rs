//! Makes the pieces of one file. Each language has an emitter, which knows where they are safe.

mod braces;
mod c;
mod go;
mod java;
mod javascript;
pub mod rust;

use std::collections::HashSet;

use faultloc_core::mutant::Mutant;
use faultloc_core::site::{Condition, Site, SiteId};
use faultloc_core::{ElementId, FileId, FunctionId};
use faultloc_syntax::{Node, Outline, Parts, Source};

use crate::decoding::Original;
use crate::file::File;
use crate::{Emitter, Request, Table, file_numbers, reparse};

/// A request's share for one file.
pub struct Task<'a> {
    pub id: FileId,
    file_number: usize,
    request: &'a Request<'a>,
    emitter: Emitter,
    /// The id of the file's first statement.
    first_element: ElementId,
    /// The statements whose conditions and values are sites, as positions in the outline.
    watched: Vec<usize>,
    /// Each with its position in the plan.
    mutants: Vec<(usize, &'a Mutant)>,
}

impl<'a> Task<'a> {
    /// One for each file that has an emitter.
    pub fn all(request: &'a Request<'a>) -> Vec<Self> {
        let program = request.program;
        let watched_functions: HashSet<FunctionId> = request.plan.watched.iter().copied().collect();
        let mut mutants = vec![Vec::new(); program.files.len()];
        for (position, mutant) in request.plan.mutants.iter().enumerate() {
            mutants[mutant.edit.file as usize].push((position, mutant));
        }
        let mut tasks = Vec::new();
        for ((id, mutants), file_number) in (0..).zip(mutants).zip(file_numbers(program)) {
            let Some(emitter) = (request.emitter)(id) else {
                continue;
            };
            let elements = program.elements_of(id);
            let first_element = elements.start;
            let is_watched = |element: &ElementId| {
                program
                    .element(*element)
                    .function
                    .is_some_and(|own| watched_functions.contains(&own))
            };
            let watched = elements
                .filter(is_watched)
                .map(|element| (element - first_element) as usize)
                .collect();
            tasks.push(Self {
                id,
                file_number,
                request,
                emitter,
                first_element,
                watched,
                mutants,
            });
        }
        tasks.retain(|task| task.has_steps() || !program.elements_of(task.id).is_empty());
        tasks
    }

    /// Whether the file may get sites other than its statements.
    pub fn adds_sites(&self) -> bool {
        !self.watched.is_empty() || self.has_steps()
    }

    fn has_steps(&self) -> bool {
        matches!(self.emitter, Emitter::Rust) && !self.request.stepped.is_empty()
    }

    fn element(&self, position: usize) -> ElementId {
        self.first_element + position as ElementId
    }
}

/// A file with all the pieces that its task asks for.
pub fn file(task: &Task, source: &Source, table: &mut Table) -> File {
    let described = task.request.program.file(task.id);
    let outline = Outline::of(source, described.is_test);
    let mut file = File::new(Original::new(
        source.text,
        (task.request.original)(&described.path),
    ));
    let outermost = outline
        .functions
        .iter()
        .filter(|function| function.parent.is_none());
    file.functions = outermost
        .map(|function| function.node.byte_range())
        .collect();
    let Emitter::Braces(calls) = &task.emitter else {
        rust::emit(task, source, &outline, table, &mut file);
        return file;
    };
    let context = braces::Context {
        task,
        source,
        outline: &outline,
        calls,
    };
    match source.language.name() {
        "C" => context.emit(&c::C::new(source, c::Dialect::C), table, &mut file),
        "C++" => context.emit(&c::C::new(source, c::Dialect::Cpp), table, &mut file),
        "Go" => context.emit(&go::Go::new(source), table, &mut file),
        "Java" => context.emit(&java::Java, table, &mut file),
        "JavaScript" | "TypeScript" | "TSX" => {
            context.emit(
                &javascript::JavaScript::new(source, &described.path),
                table,
                &mut file,
            );
            reparse::withdraw_unparsable(&mut file, source);
        }
        _ => {}
    }
    file
}

/// Numbers a condition of a statement.
fn condition_site(
    table: &mut Table,
    parts: Parts,
    element: ElementId,
    condition: faultloc_syntax::parts::Condition,
) -> SiteId {
    table.add(Site::Condition(Condition {
        element,
        text: one_line_text(parts, condition.node),
        decides: condition.decides,
        atomic: condition.atomic,
    }))
}

fn one_line_text(parts: Parts, node: Node) -> String {
    parts
        .text(node)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
