//! A private folder that goes when we do.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::files::remove_tree;
use crate::watchdog::watch_path;

/// Made under `TMPDIR`, and removed on drop or by the watchdog.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let explain = |error: io::Error| {
            let text =
                format!("cannot make a scratch folder: {error}. Set TMPDIR to a writable one");
            io::Error::new(error.kind(), text)
        };
        let home = std::env::temp_dir().canonicalize().map_err(explain)?;
        // The watchdog hears of it first, so that no kill can come between.
        let made = tempfile::Builder::new()
            .prefix("faultloc-")
            .make_in(home, |path| {
                if path.symlink_metadata().is_ok() {
                    return Err(io::ErrorKind::AlreadyExists.into());
                }
                watch_path(path, true)?;
                DirBuilder::new().mode(0o700).create(path)
            });
        let path = made.map_err(explain)?.into_temp_path().keep()?;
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
            let _ = watch_path(&self.path, false);
        }
    }
}
