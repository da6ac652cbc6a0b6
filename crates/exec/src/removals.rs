//! Removing folders in the background.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::thread::JoinHandle;

use parking_lot::Mutex;

use crate::remove_tree;

/// Beyond this the caller waits for an earlier folder to go, so that what trials have written cannot pile up.
const MOST_REMOVALS: usize = 8;

/// Removing a folder may wait for the disk longer than a test runs. Dropping this waits until all are gone.
#[derive(Default)]
pub struct Removals(Mutex<VecDeque<JoinHandle<()>>>);

impl Removals {
    pub fn start(&self, folder: PathBuf) {
        let removal = std::thread::spawn(move || remove_tree(&folder));
        let mut removals = self.0.lock();
        removals.push_back(removal);
        if removals.len() > MOST_REMOVALS
            && let Some(oldest) = removals.pop_front()
        {
            let _ = oldest.join();
        }
    }
}

impl Drop for Removals {
    fn drop(&mut self) {
        for removal in self.0.get_mut().drain(..) {
            let _ = removal.join();
        }
    }
}
