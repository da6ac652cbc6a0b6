//! A test and what became of it.

use std::path::Path;
use std::time::Duration;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::TestId;
use crate::text::brief;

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

impl Frame {
    /// Whether both are at one line of one file. A trace may give only the end of a file's path,
    /// and a path outside the project may pass through a scratch folder, so there the name must do.
    fn is_at(&self, other: &Self) -> bool {
        let own = Path::new(&self.file);
        let theirs = Path::new(&other.file);
        let is_same_file = if own.is_absolute() || theirs.is_absolute() {
            own.file_name() == theirs.file_name()
        } else {
            own.ends_with(theirs) || theirs.ends_with(own)
        };
        self.line == other.line && is_same_file
    }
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
            ([only], trace) | (trace, [only]) => trace.iter().any(|frame| frame.is_at(only)),
            ([a, ..], [b, ..]) => a.is_at(b),
        };
        kind(self) == kind(other) && is_same_place
    }

    /// The headline in about `width` characters, and the two compared values unless it shows them.
    pub fn summary(&self, width: usize) -> String {
        let headline = brief(self.headline(), width);
        let Some((left, right)) = &self.compared else {
            return headline;
        };
        if headline.contains(left) && headline.contains(right) {
            return headline;
        }
        let [left, right] = [left, right].map(|value| brief(value, width / 2));
        format!("{headline} ({left} vs {right})")
    }

    /// The first line of the message.
    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure_in(file: &str) -> Failure {
        Failure {
            message: "KeyError: 1".to_owned(),
            frames: vec![Frame {
                file: file.to_owned(),
                line: 7,
                ..Frame::default()
            }],
            ..Failure::default()
        }
    }

    #[test]
    fn the_same_line_of_another_file_is_another_failure() {
        let failure = failure_in("shop/cart.py");
        assert!(failure.is_like(&failure_in("shop/cart.py")));
        assert!(failure.is_like(&failure_in("cart.py")));
        assert!(!failure.is_like(&failure_in("shop/tax.py")));
        assert!(!failure.is_like(&failure_in("web/cart.py")));
    }

    #[test]
    fn a_summary_shows_the_compared_values_once() {
        let summary = |message: &str| {
            let failure = Failure {
                message: message.to_owned(),
                compared: Some(("3000".to_owned(), "4500".to_owned())),
                ..Failure::default()
            };
            failure.summary(80)
        };
        assert_eq!(
            summary("not equal\n left: 3000"),
            "not equal (3000 vs 4500)"
        );
        assert_eq!(summary("assert 3000 == 4500"), "assert 3000 == 4500");
    }
}
