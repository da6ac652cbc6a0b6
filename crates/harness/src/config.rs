//! What a job's probes are asked to do.

use faultloc_core::TestId;
use faultloc_core::runner::Limit;
use faultloc_core::site::SiteId;

use crate::protocol::line;
use crate::{KnownTest, TestKind};

/// It is written to the job's file `config`, one setting a line:
///
/// | Line | Meaning |
/// | --- | --- |
/// | `mode` name | See [`Mode`] |
/// | `sites` count | Every site's number is below this |
/// | `steps` count | A test that runs more statements says `runaway` and is stopped. So is set-up |
/// | `mutant` position, switch | This mutant is on for the whole process. Only Rust has numbered switches |
/// | `screen` position... | Run the one wanted test under each of these mutants in turn, -1 being none |
/// | `flip` site, evaluation | That evaluation of the condition comes out the other way. Each test counts from 0 |
/// | `only` id, locator | Run this test. With no `only`, `only-group` or `matching`, run all |
/// | `only-group` name, locator | Run this group, or this test, with all that is inside it |
/// | `matching` text | Run the tests whose ids hold this text |
/// | `skip` id | Never run this test or group. Such lines are added while the job runs |
/// | `stop-at-failure` | No test need run after the first that does not pass |
///
/// A test that is not to run is not reported, not even as skipped.
#[derive(Clone, Debug, Default)]
pub struct ProbeConfig {
    pub mode: Mode,
    pub sites: usize,
    pub mutant: Option<usize>,
    /// The number of the switch that holds the mutant.
    pub switch: Option<u32>,
    /// The last is no mutant, which shows whether the others have spoilt the process.
    pub screened: Vec<Option<usize>>,
    pub flip: Option<(SiteId, u64)>,
    pub only: Vec<Wanted>,
    pub matching: Vec<String>,
    pub skip: Vec<TestId>,
    pub stop_at_failure: bool,
}

/// A test to run, and its own limit if it has one.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub test: KnownTest,
    pub limit: Option<Limit>,
}

/// How much a probe reports of what the code does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Nothing: the code has no probes.
    #[default]
    Verdicts,
    /// Each statement once for each scope.
    Cover,
    /// Only the number of steps.
    Count,
    /// That, each outcome of each condition once, and samples of values.
    Sample,
    /// Every site in order.
    Trace,
}

impl ProbeConfig {
    /// Whether a test is to run, for a back end that chooses tests itself.
    pub fn wants(&self, id: &str) -> bool {
        let is_chosen = (self.only.is_empty() && self.matching.is_empty())
            || self.only.iter().any(|wanted| wanted.test.id.as_str() == id)
            || self.matching.iter().any(|text| id.contains(text));
        is_chosen && self.skip.iter().all(|skipped| skipped.as_str() != id)
    }

    /// The most statements that any wanted test may run, unless one has no such limit.
    pub fn step_limit(&self) -> Option<u64> {
        let limits = self
            .only
            .iter()
            .map(|wanted| wanted.limit.map_or(u64::MAX, |limit| limit.steps));
        limits.max().filter(|&steps| steps != u64::MAX)
    }

    /// For a job that needs no list of the tests that are done, which may be long. If the job is one of the wanted
    /// tests, it gets that test's own limit of steps.
    pub(crate) fn narrowed(&self, test: Option<&TestId>) -> Self {
        let mut wanted = self.only.iter();
        let own = wanted.find(|wanted| Some(&wanted.test.id) == test);
        Self {
            screened: self.screened.clone(),
            only: own.map_or_else(|| self.only.clone(), |own| vec![own.clone()]),
            matching: self.matching.clone(),
            skip: Vec::new(),
            ..*self
        }
    }

    pub(crate) fn text(&self) -> String {
        let mut text = format!("mode\t{}\nsites\t{}\n", self.mode, self.sites);
        if let Some(steps) = self.step_limit() {
            text += &format!("steps\t{steps}\n");
        }
        if let Some(mutant) = self.mutant {
            text += &format!("mutant\t{mutant}\t{}\n", self.switch.unwrap_or(0));
        }
        if !self.screened.is_empty() {
            text += "screen";
            for mutant in &self.screened {
                text += &format!("\t{}", mutant.map_or(-1, |position| position as i64));
            }
            text += "\n";
        }
        if let Some((site, evaluation)) = self.flip {
            text += &format!("flip\t{site}\t{evaluation}\n");
        }
        for Wanted { test, .. } in &self.only {
            let setting = match test.kind {
                TestKind::Test => "only",
                TestKind::Group => "only-group",
            };
            text += &line([setting, test.id.as_str(), &test.locator]);
        }
        for part in &self.matching {
            text += &line(["matching", part]);
        }
        for id in &self.skip {
            text += &line(["skip", id.as_str()]);
        }
        if self.stop_at_failure {
            text += "stop-at-failure\n";
        }
        text
    }
}
