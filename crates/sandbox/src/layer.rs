//! The layer of an overlay: a folder that holds only what differs from the repository.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::tree;

/// Paths are from the top of the repository. A layer may be changed only while it is not mounted.
pub struct Layer {
    pub files: PathBuf,
    pub top: PathBuf,
}

impl Layer {
    /// Where the entry that the overlay shows is really stored.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        let own = self.files.join(path);
        let is_deleted = own
            .ancestors()
            .take(path.components().count())
            .any(is_whiteout);
        if is_deleted {
            return None;
        }
        [own, self.top.join(path)]
            .into_iter()
            .find(|candidate| tree::entry(candidate).is_some())
    }

    /// The names that the overlay shows in a folder.
    pub fn names(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let own = tree::names(&self.files.join(folder));
        let all = own.into_iter().chain(tree::names(&self.top.join(folder)));
        all.filter(|name| self.find(&folder.join(name)).is_some())
            .collect()
    }

    /// Hides the repository's entry at a path that is free in the layer.
    pub fn hide(&self, path: &Path) -> io::Result<()> {
        if tree::entry(&self.top.join(path)).is_some() {
            make_whiteout(&self.files.join(path))?;
        }
        Ok(())
    }

    /// Removes the chosen entries from the layer, so that the repository's own show again.
    pub fn discard(
        &self,
        folder: &Path,
        is_chosen: &dyn Fn(&Path, SystemTime) -> bool,
    ) -> io::Result<()> {
        for name in tree::names(&self.files.join(folder)) {
            let path = folder.join(name);
            let own = self.files.join(&path);
            let Some(metadata) = tree::entry(&own) else {
                continue;
            };
            if metadata.is_dir() {
                self.discard(&path, is_chosen)?;
            }
            let is_empty = !metadata.is_dir() || tree::names(&own).is_empty();
            if is_empty && is_chosen(&path, metadata.modified()?) {
                tree::remove(&own)?;
            }
        }
        Ok(())
    }

    /// Makes a mounted overlay show this layer again. `upper` holds what has been written to it since.
    pub fn restore(&self, folder: &Path, upper: &Path, mounted: &Path) -> io::Result<()> {
        let written: BTreeSet<PathBuf> = tree::names(&upper.join(folder)).into_iter().collect();
        for name in written.union(&self.names(folder)) {
            let path = folder.join(name);
            let shown = mounted.join(&path);
            if !written.contains(name) && tree::entry(&shown).is_some() {
                continue;
            }
            let stored = self.find(&path);
            let is_folder = stored.as_deref().is_some_and(tree::is_folder);
            if !(is_folder && tree::is_folder(&shown)) {
                tree::remove(&shown)?;
                if let Some(stored) = stored {
                    tree::copy_entry(&stored, &shown)?;
                }
            }
            if is_folder {
                self.restore(&path, upper, mounted)?;
            }
        }
        Ok(())
    }
}

/// An overlay marks a deleted entry with a device file.
fn is_whiteout(path: &Path) -> bool {
    tree::entry(path).is_some_and(|metadata| metadata.file_type().is_char_device())
}

#[cfg(target_os = "linux")]
fn make_whiteout(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(
        CWD,
        path,
        FileType::CharacterDevice,
        Mode::empty(),
        0,
    )?)
}

#[cfg(not(target_os = "linux"))]
fn make_whiteout(_path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
