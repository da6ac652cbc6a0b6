//! Spares the test the candidates that use what they no longer define.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Cut;
use crate::moves::View;

/// For each name and label, where it is defined and where it is used.
pub struct Needs(Vec<(Vec<usize>, Vec<usize>)>);

struct Removed(Vec<Range<usize>>);

impl Needs {
    pub fn new(view: &View) -> Self {
        let (tree, symbols) = (view.tree, view.symbols);
        let mut all: Vec<(Vec<usize>, Vec<usize>)> = (symbols.symbols.iter())
            .map(|symbol| {
                let uses = symbol
                    .mentions
                    .iter()
                    .map(|&mention| symbols.mentions[mention].range.start);
                (
                    symbol
                        .binders
                        .iter()
                        .map(|&binder| tree[binder].start())
                        .collect(),
                    uses.collect(),
                )
            })
            .collect();
        let mut labels: BTreeMap<_, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
        for id in tree
            .ids()
            .filter(|&id| tree[id].kind == "statement_identifier")
        {
            let (defined, used) = labels
                .entry((super::branches::function_around(tree, id), view.text_of(id)))
                .or_default();
            if tree[tree[id].parent()].kind == "labeled_statement" {
                defined
            } else {
                used
            }
            .push(tree[id].start());
        }
        all.extend(labels.into_values());
        all.retain(|(defined, used)| !defined.is_empty() && !used.is_empty());
        Self(all)
    }

    pub fn are_met<'c>(&self, cuts: impl Iterator<Item = &'c Cut>) -> bool {
        self.unmet(&Removed::by(cuts)).next().is_none()
    }

    /// Leaves out the cuts that take a definition from code which no cut takes.
    pub fn affordable(&self, mut cuts: Vec<Cut>) -> Vec<Cut> {
        loop {
            let mut missed: Vec<usize> = self.unmet(&Removed::by(cuts.iter())).collect();
            if missed.is_empty() {
                return cuts;
            }
            missed.sort_unstable();
            let holds = |range: &Range<usize>| {
                missed
                    .get(missed.partition_point(|&at| at < range.start))
                    .is_some_and(|&at| at < range.end)
            };
            cuts.retain(|cut| !cut.removed.iter().any(holds));
        }
    }

    /// The last definition of each name that is still used and no longer defined.
    fn unmet(&self, removed: &Removed) -> impl Iterator<Item = usize> {
        let is_gone = |places: &[usize]| places.iter().all(|&at| removed.holds(at));
        let unmet = self
            .0
            .iter()
            .filter(move |(defined, used)| is_gone(defined) && !is_gone(used));
        unmet.map(|(defined, _)| defined[defined.len() - 1])
    }
}

impl Removed {
    fn by<'c>(cuts: impl Iterator<Item = &'c Cut>) -> Self {
        let mut ranges: Vec<Range<usize>> =
            cuts.flat_map(|cut| cut.removed.iter().cloned()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            last.end = if joins {
                last.end.max(next.end)
            } else {
                last.end
            };
            joins
        });
        Self(ranges)
    }

    fn holds(&self, at: usize) -> bool {
        self.0
            .get(self.0.partition_point(|range| range.end <= at))
            .is_some_and(|range| range.start <= at)
    }
}
