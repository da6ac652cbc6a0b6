//! Reads a failure from what a C or C++ program has printed.

use std::sync::LazyLock;

use faultloc_core::{Failure, Frame};
use faultloc_formats::trace;
use regex::Regex;

use super::frameworks;

/// The report of whatever stopped the program: a sanitizer, an assertion or an exception that nobody caught.
pub fn of_abort(output: &str) -> Option<Failure> {
    of_sanitizer(output)
        .or_else(|| of_assertion(output))
        .or_else(|| of_exception(output))
}

/// The first check that failed, as a framework that we know prints it.
pub fn of_framework(output: &str) -> Option<Failure> {
    let mut frameworks = frameworks::ALL.iter();
    frameworks.find_map(|framework| framework.failure(output))
}

pub fn is_leak(failure: &Failure) -> bool {
    failure.message.starts_with("LeakSanitizer")
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn with_place(message: &str, file: &str, line: &str) -> Failure {
    let frame = line.parse().ok().map(|line| Frame {
        file: file.to_owned(),
        line,
        function: String::new(),
    });
    Failure {
        message: message.trim().to_owned(),
        frames: Vec::from_iter(frame),
        ..Failure::default()
    }
}

/// Its headline is its kind, without the addresses that differ in each run.
fn of_sanitizer(output: &str) -> Option<Failure> {
    static REPORT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)(?:ERROR|WARNING): (\w+Sanitizer: .+?)(?: on | \(|:| 0x|$)")
    });
    let found = REPORT.captures(output)?;
    let traces = trace::parse(&output[found.get(0)?.start()..]);
    let first = traces.into_iter().next().unwrap_or_default();
    Some(Failure {
        message: found[1].to_owned(),
        frames: first.frames,
        ..Failure::default()
    })
}

/// `assert`, as glibc, macOS and musl report it.
fn of_assertion(output: &str) -> Option<Failure> {
    static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r": (?<file>[^:\n]+):(?<line>\d+): (?:.*: )?Assertion [`'](?<check>.*)' failed",
            r"Assertion failed: \((?<check>.*)\), function .*, file (?<file>.*), line (?<line>\d+)",
            r"Assertion failed: (?<check>.*) \((?<file>[^:\n]+): .*: (?<line>\d+)\)",
        ]
        .map(pattern)
    });
    if !output.contains("Assertion ") {
        return None;
    }
    // An earlier one may have ended a fork that was meant to die.
    let found = FORMS
        .iter()
        .find_map(|form| form.captures_iter(output).last())?;
    let message = format!("Assertion failed: {}", &found["check"]);
    Some(with_place(&message, &found["file"], &found["line"]))
}

fn of_exception(output: &str) -> Option<Failure> {
    let (_, rest) = output.rsplit_once("terminate called after throwing an instance of '")?;
    let (kind, rest) = rest.split_once('\'')?;
    let mut message = kind.to_owned();
    if let Some(what) = rest.trim_start().strip_prefix("what():") {
        message += &format!(": {}", what.lines().next().unwrap_or_default().trim());
    }
    Some(Failure {
        message,
        ..Failure::default()
    })
}

/// A program of many checks prints those that pass too. Most name one that fails as `FILE:LINE:` and a word for failing.
pub fn of_printed_check(output: &str) -> Option<Failure> {
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)([^\s:]+\.[ch]\w*):(\d+):(?:.*[\s:])?(?i:fail|failed|error|assertion)(?:[:\s].*)?$",
        )
    });
    let found = FAILED.captures(output)?;
    Some(with_place(&found[0], &found[1], &found[2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(failure: Option<Failure>) -> String {
        let failure = failure.unwrap();
        let place = |frame: &Frame| format!(" @{}:{}", frame.file, frame.line);
        failure.message.clone() + &String::from_iter(failure.frames.iter().map(place))
    }

    #[test]
    fn the_check_that_failed_is_found_among_those_that_passed() {
        let output =
            "t.c:7:should_fail_on_null:PASS\nt.c:12:detaches:FAIL: Expected NULL\n2 Tests\n";
        let expected = "t.c:12:detaches:FAIL: Expected NULL @t.c:12";
        assert_eq!(summary(of_printed_check(output)), expected);
        assert!(of_printed_check("wrong\n").is_none());
    }

    #[test]
    fn an_assertion_has_its_own_text_and_place() {
        for output in [
            "check: /p/a.c:5: int ns::f(int): Assertion `x < 9' failed.\n",
            "Assertion failed: (x < 9), function f, file /p/a.c, line 5.\n",
            "Assertion failed: x < 9 (/p/a.c: f: 5)\n",
        ] {
            assert_eq!(
                summary(of_abort(output)),
                "Assertion failed: x < 9 @/p/a.c:5"
            );
        }
    }

    #[test]
    fn an_uncaught_exception_has_its_type_and_text() {
        let output =
            "terminate called after throwing an instance of 'std::out_of_range'\n  what():  at 3\n";
        assert_eq!(summary(of_abort(output)), "std::out_of_range: at 3");
    }
}
