//! A copy of the project that outlasts a run, so that its builds are incremental. Only what differs is ever written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use faultloc_core::runner::{Error, Result, Version};
use faultloc_exec::{Cache, Finished, Launch, Scratch, Status, symlink, walk_project};
use regex::Regex;

use crate::Invocation;

/// Lists the files that are ours to remove. All others are what builds have left.
const MANIFEST: &str = "manifest";

pub struct Stage {
    /// What stands for the project's root, and for the folder that the user is in.
    pub root: PathBuf,
    pub folder: PathBuf,
    pub scratch: Scratch,
    original: PathBuf,
    cache: Cache,
}

impl Stage {
    pub fn open(invocation: &Invocation) -> io::Result<Self> {
        let cache = Cache::open("stage", invocation.root.as_os_str().as_encoded_bytes())?;
        let root = cache
            .path()
            .join("project")
            .join(invocation.root.file_name().unwrap_or("root".as_ref()));
        let folder = root
            .join(
                invocation
                    .folder
                    .strip_prefix(&invocation.root)
                    .unwrap_or(Path::new("")),
            )
            .components()
            .collect();
        Ok(Self {
            root,
            folder,
            scratch: Scratch::new()?,
            original: invocation.root.clone(),
            cache,
        })
    }

    /// A place for a toolchain's own files, which lasts as the stage does.
    pub fn beside(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.cache.path().join(name);
        fs::create_dir_all(&path).map(|()| path)
    }

    /// Where confined tests may write. Tools keep their own caches in `node_modules`.
    pub fn writable(&self, whole: bool) -> Vec<PathBuf> {
        let own = if whole {
            self.root.clone()
        } else {
            self.root.join("node_modules")
        };
        [own, self.scratch.path().to_owned()]
            .into_iter()
            .filter(|path| path.exists())
            .collect()
    }

    /// Makes it the user's tree with `texts` in place.
    pub fn show(&self, texts: &Version) -> io::Result<()> {
        let mut present = BTreeSet::new();
        for (path, kind) in walk_project(&self.original, true)? {
            let Some(path) = path.to_str() else { continue };
            if kind.is_dir() {
                self.link_packages(Path::new(path))?;
            } else if texts.get(path) != Some(&None) {
                present.insert(path.to_owned());
            }
        }
        present.extend(
            texts
                .iter()
                .filter(|(_, text)| text.is_some())
                .map(|(path, _)| path.clone()),
        );
        let manifest = self.cache.path().join(MANIFEST);
        for gone in fs::read_to_string(&manifest)
            .unwrap_or_default()
            .split('\0')
            .filter(|it| !it.is_empty() && !present.contains(*it))
        {
            self.clear(gone)?;
        }
        fs::write(
            manifest,
            Vec::from_iter(present.iter().map(String::as_str)).join("\0"),
        )?;
        for path in &present {
            let (original, own, text) = (
                self.original.join(path),
                self.root.join(path),
                texts.get(path).and_then(Option::as_ref),
            );
            if let (Ok(target), None) = (fs::read_link(&original), text) {
                self.clear(path)?;
                symlink(
                    target
                        .strip_prefix(&self.original)
                        .map_or(target.clone(), |inside| self.root.join(inside)),
                    own,
                )?;
            } else if let Some(wanted) = text.cloned().or_else(|| {
                original
                    .is_file()
                    .then(|| fs::read(&original).ok())
                    .flatten()
            }) && (own.is_symlink() || fs::read(&own).ok().as_ref() != Some(&wanted))
            {
                self.clear(path)?;
                fs::write(&own, wanted)?;
                original
                    .metadata()
                    .iter()
                    .try_for_each(|metadata| fs::set_permissions(&own, metadata.permissions()))?;
            }
        }
        fs::create_dir_all(&self.folder)
    }

    /// Makes room for a file. A link that a mutant left on the way must not lead us into the user's tree.
    fn clear(&self, path: &str) -> io::Result<()> {
        let own = self.root.join(path);
        let on_the_way = Vec::from_iter(own.ancestors().take(Path::new(path).components().count()));
        on_the_way
            .iter()
            .rev()
            .filter(|part| part.is_symlink() || part.is_file())
            .try_for_each(fs::remove_file)?;
        fs::create_dir_all(own.parent().unwrap_or(&self.root))
    }

    /// Installed packages stay where they are. Those that are links into a workspace lead into the stage.
    fn link_packages(&self, folder: &Path) -> io::Result<()> {
        let mut open = vec![folder.join("node_modules")];
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(self.original.join(&folder))
                .into_iter()
                .flatten()
                .flatten()
            {
                let (name, own) = (
                    entry.file_name().to_string_lossy().into_owned(),
                    self.root.join(&folder).join(entry.file_name()),
                );
                if name.starts_with('@') {
                    open.push(folder.join(name));
                } else if !name.starts_with(".vite") && name != ".cache" && !own.is_symlink() {
                    fs::create_dir_all(self.root.join(&folder))?;
                    symlink(fs::read_link(entry.path()).unwrap_or(entry.path()), own)?;
                }
            }
        }
        Ok(())
    }

    /// A word of the user's command, with the project's root replaced by ours.
    pub fn moved(&self, word: &str) -> String {
        word.replace(
            &*self.original.to_string_lossy(),
            &self.root.to_string_lossy(),
        )
    }

    pub fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(self.moved(&words[0]));
        command
            .args(words[1..].iter().map(|word| self.moved(word)))
            .current_dir(&self.folder)
            .env("PWD", &self.folder);
        command
    }

    /// From the project's root, if it is inside.
    pub fn relative(&self, path: &str) -> String {
        let path = Path::new(path.trim_start_matches("file://"));
        let whole = self
            .folder
            .join(path)
            .canonicalize()
            .unwrap_or(path.to_owned());
        whole
            .strip_prefix(&self.root)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    }

    /// Runs a step of a build.
    pub fn compile(&self, command: Command) -> Result<Finished> {
        let program = command.get_program().to_string_lossy().into_owned();
        let finished = Launch::new(command)
            .run(None)
            .map_err(|error| Error::CannotRun(format!("cannot start {program}: {error}")))?;
        match finished.status {
            Status::Exited(0) => Ok(finished),
            Status::Interrupted => Err(Error::Interrupted),
            _ => Err(self.rejection(&finished)),
        }
    }

    /// The errors of gcc, clang, Go, javac and Maven.
    pub fn rejection(&self, finished: &Finished) -> Error {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"^(?:\[ERROR\] )?\s*([^:\n]+\.\w+):\[?(\d+)(?:,\d+\]|:\d+:|:) (.*)";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let said = anstream::adapter::strip_str(&format!("{}{}", finished.stdout, finished.stderr))
            .to_string();
        let errors = said
            .lines()
            .filter_map(|line| PLACE.captures(line))
            .filter(|it| !it[3].starts_with("warning") && !it[3].starts_with("note"));
        let errors = Vec::from_iter(errors);
        let lines = Vec::from_iter(said.lines());
        let shown = match errors.is_empty() {
            true => lines[lines.len().saturating_sub(20)..].join("\n"),
            false => Vec::from_iter(errors.iter().take(5).map(|error| &error[0])).join("\n"),
        };
        let text = format!(
            "the tests don't build:\n\n{}",
            shown
                .replace(&format!("{}/", self.root.display()), "")
                .trim_end()
        );
        Error::Rejected(
            text,
            errors
                .iter()
                .filter_map(|it| Some((self.relative(&it[1]), it[2].parse().ok()?)))
                .collect(),
        )
    }
}
