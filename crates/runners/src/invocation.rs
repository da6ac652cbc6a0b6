//! What a runner is started with, and how one is chosen.

use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_core::runner::{Result, Runner};
use faultloc_syntax::Language;

/// The user's test command, and where to run it.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// Never empty.
    pub words: Vec<String>,
    /// Absolute and without links, as `root` is.
    pub folder: PathBuf,
    /// The project's root, which the program's paths start from.
    pub root: PathBuf,
    pub jobs: usize,
    /// No build will follow the survey's.
    pub builds_once: bool,
}

/// A test runner that we know.
pub trait Kind: Sync {
    /// An example of its command, for messages.
    fn usual_command(&self) -> &'static str;

    /// The languages whose files it measures.
    fn languages(&self) -> &'static [&'static dyn Language];

    fn recognizes(&self, words: &[String]) -> bool;

    /// The project's own command, if `folder` itself holds such a project.
    fn detect(&self, folder: &Path) -> Option<Vec<String>>;

    /// The root of the project that the command tests when run in `folder`.
    fn root(&self, words: &[String], folder: &Path) -> Result<PathBuf>;

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>>;
}

impl Invocation {
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&self.folder);
        command
    }
}

/// The last part of a command's first word.
pub(crate) fn program_of(words: &[String]) -> &str {
    words
        .first()
        .and_then(|word| word.rsplit('/').next())
        .unwrap_or_default()
}

/// The outermost folder of an unbroken line of those around `folder` that hold one of `names`, within the repository.
pub(crate) fn outermost(folder: &Path, names: &[&str]) -> PathBuf {
    let holds = |folder: &&Path| names.iter().any(|name| folder.join(name).exists());
    faultloc_exec::upward(folder)
        .skip_while(|it| !holds(it))
        .take_while(holds)
        .last()
        .unwrap_or(folder)
        .to_owned()
}

pub(crate) fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
