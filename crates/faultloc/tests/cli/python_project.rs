//! A project of one module, `lib.py`, and its tests.

use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use crate::support::{Answer, Project, kinds, line_of, python};

/// `double` is wrong, on line 3, for numbers above 5.
pub const DOUBLE: &str = "def double(x):\n    if x > 5:\n        return x * 3\n    return x * 2\n";
pub const DOUBLE_TESTS: &str =
    "def test_small():\n    assert double(2) == 4\ndef test_large():\n    assert double(7) == 14\n";

pub struct PythonProject {
    project: Project,
    pub python: String,
}

impl PythonProject {
    pub fn new(code: &str, tests: &str) -> Option<Self> {
        Self::on("python", code, tests)
    }

    pub fn on(environment: &str, code: &str, tests: &str) -> Option<Self> {
        let (python, project) = (python(environment)?, Project::new());
        project
            .write("pytest.ini", "[pytest]\n")
            .write("lib.py", code);
        project.write(
            "test_lib.py",
            format!("import os, sys, time, pytest\nfrom lib import *\n{tests}"),
        );
        Some(Self { project, python })
    }

    /// `faultloc WORDS -- python -m pytest OWN`.
    pub fn pytest(&self, words: &[&str], own: &[&str]) -> Command {
        self.command(&[words, &["--", &self.python, "-m", "pytest"], own].concat())
    }

    pub fn attempt(&self, options: &[&str], own: &[&str]) -> Answer {
        Answer::of(&mut self.pytest(&[&["run", "--format=json"], options].concat(), own))
    }

    #[track_caller]
    pub fn ranked(&self, options: &[&str]) -> Value {
        self.attempt(options, &[]).exits(0).json()
    }

    #[track_caller]
    pub fn covered(&self, own: &[&str]) -> Value {
        self.attempt(&["--by=ochiai"], own).exits(0).json()
    }
}

impl Deref for PythonProject {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// Whether a mutant of a line has fixed the failing tests.
pub fn has_hint(answer: &Value, line: u64) -> bool {
    line_of(answer, line).is_some_and(|entry| kinds(&entry["reasons"]).contains(&"hint"))
}
