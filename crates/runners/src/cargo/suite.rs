//! The tests of one build, and running one of them.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use faultloc_core::runner::{Error, Outcome, Result};
use faultloc_core::{Failure, Verdict};
use faultloc_exec::{Confinement, Finished, Launch, Scratch, Status};

use super::doctests::{Doctest, Doctests};
use super::failure::{self, Paths};
use super::harness::{self, Harness};
use super::tape::Tape;

pub struct Suite {
    /// In cargo's order, each under `package::target`.
    pub groups: Vec<(String, Group)>,
    pub paths: Paths,
    pub jobs: usize,
    pub scratch: Scratch,
}

pub enum Group {
    Harness(Harness),
    Doctests(Doctests),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub group: String,
    /// The option that has cargo build its group.
    pub selector: String,
    pub name: String,
    /// It fails only when its whole harness runs in one process.
    pub in_company: bool,
}

/// How a test is run.
#[derive(Clone, Copy, Default)]
pub struct Conditions<'a> {
    pub time: Duration,
    pub tape: Option<&'a Tape>,
    /// Reading the debug information takes far longer than most tests.
    pub backtrace: bool,
    pub memory: Option<u64>,
    pub confinement: Option<&'a Confinement>,
    pub temporary: Option<&'a Path>,
    /// Stands in for the project's root.
    pub copy: Option<&'a Path>,
}

impl Conditions<'_> {
    pub fn within(time: Duration) -> Self {
        Self {
            time,
            ..Self::default()
        }
    }
}

impl Case {
    pub fn id(&self) -> String {
        format!("{}::{}", self.group, self.name)
    }
}

impl Suite {
    pub fn is_parallel(&self) -> bool {
        !self.groups.iter().any(|(_, group)| match group {
            Group::Harness(harness) => harness.is_serial(),
            Group::Doctests(doctests) => doctests.is_serial(),
        })
    }

    pub fn run(&self, case: &Case, conditions: &Conditions) -> Result<Outcome> {
        let Some((_, group)) = self.groups.iter().find(|(name, _)| *name == case.group) else {
            return Err(Error::CannotRun(format!(
                "cargo did not build {}",
                case.group
            )));
        };
        let (verdict, finished, folder) = match group {
            Group::Harness(harness) if case.in_company => {
                return self.run_in_company(harness, case, conditions);
            }
            Group::Harness(harness) => {
                let (finished, folder) = self.launch(harness.one(&case.name), conditions)?;
                let verdict = if harness.custom {
                    harness::verdict_by_status(finished.status)
                } else {
                    harness::verdict(&finished)
                };
                (verdict, finished, Some(folder))
            }
            Group::Doctests(doctests) => match doctests.get(self.scratch.path(), &case.name)? {
                Doctest::Settled(verdict, message) => return Ok(settled(verdict, message)),
                Doctest::Runs { call, should_panic } => {
                    let (finished, _) = self.launch(call.command(1), conditions)?;
                    match harness::verdict_by_status(finished.status) {
                        Verdict::Passed if should_panic => {
                            return Ok(settled(
                                Verdict::Failed,
                                "test did not panic as expected".to_owned(),
                            ));
                        }
                        Verdict::Failed if should_panic => (Verdict::Passed, finished, None),
                        verdict => (verdict, finished, None),
                    }
                }
            },
        };
        let failure = verdict
            .fails()
            .then(|| failure::describe(verdict, &finished, &self.paths, folder.as_deref()));
        Ok(Outcome {
            verdict,
            failure,
            duration: finished.duration,
            ..Outcome::default()
        })
    }

    fn run_in_company(
        &self,
        harness: &Harness,
        case: &Case,
        conditions: &Conditions,
    ) -> Result<Outcome> {
        let (whole, folder) = self.launch(harness.whole(), conditions)?;
        Ok(self.part_of(&whole, &folder, &case.name))
    }

    /// What became of one test in a run of its whole harness.
    pub fn part_of(&self, whole: &Finished, folder: &Path, name: &str) -> Outcome {
        let verdict = match harness::failures(&whole.stdout) {
            Some(failed) if failed.contains(&name) => Verdict::Failed,
            Some(_) => Verdict::Passed,
            None if whole.status == Status::TimedOut => Verdict::TimedOut,
            None => Verdict::Crashed,
        };
        let captured = harness::captured(&whole.stdout, name).to_owned();
        let own = Finished {
            stdout: captured.clone(),
            stderr: captured,
            ..whole.clone()
        };
        let failure = verdict
            .fails()
            .then(|| failure::describe(verdict, &own, &self.paths, Some(folder)));
        Outcome {
            verdict,
            failure,
            duration: whole.duration,
            ..Outcome::default()
        }
    }

    /// Also gives the folder that it ran in.
    pub fn launch(
        &self,
        mut command: Command,
        conditions: &Conditions,
    ) -> Result<(Finished, std::path::PathBuf)> {
        let folder = command
            .get_current_dir()
            .unwrap_or(Path::new(""))
            .to_owned();
        if let Some(copy) = conditions.copy {
            let moved = copy.join(
                folder
                    .strip_prefix(self.paths.root())
                    .unwrap_or(Path::new("")),
            );
            let moved = moved.components().as_path();
            command
                .current_dir(moved)
                .env("CARGO_MANIFEST_DIR", moved)
                .env("PWD", moved);
            command.env("CARGO_MANIFEST_PATH", moved.join("Cargo.toml"));
        }
        if let Some(tape) = conditions.tape {
            tape.offer(&mut command);
        }
        command.envs(conditions.temporary.map(|temporary| ("TMPDIR", temporary)));
        // Errors that capture backtraces go on doing as the user has it.
        let usual = ["RUST_LIB_BACKTRACE", "RUST_BACKTRACE"]
            .iter()
            .find_map(std::env::var_os);
        command.env("RUST_LIB_BACKTRACE", usual.unwrap_or("0".into()));
        command.env(
            "RUST_BACKTRACE",
            if conditions.backtrace { "1" } else { "0" },
        );
        let mut launch = Launch::new(command).confined(conditions.confinement);
        if let Some(bytes) = conditions.memory {
            launch = launch.memory(bytes);
        }
        match launch.run(Some(conditions.time))? {
            Finished {
                status: Status::Interrupted,
                ..
            } => Err(Error::Interrupted),
            finished => Ok((finished, folder)),
        }
    }
}

fn settled(verdict: Verdict, message: String) -> Outcome {
    Outcome {
        verdict,
        failure: verdict.fails().then(|| Failure {
            message,
            ..Failure::default()
        }),
        ..Outcome::default()
    }
}
