//! How far figures measured on a sample of bugs can be trusted.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

const RESAMPLES: usize = 2000;

/// A mean over bugs, with its 95% percentile bootstrap interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

/// The estimate for each column of `bugs`. One seed draws the same bugs for every ranker.
pub fn estimate<const N: usize>(bugs: &[[f64; N]], seed: u64) -> [Estimate; N] {
    if bugs.is_empty() {
        return [Estimate::default(); N];
    }
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let means: Vec<[f64; N]> = (0..RESAMPLES)
        .map(|_| {
            mean(
                bugs.iter()
                    .map(|_| &bugs[random.random_range(0..bugs.len())]),
            )
        })
        .collect();
    let observed = mean(bugs.iter());
    std::array::from_fn(|column| {
        let mut means: Vec<f64> = means.iter().map(|means| means[column]).collect();
        means.sort_unstable_by(f64::total_cmp);
        let tail = RESAMPLES / 40;
        Estimate {
            mean: observed[column],
            low: means[tail],
            high: means[RESAMPLES - 1 - tail],
        }
    })
}

fn mean<'a, const N: usize>(rows: impl ExactSizeIterator<Item = &'a [f64; N]>) -> [f64; N] {
    let count = rows.len() as f64;
    rows.fold([0.0; N], |sums, row| {
        std::array::from_fn(|column| sums[column] + row[column])
    })
    .map(|sum| sum / count)
}

/// Infinite for no values.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    match values.len() {
        0 => f64::INFINITY,
        count => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
    }
}

/// The exact two-sided sign test: how likely a fair coin is to split at least this unevenly.
pub fn sign_test(better: usize, worse: usize) -> f64 {
    let tosses = (better + worse) as f64;
    // In logarithms, since 2 to the power of a thousand bugs overflows.
    let mut log_chance = -tosses * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for heads in 0..=better.min(worse) {
        tail += log_chance.exp();
        log_chance += ((tosses - heads as f64) / (heads as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_gives_the_binomial_tails() {
        assert!((sign_test(9, 1) - 22.0 / 1024.0).abs() < 1e-12);
        assert!((sign_test(1050, 950) - 0.0268).abs() < 1e-4);
        assert_eq!([sign_test(0, 0), sign_test(4, 4)], [1.0, 1.0]);
    }

    #[test]
    fn the_interval_of_a_share_is_near_the_normal_approximation() {
        let bugs: Vec<[f64; 2]> = (0..400).map(|bug| [f64::from(bug % 2), 3.0]).collect();
        let [share, constant] = estimate(&bugs, 0);
        assert_eq!(share.mean, 0.5);
        assert!(
            (share.low - 0.451).abs() < 0.006 && (share.high - 0.549).abs() < 0.006,
            "{share:?}"
        );
        assert_eq!(
            constant,
            Estimate {
                mean: 3.0,
                low: 3.0,
                high: 3.0
            }
        );
    }

    #[test]
    fn a_median_is_finite_while_most_values_are() {
        assert_eq!(median(vec![f64::INFINITY, 1.0, 4.0, 2.0]), 3.0);
    }
}
