//! What a node's surroundings make of it.

use std::iter::successors;

use crate::{Node, Source, children};

/// When a piece of code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Run,
    /// It is in a `const fn`.
    Either,
    Compile,
}

pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    successors(node.parent(), Node::parent)
}

pub fn phase(node: Node) -> Phase {
    let mut inner = node;
    for outer in ancestors(node) {
        match outer.kind() {
            "function_item" if is_const(outer) => return Phase::Either,
            "function_item" | "closure_expression" => return Phase::Run,
            "const_block" | "const_item" | "static_item" | "type_arguments" | "array_type" => break,
            "array_expression" if outer.child_by_field_name("length") == Some(inner) => break,
            _ => inner = outer,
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
pub fn attributes(node: Node<'_>) -> Vec<Node<'_>> {
    let before =
        successors(node.prev_named_sibling(), Node::prev_named_sibling).filter(|it| !it.is_extra());
    before
        .take_while(|it| it.kind() == "attribute_item")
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
pub fn is_tail(node: Node) -> bool {
    let next = successors(node.next_sibling(), Node::next_sibling).find(|it| !it.is_extra());
    next.is_some_and(|it| it.kind() == "}") && !has_semicolon(node)
}

pub fn has_semicolon(node: Node) -> bool {
    node.children(&mut node.walk())
        .last()
        .is_some_and(|last| last.kind() == ";")
}

/// What takes an expression's value, past the blocks and branches that only hand it on: the function that returns
/// it, or a statement or an expression. Nothing takes the value of a loop's body or of a statement.
pub fn consumer(node: Node<'_>) -> Option<Node<'_>> {
    let mut inner = node;
    for outer in ancestors(node) {
        let is = |field| outer.child_by_field_name(field) == Some(inner);
        match outer.kind() {
            "block" if !is_tail(inner) => return None,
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
