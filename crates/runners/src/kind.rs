//! The kinds of test command that we know, and how one is told from another.

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Capabilities, Result};
use faultloc_exec::Cancel;
use faultloc_harness::{Backend, Invocation};
use faultloc_syntax::Language;

/// A family of test commands that one back end serves.
pub trait Kind: Sync {
    /// An example of its command, for messages.
    fn usual_command(&self) -> &'static str;

    /// The languages whose files it measures.
    fn languages(&self) -> &'static [&'static dyn Language];

    /// The test frameworks that it attaches to.
    fn frameworks(&self) -> &'static [Framework];

    fn capabilities(&self) -> Capabilities;

    fn recognizes(&self, words: &[String]) -> bool;

    /// Whether a program that a wrapper starts is a runner, and does nothing that must not be done twice.
    fn is_only_testing(&self, words: &[String]) -> bool {
        self.recognizes(words)
    }

    /// The project's own command, if `folder` itself holds such a project.
    fn detect(&self, folder: &Path) -> Option<Vec<String>>;

    /// The root of the project that the command tests when run in `folder`.
    fn root(&self, words: &[String], folder: &Path, cancel: &Cancel) -> Result<PathBuf>;

    fn backend(&self, invocation: &Invocation) -> Result<Box<dyn Backend>>;
}

/// A test framework, as the manual's table of capabilities lists it.
#[derive(Clone, Copy, Debug)]
pub struct Framework {
    pub name: &'static str,
    /// The oldest version that the probe can attach to.
    pub oldest: &'static str,
}

/// The last part of a command's first word.
pub(crate) fn program_of(words: &[String]) -> &str {
    let first = words.first().map_or("", String::as_str);
    first.rsplit('/').next().unwrap_or(first)
}

/// The words of a command that needs no quotes.
pub(crate) fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
