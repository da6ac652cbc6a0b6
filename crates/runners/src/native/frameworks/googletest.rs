//! GoogleTest. A case is named `Suite.Case`.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use faultloc_core::{Failure, Frame};
use faultloc_harness::CommandLine;
use regex::bytes::Regex;

use super::{Cases, TestFramework};
use crate::Framework;

pub const GOOGLETEST: Framework = Framework {
    name: "GoogleTest",
    oldest: "1.8",
};

const FILTER: &str = "--gtest_filter=";
const FAILURE: &str = ": Failure\n";
/// Linux allows twice this in one argument.
const LONGEST_FILTER: usize = 64 << 10;

pub struct GoogleTest;

impl TestFramework for GoogleTest {
    fn name(&self) -> &'static str {
        GOOGLETEST.name
    }

    fn listener(&self) -> (&'static str, &'static str) {
        let text = include_str!("../../../probes/c/googletest.h");
        ("googletest.h", text)
    }

    fn is_in_source(&self, text: &[u8]) -> bool {
        static CASE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?m-u)^\s*(GTEST_|TYPED_)?TEST(_[FP])?\s*\(";
            Regex::new(pattern).expect("the pattern is valid")
        });
        CASE.is_match(text)
    }

    fn is_in_program(&self, bytes: &[u8]) -> bool {
        let signs = ["InitGoogleTest", "libgtest", "GTEST_SHARD"];
        let holds = |sign: &str| memchr::memmem::find(bytes, sign.as_bytes()).is_some();
        signs.into_iter().any(holds)
    }

    fn is_selection(&self, argument: &str) -> bool {
        argument.starts_with(FILTER)
    }

    fn select(
        &self,
        cases: &Cases,
        command: &CommandLine,
        folder: &Path,
    ) -> io::Result<Vec<String>> {
        let argument = match cases {
            Cases::One(selector) => format!("{FILTER}{selector}"),
            Cases::Some { matching, skipped } => {
                let filter = narrow(&users_filter(command), matching, skipped);
                format!("{FILTER}{filter}")
            }
        };
        if argument.len() <= LONGEST_FILTER {
            return Ok(vec![argument]);
        }
        let (_, file) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
        fs_err::write(&file, argument)?;
        Ok(vec![format!("--gtest_flagfile={}", file.display())])
    }

    fn output_of_last_case<'a>(&self, output: &'a str) -> &'a str {
        match output.rsplit_once("[ RUN      ] ") {
            Some((_, case)) => case.split_once('\n').map_or("", |(_, printed)| printed),
            None => output,
        }
    }

    fn failure(&self, output: &str) -> Option<Failure> {
        let (before, rest) = output.split_once(FAILURE)?;
        let mut message = rest.split("\n[ ").next()?.split("\n[-").next()?;
        if let Some((first, _)) = message.split_once(FAILURE) {
            // The last line is the place of the next failure.
            message = first.rsplit_once('\n').map_or(first, |(own, _)| own);
        }
        let mut frames = Vec::new();
        if let Some((file, line)) = before.rsplit('\n').next()?.rsplit_once(':')
            && let Ok(line) = line.parse()
        {
            frames.push(Frame {
                file: file.to_owned(),
                line,
                function: String::new(),
            });
        }
        Some(Failure {
            message: Vec::from_iter(message.split_whitespace()).join(" "),
            frames,
            compared: compared_values(message),
            ..Failure::default()
        })
    }

    fn has_skipped(&self, output: &str) -> bool {
        output.contains("[  SKIPPED ] 1 test") || output.contains("[==========] 0 tests")
    }
}

fn users_filter(command: &CommandLine) -> String {
    let mut filters = command.words.iter().rev();
    match filters.find_map(|word| word.strip_prefix(FILTER)) {
        Some(filter) => filter.to_owned(),
        None => command.variable("GTEST_FILTER").unwrap_or_default(),
    }
}

/// A filter is `WANTED-UNWANTED`, each with colons between its patterns.
fn narrow(filter: &str, matching: &[&str], skipped: &[&str]) -> String {
    let (wanted, unwanted) = filter.split_once('-').unwrap_or((filter, ""));
    // No filter can want only what two others both want, so the user's holds.
    let wanted = match (wanted, matching) {
        ("" | "*", []) => "*".to_owned(),
        ("" | "*", texts) => Vec::from_iter(texts.iter().map(|text| format!("*{text}*"))).join(":"),
        (wanted, _) => wanted.to_owned(),
    };
    let mut unwanted = vec![unwanted.to_owned()];
    for name in skipped {
        let is_suite = !name.contains('.');
        unwanted.push(format!("{name}{}", if is_suite { ".*" } else { "" }));
    }
    unwanted.retain(|pattern| !pattern.is_empty());
    format!("{wanted}-{}", unwanted.join(":"))
}

/// Each compared expression has a line, and its value another unless it is its own value.
fn compared_values(message: &str) -> Option<(String, String)> {
    let lines = message.strip_prefix("Expected equality")?.lines().skip(1);
    let mut values: Vec<&str> = Vec::new();
    for line in lines.take_while(|line| line.starts_with("  ")) {
        match line.trim().strip_prefix("Which is: ") {
            Some(value) => *values.last_mut()? = value,
            None => values.push(line.trim()),
        }
    }
    Some(((*values.first()?).to_owned(), (*values.get(1)?).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_failed_check_has_its_place_and_its_values() {
        let output = "[ RUN      ] A.B\n/p/t.cc:7: Failure\nExpected equality of these values:\n  f(1)\n    \
                      Which is: 2\n  3\n/p/t.cc:9: Failure\nFailed\n[  FAILED  ] A.B\n";
        let failure = GoogleTest.failure(output).unwrap();
        let message = "Expected equality of these values: f(1) Which is: 2 3";
        assert_eq!(failure.message, message);
        assert_eq!(failure.frames[0].line, 7);
        assert_eq!(failure.compared, Some(("2".to_owned(), "3".to_owned())));
    }

    #[test]
    fn a_filter_keeps_to_the_users() {
        assert_eq!(narrow("", &["B"], &[]), "*B*-");
        assert_eq!(narrow("-Slow.*", &[], &["A.B"]), "*-Slow.*:A.B");
        assert_eq!(narrow("A.*:C.*", &["B"], &["C"]), "A.*:C.*-C.*");
    }
}
