//! [Following](crate::follow) a command on Linux, with a filter that hands us every `execve`.
//!
//! Unlike a stand-in on the path, this sees programs that are started by their own path or in a cleared environment.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use faultloc_exec::{Finished, Launch, parent_of, start_watchdog};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::call::{Answer, Call, Listener, Outcome};
use super::filter;
use crate::follow::{Starting, Variables};

const POLL: Duration = Duration::from_millis(20);

/// A command that is running. It is not confined, but no program in it can gain rights, as `sudo` would.
pub struct Followed {
    shared: Arc<Shared>,
    /// It has taken on the filter and started the command, and now reads its output.
    thread: JoinHandle<io::Result<Finished>>,
    waiting: Receiver<(Call, Starting)>,
    held: Option<Call>,
}

struct Shared {
    listener: Listener,
    /// The processes whose descendants are of no interest.
    released: Mutex<Vec<Released>>,
}

struct Released {
    process: u32,
    /// It tells when the process has ended, and its id may be another's.
    handle: OwnedFd,
}

impl Followed {
    /// Only programs whose words are wanted are held back. The error says why this system cannot follow a command.
    pub fn start(launch: Launch, is_wanted: fn(&[String]) -> bool) -> io::Result<Self> {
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
            let text = format!("seccomp's user notification is unavailable ({error})");
            return Err(io::Error::other(text));
        };
        let released = Mutex::default();
        let shared = Arc::new(Shared { listener, released });
        let (queue, waiting) = mpsc::channel();
        let sorting = shared.clone();
        // While one program is held, a server that the command has started must still be able to start others.
        thread::spawn(move || sorting.sort_calls(is_wanted, &queue));
        Ok(Self {
            shared,
            thread,
            waiting,
            held: None,
        })
    }

    /// Releases the program that is held, with all that it starts. Then holds the next, if that comes within a moment.
    pub fn hold_next(&mut self) -> Option<Starting> {
        if let Some(call) = &self.held
            && let Some(process) = Pid::from_raw(call.thread as i32)
            && let Ok(handle) = pidfd_open(process, PidfdFlags::empty())
        {
            let process = call.thread;
            let mut released = self.shared.released.lock();
            released.push(Released { process, handle });
        }
        self.answer(&Ok(Outcome::Proceeds));
        let (call, starting) = self.waiting.recv_timeout(POLL).ok()?;
        self.held = Some(call);
        Some(starting)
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
            self.shared.listener.answer(&call, answer);
        }
    }
}

impl Shared {
    /// Queues the wanted starts and lets the others proceed, until the command's last process has ended.
    fn sort_calls(&self, is_wanted: fn(&[String]) -> bool, queue: &Sender<(Call, Starting)>) {
        while let Some(call) = self.listener.receive() {
            let starting = match self.is_released(call.thread) {
                true => None,
                false => starting(&call, is_wanted),
            };
            match starting {
                Some(starting) => _ = queue.send((call, starting)),
                None => self.listener.answer(&call, &Ok(Outcome::Proceeds)),
            }
        }
    }

    fn is_released(&self, process: u32) -> bool {
        let mut released = self.released.lock();
        released.retain(Released::is_running);
        let mut family = std::iter::successors(Some(process), |below| parent_of(*below));
        !released.is_empty()
            && family.any(|member| released.iter().any(|own| own.process == member))
    }
}

impl Released {
    fn is_running(&self) -> bool {
        let mut ended = [PollFd::new(&self.handle, PollFlags::IN)];
        poll(&mut ended, Some(&Timespec::default())) == Ok(0)
    }
}

fn join(thread: JoinHandle<io::Result<Finished>>) -> io::Result<Finished> {
    thread.join().expect("running a command does not panic")
}

/// Nothing also for a call that will fail, as most do in a search along the path.
fn starting(call: &Call, is_wanted: fn(&[String]) -> bool) -> Option<Starting> {
    let folder = std::fs::read_link(call.link_of(libc::AT_FDCWD)).ok()?;
    let program: PathBuf = folder.join(call.path(0).ok()?).components().collect();
    if !program.is_file() || access(&program, Access::EXEC_OK).is_err() {
        return None;
    }
    let mut words = vec![program.to_str()?.to_owned()];
    for argument in call.strings(1).ok()?.into_iter().skip(1) {
        words.push(String::from_utf8(argument).ok()?);
    }
    if !is_wanted(&words) {
        return None;
    }
    let mut variables = Variables::new();
    for mut name in call.strings(2).ok()? {
        if let Some(equals) = name.iter().position(|&byte| byte == b'=') {
            let value = name.split_off(equals + 1);
            name.pop();
            variables.insert(OsString::from_vec(name), OsString::from_vec(value));
        }
    }
    Some(Starting {
        words,
        folder,
        variables,
    })
}
