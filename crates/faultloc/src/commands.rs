//! One module for each command.

mod debloat;
mod explain;
mod help;
mod isolate;
mod lab;
mod merge;
mod rank;
mod reduce;
mod run;
mod search;
mod sharpen;

use clap::Subcommand;

use crate::options::Common;
use crate::outcome::Status;
use crate::reports;

#[derive(Subcommand)]
pub enum Command {
    Run(run::Arguments),
    Rank(rank::Arguments),
    Explain(explain::Arguments),
    Search(search::Arguments),
    Sharpen(sharpen::Arguments),
    Isolate(isolate::Arguments),
    Reduce(reduce::Arguments),
    Debloat(debloat::Arguments),
    Merge(merge::Arguments),
    /// Evaluate, compare, evolve and train rankers
    Lab(lab::Arguments),
    Completions(help::Completions),
    Manual(help::Manual),
}

impl Command {
    /// Whether it runs a project's tests, and so leaves a debug log there.
    pub fn runs_tests(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Sharpen(_) | Self::Isolate(_))
    }

    /// `definition` gives the whole command line's, for the manual and the completions.
    pub fn run(self, common: &Common, definition: fn() -> clap::Command) -> anyhow::Result<Status> {
        match self {
            Self::Run(_) | Self::Rank(_) | Self::Sharpen(_) | Self::Merge(_) => {
                reports::offer(common)?
            }
            Self::Lab(_) => {}
            _ => common.offer(&[])?,
        }
        match self {
            Self::Run(arguments) => run::run(arguments, common),
            Self::Rank(arguments) => rank::run(arguments, common),
            Self::Explain(arguments) => explain::run(arguments, common),
            Self::Search(arguments) => search::run(arguments, common),
            Self::Sharpen(arguments) => sharpen::run(arguments, common),
            Self::Isolate(arguments) => isolate::run(arguments, common),
            Self::Reduce(arguments) => reduce::run(arguments, common),
            Self::Debloat(arguments) => debloat::run(arguments, common),
            Self::Merge(arguments) => merge::run(arguments, common),
            Self::Lab(arguments) => lab::run(arguments, common),
            Self::Completions(arguments) => help::completions(arguments, definition(), common),
            Self::Manual(_) => help::manual(definition(), common),
        }
    }
}
