//! Whether one formula never ranks a single fault lower than another does, checked on every small spectrum.
//!
//! With one fault, every failing test executes the faulty element. A formula puts each other element above it, in a
//! tie with it or below it, and one formula dominates another if it never puts an element on a higher side.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use faultloc_core::{Counts, Formula};
use rayon::prelude::*;
use serde::Serialize;

/// The work grows with the fifth power of the number of tests.
pub const MAX_TESTS: u32 = 100;

/// Formulas are known by their positions in the list that was compared.
pub struct Comparison {
    /// At `[a][b]`, the smallest case in which `a` does worse than `b`.
    losses: Vec<Vec<Option<Counterexample>>>,
}

/// A faulty and an innocent element of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Counterexample {
    pub faulty: Counts,
    pub innocent: Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Equivalent,
    Dominates,
    Dominated,
    Neither,
}

/// Checks every suite of at most `tests` tests of which one passes and one fails, fewest tests first.
///
/// `watch` is told each size before it is checked, and may end the check, which then has no result.
pub fn compare(
    formulas: &[Formula],
    tests: u32,
    watch: impl Fn(u32) -> ControlFlow<()>,
) -> Option<Comparison> {
    let mut losses = vec![vec![None; formulas.len()]; formulas.len()];
    for size in 2..=tests {
        watch(size).continue_value()?;
        for failing in 1..size {
            let suite = Suite::new(failing, size - failing);
            let sides: Vec<Sides> = formulas
                .par_iter()
                .map(|formula| suite.sides(formula))
                .collect();
            losses.par_iter_mut().zip(&sides).for_each(|(row, ours)| {
                for (loss, theirs) in row
                    .iter_mut()
                    .zip(&sides)
                    .filter(|(loss, _)| loss.is_none())
                {
                    *loss = ours.first_higher_than(theirs).map(|pair| suite.pair(pair));
                }
            });
        }
    }
    Some(Comparison { losses })
}

impl Comparison {
    /// The case with the fewest tests, and then the fewest failing ones, in which `a` does worse than `b`.
    pub fn loss(&self, a: usize, b: usize) -> Option<Counterexample> {
        self.losses[a][b]
    }

    pub fn relation(&self, a: usize, b: usize) -> Relation {
        match (self.loss(a, b), self.loss(b, a)) {
            (None, None) => Relation::Equivalent,
            (None, Some(_)) => Relation::Dominates,
            (Some(_), None) => Relation::Dominated,
            (Some(_), Some(_)) => Relation::Neither,
        }
    }

    /// The groups of equivalent formulas. A group comes before any that it dominates.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let all = 0..self.losses.len();
        let related = |a, relation| {
            all.clone()
                .filter(move |&b| self.relation(a, b) == relation)
        };
        let firsts = all
            .clone()
            .filter(|&a| related(a, Relation::Equivalent).next() == Some(a));
        let mut groups: Vec<Vec<usize>> = firsts
            .map(|a| related(a, Relation::Equivalent).collect())
            .collect();
        groups.sort_by_cached_key(|group| related(group[0], Relation::Dominated).count());
        groups
    }

    /// The pairs of positions in `groups` where the first dominates the second with no group between them.
    pub fn order(&self, groups: &[Vec<usize>]) -> Vec<(usize, usize)> {
        let all = 0..groups.len();
        let over =
            |a: usize, b: usize| self.relation(groups[a][0], groups[b][0]) == Relation::Dominates;
        let pairs = all.clone().flat_map(|a| all.clone().map(move |b| (a, b)));
        pairs
            .filter(|&(a, b)| {
                over(a, b)
                    && !all
                        .clone()
                        .any(|between| over(a, between) && over(between, b))
            })
            .collect()
    }
}

impl Counterexample {
    /// How `formula` scores the innocent element against the faulty one.
    pub fn side(&self, formula: &Formula) -> Ordering {
        formula
            .score(self.innocent, &[])
            .total_cmp(&formula.score(self.faulty, &[]))
    }
}

/// The spectra of the elements that a suite of one size can execute.
struct Suite {
    elements: Vec<Counts>,
    /// How many at the start of `elements` are executed by every failing test.
    faults: usize,
}

/// A bit for each pair of a fault and an element. Each fault starts a word.
struct Sides {
    above: Vec<u64>,
    not_below: Vec<u64>,
}

impl Suite {
    fn new(failing: u32, passing: u32) -> Self {
        let all = (0..=failing)
            .rev()
            .flat_map(|ef| (0..=passing).map(move |ep| Counts::new(ef, ep, failing, passing)));
        Self {
            elements: all.filter(|counts| counts.ef + counts.ep > 0).collect(),
            faults: passing as usize + 1,
        }
    }

    fn sides(&self, formula: &Formula) -> Sides {
        let scores: Vec<f64> = self
            .elements
            .iter()
            .map(|&counts| formula.score(counts, &[]))
            .collect();
        let mut sides = Sides {
            above: Vec::new(),
            not_below: Vec::new(),
        };
        for &fault in &scores[..self.faults] {
            for chunk in scores.chunks(64) {
                sides.above.push(
                    chunk
                        .iter()
                        .rfold(0, |word, &score| word << 1 | u64::from(score > fault)),
                );
                sides.not_below.push(
                    chunk
                        .iter()
                        .rfold(0, |word, &score| word << 1 | u64::from(score >= fault)),
                );
            }
        }
        sides
    }

    fn pair(&self, bit: usize) -> Counterexample {
        let stride = self.elements.len().next_multiple_of(64);
        Counterexample {
            faulty: self.elements[bit / stride],
            innocent: self.elements[bit % stride],
        }
    }
}

impl Sides {
    fn first_higher_than(&self, other: &Self) -> Option<usize> {
        (0..self.above.len()).find_map(|word| {
            let higher = self.above[word] & !other.above[word]
                | self.not_below[word] & !other.not_below[word];
            (higher != 0).then(|| word * 64 + higher.trailing_zeros() as usize)
        })
    }
}

#[cfg(test)]
mod tests {
    use faultloc_core::formula::catalogue::ENTRIES;
    use proptest::prelude::*;

    use super::*;

    fn compared(names: &[&str], tests: u32) -> (Vec<Formula>, Comparison) {
        let formulas: Vec<Formula> = names
            .iter()
            .map(|name| Formula::parse(name, &[]).unwrap())
            .collect();
        let comparison = compare(&formulas, tests, |_| ControlFlow::Continue(())).unwrap();
        (formulas, comparison)
    }

    #[test]
    fn the_published_equivalence_groups_are_found() {
        let published = [
            "Op1 Op2 GP13",
            "Jaccard Anderberg SorensenDice Dice Goodman Kulczynski1",
            "Tarantula Qe CBIInc Barinel",
            "Wong2 Hamann SimpleMatching Sokal RogersTanimoto Hamming Euclid M1",
            "Wong1 RussellRao Binary",
            "Scott Rogot1",
        ];
        let names: Vec<&str> = published
            .iter()
            .flat_map(|group| group.split(' '))
            .collect();
        let groups = compared(&names, 18).1.groups();
        let mut found: Vec<String> = groups
            .iter()
            .map(|group| {
                group
                    .iter()
                    .map(|&at| names[at])
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect();
        found.sort_by_key(|group| published.iter().position(|known| known == group));
        assert_eq!(found, published);
    }

    #[test]
    fn op2_dominates_ochiai_which_dominates_tarantula() {
        let (_, comparison) = compared(&["tarantula", "op2", "ochiai"], 18);
        let groups = comparison.groups();
        assert_eq!(groups, [[1], [2], [0]]);
        assert_eq!(comparison.order(&groups), [(0, 1), (1, 2)]);
    }

    #[test]
    fn op2_and_wong1_each_lose_with_two_tests() {
        let (_, comparison) = compared(&["op2", "wong1"], 18);
        let [shared, alone] = [1, 0].map(|ep| Counts::new(1, ep, 1, 1));
        assert_eq!(
            comparison.loss(0, 1),
            Some(Counterexample {
                faulty: shared,
                innocent: alone
            })
        );
        assert_eq!(
            comparison.loss(1, 0),
            Some(Counterexample {
                faulty: alone,
                innocent: shared
            })
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_counterexample_is_real_and_none_is_smaller(a in 0..ENTRIES.len(), b in 0..ENTRIES.len()) {
            let (formulas, comparison) = compared(&[ENTRIES[a].name, ENTRIES[b].name], 16);
            let loses = |case: Counterexample| case.side(&formulas[0]) > case.side(&formulas[1]);
            let size = comparison.loss(0, 1).map_or(8, |case| case.faulty.failing() + case.faulty.passing());
            prop_assert!(comparison.loss(0, 1).is_none_or(loses));
            for (failing, passing) in (1..size).flat_map(|failing| (1..size - failing).map(move |p| (failing, p))) {
                let Suite { elements, .. } = Suite::new(failing, passing);
                for &faulty in elements.iter().filter(|counts| counts.nf == 0) {
                    let lost = elements.iter().any(|&innocent| loses(Counterexample { faulty, innocent }));
                    prop_assert!(!lost);
                }
            }
        }
    }
}
