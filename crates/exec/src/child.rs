//! Starting a child, waiting for it and ending all that it started.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::capture::Capture;
use crate::signals::send;
use crate::{Cancel, watchdog};

/// How long a child has between the polite signal and the final one.
pub(crate) const GRACE: Duration = Duration::from_millis(300);
/// How often a quiet child is checked on.
const TICK: Duration = Duration::from_millis(20);
const LARGEST_COPY: usize = 1 << 30;

/// A command to start. Its input is closed and its output captured unless files are given.
pub struct Launch {
    command: Command,
    cancel: Cancel,
    input: Option<File>,
    log: Option<File>,
    stdout_copy: Option<File>,
    stderr_copy: Option<File>,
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

/// A running child. Dropping it ends its process group.
pub struct Child {
    process: std::process::Child,
    exit_notice: Option<File>,
    cancel: Cancel,
    streams: [Stream; 2],
    started: Instant,
    status: Option<Status>,
}

struct Stream {
    pipe: Option<File>,
    capture: Capture,
    copy: Option<StreamCopy>,
}

/// A file that receives a stream as it is read, up to [`LARGEST_COPY`].
struct StreamCopy {
    file: File,
    room: usize,
}

impl Stream {
    fn new(pipe: Option<OwnedFd>, copy: Option<File>) -> Self {
        Self {
            pipe: pipe.map(File::from),
            capture: Capture::default(),
            copy: copy.map(|file| StreamCopy {
                file,
                room: LARGEST_COPY,
            }),
        }
    }

    /// Reads once from the pipe, which must be ready.
    fn read(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        let mut buffer = [0; 32 * 1024];
        let count = pipe.read(&mut buffer)?;
        if count == 0 {
            self.pipe = None;
        }
        self.capture.push(&buffer[..count]);
        if let Some(copy) = &mut self.copy {
            let copied = count.min(copy.room);
            copy.file.write_all(&buffer[..copied])?;
            copy.room -= copied;
        }
        Ok(())
    }
}

impl Launch {
    /// Cancelling the token ends the child.
    pub fn new(command: Command, cancel: &Cancel) -> Self {
        Self {
            command,
            cancel: cancel.clone(),
            input: None,
            log: None,
            stdout_copy: None,
            stderr_copy: None,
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

    /// Also copies both streams to files, up to 1 GiB each. The copies are whole once it has ended.
    pub fn tee(mut self, stdout: File, stderr: File) -> Self {
        self.stdout_copy = Some(stdout);
        self.stderr_copy = Some(stderr);
        self
    }

    /// Bounds the data of each process, where the system can.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    pub fn spawn(self) -> io::Result<Child> {
        let mut command = self.command;
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        tracing::debug!(
            command = %shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default(),
            "in {}, starting",
            command.get_current_dir().unwrap_or(".".as_ref()).display()
        );
        watchdog::mark(&mut command)?;
        self.cancel.mark(&mut command);
        let mut process = command
            .stdin(self.input.map_or_else(Stdio::null, Stdio::from))
            .stdout(self.log.map_or_else(Stdio::piped, Stdio::from))
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        watchdog::watch_group(process.id(), true);
        bound(process.id(), self.memory);
        let streams = [
            Stream::new(process.stdout.take().map(Into::into), self.stdout_copy),
            Stream::new(process.stderr.take().map(Into::into), self.stderr_copy),
        ];
        Ok(Child {
            exit_notice: exit_notice(&process),
            process,
            cancel: self.cancel,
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
            } else if self.cancel.is_cancelled() {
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
        let status = why.unwrap_or(exit.into());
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
            if left.is_zero() || (interruptible && self.cancel.is_cancelled()) {
                return Ok(false);
            }
            let has_open_pipe = self.streams.iter().any(|stream| stream.pipe.is_some());
            if has_open_pipe || self.exit_notice.is_some() {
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

    /// Waits at most `time` for output or for the child's end. Then reads once from each pipe that is
    /// ready, and says whether any was.
    fn pump(&mut self, time: Duration) -> io::Result<bool> {
        let [stdout, stderr] = &self.streams;
        let files = [&stdout.pipe, &stderr.pipe, &self.exit_notice];
        let mut watched = files.map(|file| libc::pollfd {
            fd: file.as_ref().map_or(-1, AsRawFd::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        });
        let milliseconds = time.as_micros().div_ceil(1000) as i32;
        // SAFETY: the pointer and the length describe `watched`.
        unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, milliseconds) };
        let mut has_read = false;
        for (stream, state) in self.streams.iter_mut().zip(watched) {
            if state.revents != 0 {
                stream.read()?;
                has_read = true;
            }
        }
        Ok(has_read)
    }
}

/// A file that becomes readable when the process ends. Its pipes can't tell that, as its own
/// children may hold them open.
#[cfg(target_os = "linux")]
fn exit_notice(process: &std::process::Child) -> Option<File> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    let notice = pidfd_open(Pid::from_child(process), PidfdFlags::empty());
    notice.ok().map(File::from)
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_process: &std::process::Child) -> Option<File> {
    None
}

impl Drop for Child {
    fn drop(&mut self) {
        // The polite signal lets a sandbox tidy up.
        if self.status.is_none() && self.stop(Status::Interrupted).is_err() {
            let _ = self.reap(Some(Status::Interrupted));
        }
    }
}

/// Aborts one hung descendant of a child, so that it can print its stack; with `force`, kills it.
pub fn abort_process(id: u32, force: bool) {
    send(id as i32, if force { libc::SIGKILL } else { libc::SIGABRT });
}

/// Whether a process is running. One that has ended and waits to be reaped is not.
pub fn is_alive(process: u32) -> bool {
    let Ok(id @ 1..) = i32::try_from(process) else {
        return false;
    };
    if let Ok(stat) = std::fs::read(format!("/proc/{id}/stat")) {
        // The state follows the program's name, which is in parentheses and may hold any byte.
        let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
        return !after_name.starts_with(b" Z") && !after_name.starts_with(b" X");
    }
    // SAFETY: `kill` touches no memory, and signal 0 only asks whether the process exists.
    let result = unsafe { libc::kill(id, 0) };
    result == 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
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

impl From<ExitStatus> for Status {
    fn from(exit: ExitStatus) -> Self {
        match exit.code() {
            Some(code) => Self::Exited(code),
            None => Self::Signalled(exit.signal().unwrap_or(0)),
        }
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
