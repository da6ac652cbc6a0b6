//! A full disk ends a session with an error, whatever it has made of the tests.
//!
//! Tests, builds and probes each fail in their own way when they cannot write, and some say nothing.
//! So the disks themselves are watched.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use faultloc_core::runner::is_full_disk;
use faultloc_exec::{Cache, Cancel, check_room};

use crate::config::Config;
use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(20);
/// A file's time comes from a clock that may be this far behind.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

/// A folder that a session writes to.
struct Place {
    folder: PathBuf,
    name: &'static str,
    advice: &'static str,
}

/// Does a session's work, and cancels it if a disk fills up meanwhile.
pub(crate) fn guard<T>(
    config: &Config,
    cancel: &Cancel,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let places = places(config);
    let full_place = || {
        places
            .iter()
            .find(|place| check_room(&place.folder).is_err())
    };
    if let Some(place) = full_place() {
        return Err(place.error());
    }
    let started = SystemTime::now() - FILE_CLOCK_LAG;
    let (result, seen_full) = std::thread::scope(|threads| {
        let (working, ended) = mpsc::channel::<()>();
        let watcher = threads.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if let Some(place) = full_place() {
                    cancel.cancel();
                    return Some(place);
                }
            }
            full_place()
        });
        let result = work();
        drop(working);
        (result, watcher.join().ok().flatten())
    });
    let error = match (seen_full, result) {
        (Some(place), _) => place.error(),
        (None, Err(Error::Io(error))) if is_full_disk(&error) => Error::FullDisk(format!(
            "a disk is full: {error}. Free some space, or set TMPDIR and FAULTLOC_CACHE to folders with more"
        )),
        (None, result) => return result,
    };
    Cache::discard_used_since(started);
    Err(error)
}

fn places(config: &Config) -> [Place; 3] {
    [
        Place {
            folder: config.folder.clone(),
            name: "the project",
            advice: "Free some space there",
        },
        Place {
            folder: std::env::temp_dir(),
            name: "temporary files",
            advice: "Free some space there, or set TMPDIR to another folder",
        },
        Place {
            folder: Cache::home(),
            name: "the cache",
            advice: "Free some space there, or set FAULTLOC_CACHE to another folder",
        },
    ]
}

impl Place {
    fn error(&self) -> Error {
        Error::FullDisk(format!(
            "the disk is full: no space is left for {} in {}. {}",
            self.name,
            self.folder.display(),
            self.advice
        ))
    }
}
