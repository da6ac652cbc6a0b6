//! The process that stays inside a reused sandbox.
//!
//! It reads a [`Request`], and answers with three lines of JSON: the process's id, its [`Ending`] and [`Printed`].

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use faultloc_exec::{Cancel, Launch, Status};
use serde::{Deserialize, Serialize};

use crate::CommandLine;

pub const ROLE: &str = "--as-keeper";
/// A shell's status for a command that it cannot start.
const CANNOT_START: i32 = 127;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub command: CommandLine,
    pub memory: Option<u64>,
}

/// It is short, so that it arrives whole while the other end only polls.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    /// Whether the job has left no process, no temporary file and no trace in the network.
    pub is_as_new: bool,
}

/// What a job can leave behind in its sandbox, outside the workspace.
#[derive(PartialEq, Eq)]
struct Traces {
    /// Of the file systems that hold `/tmp` and `/dev/shm`.
    free_inodes: [Option<u64>; 2],
    /// The counts of packets, since a closed connection holds on to its port.
    network: Option<Vec<u8>>,
    has_processes: bool,
}

/// If this program was started as a keeper, the call does not return.
pub fn stand_in() {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if let [role, socket] = &words[..]
        && role == ROLE
    {
        if let Err(error) = serve(Path::new(socket)) {
            eprintln!("cannot keep a sandbox: {error}");
        }
        std::process::exit(1);
    }
}

fn serve(socket: &Path) -> io::Result<()> {
    // A daemon that a job leaves then becomes our child, and can be noticed.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let stream = UnixStream::connect(socket)?;
    let at_first = Traces::now();
    for line in BufReader::new(&stream).lines() {
        let (ending, mut printed) = run(serde_json::from_str(&line?)?, &stream)?;
        send(&stream, &ending)?;
        printed.is_as_new = Traces::now() == at_first;
        send(&stream, &printed)?;
    }
    Ok(())
}

fn run(request: Request, stream: &UnixStream) -> io::Result<(Ending, Printed)> {
    let mut launch = Launch::new(request.command.to_command(), &Cancel::new());
    if let Some(bytes) = request.memory {
        launch = launch.memory(bytes);
    }
    let child = launch.spawn();
    send(stream, &child.as_ref().map_or(0, |child| child.id()))?;
    let mut printed = Printed::default();
    let finished = match child {
        Ok(child) => child.finish(None)?,
        Err(error) => {
            printed.stderr = request.command.cannot_start(&error).to_string();
            return Ok((Ending::Exited(CANNOT_START), printed));
        }
    };
    printed.stdout = finished.stdout;
    printed.stderr = finished.stderr;
    let ending = match finished.status {
        Status::Signalled(signal) => Ending::Signalled(signal),
        Status::Exited(code) => Ending::Exited(code),
        Status::TimedOut | Status::Interrupted => Ending::Exited(1),
    };
    Ok((ending, printed))
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

impl Traces {
    fn now() -> Self {
        let free_inodes = |folder: &str| Some(rustix::fs::statvfs(folder).ok()?.f_ffree);
        Self {
            free_inodes: ["/tmp", "/dev/shm"].map(free_inodes),
            network: std::fs::read("/proc/net/dev").ok(),
            has_processes: rustix::process::wait(rustix::process::WaitOptions::NOHANG).is_ok(),
        }
    }
}

impl From<Ending> for Status {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Exited(code) => Self::Exited(code),
            Ending::Signalled(signal) => Self::Signalled(signal),
        }
    }
}
