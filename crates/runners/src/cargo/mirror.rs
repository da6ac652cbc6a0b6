//! The tree that the compiler reads: real files for Rust source, and links to the user's for all else.
//!
//! A file is written only when its text changes, since its time tells cargo what to build again. Whatever is in a
//! file's or a folder's place is removed first, so nothing is ever written through a link.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use faultloc_exec::symlink;

type Texts<'a> = HashMap<PathBuf, Option<&'a [u8]>>;

pub struct Mirror {
    /// Stands for the root of the file system, so that paths which climb out of the project still lead somewhere.
    base: PathBuf,
    root: PathBuf,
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

    /// Makes it the user's tree with these contents, by their paths from the root. Of two for one path, the later holds.
    pub fn update(&self, texts: &[(&str, Option<&[u8]>)]) -> io::Result<()> {
        let climb = |(path, text): &(&str, Option<&[u8]>)| {
            let climbs = |count: &usize| {
                memchr::memmem::find(text.unwrap_or(&[]), "../".repeat(*count).as_bytes()).is_some()
            };
            (1..)
                .take_while(climbs)
                .count()
                .saturating_sub(path.matches('/').count())
        };
        let top = self
            .root
            .ancestors()
            .take(texts.iter().map(climb).max().unwrap_or(0) + 1)
            .last();
        let top = top.unwrap_or(&self.root);
        let texts: Texts = texts
            .iter()
            .map(|(path, text)| (self.root.join(path), *text))
            .collect();
        let folders = texts
            .keys()
            .flat_map(|path| path.ancestors().skip(1))
            .chain(self.root.ancestors())
            .collect();
        // Folders on the way to the root are only ever made as real ones.
        fs::create_dir_all(self.root())?;
        self.fill(top, &texts, &folders)
    }

    fn fill(&self, folder: &Path, texts: &Texts, folders: &HashSet<&Path>) -> io::Result<()> {
        let names = |folder: &Path| -> HashSet<_> {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name())
                .collect()
        };
        let (mut own, image) = (names(folder), self.image(folder));
        let added = texts
            .keys()
            .map(PathBuf::as_path)
            .chain(folders.iter().copied());
        own.extend(
            added
                .filter(|path| path.parent() == Some(folder))
                .filter_map(|path| path.file_name().map(Into::into)),
        );
        for gone in names(&image).difference(&own) {
            remove(&image.join(gone))?;
        }
        for name in own {
            let (original, image) = (folder.join(&name), image.join(&name));
            let present = image
                .symlink_metadata()
                .ok()
                .map(|metadata| metadata.file_type());
            let (is_folder, is_file) = (
                present.is_some_and(|it| it.is_dir()),
                present.is_some_and(|it| it.is_file()),
            );
            // What was real stays real: a link in its place would have an older time, and cargo would miss the change.
            if folders.contains(original.as_path()) || (is_folder && original.is_dir()) {
                if !is_folder {
                    remove(&image)?;
                    fs::create_dir(&image)?;
                }
                self.fill(&original, texts, folders)?;
            } else if let Some(text) = texts.get(&original) {
                text.map_or_else(|| remove(&image), |text| write_if_changed(&image, text))?;
            } else if is_file && let Ok(bytes) = fs::read(&original) {
                write_if_changed(&image, &bytes)?;
            } else if !present.is_some_and(|it| it.is_symlink()) {
                remove(&image)?;
                symlink(original, image)?;
            }
        }
        Ok(())
    }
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
