//! Replacing a node by the simplest thing of its sort.

use crate::Edit;
use crate::layout::{interior, put};
use crate::moves::{Move, View};
use crate::symbols::is_function;
use crate::tree::{Role, Tree};

pub fn propose(view: &View, moves: &mut Vec<Move>) {
    let (tree, text) = (view.tree, view.text);
    for id in view
        .nodes()
        .filter(|&id| tree[id].named || tree[id].kind == "typename")
    {
        let (node, parent) = (&tree[id], &tree[tree[id].parent()]);
        let mut replace = |range, with: &str, prior| {
            let class = (
                parent.kind,
                node.field,
                node.kind,
                with.len().min(4),
                with.bytes().next(),
            );
            moves.push(Move::of(
                put(view.input, range, with.as_bytes()),
                class,
                prior,
            ));
        };
        let is_used_name = node.role == Role::Name && !view.symbols.inside(node.range()).is_empty();
        let is_member = matches!(
            node.field,
            "field" | "property" | "attribute" | "name" | "scope" | "declarator"
        );
        if is_type(tree, id) {
            simplest_type(node.language)
                .into_iter()
                .for_each(|with| replace(node.range(), with, 0.25));
        } else if (node.role.is_value() && node.role != Role::Name || is_used_name) && !is_member {
            let is_target =
                matches!(node.field, "function" | "left" | "key") || parent.role == Role::Text;
            if !matches!(node.language, "XML" | "HTML") && (!is_target || view.is_small()) {
                replace(node.range(), "0", if is_target { 0.05 } else { 0.3 });
                if view.is_small() {
                    replace(node.range(), "1", 0.06);
                    replace(node.range(), "\"\"", 0.04);
                }
            }
            if let Some(value) = constant(view, id, 0).filter(|_| !tree.is_leaf(id)) {
                replace(node.range(), &value.to_string(), 0.6);
            }
        }
        match (node.language, node.kind) {
            ("C" | "C++", "compound_statement") => replace(
                node.range(),
                ";",
                if is_function(parent.kind) { 0.5 } else { 0.2 },
            ),
            ("C++", "typename") => replace(node.range(), "class", 0.5),
            ("Python", "block") => replace(node.range(), "0", 0.5),
            ("Rust", "block") if is_function(parent.kind) => replace(node.range(), "{loop{}}", 0.4),
            ("Go", "block") if is_function(parent.kind) => replace(node.range(), "{for{}}", 0.4),
            ("Java", "block") if is_function(parent.kind) => {
                replace(node.range(), "{for(;;);}", 0.4)
            }
            ("C" | "C++" | "Java" | "JavaScript" | "TypeScript", _)
                if node.role == Role::Statement && parent.role != Role::Block =>
            {
                replace(node.range(), ";", 0.15);
            }
            ("XML", "element") if tree[id + 1].kind == "STag" => {
                let is_empty = tree.children(id).all(|child| {
                    tree[child].kind != "content" || view.text_of(child).trim_ascii().is_empty()
                });
                let edit = Edit::replace(tree[id + 1].end() - 1..node.end(), "/>");
                let name = text[node.range()]
                    .split(|byte| matches!(byte, b' ' | b'>'))
                    .next();
                moves.push(Move::of(
                    edit,
                    ("close", is_empty, name),
                    if is_empty { 0.9 } else { 0.3 },
                ));
            }
            _ => {}
        }
        moves.extend(emptied(view, id));
    }
}

pub fn is_type(tree: &Tree, id: usize) -> bool {
    let node = &tree[id];
    let is_named = node.kind == "type_identifier" && !matches!(node.field, "name" | "declarator");
    (node.role == Role::Type && node.field != "name") || node.field == "type" || is_named
}

pub fn simplest_type(language: &str) -> Option<&'static str> {
    match language {
        "C" | "C++" | "Java" | "Go" => Some("int"),
        "Rust" => Some("()"),
        "TypeScript" | "TSX" => Some("any"),
        _ => None,
    }
}

/// Deletes all that is between a node's brackets or quotes.
fn emptied(view: &View, id: usize) -> Option<Move> {
    let (node, own) = (&view.tree[id], view.text_of(id));
    let inside = match own {
        [.., quote @ (b'"' | b'\'' | b'`')] if node.role == Role::Text => {
            let open = own.iter().position(|byte| byte == quote)?;
            node.start() + open + 1..node.end() - 1
        }
        [b'(' | b'[' | b'{', ..] if interior(view.text, view.tree, id).len() < own.len() => {
            node.start() + 1..node.end() - 1
        }
        _ => return None,
    };
    let class = ("empty", view.tree[node.parent()].kind, node.kind);
    let prior = if own[0] == b'(' { 0.15 } else { 0.45 };
    (inside.start < inside.end).then(|| Move::of(Edit::delete(inside), class, prior))
}

/// The value of arithmetic on whole numbers.
fn constant(view: &View, id: usize, depth: usize) -> Option<i64> {
    let parts: Vec<_> = view.tree.children(id).take(4).collect();
    let operand = |at: usize| constant(view, parts[at], depth + 1);
    match parts.len() {
        _ if depth > 16 => None,
        0 => str::from_utf8(view.text_of(id)).ok()?.parse().ok(),
        3 if view.text_of(parts[0]) == b"(" => operand(1),
        3 => match view.text_of(parts[1]) {
            b"+" => operand(0)?.checked_add(operand(2)?),
            b"-" => operand(0)?.checked_sub(operand(2)?),
            b"*" => operand(0)?.checked_mul(operand(2)?),
            b"/" => operand(0)?.checked_div(operand(2)?),
            b"%" => operand(0)?.checked_rem(operand(2)?),
            b"<<" => operand(0)?.checked_shl(operand(2)?.try_into().ok()?),
            _ => None,
        },
        _ => None,
    }
}
