//! What a node's surroundings make of it.

use crate::{Node, Source, children};

/// When a piece of code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Run,
    /// It is in a `const fn`.
    Either,
    Compile,
}

/// How far [`consumer`] looks. Only a generated chain of `else if` is longer, and would take quadratic time.
const MAX_ANCESTORS: usize = 1000;

pub(super) fn is_enclosure(node: Node) -> bool {
    match node.kind() {
        "function_item" | "closure_expression" => true,
        "const_block" | "const_item" | "static_item" | "type_arguments" | "array_type" => true,
        "array_expression" => node.child_by_field_name("length").is_some(),
        _ => false,
    }
}

pub fn phase(source: &Source, node: Node) -> Phase {
    let is_before_length = |array: Node| {
        let length = array.child_by_field_name("length");
        length.is_some_and(|length| node.start_byte() < length.start_byte())
    };
    let mut enclosure = source.enclosure(node);
    while let Some(outer) = enclosure {
        match outer.kind() {
            "function_item" if is_const(outer) => return Phase::Either,
            "function_item" | "closure_expression" => return Phase::Run,
            "array_expression" if is_before_length(outer) => enclosure = source.enclosure(outer),
            _ => break,
        }
    }
    Phase::Compile
}

pub fn is_const(function: Node) -> bool {
    let modifiers = children(function)
        .into_iter()
        .find(|child| child.kind() == "function_modifiers");
    modifiers.is_some_and(|found| {
        found
            .children(&mut found.walk())
            .any(|word| word.kind() == "const")
    })
}

/// The attributes before an item or a statement, nearest first.
pub fn attributes<'t>(source: &'t Source, node: Node<'t>) -> Vec<Node<'t>> {
    source
        .siblings_before(node)
        .take_while(|sibling| sibling.kind() == "attribute_item")
        .collect()
}

/// Whether an expression ends with a block, and so is a statement without a semicolon.
pub fn is_compound(node: Node) -> bool {
    is_block(node)
        || matches!(
            node.kind(),
            "if_expression"
                | "match_expression"
                | "while_expression"
                | "for_expression"
                | "loop_expression"
        )
}

pub fn is_block(node: Node) -> bool {
    matches!(node.kind(), "block" | "unsafe_block" | "const_block")
}

/// Whether a child of a block is the expression that gives the block its value.
pub fn is_tail(source: &Source, node: Node) -> bool {
    let next = source.siblings_after(node).next();
    next.is_some_and(|next| next.kind() == "}") && !has_semicolon(node)
}

pub fn has_semicolon(node: Node) -> bool {
    node.children(&mut node.walk())
        .last()
        .is_some_and(|last| last.kind() == ";")
}

/// What takes an expression's value, past the blocks and branches that only hand it on: the function that returns
/// it, or a statement or an expression. Nothing takes the value of a loop's body or of a statement.
pub fn consumer<'t>(source: &'t Source, node: Node<'t>) -> Option<Node<'t>> {
    let mut inner = node;
    for outer in source.ancestors(node).take(MAX_ANCESTORS) {
        let is = |field| outer.child_by_field_name(field) == Some(inner);
        match outer.kind() {
            "block" if !is_tail(source, inner) => return None,
            "expression_statement" if has_semicolon(outer) => return None,
            "if_expression" if is("condition") => return Some(outer),
            "if_expression" if outer.child_by_field_name("alternative").is_none() => return None,
            "match_expression" if is("value") => return Some(outer),
            "while_expression" | "for_expression" | "loop_expression" if is("body") => return None,
            "function_item" => return outer.child_by_field_name("return_type").map(|_| outer),
            "block" | "unsafe_block" | "expression_statement" | "if_expression" | "else_clause" => {
            }
            "match_expression" | "match_block" | "match_arm" => {}
            _ => return Some(outer),
        }
        inner = outer;
    }
    None
}

/// Whether an expression or its statement never ends in the ordinary way.
pub fn diverges(source: &Source, node: Node) -> bool {
    let node = if node.kind() == "expression_statement" {
        children(node).pop().unwrap_or(node)
    } else {
        node
    };
    let name = source
        .field(node, "macro")
        .rsplit(':')
        .next()
        .unwrap_or_default();
    matches!(
        node.kind(),
        "return_expression" | "break_expression" | "continue_expression"
    ) || matches!(
        name,
        "panic" | "unreachable" | "todo" | "unimplemented" | "bail"
    )
}
