//! Confinement on Linux.
//!
//! Namespaces and Landlock shut off what they can, at no cost to the command. For the rest, a seccomp filter hands
//! the system calls concerned to a [`monitor`] in this process, which stays as the command's parent.

mod call;
mod descendants;
mod filter;
mod followed;
mod landlock;
mod monitor;
mod rules;

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc;
use std::thread;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use self::call::Listener;
use self::descendants::Descendants;
pub use self::followed::Followed;
use self::monitor::Monitor;
use self::rules::Concern;
use super::{Confinement, Namespaces};

/// A loop that writes without end must not fill the disk.
const LARGEST_FILE: u64 = 4 << 30;

/// What root keeps of its capabilities: those over files and its own processes, which are checked like anyone's.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Runs the command to its end. Then it ends what the command has started, and removes what that has left.
///
/// The outer error says why it cannot be confined, and the inner one why it cannot start.
pub fn run(
    confinement: &Confinement,
    namespaces: Namespaces,
    mut command: Command,
) -> io::Result<io::Result<ExitStatus>> {
    let descendants = Descendants::adopt()?;
    leave_terminal();
    limit(Resource::Core, 0);
    limit(Resource::Fsize, LARGEST_FILE);
    let gaps = gaps(namespaces);
    let monitor = Arc::new(Mutex::new(Monitor::new(confinement, namespaces)));

    // Restrictions bind only the thread that takes them on, and what it starts. So the other threads stay free.
    let (sender, receiver) = mpsc::channel::<Listener>();
    let serving = monitor.clone();
    thread::spawn(move || {
        if let Ok(listener) = receiver.recv() {
            monitor::serve(&serving, &listener);
        }
    });
    let start = || -> io::Result<_> {
        if let Some(listener) = restrict_thread(confinement, namespaces, &gaps)? {
            let _ = sender.send(listener);
        }
        if let Some(bytes) = confinement.memory {
            limit(Resource::Data, bytes);
        }
        Ok(command.spawn())
    };
    let started = thread::scope(|scope| scope.spawn(start).join());
    let child = match started.expect("starting a command does not panic")? {
        Ok(child) => child,
        Err(error) => return Ok(Err(error)),
    };
    let status = descendants.wait_for(child);
    monitor.lock().clean_up();
    Ok(Ok(status))
}

/// What only the monitor can guard on this system.
fn gaps(namespaces: Namespaces) -> Vec<Concern> {
    let support = landlock::Support::find();
    let has_own_mounts = namespaces == Namespaces::ForEverything;
    let mut gaps = Vec::new();
    // A read-only mount does not keep anyone from writing to a device or a named pipe.
    if !has_own_mounts || !support.files {
        gaps.push(Concern::Contents);
    }
    if !has_own_mounts {
        gaps.push(Concern::Metadata);
    }
    if !has_own_mounts || !support.unix_sockets {
        gaps.push(Concern::Addresses);
    }
    if !support.signals {
        gaps.push(Concern::Signals);
    }
    if namespaces == Namespaces::None {
        gaps.extend([Concern::Network, Concern::SystemV]);
    }
    gaps
}

fn restrict_thread(
    confinement: &Confinement,
    namespaces: Namespaces,
    gaps: &[Concern],
) -> io::Result<Option<Listener>> {
    set_no_new_privs(true)?;
    landlock::restrict_thread(confinement, namespaces)?;
    let mut kept = capabilities(None)?;
    kept.effective &= KEPT_CAPABILITIES;
    kept.permitted &= KEPT_CAPABILITIES;
    kept.inheritable &= KEPT_CAPABILITIES;
    set_capabilities(None, kept)?;

    match filter::install(gaps) {
        Ok(listener) => Ok(Some(listener)),
        Err(_) if gaps.is_empty() => Ok(None),
        Err(error) => Err(io::Error::other(why_unconfined(&error, namespaces))),
    }
}

/// Says what is missing and how to get it.
fn why_unconfined(error: &io::Error, namespaces: Namespaces) -> String {
    let cause = match error.raw_os_error() {
        Some(libc::EBUSY) => {
            "another program already watches our system calls, as WSL's mirrored networking and some containers do"
                .to_owned()
        }
        _ => format!("seccomp's user notification is unavailable ({error})"),
    };
    let other_way = match namespaces {
        Namespaces::None => "user namespaces together with a Landlock that covers Unix sockets",
        _ => "a Landlock that covers Unix sockets and signals",
    };
    format!(
        "{cause}. It needs Linux 5.5, and a container must allow `seccomp`. The other way is {other_way}"
    )
}

/// A command must not write to the user's terminal, nor type into it.
fn leave_terminal() {
    if let Ok(terminal) = std::fs::File::open("/dev/tty") {
        // SAFETY: this request takes no argument.
        unsafe { libc::ioctl(std::os::fd::AsRawFd::as_raw_fd(&terminal), libc::TIOCNOTTY) };
    }
}

/// A lower limit of the user's stays.
fn limit(resource: Resource, most: u64) {
    let most = getrlimit(resource).current.unwrap_or(most).min(most);
    let limit = Rlimit {
        current: Some(most),
        maximum: Some(most),
    };
    let _ = setrlimit(resource, limit);
}
