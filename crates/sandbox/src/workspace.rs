//! The repository as a command is to see it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use faultloc_exec::{Removals, Scratch};
use fs_err as fs;
use parking_lot::{Condvar, Mutex};

use crate::layer::Layer;
use crate::replica::Replica;
use crate::{Host, tree};

/// Contents that stand in for the user's, by their absolute paths. A file that is to be missing has none.
pub type Files = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// The whole repository, ignored files included, as it was when this was made.
///
/// A path "of the user's" is absolute, and names a place in the real repository. In a copy, commands must be given
/// other paths: see [`Self::path`].
pub struct Workspace {
    pub(crate) host: Host,
    pub(crate) storage: Storage,
    /// The folder at which commands find the top of the repository.
    pub(crate) seen_at: PathBuf,
    /// The files that [`Self::show`] last put in.
    shown: Mutex<BTreeSet<PathBuf>>,
    /// Whether a sandbox is writing to the storage. Only one may at a time.
    is_taken: Mutex<bool>,
    released: Condvar,
    /// Of the folders of sandboxes that have ended.
    pub(crate) removals: Removals,
    /// Holds the layer or the copy.
    _scratch: Option<Scratch>,
}

pub(crate) enum Storage {
    /// The user's own tree.
    InPlace,
    Layer(Layer),
    Copy(Mutex<Replica>),
}

impl Workspace {
    /// A fresh one: an overlay where the host has them, and otherwise a copy.
    pub fn new(host: &Host) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        let mut workspace = Self::in_place(host);
        if host.has_overlays {
            let files = scratch.path().join("layer");
            tree::make_folder_like(&files, &host.top)?;
            let top = host.top.clone();
            workspace.storage = Storage::Layer(Layer { files, top });
        } else {
            let replica = Replica::new(&host.top, scratch.path(), &host.own_folders)?;
            workspace.seen_at = replica.files.clone();
            workspace.storage = Storage::Copy(Mutex::new(replica));
        }
        workspace._scratch = Some(scratch);
        Ok(workspace)
    }

    /// The user's own tree. It takes no file of ours, and confined commands can only read it.
    pub fn in_place(host: &Host) -> Self {
        Self {
            host: host.clone(),
            storage: Storage::InPlace,
            seen_at: host.top.clone(),
            shown: Mutex::default(),
            is_taken: Mutex::new(false),
            released: Condvar::new(),
            removals: Removals::default(),
            _scratch: None,
        }
    }

    /// The user's path of the repository. What lies outside it is no part of the workspace.
    pub fn top(&self) -> &Path {
        &self.host.top
    }

    /// Whether commands find the repository at another path, where absolute paths inside its files are wrong.
    pub fn is_moved(&self) -> bool {
        self.seen_at != self.host.top
    }

    /// Whether sandboxes that discard their writes can run side by side.
    pub fn has_private_writes(&self) -> bool {
        matches!(self.storage, Storage::Layer(_))
    }

    /// The path at which commands find a path of the user's.
    pub fn path(&self, users: &Path) -> PathBuf {
        move_path(users, &self.host.top, &self.seen_at)
    }

    /// The user's path for one that a command has named.
    pub fn original(&self, seen: &Path) -> PathBuf {
        move_path(seen, &self.seen_at, &self.host.top)
    }

    /// An argument or a variable's value, with the user's paths in it replaced by the workspace's.
    pub fn translate(&self, text: &str) -> String {
        replace_path(text, &self.host.top, &self.seen_at)
    }

    /// Where this process can read what commands see at a path of the user's, if they see anything.
    pub fn find(&self, users: &Path) -> Option<PathBuf> {
        match (&self.storage, users.strip_prefix(&self.host.top)) {
            (Storage::Layer(layer), Ok(inside)) => layer.find(inside),
            _ => Some(self.path(users)).filter(|path| tree::entry(path).is_some()),
        }
    }

    /// What commands read at a path of the user's.
    pub fn read(&self, users: &Path) -> Option<Vec<u8>> {
        std::fs::read(self.find(users)?).ok()
    }

    /// The names that commands see in a folder of the user's.
    pub fn names(&self, users: &Path) -> BTreeSet<PathBuf> {
        match (&self.storage, users.strip_prefix(&self.host.top)) {
            (Storage::Layer(layer), Ok(inside)) => layer.names(inside),
            _ => tree::names(&self.path(users)).into_iter().collect(),
        }
    }

    /// Puts these files in place, and gives those of the last call the user's contents again.
    ///
    /// A file is written only if it differs, and then gets the present time, so that builds see what has changed.
    pub fn show(&self, files: &Files) -> io::Result<()> {
        let mut shown = self.shown.lock();
        for path in shown.iter().filter(|path| !files.contains_key(*path)) {
            self.put(path, std::fs::read(path).ok().as_deref())?;
        }
        *shown = files.keys().cloned().collect();
        for (path, content) in files {
            self.put(path, content.as_deref())?;
        }
        Ok(())
    }

    /// Writes one file, or with no content removes an entry. No sandbox may be open.
    pub fn put(&self, users: &Path, content: Option<&[u8]>) -> io::Result<()> {
        let current = self.find(users);
        let is_current = match content {
            Some(content) => self.read(users).is_some_and(|bytes| bytes == content),
            None => current.is_none(),
        };
        if is_current {
            return Ok(());
        }
        let refusal = || io::Error::other(format!("{} is outside the workspace", users.display()));
        let inside = users.strip_prefix(&self.host.top).map_err(|_| refusal())?;
        if inside.iter().any(|part| part == "..") {
            return Err(refusal());
        }
        let base = match &self.storage {
            Storage::InPlace => return Err(refusal()),
            Storage::Layer(layer) => &layer.files,
            Storage::Copy(replica) => {
                replica.lock().drop_checkpoint();
                &self.seen_at
            }
        };
        let old = current.and_then(|path| path.metadata().ok());
        let stored = base.join(inside);
        tree::make_folders(base, &inside.with_file_name(""), &self.host.top)?;
        tree::remove(&stored)?;
        match (content, &self.storage) {
            (Some(content), _) => fs::write(&stored, content)?,
            (None, Storage::Layer(layer)) => return layer.hide(inside),
            (None, _) => return Ok(()),
        }
        match old.filter(std::fs::Metadata::is_file) {
            Some(old) => fs::set_permissions(&stored, old.permissions()),
            None => Ok(()),
        }
    }

    /// Undoes what commands have written, for the entries that are chosen by the user's path and their time.
    pub fn discard(&self, is_chosen: &dyn Fn(&Path, SystemTime) -> bool) -> io::Result<()> {
        let shown = self.shown.lock();
        let is_chosen = |inside: &Path, time: SystemTime| {
            let users = self.host.top.join(inside);
            !shown.contains(&users) && is_chosen(&users, time)
        };
        match &self.storage {
            Storage::InPlace => Ok(()),
            Storage::Layer(layer) => layer.discard(Path::new(""), &is_chosen),
            Storage::Copy(replica) => replica.lock().discard(&is_chosen),
        }
    }

    /// Waits until no other sandbox writes to the storage.
    pub(crate) fn take_turn(&self) {
        let mut is_taken = self.is_taken.lock();
        self.released
            .wait_while(&mut is_taken, |is_taken| *is_taken);
        *is_taken = true;
    }

    pub(crate) fn end_turn(&self) {
        *self.is_taken.lock() = false;
        self.released.notify_one();
    }
}

fn move_path(path: &Path, from: &Path, to: &Path) -> PathBuf {
    match path.strip_prefix(from) {
        Ok(inside) => to.components().chain(inside.components()).collect(),
        Err(_) => path.to_owned(),
    }
}

/// Replaces a folder's path wherever a path in the text starts with it. `/src` is not in `/usr/src` or `/srcs`.
pub fn replace_path(text: &str, from: &Path, to: &Path) -> String {
    let from = from.to_string_lossy();
    let to = to.to_string_lossy();
    let is_in_name = |letter: char| letter.is_alphanumeric() || "._-+@~".contains(letter);
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(&*from) {
        let end = start + from.len();
        let before = &text[..start];
        let word = &before[before
            .trim_end_matches(|letter| is_in_name(letter) || letter == '/')
            .len()..];
        // A path may follow `file://`, or an option such as `-I` with nothing between.
        let starts_path =
            matches!(word, "" | "//") || (word.starts_with('-') && !word.contains('/'));
        if starts_path && !text[end..].starts_with(is_in_name) {
            replaced.extend([&text[copied..start], &to]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn moved(text: &str) -> String {
        replace_path(text, Path::new("/src"), Path::new("/copy"))
    }

    #[test]
    fn only_paths_that_start_with_the_root_are_moved() {
        assert_eq!(
            moved("-I/src/a -I/usr/src/googletest /srcs X=/src:/src/src file:///src/b"),
            "-I/copy/a -I/usr/src/googletest /srcs X=/copy:/copy/src file:///copy/b"
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_path_in_text_moves_as_the_path_itself_does(path in "(/(src|usr|srcs|é)){1,4}", option in "(-I|--x=|)") {
            let expected = move_path(Path::new(&path), Path::new("/src"), Path::new("/copy"));
            prop_assert_eq!(moved(&format!("{option}{path}")), format!("{option}{}", expected.display()));
        }
    }
}
