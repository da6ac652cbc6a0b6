//! Which processes a sandbox may signal, trace or slow down: its own.

use faultloc_exec::all_processes;
use rustix::io::Errno;
use rustix::process::{Pid, getpgid, test_kill_process, test_kill_process_group};

use crate::confinement::linux::call::{Answer, Outcome};
use crate::confinement::linux::descendants::is_descendant;

/// For a call that names one process or thread, or with 0 its caller.
pub fn act_on(id: i32) -> Answer {
    let Some(process) = Pid::from_raw(id.max(0)) else {
        return Ok(Outcome::Proceeds);
    };
    if is_descendant(id as u32) {
        return Ok(Outcome::Proceeds);
    }
    test_kill_process(process)?;
    Err(Errno::PERM)
}

pub fn kill(target: i32, signal: i32) -> Answer {
    match target {
        // This only asks whether the process exists.
        _ if signal == 0 => Ok(Outcome::Proceeds),
        // The caller's own group has nobody from outside in it.
        0.. => act_on(target),
        // It stands for every process.
        -1 => Err(Errno::PERM),
        _ => kill_group(Pid::from_raw(target.saturating_neg()).ok_or(Errno::SRCH)?),
    }
}

fn kill_group(group: Pid) -> Answer {
    test_kill_process_group(group)?;
    let is_own = |process: u32| process == std::process::id() || is_descendant(process);
    let is_member = |process: &u32| getpgid(Pid::from_raw(*process as i32)) == Ok(group);
    // A group outlives its leader.
    if is_own(group.as_raw_pid() as u32) || all_processes().filter(is_member).any(is_own) {
        Ok(Outcome::Proceeds)
    } else {
        Err(Errno::PERM)
    }
}
