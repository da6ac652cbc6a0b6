//! The cuts that have no protection: any statement, and any decision.

use super::declarations::{deletion, is_pure};
use super::{Coverage, Cut};
use crate::layout::{cut, interior, unwrap};
use crate::moves::View;
use crate::symbols::is_function;
use crate::tree::{Role, Tree};

/// All that never ran, in the functions that did.
pub fn unexecuted(view: &View, coverage: &Coverage) -> Vec<Cut> {
    let (tree, mut cuts, mut id) = (view.tree, Vec::new(), 1);
    let never_ran = |id: usize| coverage.ran(interior(view.text, tree, id)) == Some(false);
    while id < tree.ids().end {
        let is_idle = (is_item(tree, id) || is_function(tree[id].kind)) && never_ran(id);
        // Without its last `return` a function may not compile.
        let is_last = tree[id].kind == "return_statement"
            && is_function(tree[tree[tree[id].parent()].parent()].kind);
        if is_idle && !is_last && super::branches::function_around(tree, id).is_some() {
            cuts.push(deletion(view, id));
        } else if let Some([condition, yes]) = fields(tree, id).filter(|_| !is_idle) {
            let (no, is_plain) = (otherwise(tree, id), is_pure(view, condition));
            cuts.extend(match (never_ran(yes), no.map(never_ran)) {
                (true, None) if is_plain && is_item(tree, id) => Some(deletion(view, id)),
                (true, Some(false)) if is_plain => no.and_then(|no| unwrapped(view, id, no)),
                (false, Some(true)) if is_plain => unwrapped(view, id, yes),
                (false, Some(true)) => without_else(view, id),
                _ => None,
            });
        }
        id = if is_idle { tree.below(id).end } else { id + 1 };
    }
    cuts
}

pub fn at_depth(view: &View, depth: usize) -> Option<Vec<Cut>> {
    let level = level(view.tree, depth)?;
    Some(
        level
            .into_iter()
            .flat_map(|id| [Some(deletion(view, id)), without_else(view, id)])
            .flatten()
            .collect(),
    )
}

/// Each decision or loop gives way to its first body.
pub fn unwrapped_at_depth(view: &View, depth: usize) -> Option<Vec<Cut>> {
    let tree = view.tree;
    let body = |id: usize| {
        fields(tree, id)
            .map(|[_, yes]| yes)
            .or(tree.field(id, "condition").and(tree.field(id, "body")))
    };
    Some(
        level(tree, depth)?
            .into_iter()
            .filter_map(|id| unwrapped(view, id, body(id)?))
            .collect(),
    )
}

fn level(tree: &Tree, depth: usize) -> Option<Vec<usize>> {
    let is_there = |&id: &usize| {
        is_item(tree, id)
            && tree
                .ancestors(id)
                .filter(|&outer| is_item(tree, outer))
                .count()
                == depth
    };
    Some(Vec::from_iter(tree.ids().filter(is_there))).filter(|level| !level.is_empty())
}

fn is_item(tree: &Tree, id: usize) -> bool {
    let node = &tree[id];
    node.named
        && node.role != Role::Comment
        && tree[node.parent()].role == Role::Block
        && !matches!(node.field, "name" | "condition" | "value")
}

/// The condition and the first branch of an `if`.
fn fields(tree: &Tree, id: usize) -> Option<[usize; 2]> {
    tree[id]
        .kind
        .starts_with("if_")
        .then_some([tree.field(id, "condition")?, tree.field(id, "consequence")?])
}

fn otherwise(tree: &Tree, id: usize) -> Option<usize> {
    let other = tree.field(id, "alternative")?;
    if tree[other].kind == "else_clause" {
        tree.parts(other).last()
    } else {
        Some(other)
    }
}

fn without_else(view: &View, id: usize) -> Option<Cut> {
    let (tree, [_, yes]) = (view.tree, fields(view.tree, id)?);
    let other = tree.field(id, "alternative")?;
    Some(Cut::of(vec![cut(
        view.input,
        tree[tree.next(yes)?].start()..tree[other].end(),
    )]))
}

/// A body keeps its braces where it has names of its own, or must be one statement.
fn unwrapped(view: &View, id: usize, body: usize) -> Option<Cut> {
    let tree = view.tree;
    let declares = tree
        .parts(body)
        .any(|inner| tree[inner].kind.contains("declaration"));
    let inner = if declares || !is_item(tree, id) {
        tree[body].range()
    } else {
        interior(view.text, tree, body)
    };
    (!inner.is_empty()).then(|| Cut::of(unwrap(view.input, tree[id].range(), inner)))
}
