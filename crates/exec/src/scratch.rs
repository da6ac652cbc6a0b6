//! A private folder that goes when we do.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::files::remove_tree;
use crate::watchdog::watch_folder;

/// Made under `TMPDIR`, and removed on drop or by the watchdog.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("faultloc-")
            .permissions(private)
            .tempdir()
            .map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("cannot make a scratch folder: {error}. Set TMPDIR to a writable one"),
                )
            })?;
        let path = folder.path().canonicalize()?;
        watch_folder(&path, true)?;
        let _ = folder.keep();
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder inside it, made if need be.
    pub fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        fs_err::create_dir_all(&path)?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove_tree(&self.path);
        if !self.path.exists() {
            let _ = watch_folder(&self.path, false);
        }
    }
}
