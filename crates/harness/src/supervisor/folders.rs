//! The folders of jobs.

use std::io;
use std::path::{Path, PathBuf};

use faultloc_exec::Removals;

/// The folder that holds each job's own, which is removed while the next job runs.
pub(crate) struct JobFolders {
    path: PathBuf,
    removals: Removals,
}

impl JobFolders {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            removals: Removals::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn make(&self) -> io::Result<PathBuf> {
        // A short name leaves room for the sockets that tests make below it.
        let folder = tempfile::Builder::new().prefix("").tempdir_in(&self.path)?;
        Ok(folder.keep())
    }

    pub fn remove(&self, folder: PathBuf) {
        self.removals.start(folder);
    }
}
