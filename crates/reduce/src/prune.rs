//! Deletes, in one step, every declaration that nothing live refers to.
//!
//! What the test needs is often itself unreferenced, as `main` is. If the step fails, a search finds one such root,
//! keeping whatever each trial's declarations refer to (Kalhauge and Palsberg's binary reduction, FSE 2019).

use rustc_hash::FxHashSet;

use crate::layout::cut_items;
use crate::moves::{Move, View};
use crate::passes::UNUSED;
use crate::schedule::Origins;
use crate::{Edit, Search, Stop};

#[derive(Default)]
pub struct Pruner {
    /// The origins of the declarations that were found to be roots.
    roots: FxHashSet<u32>,
}

impl Pruner {
    /// Returns the deletions that the search has kept.
    pub fn run(
        &mut self,
        search: &mut Search,
        view: &View,
        origins: &Origins,
    ) -> Result<Option<Move>, Stop> {
        let declarations = &view.symbols.declarations;
        let origin = |id: usize| origins.of(view.tree[declarations[id].node].start());
        let graph = Graph::new(view);
        let mut present = vec![true; declarations.len()];
        let edits = |live: &[bool]| -> Vec<Edit> {
            let cut = |id: usize| {
                cut_items(
                    view.input,
                    view.tree,
                    declarations[id].node,
                    declarations[id].node,
                )
            };
            graph.outermost_dead(live).map(cut).collect()
        };
        loop {
            let roots: Vec<_> = (0..present.len())
                .filter(|&id| self.roots.contains(&origin(id)))
                .collect();
            let live = graph.live(&roots, &[], &present);
            // Users tend to come after what they use, so the roots are likeliest at the end.
            let mut dead: Vec<_> = graph
                .outermost_dead(&live)
                .filter(|&id| present[id])
                .collect();
            dead.reverse();
            // Keeping the first `enough` of them is known to work, and keeping fewer than `least` is known not to.
            let (mut least, mut enough) = (0, dead.len());
            while least < enough {
                let counts = probes(least, enough, dead.len(), search.width());
                let mut lives: Vec<_> = counts
                    .iter()
                    .map(|&count| graph.live(&roots, &dead[..count], &present))
                    .collect();
                let verdicts = search.offer(
                    lives
                        .iter()
                        .map(|live| view.input.edited(&edits(live)))
                        .collect(),
                    UNUSED,
                )?;
                let first = verdicts
                    .iter()
                    .position(|&interesting| interesting)
                    .unwrap_or(counts.len());
                least = first
                    .checked_sub(1)
                    .map_or(least, |failed| counts[failed] + 1);
                if first < counts.len() {
                    (enough, present) = (counts[first], lives.swap_remove(first));
                }
            }
            if enough == 0 || !self.roots.insert(origin(dead[enough - 1])) {
                let edits = edits(&present);
                let is_kept = !edits.is_empty() && view.input.edited(&edits) == *search.best();
                return Ok(is_kept.then(|| Move::new(edits, (), 0.0)));
            }
        }
    }
}

/// The counts to try next: growing ones while nothing has worked, and then evenly spaced ones.
fn probes(least: usize, enough: usize, all: usize, width: usize) -> Vec<usize> {
    let growing = std::iter::successors(Some(if least < 2 { least } else { least * 3 }), |count| {
        Some(count * 3 + 1)
    });
    let mut counts: Vec<_> = growing
        .take(width)
        .filter(|&count| enough == all && count <= all / 2)
        .collect();
    if counts.is_empty() {
        counts.extend((1..=width).map(|step| least + (enough - least) * step / (width + 1)));
        counts.dedup();
    }
    counts
}

/// What keeps what alive.
pub struct Graph<'a> {
    view: &'a View<'a>,
    /// The symbols that each declaration mentions, and last those that the rest of the input does.
    mentioned: Vec<Vec<usize>>,
    members: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        let count = view.symbols.declarations.len();
        let (mut mentioned, mut members) =
            (vec![Vec::new(); count + 1], vec![Vec::new(); count + 1]);
        view.symbols
            .mentions
            .iter()
            .for_each(|one| mentioned[one.within.unwrap_or(count)].push(one.symbol));
        for (id, declaration) in view.symbols.declarations.iter().enumerate() {
            members[declaration.parent.unwrap_or(count)].push(id);
        }
        Self {
            view,
            mentioned,
            members,
        }
    }

    /// A declaration lives if the one around it does, and it is a root or something live mentions its name. Those in
    /// `whole` live with all their members.
    pub fn live(&self, roots: &[usize], whole: &[usize], present: &[bool]) -> Vec<bool> {
        let (symbols, top) = (self.view.symbols, present.len());
        let (mut wanted, mut live, mut named) = (
            vec![false; top],
            vec![false; top],
            vec![false; symbols.symbols.len()],
        );
        let mut work = whole.to_vec();
        while let Some(id) = work.pop() {
            wanted[id] = true;
            work.extend(&self.members[id]);
        }
        roots.iter().for_each(|&id| wanted[id] = true);
        work.push(top);
        while let Some(id) = work.pop() {
            let mut reached = self.members[id].clone();
            for &symbol in &self.mentioned[id] {
                if !std::mem::replace(&mut named[symbol], true) {
                    symbols.symbols[symbol]
                        .declarations
                        .iter()
                        .for_each(|&other| wanted[other] = true);
                    reached.extend(&symbols.symbols[symbol].declarations);
                }
            }
            for other in reached {
                let is_housed = symbols.declarations[other]
                    .parent
                    .is_none_or(|parent| live[parent]);
                if wanted[other]
                    && present[other]
                    && is_housed
                    && !std::mem::replace(&mut live[other], true)
                {
                    work.push(other);
                }
            }
        }
        live
    }

    pub fn outermost_dead(&self, live: &[bool]) -> impl Iterator<Item = usize> {
        let declarations = &self.view.symbols.declarations;
        (0..live.len()).filter(move |&id| {
            !live[id] && declarations[id].parent.is_none_or(|parent| live[parent])
        })
    }
}
