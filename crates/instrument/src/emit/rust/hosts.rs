//! Where a mutant's switch goes: around the least code that can be one arm of a `match` and mean the same.

use std::collections::BTreeMap;
use std::ops::Range;

use faultloc_core::mutant::{Edit, Mutant};
use faultloc_syntax::languages::rust::position::{Phase, diverges, has_semicolon, phase};
use faultloc_syntax::{Node, Source, children};

use super::one_line::one_line;
use super::probes::with_attributes;
use super::{choice, probe_at, switch_number};
use crate::file::File;
use crate::piece::{Alternative, MutantSort, Piece, Purpose, Reach, Standing, Switch};
use crate::splice::Side;

/// Each mutant copies its host, so a larger one costs more than it is likely to tell.
const MAX_HOST_BYTES: usize = 6000;
/// Up to this size a whole `match`, `if let` or `for` is the host of changes to its subject. Then the subject's
/// temporaries live as long as they did, and its type may change.
const SMALL_BYTES: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// The mutants are statements that come first.
    Prefix,
    Statement,
    /// An expression that leaves, and so has no type to hold the mutants to.
    Exit,
    Value,
}

/// Adds the switches for a file's mutants, each with its position in the plan.
pub fn add_switches(source: &Source, mutants: &[(usize, &Mutant)], file: &mut File) {
    let mut hosts: BTreeMap<(Form, usize, usize), (Node, Vec<Alternative>)> = BTreeMap::new();
    for &(position, mutant) in mutants {
        let edit = &mutant.edit;
        let Some((node, form)) = host(source, &edit.range) else {
            continue;
        };
        if is_hopeless(source, node, edit) {
            file.invalid_mutants.push(position);
            continue;
        }
        let code = match form {
            Form::Prefix => edit.text.clone(),
            _ if node.byte_range().len() > MAX_HOST_BYTES || node.has_error() => continue,
            _ => [
                &source.text[node.start_byte()..edit.range.start],
                &edit.text,
                &source.text[edit.range.end..node.end_byte()],
            ]
            .concat(),
        };
        let Some(code) = one_line(&code, &format!("{}::tick();", probe_at(source, node))) else {
            // A macro's repetition does not parse by itself, and may still be valid in its place.
            if !code.contains("$(") {
                file.invalid_mutants.push(position);
            }
            continue;
        };
        let arm = match form {
            Form::Value => format!(" ({}, __same) => __same.of({code}),", choice(position)),
            _ => format!(" {} => {{ {code} }}", choice(position)),
        };
        let falls_through =
            form != Form::Prefix && diverges(source, node) && edit.range.start == node.start_byte();
        let repeats = form == Form::Prefix && edit.text.starts_with("continue");
        let reach = if falls_through {
            Reach::Function
        } else if repeats {
            Reach::Earlier
        } else {
            Reach::Local
        };
        let (_, alternatives) = hosts
            .entry((form, node.start_byte(), node.end_byte()))
            .or_insert((node, Vec::new()));
        alternatives.push(Alternative {
            mutant: position,
            code: arm.into_bytes(),
            start: edit.range.start,
            sort: MutantSort::of(mutant),
            reach,
            standing: Standing::Live,
        });
    }
    for ((form, ..), (node, alternatives)) in hosts {
        file.pieces.push(piece(source, node, form, alternatives));
    }
}

/// The compiler reports only one such error in a function, so each would cost a build.
fn is_hopeless(source: &Source, host: Node, edit: &Edit) -> bool {
    let function = source
        .ancestors(host)
        .find(|outer| matches!(outer.kind(), "function_item" | "closure_expression"));
    let has_result = function.is_some_and(|function| {
        function.kind() != "function_item" || !source.field(function, "return_type").is_empty()
    });
    let replaced = source
        .code()
        .named_descendant_for_byte_range(edit.range.start, edit.range.end);
    let is_operand = replaced
        .and_then(|node| source.parent(node))
        .is_some_and(|outer| outer.kind() == "compound_assignment_expr");
    let is_parameter = replaced.is_some_and(|node| {
        let mut around = source.ancestors(node);
        around.any(|outer| outer.kind() == "closure_parameters")
    });
    is_parameter
        || (has_result && edit.text.starts_with("return;"))
        || (is_operand && edit.text.contains("Default::default()"))
}

fn piece(source: &Source, node: Node, form: Form, alternatives: Vec<Alternative>) -> Piece {
    let chosen = format!(
        "{}::choice({})",
        probe_at(source, node),
        switch_number(&alternatives)
    );
    let switch = |side, lead: &str| {
        Purpose::Switch(Switch {
            side,
            lead: lead.to_owned(),
            alternatives,
            replaces: form != Form::Prefix,
        })
    };
    let stands_alone = source
        .parent(node)
        .is_some_and(|parent| matches!(parent.kind(), "block" | "expression_statement"));
    let (open, close) = if stands_alone { ("", "") } else { ("(", ")") };
    let rest = format!(" _ => loop {{}} }}{close}");
    match form {
        Form::Prefix => {
            let (range, conditions) = with_attributes(source, node);
            Piece::new(
                switch(Side::Before, &format!("{conditions}match {chosen} {{")),
                range,
                " _ => {} } ",
                "",
            )
        }
        Form::Statement | Form::Exit => Piece::new(
            switch(Side::After, " }"),
            node.byte_range(),
            format!("{open}match {chosen} {{ 0 => {{ "),
            rest,
        ),
        Form::Value => {
            let before = format!(
                "{open}match ({chosen}, __faultloc::Same::TYPE) {{ (0, __same) => __same.of("
            );
            Piece::new(switch(Side::After, "),"), node.byte_range(), before, rest)
        }
    }
}

fn host<'t>(source: &'t Source, edited: &Range<usize>) -> Option<(Node<'t>, Form)> {
    let innermost = source
        .code()
        .named_descendant_for_byte_range(edited.start, edited.end.max(edited.start + 1))?;
    if phase(source, innermost) == Phase::Compile
        && !source
            .ancestors(innermost)
            .any(|outer| outer.kind() == "array_expression")
    {
        return None;
    }
    let chain = || std::iter::once(innermost).chain(source.ancestors(innermost));
    if edited.is_empty() {
        let in_block = |node: &Node| {
            source
                .parent(*node)
                .is_some_and(|parent| parent.kind() == "block")
        };
        return chain()
            .take_while(|node| node.start_byte() == edited.start)
            .find(in_block)
            .map(|statement| (statement, Form::Prefix));
    }
    let mut scalar = None;
    for node in chain() {
        let outer = source.parent(node)?;
        let is = |field| outer.child_by_field_name(field) == Some(node);
        if scalar.is_none() && is_scalar(source, node) && !is_operator(outer) && !is("field") {
            scalar = Some(node);
        }
        let is_root = match (node.kind(), outer.kind()) {
            (kind, _) if kind.ends_with("_item") || kind == "let_declaration" => return None,
            ("expression_statement", _) => return Some((node, Form::Statement)),
            ("let_condition" | "let_chain", _) => false,
            (_, "let_condition" | "match_expression" | "for_expression") if is("value") => {
                let whole = source
                    .ancestors(node)
                    .find(|outer| !outer.kind().starts_with("let_"))?
                    .byte_range()
                    .len();
                scalar.is_some()
                    || node.kind() == "range_expression"
                    || (whole > SMALL_BYTES && !is_place(source, node))
            }
            // A pattern may bind parts of a place that a copy would move.
            (_, "let_declaration") if is("value") => {
                scalar.is_some()
                    || !is_place(source, node)
                    || outer.child_by_field_name("pattern")?.kind() == "identifier"
            }
            (_, "expression_statement") => scalar.is_some() || !has_semicolon(outer),
            (
                _,
                "block" | "let_chain" | "return_expression" | "break_expression" | "else_clause",
            ) => true,
            (_, "match_arm" | "closure_expression" | "assignment_expression") => {
                is("value") || is("body") || is("right")
            }
            _ => is("condition"),
        };
        if is_root {
            let node = scalar.unwrap_or(node);
            return (phase(source, node) != Phase::Compile).then(|| {
                (
                    node,
                    if diverges(source, node) {
                        Form::Exit
                    } else {
                        Form::Value
                    },
                )
            });
        }
        // A pattern and a length must stay constant, and so must a borrowed literal that is to live for ever.
        let is_borrowed = outer.kind() == "reference_expression"
            && scalar.is_some_and(|value| value.kind().ends_with("literal"));
        if is("pattern") || is("length") || is("type") || is_borrowed {
            scalar = None;
        }
    }
    None
}

/// Whether an expression makes a plain value, which borrows from no temporary.
fn is_scalar(source: &Source, node: Node) -> bool {
    let is_plain_literal =
        node.kind().ends_with("_literal") && !node.kind().ends_with("string_literal");
    is_plain_literal || (is_operator(node) && !is_place(source, node))
}

/// A new operator may bind its neighbours differently, so a chain of them is one host.
fn is_operator(node: Node) -> bool {
    matches!(
        node.kind(),
        "binary_expression" | "unary_expression" | "type_cast_expression"
    )
}

fn is_place(source: &Source, node: Node) -> bool {
    match node.kind() {
        "identifier" | "scoped_identifier" | "self" | "field_expression" | "index_expression" => {
            true
        }
        "unary_expression" => source.text_of(node).starts_with('*'),
        "parenthesized_expression" => children(node)
            .first()
            .is_some_and(|inner| is_place(source, *inner)),
        _ => false,
    }
}
