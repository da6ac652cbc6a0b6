//! Starting a child, waiting for it and ending all that it started.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::capture::Capture;
use crate::signals::{interrupted, send};
use crate::{Confinement, watchdog};

/// How long a child has between the polite signal and the final one.
const GRACE: Duration = Duration::from_millis(300);
/// How often a quiet child is checked on.
const TICK: Duration = Duration::from_millis(20);

/// A command to start. Its input is closed and its output captured unless files are given.
pub struct Launch<'a> {
    command: Command,
    input: Option<File>,
    log: Option<File>,
    confinement: Option<&'a Confinement>,
    memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// We were asked to stop, and ended it.
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub status: Status,
    /// The first and last 64 KiB.
    pub stdout: String,
    pub stderr: String,
    pub duration: Duration,
}

/// A running child. Dropping it kills its process group.
pub struct Child {
    process: std::process::Child,
    streams: [Stream; 2],
    started: Instant,
    status: Option<Status>,
}

struct Stream {
    pipe: Option<File>,
    capture: Capture,
}

impl<'a> Launch<'a> {
    pub fn new(command: Command) -> Self {
        Self {
            command,
            input: None,
            log: None,
            confinement: None,
            memory: None,
        }
    }

    pub fn input(mut self, file: File) -> Self {
        self.input = Some(file);
        self
    }

    /// Sends all of standard output to a file.
    pub fn log(mut self, file: File) -> Self {
        self.log = Some(file);
        self
    }

    pub fn confined(mut self, confinement: Option<&'a Confinement>) -> Self {
        self.confinement = confinement;
        self
    }

    /// Bounds the data of each process, where the system can.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    pub fn spawn(self) -> io::Result<Child> {
        let Self {
            command,
            input,
            log,
            confinement,
            memory,
        } = self;
        let start = |mut command: Command| {
            command.stdin(input.map_or_else(Stdio::null, Stdio::from));
            command
                .stdout(log.map_or_else(Stdio::piped, Stdio::from))
                .stderr(Stdio::piped());
            command.process_group(0).spawn()
        };
        let command = watchdog::mark(command)?;
        let mut process = match confinement {
            Some(confinement) => confinement.start(command, start)?,
            None => start(command)?,
        };
        watchdog::watch_group(process.id(), true);
        bound(process.id(), memory);
        let stream = |pipe: Option<OwnedFd>| Stream {
            pipe: pipe.map(File::from),
            capture: Capture::default(),
        };
        let streams = [
            stream(process.stdout.take().map(Into::into)),
            stream(process.stderr.take().map(Into::into)),
        ];
        Ok(Child {
            process,
            streams,
            started: Instant::now(),
            status: None,
        })
    }

    /// Runs it to its end, its limit or an interrupt.
    pub fn run(self, limit: Option<Duration>) -> io::Result<Finished> {
        self.spawn()?.finish(limit)
    }
}

impl Child {
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Reads its output for at most `time`, and says how it ended if it has. An interrupt ends it.
    pub fn poll(&mut self, time: Duration) -> io::Result<Option<Status>> {
        if self.status.is_none() {
            if self.ends_within(time, true)? {
                self.reap(None)?;
            } else if interrupted().is_some() {
                self.stop(Status::Interrupted)?;
            }
        }
        Ok(self.status)
    }

    /// Waits until `limit` after its start.
    pub fn finish(mut self, limit: Option<Duration>) -> io::Result<Finished> {
        let left = limit.map_or(Duration::MAX, |limit| {
            limit.saturating_sub(self.started.elapsed())
        });
        let status = match self.poll(left)? {
            Some(status) => status,
            None => self.stop(Status::TimedOut)?,
        };
        let [stdout, stderr] = self.streams.each_ref().map(|stream| stream.capture.text());
        Ok(Finished {
            status,
            stdout,
            stderr,
            duration: self.started.elapsed(),
        })
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        self.streams[1].capture.text()
    }

    fn stop(&mut self, why: Status) -> io::Result<Status> {
        send(-(self.id() as i32), libc::SIGTERM);
        self.ends_within(GRACE, false)?;
        self.reap(Some(why))
    }

    /// The leader is still unreaped when its group is killed, so the id can't have passed to another process.
    fn reap(&mut self, why: Option<Status>) -> io::Result<Status> {
        send(-(self.id() as i32), libc::SIGKILL);
        send(self.id() as i32, libc::SIGKILL);
        watchdog::watch_group(self.id(), false);
        let exit = self.process.wait()?;
        let status = why
            .or(exit.code().map(Status::Exited))
            .unwrap_or(Status::Signalled(exit.signal().unwrap_or(0)));
        self.status = Some(status);
        // The bound is for a process that left the group and floods the pipe.
        for _ in 0..64 {
            if !self.pump(Duration::ZERO)? {
                break;
            }
        }
        Ok(status)
    }

    fn ends_within(&mut self, time: Duration, interruptible: bool) -> io::Result<bool> {
        let start = Instant::now();
        let mut nap = Duration::from_micros(20);
        loop {
            if self.has_ended()? {
                return Ok(true);
            }
            let left = time.saturating_sub(start.elapsed());
            if left.is_zero() || (interruptible && interrupted().is_some()) {
                return Ok(false);
            }
            if self.streams.iter().any(|stream| stream.pipe.is_some()) {
                self.pump(left.min(TICK))?;
            } else {
                // Closed pipes nearly always mean that it is exiting.
                std::thread::sleep(nap.min(left));
                nap = TICK.min(nap * 2);
            }
        }
    }

    fn has_ended(&self) -> io::Result<bool> {
        // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` writes only to it.
        let (result, info) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            (
                libc::waitid(
                    libc::P_PID,
                    self.id(),
                    &mut info,
                    libc::WEXITED | libc::WNOHANG | libc::WNOWAIT,
                ),
                info,
            )
        };
        if result == 0 {
            Ok(info.si_signo != 0)
        } else {
            Err(io::Error::last_os_error())
        }
    }

    /// Reads once from each pipe that becomes ready within `time`, and says whether any did.
    fn pump(&mut self, time: Duration) -> io::Result<bool> {
        let mut watched = self.streams.each_ref().map(|stream| libc::pollfd {
            fd: stream.pipe.as_ref().map_or(-1, AsRawFd::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the pointer and the length describe `watched`.
        if unsafe {
            libc::poll(
                watched.as_mut_ptr(),
                2,
                time.as_micros().div_ceil(1000) as i32,
            )
        } <= 0
        {
            return Ok(false);
        }
        let mut buffer = [0; 32 * 1024];
        for (stream, _) in self
            .streams
            .iter_mut()
            .zip(watched)
            .filter(|(_, state)| state.revents != 0)
        {
            match stream
                .pipe
                .as_mut()
                .map_or(Ok(0), |pipe| pipe.read(&mut buffer))?
            {
                0 => stream.pipe = None,
                count => stream.capture.push(&buffer[..count]),
            }
        }
        Ok(true)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.status.is_none() {
            let _ = self.reap(Some(Status::Interrupted));
        }
    }
}

/// Aborts one hung descendant of a child, so that it can print its stack; with `force`, kills it.
pub fn abort_process(id: u32, force: bool) {
    send(id as i32, if force { libc::SIGKILL } else { libc::SIGABRT });
}

/// Crashes are routine here, so no child may leave a core file in the user's tree.
#[cfg(target_os = "linux")]
fn bound(id: u32, memory: Option<u64>) {
    for (resource, bytes) in [(libc::RLIMIT_CORE, Some(0)), (libc::RLIMIT_DATA, memory)] {
        if let Some(bytes) = bytes {
            let limit = libc::rlimit {
                rlim_cur: bytes,
                rlim_max: bytes,
            };
            // SAFETY: `limit` outlives the call. A failure means that the child has ended or has a lower limit.
            unsafe { libc::prlimit(id as i32, resource, &limit, std::ptr::null_mut()) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn bound(_id: u32, _memory: Option<u64>) {}

impl Status {
    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exit status {code}"),
            Self::Signalled(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "signal {name}"),
                None => write!(f, "signal {signal}"),
            },
            Self::TimedOut => f.write_str("a time-out"),
            Self::Interrupted => f.write_str("an interrupt"),
        }
    }
}
