//! Which nodes are elements. One thing is one element: `let x = match y {` is not also a `match`, and a closure
//! without a body of its own lines is part of the statement around it.

use faultloc_core::ElementKind;

use super::position::{Phase, consumer, is_block, is_compound, phase};
use crate::outline::{Statement, Step};
use crate::{Node, Source, children, descendants};

pub fn statement<'t>(source: &Source, node: Node<'t>) -> Option<Statement<'t>> {
    let kind = match node.kind() {
        "function_item" => {
            let last = node
                .child_by_field_name("return_type")
                .or(node.child_by_field_name("parameters"))?;
            return Some(Statement::compound(
                node,
                ElementKind::Head,
                last.end_byte(),
            ));
        }
        "const_item" | "static_item" => {
            let is_value =
                node.child_by_field_name("value").is_some() && source.field(node, "name") != "_";
            return is_value
                .then(|| Statement::compound(node, ElementKind::Assign, head_end(source, node)));
        }
        "match_arm" => return arm(source, node).filter(|_| phase(source, node) != Phase::Compile),
        "let_declaration" => node
            .child_by_field_name("value")
            .map(|_| ElementKind::Assign)?,
        "expression_statement" => kind_of(
            source,
            children(node)
                .into_iter()
                .next()
                .filter(|inner| !is_compound(*inner))?,
        )?,
        _ if stands_alone(source, node) => kind_of(source, node)?,
        _ => return None,
    };
    (phase(source, node) != Phase::Compile)
        .then(|| Statement::compound(node, kind, head_end(source, node)))
}

pub fn step<'t>(source: &Source, node: Node<'t>) -> Option<Step<'t>> {
    let found = statement(source, node).filter(|found| found.kind != ElementKind::Head)?;
    let mut own = descendants(node, |inner| inner == node || !is_body(source, inner));
    let check = own.any(|inner| match inner.kind() {
        "macro_invocation" => is_check(source.field(inner, "macro")),
        "call_expression" => is_check(source.field(inner, "function")),
        _ => false,
    });
    (!found.node.kind().ends_with("_item")).then_some(Step { node, check })
}

fn is_check(callee: &str) -> bool {
    let name = callee.rsplit([':', '.']).next().unwrap_or(callee);
    name.contains("assert") || name.starts_with("check") || name.starts_with("verify")
}

/// Whether an expression is a statement although no node says so: a block's value, a compound one, an `else if`.
fn stands_alone(source: &Source, node: Node) -> bool {
    let kind = node.kind();
    let is_expression = kind.ends_with("_expression")
        || kind.ends_with("_literal")
        || matches!(
            kind,
            "identifier" | "scoped_identifier" | "self" | "macro_invocation" | "generic_function"
        )
        || matches!(kind, "compound_assignment_expr" | "async_block");
    is_expression
        && source
            .parent(node)
            .is_some_and(|parent| match parent.kind() {
                "block" => is_body(source, parent),
                "expression_statement" => is_compound(node),
                "else_clause" => true,
                _ => false,
            })
}

fn kind_of(source: &Source, expression: Node) -> Option<ElementKind> {
    Some(match expression.kind() {
        "loop_expression" | "unit_expression" => return None,
        "if_expression" | "match_expression" => ElementKind::Branch,
        "while_expression" | "for_expression" => ElementKind::Loop,
        "assignment_expression" | "compound_assignment_expr" => ElementKind::Assign,
        "return_expression" => ElementKind::Return,
        "break_expression" | "continue_expression" => ElementKind::Jump,
        "macro_invocation" if raises(source.field(expression, "macro")) => ElementKind::Raise,
        _ if consumer(source, expression).is_some() => ElementKind::Return,
        _ => ElementKind::Call,
    })
}

fn raises(name: &str) -> bool {
    let name = name.rsplit(':').next().unwrap_or(name);
    name.contains("assert")
        || matches!(
            name,
            "panic" | "unreachable" | "todo" | "unimplemented" | "bail" | "ensure"
        )
}

/// An arm with a block is its pattern and guard. Any other is one element with its value, and of the value's kind.
fn arm<'t>(source: &Source, node: Node<'t>) -> Option<Statement<'t>> {
    let (pattern, value) = (
        node.child_by_field_name("pattern")?,
        node.child_by_field_name("value")?,
    );
    let (kind, end) = if is_block(value) {
        let block = if value.kind() == "block" {
            value
        } else {
            children(value).pop()?
        };
        let shares_line = |first: &Node| first.start_position().row == pattern.start_position().row;
        let adds_nothing = children(block)
            .first()
            .is_some_and(|first| source.text_of(pattern) == "_" || shares_line(first));
        if adds_nothing && pattern.child_by_field_name("condition").is_none() {
            return None;
        }
        (ElementKind::Arm, pattern.end_byte())
    } else {
        (
            kind_of(source, value).unwrap_or(ElementKind::Arm),
            head_end(source, value),
        )
    };
    Some(Statement {
        span: pattern.start_byte()..end,
        ..Statement::simple(node, kind)
    })
}

/// Whether a node holds elements of its own. `unsafe { f() }` and `|x| { x + 1 }` inside a statement don't.
fn is_body(source: &Source, node: Node) -> bool {
    match node.kind() {
        "match_block" | "else_clause" => true,
        "block" => {
            let inline = node.start_position().row == node.end_position().row
                && matches!(children(node)[..], [only] if !matches!(only.kind(), "expression_statement" | "let_declaration"));
            let mut outer = source
                .ancestors(node)
                .filter(|outer| outer.kind() != "unsafe_block");
            !inline
                || outer.next().is_some_and(|outer| {
                    is_compound(outer)
                        || matches!(
                            outer.kind(),
                            "function_item" | "else_clause" | "match_arm" | "expression_statement"
                        )
                        || outer.child_by_field_name("alternative") == Some(node)
                })
        }
        _ => false,
    }
}

/// Where a statement's own text ends: before its first body, unless more than brackets follow the bodies.
fn head_end(source: &Source, node: Node) -> usize {
    let mut first_body = None;
    for inner in
        descendants(node, |inner| !is_body(source, inner)).filter(|inner| !inner.is_extra())
    {
        if is_body(source, inner) {
            first_body = first_body.or(Some(inner.start_byte()));
        } else if first_body.is_some()
            && !matches!(inner.kind(), ")" | "]" | "}" | ";" | "," | "?" | "//")
        {
            return node.end_byte();
        }
    }
    first_body.map_or(node.end_byte(), |start| {
        source.text[..start].trim_end().len().max(node.start_byte())
    })
}
