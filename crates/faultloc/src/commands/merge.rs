//! `faultloc merge`: the shards of one run joined, and ranked.

use std::path::{Path, PathBuf};

use clap::Args;
use faultloc_engine::{shards, store};

use crate::options::Common;
use crate::outcome::Status;
use crate::ranking;

/// Join the shards of one run, and rank
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc merge shard-1.db shard-2.db
  faultloc merge shards/*.db --format html --output report.html")]
pub struct Arguments {
    /// The runs that `faultloc run --shard` saved
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Where the run is saved [default: .faultloc/run.db]
    #[arg(long, value_name = "PATH")]
    save: Option<PathBuf>,
    #[command(flatten)]
    ranking: ranking::Options,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let ranker = arguments.ranking.by.ranker()?;
    let mut run = shards::merge(&arguments.runs)?;
    store::save_or_warn(&mut run, Path::new("."), arguments.save.as_deref())?;
    arguments.ranking.present_saved(run, &ranker, common)
}
