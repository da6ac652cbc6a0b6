//! Following a command: seeing each program that it starts, and holding that back for a while.

#[cfg(target_os = "linux")]
pub use crate::confinement::Followed;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// A process's environment.
pub type Variables = BTreeMap<OsString, OsString>;

/// A program that is about to start.
#[derive(Clone, Debug)]
pub struct Starting {
    /// The first is the program's absolute path.
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub variables: Variables,
}

#[cfg(not(target_os = "linux"))]
pub use self::elsewhere::Followed;

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use std::io;

    use faultloc_exec::{Finished, Launch};

    use super::Starting;

    /// No command can be followed on this system.
    pub enum Followed {}

    impl Followed {
        pub fn start(_launch: Launch, _is_wanted: fn(&[String]) -> bool) -> io::Result<Self> {
            Err(io::Error::other("that needs Linux"))
        }

        pub fn hold_next(&mut self) -> Option<Starting> {
            match *self {}
        }

        pub fn refuse(&mut self) {
            match *self {}
        }

        pub fn has_ended(&self) -> bool {
            match *self {}
        }

        pub fn finish(self) -> io::Result<Finished> {
            match self {}
        }
    }
}
