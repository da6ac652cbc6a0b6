//! Everything that one run of the tests found out.

mod check;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::runner::COMMAND_FAILURE;
use crate::spectrum::tally;
use crate::{Counts, Program, Test, TestIndex, Verdict, Warning};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub program: Program,
    /// In the suite's order.
    pub tests: Vec<Test>,
    /// What ran while code was being loaded. The tests that depend on it have been credited, so it is not saved.
    pub loaded: RoaringBitmap,
    pub evidence: Evidence,
    pub warnings: Vec<Warning>,
    pub about: About,
}

/// How a run was made. All is empty for imported coverage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub runner: String,
    pub command: Vec<String>,
    /// The path of the project's root inside its repository.
    pub root: String,
    /// The clock or a signal ended the work early.
    pub cut_short: bool,
    /// How many tests the budget or an interrupt left out of the survey.
    pub unrun: usize,
    /// Other users may not read the source, or the run holds values that are not public. So its
    /// files are for their owner alone.
    pub is_private: bool,
    /// The program's files that git ignores.
    pub ignored_files: Vec<String>,
    pub survey_seconds: f64,
    pub evidence_seconds: f64,
}

impl Run {
    pub fn test(&self, index: TestIndex) -> &Test {
        &self.tests[index as usize]
    }

    pub fn failing(&self) -> Vec<TestIndex> {
        (0..self.tests.len() as TestIndex)
            .filter(|&index| self.test(index).verdict.fails())
            .collect()
    }

    /// The failure that stands for a red command, if no test's own failure is to be explained.
    pub fn command_failure(&self) -> Option<&Test> {
        let mut failing = self.tests.iter().filter(|test| test.verdict.fails());
        let first = failing.next()?;
        (first.id == COMMAND_FAILURE && failing.next().is_none()).then_some(first)
    }

    pub fn passing(&self) -> Vec<TestIndex> {
        (0..self.tests.len() as TestIndex)
            .filter(|&index| self.test(index).verdict.passes())
            .collect()
    }

    pub fn count(&self, is_wanted: impl Fn(Verdict) -> bool) -> usize {
        self.tests
            .iter()
            .filter(|test| is_wanted(test.verdict))
            .count()
    }

    /// Leaves the files that `is_wanted` refuses out of every ranking.
    pub fn narrow(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let mut unwanted = RoaringBitmap::new();
        for (id, _) in (0..)
            .zip(&self.program.files)
            .filter(|(_, file)| !is_wanted(&file.path))
        {
            unwanted.insert_range(self.program.elements_of(id));
        }
        if !unwanted.is_empty() {
            self.tests
                .iter_mut()
                .for_each(|test| test.covered -= &unwanted);
        }
    }

    /// For each element, how many of `tests` execute it.
    pub fn tally(&self, tests: &[TestIndex]) -> Vec<u32> {
        tally(
            self.program.elements.len(),
            tests.iter().map(|&index| &self.test(index).covered),
        )
    }

    /// Each element's counts over all failing and passing tests.
    pub fn counts(&self) -> Vec<Counts> {
        let (failing, passing) = (self.failing(), self.passing());
        let pairs = self.tally(&failing).into_iter().zip(self.tally(&passing));
        pairs
            .map(|(ef, ep)| Counts::new(ef, ep, failing.len() as u32, passing.len() as u32))
            .collect()
    }
}
