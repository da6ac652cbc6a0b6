//! Keeps code that we changed or generated from harming anything outside its own folders.
//!
//! It guards against accidents, such as a mutant that deletes the wrong folder. It is no defence against code that
//! was written to escape.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod seatbelt;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::linux::{Followed, run};
#[cfg(not(target_os = "linux"))]
pub use self::seatbelt::run;

/// Devices that ordinary tests write to.
const DEVICES: [&str; 7] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/tty",
];

/// A confined process may read anything, and change only what is its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// Folders and files that it may change as it likes. No path has a link in it.
    pub writable: Vec<PathBuf>,
    /// Folders that it shares with other programs.
    pub shared: SharedFolders,
    /// The bytes that each of its processes may allocate.
    pub memory: Option<u64>,
}

/// Folders that programs write to without being told to. What a confined one does there ends with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SharedFolders {
    /// Such as `/tmp`, where each program has entries of its own at the top.
    pub temporary: Vec<PathBuf>,
    /// Such as a compiler's, where all programs add entries at any depth.
    pub caches: Vec<PathBuf>,
    /// The user's repository, which is not shared even if it lies in a cache.
    pub repository: PathBuf,
}

/// What namespaces have already shut off, so that nothing else has to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Namespaces {
    #[default]
    None,
    /// The network and System V's shared memory are private.
    ForCommunication,
    /// Besides, every mount is read-only or private.
    ForEverything,
}

impl SharedFolders {
    pub fn find(repository: PathBuf) -> Self {
        let temporary = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
        let go_cache = std::env::var_os("GOCACHE").map(PathBuf::from);
        Self {
            temporary: real_paths(temporary),
            caches: real_paths(dirs::cache_dir().into_iter().chain(go_cache)),
            repository,
        }
    }
}

/// Those of the paths that exist, without links.
pub fn real_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let real = paths.into_iter().map(|path| path.canonicalize());
    real.flatten().collect()
}
