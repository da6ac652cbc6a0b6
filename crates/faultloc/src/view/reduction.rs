//! What a reduction prints at its end.

use std::fmt::Write;

use faultloc_core::text::count;
use faultloc_reduce::session::{Ending, Report};
use faultloc_reduce::{Size, Tally};
use serde_json::{Value, json};

use crate::outcome::{SCHEMA, Status};
use crate::terminal::{BOLD, DIM, plain};

/// A result of at most this many bytes and lines is shown.
const SHORT: (usize, usize) = (2000, 40);

pub fn status(report: &Report, done: &'static str) -> Status {
    if report.ending == Ending::Interrupted {
        Status::Interrupted
    } else {
        Status::Done(done)
    }
}

pub fn json(report: &Report, status: Status) -> Value {
    let size = |size: Size| json!({"bytes": size.bytes, "nonspace_bytes": size.solid});
    let pass = |(name, own): (_, &Tally)| json!({"name": name, "calls": own.calls, "bytes_removed": own.bytes});
    json!({
        "schema": SCHEMA,
        "status": status.name(),
        "complete": !matches!(report.ending, Ending::Budget | Ending::Interrupted),
        "ended": report.ending,
        "before": size(report.before),
        "after": size(report.result.size()),
        "calls": report.calls,
        "signature": report.signature,
        "paths": report.paths,
        "originals": report.originals,
        "passes": report.passes.iter().map(pass).collect::<Vec<_>>(),
        "warnings": report.warnings,
    })
}

pub fn text(report: &Report, verbose: bool) -> String {
    let (before, after) = (
        report.before.bytes,
        count(report.result.text().len(), "byte"),
    );
    let (paths, calls) = (report.paths.join(", "), count(report.calls, "call"));
    let mut text = format!(
        "{BOLD}{}{BOLD:#}: from {before} to {after} in {calls}",
        plain(&paths)
    );
    _ = writeln!(text, " ({:.1} s)", report.time.as_secs_f64());
    if let Some(signature) = &report.signature {
        _ = writeln!(text, "The failure: {}", plain(&signature.to_string()));
    }
    if !report.originals.is_empty() {
        _ = writeln!(
            text,
            "The original is kept as {}.",
            plain(&report.originals.join(", "))
        );
    }
    text += match report.ending {
        Ending::Finished => "",
        Ending::MaxCalls => "--max-calls ended the work. Run again on the result to carry on.\n",
        Ending::Budget => "--budget ended the work. Run again on the result to carry on.\n",
        Ending::Interrupted => "Interrupted. Run again on the result to carry on.\n",
        Ending::Flaky => {
            "A smaller version stopped passing the test, so this is the last one that passed twice.\n"
        }
    };
    for (name, Tally { calls, bytes }) in report.passes.iter().filter(|_| verbose) {
        _ = writeln!(
            text,
            "{DIM}  {name:<12}{calls:>6} calls{bytes:>10} bytes{DIM:#}"
        );
    }
    text
}

/// The result itself, if it is short and is text.
pub fn excerpt(report: &Report) -> Option<String> {
    let whole = str::from_utf8(report.result.text()).ok()?;
    let mut text = String::new();
    for (name, bytes) in report
        .result
        .files()
        .filter(|(_, bytes)| !bytes.is_empty() && whole.len() <= SHORT.0)
    {
        if report.result.files().count() > 1 {
            _ = write!(text, "\n{BOLD}{}{BOLD:#}", plain(name));
        }
        _ = writeln!(
            text,
            "\n{}",
            plain(
                String::from_utf8_lossy(bytes)
                    .replace("\r\n", "\n")
                    .trim_end_matches('\n')
            )
        );
    }
    (whole.lines().count() <= SHORT.1).then_some(text)
}
