//! `--include` and `--exclude`, and the walk over the files that they choose.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

use faultloc_core::{Warning, WarningKind};
use faultloc_exec::{Cancel, repository_of};
use faultloc_syntax::MAX_SOURCE_BYTES;
use faultloc_versions::git;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Error, Result};

/// A folder that holds one of these is an environment, a build's output or vendored code.
const MARKS_OF_TOOLS: [&str; 6] = [
    "pyvenv.cfg",
    "CACHEDIR.TAG",
    "conda-meta",
    "CMakeCache.txt",
    "maven-status",
    "modules.txt",
];

/// Patterns of files, written as in `.gitignore`.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

pub struct Selection {
    include: Gitignore,
    exclude: Gitignore,
}

/// Whether a walk enters what git ignores.
#[derive(Clone, Copy, PartialEq)]
enum Ignored {
    Skip,
    Enter,
}

impl Selection {
    pub fn new(globs: &Globs) -> Result<Self> {
        Ok(Self {
            include: compile(&globs.include)?,
            exclude: compile(&globs.exclude)?,
        })
    }

    /// Whether the user has chosen the files with `--include`.
    pub fn is_chosen(&self) -> bool {
        !self.include.is_empty()
    }

    pub fn wants(&self, path: &str) -> bool {
        let is_included = !self.is_chosen() || matching(&self.include, path).is_some();
        is_included && matching(&self.exclude, path).is_none()
    }

    /// Whether a file of test code is to be ranked. `--include 'src/**'` does not mean the tests
    /// below `src`, but `--include tests/helpers.py` does mean that file.
    pub fn wants_test(&self, path: &str) -> bool {
        let glob = matching(&self.include, path).unwrap_or_default();
        self.wants(path) && glob.to_lowercase().contains("test")
    }

    /// The files below an absolute `root`, sorted, without environments and build output.
    ///
    /// What git ignores is there only if git tracks it, or if nothing else was chosen.
    /// A folder that cannot be read gives a warning.
    pub fn walk(&self, root: &Path, cancel: &Cancel) -> (Vec<String>, Vec<Warning>) {
        let (mut paths, warnings) = walk(root, Ignored::Skip);
        for path in git::tracked_files(root, cancel) {
            if !paths.contains(&path) && is_own_file(root, &path) {
                paths.insert(path);
            }
        }
        if self.is_chosen() && !paths.iter().any(|path| self.wants(path)) {
            let (all, _) = walk(root, Ignored::Enter);
            paths.extend(all.into_iter().filter(|path| self.wants(path)));
        }
        (paths.into_iter().collect(), warnings)
    }
}

fn compile(globs: &[String]) -> Result<Gitignore> {
    let malformed = |error: ignore::Error| {
        Error::Usage(format!(
            "{error}; write it as in .gitignore, such as 'src/**/*.py'"
        ))
    };
    let mut builder = GitignoreBuilder::new("");
    for glob in globs {
        let line = match glob.strip_prefix("./") {
            Some(rest) => format!("/{rest}"),
            None => glob.clone(),
        };
        builder.add_line(None, &line).map_err(malformed)?;
    }
    builder.build().map_err(malformed)
}

/// The glob that a path matches, as the user wrote it.
fn matching<'a>(globs: &'a Gitignore, path: &str) -> Option<&'a str> {
    match globs.matched_path_or_any_parents(path.trim_start_matches('/'), false) {
        ignore::Match::Ignore(glob) => Some(glob.original()),
        _ => None,
    }
}

fn walk(root: &Path, ignored: Ignored) -> (BTreeSet<String>, Vec<Warning>) {
    let is_in_git = repository_of(root).is_some();
    let mut builder = ignore::WalkBuilder::new(root);
    builder
        .standard_filters(ignored == Ignored::Skip)
        .hidden(true)
        .parents(ignored == Ignored::Skip && is_in_git)
        .require_git(is_in_git)
        .filter_entry(|entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !is_folder || !is_made_by_tools(entry.path())
        });
    let mut paths = BTreeSet::new();
    let mut warnings = Vec::new();
    for entry in builder.build() {
        match entry {
            Ok(entry) => {
                if entry.file_type().is_some_and(|kind| kind.is_file())
                    && let Ok(inside) = entry.path().strip_prefix(root)
                    && let Some(path) = inside.to_str()
                {
                    paths.insert(path.to_owned());
                }
            }
            Err(error) => {
                let text = format!("left out: {error}");
                warnings.push(Warning::new(WarningKind::UnreadableFile, text));
            }
        }
    }
    (paths, warnings)
}

fn is_made_by_tools(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || folder.ends_with("site-packages")
        || MARKS_OF_TOOLS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether a walk would find this file if git ignored nothing.
fn is_own_file(root: &Path, path: &str) -> bool {
    let is_hidden = path.split('/').any(|part| part.starts_with('.'));
    let file = root.join(path);
    let mut folders = file.ancestors().skip(1).take_while(|above| *above != root);
    !is_hidden
        && file.symlink_metadata().is_ok_and(|entry| entry.is_file())
        && !folders.any(is_made_by_tools)
}

/// A source file's text, without a byte-order mark. The caller names the file in an error.
pub fn read_source(path: &Path) -> io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_SOURCE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 16 MiB"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_tracked_file_is_found_whatever_git_ignores() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        fs_err::write(root.join(".gitignore"), "lib/\n").unwrap();
        for path in ["lib/tracked.py", "lib/built.py", "node_modules/a.js"] {
            fs_err::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs_err::write(root.join(path), "").unwrap();
        }
        for line in ["init -q", "add -f .gitignore lib/tracked.py node_modules"] {
            let mut git = Command::new("git");
            git.args(line.split(' ')).current_dir(root);
            assert!(git.status().unwrap().success());
        }
        let selection = Selection::new(&Globs::default()).unwrap();
        let (paths, _) = selection.walk(root, &Cancel::new());
        assert_eq!(paths, ["lib/tracked.py"]);
    }
}
