//! What a reduction prints at its end.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use faultloc_core::Warning;
use faultloc_core::text::count;
use faultloc_reduce::{Input, Size, Tally};
use serde::Serialize;
use serde_json::{Value, json};

use super::signature::Signature;
use crate::outcome::{SCHEMA, Status};
use crate::terminal::{BOLD, DIM, plain};

/// A result of at most this many bytes and lines is shown.
const SHORT: (usize, usize) = (2000, 40);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    MaxCalls,
    Budget,
    Flaky,
    Interrupted,
}

pub struct Report {
    pub(super) ending: Ending,
    pub(super) before: Size,
    pub result: Input,
    pub(super) calls: usize,
    pub(super) time: Duration,
    pub(super) signature: Option<Signature>,
    pub(super) paths: Vec<String>,
    pub(super) originals: Vec<String>,
    pub(super) passes: BTreeMap<&'static str, Tally>,
    pub(super) warnings: Vec<Warning>,
}

impl Report {
    pub fn status(&self, done: &'static str) -> Status {
        if self.ending == Ending::Interrupted {
            Status::Interrupted
        } else {
            Status::Done(done)
        }
    }

    pub fn json(&self, status: Status) -> Value {
        let size = |size: Size| json!({"bytes": size.bytes, "nonspace_bytes": size.solid});
        let pass = |(name, own): (_, &Tally)| json!({"name": name, "calls": own.calls, "bytes_removed": own.bytes});
        json!({
            "schema": SCHEMA,
            "status": status.name(),
            "complete": !matches!(self.ending, Ending::Budget | Ending::Interrupted),
            "ended": self.ending,
            "before": size(self.before),
            "after": size(self.result.size()),
            "calls": self.calls,
            "signature": self.signature,
            "paths": self.paths,
            "originals": self.originals,
            "passes": self.passes.iter().map(pass).collect::<Vec<_>>(),
            "warnings": self.warnings,
        })
    }

    pub fn text(&self, verbose: bool) -> String {
        let (before, after) = (self.before.bytes, count(self.result.text().len(), "byte"));
        let (paths, calls) = (self.paths.join(", "), count(self.calls, "call"));
        let mut text = format!(
            "{BOLD}{}{BOLD:#}: from {before} to {after} in {calls}",
            plain(&paths)
        );
        _ = writeln!(text, " ({:.1} s)", self.time.as_secs_f64());
        if let Some(signature) = &self.signature {
            _ = writeln!(text, "The failure: {}", plain(&signature.to_string()));
        }
        if !self.originals.is_empty() {
            _ = writeln!(
                text,
                "The original is kept as {}.",
                plain(&self.originals.join(", "))
            );
        }
        text += match self.ending {
            Ending::Finished => "",
            Ending::MaxCalls => {
                "--max-calls ended the work. Run again on the result to carry on.\n"
            }
            Ending::Budget => "--budget ended the work. Run again on the result to carry on.\n",
            Ending::Interrupted => "Interrupted. Run again on the result to carry on.\n",
            Ending::Flaky => {
                "A smaller version stopped passing the test, so this is the last one that passed twice.\n"
            }
        };
        for (name, Tally { calls, bytes }) in self.passes.iter().filter(|_| verbose) {
            _ = writeln!(
                text,
                "{DIM}  {name:<12}{calls:>6} calls{bytes:>10} bytes{DIM:#}"
            );
        }
        text
    }

    /// The result itself, if it is short and is text.
    pub fn excerpt(&self) -> Option<String> {
        let whole = str::from_utf8(self.result.text()).ok()?;
        let mut text = String::new();
        for (name, bytes) in self
            .result
            .files()
            .filter(|(_, bytes)| !bytes.is_empty() && whole.len() <= SHORT.0)
        {
            if self.result.files().count() > 1 {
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
}
