//! Telling a full disk, whatever it was that failed to write to it.

use std::io;
use std::path::Path;

use rustix::fs::{StatVfsMountFlags, statvfs};

/// With less room than this, writes have failed or are about to.
const LEAST_ROOM: u64 = 1 << 20;

/// Fails with [`io::ErrorKind::StorageFull`] if the disk that holds `path`, or would hold it, is full.
pub fn check_room(path: &Path) -> io::Result<()> {
    let Some(disk) = path.ancestors().find_map(|folder| statvfs(folder).ok()) else {
        return Ok(());
    };
    // Images have no room by design, and some file systems do not count their blocks or files.
    if disk.f_flag.contains(StatVfsMountFlags::RDONLY) || disk.f_blocks == 0 {
        return Ok(());
    }
    let blocks = if rustix::process::geteuid().is_root() {
        disk.f_bfree
    } else {
        disk.f_bavail
    };
    let has_no_inodes = disk.f_files > 0 && disk.f_ffree == 0;
    if blocks.saturating_mul(disk.f_frsize) >= LEAST_ROOM && !has_no_inodes {
        return Ok(());
    }
    let text = format!("there is no space left for {}", path.display());
    Err(io::Error::new(io::ErrorKind::StorageFull, text))
}
