//! Finds the counters that a program built with `--coverage` leaves behind, and their notes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use faultloc_formats::coverage::Lines;
use faultloc_formats::gcov::Notes;

/// The notes read so far, which serve every run of a build.
#[derive(Default)]
pub struct Gcov(HashMap<PathBuf, Notes>);

impl Gcov {
    /// Adds the lines that ran by a `.gcda` file. `built` is where it would lie without `GCOV_PREFIX`.
    pub fn add(&mut self, path: &Path, built: &Path, lines: &mut Lines) -> Result<()> {
        let (counters, home) = (fs::read(path)?, built.with_extension("gcno"));
        let unfit = |why: &str| {
            Error::CannotRun(format!(
                "{} {why}; build again with --coverage",
                home.display()
            ))
        };
        if !self.0.get(&home).is_some_and(|notes| notes.fit(&counters)) {
            let bytes =
                fs::read(&home).map_err(|error| unfit(&format!("cannot be read: {error}")))?;
            let notes = Notes::parse(&bytes)
                .ok_or_else(|| unfit("is damaged, or from an unknown compiler"))?;
            self.0.insert(home.clone(), notes);
        }
        let executed = Some(&self.0[&home])
            .filter(|notes| notes.fit(&counters))
            .and_then(|it| it.executed(&counters));
        lines.note_all(
            &executed.ok_or_else(|| unfit("does not fit the counters that the program wrote"))?,
            true,
        );
        Ok(())
    }
}

/// Every line of the objects that were built below a folder and have run.
pub fn read(folder: &Path) -> Result<Lines> {
    let (mut gcov, mut lines) = (Gcov::default(), Lines::default());
    for path in files(folder).filter(|it| it.extension() == Some("gcda".as_ref())) {
        gcov.add(&path, &path, &mut lines)?;
    }
    lines.note_all(
        &Vec::from_iter(gcov.0.values().flat_map(Notes::lines)),
        false,
    );
    Ok(lines)
}

pub(crate) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path)
}
