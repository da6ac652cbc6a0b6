//! Starting a command inside a sandbox.
//!
//! A process can only enter namespaces and confine itself, so this program is started again with a [`Setup`],
//! carries that out, and then becomes the command. For a confined one it stays, as its parent.

#[cfg(target_os = "linux")]
mod namespaces;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_exec::{Finished, Status, exit_as};
use serde::{Deserialize, Serialize};

use crate::confinement::{self, Confinement, Namespaces};

const ROLE: &str = "--as-sandbox";
const SET_UP_FAILED: &str = "its sandbox cannot be set up";
/// A shell's status for a command that it cannot start.
const CANNOT_START: i32 = 127;
/// The status when the namespaces have been entered, if any were asked for, but confinement is unavailable.
pub const CANNOT_CONFINE: i32 = 125;

/// What is done before the command starts, in the order of the fields.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub extra_overlays: Option<ExtraOverlays>,
    /// Without one, no namespace is entered.
    pub overlay: Option<Overlay>,
    /// Folders that stay real although an overlay covers them.
    pub bind_mounts: Vec<PathBuf>,
    /// With an overlay, it also gives the command a network of its own, and makes all else read-only.
    pub confinement: Option<Confinement>,
}

/// Overlays on folders outside the repository, such as `/tmp`. What is written to them ends with the command.
#[derive(Debug, Serialize, Deserialize)]
pub struct ExtraOverlays {
    /// An empty folder to mount memory on, for their upper layers.
    pub store: PathBuf,
    /// One that lies in an earlier one gets an overlay only if that could not get one.
    pub folders: Vec<PathBuf>,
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

    /// The same for another program to start. The command's folder and words follow.
    pub fn words(&self) -> io::Result<Vec<String>> {
        let program = std::env::current_exe()?.to_string_lossy().into_owned();
        Ok(vec![program, ROLE.to_owned(), serde_json::to_string(self)?])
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
    command.args(arguments).current_dir(folder);
    let error = match enter(setup) {
        Ok(Some((confinement, namespaces))) => run_confined(&confinement, namespaces, command),
        Ok(None) => command.exec(),
        Err(error) => io::Error::other(format!("{SET_UP_FAILED}: {error}")),
    };
    eprintln!("cannot start {}: {error}", program.display());
    std::process::exit(CANNOT_START);
}

/// Why a wrapped command could not be started, as starting it directly would have said.
pub fn failure_to_start(finished: &Finished) -> Option<io::Error> {
    let text = finished.stderr.strip_prefix("cannot start ");
    let text = text.filter(|_| finished.status == Status::Exited(CANNOT_START))?;
    let (_, number) = text
        .trim_end()
        .strip_suffix(')')?
        .rsplit_once("(os error ")?;
    let is_of_program = !text.contains(SET_UP_FAILED);
    is_of_program.then_some(io::Error::from_raw_os_error(number.parse().ok()?))
}

/// Enters the namespaces, and gives the confinement that is left to do.
fn enter(setup: &OsString) -> io::Result<Option<(Confinement, Namespaces)>> {
    let setup: Setup = serde_json::from_slice(setup.as_encoded_bytes())?;
    #[cfg(target_os = "linux")]
    if let Some(overlay) = &setup.overlay {
        let entered = namespaces::enter(&setup, overlay)?;
        return Ok(setup.confinement.map(|mut confinement| {
            confinement.writable.extend(entered.private_folders);
            (confinement, entered.extent)
        }));
    }
    Ok(setup.confinement.zip(Some(Namespaces::None)))
}

/// Returns only if the command cannot start.
fn run_confined(confinement: &Confinement, namespaces: Namespaces, command: Command) -> io::Error {
    match confinement::run(confinement, namespaces, command) {
        Ok(Ok(status)) => exit_as(status.into()),
        Ok(Err(error)) => error,
        Err(why) => {
            eprintln!("{why}");
            std::process::exit(CANNOT_CONFINE);
        }
    }
}
