//! A process that has collected the tests, and the connections on which it takes trials.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use faultloc_core::mutant::Edit;
use faultloc_core::runner::{Error, Isolation, Plan, Result};
use faultloc_core::{Failure, Program, Test, Verdict};
use faultloc_exec::{
    Channel, Child, Confinement, Launch, Listener, Scratch, abort_process, copy_tree, interrupted,
};
use serde::Deserialize;

use super::Suite;
use super::probe::Probe;
use crate::Invocation;
use crate::replica::confine;

/// Where a worker runs, and on what code.
pub struct Place {
    confined: bool,
    copied: bool,
    edits: Vec<Edit>,
    /// If not empty, the only files to collect.
    only: BTreeSet<String>,
}

pub struct Servers {
    /// The process comes first, to end before its folder goes.
    process: Mutex<Process>,
    idle: Mutex<Vec<Channel>>,
    start: Start,
    pub scratch: Scratch,
}

struct Process {
    child: Child,
    since: Instant,
    /// It could not fork, so it has run its one trial.
    is_spent: bool,
}

struct Start {
    words: Vec<String>,
    folder: String,
    environment: BTreeMap<String, String>,
    confinement: Option<Confinement>,
    listener: Listener,
    limit: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Message {
    Ready { forks: bool },
    Process(u32),
    Outcome(Box<Reply>),
    Finished(()),
    Ended { timed_out: bool },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub reached: bool,
    pub steps: u64,
    pub seconds: f64,
    pub events: Vec<serde_json::Value>,
}

impl Default for Place {
    fn default() -> Self {
        Self {
            confined: true,
            copied: false,
            edits: Vec::new(),
            only: BTreeSet::new(),
        }
    }
}

impl Place {
    pub fn as_the_user_would() -> Self {
        Self {
            confined: false,
            ..Self::default()
        }
    }

    pub fn of(plan: &Plan, tests: &[&Test]) -> Self {
        let files = tests
            .iter()
            .filter_map(|test| test.id.split("::").next())
            .map(str::to_owned);
        Self {
            confined: plan.isolation != Isolation::Unconfined,
            copied: plan.isolation != Isolation::InPlace,
            edits: plan.edits.clone(),
            only: files.filter(|_| !plan.edits.is_empty()).collect(),
        }
    }
}

impl Servers {
    /// Returns at once. The first trial waits until the tests are collected.
    pub fn start(
        invocation: &Invocation,
        probe: &Probe,
        suite: &Suite,
        program: &Program,
        place: Place,
    ) -> Result<Self> {
        let origin = suite
            .origin
            .as_ref()
            .ok_or_else(|| Error::CannotRun("pytest has not been started".to_owned()))?;
        let scratch = Scratch::new()?;
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let copy = text(scratch.path().join("project"));
        if place.copied {
            copy_tree(&invocation.root, copy.as_ref())?;
        }
        let moved = |path: &String| moved(path, &invocation.root, copy.as_ref());
        let mut environment = origin.environment.clone();
        let mut set = |name: &str, value: String| environment.insert(name.to_owned(), value);
        let own = |name: &str| origin.environment.get(name).map_or("", String::as_str);
        set(
            "PYTHONPATH",
            Vec::from_iter(
                own("PYTHONPATH")
                    .split(':')
                    .map(|path| moved(&path.to_owned())),
            )
            .join(":"),
        );
        set(
            "PYTEST_ADDOPTS",
            own("PYTEST_ADDOPTS").replace(" -p faultloc_probe.survey", ""),
        );
        set("FAULTLOC_WORKER", text(scratch.path().join("orders")));
        set("FAULTLOC_PROBE", text(probe.scratch.path().to_owned()));
        set("FAULTLOC_COPY", copy.clone());
        set("TMPDIR", text(scratch.folder("tmp")?));
        set(
            "HYPOTHESIS_STORAGE_DIRECTORY",
            text(scratch.path().join("hypothesis")),
        );
        if !place.edits.is_empty() {
            write_edits(program, place.edits, scratch.folder("edits/files")?)?;
            set("FAULTLOC_EDITS", text(scratch.path().join("edits")));
        }
        let socket = scratch.path().join("socket");
        let cache = format!("cache_dir={}", scratch.path().join("cache").display());
        let mut arguments: Vec<String> = origin.arguments.iter().map(moved).collect();
        let entry = ["-c", "from faultloc_probe.worker import main; main()"].map(str::to_owned);
        let words = [
            &origin.command[..],
            if probe.is_unittest {
                &arguments
            } else {
                &entry
            },
        ]
        .concat();
        arguments.splice(
            0..0,
            [
                "-o".to_owned(),
                cache,
                "-W".to_owned(),
                "ignore::pytest.PytestConfigWarning".to_owned(),
            ],
        );
        let orders = serde_json::json!({
            "socket": socket, "jobs": invocation.jobs, "arguments": arguments, "only": place.only,
            "path": Vec::from_iter(origin.path.iter().map(moved)), "skip_collecting": suite.skip_collecting,
        });
        fs::write(scratch.path().join("orders"), orders.to_string())?;
        let start = Start {
            words,
            folder: moved(&origin.folder),
            environment,
            confinement: confine(!place.confined, [scratch.path().to_owned()])?,
            listener: Listener::bind(&socket)?,
            limit: Duration::from_secs(20) + suite.start_up * 10,
        };
        Ok(Self {
            process: Mutex::new(start.spawn()?),
            idle: Mutex::default(),
            start,
            scratch,
        })
    }

    /// Sends one trial. `limits` has the time that each of its tests may take by the clock.
    pub fn exchange(&self, request: &serde_json::Value, limits: &[Duration]) -> Result<Vec<Reply>> {
        if let Some(channel) = self.take_idle() {
            return self.converse(channel, true, request, limits);
        }
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        if process.is_spent {
            *process = self.start.spawn()?;
        }
        let (channel, forks) = self.connect(&mut process)?;
        process.is_spent = !forks;
        // Without forks there is one process, so trials take turns.
        let _turn = (!forks).then_some(process);
        self.converse(channel, forks, request, limits)
    }

    fn take_idle(&self) -> Option<Channel> {
        self.idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop()
    }

    fn connect(&self, process: &mut Process) -> Result<(Channel, bool)> {
        let waiting = Instant::now();
        loop {
            if let Some(channel) = self.take_idle() {
                return Ok((channel, true));
            }
            if let Some(mut channel) = self.start.listener.accept()?
                && let Ok(Message::Ready { forks }) = receive(&mut channel, self.start.limit)
            {
                return Ok((channel, forks));
            }
            let problem = match process.child.poll(Duration::from_millis(2))? {
                _ if interrupted().is_some() => return Err(Error::Interrupted),
                Some(status) => format!("ended with {status}"),
                None if waiting.elapsed().min(process.since.elapsed()) > self.start.limit => {
                    "hung".to_owned()
                }
                None => continue,
            };
            process.is_spent = true;
            let said = process.child.stderr();
            let last = said
                .lines()
                .rfind(|line| !line.trim().is_empty())
                .unwrap_or_default();
            return Err(Error::CannotRun(format!(
                "a second start of pytest {problem}. {last}"
            )));
        }
    }

    fn converse(
        &self,
        mut channel: Channel,
        forks: bool,
        request: &serde_json::Value,
        limits: &[Duration],
    ) -> Result<Vec<Reply>> {
        channel.send(&request.to_string())?;
        let (mut replies, mut process, mut finished, mut timed_out) =
            (Vec::new(), None, false, false);
        loop {
            // Until the fork, the server may be compiling probes.
            let limit = process
                .and(limits.get(replies.len()))
                .filter(|_| !timed_out)
                .unwrap_or(&self.start.limit);
            match (receive(&mut channel, *limit), process) {
                (Ok(Message::Process(id)), _) => process = Some(id),
                (Ok(Message::Outcome(reply)), _) => replies.push(*reply),
                (Ok(Message::Finished(()) | Message::Ready { .. }), _) => finished = true,
                (
                    Ok(Message::Ended {
                        timed_out: by_processor,
                    }),
                    _,
                ) => {
                    timed_out |= by_processor;
                    self.idle
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(channel);
                    break;
                }
                (Err(_), _) if interrupted().is_some() => return Err(Error::Interrupted),
                (Err(error), Some(id)) if error.kind() == ErrorKind::TimedOut && !timed_out => {
                    timed_out = true;
                    abort_process(id, true);
                }
                (Err(_), Some(_)) if !forks => break,
                (Err(error), _) => {
                    return Err(Error::CannotRun(format!(
                        "the process that runs trials was lost: {error}"
                    )));
                }
            }
        }
        if !finished && replies.len() < limits.len() {
            let verdict = if timed_out {
                Verdict::TimedOut
            } else {
                Verdict::Crashed
            };
            replies.push(Reply {
                verdict,
                reached: true,
                ..Reply::default()
            });
        }
        Ok(replies)
    }
}

impl Start {
    fn spawn(&self) -> Result<Process> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command.current_dir(&self.folder).envs(&self.environment);
        let nowhere = fs::File::create("/dev/null")?;
        let child = Launch::new(command)
            .log(nowhere)
            .confined(self.confinement.as_ref())
            .spawn()?;
        Ok(Process {
            child,
            since: Instant::now(),
            is_spent: false,
        })
    }
}

/// A path or a test's id, as it is in a copy. Whatever the copy lacks, such as the virtual environment, stays where it is.
pub fn moved(path: &str, root: &Path, copy: &Path) -> String {
    let inside = path
        .strip_prefix(&*root.to_string_lossy())
        .filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let is_there = |moved: &String| Path::new(moved.split("::").next().unwrap_or(moved)).exists();
    inside
        .map(|rest| format!("{}{rest}", copy.display()))
        .filter(is_there)
        .unwrap_or(path.to_owned())
}

/// Lines that aren't messages are what a killed trial left half written.
fn receive(channel: &mut Channel, limit: Duration) -> std::io::Result<Message> {
    loop {
        if let Ok(message) = serde_json::from_slice(&channel.receive(limit)?) {
            return Ok(message);
        }
    }
}

fn write_edits(program: &Program, mut edits: Vec<Edit>, folder: PathBuf) -> std::io::Result<()> {
    edits.sort_by_key(|edit| (edit.file, std::cmp::Reverse(edit.range.start)));
    for of_file in edits.chunk_by(|a, b| a.file == b.file) {
        let file = program.file(of_file[0].file);
        let text = of_file
            .iter()
            .fold(file.text.clone().unwrap_or_default(), |text, edit| {
                edit.apply(&text)
            });
        let path = folder.join(&file.path);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}
