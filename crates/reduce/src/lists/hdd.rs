//! Hierarchical delta debugging (Misherghi and Su, ICSE 2006).

use super::{Minimizer, Oracle, Verdict};

/// A tree whose nodes are numbers.
pub trait Hierarchy {
    fn roots(&self) -> Vec<usize>;
    fn children(&self, node: usize) -> Vec<usize>;
}

/// Minimizes each level from the top, until nothing changes. Unlike for a list, a candidate and the result are the
/// sorted nodes that are **removed**, each with all below it.
pub fn hdd<O: Oracle>(
    tree: &impl Hierarchy,
    by: Minimizer,
    oracle: &mut O,
) -> Result<Vec<usize>, O::Stop> {
    let mut memo = super::Memo::new(oracle);
    let mut removed = Vec::new();
    loop {
        let before = removed.len();
        let mut nodes = tree.roots();
        while !nodes.is_empty() {
            nodes.retain(|node| removed.binary_search(node).is_err());
            let mut level = Level {
                nodes: &nodes,
                removed: &removed,
                memo: &mut memo,
            };
            let kept = by.run(nodes.len(), &mut level)?;
            removed = level.removed_with(&kept);
            nodes = kept
                .iter()
                .flat_map(|&at| tree.children(nodes[at]))
                .collect();
        }
        if removed.len() == before {
            return Ok(removed);
        }
    }
}

/// One level of the tree, seen as a list.
struct Level<'a, 'o, O> {
    nodes: &'a [usize],
    removed: &'a [usize],
    memo: &'a mut super::Memo<'o, O>,
}

impl<O> Level<'_, '_, O> {
    fn removed_with(&self, kept: &[usize]) -> Vec<usize> {
        let dropped = (0..self.nodes.len())
            .filter(|at| kept.binary_search(at).is_err())
            .map(|at| self.nodes[at]);
        let mut removed: Vec<_> = self.removed.iter().copied().chain(dropped).collect();
        removed.sort_unstable();
        removed
    }
}

impl<O: Oracle> Oracle for Level<'_, '_, O> {
    type Stop = O::Stop;

    fn width(&self) -> usize {
        self.memo.oracle.width()
    }

    fn judge(&mut self, candidates: &[&[usize]]) -> Result<Vec<Verdict>, O::Stop> {
        let candidates: Vec<_> = candidates
            .iter()
            .map(|kept| self.removed_with(kept))
            .collect();
        self.memo.judge(&candidates)
    }
}
