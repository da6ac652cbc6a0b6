//! The tests whose evidence was lost, and why.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Run, TestIndex, Verdict};

/// Programs read these names, in kebab case, so they are stable.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// Unchanged, it does not end the same way each time.
    Flaky,
    /// It fails only with probes in the code.
    Probes,
    /// Its control ends as in the survey only outside the sandbox.
    Sandbox,
    /// Nothing can confine changed code here.
    NoSandbox,
    /// Its control ends in another way outside the sandbox too.
    Alone,
    /// Its control ran past its limit.
    TooSlow,
    Budget,
    /// The plan could not be built.
    BuildFailed,
    /// An error kept the trials from starting, or ended them.
    TrialsFailed,
    /// No mutant could be built, or none was reached.
    NoMutant,
    /// Mutants were run against it, but it gave no trace.
    NotTraced,
    /// Its control ends in another way, and the cause was not found.
    #[serde(other)]
    Unexplained,
}

/// The tests that were set aside for one reason.
#[derive(Clone, Debug, PartialEq)]
pub struct SetAside {
    pub reason: Reason,
    pub tests: Vec<TestIndex>,
    /// With the tests that never ran, and so have no index.
    pub count: usize,
}

impl Run {
    pub fn set_aside(&self) -> Vec<SetAside> {
        let mut reasons = self.evidence.set_aside.clone();
        for (index, test) in (0..).zip(&self.tests) {
            if test.verdict == Verdict::Flaky {
                reasons.insert(index, Reason::Flaky);
            }
        }
        let mut tests = by_reason(&reasons);
        if self.about.unrun > 0 {
            tests.entry(Reason::Budget).or_default();
        }
        let entry = |(reason, tests): (Reason, Vec<TestIndex>)| {
            let unrun = if reason == Reason::Budget {
                self.about.unrun
            } else {
                0
            };
            SetAside {
                reason,
                count: tests.len() + unrun,
                tests,
            }
        };
        tests.into_iter().map(entry).collect()
    }
}

pub fn by_reason(reasons: &BTreeMap<TestIndex, Reason>) -> BTreeMap<Reason, Vec<TestIndex>> {
    let mut tests: BTreeMap<Reason, Vec<TestIndex>> = BTreeMap::new();
    for (&test, &reason) in reasons {
        tests.entry(reason).or_default().push(test);
    }
    tests
}
