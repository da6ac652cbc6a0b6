//! For a stand-in that runs one program in its own place, and must still be there when that has ended.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use signal_hook::iterator::Signals;

use crate::signals::send;
use crate::{Status, all_processes, is_alive, parent_of};

/// How long aborted processes have to save their stacks.
const ABORT_TIME: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);

/// Runs a command with our streams, in our process group.
///
/// If we are sent SIGABRT, as a test that hangs is, it goes to the command and to all that the command has started.
pub fn run_in_foreground(command: &mut Command) -> io::Result<Status> {
    let mut signals = Signals::new([libc::SIGABRT, libc::SIGCHLD])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.into());
        }
        if signals.wait().any(|signal| signal == libc::SIGABRT) {
            abort_family(child.id());
        }
    }
}

/// Ends this process as another has ended, by the same signal or with the same code.
pub fn exit_as(status: Status) -> ! {
    let signal = match status {
        Status::Exited(code) => std::process::exit(code),
        Status::Signalled(signal) => signal,
        Status::TimedOut => libc::SIGABRT,
        Status::Interrupted => libc::SIGINT,
    };
    // This returns only for a signal that it does not know.
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

fn abort_family(ancestor: u32) {
    let mut family = family_of(ancestor);
    for &process in &family {
        send(process as i32, libc::SIGABRT);
    }
    let deadline = Instant::now() + ABORT_TIME;
    while !family.is_empty() && Instant::now() < deadline {
        std::thread::sleep(POLL);
        family.retain(|&process| is_alive(process));
    }
    for process in family {
        send(process as i32, libc::SIGKILL);
    }
}

/// A process and its descendants. Without `/proc`, only itself.
fn family_of(ancestor: u32) -> Vec<u32> {
    let mut parents: Vec<(u32, u32)> = Vec::new();
    for process in all_processes() {
        if let Some(parent) = parent_of(process) {
            parents.push((process, parent));
        }
    }
    let mut family = vec![ancestor];
    let mut visited = 0;
    while let Some(&member) = family.get(visited) {
        let children = parents.extract_if(.., |(_, parent)| *parent == member);
        family.extend(children.map(|(child, _)| child));
        visited += 1;
    }
    family
}
