//! One version of the input, and the edits accepted since it was parsed.
//!
//! Parsing again after every success would cost more than many tests do.

use std::ops::Range;

use crate::moves::{Move, View};
use crate::{Edit, Input, solid};

/// What a byte of white space is worth, beside any other byte.
const SPACE: f64 = 0.05;
/// Above this size all bytes are worth the same, which saves a table.
const LARGEST_WEIGHED: usize = 1 << 20;

pub struct Draft<'a> {
    base: &'a Input,
    edits: Vec<Edit>,
    /// The worth of the text before each position.
    worth: Vec<f64>,
    /// The ranges that the edits cover, merged, each with the worth lost up to its end.
    covered: Vec<(Range<usize>, f64)>,
}

impl<'a> Draft<'a> {
    pub fn new(view: &View<'a>) -> Self {
        let mut worth = Vec::new();
        if view.text.len() <= LARGEST_WEIGHED {
            worth.push(0.0);
            worth.extend(view.text.iter().map(|byte| {
                if byte.is_ascii_whitespace() {
                    SPACE
                } else {
                    1.0
                }
            }));
            add_held_declarations(view, &mut worth);
            (1..worth.len()).for_each(|at| worth[at] += worth[at - 1]);
        }
        Self {
            base: view.input,
            edits: Vec::new(),
            worth,
            covered: Vec::new(),
        }
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn with<'m>(&'m self, moves: impl Iterator<Item = &'m Move>) -> Input {
        self.base
            .edited(self.edits.iter().chain(moves.flat_map(|one| &one.edits)))
    }

    pub fn accept<'m>(&mut self, moves: impl Iterator<Item = &'m Move>) {
        self.edits
            .extend(moves.flat_map(|one| one.edits.iter().cloned()));
        let mut ranges: Vec<_> = self
            .edits
            .iter()
            .map(|edit| (edit.range.clone(), worth_of(&edit.with)))
            .collect();
        ranges.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut covered, mut lost): (Vec<(Range<usize>, f64)>, f64) = (Vec::new(), 0.0);
        for (range, put) in ranges {
            let done = covered.last().map_or(0, |(last, _)| last.end);
            if range.end > done {
                lost += self.original(range.start.max(done)..range.end) - put;
                let start = covered
                    .pop_if(|(last, _)| last.end > range.start)
                    .map_or(range.start, |(last, _)| last.start);
                covered.push((start..range.end, lost));
            }
        }
        self.covered = covered;
    }

    /// What a move would still gain: nothing, if what it is about has gone.
    pub fn gain(&self, one: &Move) -> f64 {
        if self.is_gone(&one.edits[0].range)
            || one
                .keeps
                .as_ref()
                .is_some_and(|kept| self.left(kept.clone()) < 0.9)
        {
            return 0.0;
        }
        let live = one.edits.iter().filter(|edit| !self.is_gone(&edit.range));
        live.map(|edit| self.left(edit.range.clone()) - worth_of(&edit.with))
            .sum()
    }

    /// The worth of what is left of a range.
    pub fn left(&self, range: Range<usize>) -> f64 {
        self.original(range.clone()) - (self.lost_before(range.end) - self.lost_before(range.start))
    }

    fn is_gone(&self, range: &Range<usize>) -> bool {
        let at = self.covered.partition_point(|(own, _)| own.end < range.end);
        !range.is_empty()
            && self
                .covered
                .get(at)
                .is_some_and(|(own, _)| own.start <= range.start)
    }

    fn lost_before(&self, position: usize) -> f64 {
        let at = self.covered.partition_point(|(own, _)| own.end <= position);
        let partly = self.covered.get(at).map_or(0.0, |(own, _)| {
            self.original(own.start.min(position)..position)
        });
        at.checked_sub(1).map_or(0.0, |last| self.covered[last].1) + partly
    }

    fn original(&self, range: Range<usize>) -> f64 {
        if self.worth.is_empty() {
            range.len() as f64
        } else {
            self.worth[range.end] - self.worth[range.start]
        }
    }
}

fn worth_of(text: &[u8]) -> f64 {
    solid(text) as f64 * (1.0 - SPACE) + text.len() as f64 * SPACE
}

/// A mention is also worth its share of the declarations that it keeps alive, and of those that they do.
fn add_held_declarations(view: &View, worth: &mut [f64]) {
    let symbols = view.symbols;
    let mut held = vec![0.0; symbols.symbols.len()];
    for declaration in &symbols.declarations {
        let range = view.tree[declaration.node].range();
        if range.len() < view.text.len() / 2 && view.tree[declaration.node].depth() < 32 {
            let inside = symbols.inside(range.clone()).iter();
            let total =
                range.len() as f64 + inside.map(|mention| held[mention.symbol]).sum::<f64>();
            for &symbol in &declaration.symbols {
                let sharers =
                    symbols.symbols[symbol].mentions.len().max(1) * declaration.symbols.len();
                held[symbol] =
                    (held[symbol] + 0.5 * total / sharers as f64).min(view.text.len() as f64);
            }
        }
    }
    symbols
        .mentions
        .iter()
        .for_each(|mention| worth[mention.range.start + 1] += held[mention.symbol]);
}
