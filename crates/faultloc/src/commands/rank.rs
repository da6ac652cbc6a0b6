//! `faultloc rank`: a saved run ranked again, or another tool's coverage.

use std::path::PathBuf;

use clap::Args;
use faultloc_formats::traces;

use crate::options::Common;
use crate::outcome::Status;
use crate::ranking;

/// Rank a saved run again, or another tool's coverage
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc rank --by dstar --level function
  faultloc rank gzoltar/sfl/txt --traces failing_tests")]
pub struct Arguments {
    /// A saved run, or a folder of GZoltar's coverage [default: the last run]
    run: Option<PathBuf>,
    /// Stack traces for imported coverage, as in Defects4J's failing_tests
    #[arg(long, value_name = "FILE")]
    traces: Option<PathBuf>,
    #[command(flatten)]
    ranking: ranking::Options,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let ranker = arguments.ranking.by.ranker()?;
    let mut run = ranking::open_run(arguments.run.as_deref())?;
    if let Some(file) = &arguments.traces {
        traces::attach(&mut run, file)?;
    }
    arguments.ranking.present_saved(run, &ranker, common)
}
