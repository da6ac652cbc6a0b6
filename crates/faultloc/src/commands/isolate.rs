//! `faultloc isolate`: the edits since a good version that cause the failure.

use std::io::IsTerminal;

use clap::Args;
use faultloc_core::text::count;
use faultloc_evidence::changes::Changes;
use faultloc_evidence::isolate::{isolate, regressions};
use faultloc_exec::interrupted;
use faultloc_formats::answer::Tests;
use serde_json::{Value, json};

use crate::inquiry::{self, Inquiry};
use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status, stop};
use crate::project::Project;
use crate::selection::Globs;
use crate::testing::Testing;
use crate::{settings, terminal};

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

pub fn run(mut arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let mut globs = Globs::default();
    settings::apply(&mut arguments.testing, &mut globs)?;
    let project = Project::find(&arguments.testing, common)?;
    let changes = inquiry::changes(&arguments.good, &project.invocation.root)?;
    let mut inquiry = Inquiry::start(project, &globs.selection()?, &arguments.testing, common)?;
    if interrupted().is_some() {
        return Err(
            Status::Interrupted.because("Interrupted before there was anything to isolate.")
        );
    } else if inquiry.run.failing().is_empty() {
        return Err(Status::Nothing("no-failures")
            .because("No test fails, so there is nothing to isolate."));
    }
    let (tests, found) = (inquiry.with_terms(inquiry.deadline(), |runner, run, terms| {
        let tests = regressions(runner, run, &changes.good(), terms)?;
        isolate(runner, run, &changes, &tests, terms).map(|found| (tests, found))
    }))
    .map_err(stop)?;
    inquiry.bar.finish_and_clear();
    let (run, status) = (
        &inquiry.run,
        if interrupted().is_some() {
            Status::Interrupted
        } else {
            Status::Done("isolated")
        },
    );
    run.warnings
        .iter()
        .for_each(|warning| terminal::warn(common, &warning.text));
    let hunks = Vec::from_iter(
        found
            .edits
            .chunk_by(|&a, &b| changes.edits[a].hunk == changes.edits[b].hunk),
    );
    if common.format == Format::Json {
        let object = json!({
            "schema": SCHEMA, "status": status.name(), "complete": found.is_minimal, "tests": Tests::of(run),
            "failing": Vec::from_iter(tests.iter().map(|test| &test.id)),
            "changes": Vec::from_iter(hunks.iter().map(|edits| entry(&changes, edits))),
            "patch": changes.patch(&found.edits), "runs": found.runs, "warnings": run.warnings,
        });
        return terminal::emit_json(common, &object).map(|()| status);
    }
    let (some, all) = (
        found.edits.len(),
        count(changes.edits.len(), "changed line"),
    );
    let rest = if found.is_minimal {
        ""
    } else {
        " The search was cut short, so fewer may do."
    };
    let (tests, runs) = (count(tests.len(), "failing test"), count(found.runs, "run"));
    terminal::note(
        common,
        &format!("Reversing {some} of {all} mends {tests} ({runs}).{rest}"),
    );
    // A patch must keep every byte, but a terminal must not be steered by them.
    let patch = changes.patch(&found.edits);
    let is_shown = common.output.is_none() && std::io::stdout().is_terminal();
    let patch = if is_shown {
        terminal::plain(&patch.replace("\r\n", "\n")).into_owned()
    } else {
        patch
    };
    terminal::write(common, |out| out.write_all(patch.as_bytes())).map(|()| status)
}

fn entry(changes: &Changes, edits: &[usize]) -> Value {
    let (first, last) = (edits[0], edits[edits.len() - 1]);
    let (line, end_line) = (
        changes.lines(first).0,
        edits.iter().map(|&edit| changes.lines(edit).1).max(),
    );
    json!({"file": changes.files[changes.edits[last].file].path, "line": line, "end_line": end_line, "diff": changes.patch(edits)})
}
