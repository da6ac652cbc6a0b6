//! ddmin (Zeller and Hildebrandt, TSE 2002).

use std::ops::Range;

use super::{Memo, Oracle, Verdict};

/// The result is 1-minimal: no single element of it can go.
pub fn ddmin<O: Oracle>(length: usize, oracle: &mut O) -> Result<Vec<usize>, O::Stop> {
    let mut memo = Memo::new(oracle);
    let mut state = State::new(length);
    'search: while !state.kept.is_empty() {
        let steps = state.steps();
        for steps in steps.chunks(memo.oracle.width().max(1)) {
            let candidates: Vec<_> = steps.iter().map(|step| state.after(step)).collect();
            if let Some(at) = memo
                .judge(&candidates)?
                .iter()
                .position(|&verdict| verdict == Verdict::Interesting)
            {
                state.take(&steps[at]);
                continue 'search;
            }
        }
        if !state.refine() {
            break;
        }
    }
    Ok(state.kept)
}

/// What remains, and into how many chunks it is split.
pub(super) struct State {
    pub kept: Vec<usize>,
    chunks: usize,
}

/// A move that is open to ddmin. The range is of positions in what remains.
pub(super) enum Step {
    Keep(Range<usize>),
    Drop(Range<usize>),
}

impl State {
    pub fn new(length: usize) -> Self {
        Self {
            kept: (0..length).collect(),
            chunks: 2,
        }
    }

    pub fn steps(&self) -> Vec<Step> {
        let (length, count) = (self.kept.len(), self.chunks.min(self.kept.len()));
        let chunks = (0..count).map(|chunk| chunk * length / count..(chunk + 1) * length / count);
        chunks
            .clone()
            .filter(|_| count > 1)
            .map(Step::Keep)
            .chain(chunks.map(Step::Drop))
            .collect()
    }

    pub fn after(&self, step: &Step) -> Vec<usize> {
        match step {
            Step::Keep(chunk) => self.kept[chunk.clone()].to_vec(),
            Step::Drop(chunk) => [&self.kept[..chunk.start], &self.kept[chunk.end..]].concat(),
        }
    }

    pub fn take(&mut self, step: &Step) {
        self.kept = self.after(step);
        self.chunks = match step {
            Step::Keep(_) => 2,
            Step::Drop(_) => (self.chunks - 1).max(2),
        };
    }

    pub fn is_finest(&self) -> bool {
        self.chunks >= self.kept.len()
    }

    /// Doubles the number of chunks, unless each is one element already.
    pub fn refine(&mut self) -> bool {
        let possible = !self.is_finest();
        self.chunks = (self.chunks * 2).min(self.kept.len());
        possible
    }
}
