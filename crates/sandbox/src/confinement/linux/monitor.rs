//! Decides on the system calls that the filter hands over, by one rule: a sandbox may touch only what is its own.

mod files;
mod objects;
pub mod processes;
mod socket_tables;
pub mod sockets;

use std::collections::HashMap;

use parking_lot::Mutex;
use rustix::io::Errno;

use self::files::Files;
pub use self::objects::Object;
use self::objects::Objects;
use self::sockets::Sockets;
use super::call::Listener;
use super::rules::{self, Action, Concern};
use crate::confinement::{Confinement, Namespaces};

/// Knows what a sandbox owns.
pub struct Monitor {
    pub files: Files,
    pub objects: Objects,
    sockets: Sockets,
}

impl Monitor {
    pub fn new(confinement: &Confinement, namespaces: Namespaces) -> Self {
        Self {
            files: Files::new(confinement, namespaces),
            objects: Objects::default(),
            sockets: Sockets::new(namespaces),
        }
    }

    /// Removes what the sandbox has made in places that it shares. Its processes must have ended.
    pub fn clean_up(&mut self) {
        self.files.clean_up();
        self.objects.clean_up();
    }
}

/// Answers calls until the sandbox has no process left.
pub fn serve(monitor: &Mutex<Monitor>, listener: &Listener) {
    let mut checks = HashMap::new();
    for rule in Concern::ALL.into_iter().flat_map(rules::of) {
        if let Action::Ask(check) = rule.action {
            checks.insert(rule.call, check);
        }
    }
    while let Some(call) = listener.receive() {
        let answer = match checks.get(&call.number) {
            Some(check) => check(&mut monitor.lock(), &call),
            None => Err(Errno::NOSYS),
        };
        listener.answer(&call, &answer);
    }
}
