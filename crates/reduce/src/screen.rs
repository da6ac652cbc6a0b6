//! Spares the test the candidates whose syntax is broken.

use rustc_hash::FxHashMap;

use crate::Input;
use crate::moves::SMALL;
use crate::tree::errors;

/// The bytes of larger candidates that may be parsed for each call. Counting work, not time, keeps runs repeatable.
const BYTES_PER_CALL: usize = 1500;

#[derive(Default)]
pub struct Screen {
    /// The most errors that a candidate may have, or nothing if any may pass.
    allowed: Option<usize>,
    known: FxHashMap<(u128, usize), bool>,
    parsed_bytes: usize,
    /// The test has accepted broken syntax, so it does not care.
    pub is_needless: bool,
}

impl Screen {
    /// From now on, refuses candidates with more errors than this input has.
    pub fn compare_with(&mut self, input: Option<&Input>) {
        let affordable = |input: &&Input| !self.is_needless && input.text().len() <= 8 * SMALL;
        self.allowed = input
            .filter(affordable)
            .and_then(|input| errors(input, usize::MAX));
    }

    pub fn refuses(&mut self, candidate: &Input, calls: usize) -> bool {
        let (Some(allowed), size) = (self.allowed, candidate.text().len()) else {
            return false;
        };
        let key = (candidate.fingerprint(), allowed);
        if size > SMALL && !self.known.contains_key(&key) {
            if self.parsed_bytes + size > calls * BYTES_PER_CALL {
                return false;
            }
            self.parsed_bytes += size;
        }
        *self
            .known
            .entry(key)
            .or_insert_with(|| errors(candidate, allowed).is_none())
    }
}
