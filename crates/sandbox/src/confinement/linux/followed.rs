//! [Following](crate::follow) a command on Linux, with a filter that hands us every `execve`.
//!
//! Unlike a stand-in on the path, this sees programs that are started by their own path or in a cleared environment.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use faultloc_exec::{Finished, Launch, parent_of, start_watchdog};
use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::call::{Answer, Call, Listener, Outcome};
use super::filter;
use crate::follow::{Starting, Variables};

const POLL: Duration = Duration::from_millis(20);

/// A command that is running. It is not confined, but no program in it can gain rights, as `sudo` would.
pub struct Followed {
    listener: Listener,
    /// It has taken on the filter and started the command, and now reads its output.
    thread: JoinHandle<io::Result<Finished>>,
    held: Option<Call>,
    /// The processes whose descendants are of no interest.
    released: Vec<Released>,
}

struct Released {
    process: u32,
    /// It tells when the process has ended, and its id may be another's.
    handle: std::os::fd::OwnedFd,
}

impl Followed {
    /// The error says why this system cannot follow a command.
    pub fn start(launch: Launch) -> io::Result<Self> {
        // Otherwise the filter's thread would start it.
        start_watchdog()?;
        let (sender, receiver) = mpsc::channel();
        let thread = thread::spawn(move || {
            rustix::thread::set_no_new_privs(true)?;
            let _ = sender.send(filter::install_for_one_call(libc::SYS_execve)?);
            launch.run(None)
        });
        let Ok(listener) = receiver.recv() else {
            let error = join(thread).expect_err("it has sent no listener");
            let text = format!("seccomp's user notification is not to be had ({error})");
            return Err(io::Error::other(text));
        };
        Ok(Self {
            listener,
            thread,
            held: None,
            released: Vec::new(),
        })
    }

    /// Lets the program that is held start, and holds the next one if that comes within a moment.
    pub fn hold_next(&mut self) -> Option<Starting> {
        self.answer(&Ok(Outcome::Proceeds));
        let call = self.listener.receive_within(POLL)?;
        self.released.retain(Released::is_running);
        let mut family = std::iter::successors(Some(call.thread), |below| parent_of(*below));
        let is_released = |process| self.released.iter().any(|own| own.process == process);
        let is_of_interest = self.released.is_empty() || !family.any(is_released);
        let starting = is_of_interest.then(|| starting(&call)).flatten();
        self.held = Some(call);
        starting
    }

    /// The environment of the program that is held.
    pub fn variables(&self) -> io::Result<Variables> {
        let call = self.held.as_ref().expect("a program is held");
        let mut variables = Variables::new();
        for mut name in call.strings(2)? {
            if let Some(equals) = name.iter().position(|&byte| byte == b'=') {
                let value = name.split_off(equals + 1);
                name.pop();
                variables.insert(OsString::from_vec(name), OsString::from_vec(value));
            }
        }
        Ok(variables)
    }

    /// Lets the program that is held start, and holds none that it starts in turn.
    pub fn release_with_descendants(&mut self) {
        if let Some(call) = &self.held
            && let Some(process) = Pid::from_raw(call.thread as i32)
            && let Ok(handle) = pidfd_open(process, PidfdFlags::empty())
        {
            let process = call.thread;
            self.released.push(Released { process, handle });
        }
        self.answer(&Ok(Outcome::Proceeds));
    }

    /// Makes the start of the program that is held fail. The command goes on as it does after a failure.
    pub fn refuse(&mut self) {
        // After other errors a shell would try the next folder of the path.
        self.answer(&Err(Errno::CANCELED));
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    /// Lets the command run to its end.
    pub fn finish(mut self) -> io::Result<Finished> {
        while !self.has_ended() {
            self.hold_next();
        }
        join(self.thread)
    }

    fn answer(&mut self, answer: &Answer) {
        if let Some(call) = self.held.take() {
            self.listener.answer(&call, answer);
        }
    }
}

impl Released {
    fn is_running(&self) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let mut ended = [PollFd::new(&self.handle, PollFlags::IN)];
        poll(&mut ended, Some(&Timespec::default())) == Ok(0)
    }
}

fn join(thread: JoinHandle<io::Result<Finished>>) -> io::Result<Finished> {
    thread.join().expect("running a command does not panic")
}

/// Nothing for a call that will fail, as most do in a search along the path.
fn starting(call: &Call) -> Option<Starting> {
    let folder = std::fs::read_link(call.link_of(libc::AT_FDCWD)).ok()?;
    let program: std::path::PathBuf = folder.join(call.path(0).ok()?).components().collect();
    if !program.is_file() || access(&program, Access::EXEC_OK).is_err() {
        return None;
    }
    let mut words = vec![program.to_str()?.to_owned()];
    for argument in call.strings(1).ok()?.into_iter().skip(1) {
        words.push(String::from_utf8(argument).ok()?);
    }
    Some(Starting { words, folder })
}
