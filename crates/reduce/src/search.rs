//! The question that every algorithm asks: is this candidate interesting, is it smaller, was it tried?

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{Input, Size};

/// The test will run no more candidates. It knows why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop;

pub trait Test {
    /// How many candidates it can run at once.
    fn width(&self) -> usize {
        1
    }

    /// Whether each of at most [`Test::width`] candidates is interesting.
    fn run(&mut self, candidates: &[&Input], pass: &str) -> Result<Vec<bool>, Stop>;

    /// The search goes on from this candidate, which was interesting.
    fn keep(&mut self, _input: &Input, _pass: &str) -> Result<(), Stop> {
        Ok(())
    }
}

impl<F: FnMut(&Input) -> bool> Test for F {
    fn run(&mut self, candidates: &[&Input], _pass: &str) -> Result<Vec<bool>, Stop> {
        Ok(candidates.iter().map(|candidate| self(candidate)).collect())
    }
}

/// What one pass cost and gained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub calls: usize,
    pub bytes: isize,
}

/// The best input so far, and the verdict on every candidate.
pub struct Search<'t> {
    test: &'t mut dyn Test,
    best: Input,
    size: Size,
    verdicts: FxHashMap<u128, bool>,
    /// Those of candidates that were run before they were asked about.
    ahead: FxHashMap<u128, bool>,
    calls: usize,
    tallies: BTreeMap<&'static str, Tally>,
}

impl<'t> Search<'t> {
    /// The input is taken to be interesting.
    pub fn new(input: Input, test: &'t mut dyn Test) -> Self {
        let verdicts = FxHashMap::from_iter([(input.fingerprint(), true)]);
        Self {
            test,
            size: input.size(),
            best: input,
            verdicts,
            ahead: FxHashMap::default(),
            calls: 0,
            tallies: BTreeMap::new(),
        }
    }

    pub fn best(&self) -> &Input {
        &self.best
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn calls(&self) -> usize {
        self.calls
    }

    pub fn tallies(&self) -> &BTreeMap<&'static str, Tally> {
        &self.tallies
    }

    pub fn width(&self) -> usize {
        self.test.width().max(1)
    }

    pub fn verdict(&self, candidate: &Input) -> Option<bool> {
        self.verdicts.get(&candidate.fingerprint()).copied()
    }

    /// Whether each candidate, from the pass named beside it, is interesting. None is ever run twice.
    pub fn judge(&mut self, candidates: &[(&Input, &'static str)]) -> Result<Vec<bool>, Stop> {
        let keys: Vec<_> = candidates
            .iter()
            .map(|(candidate, _)| candidate.fingerprint())
            .collect();
        for (&key, (_, pass)) in keys.iter().zip(candidates) {
            if let Some(verdict) = self.ahead.remove(&key) {
                self.record(key, verdict, pass);
            }
        }
        let is_new =
            |&at: &usize| !self.verdicts.contains_key(&keys[at]) && !keys[..at].contains(&keys[at]);
        let new: Vec<_> = (0..keys.len()).filter(is_new).collect();
        let mut waiting = &new[..];
        while !waiting.is_empty() {
            let now;
            (now, waiting) = waiting.split_at(self.width().min(waiting.len()));
            let inputs: Vec<_> = now.iter().map(|&at| candidates[at].0).collect();
            for (&at, verdict) in now
                .iter()
                .zip(self.test.run(&inputs, candidates[now[0]].1)?)
            {
                self.record(keys[at], verdict, candidates[at].1);
            }
        }
        Ok(keys.iter().map(|key| self.verdicts[key]).collect())
    }

    fn record(&mut self, key: u128, verdict: bool, pass: &'static str) {
        self.verdicts.insert(key, verdict);
        self.tallies.entry(pass).or_default().calls += 1;
        self.calls += 1;
    }

    pub fn has_run(&self, candidate: &Input) -> bool {
        self.is_known(candidate.fingerprint())
    }

    pub fn has_succeeded_ahead(&self, candidate: &Input) -> bool {
        self.ahead.get(&candidate.fingerprint()) == Some(&true)
    }

    fn is_known(&self, key: u128) -> bool {
        self.verdicts.contains_key(&key) || self.ahead.contains_key(&key)
    }

    /// Runs a candidate beside some that may follow it. A verdict counts only once [`Self::judge`] is asked for it.
    pub fn run_ahead<'i>(
        &mut self,
        next: &'i Input,
        later: impl Iterator<Item = &'i Input>,
        pass: &str,
    ) -> Result<(), Stop> {
        let (mut keys, mut inputs) = (Vec::new(), Vec::new());
        for (key, input) in [next]
            .into_iter()
            .chain(later)
            .map(|input| (input.fingerprint(), input))
        {
            if !self.is_known(key) && !keys.contains(&key) {
                keys.push(key);
                inputs.push(input);
            }
        }
        self.ahead
            .extend(keys.into_iter().zip(self.test.run(&inputs, pass)?));
        Ok(())
    }

    /// Goes on from a candidate that was judged interesting.
    pub fn keep(&mut self, candidate: Input, pass: &'static str) -> Result<(), Stop> {
        debug_assert_eq!(self.verdict(&candidate), Some(true));
        let size = candidate.size();
        self.tallies.entry(pass).or_default().bytes +=
            self.size.bytes as isize - size.bytes as isize;
        (self.best, self.size) = (candidate, size);
        self.test.keep(&self.best, pass)
    }

    /// Judges the candidates, and keeps the first that is interesting if it is smaller.
    pub fn offer(
        &mut self,
        mut candidates: Vec<Input>,
        pass: &'static str,
    ) -> Result<Vec<bool>, Stop> {
        let verdicts = self.judge(
            &candidates
                .iter()
                .map(|candidate| (candidate, pass))
                .collect::<Vec<_>>(),
        )?;
        if let Some(at) = verdicts.iter().position(|&interesting| interesting)
            && candidates[at].size() < self.size
        {
            self.keep(candidates.swap_remove(at), pass)?;
        }
        Ok(verdicts)
    }
}
