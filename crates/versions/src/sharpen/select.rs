//! Which of the new tests to keep. Each costs time in every later run of the suite.

use std::collections::{HashMap, HashSet};

use faultloc_core::ranking::Ranking;
use faultloc_core::{Counts, ElementId, Run, Test, TestIndex};

/// The most tests that [`Strategy::Splitting`] keeps, the suspects that it weighs, and the least gain that it takes.
const MOST: usize = 10;
const SUSPECTS: usize = 600;
const LEAST_GAIN: f64 = 0.001;
/// How many tests of one spectrum a step may take. It often takes several to lift a line past the next.
const STEPS: [usize; 3] = [1, 2, 4];
/// What is left of a line's chance if some new failing test does not execute it.
const ABSENT: f64 = 0.03;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Ours: step by step, the tests that most lower the expected rank of the fault.
    #[default]
    Splitting,
    NewSpectrum,
    NewVerdict,
    NewOrFailing,
    All,
}

/// Positions in `tests`, in order.
pub fn select(strategy: Strategy, run: &Run, ranking: &Ranking, tests: &[Test]) -> Vec<usize> {
    if strategy == Strategy::Splitting {
        let mut chosen = Splitter::new(run, ranking, tests).choose(MOST, &STEPS, LEAST_GAIN);
        chosen.sort_unstable();
        return chosen;
    }
    published(strategy, &run.tests, tests)
}

/// The tests that are most worth varying: those that split the suspects, and the failing ones that execute least.
pub fn promising(run: &Run, ranking: &Ranking, tests: &[Test], most: usize) -> Vec<usize> {
    let mut failing = Vec::from_iter((0..tests.len()).filter(|&at| tests[at].verdict.fails()));
    failing.sort_by_key(|&at| tests[at].covered.len());
    failing.dedup_by_key(|at| &tests[*at].covered);
    let splitting = Splitter::new(run, ranking, tests).choose(most / 2, &[1], 0.0);
    let mut seen = HashSet::new();
    let all = failing
        .into_iter()
        .take(most / 2)
        .chain(splitting)
        .chain(0..tests.len());
    all.filter(|at| seen.insert(*at)).take(most).collect()
}

/// The run's own passing tests that best split the suspects, so that more of their kind would.
pub fn telling(run: &Run, ranking: &Ranking, most: usize) -> Vec<TestIndex> {
    let mut splitter = Splitter::new(run, ranking, &run.tests);
    splitter.kinds.retain_mut(|kind| {
        kind.tests.retain(|&at| run.tests[at].verdict.passes());
        !kind.tests.is_empty()
    });
    splitter
        .choose(most, &[1], 0.0)
        .into_iter()
        .map(|at| at as TestIndex)
        .collect()
}

fn published(strategy: Strategy, original: &[Test], tests: &[Test]) -> Vec<usize> {
    let key = |test: &Test| (Vec::from_iter(&test.covered), test.verdict.fails());
    let counted = original
        .iter()
        .filter(|test| test.verdict.fails() || test.verdict.passes());
    let mut seen: HashSet<(Vec<ElementId>, bool)> = counted.map(key).collect();
    let mut selects = |test: &Test| {
        let (spectrum, fails) = key(test);
        let [same, other] =
            [fails, !fails].map(|verdict| seen.contains(&(spectrum.clone(), verdict)));
        let is_selected = match strategy {
            Strategy::NewSpectrum => !same && !other,
            Strategy::NewVerdict => !same,
            Strategy::NewOrFailing => fails || (!same && !other),
            Strategy::All | Strategy::Splitting => true,
        };
        seen.extend(is_selected.then_some((spectrum, fails)));
        is_selected
    };
    (0..tests.len()).filter(|&at| selects(&tests[at])).collect()
}

/// Tests that have one verdict and execute the same suspects.
struct Kind {
    fails: bool,
    spectrum: Vec<bool>,
    /// Their positions.
    tests: Vec<usize>,
}

impl Kind {
    fn added_to(&self, counts: &[Counts], tests: usize) -> Vec<Counts> {
        let (failing, passing) = if self.fails {
            (tests as u32, 0)
        } else {
            (0, tests as u32)
        };
        let add = |(own, &executes): (&Counts, &bool)| {
            let (ef, ep) = (
                own.ef + failing * u32::from(executes),
                own.ep + passing * u32::from(executes),
            );
            Counts::new(ef, ep, own.failing() + failing, own.passing() + passing)
        };
        counts.iter().zip(&self.spectrum).map(add).collect()
    }
}

struct Splitter {
    /// For each suspect.
    counts: Vec<Counts>,
    probabilities: Vec<f64>,
    kinds: Vec<Kind>,
}

impl Splitter {
    fn new(run: &Run, ranking: &Ranking, tests: &[Test]) -> Self {
        let lines = &ranking.all.lines[..ranking.all.lines.len().min(SUSPECTS)];
        let mut alike = HashMap::<_, Vec<usize>>::new();
        for (at, test) in tests.iter().enumerate() {
            let spectrum =
                Vec::from_iter(lines.iter().map(|line| test.covered.contains(line.element)));
            if spectrum.contains(&true) {
                alike
                    .entry((test.verdict.fails(), spectrum))
                    .or_default()
                    .push(at);
            }
        }
        let mut kinds = Vec::from_iter(alike.into_iter().map(|((fails, spectrum), tests)| Kind {
            fails,
            spectrum,
            tests,
        }));
        kinds.sort_by_key(|kind| kind.tests[0]);
        let chance = |(at, line): (usize, &faultloc_core::ranking::Line)| {
            let is_absent = kinds.iter().any(|kind| kind.fails && !kind.spectrum[at]);
            line.score * if is_absent { ABSENT } else { 1.0 }
        };
        let probabilities = Vec::from_iter(lines.iter().enumerate().map(chance));
        let (total, all) = (
            probabilities.iter().sum::<f64>().max(f64::MIN_POSITIVE),
            run.counts(),
        );
        let counts = lines
            .iter()
            .map(|line| all[line.element as usize])
            .collect();
        Self {
            counts,
            probabilities: probabilities.iter().map(|chance| chance / total).collect(),
            kinds,
        }
    }

    fn choose(mut self, most: usize, steps: &[usize], least_gain: f64) -> Vec<usize> {
        let cost = |counts: &[Counts]| -> f64 {
            log_ranks(counts)
                .into_iter()
                .zip(&self.probabilities)
                .map(|(rank, chance)| rank * chance)
                .sum()
        };
        let mut chosen = Vec::new();
        loop {
            let (now, mut best) = (cost(&self.counts), (least_gain, None));
            for (at, kind) in self.kinds.iter().enumerate() {
                for &step in steps
                    .iter()
                    .filter(|&&step| step <= kind.tests.len().min(most - chosen.len()))
                {
                    let gain = (now - cost(&kind.added_to(&self.counts, step))) / step as f64;
                    if gain > best.0 {
                        best = (gain, Some((at, step)));
                    }
                }
            }
            let Some((at, step)) = best.1 else {
                return chosen;
            };
            self.counts = self.kinds[at].added_to(&self.counts, step);
            chosen.extend(self.kinds[at].tests.drain(..step));
        }
    }
}

/// By Ochiai, with ties counted against each.
fn log_ranks(counts: &[Counts]) -> Vec<f64> {
    let scores = Vec::from_iter(counts.iter().map(|counts| counts.ochiai()));
    let mut sorted = scores.clone();
    sorted.sort_by(|a, b| b.total_cmp(a));
    scores
        .iter()
        .map(|own| (sorted.partition_point(|score| *score >= own - 1e-12) as f64).ln())
        .collect()
}

#[cfg(test)]
mod tests {
    use faultloc_core::Verdict::{Failed, Passed};

    use super::*;

    #[test]
    fn the_strategies_select_as_in_the_papers_example() {
        let test = |(spectrum, verdict)| Test {
            covered: [spectrum].into(),
            verdict,
            ..Test::default()
        };
        let (original, candidates) = (
            [(0, Failed)].map(test),
            [(1, Passed), (0, Failed), (2, Failed), (2, Passed)].map(test),
        );
        let strategies = [
            Strategy::NewSpectrum,
            Strategy::NewVerdict,
            Strategy::NewOrFailing,
            Strategy::All,
        ];
        let selected = strategies.map(|strategy| published(strategy, &original, &candidates));
        assert_eq!(
            selected,
            [vec![0, 2], vec![0, 2, 3], vec![0, 1, 2], vec![0, 1, 2, 3]]
        );
    }

    #[test]
    fn several_tests_of_a_kind_are_taken_when_one_alone_would_move_nothing() {
        // The likelier line is third by Ochiai, and it takes two passing tests to bring the others below it.
        let splitter = || Splitter {
            counts: vec![
                Counts::new(1, 2, 1, 9),
                Counts::new(1, 1, 1, 9),
                Counts::new(1, 1, 1, 9),
            ],
            probabilities: vec![0.9, 0.05, 0.05],
            kinds: vec![Kind {
                fails: false,
                spectrum: vec![false, true, true],
                tests: vec![5, 6, 7],
            }],
        };
        assert_eq!(splitter().choose(MOST, &STEPS, LEAST_GAIN), [5, 6]);
        assert_eq!(splitter().choose(1, &STEPS, LEAST_GAIN), [0; 0]);
    }
}
