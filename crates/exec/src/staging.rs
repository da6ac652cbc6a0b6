//! Half-written files in the user's folders. They are renamed when whole, and the watchdog removes them if we are killed.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::watchdog::watch_path;

/// How their names start.
pub const STAGED: &str = ".faultloc-";
/// The watchdog is told a name before it is taken, so nobody else must ever have it.
const RANDOM_LETTERS: usize = 16;

/// A new file in the folder of `place`. The user's umask takes from its `mode`.
pub fn staged_file(place: &Path, mode: u32) -> io::Result<NamedTempFile<File>> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(mode);
    stage(place, |path| options.open(path))
}

/// A new private folder in the folder of `place`. The caller removes it.
pub fn staged_folder(place: &Path) -> io::Result<PathBuf> {
    let staged = stage(place, |path| DirBuilder::new().mode(0o700).create(path))?;
    Ok(staged.into_temp_path().keep()?)
}

fn stage<T>(place: &Path, make: impl Fn(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(STAGED).rand_bytes(RANDOM_LETTERS);
    builder.make_in(place.with_file_name("."), |path| {
        watch_path(path, true)?;
        make(path)
    })
}
