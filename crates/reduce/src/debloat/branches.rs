//! The bodies of functions and the ways out of decisions, and which of them a stop may replace.

use std::ops::Range;

use super::guards::{Guards, called};
use super::{Coverage, Cut, stops};
use crate::layout::interior;
use crate::moves::View;
use crate::solid;
use crate::symbols::is_function;
use crate::tree::{Role, Tree};

pub struct Branch {
    pub node: usize,
    /// Its statements.
    pub range: Range<usize>,
    /// What decides for it: a condition or a case's label. A function's body has none.
    pub test: Option<usize>,
    /// The branch around it, as a position in their list.
    pub outer: Option<usize>,
}

pub fn function_around(tree: &Tree, id: usize) -> Option<usize> {
    tree.ancestors(id)
        .find(|&outer| is_function(tree[outer].kind))
}

/// In source order.
pub fn all(view: &View) -> Vec<Branch> {
    let (mut branches, mut open): (Vec<Branch>, Vec<usize>) = (Vec::new(), Vec::new());
    for node in view.tree.ids() {
        if let Some((range, test)) = branch(view, node).filter(|(range, _)| !range.is_empty()) {
            while open
                .pop_if(|outer| branches[*outer].range.end <= range.start)
                .is_some()
            {}
            branches.push(Branch {
                node,
                range,
                test,
                outer: open.last().copied(),
            });
            open.push(branches.len() - 1);
        }
    }
    branches
}

fn branch(view: &View, id: usize) -> Option<(Range<usize>, Option<usize>)> {
    let (tree, node) = (view.tree, &view.tree[id]);
    let (parent, inside) = (node.parent(), || interior(view.text, tree, id));
    let is_body = node.named
        && matches!(node.role, Role::Block | Role::Statement)
        && !node.kind.starts_with("if_");
    match (node.kind, node.field, tree[parent].kind) {
        (
            "case_statement" | "switch_case" | "switch_default" | "expression_case"
            | "default_case",
            ..,
        ) => {
            let colon = tree.children(id).find(|&child| tree[child].kind == ":")?;
            let last = tree.parts(id).last().filter(|&last| last > colon)?;
            Some((
                tree[tree.next(colon)?].start()..tree[last].end(),
                Some(tree.field(id, "value").unwrap_or(colon)),
            ))
        }
        _ if !is_body || tree[parent].kind.starts_with("preproc") => None,
        (_, "body", kind) if is_function(kind) && node.role == Role::Block => {
            Some((inside(), None))
        }
        (_, "consequence" | "alternative", _) => {
            Some((inside(), Some(tree.field(parent, "condition")?)))
        }
        (.., "else_clause") => Some((
            inside(),
            Some(tree.field(tree[parent].parent(), "condition")?),
        )),
        _ => None,
    }
}

/// The outermost branches that never ran, in functions that did, and the functions that never did.
pub fn unexecuted(view: &View, coverage: &Coverage) -> Vec<Cut> {
    let branches = all(view);
    // Coverage says nothing of a branch on its condition's line, unless it calls a function that never ran.
    let calls_idle = |branch: &Branch| {
        called(view, branch.range.clone())
            .any(|it| coverage.ran(view.tree[it].range()) == Some(false))
    };
    let never_ran = |branch: &Branch| {
        coverage
            .ran(branch.range.clone())
            .map_or_else(|| calls_idle(branch), |ran| !ran)
    };
    let guards = Guards::new(view, &branches, &never_ran);
    let outermost = |branch: &&Branch| {
        never_ran(branch) && branch.outer.is_none_or(|at| !never_ran(&branches[at]))
    };
    branches
        .iter()
        .filter(outermost)
        .filter_map(|branch| stop(view, &guards, branch))
        .collect()
}

pub fn at_depth(view: &View, depth: usize) -> Option<Vec<Cut>> {
    let branches = all(view);
    let guards = Guards::new(view, &branches, &|_| true);
    let depth_of =
        |branch: &Branch| std::iter::successors(branch.outer, |&at| branches[at].outer).count();
    let level: Vec<&Branch> = branches
        .iter()
        .filter(|branch| depth_of(branch) == depth)
        .collect();
    (!level.is_empty()).then(|| {
        level
            .into_iter()
            .filter_map(|branch| stop(view, &guards, branch))
            .collect()
    })
}

/// A stop must be smaller than the code, or let a function go.
fn stop(view: &View, guards: &Guards, branch: &Branch) -> Option<Cut> {
    let stop = stops::text(view.tree[branch.node].language)?;
    let pays = solid(&view.text[branch.range.clone()]) > 2 * stop.len()
        || (branch.test.is_some() && called(view, branch.range.clone()).next().is_some());
    (pays && !guards.protects(branch))
        .then(|| stops::cut(view, branch.node, branch.range.clone()))?
}
