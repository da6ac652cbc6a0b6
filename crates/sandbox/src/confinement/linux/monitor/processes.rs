//! Which processes a sandbox may signal, trace or slow down: its own.

use faultloc_exec::all_processes;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process, test_kill_process_group};

use crate::confinement::linux::call::{Answer, Call, Outcome};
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

pub fn kill(call: &Call) -> Answer {
    let signal = call.int(1);
    match call.int(0) {
        // This only asks whether the process exists.
        _ if signal == 0 => Ok(Outcome::Proceeds),
        0 => kill_group(group_of(call.thread), signal),
        // It stands for every process.
        -1 => Err(Errno::PERM),
        target @ 1.. => act_on(target),
        target => kill_group(target.saturating_neg(), signal),
    }
}

fn kill_group(group: i32, signal: i32) -> Answer {
    test_kill_process_group(Pid::from_raw(group.max(0)).ok_or(Errno::SRCH)?)?;
    let is_own_member = |process: &u32| group_of(*process) == group && is_descendant(*process);
    let mut own_members = all_processes().filter(is_own_member);
    if group == group_of(std::process::id()) {
        // The monitor is in this group, and must live to tidy up.
        for member in own_members {
            // SAFETY: `kill` touches no memory.
            unsafe { libc::kill(member as i32, signal) };
        }
        Ok(Outcome::Returns(0))
    } else if is_descendant(group as u32) || own_members.next().is_some() {
        // A group outlives its leader.
        Ok(Outcome::Proceeds)
    } else {
        Err(Errno::PERM)
    }
}

/// It is 0 for the kernel's own threads, which rustix does not expect, and -1 for a process that has ended.
fn group_of(process: u32) -> i32 {
    // SAFETY: `getpgid` touches no memory.
    unsafe { libc::getpgid(process as i32) }
}
