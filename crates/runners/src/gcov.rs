//! Finds the counters that a program built with `--coverage` leaves behind, and their notes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use faultloc_formats::coverage::Lines;
use faultloc_formats::gcov::{Notes, stamp_of_counters};
use fs_err as fs;

/// The notes read so far, which serve every run of a build.
#[derive(Default)]
pub struct Gcov {
    notes: HashMap<PathBuf, Notes>,
}

/// What a file of counters has turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counters {
    Whole,
    /// Its program was ended while it wrote them.
    Torn,
}

impl Gcov {
    /// Adds the lines that ran by a `.gcda` file. `built` is where it would lie without `GCOV_PREFIX`.
    ///
    /// What is wrong with the notes is an error, since it is so for every run.
    pub fn add(&mut self, path: &Path, built: &Path, lines: &mut Lines) -> Result<Counters> {
        let counters = fs::read(path)?;
        let Some(stamp) = stamp_of_counters(&counters) else {
            return Ok(Counters::Torn);
        };
        let home = built.with_extension("gcno");
        if self
            .notes
            .get(&home)
            .is_none_or(|notes| notes.stamp() != stamp)
        {
            self.notes.insert(home.clone(), read_notes(&home, stamp)?);
        }
        let Some(executed) = self.notes[&home].executed(&counters) else {
            return Ok(Counters::Torn);
        };
        lines.add_executed(&executed);
        Ok(Counters::Whole)
    }
}

fn read_notes(path: &Path, stamp: u32) -> Result<Notes> {
    let why = match std::fs::read(path).map(|bytes| Notes::parse(&bytes)) {
        Ok(Some(notes)) if notes.stamp() == stamp => return Ok(notes),
        Ok(Some(_)) => "does not fit the counters that the program wrote".to_owned(),
        Ok(None) => "is damaged, or from an unknown compiler".to_owned(),
        Err(error) => format!("cannot be read: {error}"),
    };
    Err(Error::CannotRun(format!(
        "{} {why}; build again with --coverage",
        path.display()
    )))
}

/// Every line of the objects that were built below a folder and have run.
pub fn read(folder: &Path) -> Result<Lines> {
    let mut gcov = Gcov::default();
    let mut lines = Lines::default();
    for path in files(folder).filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "gcda")
    }) {
        if gcov.add(&path, &path, &mut lines)? == Counters::Torn {
            let text = format!(
                "{} is cut short, or from an unknown compiler",
                path.display()
            );
            return Err(Error::CannotRun(text));
        }
    }
    lines.add_existing(&Vec::from_iter(gcov.notes.values().flat_map(Notes::lines)));
    Ok(lines)
}

/// All files below a folder, in a fixed order.
pub(crate) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp);
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.is_file())
}
