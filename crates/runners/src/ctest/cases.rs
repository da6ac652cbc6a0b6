//! The tests that CTest or GoogleTest would run, and how each is judged.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use faultloc_core::runner::{Error, Result};
use faultloc_core::{Failure, Frame, Test, Verdict};
use faultloc_exec::{Finished, Status};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::invocation::program_of;
use crate::staged::stage::Stage;
use crate::tool::ask;

#[derive(Clone)]
pub struct Case {
    pub id: String,
    words: Vec<String>,
    /// CTest's.
    properties: HashMap<String, Value>,
    /// The GoogleTest program that it is one test of.
    whole: Option<Arc<Case>>,
}

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<HashMap<String, Value>>,
}

pub fn is_google_test(program: &Path) -> bool {
    let holds = |bytes: &[u8], sign: &[u8]| memchr::memmem::find(bytes, sign).is_some();
    program.is_file()
        && std::fs::read(program).is_ok_and(|it| {
            holds(&it, b"InitGoogleTest") || holds(&it, b"libgtest") || holds(&it, b"GTEST_SHARD")
        })
}

/// `moved` gives our build folder's counterpart of a path in the user's.
pub fn list(words: &[String], moved: &dyn Fn(&str) -> PathBuf, stage: &Stage) -> Result<Vec<Case>> {
    if program_of(words) != "ctest" {
        let words = [
            &[moved(&words[0]).to_string_lossy().into_owned()],
            &words[1..],
        ]
        .concat();
        let properties = HashMap::from([(
            "WORKING_DIRECTORY".to_owned(),
            Value::from(stage.folder.to_string_lossy()),
        )]);
        return Case {
            id: String::new(),
            words,
            properties,
            whole: None,
        }
        .split();
    }
    let named = words
        .iter()
        .position(|word| word == "--test-dir")
        .map(|at| at + 1);
    let others = words
        .iter()
        .enumerate()
        .skip(1)
        .filter(|(at, _)| named.is_none_or(|named| *at != named && at + 1 != named));
    let mut command = Command::new(&words[0]);
    command
        .args(others.map(|(_, word)| word))
        .arg("--show-only=json-v1")
        .current_dir(moved(
            named
                .and_then(|at| words.get(at))
                .map_or(".", String::as_str),
        ));
    let listing: Listing = serde_json::from_str(&ask(command, "ctest cannot list the tests")?)
        .map_err(|error| {
            Error::CannotRun(format!("cannot understand ctest's list of tests: {error}"))
        })?;
    let case = |Listed {
                    name,
                    command,
                    properties,
                }| {
        let properties = properties.iter().filter_map(|it| {
            Some((
                it.get("name")?.as_str()?.to_owned(),
                it.get("value")?.clone(),
            ))
        });
        let case = Case {
            id: name,
            words: command,
            properties: properties.collect(),
            whole: None,
        };
        let is_whole = !case
            .words
            .iter()
            .any(|word| word.starts_with("--gtest_filter"))
            && !case.is("DISABLED");
        if is_whole
            && case
                .words
                .first()
                .is_some_and(|program| is_google_test(Path::new(program)))
        {
            case.split()
        } else {
            Ok(vec![case])
        }
    };
    Ok(listing
        .tests
        .into_iter()
        .map(case)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// The GoogleTest programs whose tests GoogleTest alone judges.
pub fn programs(cases: &[Case]) -> Vec<Case> {
    let is_plain = |it: &&Case| {
        !it.is("WILL_FAIL")
            && !it
                .properties
                .keys()
                .any(|name| name.ends_with("_EXPRESSION"))
    };
    let mut programs = Vec::from_iter(
        cases
            .iter()
            .filter_map(|case| case.whole.as_deref())
            .filter(is_plain),
    );
    programs.dedup_by_key(|it| &it.id);
    programs.into_iter().cloned().collect()
}

impl Case {
    /// What stands before the names of the tests inside it.
    pub fn prefix(&self) -> String {
        if self.id.is_empty() {
            String::new()
        } else {
            format!("{}::", self.id)
        }
    }

    fn is(&self, property: &str) -> bool {
        self.properties.get(property) == Some(&Value::Bool(true))
    }

    fn all(&self, property: &str) -> Vec<&str> {
        match self.properties.get(property) {
            Some(Value::Array(values)) => values.iter().filter_map(Value::as_str).collect(),
            other => Vec::from_iter(other.and_then(Value::as_str)),
        }
    }

    pub fn command(&self) -> Command {
        let Some((program, arguments)) = self.words.split_first().filter(|_| !self.is("DISABLED"))
        else {
            return Command::new("true");
        };
        let mut command = Command::new(program);
        command.args(arguments).envs(
            self.all("ENVIRONMENT")
                .into_iter()
                .filter_map(|entry| entry.split_once('=')),
        );
        command.current_dir(self.all("WORKING_DIRECTORY").first().unwrap_or(&"."));
        command
    }

    /// One for each test of a GoogleTest program.
    fn split(self) -> Result<Vec<Self>> {
        let mut command = self.command();
        command.arg("--gtest_list_tests");
        let (listed, mut suite, mut cases) = (
            ask(command, "cannot list GoogleTest's tests")?,
            "",
            Vec::new(),
        );
        let whole = Arc::new(self.clone());
        for line in listed.lines() {
            let name = line.split('#').next().unwrap_or_default().trim();
            if !line.starts_with(' ') {
                suite = name;
            } else if suite.ends_with('.') {
                cases.push(Self {
                    id: format!("{}{suite}{name}", self.prefix()),
                    whole: Some(whole.clone()),
                    words: [&self.words[..], &[format!("--gtest_filter={suite}{name}")]].concat(),
                    ..self.clone()
                });
            }
        }
        Ok(cases)
    }

    /// `test` has the verdict of the exit status.
    pub fn judge(&self, finished: &Finished, test: &mut Test) {
        let output = format!("{}{}", finished.stdout, finished.stderr);
        let shows = |property| {
            self.all(property)
                .iter()
                .any(|pattern| Regex::new(pattern).is_ok_and(|it| it.is_match(&output)))
        };
        let skip_code = self
            .properties
            .get("SKIP_RETURN_CODE")
            .and_then(Value::as_i64)
            .map(|code| Status::Exited(code as i32));
        let is_skipped = ["[  SKIPPED ] 1 test", "[==========] 0 tests"]
            .iter()
            .any(|sign| output.contains(sign));
        let passes = if self.all("PASS_REGULAR_EXPRESSION").is_empty() {
            test.verdict.passes()
        } else {
            shows("PASS_REGULAR_EXPRESSION")
        };
        test.verdict = match test.verdict {
            Verdict::Crashed | Verdict::TimedOut => test.verdict,
            _ if is_skipped
                || self.is("DISABLED")
                || self.words.is_empty()
                || skip_code == Some(finished.status)
                || shows("SKIP_REGULAR_EXPRESSION") =>
            {
                Verdict::Skipped
            }
            _ if (passes && !shows("FAIL_REGULAR_EXPRESSION")) != self.is("WILL_FAIL") => {
                Verdict::Passed
            }
            _ => Verdict::Failed,
        };
        let failure = || {
            let is_traced =
                |failure: &Failure| test.verdict != Verdict::Failed || !failure.frames.is_empty();
            let traced = test.failure.clone().filter(is_traced);
            google_failure(&output)
                .or(traced)
                .unwrap_or_else(|| printed_failure(&output))
        };
        test.failure = test.verdict.fails().then(failure);
    }
}

fn google_failure(output: &str) -> Option<Failure> {
    let (before, rest) = output.split_once(": Failure\n")?;
    let message = rest.split("\n[ ").next()?.split(": Failure\n").next()?;
    let (file, line) = before
        .rsplit('\n')
        .next()?
        .rsplit_once(':')
        .unwrap_or_default();
    let frames = Vec::from_iter(line.parse().ok().map(|line| Frame {
        file: file.to_owned(),
        line,
        function: String::new(),
    }));
    // Each compared expression has a line, and its value another unless it is its own value.
    let mut values: Vec<&str> = Vec::new();
    for line in message
        .lines()
        .skip(1)
        .filter(|line| line.starts_with("  ") && message.starts_with("Expected equality"))
    {
        let value = line
            .trim()
            .strip_prefix("Which is: ")
            .inspect(|_| _ = values.pop());
        values.push(value.unwrap_or(line.trim()));
    }
    let compared = values
        .first()
        .zip(values.get(1))
        .map(|(left, right)| ((*left).to_owned(), (*right).to_owned()));
    Some(Failure {
        message: message.split_whitespace().collect::<Vec<_>>().join(" "),
        frames,
        compared,
        ..Failure::default()
    })
}

/// A program of many checks prints those that pass too. Most name one that fails as `FILE:LINE:` and a word for failing.
fn printed_failure(output: &str) -> Failure {
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)([^\s:]+):(\d+):(?:.*[\s:])?(?i:fail|failed|error|assertion)(?:[:\s].*)?$")
            .expect("it is valid")
    });
    let Some(found) = FAILED.captures(output) else {
        return Failure {
            message: output.to_owned(),
            ..Failure::default()
        };
    };
    let frame = found[2].parse().ok().map(|line| Frame {
        file: found[1].to_owned(),
        line,
        function: String::new(),
    });
    Failure {
        message: found[0].trim().to_owned(),
        frames: Vec::from_iter(frame),
        ..Failure::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_that_failed_is_found_among_those_that_passed() {
        let failure = printed_failure(
            "t.c:7:should_fail_on_null:PASS\nt.c:12:detaches:FAIL: Expected NULL\n2 Tests\n",
        );
        assert_eq!(
            (failure.message.as_str(), failure.frames[0].line),
            ("t.c:12:detaches:FAIL: Expected NULL", 12)
        );
        assert_eq!(printed_failure("wrong\n").message, "wrong\n");
    }
}
