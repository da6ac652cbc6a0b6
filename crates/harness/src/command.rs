//! A command as a value, and what it printed.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use faultloc_core::runner::{Error, Result};
use faultloc_core::text::as_typed;
use faultloc_exec::{Cancel, Finished, Launch, Scratch, Status, check_room};
use faultloc_sandbox::{Policy, Workspace};
use fs_err as fs;

use crate::Start;

/// Unlike a [`Command`], it can be kept, copied and started again.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct CommandLine {
    /// The program, and then its arguments.
    pub words: Vec<String>,
    pub folder: PathBuf,
    /// Set over our own environment. One without a value is removed from it.
    pub variables: BTreeMap<String, Option<String>>,
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Output {
    pub status: Status,
    /// Whole for a build step and for a job that keeps its output. Otherwise the first and last 64 KiB.
    pub stdout: String,
    pub stderr: String,
    pub duration: Duration,
}

/// The two files that take a command's whole output.
pub(crate) struct OutputFiles {
    stdout: PathBuf,
    stderr: PathBuf,
}

impl CommandLine {
    pub fn new<S: Into<String>>(words: impl IntoIterator<Item = S>, folder: &Path) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            folder: folder.to_owned(),
            variables: BTreeMap::new(),
        }
    }

    pub fn arg(mut self, word: impl Into<String>) -> Self {
        self.words.push(word.into());
        self
    }

    pub fn args<S: Into<String>>(mut self, words: impl IntoIterator<Item = S>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.insert(name.to_owned(), Some(value.into()));
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.variables.insert(name.to_owned(), None);
        self
    }

    /// The value that the command will find in a variable.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.variables.get(name) {
            Some(value) => value.clone(),
            None => std::env::var(name).ok(),
        }
    }

    /// The same command with the user's paths replaced by a workspace's, in inherited variables too.
    pub fn inside(mut self, workspace: &Workspace) -> Self {
        self.folder = workspace.path(&self.folder);
        if workspace.is_moved() {
            for (name, value) in std::env::vars_os() {
                if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
                    && workspace.translate(&value) != value
                {
                    self.variables.entry(name).or_insert(Some(value));
                }
            }
            let values = self.variables.values_mut().flatten();
            for text in self.words.iter_mut().chain(values) {
                *text = workspace.translate(text);
            }
        }
        let folder = self.folder.to_string_lossy().into_owned();
        self.env("PWD", folder)
    }

    pub fn to_command(&self) -> Command {
        let mut command = Command::new(self.words.first().map_or("", String::as_str));
        command
            .args(self.words.iter().skip(1))
            .current_dir(&self.folder);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Runs a step of a build. Its paths must be the workspace's already.
    pub fn run_in(
        &self,
        workspace: &Arc<Workspace>,
        policy: &Policy,
        cancel: &Cancel,
    ) -> Result<Output> {
        let temporary = Scratch::new()?;
        let policy = policy.allowing([temporary.path().to_owned()]);
        let mut command = self.to_command();
        if policy.confined_to.is_some() {
            command.env("TMPDIR", temporary.path());
        }
        let sandbox = Start::open_sandbox(workspace, &policy)?;
        self.run_as(sandbox.wrap(command)?, cancel)
    }

    /// Runs it outside any workspace. That is for a tool that writes only to our own folders.
    pub fn run(&self, cancel: &Cancel) -> Result<Output> {
        self.run_as(self.to_command(), cancel)
    }

    /// All that such a tool prints. If it fails, the error is `failure` and the tool's own words.
    pub fn ask(&self, failure: &str, cancel: &Cancel) -> Result<String> {
        let output = self.run(cancel)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(Error::CannotRun(format!(
            "{failure}:\n{}",
            output.stderr.trim_end()
        )))
    }

    fn run_as(&self, command: Command, cancel: &Cancel) -> Result<Output> {
        tracing::info!(command = %self, "Running");
        let scratch = Scratch::new()?;
        let files = OutputFiles::inside(scratch.path());
        let launch = files.attach(Launch::new(command, cancel))?;
        let finished = launch
            .run(None)
            .map_err(|error| self.cannot_start(&error))?;
        let output = format!("{}{}", finished.stdout, finished.stderr);
        if finished.status.success() {
            // It may list settings, as `go env` does.
            tracing::debug!(%output, "It succeeded");
        } else {
            tracing::debug!("It ended with {}\n{output}", finished.status);
            check_room(scratch.path())?;
        }
        match finished.status {
            Status::Interrupted => Err(Error::Interrupted),
            _ => Ok(files.read(finished)?),
        }
    }

    pub(crate) fn cannot_start(&self, error: &std::io::Error) -> Error {
        let program = self.words.first().map_or("", String::as_str);
        Error::CannotRun(format!(
            "cannot start {program}: {error}. Check that it is installed and on the path"
        ))
    }
}

impl fmt::Display for CommandLine {
    /// As one would type it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&as_typed(&self.words))
    }
}

impl Output {
    /// Both streams, one after the other.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

impl From<Finished> for Output {
    fn from(finished: Finished) -> Self {
        Self {
            status: finished.status,
            stdout: finished.stdout,
            stderr: finished.stderr,
            duration: finished.duration,
        }
    }
}

impl OutputFiles {
    pub fn inside(folder: &Path) -> Self {
        Self {
            stdout: folder.join("stdout"),
            stderr: folder.join("stderr"),
        }
    }

    pub fn attach(&self, launch: Launch) -> std::io::Result<Launch> {
        let create = |path: &Path| fs::File::create(path).map(fs::File::into_file);
        Ok(launch.tee(create(&self.stdout)?, create(&self.stderr)?))
    }

    pub fn read(&self, finished: Finished) -> std::io::Result<Output> {
        let text =
            |path: &Path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Output {
            stdout: text(&self.stdout)?,
            stderr: text(&self.stderr)?,
            ..finished.into()
        })
    }
}
