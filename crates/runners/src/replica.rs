//! A scratch copy of the project. It is made once, and put right after whatever has changed it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{fs, io};

use faultloc_core::runner::{Error, Result, Version};
use faultloc_exec::{Confinement, Scratch, copy_tree};

pub struct Replica {
    pub path: PathBuf,
    original: PathBuf,
    /// Each file's path from the root, and when it was last written by us.
    files: Mutex<BTreeMap<PathBuf, Option<SystemTime>>>,
    version: Version,
}

impl Replica {
    pub fn new(original: &Path, path: PathBuf) -> io::Result<Self> {
        copy_tree(original, &path)?;
        let entries = ignore::WalkBuilder::new(&path)
            .standard_filters(false)
            .build()
            .flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let files = files.filter_map(|it| {
            Some((
                it.path().strip_prefix(&path).ok()?.to_owned(),
                modified(it.path()),
            ))
        });
        Ok(Self {
            files: Mutex::new(files.collect()),
            path,
            original: original.to_owned(),
            version: Version::new(),
        })
    }

    /// Makes it another version of the project. A file that is the same in both keeps its time.
    pub fn show(&mut self, version: &Version) -> io::Result<()> {
        let differs = |path: &&String| self.version.get(*path) != version.get(*path);
        let stale = self.version.keys().chain(version.keys()).filter(differs);
        let files = self.files.get_mut().unwrap_or_else(PoisonError::into_inner);
        files.extend(stale.map(|path| (path.into(), Some(SystemTime::UNIX_EPOCH))));
        self.version = version.clone();
        self.mend()
    }

    /// Puts back what a test changed or removed, which would otherwise count against the next one.
    pub fn mend(&self) -> io::Result<()> {
        for (file, written) in self
            .files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter_mut()
        {
            let path = self.path.join(file);
            // We are not confined, so a link that a mutant left must not lead us out.
            let is_inside = || {
                !path
                    .ancestors()
                    .skip(1)
                    .take(file.components().count())
                    .any(Path::is_symlink)
            };
            if modified(&path) != *written && is_inside() {
                fs::create_dir_all(path.parent().unwrap_or(&path))?;
                let _ = fs::remove_file(&path);
                let content = self.version.get(&*file.to_string_lossy());
                if content != Some(&None) {
                    // The copy also brings the permissions.
                    let _ = fs::copy(self.original.join(file), &path);
                }
                content
                    .into_iter()
                    .flatten()
                    .try_for_each(|bytes| fs::write(&path, bytes))?;
                *written = modified(&path);
            }
        }
        Ok(())
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
}

/// A scratch folder with a replica and a temporary folder in it, for the visits of one run.
pub struct Lodging {
    pub replica: Replica,
    pub temporary: PathBuf,
    pub scratch: Scratch,
}

impl Lodging {
    /// The one in `slot`, made on first use, as the visit's version.
    pub fn of<'a>(
        slot: &'a mut Option<Self>,
        root: &Path,
        version: &Version,
    ) -> io::Result<&'a mut Self> {
        if slot.is_none() {
            let scratch = Scratch::new()?;
            let (replica, temporary) = (
                Replica::new(root, scratch.path().join("project"))?,
                scratch.folder("tmp")?,
            );
            *slot = Some(Self {
                replica,
                temporary,
                scratch,
            });
        }
        let this = slot.as_mut().expect("it has been made");
        this.replica.show(version).map(|()| this)
    }
}

/// Confinement to some folders, unless the user wants none.
pub fn confine(
    unconfined: bool,
    writable: impl IntoIterator<Item = PathBuf>,
) -> Result<Option<Confinement>> {
    let confinement = (!unconfined).then(|| Confinement::new(writable));
    confinement.transpose().map_err(Error::CannotConfine)
}
