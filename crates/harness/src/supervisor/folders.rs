//! The folders of jobs.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use faultloc_exec::remove_tree;
use parking_lot::Mutex;

/// Beyond this a job waits for an earlier folder to go, so that what trials have written cannot pile up.
const MOST_REMOVALS: usize = 8;

/// The folder that holds each job's own.
///
/// Removing a folder may wait for the disk longer than a test runs, so it is done while the next job runs.
pub(crate) struct JobFolders {
    path: PathBuf,
    removals: Mutex<VecDeque<JoinHandle<()>>>,
}

impl JobFolders {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            removals: Mutex::default(),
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
        let removal = std::thread::spawn(move || remove_tree(&folder));
        let mut removals = self.removals.lock();
        removals.push_back(removal);
        if removals.len() > MOST_REMOVALS
            && let Some(oldest) = removals.pop_front()
        {
            let _ = oldest.join();
        }
    }
}

impl Drop for JobFolders {
    fn drop(&mut self) {
        for removal in self.removals.get_mut().drain(..) {
            let _ = removal.join();
        }
    }
}
