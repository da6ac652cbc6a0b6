//! What the search has learned about which moves work.

use rustc_hash::FxHashMap;

/// Successes and failures, of which the latest count the most.
#[derive(Clone, Copy, Default)]
struct Record {
    successes: f32,
    failures: f32,
}

impl Record {
    fn add(&mut self, success: bool) {
        if success {
            self.successes += 1.0;
        } else {
            // A class that has stopped working must not live on its past.
            let fade = if self.successes > 2.0 { 0.8 } else { 1.0 };
            (self.successes, self.failures) = (self.successes * fade, self.failures * fade + 1.0);
        }
    }

    fn chance(self, prior: f32, strength: f32) -> f32 {
        (self.successes + strength * prior) / (self.successes + self.failures + strength)
    }
}

/// How many successes a pass has lately had, and how many its priors promised.
#[derive(Clone, Copy, Default)]
struct Form {
    seen: f32,
    promised: f32,
    retries: Record,
}

/// The numbers under which a move is known.
#[derive(Clone, Copy)]
pub struct Ticket {
    pass: usize,
    class: usize,
    prior: f32,
    /// The same for the same move on a later version of the input.
    identity: u64,
    /// For a move that has failed before, how much has changed since, up to 1.
    staleness: Option<f32>,
}

impl Ticket {
    pub fn has_failed(&self) -> bool {
        self.staleness.is_some()
    }
}

#[derive(Clone, Default)]
pub struct Odds {
    pass_ids: FxHashMap<&'static str, usize>,
    class_ids: FxHashMap<(usize, u64), usize>,
    passes: Vec<Form>,
    classes: Vec<Record>,
    /// For each move that failed: the input's size then, and how often it has.
    failures: FxHashMap<u64, (usize, f32)>,
}

impl Odds {
    pub fn ticket(
        &mut self,
        pass: &'static str,
        class: u64,
        prior: f32,
        identity: u64,
        size: usize,
    ) -> Ticket {
        let pass = *self
            .pass_ids
            .entry(pass)
            .or_insert_with(|| push(&mut self.passes));
        let class = *self
            .class_ids
            .entry((pass, class))
            .or_insert_with(|| push(&mut self.classes));
        let stale = |&(then, times): &(usize, f32)| {
            (2.0 * (1.0 - size as f32 / then as f32)).clamp(0.02, 1.0) / times
        };
        Ticket {
            pass,
            class,
            prior,
            identity,
            staleness: self.failures.get(&identity).map(stale),
        }
    }

    pub fn chance(&self, ticket: &Ticket) -> f32 {
        let form = self.passes[ticket.pass];
        let odds = ticket.prior / (1.0 - ticket.prior) * (form.seen + 1.5) / (form.promised + 1.5);
        let chance = self.classes[ticket.class].chance(odds / (1.0 + odds), 2.0);
        ticket.staleness.map_or(chance, |stale| {
            chance.max(ticket.prior) * stale * form.retries.chance(0.3, 6.0)
        })
    }

    /// `share` is the move's part in the call that judged it.
    pub fn learn(&mut self, ticket: &Ticket, success: bool, share: f32) {
        let form = &mut self.passes[ticket.pass];
        if ticket.has_failed() {
            form.retries.add(success);
        } else {
            let fade = 1.0 - 0.02 * share;
            form.seen = form.seen * fade + if success { share } else { 0.0 };
            form.promised = form.promised * fade + ticket.prior * share;
            self.classes[ticket.class].add(success);
        }
    }

    pub fn remember_failure(&mut self, ticket: &Ticket, size: usize) {
        let (then, times) = self.failures.entry(ticket.identity).or_default();
        if *then != size {
            (*then, *times) = (size, *times + 1.0);
        }
    }
}

fn push<T: Default>(list: &mut Vec<T>) -> usize {
    list.push(T::default());
    list.len() - 1
}
