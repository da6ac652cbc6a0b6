//! The errors that gcc, clang, Go and javac print, which all start with a file and a line.

use std::path::Path;
use std::sync::LazyLock;

use faultloc_core::runner::{Diagnostic, Error, Place};
use faultloc_core::text;
use regex::Regex;

const SHOWN_ERRORS: usize = 5;
const SHOWN_LINES: usize = 30;

/// What a line of a compiler's output is.
#[derive(PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
    /// More about the error before it, such as the macro that it came from.
    Note,
    /// What led to the error after it, such as a template's instantiation.
    Context,
}

/// The error for a build that failed. `relative` gives a reported file's path from the project's root.
pub fn rejection(output: &str, relative: &dyn Fn(&Path) -> String) -> Error {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?:\[ERROR\] )?\s*([^:\n]+\.[\w+]+):\[?(\d+)(?:,\d+\]|:\d+:|:) (.*)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let output = anstream::adapter::strip_str(output).to_string();
    let mut errors: Vec<Diagnostic> = Vec::new();
    let mut shown: Vec<String> = Vec::new();
    let mut context: Vec<Place> = Vec::new();
    let mut is_in_error = false;
    for found in output.lines().filter_map(|line| PLACE.captures(line)) {
        let place = Place {
            file: relative(Path::new(&found[1])),
            line: found[2].parse().unwrap_or(0),
            bytes: None,
        };
        match Severity::of(&found[3]) {
            Severity::Error => {
                let text = format!("{}:{}: {}", place.file, place.line, &found[3]);
                if shown.len() < SHOWN_ERRORS && !shown.contains(&text) {
                    shown.push(text);
                }
                let places = [place].into_iter().chain(context.drain(..)).collect();
                errors.push(Diagnostic { places });
                is_in_error = true;
            }
            Severity::Warning => {
                context.clear();
                is_in_error = false;
            }
            Severity::Note => {
                if let Some(error) = errors.last_mut().filter(|_| is_in_error) {
                    error.places.push(place);
                }
            }
            Severity::Context => context.push(place),
        }
    }
    let details = if shown.is_empty() {
        last_lines(&output)
    } else {
        shown.join("\n")
    };
    Error::Rejected(format!("the tests don't build:\n\n{details}"), errors)
}

/// The end of a command's output, without colours and empty lines, which is where it says what went wrong.
pub fn last_lines(output: &str) -> String {
    let output = anstream::adapter::strip_str(output).to_string();
    let lines = output.lines().filter(|line| !line.trim().is_empty());
    text::last_lines(&Vec::from_iter(lines).join("\n"), SHOWN_LINES).to_owned()
}

impl Severity {
    fn of(text: &str) -> Self {
        if text.starts_with("warning") {
            Self::Warning
        } else if text.starts_with("note") {
            Self::Note
        } else if text.starts_with("  required") || text.starts_with("  in ") {
            Self::Context
        } else {
            Self::Error
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn lines_of_errors(output: &str) -> Vec<Vec<u32>> {
        let Error::Rejected(_, errors) = rejection(output, &|path| path.display().to_string())
        else {
            panic!("it is always a rejection")
        };
        let lines = |error: &Diagnostic| error.places.iter().map(|place| place.line).collect();
        errors.iter().map(lines).collect()
    }

    #[test]
    fn an_error_keeps_its_notes_and_a_warning_keeps_its_own() {
        let output = "a.c:2:9: error: bad\na.c:9:5: note: in expansion of macro\n\
                      a.c:3:1: warning: unused\na.c:4:1: note: here\n\
                      b.cc:8:3:   required from here\nb.h:1:1: error: no match\n\
                      [ERROR] /p/A.java:[7,12] cannot find symbol\n./a.go:5:2: undefined: x\n";
        assert_eq!(
            lines_of_errors(output),
            [vec![2, 9], vec![1, 8], vec![7], vec![5]]
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn each_error_is_found_among_other_lines(lines in prop::collection::vec(1..9999u32, 0..9), noise in "[a-z |^~]*") {
            let output: String = lines.iter().map(|line| format!("{noise}\nmy dir/a.c:{line}:1: error: {noise}\n")).collect();
            prop_assert_eq!(lines_of_errors(&output).concat(), lines);
        }
    }
}
