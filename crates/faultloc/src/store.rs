//! Where runs are saved, and finding them again.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use faultloc_core::{Run, Warning, WarningKind};
use faultloc_exec::write_atomically;
use faultloc_formats::{gzoltar, saved};

const FOLDER: &str = ".faultloc";
const NAME: &str = "run.db";

/// A run that can't be saved is still worth showing.
pub fn keep(run: &mut Run, root: &Path, path: Option<&Path>) {
    if let Err(error) = save(run, root, path) {
        run.warnings
            .push(Warning::new(WarningKind::NotSaved, error.to_string()));
    }
}

/// Writes the run whole or not at all: to `path`, or else into the project's own folder, which ignores itself in git.
pub fn save(run: &Run, root: &Path, path: Option<&Path>) -> anyhow::Result<()> {
    let own = root.join(FOLDER);
    let file = match path {
        Some(folder) if folder.is_dir() => folder.join(NAME),
        Some(file) => file.to_owned(),
        None => own.join(NAME),
    };
    let write = || {
        fs::create_dir_all(file.parent().unwrap_or(root))?;
        if path.is_none() && !own.join(".gitignore").exists() {
            fs::write(own.join(".gitignore"), "*\n")?;
        }
        anyhow::Ok(write_atomically(
            &file,
            &saved::to_bytes(run).map_err(anyhow::Error::from_boxed)?,
        )?)
    };
    write().map_err(|error| {
        anyhow!(
            "the run could not be saved as {}: {error}; --save names another place",
            file.display()
        )
    })
}

/// A saved run, a project that has one, or a folder of GZoltar's coverage. By default, the nearest project's last run.
pub fn open(path: Option<&Path>) -> anyhow::Result<Run> {
    let file = match path {
        Some(folder) if gzoltar::is_in(folder) => return Ok(gzoltar::read(folder)?),
        Some(folder) if folder.is_dir() => [folder.join(NAME), folder.join(FOLDER).join(NAME)]
            .into_iter()
            .find(|file| file.exists())
            .ok_or_else(|| {
                anyhow!(
                    "{} holds neither a saved run nor GZoltar's matrix",
                    folder.display()
                )
            })?,
        Some(file) => file.to_owned(),
        None => last()
            .ok_or_else(|| anyhow!("no run is saved here or above; `faultloc run` makes one"))?,
    };
    Ok(saved::read(&file)?)
}

fn last() -> Option<PathBuf> {
    std::env::current_dir()
        .ok()?
        .ancestors()
        .map(|folder| folder.join(FOLDER).join(NAME))
        .find(|file| file.exists())
}
