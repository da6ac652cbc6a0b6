//! The file systems that are mounted below a folder. An overlay on that folder would hide them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A folder that is bound onto itself, as some jails do, does not count: the overlay shows the same files.
pub fn has_mounts_below(folder: &Path) -> bool {
    let table = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    let device = |path: &Path| path.metadata().ok().map(|metadata| metadata.dev());
    table.lines().filter_map(Mount::parse).any(|mount| {
        let Ok(inside) = mount.point.strip_prefix(folder) else {
            return false;
        };
        let is_bound_to_itself =
            mount.source.ends_with(inside) && device(&mount.point) == device(folder);
        mount.point != folder && !is_bound_to_itself
    })
}

/// One line of `/proc/self/mountinfo`.
struct Mount {
    /// The folder that is mounted, from the root of its own file system.
    source: PathBuf,
    point: PathBuf,
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let mut paths = line.split(' ').skip(3).map(unescape);
        Some(Self {
            source: paths.next()?,
            point: paths.next()?,
        })
    }
}

/// The kernel writes these four characters in octal.
fn unescape(field: &str) -> PathBuf {
    let path = field
        .replace("\\040", " ")
        .replace("\\011", "\t")
        .replace("\\012", "\n")
        .replace("\\134", "\\");
    path.into()
}
