//! The options of the commands that run tests, turned into the engine's configuration.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use faultloc_engine::selection::Globs;
use faultloc_engine::settings::{self, parse_duration};
use faultloc_engine::{Analysis, Config, TestCommand};

use crate::options::Common;
use crate::ranking;

#[derive(Args)]
pub struct Testing {
    /// Explain only this failure. It runs first, and then the tests nearest to it while the budget lasts
    #[arg(long, value_name = "ID")]
    failing: Vec<String>,
    /// Leave out the known failures that this file lists, one a line
    #[arg(long, value_name = "FILE")]
    ignore_failing: Vec<PathBuf>,
    /// The time for evidence beyond the first test run [default: scaled to the suite]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    budget: Option<Duration>,
    /// How long one test may run [default: 30s, or ten times the slowest test]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Run changed code outside the sandbox, where it can change your files and reach your services
    #[arg(long)]
    unconfined: bool,
    /// Show and save values that neither the tests' output nor the tracked files hold. They may be secret
    #[arg(long)]
    show_values: bool,
    /// For any other kind of test: a shell command in which {} is the test. It leaves coverage in $FAULTLOC_COVERAGE
    #[arg(
        long,
        value_name = "COMMAND",
        requires = "tests",
        conflicts_with = "command"
    )]
    each: Option<String>,
    /// The tests for --each: a file with one a line, or a folder of input files
    #[arg(long, value_name = "FILE|DIR", requires = "each")]
    tests: Option<PathBuf>,
    /// The test command [default: the project's own]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// The options of the commands that also gather evidence and rank.
#[derive(Args)]
#[group(skip)]
pub struct Gathering {
    #[command(flatten)]
    pub ranking: ranking::Options,
    /// Suspect what has changed since the merge base with this revision
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Where the run is saved [default: .faultloc/run.db]
    #[arg(long, value_name = "PATH")]
    save: Option<PathBuf>,
}

impl Testing {
    /// What these options leave open comes from `faultloc.toml`.
    pub fn config(self, globs: Globs, common: &Common) -> anyhow::Result<Config> {
        let command = match (self.each, self.tests) {
            (Some(line), Some(tests)) => TestCommand::Each { line, tests },
            _ if self.command.is_empty() => TestCommand::Detect,
            _ => TestCommand::Given(self.command),
        };
        if self.show_values {
            common.log.show_values();
        }
        let here = std::env::current_dir().context("cannot tell the current folder")?;
        let mut config = Config {
            command,
            globs,
            failing: self.failing,
            ignore_failing: self.ignore_failing,
            budget: self.budget,
            timeout: self.timeout,
            unconfined: self.unconfined,
            shows_values: self.show_values,
            jobs: common.jobs(),
            seed: common.seed,
            ..Config::new(here)
        };
        settings::apply(&mut config)?;
        Ok(config)
    }
}

impl Gathering {
    pub fn config(&self, testing: Testing, common: &Common) -> anyhow::Result<Config> {
        let ranking = &self.ranking;
        let mut config = testing.config((&ranking.globs).into(), common)?;
        config.save = self.save.clone();
        config.analysis = Analysis {
            ranker: ranking.by.ranker()?,
            guide: ranking.by.guide(),
            every_condition: ranking.shows_conditions(),
            report: ranking.report()?,
            since: self.since.clone(),
            ..Analysis::default()
        };
        Ok(config)
    }
}
