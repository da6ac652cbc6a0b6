//! A ranker's figures over a set of bugs, and how two rankers differ.

use serde::Serialize;

use crate::Bug;
use crate::rank::{Placement, Ties};
use crate::statistics::{Estimate, estimate, median, sign_test};

/// The ranks that Top-k counts up to.
pub const CUTS: [usize; 4] = [1, 3, 5, 10];

#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub bugs: usize,
    pub top: [Top; CUTS.len()],
    /// Mean reciprocal rank.
    pub mrr: Estimate,
    /// Mean average precision.
    pub map: Estimate,
    /// The share of the program's entries that is read up to and with the first faulty one.
    pub exam: Estimate,
    /// How many innocent entries are read before the first faulty one.
    pub wasted_effort: Estimate,
    /// Absent if half of the bugs are missed.
    pub median_rank: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Top {
    pub k: usize,
    pub bugs: usize,
    pub share: Estimate,
}

/// One ranker against another, bug by bug.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Contrast {
    pub better: usize,
    pub same: usize,
    pub worse: usize,
    /// Of the exact two-sided sign test.
    pub p: f64,
    pub mrr_gain: Estimate,
}

impl Figures {
    /// `placements` has one for each bug.
    pub fn new(bugs: &[&Bug], placements: &[Placement], ties: Ties, seed: u64) -> Self {
        let ranks = ranks(placements, ties);
        let rows = bugs
            .iter()
            .zip(placements)
            .zip(&ranks)
            .map(|((bug, placement), &rank)| {
                let [a, b, c, d] = CUTS.map(|k| f64::from(rank <= k as f64));
                [
                    a,
                    b,
                    c,
                    d,
                    1.0 / rank,
                    placement.average_precision(ties, bug.faults),
                    bug.exam(rank),
                ]
            });
        let [shares @ .., mrr, map, exam] = estimate(&rows.collect::<Vec<_>>(), seed);
        // What a miss wastes is the whole program, whose size is unknown where the run could not be read.
        let sized = bugs.iter().zip(&ranks).filter(|(bug, _)| bug.size > 0);
        let wasted: Vec<[f64; 1]> = sized
            .map(|(bug, rank)| [(rank - 1.0).min(bug.size as f64)])
            .collect();
        let [wasted_effort] = estimate(&wasted, seed);
        let top = std::array::from_fn(|at| {
            let k = CUTS[at];
            Top {
                k,
                bugs: ranks.iter().filter(|&&rank| rank <= k as f64).count(),
                share: shares[at],
            }
        });
        let median_rank = Some(median(ranks)).filter(|rank| rank.is_finite());
        Self {
            bugs: bugs.len(),
            top,
            mrr,
            map,
            exam,
            wasted_effort,
            median_rank,
        }
    }
}

impl Contrast {
    pub fn new(ours: &[Placement], theirs: &[Placement], ties: Ties, seed: u64) -> Self {
        let pairs = ranks(ours, ties).into_iter().zip(ranks(theirs, ties));
        let gains: Vec<[f64; 1]> = pairs
            .map(|(ours, theirs)| [1.0 / ours - 1.0 / theirs])
            .collect();
        let better = gains.iter().filter(|[gain]| *gain > 0.0).count();
        let worse = gains.iter().filter(|[gain]| *gain < 0.0).count();
        let [mrr_gain] = estimate(&gains, seed);
        Self {
            better,
            same: gains.len() - better - worse,
            worse,
            p: sign_test(better, worse),
            mrr_gain,
        }
    }
}

pub fn ranks(placements: &[Placement], ties: Ties) -> Vec<f64> {
    placements
        .iter()
        .map(|placement| placement.rank(ties))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fault at each of `ranks` among 20 entries, or missed at `None`.
    fn placed(ranks: &[Option<usize>]) -> Vec<Placement> {
        let scores: Vec<f64> = (0..20).map(|at| f64::from(-at)).collect();
        ranks
            .iter()
            .map(|rank| Placement::new(&scores, rank.map(|rank| rank - 1).as_slice()))
            .collect()
    }

    #[test]
    fn a_miss_counts_in_every_figure() {
        let mut bug = Bug::unread("a", "a");
        (bug.size, bug.faults) = (20, 2);
        let figures = Figures::new(
            &[&bug; 3],
            &placed(&[Some(1), Some(4), None]),
            Ties::Worst,
            0,
        );
        assert_eq!(figures.top.map(|top| top.bugs), [1, 1, 2, 2]);
        assert_eq!(
            [figures.mrr.mean, figures.map.mean],
            [1.25 / 3.0, 0.625 / 3.0]
        );
        assert_eq!(
            [figures.exam.mean, figures.wasted_effort.mean],
            [1.25 / 3.0, 23.0 / 3.0]
        );
        assert_eq!(figures.median_rank, Some(4.0));
    }

    #[test]
    fn rankers_are_contrasted_bug_by_bug() {
        let (ours, theirs) = (
            placed(&[Some(1), Some(9), None, Some(5)]),
            placed(&[Some(2), None, None, Some(4)]),
        );
        let contrast = Contrast::new(&ours, &theirs, Ties::Worst, 0);
        assert_eq!((contrast.better, contrast.same, contrast.worse), (2, 1, 1));
    }
}
