//! What the survey's plug-in writes, and reading it while it is being written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use faultloc_core::{Failure, Verdict};
use roaring::RoaringBitmap;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Started {
        process: u32,
    },
    TurnedOff {
        what: Vec<String>,
    },
    Origin(Origin),
    /// With no id, the process is between two modules.
    Collecting {
        id: Option<String>,
    },
    Collected {
        count: usize,
        named: usize,
        parallel: bool,
    },
    Loaded {
        hits: Stretches,
    },
    /// A fixture that several tests share was set up.
    Shared {
        fixture: u64,
        hits: Stretches,
    },
    Testing {
        id: String,
        position: Option<usize>,
    },
    Ended(Ended),
    Finished {
        stale: Vec<String>,
    },
}

/// How the tests' process was started, once any wrapper had done its work.
#[derive(Clone, Deserialize)]
pub struct Origin {
    pub command: Vec<String>,
    pub arguments: Vec<String>,
    pub folder: String,
    pub path: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

/// A test, or a module that failed to be collected. That has no position.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ended {
    pub id: String,
    pub position: Option<usize>,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub seconds: f64,
    pub hits: Stretches,
    pub fixtures: Vec<u64>,
    pub leaks_thread: bool,
}

#[derive(Default, Deserialize)]
#[serde(from = "Vec<u32>")]
pub struct Stretches(pub RoaringBitmap);

impl From<Vec<u32>> for Stretches {
    fn from(bounds: Vec<u32>) -> Self {
        let mut hits = RoaringBitmap::new();
        bounds
            .chunks_exact(2)
            .for_each(|pair| _ = hits.insert_range(pair[0]..pair[1]));
        Self(hits)
    }
}

/// The files of events in a folder: one for each process.
pub struct Streams {
    folder: PathBuf,
    open: BTreeMap<u32, (File, Vec<u8>)>,
    /// Lines that could not be read.
    pub lost: usize,
}

impl Streams {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            open: BTreeMap::new(),
            lost: 0,
        }
    }

    /// The whole events written since the last call, each with its process.
    pub fn read(&mut self) -> io::Result<Vec<(u32, Event)>> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let process = entry
                .file_name()
                .to_str()
                .and_then(|name| name.strip_prefix("events-")?.parse().ok());
            if let Some(process) = process {
                self.open
                    .insert(process, (File::open(entry.path())?, Vec::new()));
                // It stays readable, and the folder stays short.
                fs::remove_file(entry.path())?;
            }
        }
        let mut events = Vec::new();
        for (&process, (file, pending)) in &mut self.open {
            file.read_to_end(pending)?;
            let whole = pending
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |last| last + 1);
            for line in pending[..whole].split_inclusive(|&byte| byte == b'\n') {
                match serde_json::from_slice(line) {
                    Ok(event) => events.push((process, event)),
                    Err(_) => self.lost += 1,
                }
            }
            pending.drain(..whole);
        }
        Ok(events)
    }

    /// What a process that has died had recorded for its last test.
    pub fn last_hits(&self, process: u32) -> Stretches {
        let bytes = fs::read(self.folder.join(format!("hits-{process}"))).unwrap_or_default();
        Stretches(
            (0..)
                .zip(bytes)
                .filter(|(_, byte)| *byte != 0)
                .map(|(site, _)| site)
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn half_an_event_waits_for_its_end_and_a_damaged_one_loses_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = File::create(folder.path().join("events-7")).unwrap();
        let mut streams = Streams::new(folder.path());
        file.write_all(b"{\"event\": \"loa\n{\"event\": \"loaded\", \"hi")
            .unwrap();
        assert!(streams.read().unwrap().is_empty());
        file.write_all(b"ts\": [2, 4, 9, 10]}\n").unwrap();
        let [(7, Event::Loaded { hits })] = &streams.read().unwrap()[..] else {
            panic!("the event is missing")
        };
        assert_eq!(
            (hits.0.iter().collect::<Vec<_>>(), streams.lost),
            (vec![2, 3, 9], 1)
        );
    }
}
