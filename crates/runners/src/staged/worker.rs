//! Trials on a stage that has been built for a plan.

use std::collections::HashMap;
use std::time::Duration;

use faultloc_core::runner::{Limit, Outcome, Result, Scope, Support, Switch, Trial, Watch, Worker};
use faultloc_core::site::Site;
use faultloc_core::{Test, Verdict};

use super::Audience;
use super::launch::{Orders, Supervisor};
use super::log::{self, Record};

/// A test that runs first in its process must load what it needs, which in the survey an earlier one did.
const WARM_UP: Duration = Duration::from_millis(100);

pub struct Prepared<'a> {
    pub supervisor: Supervisor<'a>,
    pub records: &'a HashMap<String, Record>,
    pub has_edits: bool,
}

impl Prepared<'_> {
    fn ran(&self, tests: &[(&Test, Limit)], orders: Orders) -> Result<Vec<Record>> {
        let known = Vec::from_iter(
            tests
                .iter()
                .filter_map(|(test, _)| self.records.get(&test.id)),
        );
        let time = tests
            .iter()
            .map(|(_, limit)| limit.time)
            .max()
            .unwrap_or_default()
            + WARM_UP * self.start_cost() as u32;
        let (scope, steps) = (
            Scope {
                timeout: Some(time),
                ..Scope::default()
            },
            tests.iter().map(|(_, limit)| limit.steps).max(),
        );
        Ok(self
            .supervisor
            .run(
                Audience::Some(&known),
                &Orders {
                    scope,
                    steps,
                    ..orders
                },
                &|_| (),
            )?
            .records)
    }
}

impl Worker for Prepared<'_> {
    fn sites(&self) -> &[Site] {
        self.supervisor.rewriting.sites()
    }

    fn start_cost(&self) -> u64 {
        self.supervisor.toolchain.start_cost()
    }

    fn support(&self, mutant: usize) -> Support {
        self.supervisor.rewriting.support(mutant)
    }

    fn run(&self, trial: &Trial) -> Result<Vec<Outcome>> {
        let mode = match trial.watch {
            Watch::Nothing => log::COUNT,
            Watch::Samples => log::SAMPLE,
            Watch::Trace => log::TRACE,
        };
        let (mutants, flip) = match trial.switch {
            Switch::None => (Vec::new(), None),
            Switch::Mutant(mutant) => (vec![Some(mutant)], None),
            Switch::Flip { site, evaluation } => (Vec::new(), Some((site, evaluation))),
        };
        let records = self.ran(
            &trial.tests,
            Orders {
                mode,
                mutants,
                flip,
                stop_at_failure: trial.stop_at_failure,
                ..Orders::default()
            },
        )?;
        let outcome = |(test, _): &(&Test, Limit)| match records
            .iter()
            .find(|record| record.test.id == test.id)
        {
            Some(record) => Outcome {
                reached: record.reached || self.has_edits,
                ..record.outcome(self.supervisor.program)
            },
            None => Outcome {
                verdict: Verdict::Skipped,
                ..Outcome::default()
            },
        };
        let mut outcomes = Vec::from_iter(trial.tests.iter().map(outcome));
        let failed = outcomes
            .iter()
            .position(|outcome| outcome.verdict.fails())
            .filter(|_| trial.stop_at_failure);
        outcomes.truncate(failed.map_or(outcomes.len(), |at| at + 1));
        Ok(outcomes)
    }

    fn screen(&self, test: &Test, limit: Limit, mutants: &[usize]) -> Result<Vec<Outcome>> {
        if !self.supervisor.toolchain.screens() {
            return Ok(Vec::new());
        }
        let mutants = Vec::from_iter(mutants.iter().copied().map(Some).chain([None]));
        let (most, records) = (
            mutants.len(),
            self.ran(
                &[(test, limit)],
                Orders {
                    mutants,
                    ..Orders::default()
                },
            )?,
        );
        Ok(records
            .iter()
            .filter(|it| it.test.id == test.id)
            .take(most)
            .map(|it| it.outcome(self.supervisor.program))
            .collect())
    }
}
