//! Copying, replacing and removing files without putting the user's at risk.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use std::os::unix::fs::symlink;

/// A folder that holds one of these is an environment or a build's output.
const MARKS_OF_TOOLS: [&str; 4] = [
    "pyvenv.cfg",
    "CACHEDIR.TAG",
    "CMakeCache.txt",
    "maven-status",
];
const FOLDERS_OF_TOOLS: [&str; 4] = [".git", ".faultloc", "__pycache__", "node_modules"];

/// Copies the folders, files and links that [`walk_project`] finds.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for (path, kind) in walk_project(from)? {
        let original = from.join(&path);
        let target = to.join(path);
        if kind.is_dir() {
            fs_err::create_dir_all(target)?;
        } else if kind.is_file() {
            fs_err::copy(original, target)?;
        } else if kind.is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(original)?, target)?;
        }
    }
    Ok(())
}

/// A project's folders, files and links from its root, without environments, build output and what
/// git ignores.
pub fn walk_project(root: &Path) -> io::Result<BTreeMap<PathBuf, fs::FileType>> {
    let is_own = |entry: &ignore::DirEntry| {
        let has_mark = MARKS_OF_TOOLS
            .iter()
            .any(|mark| entry.path().join(mark).exists());
        !has_mark
            && !FOLDERS_OF_TOOLS
                .iter()
                .any(|name| entry.file_name() == *name)
    };
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(false).filter_entry(is_own);
    let mut found = BTreeMap::new();
    for entry in walk.build() {
        let entry = entry.map_err(io::Error::other)?;
        let inside = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        if let Some(kind) = entry.file_type() {
            found.insert(inside.to_owned(), kind);
        }
    }
    Ok(found)
}

/// Replaces a file whole or not at all, and keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = crate::staged_file(path, 0o666)?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Makes a shell script that can be run.
pub fn write_script(path: &Path, body: &str) -> io::Result<()> {
    fs_err::write(path, format!("#!/bin/sh\n{body}\n"))?;
    fs_err::set_permissions(path, fs::Permissions::from_mode(0o755))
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
