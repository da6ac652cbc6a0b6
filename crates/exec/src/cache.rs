//! Folders that outlast a run, such as builds. They are bounded in number and size, and one run holds each.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::files::remove_tree;

const MAX_FOLDERS: usize = 16;
const MAX_BYTES: u64 = 8 << 30;
const LOCK: &str = "faultloc.lock";

#[derive(Debug)]
pub struct Cache {
    path: PathBuf,
    lock: File,
}

impl Cache {
    /// The folder that holds all caches. It may not exist yet.
    pub fn home() -> PathBuf {
        match std::env::var_os("FAULTLOC_CACHE") {
            Some(home) => PathBuf::from(home),
            None => dirs::cache_dir()
                .unwrap_or_else(std::env::temp_dir)
                .join("faultloc"),
        }
    }

    /// The folder kept for `key`, or a spare one while another run holds that.
    pub fn open(kind: &str, key: &[u8]) -> io::Result<Self> {
        let home = Self::home();
        Self::open_in(&home, kind, key).map_err(|error| {
            let advice = "Set FAULTLOC_CACHE to a writable folder";
            io::Error::new(
                error.kind(),
                format!(
                    "cannot use the cache in {}: {error}. {advice}",
                    home.display()
                ),
            )
        })
    }

    fn open_in(home: &Path, kind: &str, key: &[u8]) -> io::Result<Self> {
        let hash = xxhash_rust::xxh3::xxh3_64(key);
        let mut spare = 0;
        loop {
            let path = home.join(format!("{kind}-{hash:016x}-{spare}"));
            fs::create_dir_all(&path)?;
            make_private(&path);
            let lock = File::create(path.join(LOCK))?;
            match lock.try_lock() {
                Ok(()) => {
                    return Ok(Self {
                        path: path.canonicalize()?,
                        lock,
                    });
                }
                Err(fs::TryLockError::WouldBlock) => spare += 1,
                Err(fs::TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    /// Removes the folders that have been used since `time`, but for those that a run holds now.
    /// What was written to a full disk may be cut short.
    pub fn discard_used_since(time: SystemTime) {
        for (used, folder) in folders_in(&Self::home()) {
            if used >= time {
                remove_unless_held(&folder);
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Cache {
    /// Notes its size in its lock file, so that no run has to measure the other folders.
    fn drop(&mut self) {
        use io::Write;
        let _ = write!(self.lock, "{}", size(&self.path));
        if let Some(home) = self.path.parent() {
            evict(home);
        }
    }
}

/// A cache holds source and what is built from it, which may be private.
fn make_private(folder: &Path) {
    // Some file systems have no modes.
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
}

fn size(path: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .build()
        .flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

/// Each with the time of its last use. Only those with our lock file count, as the user chooses `home`.
fn folders_in(home: &Path) -> Vec<(SystemTime, PathBuf)> {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    let with_time = |entry: fs::DirEntry| {
        let used = entry.path().join(LOCK).metadata().ok()?.modified().ok()?;
        Some((used, entry.path()))
    };
    entries.filter_map(with_time).collect()
}

/// Removes the folders used longest ago.
fn evict(home: &Path) {
    let mut folders = folders_in(home);
    folders.sort_by(|a, b| b.cmp(a));
    let mut bytes = 0;
    for (newer, (_, folder)) in folders.iter().enumerate() {
        // An earlier release may have left it open.
        make_private(folder);
        let noted = fs::read_to_string(folder.join(LOCK))
            .ok()
            .and_then(|text| text.parse().ok());
        bytes += noted.unwrap_or_else(|| size(folder));
        if newer >= MAX_FOLDERS || bytes > MAX_BYTES {
            remove_unless_held(folder);
        }
    }
}

fn remove_unless_held(folder: &Path) {
    if let Ok(lock) = File::open(folder.join(LOCK))
        && lock.try_lock().is_ok()
    {
        remove_tree(folder);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_runs_never_share_a_folder() {
        let home = tempfile::tempdir().unwrap();
        let open = || Cache::open_in(home.path(), "build", b"project").unwrap();
        let (first, second) = (open(), open());
        assert_ne!(first.path(), second.path());
    }

    #[test]
    fn only_its_owner_can_enter_a_folder() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open_in(home.path(), "build", b"project").unwrap();
        let mode = cache.path().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700);
    }

    #[test]
    fn old_folders_go_and_foreign_ones_stay() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("photos")).unwrap();
        for key in 0..MAX_FOLDERS + 5 {
            Cache::open_in(home.path(), "build", &key.to_le_bytes()).unwrap();
        }
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), MAX_FOLDERS + 1);
        assert!(home.path().join("photos").exists());
    }
}
