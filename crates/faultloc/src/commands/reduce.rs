//! `faultloc reduce`: shrinks an input while it still shows a failure.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use faultloc_reduce::lists::Minimizer;
use faultloc_reduce::session::{Judge, Subject};
use faultloc_reduce::{Algorithm, passes};
use regex::{Regex, RegexBuilder};
use serde_json::json;

use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status};
use crate::progress::Progress;
use crate::reduction::Options;
use crate::terminal;
use crate::view::reduction as view;

/// Shrink an input while it still shows a failure
#[derive(Args)]
#[command(
    override_usage = "faultloc reduce [OPTIONS] TEST FILE...\n       faultloc reduce [OPTIONS] FILE... -- COMMAND",
    after_help = "Examples:
  faultloc reduce crash.json -- python3 load.py {}
  faultloc reduce big.c --grep 'internal compiler error' -- gcc -O2 -S -o /dev/null {}
  faultloc reduce ./interesting.sh big.c"
)]
pub struct Arguments {
    /// The files or folders to shrink. Without a COMMAND, first comes TEST: a script that is run in a fresh folder
    /// with the candidate, and exits 0 if that is interesting
    #[arg(value_name = "FILE", required_unless_present = "list_passes")]
    operands: Vec<PathBuf>,
    /// What must keep failing in the same way. {} is the candidate; without it, that goes to standard input
    #[arg(last = true)]
    command: Vec<OsString>,
    /// The failure is that COMMAND's output matches this, with the same exit status
    #[arg(long, value_name = "REGEX", value_parser = pattern, requires = "command", allow_hyphen_values = true)]
    grep: Option<Regex>,
    /// A published algorithm instead of all the passes
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    algorithm: Choice,
    /// Leave out a pass
    #[arg(long, value_name = "PASS", value_delimiter = ',', hide_possible_values = true,
          value_parser = PossibleValuesParser::new(passes::ALL.iter().map(|pass| pass.name)))]
    without: Vec<String>,
    /// Don't shorten names; the same as --without rename
    #[arg(long)]
    keep_names: bool,
    /// List the passes
    #[arg(long)]
    list_passes: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Choice {
    #[default]
    Default,
    Ddmin,
    Probdd,
    Chisel,
    Hdd,
    HddProbdd,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    if arguments.list_passes {
        return list_passes(common);
    }
    let (judge, paths) = match (&arguments.command[..], &arguments.operands[..]) {
        ([], [test, paths @ ..]) if !paths.is_empty() => (Judge::script(test)?, paths),
        ([], _) => {
            return Err(Status::Usage
                .because("give a test and a file, or a file and then -- and a command"));
        }
        (command, paths) => (Judge::command(command, arguments.grep), paths),
    };
    let subject = Subject::read(paths, arguments.options.to.as_deref(), &judge.program)?;
    if !judge.is_script() && !judge.has_placeholder() && subject.single().is_none() {
        return Err(Status::Usage
            .because("only one file can go to standard input; write {} in the command"));
    }
    let algorithm = match arguments.algorithm {
        Choice::Default => Algorithm::Passes,
        Choice::Ddmin => Algorithm::Flat(Minimizer::Ddmin),
        Choice::Probdd => Algorithm::Flat(Minimizer::ProbDd),
        Choice::Chisel => Algorithm::Flat(Minimizer::Chisel),
        Choice::Hdd => Algorithm::Hierarchical(Minimizer::Ddmin),
        Choice::HddProbdd => Algorithm::Hierarchical(Minimizer::ProbDd),
    };
    let mut without: Vec<&str> = arguments.without.iter().map(String::as_str).collect();
    without.extend(arguments.keep_names.then_some(passes::RENAME));

    let progress = Progress::new(common);
    let mut session = arguments.options.start(subject, judge, &progress, common)?;
    let report = session.search(|search| faultloc_reduce::reduce(search, algorithm, &without))?;
    progress.clear();
    let status = view::status(&report, "reduced");
    match common.format {
        Format::Json => terminal::emit_json(common, &view::json(&report, status))?,
        _ => terminal::emit(
            common,
            &(view::text(&report, common.verbose) + &view::excerpt(&report).unwrap_or_default()),
        )?,
    }
    Ok(status)
}

fn pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).multi_line(true).build()
}

fn list_passes(common: &Common) -> anyhow::Result<Status> {
    let status = Status::Done("listed");
    if common.format == Format::Json {
        let passes: Vec<_> = passes::ALL
            .iter()
            .map(|pass| json!({"name": pass.name, "summary": pass.summary}))
            .collect();
        let object =
            json!({"schema": SCHEMA, "status": status.name(), "complete": true, "passes": passes});
        terminal::emit_json(common, &object)?;
    } else {
        let lines = passes::ALL
            .iter()
            .map(|pass| format!("{:<12}{}\n", pass.name, pass.summary));
        terminal::emit(common, &lines.collect::<String>())?;
    }
    Ok(status)
}
