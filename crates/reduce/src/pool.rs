//! Chooses among the moves of all passes on one version of the input.
//!
//! This is ProbDD weighed by size: it tries the move, or the batch of moves, whose size times its chance is greatest.
//! The chances are learned by class, and a batch that fails is halved until the move at fault is known.
//!
//! Further jobs run what would come next if each call failed, as most do. Where several succeed, the first is kept
//! and the others are merged into the next candidate.

use std::collections::{BTreeMap, BinaryHeap};

use crate::draft::Draft;
use crate::lists::best_prefix;
use crate::moves::{Move, Order, SMALL};
use crate::odds::{Odds, Ticket};
use crate::screen::Screen;
use crate::{Input, Search, Stop};

/// The most moves that are weighed for each call. The others wait, largest first.
const WEIGHED: usize = 4096;
/// A gate that is less likely than this to go holds nothing back.
const HOPELESS: f64 = 0.12;

pub struct Entry {
    pub own: Move,
    pub ticket: Ticket,
    /// What its gain counts for.
    pub urgency: f64,
    pub gain: f64,
    /// The moves that wait for it.
    pub behind: Vec<usize>,
}

pub struct Pool<'a> {
    pub draft: Draft<'a>,
    odds: &'a mut Odds,
    screen: &'a mut Screen,
    entries: Vec<Entry>,
    queue: Queue,
}

#[derive(Clone, Default)]
struct Queue {
    open: Vec<usize>,
    waiting: BinaryHeap<(u64, usize)>,
    /// Batches that are known to hold a move that fails.
    suspects: Vec<Vec<usize>>,
    /// Moves that succeeded beside the one that was kept.
    proven: Vec<usize>,
    /// For each move, whether others still wait for it.
    holds_back: Vec<bool>,
}

/// Moves to try, and the rest of the failed batch that they came from.
#[derive(Clone)]
struct Attempt {
    moves: Vec<usize>,
    rest: Vec<usize>,
}

/// The ranges that a batch touches.
#[derive(Default)]
struct Claims(BTreeMap<usize, usize>);

impl Claims {
    fn claim(&mut self, one: &Move) -> bool {
        let ranges = || one.edits.iter().map(|edit| &edit.range).chain(&one.keeps);
        let is_free = ranges().all(|own| {
            self.0
                .range(..own.end)
                .next_back()
                .is_none_or(|(_, &end)| end <= own.start)
        });
        if is_free {
            self.0.extend(ranges().map(|own| (own.start, own.end)));
        }
        is_free
    }
}

impl<'a> Pool<'a> {
    pub fn new(
        draft: Draft<'a>,
        entries: Vec<Entry>,
        odds: &'a mut Odds,
        screen: &'a mut Screen,
    ) -> Self {
        let mut is_held = vec![false; entries.len()];
        entries
            .iter()
            .flat_map(|entry| &entry.behind)
            .for_each(|&id| is_held[id] = true);
        let holds_back = entries
            .iter()
            .map(|entry| !entry.behind.is_empty())
            .collect();
        let mut pool = Self {
            draft,
            odds,
            screen,
            entries,
            queue: Queue {
                holds_back,
                ..Queue::default()
            },
        };
        (0..is_held.len())
            .filter(|&id| !is_held[id])
            .for_each(|id| pool.release(id));
        pool
    }

    /// Tries moves until none is expected to gain more than `floor`, or the input is due to be looked at afresh.
    pub fn run(&mut self, search: &mut Search, floor: f64) -> Result<(), Stop> {
        let (size, calls) = (search.size(), search.calls());
        let mut ahead = Vec::new();
        loop {
            let is_due = search.size() < size
                && (search.calls() - calls > size.bytes / 400
                    || search.size().solid < size.solid / 4 * 3);
            let Some((attempt, candidate)) = self.next(search, floor, is_due) else {
                return Ok(());
            };
            if search.width() > 1 && !search.has_run(&candidate) {
                ahead = self.after_failures(attempt.clone(), search, floor, is_due);
                search.run_ahead(
                    &candidate,
                    ahead.iter().map(|(_, later)| later),
                    self.pass_of(&attempt),
                )?;
            }
            if self.play(search, attempt, candidate)? {
                let successes = ahead
                    .drain(..)
                    .filter(|(_, later)| search.has_succeeded_ahead(later));
                self.queue.proven = successes.flat_map(|(attempt, _)| attempt.moves).collect();
            }
        }
    }

    fn next(&mut self, search: &Search, floor: f64, is_due: bool) -> Option<(Attempt, Input)> {
        while !is_due || !self.queue.suspects.is_empty() || !self.queue.proven.is_empty() {
            let attempt = self.merge().or_else(|| self.propose(floor))?;
            if let Some(prepared) = self.prepare(search, attempt) {
                return Some(prepared);
            }
        }
        None
    }

    /// The candidates that would follow an attempt if it and they all failed.
    fn after_failures(
        &mut self,
        mut attempt: Attempt,
        search: &Search,
        floor: f64,
        is_due: bool,
    ) -> Vec<(Attempt, Input)> {
        let (saved, mut later) = ((self.queue.clone(), self.odds.clone()), Vec::new());
        while later.len() + 1 < search.width() {
            self.fail(attempt, search, true);
            // A fresh look would mostly come to the same moves.
            let Some(next) = self
                .next(search, floor, is_due)
                .or_else(|| self.next(search, floor, false))
            else {
                break;
            };
            attempt = next.0.clone();
            later.push(next);
        }
        (self.queue, *self.odds) = saved;
        later
    }

    /// The proven moves that still gain something, all at once.
    fn merge(&mut self) -> Option<Attempt> {
        let (mut moves, mut claims) = (std::mem::take(&mut self.queue.proven), Claims::default());
        moves.retain(|id| self.queue.open.contains(id) && claims.claim(&self.entries[*id].own));
        self.queue.open.retain(|id| !moves.contains(id));
        (!moves.is_empty()).then_some(Attempt {
            moves,
            rest: Vec::new(),
        })
    }

    fn propose(&mut self, floor: f64) -> Option<Attempt> {
        if let Some(batch) = self.queue.suspects.pop() {
            return Some(self.halve(batch));
        }
        self.admit();
        let (mut single, mut likely) = ((floor, None), Vec::new());
        for &id in &self.queue.open {
            let (chance, worth) = (self.chance(id), self.worth(id));
            if chance * worth > single.0 {
                single = (chance * worth, Some(id));
            }
            if chance > 0.5 {
                likely.push((worth / -chance.ln(), id));
            }
        }
        likely.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut moves, mut trial) = (Vec::new(), Claims::default());
        let apart = likely
            .iter()
            .map(|&(_, id)| id)
            .filter(|&id| trial.claim(&self.entries[id].own));
        let (count, value) = best_prefix(
            apart
                .inspect(|&id| moves.push(id))
                .map(|id| (self.worth(id), self.chance(id))),
        );
        moves.truncate(count);
        if value <= single.0 {
            moves = vec![single.1?];
        }
        moves.sort_unstable();
        self.queue
            .open
            .retain(|id| moves.binary_search(id).is_err());
        Some(Attempt {
            moves,
            rest: Vec::new(),
        })
    }

    /// Splits a failed batch so that either part is as likely to be at fault. What comes later in the text goes first,
    /// since it may use what comes earlier.
    fn halve(&self, mut moves: Vec<usize>) -> Attempt {
        moves.sort_by_key(|&id| std::cmp::Reverse(self.entries[id].own.edits[0].range.start));
        let all_go: f64 = moves.iter().map(|&id| self.chance(id)).product();
        let mut go = 1.0;
        let half = moves.iter().take_while(|&&id| {
            go *= self.chance(id);
            1.0 - go <= 0.55 * (1.0 - all_go)
        });
        let count = half.count().clamp(1, (moves.len() - 1).max(1));
        Attempt {
            rest: moves.split_off(count),
            moves,
        }
    }

    /// The candidate, unless it fails without a call.
    fn prepare(&mut self, search: &Search, attempt: Attempt) -> Option<(Attempt, Input)> {
        let candidate = self
            .draft
            .with(attempt.moves.iter().map(|&id| &self.entries[id].own));
        let is_hopeless =
            candidate.size() >= search.size() || search.verdict(&candidate) == Some(false);
        if is_hopeless || self.screen.refuses(&candidate, search.calls()) {
            // Where screening is always affordable, what it refuses costs nothing and says nothing about the class.
            self.fail(
                attempt,
                search,
                !is_hopeless && candidate.text().len() > SMALL,
            );
            return None;
        }
        Some((attempt, candidate))
    }

    fn pass_of(&self, attempt: &Attempt) -> &'static str {
        let largest = attempt
            .moves
            .iter()
            .map(|&id| &self.entries[id])
            .max_by(|a, b| a.gain.total_cmp(&b.gain));
        largest.map_or("", |entry| entry.own.pass)
    }

    /// Says whether the candidate was kept.
    fn play(
        &mut self,
        search: &mut Search,
        attempt: Attempt,
        candidate: Input,
    ) -> Result<bool, Stop> {
        let pass = self.pass_of(&attempt);
        if !search.judge(&[(&candidate, pass)])?[0] {
            self.fail(attempt, search, true);
            return Ok(false);
        }
        let share = 1.0 / attempt.moves.len() as f32;
        attempt
            .moves
            .iter()
            .for_each(|&id| self.odds.learn(&self.entries[id].ticket, true, share));
        self.draft
            .accept(attempt.moves.iter().map(|&id| &self.entries[id].own));
        search.keep(candidate, pass)?;
        if !attempt.rest.is_empty() {
            self.fail(
                Attempt {
                    moves: attempt.rest,
                    rest: Vec::new(),
                },
                search,
                true,
            );
        }
        let (entries, draft) = (&mut self.entries, &self.draft);
        self.queue.open.retain(|&id| {
            entries[id].gain = draft.gain(&entries[id].own);
            entries[id].gain > 0.01
        });
        Ok(true)
    }

    fn fail(&mut self, attempt: Attempt, search: &Search, is_telling: bool) {
        attempt.rest.into_iter().for_each(|id| self.release(id));
        if let [id] = attempt.moves[..] {
            let ticket = self.entries[id].ticket;
            if is_telling {
                self.odds.learn(&ticket, false, 1.0);
            }
            self.odds.remember_failure(&ticket, search.size().solid);
            self.open_gate(id);
        } else {
            self.queue.suspects.push(attempt.moves);
        }
    }

    fn release(&mut self, id: usize) {
        self.queue.waiting.push((self.worth(id).to_bits(), id));
    }

    fn open_gate(&mut self, id: usize) {
        if std::mem::take(&mut self.queue.holds_back[id]) {
            self.entries[id]
                .behind
                .clone()
                .into_iter()
                .for_each(|id| self.release(id));
        }
    }

    /// Opens the gates that hold nothing back, and brings in the moves that wait.
    fn admit(&mut self) {
        let mut at = 0;
        loop {
            while self.queue.open.len() < WEIGHED
                && let Some((_, id)) = self.queue.waiting.pop()
            {
                self.entries[id].gain = self.draft.gain(&self.entries[id].own);
                if self.entries[id].gain > 0.01 {
                    self.queue.open.push(id);
                }
            }
            let Some(&id) = self.queue.open.get(at) else {
                return;
            };
            let entry = &self.entries[id];
            if self.queue.holds_back[id]
                && (entry.ticket.has_failed() || self.chance(id) < HOPELESS)
            {
                debug_assert!(entry.own.order == Order::Gate);
                self.open_gate(id);
            }
            at += 1;
        }
    }

    fn chance(&self, id: usize) -> f64 {
        let entry = &self.entries[id];
        f64::from(self.odds.chance(&entry.ticket) * entry.own.fit).clamp(1e-6, 0.9999)
    }

    fn worth(&self, id: usize) -> f64 {
        self.entries[id].gain * self.entries[id].urgency
    }
}
