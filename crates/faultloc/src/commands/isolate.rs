//! `faultloc isolate`: the edits since a good version that cause the failure.

use std::io::IsTerminal;

use clap::Args;
use faultloc_core::text::count;
use faultloc_engine::selection::Globs;
use faultloc_engine::{Config, Isolation, Session};
use faultloc_formats::answer::Tests;
use faultloc_versions::changes::Changes;
use serde_json::{Value, json};

use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status};
use crate::progress::Progress;
use crate::sessions::on_any_command;
use crate::terminal;
use crate::testing::Testing;

/// Find the edits since a good version that cause the failure
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc isolate --good main
  faultloc isolate --good HEAD~20 -- cargo test | git apply -R")]
pub struct Arguments {
    /// A version that worked: a git revision or a folder
    #[arg(long, value_name = "REV|DIR")]
    good: String,
    #[command(flatten)]
    testing: Testing,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let mut config = arguments.testing.config(Globs::default(), common)?;
    config.analysis.good = Some(arguments.good);

    let progress = Progress::new(common);
    let sessions = on_any_command(&progress, common)?;
    let isolate = |config: &Config| Session::isolate(config, &progress, sessions.cancel);
    let isolation = sessions.on_first_failure(&mut config, isolate, |found| &found.run)?;
    progress.clear();

    for warning in &isolation.run.warnings {
        terminal::warn(common, &warning.text);
    }
    let status = if common.cancel.is_cancelled() {
        Status::Interrupted
    } else {
        Status::Done("isolated")
    };
    terminal::prepare_output(common, &isolation.run)?;
    if common.format == Format::Json {
        terminal::emit_json(common, &to_json(&isolation, status))?;
    } else {
        terminal::note(common, &summary(&isolation));
        print_patch(&isolation, common)?;
    }
    Ok(status)
}

fn summary(isolation: &Isolation) -> String {
    let found = &isolation.found;
    let mut text = format!(
        "Reversing {} of {} fixes {} ({}).",
        found.edits.len(),
        count(isolation.changes.edits.len(), "changed line"),
        count(isolation.tests.len(), "failing test"),
        count(found.runs, "run")
    );
    if !found.is_minimal {
        text += " The search was cut short, so fewer may do.";
    }
    text
}

/// A patch must keep every byte, but a terminal must not be steered by them.
fn print_patch(isolation: &Isolation, common: &Common) -> anyhow::Result<()> {
    let mut patch = isolation.changes.patch(&isolation.found.edits);
    if common.output.is_none() && std::io::stdout().is_terminal() {
        patch = terminal::plain(&patch.replace("\r\n", "\n")).into_owned();
    }
    terminal::write(common, |out| out.write_all(patch.as_bytes()))
}

fn to_json(isolation: &Isolation, status: Status) -> Value {
    let Isolation {
        run,
        changes,
        tests,
        found,
    } = isolation;
    let hunk_of = |edit: &usize| changes.edits[*edit].hunk;
    let hunks = found
        .edits
        .chunk_by(|first, second| hunk_of(first) == hunk_of(second));
    json!({
        "schema": SCHEMA,
        "status": status.name(),
        "complete": found.is_minimal,
        "tests": Tests::of(run),
        "failing": Vec::from_iter(tests.iter().map(|test| &test.id)),
        "changes": Vec::from_iter(hunks.map(|edits| hunk_to_json(changes, edits))),
        "patch": changes.patch(&found.edits),
        "runs": found.runs,
        "warnings": run.warnings,
    })
}

fn hunk_to_json(changes: &Changes, edits: &[usize]) -> Value {
    let first = edits[0];
    json!({
        "file": changes.files[changes.edits[first].file].path,
        "line": changes.lines(first).0,
        "end_line": edits.iter().map(|&edit| changes.lines(edit).1).max(),
        "diff": changes.patch(edits),
    })
}
