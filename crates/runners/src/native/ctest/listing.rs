//! The tests that the user's ctest command would run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::Cancel;
use faultloc_harness::protocol::{JOB, OWNER};
use faultloc_harness::{CommandLine, Policy, last_lines};
use serde::Deserialize;
use serde_json::Value;

use crate::native::cmake::BuildTree;
use crate::native::frameworks::{self, TestFramework};
use crate::native::launcher;

/// With one of these, the exit status alone is not the verdict, or the test cannot start by itself.
const JUDGING: [&str; 8] = [
    "FAIL_REGULAR_EXPRESSION",
    "FIXTURES_REQUIRED",
    "PASS_REGULAR_EXPRESSION",
    "SKIP_REGULAR_EXPRESSION",
    "SKIP_RETURN_CODE",
    "TIMEOUT",
    "TIMEOUT_AFTER_MATCH",
    "WILL_FAIL",
];

#[derive(Clone, Default)]
pub struct ListedTest {
    pub name: String,
    pub words: Vec<String>,
    /// The framework whose cases in this test are tests of their own.
    pub framework: Option<&'static dyn TestFramework>,
    properties: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

/// The hook must be in place. It makes CTest give the commands of programs that are not built yet, too.
pub fn list(
    command: CommandLine,
    tree: &BuildTree,
    policy: &Policy,
    cancel: &Cancel,
) -> Result<Vec<ListedTest>> {
    let command = command
        .arg("--show-only=json-v1")
        .env_remove(JOB)
        .env_remove(OWNER);
    let output = command.run_in(&tree.workspace, policy, cancel)?;
    // Discovering tests may print something first.
    let start = output.stdout.find("{\n").unwrap_or(0);
    let mut values = serde_json::Deserializer::from_str(&output.stdout[start..]).into_iter();
    match values.next() {
        Some(Ok(Listing { tests })) => Ok(tests.into_iter().map(ListedTest::from).collect()),
        _ => Err(Error::CannotRun(format!(
            "ctest cannot list the tests:\n\n{}",
            last_lines(&output.text())
        ))),
    }
}

/// The named tests, and those that set up or clean up their fixtures.
pub fn with_fixtures<'a>(tests: &'a [ListedTest], names: &BTreeSet<&str>) -> Vec<&'a ListedTest> {
    let mut fixtures = BTreeSet::new();
    loop {
        let is_chosen = |test: &&ListedTest| {
            let served = [test.texts("FIXTURES_SETUP"), test.texts("FIXTURES_CLEANUP")].concat();
            names.contains(test.name.as_str()) || served.iter().any(|name| fixtures.contains(name))
        };
        let chosen: Vec<&ListedTest> = tests.iter().filter(is_chosen).collect();
        let known = fixtures.len();
        fixtures.extend(
            chosen
                .iter()
                .flat_map(|test| test.texts("FIXTURES_REQUIRED")),
        );
        if fixtures.len() == known {
            return chosen;
        }
    }
}

impl From<Entry> for ListedTest {
    fn from(mut entry: Entry) -> Self {
        if entry
            .command
            .get(1)
            .is_some_and(|role| role == launcher::ROLE)
        {
            entry.command.drain(..launcher::OWN_WORDS);
        }
        let properties = entry.properties.into_iter();
        Self {
            name: entry.name,
            words: entry.command,
            framework: None,
            properties: properties
                .map(|property| (property.name, property.value))
                .collect(),
        }
    }
}

impl ListedTest {
    /// A test program that is the user's whole command.
    pub fn of_program(words: &[String], framework: Option<&'static dyn TestFramework>) -> Self {
        Self {
            name: crate::kind::program_of(words).to_owned(),
            words: words.to_vec(),
            framework,
            properties: BTreeMap::new(),
        }
    }

    /// Its program, if its cases could be judged one by one.
    pub fn program_with_cases(&self) -> Option<PathBuf> {
        let is_judged_whole = self.has("WILL_FAIL") || self.has("PASS_REGULAR_EXPRESSION");
        if is_judged_whole || frameworks::has_selection(&self.words) {
            return None;
        }
        let folder = self.texts("WORKING_DIRECTORY").pop().unwrap_or_default();
        Some(PathBuf::from(folder).join(self.words.first()?))
    }

    /// Whether only CTest can run and judge it.
    pub fn needs_ctest(&self) -> bool {
        // `gtest_discover_tests` gives every test this pattern, for the skips that its framework knows of.
        let is_frameworks = |name: &str| {
            name == "SKIP_REGULAR_EXPRESSION" && self.texts(name) == [r"\[  SKIPPED \]"]
        };
        JUDGING
            .into_iter()
            .any(|name| self.has(name) && !is_frameworks(name))
    }

    /// Whether it may run beside any other test.
    pub fn is_independent(&self) -> bool {
        let ties = [
            "DEPENDS",
            "FIXTURES_REQUIRED",
            "RESOURCE_GROUPS",
            "RESOURCE_LOCK",
            "RUN_SERIAL",
        ];
        !ties.into_iter().any(|name| self.has(name))
    }

    pub fn needs_fixtures(&self) -> bool {
        self.has("FIXTURES_REQUIRED")
    }

    pub fn sets_up_fixtures(&self) -> bool {
        self.has("FIXTURES_SETUP")
    }

    /// Its program, and then all else that may name a file which must be built.
    pub fn mentions(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.words.iter().map(String::as_str).collect();
        for property in ["ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES"] {
            words.extend(self.texts(property));
        }
        words
    }

    fn has(&self, property: &str) -> bool {
        let value = self.properties.get(property);
        value.is_some_and(|value| *value != Value::Bool(false))
    }

    fn texts(&self, property: &str) -> Vec<&str> {
        match self.properties.get(property) {
            Some(Value::Array(values)) => values.iter().filter_map(Value::as_str).collect(),
            other => Vec::from_iter(other.and_then(Value::as_str)),
        }
    }
}
