//! `--include` and `--exclude`, and the walk over the files that they choose.

use std::io::{self, Read};
use std::path::Path;

use clap::Args;
use faultloc_core::{Warning, WarningKind};
use faultloc_syntax::MAX_SOURCE_BYTES;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::outcome::Status;

#[derive(Args, Default)]
pub struct Globs {
    /// Rank only the files that match, written as in .gitignore [default: the project's own code]
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the files that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

pub struct Selection {
    include: Gitignore,
    exclude: Gitignore,
}

impl Globs {
    /// The user's --include takes the place of the team's, and their --exclude adds to it.
    pub fn default_to(&mut self, include: Vec<String>, exclude: Vec<String>) {
        if self.include.is_empty() {
            self.include = include;
        }
        self.exclude.splice(0..0, exclude);
    }

    pub fn selection(&self) -> anyhow::Result<Selection> {
        let build = |globs: &[String]| {
            let mut builder = GitignoreBuilder::new("");
            for glob in globs {
                builder.add_line(
                    None,
                    &glob
                        .strip_prefix("./")
                        .map_or(glob.clone(), |rest| format!("/{rest}")),
                )?;
            }
            builder.build()
        };
        let selection = build(&self.include).and_then(|include| {
            Ok(Selection {
                include,
                exclude: build(&self.exclude)?,
            })
        });
        selection.map_err(|error| {
            Status::Usage.because(format!(
                "{error}; write it as in .gitignore, such as 'src/**/*.py'"
            ))
        })
    }
}

impl Selection {
    /// Whether the user has chosen the files with `--include`.
    pub fn is_chosen(&self) -> bool {
        !self.include.is_empty()
    }

    pub fn wants(&self, path: &str) -> bool {
        (!self.is_chosen() || matching(&self.include, path).is_some())
            && matching(&self.exclude, path).is_none()
    }

    /// `--include 'src/**'` does not mean the tests below `src`; `--include tests/helpers.py` does mean that file.
    pub fn wants_test(&self, path: &str) -> bool {
        self.wants(path)
            && matching(&self.include, path)
                .is_some_and(|glob| glob.to_lowercase().contains("test"))
    }

    /// The files below `root`, sorted, without environments and build output. What git ignores is there only if chosen.
    /// A folder that cannot be read gives a warning.
    pub fn walk(&self, root: &Path) -> (Vec<String>, Vec<Warning>) {
        let is_own = |entry: &ignore::DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let marked = || {
                [
                    "pyvenv.cfg",
                    "CACHEDIR.TAG",
                    "conda-meta",
                    "CMakeCache.txt",
                    "maven-status",
                    "modules.txt",
                ]
                .iter()
                .any(|mark| entry.path().join(mark).exists())
            };
            !(is_folder
                && (entry.file_name() == "node_modules"
                    || entry.file_name() == "site-packages"
                    || marked()))
        };
        let walk = |by_git: bool| {
            let mut walk = ignore::WalkBuilder::new(root);
            walk.standard_filters(by_git)
                .hidden(true)
                .parents(by_git && is_in_git(root))
                .require_git(is_in_git(root));
            let (mut paths, mut warnings) = (Vec::new(), Vec::new());
            for entry in walk.filter_entry(is_own).build() {
                match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                        paths.extend(
                            entry
                                .path()
                                .strip_prefix(root)
                                .ok()
                                .and_then(Path::to_str)
                                .map(str::to_owned),
                        );
                    }
                    Ok(_) => {}
                    Err(error) => warnings.push(Warning::new(
                        WarningKind::UnreadableFile,
                        format!("left out: {error}"),
                    )),
                }
            }
            (paths, warnings)
        };
        let (mut paths, warnings) = walk(true);
        if self.is_chosen() && !paths.iter().any(|path| self.wants(path)) {
            paths.extend(walk(false).0.into_iter().filter(|path| self.wants(path)));
        }
        paths.sort_unstable();
        (paths, warnings)
    }
}

fn is_in_git(folder: &Path) -> bool {
    std::path::absolute(folder).is_ok_and(|folder| faultloc_exec::repository_of(&folder).is_some())
}

fn matching<'a>(globs: &'a Gitignore, path: &str) -> Option<&'a str> {
    let found = globs.matched_path_or_any_parents(path.trim_start_matches('/'), false);
    found
        .inner()
        .filter(|_| found.is_ignore())
        .map(|glob| glob.original())
}

/// A source file's text, without a byte-order mark.
pub fn read_source(path: &Path) -> io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_SOURCE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 16 MiB"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .to_owned())
}
