//! Test commands that only lead to a runner, such as `make test`, `tox` or a script.
//!
//! The wrapper runs as the user would run it. When it is about to start a runner that we know, that start is held
//! back and a session takes place, with the runner's arguments, folder and environment. So whatever the wrapper has set
//! up is there, and no wrapper needs code of its own. Then the runner starts, and the wrapper's exit status has the
//! last word.

mod assignments;
mod steps;
mod verdict;

use faultloc_core::{Run, Verdict};
use faultloc_exec::Cancel;
pub use faultloc_sandbox::Variables;

use self::steps::{Step, Steps};
use crate::config::{Config, TestCommand};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::project::{self, Project};
use crate::session::{Session, save};

/// Sessions on any test command, whether it is a runner or leads to one.
pub struct AnyCommand<'a> {
    pub events: &'a dyn Events,
    pub cancel: &'a Cancel,
    /// Makes these the whole environment of this process, which is what a session goes by. So sessions on wrappers
    /// cannot share a process.
    pub set_environment: &'a dyn Fn(&Variables),
}

/// The output that the user wants to see is the wrapper's.
struct WithoutOutput<'a>(&'a dyn Events);

impl AnyCommand<'_> {
    /// As [`Session::run`]. Of a wrapper's runners, the first with a failure is the one that is ranked.
    pub fn run(&self, config: &mut Config) -> Result<Run> {
        let Some(mut steps) = self.start_wrapper(config)? else {
            return Session::run(config, self.events, self.cancel);
        };
        let events = WithoutOutput(self.events);
        let mut runs: Vec<Run> = Vec::new();
        let mut unexamined = Vec::new();
        let mut first_error = None;
        let mut root = None;
        while let Some(step) = steps.next() {
            if runs.last().is_some_and(has_failure) {
                unexamined.push(step.shown());
                continue;
            }
            self.enter(&step, config);
            match Session::run(config, &events, self.cancel) {
                Ok(run) if run.tests.is_empty() => {}
                Ok(run) => {
                    let hangs = run.count(|verdict| verdict == Verdict::TimedOut) > 0;
                    // The runner would never end, or would run the tests that the user wants to be spared.
                    if hangs || (has_failure(&run) && !config.failing.is_empty()) {
                        steps.refuse();
                    }
                    let project = Project::find(config, &(), self.cancel);
                    root = project.ok().map(|project| project.root().to_owned());
                    runs.push(run);
                }
                Err(Error::NoTests(_)) => {}
                Err(error @ Error::CannotRun(_)) => _ = first_error.get_or_insert(error),
                Err(error) => return steps.abandon().and(Err(error)),
            }
        }
        let ending = steps.finish()?;
        self.events.test_output(&ending.output);
        if let Some(command) = &ending.as_one_test {
            config.command = command.clone();
            return Session::run(config, &events, self.cancel);
        }
        if let Some(error) = first_error.filter(|_| !runs.last().is_some_and(has_failure)) {
            return Err(error);
        }
        let mut run = verdict::conclude(runs, &unexamined, &ending)?;
        if let Some(root) = root {
            save(&mut run, &root, config)?;
        }
        Ok(run)
    }

    /// For a session that only concerns failures: that of the first runner which has any, or else of the last.
    pub fn on_first_failure<T>(
        &self,
        config: &mut Config,
        session: impl Fn(&Config) -> Result<T>,
        run_of: impl Fn(&T) -> &Run,
    ) -> Result<T> {
        let Some(mut steps) = self.start_wrapper(config)? else {
            return session(config);
        };
        let mut last = None;
        let mut first_error = None;
        while let Some(step) = steps.next() {
            self.enter(&step, config);
            match session(config) {
                Err(Error::NoTests(_)) => {}
                result @ Err(Error::NothingToIsolate) => last = Some(result),
                Ok(found) if !has_failure(run_of(&found)) => last = Some(Ok(found)),
                Err(error @ Error::CannotRun(_)) => _ = first_error.get_or_insert(error),
                result => return steps.abandon().and(result),
            }
        }
        let ending = steps.finish()?;
        if let Some(command) = &ending.as_one_test {
            config.command = command.clone();
            return session(config);
        }
        let result = first_error.map(Err).or(last);
        result.unwrap_or_else(|| Err(verdict::without_tests(&ending)))
    }

    /// Nothing, if the command is a runner itself.
    fn start_wrapper(&self, config: &mut Config) -> Result<Option<Steps<'_>>> {
        let Some((words, folder)) = project::command_of(config, self.events)? else {
            return Ok(None);
        };
        let (assigned, words) = assignments::split(&words);
        if !assigned.is_empty() {
            (self.set_environment)(&std::env::vars_os().chain(assigned).collect());
        }
        let words = words.to_vec();
        if project::is_runner(&words) {
            config.command = TestCommand::Settled { words, folder };
            return Ok(None);
        }
        if config.analysis.is_planned() {
            let text = "shards need the runner's own command, and not one that leads to it";
            return Err(Error::Usage(text.to_owned()));
        }
        Steps::start(words, &folder, self.events, self.cancel).map(Some)
    }

    fn enter(&self, step: &Step, config: &mut Config) {
        self.events.runner_found(&step.shown());
        (self.set_environment)(&step.variables);
        config.command = TestCommand::Settled {
            words: step.words.clone(),
            folder: step.folder.clone(),
        };
    }
}

fn has_failure(run: &Run) -> bool {
    run.count(Verdict::fails) > 0
}

impl Events for WithoutOutput<'_> {
    fn project_found(&self, root: &std::path::Path) {
        self.0.project_found(root);
    }

    fn progress(&self, text: &str) {
        self.0.progress(text);
    }
}
