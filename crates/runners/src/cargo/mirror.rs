//! The tree that the compiler reads: real files for Rust source, and links to the user's for all else.
//!
//! It lasts from run to run. A file is written only when its text changes, since its time tells cargo what to build
//! again. Whatever is in a file's or a folder's place is removed first, so nothing is ever written through a link.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use faultloc_exec::symlink;
use fs_err as fs;

/// A file's path from the root, and its content. A file that is to be missing has none.
pub type Text<'a> = (&'a str, Option<&'a [u8]>);

pub struct Mirror {
    /// Stands for the root of the file system, so that paths which climb out of the project still lead somewhere.
    base: PathBuf,
    root: PathBuf,
}

/// What is to be real in the mirror, by the user's paths.
struct Contents<'a> {
    files: HashMap<PathBuf, Option<&'a [u8]>>,
    /// The folders on the way to those, with the names that lead there.
    folders: HashMap<PathBuf, HashSet<OsString>>,
}

impl Mirror {
    pub fn new(base: PathBuf, root: &Path) -> Self {
        Self {
            base,
            root: root.to_owned(),
        }
    }

    /// What stands for the project's root.
    pub fn root(&self) -> PathBuf {
        self.image(&self.root)
    }

    fn image(&self, path: &Path) -> PathBuf {
        self.base.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Makes it the user's tree with these contents. Of two for one path, the later holds.
    pub fn update(&self, texts: &[Text]) -> io::Result<()> {
        let mut contents = Contents {
            files: HashMap::new(),
            folders: HashMap::new(),
        };
        for (path, text) in texts {
            let path = self.root.join(path);
            for step in path.ancestors() {
                if let (Some(folder), Some(name)) = (step.parent(), step.file_name()) {
                    let names = contents.folders.entry(folder.to_owned()).or_default();
                    names.insert(name.to_owned());
                }
            }
            contents.files.insert(path, *text);
        }
        let climb = texts.iter().map(levels_above_root).max().unwrap_or(0);
        let top = self.root.ancestors().take(climb + 1).last();
        // Folders on the way to the root are only ever made as real ones.
        fs::create_dir_all(self.root())?;
        self.fill(top.unwrap_or(&self.root), &contents)
    }

    fn fill(&self, folder: &Path, contents: &Contents) -> io::Result<()> {
        let mut wanted = names_in(folder);
        wanted.extend(contents.folders.get(folder).into_iter().flatten().cloned());
        let image = self.image(folder);
        for gone in names_in(&image).difference(&wanted) {
            remove(&image.join(gone))?;
        }
        for name in wanted {
            self.reflect(&folder.join(name), contents)?;
        }
        Ok(())
    }

    /// What was real stays real: a link in its place would have an older time, and cargo would miss the change.
    fn reflect(&self, original: &Path, contents: &Contents) -> io::Result<()> {
        let image = self.image(original);
        let is_link = image.is_symlink();
        let is_folder = !is_link && image.is_dir();
        let is_file = !is_link && image.is_file();
        if contents.folders.contains_key(original) || (is_folder && original.is_dir()) {
            if !is_folder {
                remove(&image)?;
                fs::create_dir(&image)?;
            }
            return self.fill(original, contents);
        }
        match contents.files.get(original) {
            Some(Some(text)) => write_if_changed(&image, text),
            Some(None) => remove(&image),
            None if is_link => Ok(()),
            None if is_file && original.is_file() => write_if_changed(&image, &fs::read(original)?),
            None => {
                remove(&image)?;
                symlink(original, image)
            }
        }
    }
}

/// How far the paths that a file names, as in `include_str!("../../README.md")`, may climb out of the project.
fn levels_above_root((path, text): &Text) -> usize {
    let climbs = |levels: &usize| {
        let steps = "../".repeat(*levels);
        memchr::memmem::find(text.unwrap_or_default(), steps.as_bytes()).is_some()
    };
    let levels = (1..).take_while(climbs).count();
    levels.saturating_sub(path.matches('/').count())
}

fn names_in(folder: &Path) -> HashSet<OsString> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name()).collect()
}

pub fn write_if_changed(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.is_symlink() || fs::read(path).ok().as_deref() != Some(bytes) {
        remove(path)?;
        fs::write(path, bytes)?;
    }
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_a_link_is_never_written_through() {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("project");
        fs::create_dir_all(root.join("src/deep")).unwrap();
        for path in [
            "src/lib.rs",
            "src/other.rs",
            "src/deep/a.rs",
            "../README.md",
        ] {
            fs::write(root.join(path), "original").unwrap();
        }
        let mirror = Mirror::new(home.path().join("cache/mirror"), &root);
        let read = |tree: &Path, path: &str| fs::read_to_string(tree.join(path)).unwrap();

        mirror
            .update(&[("src/lib.rs", Some(b"include_str!(\"../../README.md\")"))])
            .unwrap();
        assert_eq!(read(&mirror.root(), "src/../../README.md"), "original");
        mirror
            .update(&[
                ("src/other.rs", Some(b"changed")),
                ("src/deep/a.rs", Some(b"changed")),
            ])
            .unwrap();
        for path in ["src/other.rs", "src/deep/a.rs"] {
            assert_eq!(
                [read(&root, path), read(&mirror.root(), path)],
                ["original", "changed"]
            );
        }
        assert_eq!(read(&mirror.root(), "src/lib.rs"), "original");
    }
}
