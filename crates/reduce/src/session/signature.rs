//! What makes two failures the same: how the command ended, the kind of error, and the top frame.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use faultloc_core::text::brief;
use faultloc_exec::{Finished, Status};
use faultloc_formats::trace;
use regex::Regex;
use serde::Serialize;

/// Stands for a call's scratch folder, which differs each time.
const HERE: &str = "/candidate";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Signature {
    status: String,
    error: Option<String>,
    frame: Option<String>,
}

impl Signature {
    /// Nothing if the call shows no failure. With `grep`, a match is the failure.
    pub fn of(finished: &Finished, scratch: &Path, grep: Option<&Regex>) -> Option<Self> {
        let clean = |text| {
            anstream::adapter::strip_str(text)
                .to_string()
                .replace(&*scratch.to_string_lossy(), HERE)
        };
        let (stderr, stdout) = (clean(&finished.stderr), clean(&finished.stdout));
        let (error, frame) = match (grep, finished.status) {
            (_, Status::Exited(126 | 127) | Status::Interrupted) | (None, Status::Exited(0)) => {
                return None;
            }
            (Some(grep), _) => (
                Some(
                    (grep.is_match(&stderr) || grep.is_match(&stdout))
                        .then(|| format!("/{grep}/"))?,
                ),
                None,
            ),
            // How far a hung program got depends on the clock.
            (None, Status::TimedOut) => (None, None),
            (None, status) => traced(&stderr)
                .or_else(|| traced(&stdout))
                .unwrap_or_else(|| {
                    let last = stderr.lines().rfind(|line| {
                        !line.trim().is_empty() && matches!(status, Status::Exited(_))
                    });
                    (
                        complaint(&stderr)
                            .or_else(|| complaint(&stdout))
                            .or(last)
                            .map(masked),
                        None,
                    )
                }),
        };
        Some(Self {
            status: finished.status.to_string(),
            error,
            frame,
        })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.status)?;
        self.error
            .iter()
            .try_for_each(|error| write!(f, ", {error}"))?;
        self.frame
            .iter()
            .try_for_each(|frame| write!(f, ", at {frame}"))
    }
}

/// The error and the top frame of a stack trace.
fn traced(output: &str) -> Option<(Option<String>, Option<String>)> {
    let mut traces = trace::parse(output);
    // Python prints the error that escaped last, and the others print it first.
    let trace = if output.contains("Traceback (most") {
        traces.pop()
    } else {
        traces.into_iter().next()
    }?;
    let is_runtime = |file: &str| {
        ["sanitizer", "/rustc/", "sysdeps/", "nptl/", "/abort.c"]
            .iter()
            .any(|own| file.contains(own))
    };
    let frame = trace
        .frames
        .iter()
        .find(|frame| !is_runtime(&frame.file))
        .unwrap_or(&trace.frames[0]);
    let is_in_input = frame.file.starts_with(HERE) || frame.file.contains("stdin");
    let file = frame.file.rsplit('/').next().unwrap_or_default();
    let function = if frame.function.is_empty() {
        String::new()
    } else {
        format!(" in {}", frame.function)
    };
    let (class, rest) = trace
        .message
        .split_once(": ")
        .unwrap_or((&trace.message, ""));
    let error = match () {
        () if class.ends_with("Sanitizer") => format!(
            "{class}: {}",
            masked(rest.split(" on ").next().unwrap_or(rest))
        ),
        // Where a stack runs out is chance.
        () if ["RecursionError", "StackOverflowError"]
            .iter()
            .any(|own| class.ends_with(own))
            || rest.contains("call stack size") =>
        {
            return Some((Some(class.to_owned()), None));
        }
        // A line of the program tells its errors apart, and the message may quote the input.
        () if !is_in_input && !class.contains(' ') => class.to_owned(),
        () if !is_in_input => masked(class),
        () => masked(&trace.message),
    };
    // The input's own lines shift as it shrinks.
    let line = if is_in_input {
        String::new()
    } else {
        format!(":{}", frame.line)
    };
    Some((
        Some(error).filter(|error| !error.is_empty()),
        Some(format!("{file}{line}{function}")),
    ))
}

/// The first of the gravest lines, without the place in the input that it starts with.
fn complaint(output: &str) -> Option<&str> {
    static GRAVITY: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"internal compiler error.*|[Aa]ssertion .*failed.*|[A-Za-z]+Sanitizer: [A-Za-z-]+|UNREACHABLE.*|LLVM ERROR.*",
            r"(?i-u:\b(fatal )?(error|panic|exception|unimplemented))(\[[A-Z0-9]+\])?:.*",
            r".*(?i-u:error|fatal|panic|exception|abort|fault|fail).*",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    // Compilers quote the input behind a margin of numbers and a bar.
    let is_excerpt = |line: &str| {
        line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit())
            .starts_with('|')
    };
    let lines = || {
        output
            .lines()
            .filter(|line| !is_excerpt(line) && !line.contains("warning:"))
    };
    GRAVITY
        .iter()
        .find_map(|pattern| lines().find_map(|line| Some(pattern.find(line)?.as_str())))
}

/// A message without the numbers and quotations that change with the input. An assertion quotes the program.
fn masked(message: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u:\B)'[^']*'|"[^"]*"|`[^`']*[`']|‘[^’]*’|(?-u:\b)[0-9][0-9a-fA-Fx]*|/candidate[^ :]*"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let is_assertion = message.starts_with("Assertion ");
    brief(
        &if is_assertion {
            message.into()
        } else {
            VARYING.replace_all(message, "…")
        },
        200,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signature(status: Status, stderr: &str) -> String {
        let finished = Finished {
            status,
            stdout: String::new(),
            stderr: stderr.to_owned(),
            duration: Default::default(),
        };
        Signature::of(&finished, Path::new("/tmp/x1"), None)
            .unwrap()
            .to_string()
    }

    #[test]
    fn a_frame_in_the_program_has_its_line_and_one_in_the_input_has_not() {
        let traceback = |file| {
            format!(
                "Traceback (most recent call last):\n  File \"{file}\", line 7, in f\nKeyError: 'k'\n"
            )
        };
        assert_eq!(
            signature(Status::Exited(1), &traceback("/app/p.py")),
            "exit status 1, KeyError, at p.py:7 in f"
        );
        let in_input = signature(Status::Exited(1), &traceback("/tmp/x1/input/a.py"));
        assert_eq!(in_input, "exit status 1, KeyError: …, at a.py in f");
    }

    #[test]
    fn a_compiler_crash_outranks_errors_and_quoted_source() {
        let output = "a.c:1:2: error: no\n    3 | puts(\"internal compiler error\");\n\
                      a.c:9:1: internal compiler error: in fold, at fold.cc:12\n";
        assert_eq!(
            signature(Status::Exited(4), output),
            "exit status 4, internal compiler error: in fold, at fold.cc:…"
        );
    }

    #[test]
    fn a_sanitizer_report_skips_addresses_and_its_own_frames() {
        let output = "==12==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x60 at pc 0x1\n\
                      #0 0x7f in memcpy ../libsanitizer/common.inc:827\n#1 0x55 in copy /src/p.c:14\n";
        let expected = "exit status 1, AddressSanitizer: heap-buffer-overflow, at p.c:14 in copy";
        assert_eq!(signature(Status::Exited(1), output), expected);
    }

    #[test]
    fn chatter_before_a_signal_does_not_count() {
        assert_eq!(
            signature(Status::Signalled(11), "reading record foo\n"),
            "signal SIGSEGV"
        );
    }
}
