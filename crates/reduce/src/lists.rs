//! The published algorithms, over lists whose elements are just the numbers `0..length`.
//!
//! Each takes the whole list to be interesting, and returns the elements that remain, in order.

mod bisect;
mod chisel;
mod ddmin;
mod hdd;
mod probdd;

use std::convert::Infallible;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3;

pub use bisect::bisect;
pub use chisel::chisel;
pub use ddmin::ddmin;
pub use hdd::{Hierarchy, hdd};
pub use probdd::{best_prefix, probdd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Interesting,
    Boring,
    /// The candidate could not be judged, as when it does not build. It is never kept.
    Unresolved,
}

impl From<bool> for Verdict {
    fn from(interesting: bool) -> Self {
        if interesting {
            Self::Interesting
        } else {
            Self::Boring
        }
    }
}

/// Judges candidates, each of which is the sorted list of the elements that it keeps.
pub trait Oracle {
    /// Why it will judge no more.
    type Stop;

    /// How many candidates it can judge at once.
    fn width(&self) -> usize {
        1
    }

    /// The algorithms go on from the first candidate that is interesting.
    fn judge(&mut self, candidates: &[&[usize]]) -> Result<Vec<Verdict>, Self::Stop>;
}

impl<F: FnMut(&[usize]) -> Verdict> Oracle for F {
    type Stop = Infallible;

    fn judge(&mut self, candidates: &[&[usize]]) -> Result<Vec<Verdict>, Infallible> {
        Ok(candidates.iter().map(|kept| self(kept)).collect())
    }
}

/// One of the algorithms over a flat list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Minimizer {
    Ddmin,
    ProbDd,
    Chisel,
}

impl Minimizer {
    pub fn run<O: Oracle>(self, length: usize, oracle: &mut O) -> Result<Vec<usize>, O::Stop> {
        match self {
            Self::Ddmin => ddmin(length, oracle),
            // As if two elements were needed; the paper leaves the first guess open.
            Self::ProbDd => probdd(&vec![(2.0 / length as f64).min(0.25); length], oracle),
            Self::Chisel => chisel(length, oracle),
        }
    }
}

/// Keeps an oracle from being asked the same thing twice.
struct Memo<'a, O> {
    oracle: &'a mut O,
    known: FxHashMap<u128, Verdict>,
}

impl<'a, O: Oracle> Memo<'a, O> {
    fn new(oracle: &'a mut O) -> Self {
        Self {
            oracle,
            known: FxHashMap::default(),
        }
    }

    fn has_failed(&self, kept: &[usize]) -> bool {
        self.known
            .get(&fingerprint(kept))
            .is_some_and(|&verdict| verdict != Verdict::Interesting)
    }

    fn judge(&mut self, candidates: &[Vec<usize>]) -> Result<Vec<Verdict>, O::Stop> {
        let keys: Vec<_> = candidates.iter().map(|kept| fingerprint(kept)).collect();
        let is_new =
            |&at: &usize| !self.known.contains_key(&keys[at]) && !keys[..at].contains(&keys[at]);
        let new: Vec<_> = (0..keys.len()).filter(is_new).collect();
        if !new.is_empty() {
            let verdicts = self.oracle.judge(
                &new.iter()
                    .map(|&at| &candidates[at][..])
                    .collect::<Vec<_>>(),
            )?;
            self.known
                .extend(new.iter().map(|&at| keys[at]).zip(verdicts));
        }
        Ok(keys.iter().map(|key| self.known[key]).collect())
    }
}

/// Candidates are mostly long runs of neighbours, so only the ends of the runs are hashed.
fn fingerprint(kept: &[usize]) -> u128 {
    let mut hasher = Xxh3::new();
    for run in kept.chunk_by(|a, b| a + 1 == *b) {
        hasher.update(&run[0].to_le_bytes());
        hasher.update(&run.len().to_le_bytes());
    }
    hasher.digest128()
}

#[cfg(test)]
mod tests;
