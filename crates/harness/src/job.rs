//! One command that runs tests, and starting it.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use faultloc_core::TestId;
use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cancel, Child, Launch, Status, abort_process};
use faultloc_sandbox::{Policy, Sandbox, Workspace};

use crate::command::OutputFiles;
use crate::{CommandLine, Output, ProbeConfig, protocol};

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// With the workspace's paths.
    pub command: CommandLine,
    /// The test that the whole job is, if it is one. All that its processes run is that test's, and its exit status
    /// is the verdict.
    pub test: Option<TestId>,
    /// Only its tests' coverage counts, since another job has given their verdicts. It skips no test.
    pub is_for_coverage: bool,
    /// Whether the back end reads all that it prints.
    pub keeps_output: bool,
    /// What each of its processes may allocate when it is confined. Runtimes with a heap of their own bound that.
    pub memory: Option<u64>,
    /// For the coverage of a test that is known to hang: its process is aborted after this time, and can say where it was.
    pub abort_after: Option<Duration>,
    /// For the back end, to know the job by. It is also the locator of `test`.
    pub tag: String,
}

/// All that a job is started with.
pub struct Start<'a> {
    pub config: &'a ProbeConfig,
    /// The job's own folder, with `config` and `events` in it.
    pub folder: &'a Path,
    pub policy: &'a Policy,
    pub cancel: &'a Cancel,
}

/// A job that has started.
pub trait Running {
    /// Waits for at most `time`, and says how the job ended if it has.
    fn wait(&mut self, time: Duration) -> Result<Option<Status>>;

    /// Ends it if it is still running, and then its status is a time-out.
    fn finish(self: Box<Self>) -> Result<Output>;
}

struct Process {
    /// It comes first, to end before its sandbox does.
    child: Child,
    files: Option<OutputFiles>,
    abort_at: Option<Instant>,
    _sandbox: Sandbox,
}

impl Job {
    pub fn new(command: CommandLine) -> Self {
        Self {
            command,
            ..Self::default()
        }
    }
}

impl Start<'_> {
    /// Starts a job's command in a sandbox of its own.
    pub fn spawn(&self, job: &Job, workspace: &Arc<Workspace>) -> Result<Box<dyn Running>> {
        let mut sandbox = Self::open_sandbox(workspace, self.policy)?;
        sandbox.limit_memory(job.memory);
        let is_confined = self.policy.confined_to.is_some();
        let mut command = job.command.to_command();
        command
            .env(protocol::JOB, self.folder)
            .env_remove(protocol::OWNER);
        if is_confined {
            let temporary = self.folder.join("tmp");
            fs_err::create_dir(&temporary)?;
            command.env("TMPDIR", temporary);
        }
        let mut launch = Launch::new(sandbox.wrap(command)?, self.cancel);
        let files = job.keeps_output.then(|| OutputFiles::inside(self.folder));
        if let Some(files) = &files {
            launch = files.attach(launch)?;
        }
        let child = launch
            .spawn()
            .map_err(|error| job.command.cannot_start(&error))?;
        Ok(Box::new(Process {
            child,
            files,
            abort_at: job.abort_after.map(|time| Instant::now() + time),
            _sandbox: sandbox,
        }))
    }

    /// The same sandbox, for a back end that keeps a process of its own in one.
    pub fn open_sandbox(workspace: &Arc<Workspace>, policy: &Policy) -> Result<Sandbox> {
        Sandbox::new(workspace, policy).map_err(|error| match error.kind() {
            ErrorKind::Unsupported => Error::CannotConfine(error.to_string()),
            _ => error.into(),
        })
    }
}

impl Running for Process {
    fn wait(&mut self, time: Duration) -> Result<Option<Status>> {
        let status = self.child.poll(time)?;
        let is_due = |at: &mut Instant| status.is_none() && *at <= Instant::now();
        if self.abort_at.take_if(is_due).is_some() {
            abort_process(self.child.id(), false);
        }
        Ok(status)
    }

    fn finish(self: Box<Self>) -> Result<Output> {
        let finished = self.child.finish(Some(Duration::ZERO))?;
        Ok(match &self.files {
            Some(files) => files.read(finished)?,
            None => finished.into(),
        })
    }
}
