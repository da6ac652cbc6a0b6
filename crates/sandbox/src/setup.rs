//! Starting a command inside a sandbox.
//!
//! A process can only enter namespaces and confine itself, so this program is started again with a [`Setup`],
//! carries that out, and then becomes the command.

#[cfg(target_os = "linux")]
mod namespaces;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;

const ROLE: &str = "--as-sandbox";
/// A shell's status for a command that it cannot start.
const CANNOT_START: i32 = 127;

/// What is done before the command starts, in the order of the fields.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// An empty folder to mount memory on. With one, what is written to `/tmp` and `/dev/shm` ends with the command.
    pub temp_store: Option<PathBuf>,
    pub overlay: Option<Overlay>,
    /// Folders that stay real although an overlay covers them.
    pub uncovered: Vec<PathBuf>,
    /// The command gets a network of its own, with nothing but loopback.
    pub has_own_network: bool,
    pub confinement: Option<Confinement>,
}

/// An overlay that is mounted on the folder at its own bottom.
#[derive(Debug, Serialize, Deserialize)]
pub struct Overlay {
    pub top: PathBuf,
    /// A layer that is seen above the repository, and never written.
    pub lower: Option<PathBuf>,
    /// Without one, the overlay can only be read.
    pub upper: Option<Upper>,
}

/// Where an overlay's writes land.
#[derive(Debug, Serialize, Deserialize)]
pub struct Upper {
    pub files: PathBuf,
    /// An empty folder that the kernel needs beside it.
    pub work: PathBuf,
}

impl Setup {
    /// The same command, started through this set-up.
    pub fn wrap(&self, command: &Command) -> io::Result<Command> {
        let mut wrapped = Command::new(this_program()?);
        wrapped.arg(ROLE).arg(serde_json::to_string(self)?);
        // The folder may exist only inside the overlay, so it is entered last.
        match command.get_current_dir() {
            Some(folder) => wrapped.arg(folder),
            None => wrapped.arg("/"),
        };
        wrapped.arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => wrapped.env(name, value),
                None => wrapped.env_remove(name),
            };
        }
        Ok(wrapped)
    }
}

/// Linux's link still leads to this program after an upgrade has replaced its file.
fn this_program() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() {
        Ok(link.to_owned())
    } else {
        std::env::current_exe()
    }
}

/// Call this first in `main`. If the program was started to set up a sandbox, the call does not return.
pub fn stand_in() {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [role, setup, folder, program, arguments @ ..] = &words[..] else {
        return;
    };
    if role != ROLE {
        return;
    }
    let mut command = Command::new(program);
    command.args(arguments);
    let error = match enter(setup, command) {
        Ok(mut command) => command.current_dir(folder).exec(),
        Err(error) => io::Error::other(format!("its sandbox cannot be set up: {error}")),
    };
    eprintln!("cannot start {}: {error}", program.display());
    std::process::exit(CANNOT_START);
}

fn enter(setup: &OsString, command: Command) -> io::Result<Command> {
    #[allow(unused_mut, reason = "only Linux has namespaces")]
    let mut setup: Setup = serde_json::from_slice(setup.as_encoded_bytes())?;
    #[cfg(target_os = "linux")]
    if setup.overlay.is_some() {
        let private_folders = namespaces::enter(&setup)?;
        if let Some(confinement) = &mut setup.confinement {
            confinement.writable.extend(private_folders);
        }
    }
    match &setup.confinement {
        Some(confinement) => confinement.apply(command),
        None => Ok(command),
    }
}
