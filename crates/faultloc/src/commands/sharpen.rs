//! `faultloc sharpen`: generate tests, keep the informative ones, and rank.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueEnum};
use faultloc_core::text::count;
use faultloc_engine::{Config, Session, Sharpening};
use faultloc_versions::sharpen::Strategy;

use crate::options::Common;
use crate::outcome::Status;
use crate::progress::Progress;
use crate::sessions::on_any_command;
use crate::terminal;
use crate::testing::{Gathering, Testing};

/// Generate tests, keep the informative ones, and rank
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc sharpen --good v1.4.0
  faultloc sharpen --good ../release --by ochiai --emit tests -- pytest tests/unit")]
pub struct Arguments {
    /// A version that worked, for the expected values: a git revision or a folder
    #[arg(long, value_name = "REV|DIR", required_unless_present = "candidates")]
    good: Option<String>,
    /// Which tests to keep
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    strategy: Choice,
    /// A file or a folder of tests to select from, instead of generated ones
    #[arg(long, value_name = "PATH")]
    candidates: Option<PathBuf>,
    /// Write the selected tests into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "candidates")]
    emit: Option<PathBuf>,
    #[command(flatten)]
    gathering: Gathering,
    #[command(flatten)]
    testing: Testing,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Choice {
    /// The few that best tell the suspects apart
    #[default]
    Splitting,
    /// Each that executes a new set of statements
    NewSpectrum,
    /// Those, and each with a new verdict for its set
    NewVerdict,
    /// Those with a new set, and each that fails
    NewOrFailing,
    All,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let mut config = arguments.gathering.config(arguments.testing, common)?;
    config.analysis.good = arguments.good;
    let sharpening = Sharpening {
        candidates: arguments.candidates,
        strategy: match arguments.strategy {
            Choice::Splitting => Strategy::Splitting,
            Choice::NewSpectrum => Strategy::NewSpectrum,
            Choice::NewVerdict => Strategy::NewVerdict,
            Choice::NewOrFailing => Strategy::NewOrFailing,
            Choice::All => Strategy::All,
        },
    };

    let progress = Progress::new(common);
    let sessions = on_any_command(&progress, common)?;
    let sharpen =
        |config: &Config| Session::sharpen(config, &sharpening, &progress, sessions.cancel);
    let sharpened = sessions.on_first_failure(&mut config, sharpen, |found| &found.run)?;
    progress.clear();

    let ranking = &arguments.gathering.ranking;
    let status = ranking.present(&sharpened.run, &config.analysis.ranker, common)?;
    if let Some(folder) = &arguments.emit {
        sharpened
            .write_tests(folder)
            .with_context(|| format!("cannot write the tests to {}", folder.display()))?;
        let files = count(sharpened.emitted.files.len(), "file");
        terminal::note(common, &format!("Wrote {files} to {}", folder.display()));
        if sharpened.emitted.withheld > 0 {
            let text = format!(
                "left out {} with values that neither the tests' output nor the tracked files hold; --show-values writes all",
                count(sharpened.emitted.withheld, "test")
            );
            terminal::warn(common, &text);
        }
    }
    Ok(status)
}
