//! Sandboxes that serve one job after another, for tests that take less time than a sandbox takes to make.
//!
//! This program stays in each as its [`keeper`], and starts the jobs. A sandbox in which a job has left anything
//! behind is closed, so every job finds its sandbox as if it were new.

mod keeper;

use std::io::{self, ErrorKind};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cancel, Channel, Child, Launch, Listener, Status, abort_process};
use faultloc_sandbox::{Sandbox, Workspace, Writes};
use fs_err as fs;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

pub use self::keeper::stand_in;
use self::keeper::{Ending, Printed, Request};
use crate::{Job, Output, Running, Start, protocol};

const POLL: Duration = Duration::from_millis(1);
/// How long a keeper may take to say something that it need not wait for.
const PATIENCE: Duration = Duration::from_secs(10);
/// The signal that a job is said to have ended with if its keeper is lost.
const SIGKILL: i32 = 9;

/// For the jobs of one build, which must all have the same policy. No file that they read may change meanwhile.
#[derive(Default)]
pub struct ReusedSandboxes {
    idle: Mutex<Vec<Keeper>>,
}

struct Keeper {
    channel: Channel,
    /// It comes before its sandbox, to end first.
    _process: Child,
    sandbox: Sandbox,
}

struct KeptJob<'a> {
    sandboxes: &'a ReusedSandboxes,
    keeper: Keeper,
    process: u32,
    ending: Option<Ending>,
    started: Instant,
    cancel: Cancel,
}

impl ReusedSandboxes {
    /// Does what [`Start::spawn`] does. Only a confined overlay is slow enough to make to be worth keeping.
    pub fn spawn(
        &self,
        job: &Job,
        start: &Start,
        workspace: &Arc<Workspace>,
    ) -> Result<Box<dyn Running + '_>> {
        let is_worth_keeping = workspace.has_private_writes()
            && start.policy.confined_to.is_some()
            && start.policy.writes == Writes::Discarded;
        if !is_worth_keeping || job.keeps_output || job.abort_after.is_some() {
            return start.spawn(job, workspace);
        }
        let idle = self.idle.lock().pop();
        let mut keeper = match idle {
            Some(keeper) => keeper,
            None => Keeper::new(start, workspace)?,
        };
        let temporary = start.folder.join("tmp");
        fs::create_dir(&temporary)?;
        let command = job.command.clone();
        let request = Request {
            command: command
                .env(protocol::JOB, start.folder.to_string_lossy())
                .env("TMPDIR", temporary.to_string_lossy())
                .env_remove(protocol::OWNER),
            memory: job.memory,
        };
        let started = Instant::now();
        let line = serde_json::to_string(&request).map_err(io::Error::from)?;
        keeper.channel.send(&line)?;
        // It must be heard even after an interrupt, or the job could not be ended.
        let process = keeper.receive(PATIENCE, &Cancel::new())?;
        Ok(Box::new(KeptJob {
            sandboxes: self,
            keeper,
            process,
            ending: None,
            started,
            cancel: start.cancel.clone(),
        }))
    }
}

impl Keeper {
    fn new(start: &Start, workspace: &Arc<Workspace>) -> Result<Self> {
        let socket = start.folder.join("keeper");
        let listener = Listener::bind(&socket)?;
        let mut command = Command::new("/proc/self/exe");
        command.arg(keeper::ROLE).arg(&socket);
        let sandbox = Start::open_sandbox(workspace, start.policy)?;
        let mut process = Launch::new(sandbox.wrap(command)?, start.cancel).spawn()?;
        loop {
            if let Some(channel) = listener.accept()? {
                return Ok(Self {
                    channel,
                    _process: process,
                    sandbox,
                });
            }
            match process.poll(POLL)? {
                Some(Status::Interrupted) => return Err(Error::Interrupted),
                Some(_) => return Err(io::Error::other(process.stderr()).into()),
                None => {}
            }
        }
    }

    fn receive<T: DeserializeOwned>(&mut self, limit: Duration, cancel: &Cancel) -> io::Result<T> {
        Ok(serde_json::from_slice(
            &self.channel.receive(limit, cancel)?,
        )?)
    }
}

impl Running for KeptJob<'_> {
    fn wait(&mut self, time: Duration) -> Result<Option<Status>> {
        if self.ending.is_none() {
            match self.keeper.receive(time, &self.cancel) {
                Ok(ending) => self.ending = Some(ending),
                Err(error) if error.kind() == ErrorKind::TimedOut => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    return Ok(Some(Status::Interrupted));
                }
                // Changed code may do anything, such as killing its parent.
                Err(_) => {
                    abort_process(self.process, true);
                    self.ending = Some(Ending::Signalled(SIGKILL));
                }
            }
        }
        Ok(self.ending.map(Status::from))
    }

    fn finish(mut self: Box<Self>) -> Result<Output> {
        let duration = self.started.elapsed();
        let uncancelled = Cancel::new();
        let status = match self.ending {
            Some(ending) => ending.into(),
            None => {
                abort_process(self.process, true);
                let _: io::Result<Ending> = self.keeper.receive(PATIENCE, &uncancelled);
                if self.cancel.is_cancelled() {
                    Status::Interrupted
                } else {
                    Status::TimedOut
                }
            }
        };
        let printed: Printed = self
            .keeper
            .receive(PATIENCE, &uncancelled)
            .unwrap_or_default();
        if printed.is_as_new && !self.keeper.sandbox.has_writes() {
            self.sandboxes.idle.lock().push(self.keeper);
        }
        Ok(Output {
            status,
            stdout: printed.stdout,
            stderr: printed.stderr,
            duration,
        })
    }
}
