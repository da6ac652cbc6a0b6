//! The first run of the tests, and which of its failures are the ones to explain.

use std::sync::Arc;
use std::time::{Duration, Instant};

use faultloc_core::runner::{self, COMMAND_FAILURE, Exit, Progress, Scope, Survey, names};
use faultloc_core::test::{MAX_HITS, MAX_TESTS};
use faultloc_core::text::{as_typed, count, last_lines};
use faultloc_core::{Test, Verdict, Warning, WarningKind, loading};
use faultloc_evidence::{Surveyed, confirm};
use faultloc_formats::test_list;

use crate::error::{Error, Result};
use crate::secrets::public_text;
use crate::selection::Selection;
use crate::session::Session;
use crate::{sources, unparsed};

/// With `--failing`, how long the other tests get unless the user says otherwise.
const TIME_FOR_OTHER_TESTS: Duration = Duration::from_secs(20);
/// How much of a command's output an error quotes.
const QUOTED_LINES: usize = 30;

impl Session<'_> {
    /// Runs the tests, and confirms their failures. If it is cancelled, the run has the tests that
    /// had ended.
    pub(crate) fn survey(&mut self) -> Result<()> {
        let known_failures = self.known_failures()?;
        let scope = Scope {
            first: self.config.failing.clone(),
            budget: self.config.budget.unwrap_or(TIME_FOR_OTHER_TESTS),
            timeout: self.config.timeout,
        };
        let mut survey = self.run_tests(&scope)?;
        if self.adopt_loaded_files(&survey)? {
            survey = self.run_tests(&scope)?;
        }
        self.events.test_output(&survey.output);
        let public = public_text(self.config, &self.project, &self.run, &survey.output);
        self.public = Arc::new(public);
        self.is_parallel = survey.parallel;
        self.run.tests = survey.tests;
        self.run.loaded = survey.loaded;
        self.run.warnings.extend(survey.warnings);

        if !self.cancel.is_cancelled() {
            self.check_named_tests()?;
        }
        self.ignore_other_failures(&known_failures);
        self.warn_of_unknown(&known_failures);
        self.warn_of_unrun(survey.unrun);
        if !self.cancel.is_cancelled() {
            self.confirm(Surveyed {
                hides_checks: survey.hides_checks,
                scope: &scope,
            })?;
            // The plain command may have added failures.
            self.ignore_other_failures(&known_failures);
        }
        // A command that fails because it finds no test must not pass for green.
        let is_red_without_tests = survey.exit == Exit::Red && self.run.tests.is_empty();
        if !self.cancel.is_cancelled() && (is_red_without_tests || !self.config.accepts_no_tests) {
            self.check_that_tests_ran()?;
        }
        unparsed::warn(&mut self.run, &self.unparsed);
        self.surveyed = Instant::now();
        Ok(())
    }

    /// Where tests fail, the code that they load is a suspect even if git ignores it. Says whether there is any.
    fn adopt_loaded_files(&mut self, survey: &Survey) -> Result<bool> {
        let is_red = survey.tests.iter().any(|test| test.verdict.fails());
        if !is_red || self.cancel.is_cancelled() {
            return Ok(false);
        }
        let selection = Selection::new(&self.config.globs)?;
        let known = &self.run.program;
        let paths = &survey.unprobed_files;
        let Some(program) = sources::extended(known, paths, &self.project, &selection) else {
            return Ok(false);
        };
        let added = &program.files[known.files.len()..];
        let example = added.iter().find(|file| !file.is_test);
        let text = format!(
            "the tests load code that git ignores, such as {}, so that is ranked too. If it is built from \
             other source, put the build into the test command to have the source ranked",
            example.map_or("", |file| &file.path)
        );
        self.run.about.ignored_files = added.iter().map(|file| file.path.clone()).collect();
        self.warn(WarningKind::BuiltCodeRanked, text);
        self.run.program = program;
        Ok(true)
    }

    fn known_failures(&self) -> Result<Vec<String>> {
        let mut known = Vec::new();
        for file in &self.config.ignore_failing {
            known.extend(test_list::read(&self.config.folder.join(file))?);
        }
        Ok(known)
    }

    fn run_tests(&mut self, scope: &Scope) -> Result<Survey> {
        let events = self.events;
        let name = self.runner.name();
        let show = |progress| match progress {
            Progress::Building => events.progress("Building the tests"),
            Progress::Testing {
                total: 0, done: 0, ..
            } => events.progress(&format!("Starting {name}")),
            Progress::Testing {
                total: 0,
                done,
                failed,
            } => {
                events.progress(&format!("Testing: {done} done, {failed} failed"));
            }
            Progress::Testing {
                done,
                total,
                failed,
            } => events.progress(&format!("Testing: {done} of {total}, {failed} failed")),
        };
        let program = &self.run.program;
        let start = Instant::now();
        let mut survey = self.runner.survey(program, scope, &show)?;

        let hits: u64 = survey.tests.iter().map(|test| test.covered.len()).sum();
        if survey.tests.len() > MAX_TESTS || hits > MAX_HITS {
            return Err(Error::Failed(format!(
                "the run passes the limit of {MAX_TESTS} tests or {MAX_HITS} hits; narrow it with --failing or --include"
            )));
        }
        let tests = survey.tests.iter_mut();
        faultloc_syntax::name_assertions(program, tests.filter_map(|test| test.failure.as_mut()));
        loading::credit(program, &survey.loaded, &mut survey.tests);
        // Some runners learn which framework they run only by running it.
        self.run.about.runner = self.runner.name().to_owned();
        self.run.about.survey_seconds = start.elapsed().as_secs_f64();
        tracing::debug!(
            "the survey found {} in {:.1?}, and the command ended as {:?}",
            count(survey.tests.len(), "test"),
            start.elapsed(),
            survey.exit
        );
        Ok(survey)
    }

    fn confirm(&mut self, surveyed: Surveyed) -> Result<()> {
        self.events.progress("Checking the result without probes");
        match confirm(&mut *self.runner, &mut self.run, surveyed) {
            Ok(()) | Err(runner::Error::Interrupted) => {}
            Err(error) if error.is_full_disk() => return Err(error.into()),
            Err(error) => self.warn(
                WarningKind::NotRepeated,
                format!("the result could not be checked without probes, so a failure may be flaky: {error}"),
            ),
        }
        Ok(())
    }

    /// Fails if `--failing` names a test that there is not.
    fn check_named_tests(&self) -> Result<()> {
        // A command that fails before any test starts says nothing about the names.
        if matches!(&self.run.tests[..], [only] if only.id == COMMAND_FAILURE) {
            return Ok(());
        }
        match self.unmatched(&self.config.failing).first() {
            None => Ok(()),
            Some(name) => Err(Error::Usage(format!(
                "`{}` has no test called {name}; give --failing the id that it prints",
                as_typed(&self.run.about.command)
            ))),
        }
    }

    fn check_that_tests_ran(&self) -> Result<()> {
        let command = as_typed(&self.run.about.command);
        let advice = "check its filters and the folder";
        let text = match &self.run.tests[..] {
            [] => format!("`{command}` ran no test; {advice}"),
            [only] if only.id == COMMAND_FAILURE && only.covered.is_empty() => {
                let output = only.failure.as_ref().map_or("", |failure| &failure.message);
                format!(
                    "the command fails although no test does: `{command}` ran no test; {advice}, and what it printed:\n{}",
                    last_lines(output, QUOTED_LINES)
                )
            }
            tests if tests.iter().all(|test| test.verdict == Verdict::Skipped) => {
                format!("`{command}` skipped every test; run it to see why")
            }
            _ => return Ok(()),
        };
        Err(Error::NoTests(text))
    }

    /// Sets aside the failures that `--failing` does not name, or else those that are known.
    fn ignore_other_failures(&mut self, known: &[String]) {
        let wanted = &self.config.failing;
        let is_alone = self.run.tests.len() == 1;
        for test in &mut self.run.tests {
            let is_ignored = if wanted.is_empty() {
                is_among(test, known)
            } else {
                !(is_among(test, wanted) || (is_alone && test.id == COMMAND_FAILURE))
            };
            if test.verdict.fails() && is_ignored {
                tracing::info!("{} fails, and is ignored as asked", test.id);
                test.verdict = Verdict::Ignored;
            }
        }
    }

    fn warn_of_unknown(&mut self, known: &[String]) {
        let unmatched = self.unmatched(known);
        if let Some(first) = unmatched.first()
            && self.config.failing.is_empty()
        {
            let text = format!(
                "no test of this run matches {} of --ignore-failing, such as `{first}`",
                count(unmatched.len(), "line")
            );
            self.warn(WarningKind::UnknownTest, text);
        }
    }

    /// Those of `list` that name no test of the run.
    fn unmatched<'n>(&self, list: &'n [String]) -> Vec<&'n String> {
        let is_matched = |name: &str| self.run.tests.iter().any(|test| names(name, &test.id));
        list.iter().filter(|name| !is_matched(name)).collect()
    }

    fn warn_of_unrun(&mut self, unrun: usize) {
        if unrun == 0 || self.run.failing().is_empty() {
            return;
        }
        self.run.about.cut_short = true;
        self.run.about.unrun = unrun;
        let cause = if self.cancel.is_cancelled() {
            "the interrupt"
        } else {
            "the budget"
        };
        let text = format!("{cause} left out {}", count(unrun, "test"));
        self.warn(WarningKind::TestsLeftOut, text);
    }

    pub(crate) fn warn(&mut self, kind: WarningKind, text: String) {
        self.run.warnings.push(Warning::new(kind, text));
    }
}

fn is_among(test: &Test, list: &[String]) -> bool {
    list.iter().any(|name| names(name, &test.id))
}
