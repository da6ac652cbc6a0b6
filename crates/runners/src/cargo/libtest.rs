//! The command line and the output of libtest, which rustdoc and harnesses such as libtest-mimic share.

use faultloc_core::Verdict;
use faultloc_exec::Status;

/// What may follow a test's name where it is announced.
const MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];
const SUMMARY: &str = "\ntest result: ";

/// What the user asked of a harness. How results are shown is left out, as we read them.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    pub filters: Vec<String>,
    /// `--skip` and `--exact`.
    narrowing: Vec<String>,
    /// What also matters to a single test, such as `--ignored`.
    pub running: Vec<String>,
    threads: Option<String>,
}

impl Options {
    pub fn parse<S: AsRef<str>>(words: &[S]) -> Self {
        let mut options = Self::default();
        let mut words = words.iter().map(S::as_ref);
        while let Some(word) = words.next() {
            let (name, attached) = match word.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (word, None),
            };
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match name {
                "--test-threads" => options.threads = Some(value().to_owned()),
                "--skip" => options.narrowing.push(format!("--skip={}", value())),
                "--exact" => options.narrowing.push(word.to_owned()),
                "-Z" => options.running.push(format!("-Z{}", value())),
                "--shuffle-seed" => options.running.push(format!("{name}={}", value())),
                "--format" | "--color" | "--logfile" => _ = value(),
                "-q" | "--quiet" | "--show-output" | "--fail-fast" => {}
                _ if word.starts_with('-') => options.running.push(word.to_owned()),
                _ => options.filters.push(word.to_owned()),
            }
        }
        options
    }

    /// The arguments for the tests that the user chose.
    pub fn for_chosen(&self) -> Vec<String> {
        [&self.filters[..], &self.narrowing, &self.running].concat()
    }

    /// The arguments for just these tests.
    pub fn for_named<S: AsRef<str>>(&self, names: &[S]) -> Vec<String> {
        let mut words = vec!["--exact".to_owned()];
        words.extend(names.iter().map(|name| name.as_ref().to_owned()));
        words.extend_from_slice(&self.running);
        words
    }

    /// The arguments that list the tests that the user chose.
    pub fn for_listing(&self) -> Vec<String> {
        let listing = ["--list", "--format", "terse"].map(str::to_owned);
        [&listing[..], &self.for_chosen()].concat()
    }

    pub fn threads_argument(&self) -> Option<String> {
        let threads = self.threads.as_ref()?;
        Some(format!("--test-threads={threads}"))
    }

    /// How many tests may run at once, if the user has said. `variable` is the value of `RUST_TEST_THREADS`.
    pub fn threads(&self, variable: Option<&str>) -> Option<usize> {
        self.threads.as_deref().or(variable)?.parse().ok()
    }
}

/// The name in a line of a list of tests.
pub fn listed(line: &str) -> Option<&str> {
    let (name, kind) = line.rsplit_once(": ")?;
    matches!(kind, "test" | "bench" | "benchmark").then(|| without_kind(name))
}

/// libtest-mimic may put a `[kind]` before a name.
pub fn without_kind(title: &str) -> &str {
    match title
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
    {
        Some((_, name)) => name.trim(),
        None => title.trim(),
    }
}

/// The count in `running 3 tests`.
pub fn started(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| rest.starts_with("test"))
}

/// The name in `test NAME ... REST`, and the rest. What a test has printed may come before it, so only a name
/// that `is_known` is believed.
pub fn announced(line: &str, is_known: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    for (end, dots) in line.match_indices(" ... ") {
        for (start, word) in line[..end].match_indices("test ") {
            let title = without_kind(&line[start + word.len()..end]);
            let name = MODES.iter().find_map(|mode| title.strip_suffix(mode));
            let name = name.unwrap_or(title).trim_end();
            if is_known(name) {
                return Some((name, &line[end + dots.len()..]));
            }
        }
    }
    None
}

/// The verdict that ends an announcement. With `--nocapture`, what the test prints comes between them.
pub fn result(text: &str) -> Option<Verdict> {
    let text = match text.rsplit_once(" <") {
        Some((before_time, _)) if text.ends_with("s>") => before_time,
        _ => text,
    };
    if text == "ignored" || text.starts_with("ignored, ") {
        Some(Verdict::Skipped)
    } else if text.ends_with("FAILED") || text.starts_with("FAILED (") {
        Some(Verdict::Failed)
    } else if text.ends_with("ok") || text.starts_with("bench:") {
        Some(Verdict::Passed)
    } else {
        None
    }
}

/// The verdict of a process that ran one test. If it began as libtest does but has no summary, it ended early.
pub fn verdict(status: Status, stdout: &str) -> Verdict {
    let has_started = stdout.lines().any(|line| started(line).is_some());
    let summary = stdout.rsplit_once(SUMMARY).map_or("", |(_, text)| text);
    match status {
        Status::Exited(0) if summary.starts_with("ok. 0 passed") => Verdict::Skipped,
        Status::Exited(0) if summary.starts_with("ok.") => Verdict::Passed,
        Status::Exited(1..) if summary.starts_with("FAILED.") => Verdict::Failed,
        Status::Exited(_) if has_started => Verdict::Crashed,
        _ => verdict_by_status(status),
    }
}

/// The verdict of a process that is a test by itself.
pub fn verdict_by_status(status: Status) -> Verdict {
    match status {
        Status::Exited(0) => Verdict::Passed,
        Status::Exited(_) => Verdict::Failed,
        Status::TimedOut => Verdict::TimedOut,
        Status::Signalled(_) | Status::Interrupted => Verdict::Crashed,
    }
}

/// The tests that a run's last lines name as failed, or nothing if it ended before those.
pub fn failures(stdout: &str) -> Option<Vec<&str>> {
    let (before, summary) = stdout.rsplit_once(SUMMARY)?;
    let names = match before.rsplit_once("\nfailures:\n") {
        Some((_, names)) if summary.starts_with("FAILED") => names,
        _ => "",
    };
    let names = names.lines().filter_map(|line| line.strip_prefix("    "));
    Some(names.collect())
}

/// What a run has captured of one failed test.
pub fn captured<'a>(stdout: &'a str, name: &str) -> &'a str {
    let headings = [
        format!("---- {name} stdout ----\n"),
        format!("---- {name} ----\n"),
    ];
    let mut sections = headings.iter().filter_map(|own| stdout.split_once(own));
    let (_, mut section) = sections.next().unwrap_or_default();
    for end in ["\n---- ", "\nfailures:\n"] {
        section = section.split(end).next().unwrap_or(section);
    }
    section
}

/// The same for a run that may have crashed. Then libtest prints what it has captured, with no heading.
pub fn printed_by<'a>(stdout: &'a str, name: &str, verdict: Verdict) -> &'a str {
    match verdict {
        Verdict::Crashed => stdout,
        _ => captured(stdout, name),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::kind::words;

    #[test]
    fn filters_are_kept_and_styles_are_not() {
        let line = "a --skip b --format json -q --ignored --test-threads 1 --exact";
        let options = Options::parse(&words(line));
        assert_eq!(options.for_chosen(), words("a --skip=b --exact --ignored"));
        assert_eq!(options.for_named(&["c"]), words("--exact c --ignored"));
        assert_eq!(options.threads(Some("4")), Some(1));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_a_test_prints_cannot_pass_for_the_summary(
            printed in "(\ntest result: ok. 1 passed|\nfailures:\n|    other\n|.){0,8}"
        ) {
            let stdout = format!("{printed}\nfailures:\n    a::b\n\ntest result: FAILED. 0 passed; 1 failed");
            prop_assert_eq!(failures(&stdout), Some(vec!["a::b"]));
            prop_assert_eq!(verdict(Status::Exited(101), &stdout), Verdict::Failed);
        }

        #[test]
        fn an_announcement_is_found_after_other_output(
            printed in "(test | \\.\\.\\. |é|x){0,6}",
            title in "(\\[kind\\]  ?)?a::b( - should panic)? {0,3}",
        ) {
            let line = format!("{printed}test {title} ... FAILED");
            prop_assert_eq!(announced(&line, |name| name == "a::b"), Some(("a::b", "FAILED")));
        }
    }
}
