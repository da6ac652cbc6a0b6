//! From what a failed test printed to its message, its frames and the check that failed.

use std::path::{Path, PathBuf};

use faultloc_core::value::MAX_TEXT;
use faultloc_core::{Failure, Frame, Verdict};
use faultloc_exec::Status;
use faultloc_formats::trace;
use faultloc_harness::without_dots;
use serde::{Deserialize, Serialize};

/// The most characters of a message that are kept.
const MAX_MESSAGE: usize = 4 * MAX_TEXT;
/// Panics that only pass on an earlier one.
const ECHOES: [&str; 4] = [
    "Any { .. }",
    "a scoped thread panicked",
    "panic in a destructor",
    "cannot unwind",
];
/// How libtest's own complaints about a `#[should_panic]` test begin.
const COMPLAINTS: [&str; 2] = [
    "test did not panic as expected",
    "panic did not contain expected string",
];
pub const PAST_LIMIT: &str = "the test ran past its limit";
/// What libtest-mimic puts before the message of a panic.
const QUOTED_PANIC: &str = "test panicked: ";

/// The two places where the compiler may have read the project.
#[derive(Clone, Serialize, Deserialize)]
pub struct Paths {
    pub root: PathBuf,
    pub mirror: PathBuf,
}

/// How one test ended, and what it printed.
pub struct Ending<'a> {
    pub verdict: Verdict,
    /// Of its process.
    pub status: Status,
    /// What its harness has kept for it.
    pub captured: &'a str,
    pub stderr: &'a str,
    pub origin: Origin<'a>,
}

/// Where a test's code is.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// In a test binary, which ran in this folder.
    Binary(&'a Path),
    /// In a comment. The lines of its own frames are not those of any file.
    Doctest,
}

impl Paths {
    /// A path from the project's root, if it is inside. A backtrace writes `./` for the folder that the test ran in.
    pub fn relative(&self, file: &str, folder: &Path) -> String {
        let given = if file.starts_with("./") {
            folder.join(file)
        } else {
            file.into()
        };
        let path = without_dots(&given);
        let inside = path.strip_prefix(&self.mirror);
        let inside = inside.or(path.strip_prefix(&self.root));
        inside.unwrap_or(&path).to_string_lossy().into_owned()
    }
}

impl Ending<'_> {
    /// Nothing, unless the test failed.
    pub fn failure(&self, paths: &Paths) -> Option<Failure> {
        if !self.verdict.fails() {
            return None;
        }
        let is_cause = |panic: &&str| !ECHOES.iter().any(|echo| message(panic).contains(echo));
        let last_cause = |text| panics(text).rfind(is_cause);
        let panic = last_cause(self.captured).or_else(|| last_cause(self.stderr));
        let text = self.message(panic);
        Some(Failure {
            frames: panic.map_or(Vec::new(), |panic| self.frames(panic, paths)),
            compared: compared(&text),
            message: text.trim_end().chars().take(MAX_MESSAGE).collect(),
            ..Failure::default()
        })
    }

    fn message(&self, panic: Option<&str>) -> String {
        let last_words = last_line(self.stderr);
        match self.verdict {
            Verdict::TimedOut => return PAST_LIMIT.to_owned(),
            Verdict::Crashed => {
                let cause = panic.map_or(last_words, message);
                return format!("the test's process ended with {}\n{cause}", self.status);
            }
            _ => {}
        }
        let complaint = COMPLAINTS
            .iter()
            .find_map(|start| from_last(self.captured, start));
        let found = complaint
            .or(panic.map(message))
            .or(self.captured.strip_prefix(QUOTED_PANIC))
            .or_else(|| from_last(self.captured, "Error: "))
            .or_else(|| from_last(self.stderr, "Error: "))
            .or(Some(self.captured.trim()).filter(|text| !text.is_empty()));
        match found {
            Some(text) => text.to_owned(),
            None => format!("the test ended with {}\n{last_words}", self.status),
        }
    }

    fn frames(&self, panic: &str, paths: &Paths) -> Vec<Frame> {
        let Some(trace) = trace::parse(&without_message(panic)).into_iter().next() else {
            return Vec::new();
        };
        let mut frames = Vec::new();
        for frame in trace.frames {
            let folder = match self.origin {
                Origin::Binary(folder) => folder,
                Origin::Doctest if Path::new(&frame.file).starts_with(&paths.mirror) => &paths.root,
                Origin::Doctest => continue,
            };
            let is_standard =
                frame.file.starts_with("/rustc/") || frame.file.contains("/lib/rustlib/");
            if !is_standard && frame.line > 0 {
                let file = paths.relative(&frame.file, folder);
                frames.push(Frame { file, ..frame });
            }
        }
        frames
    }
}

/// One test's last panic, among those of all. libtest names a test's thread after it, and libtest-mimic quotes the
/// panic in what it has `captured`.
pub fn last_panic_of<'a>(stderr: &'a str, test: &str, captured: &str) -> &'a str {
    let heading = format!("thread '{test}'");
    let quoted = captured.strip_prefix(QUOTED_PANIC).map(str::trim_end);
    let is_own = |panic: &&str| panic.starts_with(&heading) || Some(message(panic)) == quoted;
    panics(stderr).rfind(is_own).unwrap_or_default()
}

/// Each panic's report, from the line that names its place.
fn panics(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    let starts = output.match_indices("thread '").map(|(start, _)| start);
    let is_heading = |start: &usize| {
        let line = output[*start..].lines().next();
        line.is_some_and(|line| line.contains(" panicked at "))
    };
    let bounds: Vec<usize> = starts.filter(is_heading).chain([output.len()]).collect();
    (1..bounds.len()).map(move |next| &output[bounds[next - 1]..bounds[next]])
}

/// What follows a report's first line.
fn message(report: &str) -> &str {
    before_notes(report.split_once('\n').unwrap_or_default().1)
}

/// The last message in `text` that begins with `start`.
fn from_last<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    Some(before_notes(&text[text.rfind(start)?..]))
}

/// Without what the runtime or the harness has added.
fn before_notes(mut text: &str) -> &str {
    let notes = [
        "\nstack backtrace:\n",
        "\nnote: run with `RUST_BACKTRACE",
        "\n\nfailures:\n",
    ];
    for note in notes {
        text = text.split(note).next().unwrap_or(text);
    }
    text.trim_end()
}

fn last_line(text: &str) -> &str {
    text.trim_end().lines().next_back().unwrap_or_default()
}

/// A message may itself look like a trace.
fn without_message(report: &str) -> String {
    let frames = report
        .rfind("\nstack backtrace:\n")
        .map_or("", |at| &report[at..]);
    format!(
        "{}\npanic{frames}",
        report.lines().next().unwrap_or_default()
    )
}

fn compared(message: &str) -> Option<(String, String)> {
    let (left, right) = message
        .rsplit_once("\n  left: ")?
        .1
        .split_once("\n right: ")?;
    let plain = |text: &str| {
        unquoted(text)
            .unwrap_or_else(|| text.to_owned())
            .chars()
            .take(MAX_TEXT)
            .collect()
    };
    Some((plain(left), plain(right.lines().next().unwrap_or_default())))
}

/// The characters of a string or a `char` that `Debug` printed.
fn unquoted(text: &str) -> Option<String> {
    let between = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    let mut letters = between('"').or(between('\''))?.chars();
    let mut plain = String::new();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            plain.push(letter);
            continue;
        }
        plain.push(match letters.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            'u' => {
                let digits = letters.by_ref().skip(1).take_while(|digit| *digit != '}');
                char::from_u32(u32::from_str_radix(&digits.collect::<String>(), 16).ok()?)?
            }
            escaped => escaped,
        });
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn failure(stderr: &str) -> Failure {
        let ending = Ending {
            verdict: Verdict::Failed,
            status: Status::Exited(101),
            captured: "",
            stderr,
            origin: Origin::Binary(Path::new("/p/a")),
        };
        let paths = Paths {
            root: "/p".into(),
            mirror: "/m/p".into(),
        };
        ending.failure(&paths).unwrap()
    }

    #[test]
    fn a_threads_panic_is_preferred_to_the_join_that_passes_it_on() {
        let found = failure(
            "thread '<unnamed>' (7) panicked at a/src/lib.rs:3:5:\nboom\nstack backtrace:\n   \
             0: core::panicking::panic_fmt\n  at /rustc/1/library/core/src/panicking.rs:80:14\n   \
             1: f\n  at /m/p/a/src/lib.rs:3:5\n   2: t\n  at ./tests/../tests/t.rs:9:1\n\n\
             thread 't' (6) panicked at a/tests/t.rs:9:9:\ncalled `Result::unwrap()` on an `Err` value: Any { .. }\n",
        );
        let frames: Vec<_> = found
            .frames
            .iter()
            .map(|frame| (frame.file.as_str(), frame.line))
            .collect();
        assert_eq!(
            (found.message.as_str(), frames),
            ("boom", vec![("a/src/lib.rs", 3), ("a/tests/t.rs", 9)])
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn compared_strings_come_back_as_they_were(left in any::<String>(), right in "[\n\0\t\"\\\\é]*") {
            let report = format!("thread 't' panicked at t.rs:1:1:\nfailed\n  left: {left:?}\n right: {right:?}\n");
            prop_assert_eq!(failure(&report).compared, Some((left, right)));
        }
    }
}
