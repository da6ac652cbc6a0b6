//! The first run of the tests, and which of its failures are the ones to explain.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use faultloc_core::run::About;
use faultloc_core::runner::{Error, Progress, Runner, Scope, names};
use faultloc_core::test::{MAX_HITS, MAX_TESTS};
use faultloc_core::text::count;
use faultloc_core::{Program, Run, Verdict, Warning, WarningKind, loading};
use faultloc_exec::interrupted;
use faultloc_formats::test_list;
use indicatif::ProgressBar;

use crate::options::duration;
use crate::outcome::{Status, stop};
use crate::project::shown;

/// With `--failing`, how long the other tests get unless the user says otherwise.
const OTHER_TESTS: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct Testing {
    /// Explain only this failure. It runs first, and then the tests nearest to it while the budget lasts
    #[arg(long, value_name = "ID")]
    failing: Vec<String>,
    /// Leave out the known failures that this file lists, one a line
    #[arg(long, value_name = "FILE")]
    ignore_failing: Vec<PathBuf>,
    /// The time for evidence beyond the first test run [default: scaled to the suite, 60s at most]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub budget: Option<Duration>,
    /// How long one test may run [default: 30s, or ten times the slowest test]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Let changed code write outside its scratch folder and open connections
    #[arg(long)]
    pub unconfined: bool,
    /// For any other kind of test: a shell command in which {} is the test. It leaves coverage in $FAULTLOC_COVERAGE
    #[arg(
        long,
        value_name = "COMMAND",
        requires = "tests",
        conflicts_with = "command"
    )]
    pub each: Option<String>,
    /// The tests for --each: a file with one a line, or a folder of input files
    #[arg(long, value_name = "FILE|DIR", requires = "each")]
    pub tests: Option<PathBuf>,
    /// The test command [default: the project's own]
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
    /// The team's command, and the folder to run it in.
    #[arg(skip)]
    pub usual: Option<(Vec<String>, PathBuf)>,
}

pub struct Surveyed {
    pub run: Run,
    /// Whether the user's command runs tests side by side.
    pub parallel: bool,
    /// What it printed.
    pub output: String,
}

impl Testing {
    /// Runs the tests, and repeats the failures to tell the flaky ones. After an interrupt it gives what had ended.
    pub fn survey(
        &self,
        runner: &mut dyn Runner,
        program: Program,
        words: &[String],
        bar: &ProgressBar,
    ) -> anyhow::Result<Surveyed> {
        let known = self
            .ignore_failing
            .iter()
            .map(|file| test_list::read(file))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        let scope = Scope {
            first: self.failing.clone(),
            budget: self.budget.unwrap_or(OTHER_TESTS),
            timeout: self.timeout,
        };
        let (start, name) = (Instant::now(), runner.name());
        let show = |progress| match progress {
            Progress::Building => bar.set_message("Building the tests"),
            Progress::Testing { total: 0, .. } => bar.set_message(format!("Starting {name}")),
            Progress::Testing {
                done,
                total,
                failed,
            } => bar.set_message(format!("Testing: {done} of {total}, {failed} failed")),
        };
        let mut survey = runner.survey(&program, &scope, &show).map_err(stop)?;
        if survey.tests.len() > MAX_TESTS
            || survey
                .tests
                .iter()
                .map(|test| test.covered.len())
                .sum::<u64>()
                > MAX_HITS
        {
            anyhow::bail!(
                "the run passes the limit of {MAX_TESTS} tests or {MAX_HITS} hits; narrow it with --failing or --include"
            );
        }
        faultloc_syntax::name_assertions(
            &program,
            survey
                .tests
                .iter_mut()
                .filter_map(|test| test.failure.as_mut()),
        );
        loading::credit(&program, &survey.loaded, &mut survey.tests);
        let about = About {
            runner: name.to_owned(),
            command: words.to_vec(),
            survey_seconds: start.elapsed().as_secs_f64(),
            ..About::default()
        };
        let mut run = Run {
            program,
            tests: survey.tests,
            loaded: survey.loaded,
            warnings: survey.warnings,
            about,
            ..Run::default()
        };
        if interrupted().is_none() {
            self.check(&run)?;
        }
        self.set_aside(&mut run, &known);
        if survey.unrun > 0 && !run.failing().is_empty() {
            run.about.cut_short = true;
            let why = if interrupted().is_some() {
                "the interrupt"
            } else {
                "the budget"
            };
            run.warnings.push(Warning::new(
                WarningKind::TestsLeftOut,
                format!("{why} left out {}", count(survey.unrun, "test")),
            ));
        }
        if interrupted().is_none() {
            bar.set_message("Repeating the failures");
            match faultloc_evidence::confirm(runner, &mut run) {
                Ok(()) | Err(Error::Interrupted) => {}
                Err(error) => run.warnings.push(Warning::new(
                    WarningKind::NotRepeated,
                    format!("the failures may be flaky, as they could not be repeated: {error}"),
                )),
            }
        }
        Ok(Surveyed {
            run,
            parallel: survey.parallel,
            output: survey.output,
        })
    }

    fn check(&self, run: &Run) -> anyhow::Result<()> {
        let command = shown(&run.about.command);
        if let Some(name) = self
            .failing
            .iter()
            .find(|name| !run.tests.iter().any(|test| names(name, &test.id)))
        {
            return Err(Status::Usage.because(format!(
                "`{command}` has no test called {name}; give --failing the id that it prints"
            )));
        }
        let text = match run.tests.len() {
            0 => format!("`{command}` ran no test; check its filters and the folder"),
            all if all == run.count(|verdict| verdict == Verdict::Skipped) => {
                format!("`{command}` skipped every test; run it to see why")
            }
            _ => return Ok(()),
        };
        Err(Status::CannotTest("no-tests").because(text))
    }

    fn set_aside(&self, run: &mut Run, known: &[String]) {
        for test in run.tests.iter_mut().filter(|test| test.verdict.fails()) {
            let is_among = |list: &[String]| list.iter().any(|name| names(name, &test.id));
            if if self.failing.is_empty() {
                is_among(known)
            } else {
                !is_among(&self.failing)
            } {
                test.verdict = Verdict::Ignored;
            }
        }
        let strays: Vec<&String> = known
            .iter()
            .filter(|name| !run.tests.iter().any(|test| names(name, &test.id)))
            .collect();
        if let (Some(first), true) = (strays.first(), self.failing.is_empty()) {
            let text = format!(
                "no test of this run matches {} of --ignore-failing, such as `{first}`",
                count(strays.len(), "line")
            );
            run.warnings
                .push(Warning::new(WarningKind::UnknownTest, text));
        }
    }
}
