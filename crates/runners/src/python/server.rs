//! The fork server: a process that has collected the tests, and forks to run each job. `server.py` is its other half.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cancel, Channel, Child, Launch, Listener, Status, abort_process};
use faultloc_harness::{
    CommandLine, Output, Policy, Running, Sandbox, Start, Workspace, Writes, protocol,
};
use fs_err as fs;
use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use tempfile::TempDir;

use super::request::{Extent, Request, ServerSettings, write_request};

const POLL: Duration = Duration::from_millis(2);
/// How long a process that is ending may take to be gone.
const EXIT_TIME: Duration = Duration::from_secs(10);

/// All that a server is started with.
#[derive(Clone)]
pub struct ServerPlan {
    /// With the workspace's paths.
    pub command: CommandLine,
    pub workspace: Arc<Workspace>,
    /// A server that may write runs one job at a time, and its writes are undone after each.
    pub policy: Policy,
    /// The files that it collects. None stands for all.
    pub files: BTreeSet<String>,
    /// The groups that ended or hung the survey's process as they were loaded.
    pub unloadable: BTreeSet<String>,
    /// How many jobs may run at once.
    pub connections: usize,
    /// How long it may take to collect the tests.
    pub limit: Duration,
    pub cancel: Cancel,
}

/// The servers that are running. Several are needed only where a command starts its framework more than once.
#[derive(Default)]
pub struct Servers {
    running: Mutex<Vec<Arc<Server>>>,
    /// Held during a job that may write.
    turn: Mutex<()>,
}

struct Server {
    /// It comes first, to end before its folder goes.
    process: Mutex<Option<Process>>,
    idle: Mutex<Vec<Channel>>,
    listener: Listener,
    plan: ServerPlan,
    /// To the probe, this is the folder of a job.
    folder: TempDir,
}

struct Process {
    /// It comes first, to end before its sandbox does.
    child: Child,
    sandbox: Sandbox,
    forks: bool,
    /// It can run only one job. Either it cannot fork, or undoing a job's writes would undo those of its start-up.
    is_single_use: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Message {
    Ready {
        forks: bool,
    },
    /// With the id of the process that runs the job.
    Started(u32),
    /// With its exit code, or its signal as a negative number.
    Ended(i32),
}

/// A job that a server is running.
struct Fork<'a> {
    /// A process that serves no other job ends with this one, before the next job's turn.
    own_process: Option<Process>,
    server: Arc<Server>,
    channel: Channel,
    process_id: u32,
    status: Option<Status>,
    started: Instant,
    _turn: Option<MutexGuard<'a, ()>>,
}

impl Servers {
    /// Starts a server unless one is running that will do. It returns at once, while that collects its tests.
    pub fn warm_up(&self, plan: ServerPlan, jobs_folder: &Path) -> Result<()> {
        let server = self.find_or_add(plan, jobs_folder)?;
        let mut process = server.process.lock();
        if process.is_none() {
            *process = Some(server.spawn()?);
        }
        Ok(())
    }

    /// Runs the job whose request is in its folder.
    pub fn start<'a>(
        &'a self,
        plan: ServerPlan,
        jobs_folder: &Path,
        start: &Start,
    ) -> Result<Box<dyn Running + 'a>> {
        let turn = plan.takes_turns().then(|| self.turn.lock());
        let server = self.find_or_add(plan, jobs_folder)?;
        let (mut channel, own_process) = server.connect()?;
        let folder = serde_json::to_string(start.folder).map_err(std::io::Error::from)?;
        channel.send(&folder).map_err(lost)?;
        // Until it forks, the server may be compiling probes.
        let process_id = match receive(&mut channel, server.plan.limit, start.cancel) {
            Ok(Message::Started(id)) => id,
            Ok(_) => return Err(lost(ErrorKind::InvalidData.into())),
            Err(error) => return Err(lost(error)),
        };
        Ok(Box::new(Fork {
            server,
            own_process,
            channel,
            process_id,
            status: None,
            started: Instant::now(),
            _turn: turn,
        }))
    }

    pub fn end_all(&self) {
        self.running.lock().clear();
    }

    fn find_or_add(&self, plan: ServerPlan, jobs_folder: &Path) -> Result<Arc<Server>> {
        let mut running = self.running.lock();
        if let Some(server) = running.iter().find(|server| server.plan.covers(&plan)) {
            return Ok(server.clone());
        }
        // In a copy, a server that may write keeps every other out.
        running.retain(|server| !plan.takes_turns() && server.plan.command != plan.command);
        let server = Arc::new(Server::new(plan, jobs_folder)?);
        running.push(server.clone());
        Ok(server)
    }
}

impl ServerPlan {
    fn takes_turns(&self) -> bool {
        self.policy.writes != Writes::Refused
    }

    fn covers(&self, other: &Self) -> bool {
        let has_files = !other.files.is_empty() && self.files.is_superset(&other.files);
        self.command == other.command && (self.files.is_empty() || has_files)
    }
}

impl Server {
    fn new(plan: ServerPlan, jobs_folder: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("")
            .tempdir_in(jobs_folder)?;
        let path = folder.path();
        let socket = path.join("socket");
        let listener = Listener::bind(&socket)?;
        let connections = if plan.takes_turns() {
            1
        } else {
            plan.connections
        };
        let request = Request {
            extent: Extent::Repeat,
            files: plan.files.clone(),
            server: Some(ServerSettings {
                socket,
                connections,
            }),
            ..Request::default()
        };
        write_request(&request.into_job(CommandLine::default())?, path)?;
        let mut config = protocol::line(["mode", "verdicts"]);
        for group in &plan.unloadable {
            config += &protocol::line(["skip", group]);
        }
        fs::write(path.join(protocol::CONFIG_FILE), config)?;
        fs::create_dir(path.join("tmp"))?;
        Ok(Self {
            process: Mutex::new(None),
            idle: Mutex::default(),
            listener,
            plan,
            folder,
        })
    }

    fn spawn(&self) -> Result<Process> {
        let plan = &self.plan;
        let folder = self.folder.path();
        tracing::info!(command = %plan.command, "Starting a fork server with");
        // Nobody reads what it reports of loading its tests.
        fs::write(folder.join(protocol::EVENTS_FILE), "")?;
        let mut command = plan.command.to_command();
        command
            .env(protocol::JOB, folder)
            .env_remove(protocol::OWNER)
            .env("TMPDIR", folder.join("tmp"))
            .env("HYPOTHESIS_STORAGE_DIRECTORY", folder.join("hypothesis"));
        if plan.takes_turns() {
            command.env("PYTHONDONTWRITEBYTECODE", "1");
        }
        let sandbox = Start::open_sandbox(&plan.workspace, &plan.policy)?;
        let child = Launch::new(sandbox.wrap(command)?, &plan.cancel)
            .log(fs::File::create("/dev/null")?.into_file())
            .spawn()?;
        Ok(Process {
            child,
            sandbox,
            forks: true,
            is_single_use: false,
        })
    }

    /// Waits for a free connection. A process that is good for one job only is handed over with it.
    fn connect(&self) -> Result<(Channel, Option<Process>)> {
        if let Some(channel) = self.idle.lock().pop() {
            return Ok((channel, None));
        }
        let mut slot = self.process.lock();
        let mut process = match slot.take() {
            Some(process) => process,
            None => self.spawn()?,
        };
        let channel = self.wait_for_channel(&mut process)?;
        if process.is_single_use {
            return Ok((channel, Some(process)));
        }
        *slot = Some(process);
        Ok((channel, None))
    }

    fn wait_for_channel(&self, process: &mut Process) -> Result<Channel> {
        let ServerPlan { limit, cancel, .. } = &self.plan;
        let waiting = Instant::now();
        loop {
            if let Some(channel) = self.idle.lock().pop() {
                return Ok(channel);
            }
            if let Some(mut channel) = self.listener.accept()?
                && let Ok(Message::Ready { forks }) = receive(&mut channel, *limit, cancel)
            {
                process.forks = forks;
                process.is_single_use = !forks || process.sandbox.has_writes();
                return Ok(channel);
            }
            let problem = match process.child.poll(POLL)? {
                _ if cancel.is_cancelled() => return Err(Error::Interrupted),
                Some(status) => format!("ended with {status}"),
                None if waiting.elapsed() > *limit => "hung".to_owned(),
                None => continue,
            };
            let said = process.child.stderr();
            tracing::debug!(output = %said, "The fork server {problem}");
            let last = said.lines().rfind(|line| !line.trim().is_empty());
            return Err(Error::CannotRun(format!(
                "a second start of the tests {problem}. {}",
                last.unwrap_or_default()
            )));
        }
    }
}

impl Running for Fork<'_> {
    fn wait(&mut self, time: Duration) -> Result<Option<Status>> {
        if self.status.is_some() {
            return Ok(self.status);
        }
        let received = receive(&mut self.channel, time, &self.server.plan.cancel);
        self.status = match (received, &mut self.own_process) {
            (Ok(Message::Ended(code @ 0..)), _) => Some(Status::Exited(code)),
            (Ok(Message::Ended(signal)), _) => Some(Status::Signalled(-signal)),
            (Ok(_), _) => None,
            (Err(error), _) if error.kind() == ErrorKind::Interrupted => Some(Status::Interrupted),
            // A server that cannot fork runs the job itself, so nobody is left to say how it ended.
            (Err(error), Some(process)) if !process.forks => {
                let is_ending = error.kind() != ErrorKind::TimedOut;
                process.child.poll(if is_ending { time } else { POLL })?
            }
            (Err(error), _) if error.kind() == ErrorKind::TimedOut => None,
            (Err(error), _) => return Err(lost(error)),
        };
        Ok(self.status)
    }

    fn finish(mut self: Box<Self>) -> Result<Output> {
        let status = self.status.unwrap_or(Status::TimedOut);
        if matches!(status, Status::TimedOut | Status::Interrupted) {
            abort_process(self.process_id, true);
        }
        if self.own_process.is_none() && status != Status::Interrupted {
            if self.wait(EXIT_TIME)?.is_none() {
                return Err(lost(ErrorKind::TimedOut.into()));
            }
            if self.server.plan.takes_turns()
                && let Some(process) = &*self.server.process.lock()
            {
                process.sandbox.restore(process.child.id())?;
            }
            self.server.idle.lock().push(self.channel);
        }
        Ok(Output {
            status,
            stdout: String::new(),
            stderr: String::new(),
            duration: self.started.elapsed(),
        })
    }
}

fn receive(channel: &mut Channel, limit: Duration, cancel: &Cancel) -> std::io::Result<Message> {
    Ok(serde_json::from_slice(&channel.receive(limit, cancel)?)?)
}

fn lost(error: std::io::Error) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => Error::Interrupted,
        _ => Error::CannotRun(format!("the process that runs trials was lost: {error}")),
    }
}
