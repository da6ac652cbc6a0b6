//! `faultloc run`: run the tests, gather evidence, and rank the code.

use std::path::PathBuf;

use clap::Args;
use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::shard::Shard;
use faultloc_core::{Run, Verdict};
use faultloc_engine::{Analysis, Shards};

use crate::options::Common;
use crate::outcome::Status;
use crate::progress::Progress;
use crate::sessions::on_any_command;
use crate::terminal;
use crate::testing::{Gathering, Testing};

/// Run the tests and rank the code
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc run
  faultloc run --since main -- pytest tests/unit
  faultloc run --by ochiai --failing parses_dates -- cargo test --all-features")]
pub struct Arguments {
    #[command(flatten)]
    gathering: Gathering,
    /// A version that worked, as more evidence: a git revision or a folder
    #[arg(long, value_name = "REV|DIR")]
    good: Option<String>,
    /// Stand in for the test step: show the tests' output, and exit 0 if they pass and 1 if they fail
    #[arg(long)]
    exit_like_tests: bool,
    #[command(flatten)]
    testing: Testing,
    #[command(flatten)]
    shards: ShardOptions,
}

#[derive(Args)]
#[command(next_help_heading = "More than one machine")]
#[group(id = "shards", multiple = true, conflicts_with_all = ["each", "good"])]
struct ShardOptions {
    /// Save the coverage and a plan of mutants, and try none of them
    #[arg(long, conflicts_with_all = ["plan", "shard", "ray"])]
    plan_only: bool,
    /// Carry out the plan of this saved run
    #[arg(long, value_name = "RUN")]
    plan: Option<PathBuf>,
    /// Carry out one part of the plan, for `faultloc merge`
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Hand the shards to the Ray cluster at this address
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["shard", "plan"])]
    ray: Option<String>,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let mut config = arguments.gathering.config(arguments.testing, common)?;
    config.accepts_no_tests = arguments.exit_like_tests;
    config.analysis.good = arguments.good;
    config.analysis.shards = arguments.shards.settle()?;

    let mut progress = Progress::new(common);
    progress.shows_test_output |= arguments.exit_like_tests;
    let run = on_any_command(&progress, common)?.run(&mut config)?;
    progress.clear();

    // Until a plan is carried out, the ranker that it was made for may have nothing to read.
    let analysis = &config.analysis;
    let ranker = if run.evidence.plan.is_some() && !run.evidence.has(Kind::Mutants) {
        &analysis.guide
    } else {
        check_evidence(&run, analysis, common)?;
        &analysis.ranker
    };
    let status = arguments.gathering.ranking.present(&run, ranker, common)?;
    if !arguments.exit_like_tests {
        return Ok(status);
    }
    match run.count(|verdict| verdict.fails() || verdict == Verdict::Flaky) {
        0 => Ok(Status::Done(status.name())),
        _ => Ok(Status::TestsFailed),
    }
}

impl ShardOptions {
    fn settle(self) -> std::io::Result<Shards> {
        Ok(if let Some(address) = self.ray {
            let program = std::env::current_exe()?;
            Shards::Ray { address, program }
        } else if self.plan_only {
            Shards::PlanOnly
        } else if self.plan.is_some() || self.shard.is_some() {
            Shards::CarryOut {
                plan: self.plan,
                shard: self.shard,
            }
        } else {
            Shards::None
        })
    }
}

/// A model ranks with whatever evidence could be had. A formula over evidence that could not be had
/// would rank by nothing.
fn check_evidence(run: &Run, analysis: &Analysis, common: &Common) -> anyhow::Result<()> {
    let was_gathered = run.about.evidence_seconds > 0.0 && !common.cancel.is_cancelled();
    if was_gathered
        && matches!(analysis.ranker, Ranker::Formula(_))
        && let Some(kind) = analysis
            .kinds()
            .into_iter()
            .find(|kind| !run.evidence.has(*kind))
    {
        for warning in &run.warnings {
            terminal::warn(common, &warning.text);
        }
        anyhow::bail!(
            "the evidence of {} could not be had; `faultloc rank` ranks this run without it",
            kind.name()
        );
    }
    Ok(())
}
