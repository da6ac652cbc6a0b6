//! Keeps code that we changed or generated from harming anything outside its own folders.

#[cfg_attr(target_os = "linux", path = "confinement/landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "confinement/seatbelt.rs")]
mod system;

use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

/// Devices that ordinary tests write to.
const DEVICES: [&str; 7] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/tty",
    "/dev/shm",
];

/// A confined process may read anything, and write only below some folders.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    pub network: Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    /// It has a network of its own, in which it may do as it likes.
    Private,
    /// It shares the machine's network, and so may open no TCP connection.
    Shared,
}

impl Confinement {
    /// The error says why this system cannot confine.
    pub fn new(mut writable: Vec<PathBuf>, network: Network) -> Result<Self, String> {
        let devices = DEVICES.iter().map(PathBuf::from);
        writable.extend(devices.filter(|device| device.exists()));
        system::check(network)?;
        Ok(Self { writable, network })
    }

    /// Confines this process or the command, whichever the system needs. The command must be run next.
    pub fn apply(&self, command: Command) -> io::Result<Command> {
        system::apply(self, command)
    }
}
