//! The processes of a sandbox. This process adopts their orphans, so all of them stay its descendants.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

use faultloc_exec::{all_processes, parent_of};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};
use signal_hook::consts::{SIGABRT, SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub struct Descendants {
    signals: Signals,
}

impl Descendants {
    /// Call this before the first one starts.
    pub fn adopt() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        let signals = Signals::new([SIGCHLD, SIGABRT, SIGTERM, SIGINT, SIGHUP])?;
        Ok(Self { signals })
    }

    /// Waits until the command ends or this process is told to. No descendant is left afterwards.
    pub fn wait_for(mut self, command: Child) -> ExitStatus {
        let command = Pid::from_child(&command);
        let mut signals = self.signals.forever();
        let status = loop {
            if let Some(status) = reap_until(command) {
                break status;
            }
            match signals.next() {
                Some(SIGCHLD) | None => {}
                // A hung test is aborted so that it can print its stack.
                Some(SIGABRT) => _ = kill_process(command, Signal::ABORT),
                Some(signal) => break ExitStatus::from_raw(signal),
            }
        };
        kill_all();
        status
    }
}

/// Collects the children that have ended, and gives the status of the one wanted if it is among them.
fn reap_until(wanted: Pid) -> Option<ExitStatus> {
    while let Ok(Some((process, status))) = wait(WaitOptions::NOHANG) {
        if process == wanted {
            return Some(ExitStatus::from_raw(status.as_raw()));
        }
    }
    None
}

/// The children of each child that is killed become ours, and are killed in the next round.
fn kill_all() {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        let mut has_killed = false;
        let is_child = |process: &u32| parent_of(*process) == Some(std::process::id());
        for child in all_processes().filter(is_child) {
            let child = Pid::from_raw(child as i32).expect("no process has the id 0");
            has_killed |= kill_process(child, Signal::KILL).is_ok();
        }
        if !has_killed {
            return;
        }
        let _ = wait(WaitOptions::empty());
    }
}

/// Whether a process or thread is in the sandbox.
pub fn is_descendant(process: u32) -> bool {
    let mut ancestors = std::iter::successors(parent_of(process), |above| parent_of(*above));
    ancestors.any(|ancestor| ancestor == std::process::id())
}
