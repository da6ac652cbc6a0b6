//! Where runs are saved, and finding them again.

use std::io;
use std::path::{Path, PathBuf};

use faultloc_core::{Run, Warning, WarningKind};
use faultloc_exec::write_atomically;
use faultloc_formats::{gzoltar, saved};

use crate::error::{Error, Result};

const FOLDER: &str = ".faultloc";
const NAME: &str = "run.db";

pub fn has_own_folder(root: &Path) -> bool {
    root.join(FOLDER).is_dir()
}

/// Makes the project's own folder for faultloc's files, which tells git to ignore it.
pub fn own_folder(root: &Path) -> io::Result<PathBuf> {
    let folder = root.join(FOLDER);
    fs_err::create_dir_all(&folder)?;
    let ignore = folder.join(".gitignore");
    if ignore.symlink_metadata().is_err() {
        fs_err::write(ignore, "*\n")?;
    }
    Ok(folder)
}

/// Saves the run, or adds a warning to it: a run that can't be saved is still worth showing.
pub fn save_or_warn(run: &mut Run, root: &Path, path: Option<&Path>) {
    if let Err(error) = save(run, root, path) {
        let warning = Warning::new(WarningKind::NotSaved, error.to_string());
        run.warnings.push(warning);
    }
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
        write_atomically(&file, &bytes)
    };
    write().map_err(|error| {
        Error::Failed(format!(
            "the run could not be saved as {}: {error}; --save names another place",
            file.display()
        ))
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
