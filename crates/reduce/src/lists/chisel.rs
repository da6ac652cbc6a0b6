//! Chisel's learned search (Heo, Lee, Pashakhanloo and Naik, CCS 2018): a decision tree orders ddmin's moves.

use std::collections::BinaryHeap;

use super::ddmin::{State, Step};
use super::{Memo, Oracle, Verdict};

/// The tree learns from this many failures, the latest, which bounds its time and memory.
const REMEMBERED: usize = 2048;

/// The result is 1-minimal: moves that the tree expects to fail are passed over, except those of single elements.
pub fn chisel<O: Oracle>(length: usize, oracle: &mut O) -> Result<Vec<usize>, O::Stop> {
    let mut memo = Memo::new(oracle);
    let mut state = State::new(length);
    let mut failures = Failures {
        lacking: vec![Vec::new(); length],
        count: 0,
    };
    while !state.kept.is_empty() {
        let tree = failures.train(&state.kept);
        let required = |step: &Step| state.is_finest() && matches!(step, Step::Drop(_));
        let mut steps: Vec<_> = state
            .steps()
            .into_iter()
            .map(|step| (tree.failures_like(&step), step))
            .collect();
        steps.retain(|(failures, step)| *failures == 0 || required(step));
        steps.sort_by_key(|(failures, _)| *failures);
        let untried = steps
            .iter()
            .map(|(_, step)| (step, state.after(step)))
            .filter(|(_, kept)| !memo.has_failed(kept));
        let (steps, candidates): (Vec<_>, Vec<_>) =
            untried.take(memo.oracle.width().max(1)).unzip();
        if steps.is_empty() {
            if state.refine() {
                continue;
            }
            break;
        }
        let verdicts = memo.judge(&candidates)?;
        for (step, _) in steps
            .iter()
            .zip(&verdicts)
            .filter(|(_, verdict)| **verdict != Verdict::Interesting)
        {
            failures.add(&state.kept, step);
        }
        if let Some(at) = verdicts
            .iter()
            .position(|&verdict| verdict == Verdict::Interesting)
        {
            state.take(steps[at]);
        }
    }
    Ok(state.kept)
}

/// For each element, the set of failed trials that lacked it, as bits.
struct Failures {
    lacking: Vec<Vec<u64>>,
    count: usize,
}

/// Every passing trial had all the elements that remain. So the test with the greatest information gain is always for
/// the element that most failures lacked, its "absent" side is a leaf of failures, and the tree is a chain.
struct DecisionTree {
    /// From the root down: the element's position, and the number of failures in its leaf.
    tests: Vec<(usize, u32)>,
}

impl Failures {
    fn add(&mut self, kept: &[usize], step: &Step) {
        let (word, bit) = (self.count % REMEMBERED / 64, self.count % 64);
        for (position, &element) in kept.iter().enumerate() {
            let bits = &mut self.lacking[element];
            bits.resize(bits.len().max(word + 1), 0);
            bits[word] = bits[word] & !(1 << bit) | u64::from(lacks(step, position)) << bit;
        }
        self.count += 1;
    }

    fn train(&self, kept: &[usize]) -> DecisionTree {
        let mut unexplained = [u64::MAX; REMEMBERED / 64];
        let explains = |position: usize, unexplained: &[u64]| -> u32 {
            self.lacking[kept[position]]
                .iter()
                .zip(unexplained)
                .map(|(own, open)| (own & open).count_ones())
                .sum()
        };
        // Counts only fall, so one that is still right when it comes up is the greatest.
        let mut queue: BinaryHeap<_> = (0..kept.len())
            .map(|at| (explains(at, &unexplained), at))
            .collect();
        let mut tests = Vec::new();
        while let Some((count @ 1.., position)) = queue.pop() {
            match explains(position, &unexplained) {
                0 => {}
                now if now < count => queue.push((now, position)),
                _ => {
                    tests.push((position, count));
                    unexplained
                        .iter_mut()
                        .zip(&self.lacking[kept[position]])
                        .for_each(|(open, own)| *open &= !own);
                }
            }
        }
        DecisionTree { tests }
    }
}

impl DecisionTree {
    /// The failures in the leaf where a step's candidate lands: 0 for the leaf of the passing trials.
    fn failures_like(&self, step: &Step) -> u32 {
        self.tests
            .iter()
            .find(|(position, _)| lacks(step, *position))
            .map_or(0, |(_, failures)| *failures)
    }
}

fn lacks(step: &Step, position: usize) -> bool {
    match step {
        Step::Keep(chunk) => !chunk.contains(&position),
        Step::Drop(chunk) => chunk.contains(&position),
    }
}
