//! Where a ranking puts the faults of one bug.

use serde::Serialize;

/// Where a faulty entry stands among the entries with its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ties {
    /// Before the innocent ones.
    Best,
    /// After the innocent ones.
    Worst,
    /// Its mean place over all orders of the tie.
    Expected,
    /// In the middle, however many of the others are faulty.
    Middle,
    /// At the very end, after the other faulty ones too.
    Last,
}

/// The ties that hold a faulty entry, highest first. It is empty if none is ranked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement(Vec<Tie>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tie {
    pub above: usize,
    pub tied: usize,
    pub faulty: usize,
}

impl Placement {
    /// `faulty` holds positions in `scores`.
    pub fn new(scores: &[f64], faulty: &[usize]) -> Self {
        let mut sorted = scores.to_vec();
        let mut found: Vec<f64> = faulty.iter().map(|&position| scores[position]).collect();
        for list in [&mut sorted, &mut found] {
            list.sort_unstable_by(|a, b| b.total_cmp(a));
        }
        let ties = found.chunk_by(|a, b| a == b).map(|same| {
            let above = sorted.partition_point(|&score| score > same[0]);
            Tie {
                above,
                tied: sorted.partition_point(|&score| score >= same[0]) - above,
                faulty: same.len(),
            }
        });
        Self(ties.collect())
    }

    pub fn first(&self) -> Option<Tie> {
        self.0.first().copied()
    }

    /// The rank of the first faulty entry: infinite if there is none.
    pub fn rank(&self, ties: Ties) -> f64 {
        self.ranks(ties).next().unwrap_or(f64::INFINITY)
    }

    /// The mean precision at each of `faults` faulty entries, counting 0 for those that are not ranked.
    pub fn average_precision(&self, ties: Ties, faults: usize) -> f64 {
        let precisions = self
            .ranks(ties)
            .zip(1..)
            .map(|(rank, found)| (f64::from(found) / rank).min(1.0));
        precisions.fold(0.0, |sum, precision| sum + precision) / faults.max(1) as f64
    }

    fn ranks(&self, ties: Ties) -> impl Iterator<Item = f64> {
        self.0
            .iter()
            .flat_map(move |tie| (1..=tie.faulty).map(move |nth| tie.rank(nth, ties)))
    }
}

impl Tie {
    fn rank(self, nth: usize, ties: Ties) -> f64 {
        let [above, tied, faulty, nth] =
            [self.above, self.tied, self.faulty, nth].map(|count| count as f64);
        above
            + match ties {
                Ties::Best => nth,
                Ties::Worst => tied - faulty + nth,
                Ties::Expected => nth * (tied + 1.0) / (faulty + 1.0),
                Ties::Middle => (tied + 1.0) / 2.0,
                Ties::Last => tied,
            }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_rule_places_a_tied_fault_as_defined() {
        let placement = Placement::new(&[9.0, 5.0, 5.0, 5.0, 5.0, 5.0, 1.0], &[1, 4, 6]);
        let ranks = [
            Ties::Best,
            Ties::Expected,
            Ties::Middle,
            Ties::Worst,
            Ties::Last,
        ]
        .map(|ties| placement.rank(ties));
        assert_eq!(ranks, [2.0, 3.0, 4.0, 5.0, 6.0]);
        assert_eq!(
            placement.average_precision(Ties::Worst, 4),
            (1.0 / 5.0 + 2.0 / 6.0 + 3.0 / 7.0) / 4.0
        );
    }

    #[test]
    fn a_fault_that_is_not_ranked_is_never_found() {
        let placement = Placement::new(&[1.0], &[]);
        assert_eq!(
            (
                placement.rank(Ties::Best),
                placement.average_precision(Ties::Best, 1)
            ),
            (f64::INFINITY, 0.0)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn best_and_worst_are_the_places_in_a_sorted_list(entries in prop::collection::vec((0..4_i32, any::<bool>()), 1..20)) {
            let scores: Vec<f64> = entries.iter().map(|entry| f64::from(entry.0)).collect();
            let faulty: Vec<usize> = (0..entries.len()).filter(|&at| entries[at].1).collect();
            for (ties, faulty_last) in [(Ties::Best, false), (Ties::Worst, true)] {
                let mut sorted = entries.clone();
                sorted.sort_by_key(|&(score, faulty)| (-score, faulty == faulty_last));
                let places = (1..).zip(sorted).filter(|(_, entry)| entry.1).map(|(place, _)| f64::from(place));
                prop_assert!(Placement::new(&scores, &faulty).ranks(ties).eq(places));
            }
        }
    }
}
