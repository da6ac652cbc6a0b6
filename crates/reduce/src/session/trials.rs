//! The last candidates of a reduction, which are its near misses.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::Subject;
use super::error::{Result, cannot};
use super::subject::OWNER_ONLY;
use crate::Input;

/// How many are kept of each verdict, and the size of the largest.
const KEPT: usize = 100;
const LARGEST: usize = 1 << 20;

pub struct Trials {
    /// For the uninteresting and the interesting: the folder, and each candidate with the number of its call.
    sorted: [(PathBuf, VecDeque<(usize, Input)>); 2],
}

impl Trials {
    pub fn new(folder: &Path) -> Result<Self> {
        let sorted =
            ["uninteresting", "interesting"].map(|name| (folder.join(name), VecDeque::new()));
        for (folder, _) in &sorted {
            // The input may be private.
            let mut builder = fs::DirBuilder::new();
            let made = builder.recursive(true).mode(OWNER_ONLY).create(folder);
            made.map_err(cannot("make", folder))?;
        }
        Ok(Self { sorted })
    }

    pub fn add(&mut self, call: usize, candidate: &Input, interesting: bool) {
        let (_, kept) = &mut self.sorted[usize::from(interesting)];
        if candidate.text().len() <= LARGEST {
            kept.push_back((call, candidate.clone()));
            kept.drain(..kept.len().saturating_sub(KEPT));
        }
    }

    /// The names sort by call, and differ from those of another run's other candidates.
    pub fn write(&self, subject: &Subject) -> Result<()> {
        for (folder, kept) in &self.sorted {
            for (call, candidate) in kept {
                let path = folder.join(format!("{call:06}-{:08x}", candidate.fingerprint() as u32));
                let written = match subject.single() {
                    Some(name) => fs::write(
                        path.with_extension(name.extension().unwrap_or_default()),
                        candidate.text(),
                    ),
                    None if path.exists() => Ok(()),
                    None => fs::create_dir(&path).and_then(|()| subject.lay_out(candidate, &path)),
                };
                written.map_err(cannot("write", &path))?;
            }
        }
        Ok(())
    }
}
