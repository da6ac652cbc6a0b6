//! Changing a folder of ours in which tests have run.
//!
//! We are not confined, so a link that a test has left must never lead us out. Nothing here follows one.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use faultloc_exec::{remove_tree, symlink};
use fs_err as fs;

/// The metadata of the entry itself, also of a link.
pub fn entry(path: &Path) -> Option<std::fs::Metadata> {
    path.symlink_metadata().ok()
}

pub fn is_folder(path: &Path) -> bool {
    entry(path).is_some_and(|metadata| metadata.is_dir())
}

/// The names in a folder, or none if it cannot be read.
pub fn names(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().into()).collect()
}

/// Removes whatever is at a path, if anything is.
pub fn remove(path: &Path) -> io::Result<()> {
    match entry(path) {
        Some(metadata) if metadata.is_dir() => {
            remove_tree(path);
            Ok(())
        }
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

/// Makes each part of `folder` a real folder below `base`, with the mode that it has below `model`.
pub fn make_folders(base: &Path, folder: &Path, model: &Path) -> io::Result<()> {
    let mut inside = PathBuf::new();
    for part in folder {
        inside.push(part);
        let path = base.join(&inside);
        if !is_folder(&path) {
            remove(&path)?;
            make_folder_like(&path, &model.join(&inside))?;
        }
    }
    Ok(())
}

/// We must be able to fill the folder, whatever its model allows.
pub fn make_folder_like(path: &Path, model: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    match entry(model).filter(std::fs::Metadata::is_dir) {
        Some(metadata) => {
            let mode = metadata.permissions().mode() | 0o700;
            fs::set_permissions(path, std::fs::Permissions::from_mode(mode))
        }
        None => Ok(()),
    }
}

/// Copies one file, link or empty folder to a free path. A file keeps its time, which builds go by.
pub fn copy_entry(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_dir() {
        make_folder_like(to, from)
    } else if metadata.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else if metadata.is_file() {
        if reflink_copy::reflink(from, to).is_err() {
            fs::copy(from, to)?;
        }
        fs::set_permissions(to, metadata.permissions())?;
        fs::File::open(to)?
            .file()
            .set_modified(metadata.modified()?)
    } else {
        Ok(())
    }
}
