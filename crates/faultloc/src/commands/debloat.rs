//! `faultloc debloat`: strips a program to what its test needs.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use faultloc_engine::debloat::measure_coverage;
use faultloc_reduce::Input;
use faultloc_reduce::debloat::{Debloater, census};
use faultloc_reduce::lists::Minimizer;
use faultloc_reduce::session::{Judge, Subject};
use faultloc_reduce::tree::MAX_PARSED_BYTES;
use serde_json::json;

use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::progress::Progress;
use crate::reduction::Options;
use crate::terminal::{self, plain};
use crate::view::reduction as view;

const VALIDATION_LIMIT: Duration = Duration::from_secs(3600);

/// Strip a program to what a test needs
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc debloat ./wanted.sh gzip.c
  faultloc debloat --aggressive --validate ./more.sh --to small.c ./wanted.sh gzip.c")]
pub struct Arguments {
    /// A script that is run in a fresh folder with the candidate, builds it, and exits 0 if the wanted features work
    test: PathBuf,
    /// The program's files or folders
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Also remove checks, error handling and initializations, and put no stops in removed paths
    #[arg(long)]
    aggressive: bool,
    /// A second script, to run on the result
    #[arg(long, value_name = "SCRIPT")]
    validate: Option<PathBuf>,
    /// Show what went as a diff
    #[arg(long)]
    diff: bool,
    /// The order of the search
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    algorithm: Choice,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Choice {
    #[default]
    Chisel,
    Ddmin,
    Probdd,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let (judge, validator) = (
        Judge::script(&arguments.test)?,
        arguments
            .validate
            .as_deref()
            .map(Judge::script)
            .transpose()?,
    );
    if validator
        .as_ref()
        .is_some_and(|validator| which::which(&validator.program).is_err())
    {
        return Err(Status::Usage.because(
            "--validate names no script that can be run; check its name and `chmod +x` it",
        ));
    }
    let subject = Subject::read(
        &arguments.files,
        arguments.options.to.as_deref(),
        &judge.program,
    )?;
    let original = subject.original.clone();
    anyhow::ensure!(
        original.text().len() <= MAX_PARSED_BYTES,
        "the program is larger than the limit of 8 MiB"
    );
    if census(&original) == (0, 0) {
        return Err(Status::Usage.because(
            "no file is a program in a language that faultloc parses; try `faultloc reduce`",
        ));
    }
    let minimizer = match arguments.algorithm {
        Choice::Chisel => Minimizer::Chisel,
        Choice::Ddmin => Minimizer::Ddmin,
        Choice::Probdd => Minimizer::ProbDd,
    };
    let progress = Progress::new(common);
    let mut session = arguments.options.start(subject, judge, &progress, common)?;
    let debloater = Debloater {
        minimizer,
        aggressive: arguments.aggressive,
        coverage: measure_coverage(&mut session)?,
    };
    let report = session.search(|search| debloater.run(search))?;
    progress.clear();
    let (status, [before, after]) = (
        view::status(&report, "debloated"),
        [&original, &report.result].map(census),
    );
    let validator = validator.filter(|_| status != Status::Interrupted);
    let validation = validator
        .map(|validator| session.validate(&validator, &report.result, VALIDATION_LIMIT))
        .transpose()?;
    let validation = validation.map(|call| (call.finished.status.success(), call.output()));
    let diff = arguments.diff.then(|| diff(&original, &report.result));

    if common.format == Format::Json {
        let mut object = view::json(&report, status);
        for (name, (functions, statements)) in [("before", before), ("after", after)] {
            (object[name]["functions"], object[name]["statements"]) =
                (functions.into(), statements.into());
        }
        object["validation"] =
            json!(validation.map(|(passed, output)| json!({"passed": passed, "output": output})));
        object["diff"] = json!(diff);
        terminal::emit_json(common, &object)?;
        return Ok(status);
    }
    let mut text = view::text(&report, common.verbose);
    _ = writeln!(
        text,
        "Functions: from {} to {}. Statements: from {} to {}.",
        before.0, after.0, before.1, after.1
    );
    match validation {
        Some((true, _)) => text += "The result passes the validation.\n",
        Some((false, output)) => {
            let lines: Vec<&str> = output.lines().collect();
            let last = lines[lines.len().saturating_sub(10)..].join("\n");
            _ = writeln!(
                text,
                "The result FAILS the validation. Add its cases to the test, and start again from the original.\n{}",
                plain(&last)
            );
        }
        None => {}
    }
    terminal::emit(
        common,
        &(text + &plain(&diff.unwrap_or_default().replace("\r\n", "\n"))),
    )?;
    Ok(status)
}

fn diff(before: &Input, after: &Input) -> String {
    let of_file = |(name, old): (&str, &[u8]), new: &[u8]| {
        let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));
        similar::TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header(&format!("a/{name}"), &format!("b/{name}"))
            .to_string()
    };
    before
        .files()
        .zip(after.files())
        .map(|(old, (_, new))| of_file(old, new))
        .collect()
}
