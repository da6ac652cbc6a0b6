//! Which files a sandbox may change: those in its own folders, and those that it has made in shared ones.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::io::Errno;

use crate::confinement::linux::call::{Answer, Call, LastLink, Outcome, Target};
use crate::confinement::{Confinement, DEVICES, Namespaces, SharedFolders};
use crate::tree;

const TERMINALS: &str = "/dev/pts";

pub struct Files {
    writable: Vec<PathBuf>,
    shared: SharedFolders,
    /// The entries that it has made in shared folders.
    made: HashMap<PathBuf, Claim>,
    /// Those that were open before it began.
    others_terminals: Vec<PathBuf>,
}

/// How sure it is that an entry which the sandbox made is still the one at that path.
enum Claim {
    Sure,
    /// The sandbox has tried to remove it, and another program may have used the name since.
    IfStill(Identity),
}

#[derive(PartialEq, Eq)]
struct Identity {
    inode: u64,
    /// An inode's number is used again.
    created: Option<SystemTime>,
}

impl Files {
    pub fn new(confinement: &Confinement, namespaces: Namespaces) -> Self {
        let shared = match namespaces {
            Namespaces::ForEverything => SharedFolders::default(),
            _ => confinement.shared.clone(),
        };
        let terminals = tree::names(Path::new(TERMINALS)).into_iter();
        let terminals = terminals.filter(|name| name.as_os_str() != "ptmx");
        Self {
            writable: confinement.writable.clone(),
            shared,
            made: HashMap::new(),
            others_terminals: terminals
                .map(|name| Path::new(TERMINALS).join(name))
                .collect(),
        }
    }

    /// For `open` and `openat`, whose flags follow the path.
    pub fn open(&mut self, call: &Call, folder: i32, path: usize) -> Answer {
        let flags = call.int(path + 1);
        let has = |wanted: i32| flags & wanted == wanted;
        let path = call.path(path)?;
        if has(libc::O_CREAT | libc::O_EXCL) {
            return self.make(call.resolve(folder, &path, LastLink::Kept)?);
        }
        let last = match has(libc::O_NOFOLLOW) {
            true => LastLink::Kept,
            false => LastLink::Followed,
        };
        let target = call.resolve(folder, &path, last)?;
        if has(libc::O_TMPFILE) {
            // The path is a folder's, and the file gets no name in it.
            Ok(Outcome::Proceeds)
        } else if has(libc::O_CREAT) {
            self.write_or_make(target)
        } else {
            self.write(target)
        }
    }

    pub fn write_or_make(&mut self, target: Target) -> Answer {
        match &target {
            Target::Path(path) if tree::entry(path).is_none() => self.make(target),
            _ => self.write(target),
        }
    }

    fn write(&self, target: Target) -> Answer {
        match &target {
            Target::Path(path) if self.is_harmless_device(path) => Ok(Outcome::Proceeds),
            _ => self.change(target),
        }
    }

    /// For anything that is done to an entry which exists.
    pub fn change(&self, target: Target) -> Answer {
        match target {
            Target::Nameless => Ok(Outcome::Proceeds),
            Target::Path(path) if self.is_own(&path) => Ok(Outcome::Proceeds),
            Target::Path(path) if tree::entry(&path).is_none() => Err(Errno::NOENT),
            Target::Path(_) => Err(Errno::ACCESS),
        }
    }

    /// A call that would fail in any case gets its usual error, since `mkdir -p` goes by that.
    pub fn make(&mut self, target: Target) -> Answer {
        let Target::Path(path) = target else {
            return Err(Errno::EXIST);
        };
        let folder = path.parent().unwrap_or(&path);
        if self.is_own(&path) {
            Ok(Outcome::Proceeds)
        } else if tree::entry(&path).is_some() {
            Err(Errno::EXIST)
        } else if tree::entry(folder).is_none() {
            Err(Errno::NOENT)
        } else if self.is_shared(folder) {
            self.made.insert(path, Claim::Sure);
            Ok(Outcome::Proceeds)
        } else {
            Err(Errno::ACCESS)
        }
    }

    pub fn remove(&mut self, target: Target) -> Answer {
        if let Target::Path(path) = &target
            && self.is_still_own(path)
            && let Some(identity) = Identity::of(path)
        {
            self.made.insert(path.clone(), Claim::IfStill(identity));
        }
        self.change(target)
    }

    pub fn rename(&mut self, from: Target, to: Target) -> Answer {
        self.remove(from)?;
        match &to {
            Target::Path(path) if self.is_still_own(path) => {
                self.made.insert(path.clone(), Claim::Sure);
                Ok(Outcome::Proceeds)
            }
            Target::Path(path) if tree::entry(path).is_none() => self.make(to),
            _ => self.change(to),
        }
    }

    /// A second name would let it write to another's file. With this error, programs copy the file instead.
    pub fn link(&mut self, from: Target, to: Target) -> Answer {
        match self.change(from) {
            Ok(_) => self.make(to),
            Err(Errno::ACCESS) => Err(Errno::XDEV),
            Err(error) => Err(error),
        }
    }

    pub fn clean_up(&mut self) {
        for path in self.made.keys().filter(|path| self.is_still_own(path)) {
            let _ = tree::remove(path);
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        self.writable.iter().any(|own| path.starts_with(own))
            || path.ancestors().any(|above| self.is_still_own(above))
    }

    /// Whether this very entry is one that it has made in a shared folder.
    fn is_still_own(&self, path: &Path) -> bool {
        match self.made.get(path) {
            Some(Claim::Sure) => true,
            Some(Claim::IfStill(identity)) => Identity::of(path).as_ref() == Some(identity),
            None => false,
        }
    }

    /// Whether it may add entries to a folder.
    fn is_shared(&self, folder: &Path) -> bool {
        let shared = &self.shared;
        let is_temporary = shared.temporary.iter().any(|shared| folder == shared);
        let is_in_cache = shared.caches.iter().any(|cache| folder.starts_with(cache));
        is_temporary || (is_in_cache && !folder.starts_with(&shared.repository))
    }

    fn is_harmless_device(&self, path: &Path) -> bool {
        DEVICES.iter().any(|device| path.starts_with(device))
            && !self.others_terminals.iter().any(|other| other == path)
    }
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        let metadata = tree::entry(path)?;
        Some(Self {
            inode: metadata.ino(),
            created: metadata.created().ok(),
        })
    }
}
