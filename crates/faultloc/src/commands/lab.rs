//! `faultloc lab`: tools for those who study rankers, or fit one to their own bugs.

mod compare;
mod data;
mod eval;
mod evolve;
mod formulas;
mod held_out;
mod output;
mod scores;
mod terms;
mod train;

use std::ops::ControlFlow;

use indicatif::ProgressBar;

use crate::options::Common;
use crate::outcome::Status;

#[derive(clap::Args)]
#[command(after_help = r#"Example:
  faultloc lab eval bugs.json --by ochiai --by op2

A manifest such as bugs.json lists saved runs or GZoltar folders, relative to itself:
  {"version": 1, "bugs": [
    {"name": "cart-1", "project": "cart", "run": "runs/cart-1.db", "faults": ["src/cart.py:41"]},
    {"name": "Lang-1", "project": "Lang", "run": "Lang-1", "traces": "Lang-1.txt", "faults": ["a/B.java:7"]}]}"#)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the named formulas and the features
    #[command(after_help = "Example:\n  faultloc lab formulas --format csv")]
    Formulas,
    /// Score rankers on bugs whose faulty lines are known
    Eval(eval::Arguments),
    /// Check whether one formula always ranks a fault at least as high as another
    Compare(compare::Arguments),
    /// Breed a formula by genetic programming
    Evolve(evolve::Arguments),
    /// Fit a model's weights to bugs whose faulty lines are known
    Train(train::Arguments),
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    match arguments.command {
        Command::Formulas => formulas::run(common),
        Command::Eval(arguments) => eval::run(arguments, common),
        Command::Compare(arguments) => compare::run(arguments, common),
        Command::Evolve(arguments) => evolve::run(arguments, common),
        Command::Train(arguments) => train::run(arguments, common),
    }
}

/// Shows what is being done, and lets it go on. The lab has nothing to save, so a signal
/// simply ends the program.
fn go_on(progress: &ProgressBar, message: String) -> ControlFlow<()> {
    progress.set_message(message);
    ControlFlow::Continue(())
}

fn interrupted() -> anyhow::Error {
    Status::Interrupted.because("interrupted before there was a result")
}

/// Reads a weight or a penalty.
fn non_negative(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=1e9).contains(number))
        .ok_or("expected a number from 0 to 1e9")
}
