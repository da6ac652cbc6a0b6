//! A copy of the repository, for machines without overlays. It can be put back as it was at a checkpoint.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use faultloc_exec::symlink;
use fs_err as fs;

use crate::tree;

/// Installed packages are too many to look through after every trial. Tests write only caches there,
/// so the packages are only counted, in case a mutant has deleted them.
const UNWATCHED: &str = "node_modules";

const CARGO_WORK: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];

/// Paths are from the top of the repository.
pub struct Replica {
    pub files: PathBuf,
    top: PathBuf,
    /// Holds the entries that differed from the repository's at the checkpoint.
    backup: PathBuf,
    as_copied: Stamps,
    checkpoint: Option<Stamps>,
    /// How many entries each folder of packages had at the checkpoint.
    packages: BTreeMap<PathBuf, usize>,
}

type Stamps = BTreeMap<PathBuf, Stamp>;

/// Enough of an entry's metadata to tell that it has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Stamp {
    Folder,
    Link(PathBuf),
    File {
        modified: SystemTime,
        size: u64,
        mode: u32,
    },
}

impl Replica {
    /// Copies `top` into the empty folder `home`, but for the folders that are `left_out`.
    pub fn new(top: &Path, home: &Path, left_out: &[PathBuf]) -> io::Result<Self> {
        // Some builds name the project after its folder.
        let name = top.file_name().unwrap_or("root".as_ref());
        fs::create_dir(home.join("copy"))?;
        let mut replica = Self {
            files: home.join("copy").join(name),
            top: top.to_owned(),
            backup: home.join("backup"),
            as_copied: Stamps::new(),
            checkpoint: None,
            packages: BTreeMap::new(),
        };
        tree::make_folder_like(&replica.files, top)?;
        let left_out = [left_out, &[home.to_owned()]].concat();
        replica.copy_folder(Path::new(""), &left_out)?;
        replica.as_copied = replica.scan();
        Ok(replica)
    }

    fn copy_folder(&self, folder: &Path, left_out: &[PathBuf]) -> io::Result<()> {
        for name in tree::names(&self.top.join(folder)) {
            let path = folder.join(&name);
            let original = self.top.join(&path);
            let is_folder = tree::is_folder(&original);
            let holds = |mark: &str| is_folder && original.join(mark).exists();
            if self.is_store_of_git(&path) || holds("pyvenv.cfg") || holds("conda-meta") {
                // git's stores are large and only ever added to, and an environment cannot be moved.
                symlink(&original, self.files.join(&path))?;
            } else if !left_out.contains(&original) && !self.is_work_of_cargo(&path) {
                self.copy_original(&path)?;
                if is_folder {
                    self.copy_folder(&path, left_out)?;
                }
            }
        }
        Ok(())
    }

    fn is_store_of_git(&self, path: &Path) -> bool {
        (path.ends_with("objects") || path.ends_with("lfs"))
            && path.iter().any(|part| part == ".git")
            && self.top.join(path).with_file_name("HEAD").exists()
    }

    /// Whether a folder holds cargo's intermediate files. They are huge, and unlike its programs no test reads them.
    fn is_work_of_cargo(&self, path: &Path) -> bool {
        let original = self.top.join(path);
        CARGO_WORK.iter().any(|name| path.ends_with(name))
            && original.with_file_name(".fingerprint").exists()
    }

    /// What we may not read, or what has just gone, the tests could not read either.
    fn copy_original(&self, path: &Path) -> io::Result<()> {
        let original = self.top.join(path);
        let copied = match std::fs::read_link(&original) {
            Ok(target) => symlink(self.retarget(path, target), self.files.join(path)),
            Err(_) => tree::copy_entry(&original, &self.files.join(path)),
        };
        match copied {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::NotFound
                ) =>
            {
                Ok(())
            }
            other => other,
        }
    }

    /// A link into the repository must lead into the copy, and one out of it must still lead there.
    fn retarget(&self, link: &Path, target: PathBuf) -> PathBuf {
        if let Ok(inside) = target.strip_prefix(&self.top) {
            return self.files.join(inside);
        }
        let parts = target.components();
        let climbs = parts
            .take_while(|part| *part == Component::ParentDir)
            .count();
        if climbs >= link.components().count() {
            let outside = self.top.join(link).with_file_name("").join(target);
            // It may climb out only to come back in.
            let real = outside.canonicalize().unwrap_or_default();
            return match real.strip_prefix(&self.top) {
                Ok(inside) => self.files.join(inside),
                Err(_) => outside,
            };
        }
        target
    }

    /// Call this before anything is changed that is to stay.
    pub fn drop_checkpoint(&mut self) {
        self.checkpoint = None;
    }

    /// Notes the present state for [`Self::restore`], unless it is noted already.
    pub fn make_checkpoint(&mut self) -> io::Result<()> {
        if self.checkpoint.is_some() {
            return Ok(());
        }
        let stamps = self.scan();
        tree::remove(&self.backup)?;
        for (path, stamp) in &stamps {
            if *stamp != Stamp::Folder && self.as_copied.get(path) != Some(stamp) {
                let backup = self.backup.join(path);
                fs::create_dir_all(backup.with_file_name(""))?;
                tree::copy_entry(&self.files.join(path), &backup)?;
            }
        }
        let folders = stamps.iter().filter(|(_, stamp)| **stamp == Stamp::Folder);
        let folders = folders
            .map(|(path, _)| path.as_path())
            .chain([Path::new("")]);
        let counted = folders.map(|folder| folder.join(UNWATCHED)).map(|path| {
            let count = self.count_packages(&path);
            (path, count)
        });
        self.packages = counted.filter(|(_, count)| *count > 0).collect();
        self.checkpoint = Some(stamps);
        Ok(())
    }

    /// Whether anything has changed since the checkpoint.
    pub fn has_changed(&self) -> bool {
        self.checkpoint
            .as_ref()
            .is_some_and(|checkpoint| *checkpoint != self.scan())
    }

    /// Undoes all that has changed since the checkpoint.
    pub fn restore(&self) -> io::Result<()> {
        let Some(checkpoint) = &self.checkpoint else {
            return Ok(());
        };
        self.go_back_to(checkpoint, &|_| true)?;
        for (path, count) in &self.packages {
            if self.count_packages(path) < *count {
                tree::remove(&self.files.join(path))?;
                self.copy_original(path)?;
                if tree::is_folder(&self.files.join(path)) {
                    self.copy_folder(path, &[])?;
                }
            }
        }
        Ok(())
    }

    fn count_packages(&self, folder: &Path) -> usize {
        let names = tree::names(&self.files.join(folder));
        let is_cache = |name: &&PathBuf| name.to_string_lossy().starts_with('.');
        names.iter().filter(|name| !is_cache(name)).count()
    }

    /// Makes the chosen entries the repository's own again.
    pub fn discard(&mut self, is_chosen: &dyn Fn(&Path, SystemTime) -> bool) -> io::Result<()> {
        self.drop_checkpoint();
        // Removing an entry changes its folder's time, so all are chosen first.
        let mut chosen = std::collections::BTreeSet::new();
        for path in self.scan().keys().chain(self.as_copied.keys()) {
            // An entry that is gone was deleted when its folder last changed.
            let own = self.files.join(path);
            let nearest = own.ancestors().find_map(tree::entry);
            if let Some(metadata) = nearest
                && is_chosen(path, metadata.modified()?)
            {
                chosen.insert(path.clone());
            }
        }
        self.go_back_to(&self.as_copied, &|path| chosen.contains(path))
    }

    fn go_back_to(&self, wanted: &Stamps, is_chosen: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        let present = self.scan();
        // Backwards, so that a folder is emptied before it is looked at.
        for (path, stamp) in present.iter().rev() {
            let own = self.files.join(path);
            let holds_more = *stamp == Stamp::Folder && !tree::names(&own).is_empty();
            if wanted.get(path) != Some(stamp) && is_chosen(path) && !holds_more {
                tree::remove(&own)?;
            }
        }
        for (path, stamp) in wanted {
            if present.get(path) == Some(stamp) || !is_chosen(path) {
                continue;
            }
            let own = self.files.join(path);
            if *stamp == Stamp::Folder {
                tree::make_folders(&self.files, path, &self.top)?;
                continue;
            }
            tree::make_folders(&self.files, &path.with_file_name(""), &self.top)?;
            tree::remove(&own)?;
            if self.as_copied.get(path) == Some(stamp) {
                self.copy_original(path)?;
            } else {
                tree::copy_entry(&self.backup.join(path), &own)?;
            }
        }
        Ok(())
    }

    fn scan(&self) -> Stamps {
        let walk = ignore::WalkBuilder::new(&self.files)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != UNWATCHED)
            .build();
        let stamp = |entry: ignore::DirEntry| {
            let path = entry.path().strip_prefix(&self.files).ok()?.to_owned();
            Some((path, Stamp::of(entry.path())?))
        };
        walk.flatten().skip(1).filter_map(stamp).collect()
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = tree::entry(path)?;
        if metadata.is_dir() {
            Some(Self::Folder)
        } else if metadata.is_symlink() {
            std::fs::read_link(path).ok().map(Self::Link)
        } else {
            Some(Self::File {
                modified: metadata.modified().ok()?,
                size: metadata.len(),
                mode: metadata.mode(),
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Every entry below a folder, with its bytes or its target.
    fn contents(folder: &Path) -> BTreeMap<PathBuf, String> {
        let walk = ignore::WalkBuilder::new(folder)
            .standard_filters(false)
            .build();
        let described = walk.flatten().map(|entry| {
            let text = match std::fs::read_link(entry.path()) {
                Ok(target) => format!("-> {}", target.display()),
                Err(_) => std::fs::read_to_string(entry.path()).unwrap_or("folder".to_owned()),
            };
            (entry.path().strip_prefix(folder).unwrap().to_owned(), text)
        });
        described.collect()
    }

    #[test]
    fn only_what_is_never_changed_is_shared_with_the_repository() {
        let outer = tempfile::tempdir().unwrap();
        let top = outer.path().canonicalize().unwrap().join("repo");
        for file in [
            ".git/HEAD",
            ".git/objects/a",
            "target/debug/tool",
            "target/debug/.fingerprint/a",
            "target/debug/deps/a",
        ] {
            fs::create_dir_all(top.join(file).with_file_name("")).unwrap();
            fs::write(top.join(file), "").unwrap();
        }
        symlink("../repo/target", top.join("out")).unwrap();
        let home = tempfile::tempdir().unwrap();
        let copy = Replica::new(&top, home.path(), &[]).unwrap().files;
        let is_shared = |file: &str| copy.join(file).canonicalize().unwrap().starts_with(&top);
        assert_eq!(
            [".git/HEAD", "out/debug/tool", ".git/objects/a"].map(is_shared),
            [false, false, true]
        );
        assert!(!copy.join("target/debug/deps").exists());
    }

    #[test]
    fn packages_that_a_trial_has_deleted_are_copied_again() {
        let top = tempfile::tempdir().unwrap();
        let home = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("web/node_modules/ms")).unwrap();
        fs::write(top.path().join("web/node_modules/ms/index.js"), "").unwrap();
        let mut replica = Replica::new(top.path(), home.path(), &[]).unwrap();
        replica.make_checkpoint().unwrap();
        fs::remove_dir_all(replica.files.join("web")).unwrap();
        replica.restore().unwrap();
        assert_eq!(contents(&replica.files), contents(top.path()));
    }

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_a_trial_does_is_undone_and_never_reaches_the_repository(
            changes in prop::collection::vec((0..4, "[ab](/[ab]){0,2}"), 0..8),
        ) {
            let top = tempfile::tempdir().unwrap();
            let home = tempfile::tempdir().unwrap();
            fs::create_dir_all(top.path().join("a/a")).unwrap();
            fs::write(top.path().join("a/a/b"), "source").unwrap();
            let original = contents(top.path());
            let mut replica = Replica::new(top.path(), home.path(), &[]).unwrap();
            fs::write(replica.files.join("a/b"), "built").unwrap();
            replica.make_checkpoint().unwrap();
            let built = contents(&replica.files);

            for (action, path) in changes {
                let path = Path::new(&path);
                tree::make_folders(&replica.files, &path.with_file_name(""), top.path()).unwrap();
                let own = replica.files.join(path);
                tree::remove(&own).unwrap();
                match action {
                    0 => fs::write(own, "written by a mutant").unwrap(),
                    1 => symlink(top.path().join("a"), own).unwrap(),
                    2 => fs::create_dir(own).unwrap(),
                    _ => {}
                }
            }
            replica.restore().unwrap();
            prop_assert_eq!(contents(&replica.files), built);
            replica.discard(&|_, _| true).unwrap();
            prop_assert_eq!(&contents(&replica.files), &original);
            prop_assert_eq!(contents(top.path()), original);
        }
    }
}
