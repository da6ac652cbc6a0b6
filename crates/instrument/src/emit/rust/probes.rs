//! The calls that say that a statement or a step is about to run.

use std::collections::HashSet;
use std::ops::Range;

use faultloc_core::site::Site;
use faultloc_core::{ElementId, FileId};
use faultloc_syntax::languages::rust::marks_tests;
use faultloc_syntax::languages::rust::position::{Phase, attributes, phase};
use faultloc_syntax::{Node, Outline, Source, children};

use super::probe_at;
use crate::Table;
use crate::piece::{Piece, Purpose};

pub fn statements(source: &Source, outline: &Outline, first: ElementId) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (element, statement) in (first..).zip(&outline.statements) {
        let (node, purpose) = (statement.node, || Purpose::Probe(element));
        if node.kind() == "function_item" {
            let Some(body) = node.child_by_field_name("body") else {
                continue;
            };
            let name = statement
                .function
                .map_or("", |own| &outline.functions[own].name);
            let formats = name.ends_with("Debug>::fmt") || name.ends_with("Display>::fmt");
            let guard = if formats {
                "let __formatting = __faultloc::formatting(); "
            } else {
                ""
            };
            pieces.push(at_start(
                body,
                purpose(),
                format!("{guard}{}::hit({element});", probe_at(source, body)),
            ));
        } else if phase(source, node) != Phase::Compile {
            pieces.extend(before(
                source,
                node,
                purpose(),
                &format!("{}::hit({element})", probe_at(source, node)),
            ));
            // Without a statement in it, a loop would go round uncounted.
            let body = node
                .child_by_field_name("body")
                .filter(|body| body.kind() == "block");
            let is_idle = |body: &Node| {
                body.named_children(&mut body.walk())
                    .all(|inner| inner.is_extra())
            };
            let tick = |body| {
                at_start(
                    body,
                    Purpose::Watch,
                    format!("{}::tick();", probe_at(source, node)),
                )
            };
            pieces.extend(body.filter(is_idle).map(tick));
        }
    }
    pieces
}

pub fn steps(
    source: &Source,
    outline: &Outline,
    file: FileId,
    stepped: &HashSet<&str>,
    table: &mut Table,
) -> Vec<Piece> {
    let is_case = |function: Node| {
        let mut texts = attributes(source, function)
            .into_iter()
            .map(|attribute| source.text_of(attribute));
        texts.any(|text| !text.contains("cfg(") && marks_tests(text))
    };
    let passed_over: Vec<Range<usize>> = (outline.functions.iter())
        .filter(|function| function.parent.is_none() && is_case(function.node))
        .filter(|function| {
            !function.signature.name.starts_with('$')
                && !stepped.contains(&*function.signature.name)
        })
        .map(|function| function.node.byte_range())
        .collect();
    let wanted = outline
        .steps
        .iter()
        .filter(|step| around(&passed_over, step.node.start_byte()).is_none());
    let piece = |step: &faultloc_syntax::outline::Step| {
        let site = table.add(Site::Step {
            file,
            line: step.node.start_position().row as u32 + 1,
            check: step.check,
        });
        before(
            source,
            step.node,
            Purpose::Watch,
            &format!("{}::step({site})", probe_at(source, step.node)),
        )
    };
    wanted.filter_map(piece).collect()
}

/// The one of some sorted, disjoint ranges that holds a byte.
fn around(ranges: &[Range<usize>], at: usize) -> Option<&Range<usize>> {
    ranges
        .get(ranges.partition_point(|range| range.end <= at))
        .filter(|range| range.start <= at)
}

fn before(source: &Source, node: Node, purpose: Purpose, call: &str) -> Option<Piece> {
    let block =
        |node: Node, purpose| Piece::new(purpose, node.byte_range(), format!("{{ {call}; "), " }");
    if node.kind() == "match_arm" {
        // A guard runs, and may be at fault, also when its arm is not taken.
        let guard = node
            .child_by_field_name("pattern")?
            .child_by_field_name("condition");
        let guard = guard.filter(|guard| !guard.kind().starts_with("let_"));
        return Some(block(guard.or(node.child_by_field_name("value"))?, purpose));
    }
    match source.parent(node)? {
        parent if parent.kind() == "else_clause" => Some(block(node, purpose)),
        parent => {
            let (range, conditions) = with_attributes(
                source,
                if parent.kind() == "block" {
                    node
                } else {
                    parent
                },
            );
            Some(Piece::new(
                purpose,
                range,
                format!("{conditions}{call}; "),
                "",
            ))
        }
    }
}

/// A statement's bytes from its first attribute on, and a copy of those that may leave it out of the build.
pub fn with_attributes(source: &Source, statement: Node) -> (Range<usize>, String) {
    let attributes = attributes(source, statement);
    let conditions = attributes
        .iter()
        .map(|attribute| source.text_of(*attribute))
        .filter(|text| text.starts_with("#[cfg("));
    let start = attributes.last().unwrap_or(&statement).start_byte();
    (
        start..statement.end_byte(),
        conditions
            .map(|text| text.replace(['\r', '\n'], " "))
            .collect(),
    )
}

/// Statements at the start of a block, after its inner attributes.
pub fn at_start(block: Node, purpose: Purpose, statements: String) -> Piece {
    let inner = children(block)
        .into_iter()
        .rfind(|child| child.kind() == "inner_attribute_item");
    let brace = block
        .children(&mut block.walk())
        .find(|child| child.kind() == "{");
    let end = inner
        .or(brace)
        .map_or(block.start_byte() + 1, |last| last.end_byte());
    Piece::after_token(purpose, end, format!(" {statements}"))
}
