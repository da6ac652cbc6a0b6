//! A test and what became of it.

use std::time::Duration;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::TestId;

/// A position in a run's list of tests.
pub type TestIndex = u32;

/// The most tests that one run may hold.
pub const MAX_TESTS: usize = 1_000_000;
/// The most pairs of a test and an element that it executes.
pub const MAX_HITS: u64 = 2_000_000_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    /// The id that its runner gives it.
    pub id: TestId,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub duration: Duration,
    /// The elements that it executed.
    pub covered: RoaringBitmap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    #[default]
    Passed,
    Failed,
    /// Its process ended while it ran.
    Crashed,
    TimedOut,
    /// Skipped, ignored by its runner, or an expected failure.
    Skipped,
    /// It failed, and passed when repeated.
    Flaky,
    /// It failed, but the user asked about other failures.
    Ignored,
}

impl Verdict {
    /// Whether this is a failure to explain.
    pub fn fails(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed | Self::TimedOut)
    }

    pub fn passes(self) -> bool {
        self == Self::Passed
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// The kind of error and its text.
    pub message: String,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// The source of the check that failed.
    pub assertion: Option<String>,
    /// The two values that the check compared, as the probe renders values. Either may be the expected one.
    pub compared: Option<(String, String)>,
    /// The test's parameters, each with its value as source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<(String, String)>,
    /// As source, the call of the helper in which the check failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// Relative to the project's root where it is inside the project; otherwise as the trace gives it.
    pub file: String,
    pub line: u32,
    pub function: String,
}

impl Failure {
    /// The same kind of error at the same place. The rest of a message may hold addresses, times and paths.
    pub fn is_like(&self, other: &Self) -> bool {
        let kind = |failure: &Self| {
            failure
                .message
                .split([':', '\n'])
                .next()
                .unwrap_or_default()
                .replace(char::is_numeric, "")
        };
        let is_same_place = match (&self.frames[..], &other.frames[..]) {
            ([], _) | (_, []) => true,
            // With no backtrace, Rust names only the caller of a `#[track_caller]` function that panics.
            ([only], trace) | (trace, [only]) => trace.iter().any(|frame| frame.line == only.line),
            ([a, ..], [b, ..]) => a.line == b.line,
        };
        kind(self) == kind(other) && is_same_place
    }

    /// The first line of the message.
    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}
