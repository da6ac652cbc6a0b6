//! One test binary: how to list and run its tests, and how to read what it prints.

use std::path::Path;
use std::process::Command;

use faultloc_core::Verdict;
use faultloc_exec::{Finished, Status};

use super::shim::{Call, custom_mark};

pub struct Harness {
    call: Call,
    /// How many of the call's words start the binary: it, after the user's own runner.
    program: usize,
    /// The option that has cargo build it.
    pub selector: String,
    /// It has a `main` of its own, so it is one test.
    pub custom: bool,
    pub options: Options,
}

/// What the user asked of libtest. How results are shown is left out, as we read them.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// The filters, `--skip` and `--exact`.
    pub choosing: Vec<String>,
    /// What also matters to a single test, such as `--ignored`.
    pub running: Vec<String>,
    pub threads: Option<String>,
}

impl Options {
    pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut options, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let (name, attached) = word
                .split_once('=')
                .map_or((word, None), |(name, value)| (name, Some(value)));
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match name {
                "--test-threads" => options.threads = Some(value().to_owned()),
                "--skip" => options.choosing.push(format!("--skip={}", value())),
                "-Z" => options.running.push(format!("-Z{}", value())),
                "--format" | "--color" | "--logfile" | "--shuffle-seed" => _ = value(),
                "-q" | "--quiet" | "--nocapture" | "--no-capture" | "--show-output"
                | "--shuffle" | "--list" => {}
                _ if word.starts_with('-') && word != "--exact" => {
                    options.running.push(word.to_owned())
                }
                _ => options.choosing.push(word.to_owned()),
            }
        }
        options
    }

    pub fn is_serial(&self, call: &Call) -> bool {
        self.threads
            .as_deref()
            .or(call.variable("RUST_TEST_THREADS"))
            == Some("1")
    }
}

impl Harness {
    pub fn new(mut call: Call, selector: String, runner: &str) -> Self {
        let custom = custom_mark(Path::new(&call.words[0])).exists();
        let options = Options::parse(call.words[1..].iter().map(String::as_str));
        call.words
            .splice(..0, runner.split_whitespace().map(str::to_owned));
        Self {
            call,
            program: runner.split_whitespace().count() + 1,
            selector,
            custom,
            options,
        }
    }

    pub fn is_serial(&self) -> bool {
        self.options.is_serial(&self.call)
    }

    pub fn list(&self) -> Command {
        let mut command = self.call.command(self.program);
        command
            .args(&self.options.choosing)
            .args(&self.options.running)
            .args(["--list", "--format=terse"]);
        command
    }

    /// Output is not captured, so that what was printed before a crash is kept.
    pub fn one(&self, name: &str) -> Command {
        if self.custom {
            return self.call.command(self.call.words.len());
        }
        let mut command = self.call.command(self.program);
        command.args(&self.options.running).args([
            "--exact",
            "--nocapture",
            "--test-threads=1",
            "--color=never",
            name,
        ]);
        command
    }

    /// All of its tests in one process, as cargo runs them.
    pub fn whole(&self) -> Command {
        let mut command = self.call.command(self.program);
        command
            .args(&self.options.choosing)
            .args(&self.options.running)
            .args(["--quiet", "--color=never"]);
        command.args(
            self.options
                .threads
                .iter()
                .map(|threads| format!("--test-threads={threads}")),
        );
        command.env_remove("RUST_TEST_NOCAPTURE");
        command
    }
}

pub fn listed(output: &str) -> Vec<String> {
    let name = |line: &str| {
        line.strip_suffix(": test")
            .or(line.strip_suffix(": benchmark"))
            .map(str::to_owned)
    };
    output.lines().filter_map(name).collect()
}

/// The verdict of a process that ran one test. Without libtest's summary it ended early, whatever its status.
pub fn verdict(finished: &Finished) -> Verdict {
    let summary = finished
        .stdout
        .rsplit_once("\ntest result: ")
        .map(|(_, summary)| summary);
    match (finished.status, summary) {
        (Status::TimedOut, _) => Verdict::TimedOut,
        (Status::Exited(0), Some(summary)) if summary.starts_with("ok. 0 passed") => {
            Verdict::Skipped
        }
        (Status::Exited(0), Some(summary)) if summary.starts_with("ok.") => Verdict::Passed,
        (Status::Exited(_), Some(summary)) if summary.starts_with("FAILED.") => Verdict::Failed,
        _ => Verdict::Crashed,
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

/// The tests that a whole run's last lines name as failed, or nothing if it ended before those.
pub fn failures(output: &str) -> Option<Vec<&str>> {
    let (before, summary) = output.rsplit_once("\ntest result: ")?;
    let names = before
        .rsplit_once("\nfailures:\n")
        .filter(|_| summary.starts_with("FAILED"))
        .unwrap_or_default()
        .1;
    Some(
        names
            .lines()
            .filter_map(|line| line.strip_prefix("    "))
            .collect(),
    )
}

/// What a whole run captured of one failed test.
pub fn captured<'a>(output: &'a str, name: &str) -> &'a str {
    let section = output
        .split_once(&format!("---- {name} stdout ----\n"))
        .unwrap_or_default()
        .1;
    ["\n---- ", "\nfailures:\n"]
        .iter()
        .fold(section, |text, end| text.split(end).next().unwrap_or(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn filters_are_kept_and_styles_are_not() {
        let options = Options::parse(
            "a --skip b --format json -q --ignored --test-threads 1 --exact".split(' '),
        );
        assert_eq!(options.choosing, ["a", "--skip=b", "--exact"]);
        assert_eq!(
            (options.running, options.threads),
            (vec!["--ignored".to_owned()], Some("1".to_owned()))
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_a_test_prints_cannot_pass_for_the_summary(
            printed in "(\ntest result: ok. 1 passed|\nfailures:\n|    other\n|.){0,8}"
        ) {
            let stdout = format!("{printed}\nfailures:\n    a::b\n\ntest result: FAILED. 0 passed; 1 failed");
            prop_assert_eq!(failures(&stdout), Some(vec!["a::b"]));
            let finished =
                Finished { status: Status::Exited(101), stdout, stderr: String::new(), duration: Default::default() };
            prop_assert_eq!(verdict(&finished), Verdict::Failed);
        }
    }
}
