//! Runs the user's command, with probes or without.

use std::path::Path;
use std::time::{Instant, SystemTime};

use faultloc_core::runner::{Error, Exit, Progress, Result, Scope, Survey, names};
use faultloc_core::text::{brief, count};
use faultloc_core::{Program, Warning, WarningKind};
use faultloc_sandbox::Policy;

use super::building::Order;
use super::{Driver, reconcile};
use crate::supervisor::{Period, Results};
use crate::{KnownTest, Mode, Purpose, Record, Selection};

impl Driver {
    /// Where the tests don't get started with probes, the plain command says whose fault that is.
    pub(super) fn survey_or_fall_back(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        let why = match self.run_command(Purpose::Survey, program, scope, progress) {
            Err(Error::Rejected(why, _)) => why,
            other => return other,
        };
        tracing::info!("No test ran with probes, so the command is tried without them");
        let mut survey = self.run_command(Purpose::Plain, program, scope, progress)?;
        let text = format!(
            "the tests run only without faultloc's probes, so there is no coverage. With them, {}",
            brief(&why, 400)
        );
        survey
            .warnings
            .push(Warning::new(WarningKind::ProbeInterference, text));
        Ok(survey)
    }

    pub(super) fn run_command(
        &mut self,
        purpose: Purpose,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        progress(Progress::Building);
        let started = Instant::now();
        let mode = if purpose == Purpose::Plain {
            Mode::Verdicts
        } else {
            Mode::Cover
        };
        let selection = match &scope.first[..] {
            [] => Selection::All,
            names => Selection::Named(names),
        };
        let mut results =
            self.build_and(
                &Order::new(purpose, selection, program),
                |driver| match selection {
                    Selection::All => driver.run_all(mode, scope, progress),
                    _ => driver.run_named_first(mode, scope, progress),
                },
            )?;
        self.map_frames(program, &mut results);
        let is_interrupted = self.invocation.cancel.is_cancelled();
        if !is_interrupted {
            reconcile::check_that_tests_ran(&results, program, &self.invocation)?;
        }
        for record in &mut results.records {
            record
                .test
                .covered
                .remove_range(program.elements.len() as u32..);
            // A survey's records are the ones that its build can start from.
            if purpose == Purpose::Survey || !self.known.contains_key(&record.test.id) {
                self.known.insert(record.test.id.clone(), record.known());
            }
        }
        self.is_parallel = results.is_parallel || self.built().build.is_parallel();
        self.built()
            .build
            .sort(&mut results.records, self.is_parallel);
        if purpose == Purpose::Survey && !is_interrupted {
            self.pace.slowest().survey = started.elapsed();
            self.discard_what_tests_wrote(&results.periods)?;
            self.credit_memoized(program, scope, &mut results);
        }
        Ok(self.conclude(results, program, scope))
    }

    fn run_all(&self, mode: Mode, scope: &Scope, progress: &dyn Fn(Progress)) -> Result<Results> {
        let mut results = Results::default();
        let supervisor = self.supervisor(Policy::AS_THE_USER, self.pace.for_command(scope));
        supervisor.run(
            Selection::All,
            &self.config(mode, &[]),
            &mut results,
            progress,
        )?;
        Ok(results)
    }

    /// The named tests, and if one of them fails, their neighbours and then all others while the budget lasts.
    fn run_named_first(
        &self,
        mode: Mode,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Results> {
        let mut results = Results::default();
        let mut supervisor = self.supervisor(Policy::AS_THE_USER, self.pace.for_command(scope));
        let mut config = self.config(mode, &[]);
        config.matching = scope.first.clone();
        supervisor.run(
            Selection::Named(&scope.first),
            &config,
            &mut results,
            progress,
        )?;

        let is_named =
            |record: &&Record| scope.first.iter().any(|name| names(name, &record.test.id));
        let named = results.records.iter().filter(is_named);
        let failing: Vec<KnownTest> = named
            .filter(|record| record.test.verdict.fails())
            .map(Record::known)
            .collect();
        if failing.is_empty() || mode == Mode::Verdicts {
            return Ok(results);
        }
        config.matching.clear();
        supervisor.deadline = Some(Instant::now() + scope.budget);
        for selection in [Selection::Near(&failing), Selection::All] {
            match supervisor.run(selection, &config, &mut results, progress) {
                // What is wrong with the rest of the suite must not cost the answer that was asked for.
                Err(Error::Rejected(why, _) | Error::CannotRun(why)) => {
                    let text = format!("other tests are left out: {}", brief(&why, 300));
                    results
                        .warnings
                        .push(Warning::new(WarningKind::TestsLeftOut, text));
                }
                other => other?,
            }
        }
        Ok(results)
    }

    /// Trials start from what the command has built, but must not find what its tests have left.
    fn discard_what_tests_wrote(&self, periods: &[Period]) -> Result<()> {
        let build = &self.built().build;
        let is_a_tests = |path: &Path, written: SystemTime| {
            periods.iter().any(|period| period.contains(&written)) && !build.is_build_output(path)
        };
        Ok(build.workspace().discard(&is_a_tests)?)
    }

    fn conclude(&self, mut results: Results, program: &Program, scope: &Scope) -> Survey {
        let built = self.built();
        let is_whole = scope.first.is_empty() && results.unfinished_jobs == 0;
        let exit = results.exit.filter(|_| is_whole).unwrap_or(Exit::Unknown);
        let not_reached = results
            .expected
            .unwrap_or(0)
            .saturating_sub(results.records.len());
        let unrun = if results.unfinished_jobs > 0 {
            not_reached.max(results.unfinished_jobs)
        } else {
            0
        };
        reconcile::with_exit_status(&mut results, exit, &self.invocation);

        if !built.build.runs_top_level() {
            let elements = (0..).zip(&program.elements);
            let top_level = elements.filter(|(_, element)| element.function.is_none());
            results.loaded.extend(top_level.map(|(id, _)| id));
        }
        let unprobed = built.rewriting.unprobed();
        if let Some(&first) = unprobed.first() {
            let text = format!(
                "the compiler rejects the probes of {}, from {} on, so those are not ranked",
                count(unprobed.len(), "statement"),
                program.place(first)
            );
            results
                .warnings
                .push(Warning::new(WarningKind::UnmeasuredCode, text));
        }
        Survey {
            tests: results
                .records
                .into_iter()
                .map(|record| record.test)
                .collect(),
            loaded: results.loaded,
            unrun,
            parallel: self.is_parallel,
            exit,
            hides_checks: built.purpose == Purpose::Survey && built.build.hides_checks(),
            unprobed_files: built.build.unprobed_files(),
            output: results.output,
            warnings: results.warnings,
        }
    }
}
