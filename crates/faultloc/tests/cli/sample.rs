//! One of the projects in `samples/`, with its test command.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Answer, Project, has, provided};

pub struct Sample {
    pub project: Project,
    pub command: Vec<String>,
    /// The file with the faults.
    pub source: &'static str,
}

impl Sample {
    pub fn new(folder: &str, source: &'static str, command: &[&str]) -> Self {
        Self {
            project: Project::copy_of(&format!("samples/{folder}")),
            command: command.iter().map(|word| (*word).to_owned()).collect(),
            source,
        }
    }

    /// The C project, configured. It is built too if the command is one of its programs.
    pub fn cmake(compiler: &str, command: &[&str]) -> Option<Self> {
        if !has("cmake") || !has(compiler) {
            return None;
        }
        let sample = Self::new("ctest", "sums.c", command);
        let cmake = |words: &[&str]| {
            let mut cmake = Command::new("cmake");
            cmake
                .args(words)
                .env("CC", compiler)
                .current_dir(sample.project.root());
            Answer::of(&mut cmake).exits(0);
        };
        cmake(&["-B", "build"]);
        if command[0] != "ctest" {
            cmake(&["--build", "build"]);
        }
        Some(sample)
    }

    /// A JavaScript project, with the packages that `scripts/provision` installs.
    pub fn npm(folder: &str, source: &'static str) -> Option<Self> {
        let packages = provided("node/node_modules")?;
        let sample = Self::new(folder, source, &["npm", "test"]);
        faultloc_exec::symlink(packages, sample.project.root().join("node_modules")).unwrap();
        Some(sample)
    }

    pub fn java(command: &[&str]) -> Self {
        Self::new("junit", "lib/src/main/java/shop/Sums.java", command)
    }

    /// faultloc with these words, the JSON format and the test command.
    pub fn faultloc(&self, scenario: &str, words: &[&str]) -> Command {
        let mut command = self
            .project
            .command(&[words, &["--format=json", "--"]].concat());
        command.args(&self.command);
        command
            .env("SCENARIO", scenario)
            .env("MARK", self.project.beside("mark"));
        command
    }

    pub fn run(&self, scenario: &str, options: &[&str]) -> Answer {
        Answer::of(&mut self.faultloc(scenario, &[&["run"], options].concat()))
    }

    /// One test fails, the others keep their verdicts, and the first line is in `function`.
    #[track_caller]
    pub fn blames(&self, scenario: &str, function: &str, options: &[&str]) -> Value {
        let answer = self.run(scenario, options).exits(0).json();
        let tests = &answer["tests"];
        assert!(
            tests["failed"] == 1 && tests["skipped"] == 1 && tests["passed"].as_u64() >= Some(7),
            "{scenario}: {answer}"
        );
        self.assert_first_is_in(function, &answer);
        answer
    }

    #[track_caller]
    pub fn assert_first_is_in(&self, function: &str, answer: &Value) {
        let first = &answer["lines"][0];
        let name = first["function"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase();
        assert!(
            name.ends_with(function) && first["file"] == self.source,
            "{answer}"
        );
    }

    /// The default ranking puts the wrong value first, with the mutant that fixes it.
    pub fn hints(&self) -> Value {
        let answer = self.blames("wrong", "clamp", &[]);
        self.assert_hint(&answer);
        answer
    }

    #[track_caller]
    pub fn assert_hint(&self, answer: &Value) {
        assert!(
            self.first_lines(answer).contains("value > high"),
            "{answer}"
        );
        assert_eq!(answer["warnings"], json!([]));
        let reasons = answer["lines"][0]["reasons"].as_array().unwrap();
        let mut diffs = reasons.iter().filter_map(|reason| reason["diff"].as_str());
        assert!(diffs.any(|diff| diff.contains("+ return high")), "{answer}");
    }

    /// The line of the first entry, and the one before it.
    pub fn first_lines(&self, answer: &Value) -> String {
        let line = answer["lines"][0]["line"].as_u64().unwrap() as usize;
        self.project
            .read(self.source)
            .lines()
            .skip(line - 2)
            .take(2)
            .collect()
    }
}
