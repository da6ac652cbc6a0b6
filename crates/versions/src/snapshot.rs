//! One version of a project, as files on disk.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use faultloc_exec::{Cancel, Scratch, walk_project};

use crate::git::{Git, tracked_files};

pub struct Snapshot {
    pub(crate) folder: PathBuf,
    /// From `folder`. A path that is not among them may still be there, ignored by git.
    pub(crate) files: BTreeSet<String>,
    /// The submodules whose content in this version is not known.
    unknown: Vec<String>,
    /// Holds an exported revision until the snapshot is dropped.
    _scratch: Option<Scratch>,
}

impl Snapshot {
    /// What git tracks in a folder, and what it would not ignore there.
    pub fn of_folder(folder: &Path, cancel: &Cancel) -> io::Result<Self> {
        let folder = fs_err::canonicalize(folder)?;
        let mut files = files_in(&folder)?;
        for path in tracked_files(&folder, cancel) {
            if folder
                .join(&path)
                .symlink_metadata()
                .is_ok_and(|entry| entry.is_file())
            {
                files.insert(path);
            }
        }
        Ok(Self {
            folder,
            files,
            unknown: Vec::new(),
            _scratch: None,
        })
    }

    /// The project at `root` as it was in a revision. None if git knows no such revision.
    pub fn of_revision(root: &Path, revision: &str, cancel: &Cancel) -> io::Result<Option<Self>> {
        let scratch = Scratch::new()?;
        let folder = scratch.folder("good")?;
        let git = Git::open(root, cancel);
        let Some(unknown) = git.and_then(|git| git.export(revision, &folder)) else {
            return Ok(None);
        };
        Ok(Some(Self {
            files: files_in(&folder)?,
            folder,
            unknown,
            _scratch: Some(scratch),
        }))
    }

    /// Whether it is known what this version has at a path.
    pub(crate) fn knows(&self, path: &str) -> bool {
        let path = Path::new(path);
        !self.unknown.iter().any(|folder| path.starts_with(folder))
    }
}

fn files_in(folder: &Path) -> io::Result<BTreeSet<String>> {
    let mut files = BTreeSet::new();
    for (path, kind) in walk_project(folder)? {
        if let Some(path) = path.to_str()
            && kind.is_file()
        {
            files.insert(path.to_owned());
        }
    }
    Ok(files)
}
