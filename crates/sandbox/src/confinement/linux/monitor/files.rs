//! Which files a sandbox may change: those in its own folders, and those that it has made in shared ones.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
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
    /// The entries that it has made in shared folders, at any depth. Others may add theirs to a folder of its own.
    made: BTreeMap<PathBuf, Claim>,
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
            made: BTreeMap::new(),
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
            return self.make(call.resolve(folder, &path, LastLink::Keep)?);
        }
        let last = match has(libc::O_NOFOLLOW) {
            true => LastLink::Keep,
            false => LastLink::Follow,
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
        } else if self.is_shared(folder) || self.is_still_own(folder) {
            self.made.insert(path, Claim::Sure);
            Ok(Outcome::Proceeds)
        } else {
            Err(Errno::ACCESS)
        }
    }

    pub fn remove(&mut self, target: Target) -> Answer {
        if let Target::Path(path) = &target {
            self.doubt(path);
        }
        self.change(target)
    }

    pub fn rename(&mut self, from: Target, to: Target) -> Answer {
        let (Target::Path(old), Target::Path(new)) = (&from, &to) else {
            return Err(Errno::NOENT);
        };
        let (old, new) = (old.clone(), new.clone());
        self.remove(from)?;
        match tree::entry(&new) {
            Some(_) => self.change(to)?,
            None => self.make(to)?,
        };
        if self.made.contains_key(&new) {
            self.claim_moved(&old, new);
        }
        Ok(Outcome::Proceeds)
    }

    /// What is its own below `old` will be below `new`.
    fn claim_moved(&mut self, old: &Path, new: PathBuf) {
        if !self.is_own(old) {
            return;
        }
        if tree::is_folder(old) {
            for name in tree::names(old) {
                self.claim_moved(&old.join(&name), new.join(&name));
            }
        }
        if let Some(identity) = Identity::of(old) {
            // Should the move fail, an entry of its own that it was to replace is still there.
            let claim = match self.is_still_own(&new) && tree::entry(&new).is_some() {
                true => Claim::Sure,
                false => Claim::IfStill(identity),
            };
            self.made.insert(new, claim);
            self.doubt(old);
        }
    }

    /// For an entry that may be about to go.
    fn doubt(&mut self, path: &Path) {
        if self.is_still_own(path)
            && let Some(identity) = Identity::of(path)
        {
            self.made.insert(path.to_owned(), Claim::IfStill(identity));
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

    /// A folder stays if another program has put something into it.
    pub fn clean_up(&mut self) {
        let own = self.made.keys().filter(|path| self.is_still_own(path));
        for folder in own.clone().filter(|path| tree::is_folder(path)) {
            if let Some(metadata) = tree::entry(folder).filter(|own| own.mode() & 0o300 != 0o300) {
                let mode = Permissions::from_mode(metadata.mode() | 0o700);
                let _ = std::fs::set_permissions(folder, mode);
            }
        }
        // Backwards, so that a folder is emptied before its turn.
        for path in own.rev() {
            let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir(path));
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        self.writable.iter().any(|own| path.starts_with(own)) || self.is_still_own(path)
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_what_the_sandbox_made_is_its_own_and_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let shared = folder.path().canonicalize().unwrap();
        let mut confinement = Confinement::default();
        confinement.shared.temporary.push(shared.clone());
        let mut files = Files::new(&confinement, Namespaces::None);
        let target = |path: &str| Target::Path(shared.join(path));
        for path in ["used", "used/own", "moved", "moved/own", "reused"] {
            files.make(target(path)).unwrap();
            fs::create_dir(shared.join(path)).unwrap();
        }
        files.rename(target("moved"), target("new")).unwrap();
        fs::rename(shared.join("moved"), shared.join("new")).unwrap();
        files.remove(target("reused")).unwrap();
        // Its inode stays taken, since a file's time of birth is too coarse to tell in a test.
        let _removed = fs::File::open(shared.join("reused")).unwrap();
        fs::remove_dir(shared.join("reused")).unwrap();

        for others in ["used/others", "reused"] {
            fs::write(shared.join(others), "").unwrap();
            assert_eq!(files.change(target(others)), Err(Errno::ACCESS));
        }
        files.clean_up();
        let is_left = |path: &str| shared.join(path).exists();
        let paths = ["used/others", "reused", "used/own", "new"];
        assert_eq!(paths.map(is_left), [true, true, false, false]);
    }
}
