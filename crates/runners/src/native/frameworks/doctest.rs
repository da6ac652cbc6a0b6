//! doctest. A case has its own name, after `Suite > ` if it is in one. Its selector has a line for each of the two.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use faultloc_core::{Failure, Frame};
use faultloc_harness::CommandLine;
use regex::Regex;

use super::{Cases, TestFramework};
use crate::Framework;

pub const DOCTEST: Framework = Framework {
    name: "doctest",
    oldest: "2.4",
};

const CASE: Filter = Filter(["--test-case=", "-tc="]);
const SUITE: Filter = Filter(["--test-suite=", "-ts="]);
const NOT_CASE: Filter = Filter(["--test-case-exclude=", "-tce="]);

pub struct Doctest;

/// The two spellings of an option that takes patterns. Of each, the last counts.
struct Filter([&'static str; 2]);

impl TestFramework for Doctest {
    fn name(&self) -> &'static str {
        DOCTEST.name
    }

    fn listener(&self) -> (&'static str, &'static str) {
        (
            "doctest_listener.h",
            include_str!("../../../probes/c/doctest_listener.h"),
        )
    }

    fn is_in_source(&self, text: &[u8]) -> bool {
        static DEFINITION: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
            let pattern = r"(?m-u)^\s*(DOCTEST_)?(TEST_CASE|SCENARIO)\w*\s*\(";
            regex::bytes::Regex::new(pattern).expect("the pattern is valid")
        });
        DEFINITION.is_match(text)
    }

    fn is_in_program(&self, bytes: &[u8]) -> bool {
        memchr::memmem::find(bytes, b"[doctest] ").is_some()
    }

    fn is_selection(&self, argument: &str) -> bool {
        CASE.value_in(argument).is_some()
    }

    fn select(
        &self,
        cases: &Cases,
        command: &CommandLine,
        _folder: &Path,
    ) -> io::Result<Vec<String>> {
        let mut arguments = Vec::new();
        match cases {
            Cases::One(selector) => {
                let (suite, case) = selector.split_once('\n').unwrap_or(("", selector));
                arguments.extend(CASE.only(&[pattern(case)]));
                if !suite.is_empty() {
                    arguments.extend(SUITE.only(&[pattern(suite)]));
                }
                arguments.push("--case-sensitive=true".to_owned());
            }
            Cases::Some { matching, skipped } => {
                // No filter can want only what two others both want, so the user's holds.
                if !matching.is_empty() && CASE.given_in(command).is_empty() {
                    let holding = |text: &&str| format!("*{}*", pattern(without_suite(text)));
                    arguments.extend(CASE.only(&Vec::from_iter(matching.iter().map(holding))));
                }
                if !skipped.is_empty() {
                    let mut unwanted = NOT_CASE.given_in(command);
                    // A case's own name may hold the separator.
                    for name in skipped {
                        unwanted.extend([pattern(name), pattern(without_suite(name))]);
                    }
                    arguments.push(format!("{}{}", NOT_CASE.0[0], unwanted.join(",")));
                }
            }
        }
        Ok(arguments)
    }

    /// It prints nothing as a case starts.
    fn output_of_last_case<'a>(&self, output: &'a str) -> &'a str {
        output
    }

    fn failure(&self, output: &str) -> Option<Failure> {
        static FAILED: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r"(?m)^(.+):(\d+): (?:FATAL )?ERROR: (.*)(?:\n  values: (\w+\( (.*) \)))?";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let found = FAILED.captures(output)?;
        let mut message = found[3].to_owned();
        if let Some(values) = found.get(4) {
            message += &format!(" values: {}", values.as_str());
        }
        let compared = found
            .get(5)
            .and_then(|check| check.as_str().split_once(" == "));
        Some(Failure {
            message,
            frames: vec![Frame {
                file: found[1].to_owned(),
                line: found[2].parse().ok()?,
                function: String::new(),
            }],
            compared: compared.map(|(left, right)| (left.to_owned(), right.to_owned())),
            ..Failure::default()
        })
    }

    fn has_skipped(&self, output: &str) -> bool {
        let summary = output.rsplit_once("[doctest] test cases:");
        summary.is_some_and(|(_, counts)| counts.trim_start().starts_with("0 |"))
    }
}

impl Filter {
    fn value_in<'a>(&self, argument: &'a str) -> Option<&'a str> {
        self.0
            .iter()
            .find_map(|option| argument.strip_prefix(option))
    }

    fn given_in(&self, command: &CommandLine) -> Vec<String> {
        let values = command.words.iter().filter_map(|word| self.value_in(word));
        values.map(str::to_owned).collect()
    }

    /// The arguments that replace whatever the user has given for it.
    fn only(&self, patterns: &[String]) -> [String; 2] {
        self.0
            .map(|option| format!("{option}{}", patterns.join(",")))
    }
}

/// Older versions cannot escape a comma, so any letter stands for it.
fn pattern(name: &str) -> String {
    name.replace([',', '\\', '*'], "?")
}

fn without_suite(name: &str) -> &str {
    name.split_once(" > ").map_or(name, |(_, case)| case)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_failed_check_has_its_place_and_its_values() {
        let output = "TEST CASE:  high\n\n/p/t.cc:4: ERROR: CHECK( rate(2) == 21 ) is NOT correct!\n  \
                      values: CHECK( 12 == 21 )\n\n/p/t.cc:5: FATAL ERROR: later\n";
        let failure = Doctest.failure(output).unwrap();
        let message = "CHECK( rate(2) == 21 ) is NOT correct! values: CHECK( 12 == 21 )";
        assert_eq!(failure.message, message);
        assert_eq!(failure.frames[0].line, 4);
        assert_eq!(failure.compared, Some(("12".to_owned(), "21".to_owned())));
    }
}
