//! Replacing a node by one of its own descendants.

use crate::layout::{interior, unwrap};
use crate::moves::{Move, View};
use crate::tree::{Role, Tree};

/// How many descendants of a node are looked at, and how many of them are proposed.
const SEEN: usize = 150;
const PROPOSED: usize = 10;

pub fn propose(view: &View, moves: &mut Vec<Move>) {
    let tree = view.tree;
    for id in view
        .nodes()
        .filter(|&id| tree[id].named && !tree.is_leaf(id) && tree[id].role != Role::Text)
    {
        let mut targets = nearest(view, id);
        targets.sort_by_key(|&(target, _)| std::cmp::Reverse(tree[target].size()));
        targets.truncate(PROPOSED);
        if tree[id].depth() <= 8 {
            targets.extend(far(tree, id).map(|target| (target, 0.2)));
        }
        moves.extend(
            targets
                .into_iter()
                .filter_map(|(target, prior)| hoist(view, id, target, prior)),
        );
    }
}

/// The chance that a descendant can stand where a node does, if there is one.
fn affinity(tree: &Tree, id: usize, target: usize) -> Option<f32> {
    let (outer, inner) = (&tree[id], &tree[target]);
    let is_item = tree[outer.parent()].role == Role::Block;
    match (outer.role, inner.role) {
        (Role::Block, Role::Block) if outer.kind == "file" || outer.kind == inner.kind => Some(0.4),
        _ if outer.kind == inner.kind => Some(0.5),
        (Role::Expression, _) if inner.role.is_value() => Some(0.4),
        (Role::Type, Role::Type | Role::Name) | (Role::Statement, Role::Statement) => Some(0.35),
        (Role::Statement | Role::Other, Role::Block) if is_item => Some(0.4),
        (Role::Statement, Role::Expression | Role::Text) => Some(0.3),
        _ => None,
    }
}

/// The first suitable descendants on each path down, and on a small input those just below them too.
fn nearest(view: &View, id: usize) -> Vec<(usize, f32)> {
    let tree = view.tree;
    let (mut found, mut work) = (Vec::new(), vec![(id, 1.0)]);
    let mut at = 0;
    while let Some(&(parent, discount)) = work.get(at).filter(|_| at < SEEN) {
        at += 1;
        for child in tree
            .parts(parent)
            .filter(|&child| tree[child].size() * 50 >= tree[id].size())
            .take(SEEN)
        {
            let affinity =
                affinity(tree, id, child).filter(|_| tree[child].size() < tree[id].size());
            let is_near = view.is_small()
                && tree[child].depth() <= tree[id].depth() + 2
                && tree[id].role != Role::Block;
            found.extend(
                affinity
                    .or(is_near.then_some(0.06))
                    .map(|prior| (child, prior * discount)),
            );
            if tree[child].role != Role::Text
                && (affinity.is_none() || (discount == 1.0 && view.is_small()))
            {
                work.push((child, if affinity.is_some() { 0.5 } else { discount }));
            }
        }
    }
    found
}

/// Suitable nodes ever further down the heaviest path, so that deep nesting goes in few steps.
fn far(tree: &Tree, id: usize) -> impl Iterator<Item = usize> {
    let path = std::iter::successors(Some(id), |&node| {
        tree.parts(node).max_by_key(|&child| tree[child].size())
    });
    let suitable: Vec<_> = path
        .skip(1)
        .filter(|&target| affinity(tree, id, target).is_some())
        .collect();
    let count = suitable.len();
    let steps = (1..usize::BITS)
        .map(|power| 1 << power)
        .take_while(move |&step| step < count);
    steps
        .flat_map(move |step| [step, count - step])
        .map(move |at| suitable[at])
}

fn hoist(view: &View, id: usize, target: usize, prior: f32) -> Option<Move> {
    let (tree, text) = (view.tree, view.text);
    let (mut outer, mut inner) = (tree[id].range(), tree[target].range());
    if tree[target].role == Role::Block && tree[target].kind != tree[id].kind {
        inner = interior(text, tree, target);
    }
    if tree[id].kind == "file" {
        outer = crate::layout::trimmed(text, outer);
    }
    if inner.is_empty() || inner.start < outer.start || inner.end > outer.end {
        return None;
    }
    let mut edits = unwrap(view.input, outer.clone(), inner.clone());
    let needs_semicolon =
        matches!(tree[id].language, "C" | "C++" | "Java" | "Rust") || text[outer.end - 1] == b';';
    if tree[id].role == Role::Statement && tree[target].role.is_value() && needs_semicolon {
        edits.retain(|edit| edit.range.start != inner.end);
        edits.push(crate::Edit::replace(inner.end..outer.end, ";"));
    }
    // What is needed is somewhere in the node, and the larger the descendant, the likelier that it is there.
    let fit = 0.35 + 0.65 * inner.len() as f32 / outer.len() as f32;
    let class = (
        tree[id].kind,
        tree[target].kind,
        tree[target].field,
        (prior * 100.0) as u8,
    );
    Some(Move::new(edits, class, prior).keeping(inner).fitting(fit))
}
