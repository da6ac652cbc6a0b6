//! ProbDD (Wang, Shen, Chen, Xiong and Zhang, FSE 2021).

use super::{Memo, Oracle, Verdict};

/// `priors` holds each element's probability of being needed, above 0.
pub fn probdd<O: Oracle>(priors: &[f64], oracle: &mut O) -> Result<Vec<usize>, O::Stop> {
    let mut memo = Memo::new(oracle);
    let mut needed = priors.to_vec();
    let mut kept: Vec<usize> = (0..priors.len()).collect();
    loop {
        let mut open: Vec<_> = kept
            .iter()
            .copied()
            .filter(|&element| needed[element] < 1.0)
            .collect();
        open.sort_by(|&a, &b| needed[a].total_cmp(&needed[b]));
        let (mut batches, mut rest) = (Vec::new(), &mut open[..]);
        while !rest.is_empty() && batches.len() < memo.oracle.width().max(1) {
            let (count, _) = best_prefix(rest.iter().map(|&element| (1.0, 1.0 - needed[element])));
            let batch;
            (batch, rest) = rest.split_at_mut(count);
            batch.sort_unstable();
            batches.push(&*batch);
        }
        if batches.is_empty() {
            return Ok(kept);
        }
        let without = |batch: &&[usize]| {
            kept.iter()
                .copied()
                .filter(|e| batch.binary_search(e).is_err())
                .collect()
        };
        let mut candidates: Vec<Vec<usize>> = batches.iter().map(without).collect();
        let verdicts = memo.judge(&candidates)?;
        for (batch, _) in batches
            .iter()
            .zip(&verdicts)
            .filter(|(_, verdict)| **verdict != Verdict::Interesting)
        {
            let failure = 1.0
                - batch
                    .iter()
                    .map(|&element| 1.0 - needed[element])
                    .product::<f64>();
            for &element in *batch {
                needed[element] = if batch.len() == 1 {
                    1.0
                } else {
                    needed[element] / failure
                };
            }
        }
        if let Some(at) = verdicts
            .iter()
            .position(|&verdict| verdict == Verdict::Interesting)
        {
            kept = candidates.swap_remove(at);
        }
    }
}

/// The length and the expected gain of the prefix that is best to delete at once. Each element is its size and the
/// probability that it can go, and the most promising come first.
pub fn best_prefix(elements: impl Iterator<Item = (f64, f64)>) -> (usize, f64) {
    let (mut size, mut chance, mut best) = (0.0, 1.0, (0, 0.0));
    for (own_size, own_chance) in elements {
        size += own_size;
        chance *= own_chance;
        // Rounding must not decide a tie, which goes to the longer prefix.
        if size * chance < best.1 * (1.0 - 1e-12) {
            break;
        }
        best = (best.0 + 1, size * chance);
    }
    best
}
