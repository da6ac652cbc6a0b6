//! From what a failed test printed to its message, its frames and the check that failed.

use std::path::{Component, Path, PathBuf};

use faultloc_core::value::MAX_TEXT;
use faultloc_core::{Failure, Frame, Verdict, trace};
use faultloc_exec::Finished;

/// The most characters of a message that are kept.
const MAX_MESSAGE: usize = 4 * MAX_TEXT;
/// Panics that only pass on an earlier one.
const ECHOES: [&str; 4] = [
    "Any { .. }",
    "a scoped thread panicked",
    "panic in a destructor",
    "cannot unwind",
];

pub struct Paths {
    root: PathBuf,
    mirror: PathBuf,
}

impl Paths {
    pub fn new(root: &Path, mirror: &Path) -> Self {
        Self {
            root: root.to_owned(),
            mirror: mirror.to_owned(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path from the project's root, if it is inside. A backtrace writes `./` for the folder that the test ran in.
    pub fn relative(&self, file: &str, folder: &Path) -> String {
        let mut path = PathBuf::new();
        for part in if file.starts_with("./") {
            folder.join(file)
        } else {
            file.into()
        }
        .components()
        {
            match part {
                Component::ParentDir if path.pop() => {}
                Component::CurDir => {}
                _ => path.push(part),
            }
        }
        let inside = path
            .strip_prefix(&self.mirror)
            .or(path.strip_prefix(&self.root));
        inside.unwrap_or(&path).to_string_lossy().into_owned()
    }
}

/// A doctest has no `folder`. Its own frames are left out, as their lines are not those of any file.
pub fn describe(
    verdict: Verdict,
    finished: &Finished,
    paths: &Paths,
    folder: Option<&Path>,
) -> Failure {
    let panic = panics(&finished.stderr)
        .rfind(|panic| !ECHOES.iter().any(|echo| message(panic).contains(echo)));
    let after = |text: &str, mark: &str| {
        text.rfind(mark)
            .map(|at| message(&format!("\n{}", &text[at..])).to_owned())
    };
    let last_words = || {
        finished
            .stderr
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or_default()
    };
    let text = match verdict {
        Verdict::TimedOut => "the test ran past its limit".to_owned(),
        Verdict::Crashed => {
            let cause = panic.map_or_else(last_words, message);
            format!("the test's process ended with {}\n{cause}", finished.status)
        }
        _ => (after(&finished.stdout, "test did not panic as expected"))
            .or_else(|| after(&finished.stdout, "panic did not contain expected string"))
            .or_else(|| panic.map(|panic| message(panic).to_owned()))
            .or_else(|| after(&finished.stderr, "Error: "))
            .unwrap_or_else(|| {
                format!("the test ended with {}\n{}", finished.status, last_words())
            }),
    };
    let frames = panic.and_then(|panic| trace::parse(&without_message(panic)).into_iter().next());
    let is_shown = |frame: &Frame| {
        let is_standard = frame.file.starts_with("/rustc/") || frame.file.contains("/lib/rustlib/");
        !is_standard
            && frame.line > 0
            && (folder.is_some() || Path::new(&frame.file).starts_with(&paths.mirror))
    };
    let frames = frames
        .into_iter()
        .flat_map(|trace| trace.frames)
        .filter(is_shown);
    let folder = folder.unwrap_or(&paths.root);
    Failure {
        frames: frames
            .map(|frame| Frame {
                file: paths.relative(&frame.file, folder),
                ..frame
            })
            .collect(),
        compared: compared(&text),
        message: text.trim_end().chars().take(MAX_MESSAGE).collect(),
        ..Failure::default()
    }
}

/// Each panic's report, from the line that names its place.
fn panics(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    let starts = output.match_indices("thread '").map(|(at, _)| at);
    let is_heading = |at: &usize| {
        output[*at..]
            .lines()
            .next()
            .is_some_and(|line| line.contains(" panicked at "))
    };
    let bounds: Vec<usize> = starts.filter(is_heading).chain([output.len()]).collect();
    (1..bounds.len()).map(move |at| &output[bounds[at - 1]..bounds[at]])
}

/// What follows a report's first line, up to the notes of the runtime or the harness.
fn message(report: &str) -> &str {
    let text = report.split_once('\n').unwrap_or_default().1;
    let ends = [
        "\nstack backtrace:\n",
        "\nnote: run with `RUST_BACKTRACE",
        "\n\nfailures:\n",
    ];
    ends.iter()
        .fold(text, |text, end| text.split(end).next().unwrap_or(text))
        .trim_end()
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
    let inner = ['"', '\'']
        .iter()
        .find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote))?;
    let (mut plain, mut letters) = (String::new(), inner.chars());
    while let Some(letter) = letters.next() {
        plain.push(
            match (letter, (letter == '\\').then(|| letters.next()).flatten()) {
                (_, Some('n')) => '\n',
                (_, Some('r')) => '\r',
                (_, Some('t')) => '\t',
                (_, Some('0')) => '\0',
                (_, Some('u')) => {
                    let digits: String = letters
                        .by_ref()
                        .skip(1)
                        .take_while(|digit| *digit != '}')
                        .collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                (letter, escaped) => escaped.unwrap_or(letter),
            },
        );
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use faultloc_exec::Status;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn failure(stderr: &str) -> Failure {
        let finished = Finished {
            status: Status::Exited(101),
            stdout: String::new(),
            stderr: stderr.to_owned(),
            duration: Default::default(),
        };
        describe(
            Verdict::Failed,
            &finished,
            &Paths::new(Path::new("/p"), Path::new("/m/p")),
            Some(Path::new("/p/a")),
        )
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
