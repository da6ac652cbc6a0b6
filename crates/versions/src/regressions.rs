//! Which of the failing tests pass on the good version.

use std::time::Duration;

use faultloc_core::runner::{Error, Result, Runner, Version, Visit};
use faultloc_core::secrets::PublicText;
use faultloc_core::text::{brief, count};
use faultloc_core::{Program, Run, Test, Verdict, Warning, WarningKind};

use crate::SearchOptions;
use crate::changes::Changes;
use crate::newer_tests::NewerTests;

/// More failing tests would slow each run, and seldom change the answer.
const MOST_TESTS: usize = 20;
/// Leaving out one test can reveal errors in others, such as those that used a helper.
const MOST_BUILDS: usize = 6;
/// What compilers and interpreters say of a name that a version does not have.
const SIGNS_OF_MISSING_NAME: [&str; 9] = [
    "ImportError",
    "ModuleNotFound",
    "AttributeError",
    "NameError",
    "cannot find",
    "unresolved import",
    "no method named",
    "undefined",
    "is not a function",
];

pub struct Regressions {
    /// Tests that fail today and pass on `good`. There is at least one.
    pub tests: Vec<Test>,
    /// The good version, with those of today's tests that it can compile.
    pub good: Version,
    newer_tests: NewerTests,
}

impl Regressions {
    /// Runs failing tests on the good version. If none passes, the error says what is wrong with it.
    pub fn find(
        runner: &mut dyn Runner,
        run: &mut Run,
        changes: &Changes,
        options: SearchOptions,
    ) -> Result<Self> {
        let good = changes.good();
        if good.is_empty() {
            let text = "the good version has the same code as this one; name an earlier one";
            return Err(Error::CannotRun(text.to_owned()));
        }
        (options.progress)("Testing the good version".to_owned());
        let failing = run.failing();
        let step = failing.len().div_ceil(MOST_TESTS).max(1);
        let sample = failing.iter().step_by(step);
        let mut this = Self {
            tests: sample.map(|&test| run.test(test).clone()).collect(),
            good,
            newer_tests: NewerTests::default(),
        };
        let ran = this.run_on_good(runner, &run.program, options)?;
        this.keep_passing(&ran, options.public, &mut run.warnings)?;
        if let Some(first) = this.newer_tests.paths().first() {
            let files = count(this.newer_tests.paths().len(), "file");
            let text = format!(
                "the good version cannot compile some tests in {files}, such as {first}; it runs without them"
            );
            run.warnings
                .push(Warning::new(WarningKind::TestsLeftOut, text));
        }
        Ok(this)
    }

    /// Builds the good version again and again, each time without the tests that it rejected.
    fn run_on_good(
        &mut self,
        runner: &mut dyn Runner,
        program: &Program,
        options: SearchOptions,
    ) -> Result<Vec<Test>> {
        let mut builds = 0;
        loop {
            builds += 1;
            let (text, errors) = match self.run_on(runner, program, self.good.clone(), options) {
                Err(Error::Rejected(text, errors)) => (text, errors),
                Err(Error::CannotRun(text)) => (text, Vec::new()),
                other => return other,
            };
            if builds == MOST_BUILDS || !self.newer_tests.add(program, &self.good, &errors) {
                let cause = if lacks_a_name(&text) {
                    "lacks something that today's tests use"
                } else {
                    "doesn't build"
                };
                return Err(Error::CannotRun(format!(
                    "the good version {cause}: {text}"
                )));
            }
            tracing::info!("building the good version again, without the tests that it rejects");
            self.good = self
                .newer_tests
                .remove_from(std::mem::take(&mut self.good), program);
        }
    }

    /// Drops the tests that did not pass on the good version.
    fn keep_passing(
        &mut self,
        ran: &[Test],
        public: &PublicText,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        let others: Vec<Test> = self
            .tests
            .extract_if(.., |test| !passes(ran, test))
            .collect();
        let Some(other) = others.first() else {
            return Ok(());
        };
        let result = ran.iter().find(|test| test.id == other.id);
        let failure = result
            .or(ran.first())
            .and_then(|test| test.failure.as_ref());
        let message = failure.map_or("", |failure| &failure.message);
        let was_left_out = result.is_none_or(|test| test.verdict == Verdict::Skipped)
            && !self.newer_tests.paths().is_empty();
        let cause = if lacks_a_name(message) || was_left_out {
            "lacks something that is used by"
        } else {
            "also fails"
        };
        let shown = match failure {
            Some(_) => brief(&public.message(message), 200),
            None => "it does not run".to_owned(),
        };
        let text = format!("the good version {cause} {}: {shown}", other.id);
        if self.tests.is_empty() {
            let advice = "Name a version on which the test passes";
            return Err(Error::CannotRun(format!("{text}\n{advice}")));
        }
        let text = format!("{text}; {} left out", count(others.len(), "test"));
        warnings.push(Warning::new(WarningKind::NotARegression, text));
        Ok(())
    }

    /// Runs the tests on a version, without measuring them.
    pub(crate) fn run_on(
        &self,
        runner: &mut dyn Runner,
        program: &Program,
        version: Version,
        options: SearchOptions,
    ) -> Result<Vec<Test>> {
        let ended = self
            .tests
            .iter()
            .filter(|test| test.verdict != Verdict::TimedOut);
        let slowest = ended.map(|test| test.duration).max().unwrap_or_default();
        runner.visit(&Visit {
            version: &self.newer_tests.remove_from(version, program),
            program,
            measured: false,
            tests: &Vec::from_iter(&self.tests),
            added: None,
            limit: Duration::from_secs(5) + slowest * 10,
            unconfined: options.unconfined,
        })
    }
}

pub(crate) fn lacks_a_name(message: &str) -> bool {
    SIGNS_OF_MISSING_NAME
        .iter()
        .any(|sign| message.contains(sign))
}

/// Whether `test` is among those that `ran`, and passed there.
pub(crate) fn passes(ran: &[Test], test: &Test) -> bool {
    ran.iter()
        .any(|other| other.id == test.id && other.verdict.passes())
}
