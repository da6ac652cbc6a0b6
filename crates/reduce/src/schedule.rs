//! The default algorithm: parse, collect every pass's moves, try the best of them, and parse again.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::draft::Draft;
use crate::moves::{Effort, Move, Order, View};
use crate::odds::Odds;
use crate::passes::{self, UNUSED};
use crate::pool::{Entry, Pool};
use crate::prune::Pruner;
use crate::screen::Screen;
use crate::symbols::Symbols;
use crate::tree::{MAX_PARSED_BYTES, Tree, errors};
use crate::{Input, Search, Stop};

/// A larger input is first shrunk without a tree.
const LARGE: usize = 1 << 20;

pub fn run(search: &mut Search, without: &[&str]) -> Result<(), Stop> {
    let (mut odds, mut screen, mut pruner) =
        (Odds::default(), Screen::default(), Pruner::default());
    let (mut effort, mut size_at_effort) = (Effort::Coarse, search.size().solid);
    let (mut origins, keeps_names) = (Origins::default(), without.contains(&passes::RENAME));
    loop {
        let input = search.best().clone();
        let length = input.text().len();
        let is_parsed = length
            <= if effort == Effort::Coarse {
                LARGE
            } else {
                MAX_PARSED_BYTES
            };
        let tree = if is_parsed {
            Tree::parse(&input)
        } else {
            Tree::parse(&Input::new([]))
        };
        let symbols = Symbols::of(&tree, input.text());
        let grain = (length
            / if effort == Effort::Coarse {
                2000
            } else {
                50_000
            })
        .max(1);
        let view = View {
            input: &input,
            text: input.text(),
            tree: &tree,
            symbols: &symbols,
            grain,
            effort,
            keeps_names,
        };

        let mut draft = Draft::new(&view);
        if !without.contains(&UNUSED) {
            draft.accept(pruner.run(search, &view, &origins)?.iter());
        }
        if search.size().solid * 5 >= input.size().solid * 4 {
            let entries = entries(&view, &draft, &origins, &mut odds, without);
            screen.compare_with(Some(search.best()).filter(|_| effort < Effort::Last));
            let floor = match effort {
                Effort::Coarse => (length as f64 / 4000.0).max(0.3),
                _ => 0.0,
            };
            let mut pool = Pool::new(draft, entries, &mut odds, &mut screen);
            pool.run(search, floor)?;
            draft = pool.draft;
        }
        origins.follow(&input, &draft);

        if search.size() == input.size() {
            size_at_effort = search.size().solid;
            effort = match effort {
                Effort::Coarse => Effort::Fine,
                Effort::Fine => Effort::Last,
                Effort::Last => return Ok(()),
            };
        } else if effort == Effort::Last {
            screen.is_needless |= errors(search.best(), usize::MAX) > errors(&input, usize::MAX);
            effort = Effort::Fine;
        } else if search.size().solid < size_at_effort / 2 {
            effort = Effort::Coarse;
        }
    }
}

/// Where each byte of the input once was, by which a move is known again after the text has shifted.
#[derive(Default)]
pub struct Origins(Vec<u32>);

impl Origins {
    pub fn of(&self, position: usize) -> u32 {
        self.0.get(position).copied().unwrap_or(position as u32)
    }

    fn follow(&mut self, input: &Input, draft: &Draft) {
        if input.text().len() <= MAX_PARSED_BYTES {
            self.0 = input
                .sources(draft.edits())
                .into_iter()
                .map(|source| self.of(source as usize))
                .collect();
        }
    }

    fn identify(&self, text: &[u8], one: &Move) -> u64 {
        let first = &one.edits[0];
        let range = crate::layout::trimmed(text, first.range.clone());
        let range = if range.is_empty() {
            first.range.clone()
        } else {
            range
        };
        // A gate stays the same move while what is inside it shrinks.
        let end = (one.order != Order::Gate).then(|| self.of(range.end.saturating_sub(1)));
        let kept = one.keeps.as_ref().map(|kept| self.of(kept.start));
        crate::hash((
            one.pass,
            one.class,
            self.of(range.start),
            end,
            kept,
            &first.with,
        ))
    }
}

/// The moves of all passes, each behind the innermost gate around it.
fn entries(
    view: &View,
    draft: &Draft,
    origins: &Origins,
    odds: &mut Odds,
    without: &[&str],
) -> Vec<Entry> {
    let mut moves = passes::propose(view, without);
    let mut seen = FxHashSet::default();
    moves.retain(|(one, _)| {
        !one.edits.is_empty() && draft.gain(one) > 0.01 && seen.insert(crate::hash(&one.edits))
    });
    moves.sort_by_key(|(one, _)| {
        (
            one.edits[0].range.start,
            Reverse(one.edits[0].range.end),
            one.order != Order::Gate,
        )
    });

    let (mut entries, mut gates): (Vec<Entry>, Vec<usize>) =
        (Vec::with_capacity(moves.len()), Vec::new());
    let (size, whole) = (view.input.size().solid, draft.left(0..view.text.len()));
    for (own, urgency) in moves {
        let (id, range, gain) = (entries.len(), own.edits[0].range.clone(), draft.gain(&own));
        let end_of = |gate: usize| entries[gate].own.edits[0].range.end;
        while gates.pop_if(|gate| end_of(*gate) <= range.start).is_some() {}
        let gate = gates
            .iter()
            .rev()
            .take(8)
            .copied()
            .find(|&gate| end_of(gate) >= range.end);
        let (mut class, mut prior) = (own.class, own.prior);
        if own.order == Order::Gate {
            // Something in the gate around it is needed, and the larger a part, the likelier that it is there.
            let share = (gain / gate.map_or(whole, |gate| entries[gate].gain)).min(1.0) as f32;
            class = crate::hash((class, share > 0.3, share > 0.8));
            prior *= 1.0 - share * if gain > 0.9 * whole { 0.99 } else { 0.75 };
            gates.push(id);
        }
        if let Some(gate) = gate.filter(|_| own.order != Order::Free) {
            entries[gate].behind.push(id);
        }
        let ticket = odds.ticket(
            own.pass,
            class,
            prior,
            origins.identify(view.text, &own),
            size,
        );
        entries.push(Entry {
            own,
            ticket,
            urgency,
            gain,
            behind: Vec::new(),
        });
    }
    entries
}
