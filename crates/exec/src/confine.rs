//! Keeps code that we changed or generated from harming anything outside its scratch folders.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

#[cfg_attr(target_os = "linux", path = "confine/landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "confine/seatbelt.rs")]
mod system;

/// Devices that ordinary tests write to, and where writing does no harm.
const HARMLESS: [&str; 7] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/tty",
    "/dev/shm",
];

/// A confined child may read anything, write only below the given folders, and open no TCP connection.
#[derive(Clone, Debug)]
pub struct Confinement {
    writable: Vec<PathBuf>,
}

impl Confinement {
    /// The error says why this system can't confine.
    pub fn new(folders: impl IntoIterator<Item = PathBuf>) -> Result<Self, String> {
        let devices = HARMLESS
            .iter()
            .map(PathBuf::from)
            .filter(|device| device.exists());
        let confinement = Self {
            writable: folders.into_iter().chain(devices).collect(),
        };
        system::check(&confinement.writable)?;
        Ok(confinement)
    }

    pub(crate) fn start(
        &self,
        command: Command,
        spawn: impl FnOnce(Command) -> io::Result<Child> + Send,
    ) -> io::Result<Child> {
        system::start(&self.writable, command, spawn)
    }
}
