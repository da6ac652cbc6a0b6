//! Copying, replacing and removing files without putting the user's at risk.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use std::os::unix::fs::symlink;

/// An ignored file that is larger is data or a build's output, and no test's import.
const LARGEST_IGNORED: u64 = 32 << 20;

/// Copies all that [`walk_project`] finds, with the ignored files.
///
/// Links stay links. One that leads into the project by an absolute path is made to lead into the copy.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for (path, kind) in walk_project(from, true)? {
        let (original, target) = (from.join(&path), to.join(path));
        if kind.is_dir() {
            fs::create_dir_all(target)?;
        } else if kind.is_file() {
            fs::copy(original, target)?;
        } else if kind.is_symlink() {
            let link = fs::read_link(original)?;
            symlink(
                link.strip_prefix(from)
                    .map_or(link.clone(), |inside| to.join(inside)),
                target,
            )?;
        }
    }
    Ok(())
}

/// A project's folders, files and links from its root, without environments, build output and what git ignores.
///
/// With `ignored`, also the ignored files in the other folders, such as a generated `_version.py`.
pub fn walk_project(root: &Path, ignored: bool) -> io::Result<BTreeMap<PathBuf, fs::FileType>> {
    let wanted = |entry: &ignore::DirEntry| {
        let marks = [
            "pyvenv.cfg",
            "CACHEDIR.TAG",
            "CMakeCache.txt",
            "maven-status",
        ];
        let made_by_tools =
            entry.depth() > 0 && marks.iter().any(|name| entry.path().join(name).exists());
        !made_by_tools
            && [".git", ".faultloc", "__pycache__", "node_modules"]
                .iter()
                .all(|name| entry.file_name() != *name)
    };
    let mut found = BTreeMap::new();
    for entry in ignore::WalkBuilder::new(root)
        .hidden(false)
        .require_git(false)
        .filter_entry(wanted)
        .build()
    {
        let entry = entry.map_err(io::Error::other)?;
        let inside = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        found.extend(entry.file_type().map(|kind| (inside.to_owned(), kind)));
        if ignored && entry.file_type().is_some_and(|kind| kind.is_dir()) {
            for other in fs::read_dir(entry.path())?
                .flatten()
                .filter(|other| other.file_name() != ".git")
            {
                let file = other
                    .metadata()
                    .ok()
                    .filter(|it| it.is_file() && it.len() <= LARGEST_IGNORED);
                found.extend(file.map(|file| (inside.join(other.file_name()), file.file_type())));
            }
        }
    }
    Ok(found)
}

/// Replaces a file whole or not at all, and keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let usual = fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new()
        .prefix(".faultloc-")
        .permissions(usual)
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}

/// Makes a shell script that can be run.
pub fn write_script(path: &Path, body: &str) -> io::Result<()> {
    fs::write(path, format!("#!/bin/sh\n{body}\n"))?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// Removes as much as it can, also where a test left folders read-only. Links are never followed.
pub fn remove_tree(path: &Path) {
    fn unlock(path: &Path) {
        if path
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
        {
            let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|entry| unlock(&entry.path()));
        }
    }
    if fs::remove_dir_all(path).is_err() {
        unlock(path);
        let _ = fs::remove_dir_all(path);
    }
}
