//! How a shim runs a test's process: in the shim's own process group, reading its output as it comes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Instant;

use faultloc_exec::{Status, abort_process};
use faultloc_harness::{CommandLine, Output};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Of a longer stream, only its start and so much of its end are kept.
const KEPT_END: usize = 32 << 20;
const KEPT_START: usize = 64 << 10;
/// How often a quiet process is checked on. Its pipes can't tell its end, as its own children may hold them open.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};
const AT_ONCE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 0,
};
/// The bound is for a child of the process that goes on flooding a pipe.
const MOST_READS_AFTER_END: usize = 64;

/// Runs one process at a time. When faultloc aborts the shim for a hang, that process is killed.
pub struct Processes {
    current: Arc<AtomicU32>,
    is_aborted: Arc<AtomicBool>,
}

/// Whether what a process prints is passed on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Echo {
    On,
    Off,
}

struct Stream {
    pipe: Option<File>,
    echo: Box<dyn Write>,
    kept: Vec<u8>,
    /// Where the line starts that has not been given to the listener yet.
    unheard: usize,
}

impl Processes {
    pub fn new() -> io::Result<Self> {
        let processes = Self {
            current: Arc::default(),
            is_aborted: Arc::default(),
        };
        let current = processes.current.clone();
        let is_aborted = processes.is_aborted.clone();
        let on_abort = move || {
            is_aborted.store(true, SeqCst);
            abort_process(current.load(SeqCst), true);
        };
        // SAFETY: the handler uses only atomics and `kill`, which are async-signal-safe.
        unsafe { signal_hook::low_level::register(signal_hook::consts::SIGABRT, on_abort)? };
        Ok(processes)
    }

    /// Then faultloc has given the running tests their verdicts.
    pub fn is_aborted(&self) -> bool {
        self.is_aborted.load(SeqCst)
    }

    /// `listener` hears each line of standard output.
    pub fn run(
        &self,
        command: &CommandLine,
        echo: Echo,
        listener: &mut dyn FnMut(&str),
    ) -> io::Result<Output> {
        let started = Instant::now();
        let mut process = command.to_command();
        process.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = process.spawn().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start `{command}`: {error}"))
        })?;
        self.current.store(process.id(), SeqCst);
        let mut stdout = Stream::new(process.stdout.take(), echo, io::stdout());
        let mut stderr = Stream::new(process.stderr.take(), echo, io::stderr());
        while (stdout.pipe.is_some() || stderr.pipe.is_some()) && process.try_wait()?.is_none() {
            read_ready([&mut stdout, &mut stderr], &TICK)?;
            stdout.tell(listener);
            stdout.shorten();
            stderr.shorten();
        }
        let status = status_of(process.wait()?);
        self.current.store(0, SeqCst);
        for _ in 0..MOST_READS_AFTER_END {
            if !read_ready([&mut stdout, &mut stderr], &AT_ONCE)? {
                break;
            }
        }
        stdout.tell(listener);
        Ok(Output {
            status,
            stdout: String::from_utf8_lossy(&stdout.kept).into_owned(),
            stderr: String::from_utf8_lossy(&stderr.kept).into_owned(),
            duration: started.elapsed(),
        })
    }
}

/// Reads once from each pipe that is ready within `time`, and says whether any was.
fn read_ready(streams: [&mut Stream; 2], time: &Timespec) -> io::Result<bool> {
    let mut open = Vec::from(streams);
    open.retain(|stream| stream.pipe.is_some());
    let pipes = open.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut watched: Vec<PollFd> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut watched, Some(time)))?;
    let ready: Vec<bool> = watched
        .iter()
        .map(|own| !own.revents().is_empty())
        .collect();
    for (stream, is_ready) in open.into_iter().zip(&ready) {
        if *is_ready {
            stream.read()?;
        }
    }
    Ok(ready.contains(&true))
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>, echo: Echo, own: impl Write + 'static) -> Self {
        Self {
            pipe: pipe.map(|pipe| File::from(pipe.into())),
            echo: match echo {
                Echo::On => Box::new(own),
                Echo::Off => Box::new(io::sink()),
            },
            kept: Vec::new(),
            unheard: 0,
        }
    }

    fn read(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        let mut buffer = [0; 32 << 10];
        let count = pipe.read(&mut buffer)?;
        if count == 0 {
            self.pipe = None;
        }
        self.kept.extend_from_slice(&buffer[..count]);
        self.echo.write_all(&buffer[..count])?;
        self.echo.flush()
    }

    fn tell(&mut self, listener: &mut dyn FnMut(&str)) {
        while let Some(length) = memchr::memchr(b'\n', &self.kept[self.unheard..]) {
            let line = &self.kept[self.unheard..self.unheard + length];
            listener(&String::from_utf8_lossy(line));
            self.unheard += length + 1;
        }
        // No harness prints so long a line, and it would be searched again after every read.
        self.unheard = self.unheard.max(self.kept.len().saturating_sub(KEPT_START));
    }

    fn shorten(&mut self) {
        if self.kept.len() > 2 * KEPT_END {
            let dropped = KEPT_START..self.kept.len() - KEPT_END;
            self.unheard = self.unheard.saturating_sub(dropped.len());
            self.kept.drain(dropped);
        }
    }
}

pub fn status_of(exit: ExitStatus) -> Status {
    match exit.code() {
        Some(code) => Status::Exited(code),
        None => Status::Signalled(exit.signal().unwrap_or(0)),
    }
}
