//! Where runs are saved, and finding them again.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use faultloc_core::runner::is_full_disk;
use faultloc_core::{Run, Warning, WarningKind};
use faultloc_exec::write_atomically;
use faultloc_formats::{gzoltar, saved};
use fs_err::os::unix::fs::OpenOptionsExt;

use crate::error::{Error, Result};

const FOLDER: &str = ".faultloc";
const NAME: &str = "run.db";
/// The mode of a file that only its owner can read.
const PRIVATE: u32 = 0o600;

pub fn has_own_folder(root: &Path) -> bool {
    root.join(FOLDER).is_dir()
}

/// Makes the project's own folder for faultloc's files, which tells git to ignore it.
pub fn own_folder(root: &Path) -> io::Result<PathBuf> {
    let folder = root.join(FOLDER);
    fs_err::create_dir_all(&folder)?;
    let ignore = folder.join(".gitignore");
    // A full disk may have left it empty.
    if !ignore
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.len() > 0)
    {
        fs_err::write(ignore, "*\n")?;
    }
    Ok(folder)
}

/// Saves the run, or adds a warning to it: a run that can't be saved is still worth showing. Only a
/// full disk is an error.
pub fn save_or_warn(run: &mut Run, root: &Path, path: Option<&Path>) -> Result<()> {
    match save(run, root, path) {
        Err(error @ Error::FullDisk(_)) => return Err(error),
        Err(error) => run
            .warnings
            .push(Warning::new(WarningKind::NotSaved, error.to_string())),
        Ok(()) => {}
    }
    Ok(())
}

/// Call this before writing anything of a run to a file. If the run is private, so is the file then.
pub fn prepare_file(run: &Run, path: &Path) -> io::Result<()> {
    let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
    // `/dev/stdout` leads to a file that is not ours to change.
    if !run.about.is_private || is_special || path.starts_with("/dev") {
        return Ok(());
    }
    let mut options = fs_err::OpenOptions::new();
    let file = options.append(true).create(true).mode(PRIVATE).open(path)?;
    // Some file systems have no modes.
    _ = file.set_permissions(Permissions::from_mode(PRIVATE));
    Ok(())
}

/// Replaces a file whole or not at all. Nobody else can read it, even while it is written.
fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = faultloc_exec::staged_file(path, PRIVATE)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Writes the run whole or not at all: to `path`, or else into the project's own folder.
pub fn save(run: &Run, root: &Path, path: Option<&Path>) -> Result<()> {
    let file = match path {
        Some(folder) if folder.is_dir() => folder.join(NAME),
        Some(file) => file.to_owned(),
        None => root.join(FOLDER).join(NAME),
    };
    let write = || {
        if path.is_none() {
            own_folder(root)?;
        }
        fs_err::create_dir_all(file.parent().unwrap_or(root))?;
        let bytes = saved::to_bytes(run).map_err(io::Error::other)?;
        if run.about.is_private {
            write_privately(&file, &bytes)
        } else {
            write_atomically(&file, &bytes)
        }
    };
    write().map_err(|error| {
        let text = format!(
            "the run could not be saved as {}: {error}; --save names another place",
            file.display()
        );
        if is_full_disk(&error) {
            Error::FullDisk(format!("the disk is full, so {text}"))
        } else {
            Error::Failed(text)
        }
    })
}

/// Opens a saved run, a project that has one, or a folder of GZoltar's coverage.
pub fn open(path: &Path) -> Result<Run> {
    if gzoltar::is_in(path) {
        return Ok(gzoltar::read(path)?);
    }
    if !path.is_dir() {
        return Ok(saved::read(path)?);
    }
    for file in [path.join(NAME), path.join(FOLDER).join(NAME)] {
        if file.exists() {
            return Ok(saved::read(&file)?);
        }
    }
    Err(Error::Failed(format!(
        "{} holds neither a saved run nor GZoltar's matrix",
        path.display()
    )))
}

/// Opens the last run of the project in or above an absolute `folder`.
pub fn open_last(folder: &Path) -> Result<Run> {
    for above in folder.ancestors() {
        let file = above.join(FOLDER).join(NAME);
        if file.exists() {
            return Ok(saved::read(&file)?);
        }
    }
    let text = "no run is saved here or above; `faultloc run` makes one";
    Err(Error::Failed(text.to_owned()))
}
