//! An environment variable that finds a child's descendants, wherever they have gone.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::time::Duration;

use crate::all_processes;
use crate::signals::send;

/// The name of a variable that is set for our children only. The name is what is unique, so that a
/// faultloc which runs inside another keeps the outer one's marker.
#[derive(Debug)]
pub(crate) struct Marker(pub(crate) String);

impl Default for Marker {
    fn default() -> Self {
        let process = std::process::id();
        let random = RandomState::new().hash_one(process);
        Self(format!("FAULTLOC_RUN_{process}_{random:X}"))
    }
}

impl Marker {
    pub(crate) fn mark(&self, command: &mut Command) {
        command.env(&self.0, "1");
    }

    /// Kills the processes that inherited it, again and again while they start others.
    pub(crate) fn kill_all(&self) {
        for _ in 0..100 {
            let processes = self.processes();
            if processes.is_empty() {
                break;
            }
            for process in processes {
                send(process, libc::SIGKILL);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Without `/proc` there are none, and process groups are all that we know.
    fn processes(&self) -> Vec<i32> {
        let wanted = format!("{}=1", self.0);
        let mut found = Vec::new();
        for process in all_processes() {
            let environment = std::fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
            let mut variables = environment.split(|&byte| byte == 0);
            if variables.any(|variable| variable == wanted.as_bytes()) {
                found.push(process as i32);
            }
        }
        found
    }
}
