//! Trials on the build of a plan.

use faultloc_core::runner::{
    Isolation, Limit, Outcome, Plan, Result, Support, Switch, Trial, Watch, Worker,
};
use faultloc_core::site::Site;
use faultloc_core::{Program, Test};

use super::{Driver, outcomes};
use crate::supervisor::Results;
use crate::{KnownTest, Mode, ProbeConfig, Selection, Wanted};

pub struct TrialWorker<'a> {
    driver: &'a Driver,
    program: &'a Program,
    isolation: Isolation,
    /// An edit is in force for every test, so there is no switch for one to reach.
    has_edits: bool,
}

impl<'a> TrialWorker<'a> {
    pub fn new(driver: &'a Driver, program: &'a Program, plan: &Plan) -> Self {
        Self {
            driver,
            program,
            isolation: plan.isolation,
            has_edits: !plan.edits.is_empty(),
        }
    }

    /// `config` says what is switched on and watched.
    fn run_tests(&self, tests: &[(&Test, Limit)], mut config: ProbeConfig) -> Result<Results> {
        let driver = self.driver;
        for (test, limit) in tests {
            if let Some(known) = driver.known.get(&test.id) {
                config.only.push(Wanted {
                    test: known.clone(),
                    limit: Some(*limit),
                });
            }
        }
        let known: Vec<KnownTest> = config
            .only
            .iter()
            .map(|wanted| wanted.test.clone())
            .collect();
        let longest = tests
            .iter()
            .map(|(_, limit)| limit.time)
            .max()
            .unwrap_or_default();
        let limits = driver
            .pace
            .for_trial(driver.built().build.clock_limit(longest));
        let supervisor = driver.supervisor(driver.policy(self.isolation), limits);
        driver.run_some(self.program, &supervisor, Selection::Tests(&known), &config)
    }
}

impl Worker for TrialWorker<'_> {
    fn sites(&self) -> &[Site] {
        let built = self.driver.built();
        built.build.sites().unwrap_or(built.rewriting.sites())
    }

    fn start_cost(&self) -> u64 {
        self.driver.built().build.start_cost()
    }

    fn support(&self, mutant: usize) -> Support {
        let built = self.driver.built();
        built
            .build
            .support(mutant)
            .unwrap_or_else(|| built.rewriting.support(mutant))
    }

    fn run(&self, trial: &Trial) -> Result<Vec<Outcome>> {
        let mode = match trial.watch {
            Watch::Nothing => Mode::Count,
            Watch::Samples => Mode::Sample,
            Watch::Trace => Mode::Trace,
        };
        let mut config = self.driver.config(mode, &[]);
        config.stop_at_failure = trial.stop_at_failure;
        match trial.switch {
            Switch::None => {}
            Switch::Mutant(mutant) => {
                config.mutant = Some(mutant);
                config.switch = self
                    .driver
                    .built()
                    .rewriting
                    .switch_of(mutant)
                    .map(|(switch, _)| switch);
            }
            Switch::Flip { site, evaluation } => config.flip = Some((site, evaluation)),
        }
        let results = self.run_tests(&trial.tests, config)?;
        let tests: Vec<&Test> = trial.tests.iter().map(|(test, _)| *test).collect();
        let mut outcomes = outcomes::of(&tests, &results, self.program);
        for outcome in &mut outcomes {
            outcome.reached |= self.has_edits;
        }
        if let Some(failed) = outcomes.iter().position(|outcome| outcome.verdict.fails())
            && trial.stop_at_failure
        {
            outcomes.truncate(failed + 1);
        }
        Ok(outcomes)
    }

    fn screen(&self, test: &Test, limit: Limit, mutants: &[usize]) -> Result<Vec<Outcome>> {
        if !self.driver.built().build.screens() {
            return Ok(Vec::new());
        }
        let mut config = self.driver.config(Mode::Count, &[]);
        config.screened = mutants.iter().copied().map(Some).chain([None]).collect();
        let results = self.run_tests(&[(test, limit)], config)?;
        // After anything else, such as a set-up that failed, the runs no longer match the mutants.
        let runs = results
            .records
            .iter()
            .take_while(|record| record.test.id == test.id);
        let outcomes = runs.map(|record| outcomes::from_record(record, self.program));
        Ok(outcomes.take(mutants.len() + 1).collect())
    }
}
