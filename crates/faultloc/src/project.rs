//! The project under test: its test command, its root and its code.

use std::path::Path;

use anyhow::{Context, bail};
use faultloc_core::program::MAX_ELEMENTS;
use faultloc_core::runner::Runner;
use faultloc_core::{Program, SourceFile, Warning, WarningKind};
use faultloc_exec::repository_of;
use faultloc_formats::test_list;
use faultloc_runners::{Invocation, KINDS, Kind};
use faultloc_syntax::{Language, languages};
use rayon::prelude::*;

use crate::options::Common;
use crate::outcome::{Status, stop};
use crate::selection::{Selection, read_source};
use crate::terminal;
use crate::testing::Testing;

enum Tests {
    Known(&'static dyn Kind),
    /// Those of `--tests`, for `--each`.
    Listed(Vec<String>),
}

pub struct Project {
    tests: Tests,
    pub invocation: Invocation,
}

impl Project {
    /// With no command given, it is that of the nearest project.
    pub fn find(testing: &Testing, common: &Common) -> anyhow::Result<Self> {
        let words = &testing.command[..];
        let here = Path::new(".")
            .canonicalize()
            .context("cannot tell the current folder")?;
        if let (Some(line), Some(list)) = (&testing.each, &testing.tests) {
            let root = repository_of(&here).unwrap_or(&here).to_owned();
            let invocation = Invocation {
                words: vec![line.clone()],
                folder: here,
                root,
                jobs: common.jobs(),
                builds_once: false,
            };
            return Ok(Self {
                tests: Tests::Listed(listed(list)?),
                invocation,
            });
        }
        let (kind, words, folder) = match words {
            [] => {
                let (kind, words, folder) = match &testing.usual {
                    Some((words, folder)) => (recognize(words)?, words.clone(), folder.as_path()),
                    None => detect(&here)?,
                };
                let place = if folder == here {
                    String::new()
                } else {
                    format!(" in {}", folder.display())
                };
                terminal::note(common, &format!("Running `{}`{place}", shown(&words)));
                (kind, words, folder)
            }
            // A command in one pair of quotes is a common slip.
            [only] if only.contains(' ') && !Path::new(only).exists() => {
                let words = shlex::split(only).unwrap_or_else(|| words.to_vec());
                (recognize(&words)?, words, here.as_path())
            }
            _ => (recognize(words)?, words.to_vec(), here.as_path()),
        };
        let root = kind.root(&words, folder).map_err(stop)?;
        let invocation = Invocation {
            words,
            folder: folder.to_owned(),
            root,
            jobs: common.jobs(),
            builds_once: false,
        };
        Ok(Self {
            tests: Tests::Known(kind),
            invocation,
        })
    }

    pub fn runner(&self) -> anyhow::Result<Box<dyn Runner>> {
        match &self.tests {
            Tests::Known(kind) => kind.runner(self.invocation.clone()),
            Tests::Listed(tests) => {
                faultloc_runners::each::runner(self.invocation.clone(), tests.clone())
            }
        }
        .map_err(stop)
    }

    fn measures(&self, language: &dyn Language) -> bool {
        match self.tests {
            Tests::Known(kind) => kind
                .languages()
                .iter()
                .any(|own| own.name() == language.name()),
            Tests::Listed(_) => language.table().is_some(),
        }
    }

    /// Reads and parses its code. Test files are kept for their checks, and have no elements.
    pub fn program(&self, selection: &Selection) -> anyhow::Result<(Program, Vec<Warning>)> {
        let root = &self.invocation.root;
        let read = |path: String| {
            let language = languages::of(&path).filter(|found| self.measures(*found))?;
            let is_test = language.is_test_file(&path) && !selection.wants_test(&path);
            (is_test || selection.wants(&path)).then(|| match read_source(&root.join(&path)) {
                Ok(text) => Ok(SourceFile {
                    path,
                    text: Some(text),
                    is_test,
                }),
                Err(error) => Err(Warning::new(
                    WarningKind::UnreadableFile,
                    format!("{path} is left out: {error}"),
                )),
            })
        };
        let (mut files, (paths, mut warnings)) = (Vec::new(), selection.walk(root));
        for file in paths.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            file.map_or_else(|warning| warnings.push(warning), |file| files.push(file));
        }
        if selection.is_chosen() && files.iter().all(|file| file.is_test) {
            let text = format!(
                "--include matches no source file; its globs start from {}",
                root.display()
            );
            return Err(Status::Usage.because(text));
        }
        let (program, _) = faultloc_syntax::program(files);
        if program.elements.len() > MAX_ELEMENTS {
            bail!(
                "the code has more statements than the limit of {MAX_ELEMENTS}; choose some of it with --include"
            );
        }
        Ok((program, warnings))
    }
}

/// The lines of a file, or the files in a folder.
fn listed(path: &Path) -> anyhow::Result<Vec<String>> {
    let cannot_read = || format!("cannot read --tests {}", path.display());
    let mut tests = Vec::new();
    if path.is_dir() {
        for entry in ignore::WalkBuilder::new(path)
            .standard_filters(false)
            .sort_by_file_path(Path::cmp)
            .build()
        {
            let file = entry.with_context(cannot_read)?.into_path();
            tests.extend(file.is_file().then(|| file.to_string_lossy().into_owned()));
        }
    } else {
        tests = test_list::read_as_typed(path).context("cannot read --tests")?;
    }
    let mut seen = std::collections::HashSet::new();
    tests.retain(|test| seen.insert(test.clone()));
    Ok(tests)
}

/// A command as one would type it.
pub fn shown(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

fn usual_commands() -> String {
    Vec::from_iter(
        KINDS
            .iter()
            .map(|kind| format!("`{}`", kind.usual_command())),
    )
    .join(", ")
}

fn recognize(words: &[String]) -> anyhow::Result<&'static dyn Kind> {
    KINDS.iter().copied().find(|kind| kind.recognizes(words)).ok_or_else(|| {
        Status::Usage.because(format!(
            "`{}` is not a test command that faultloc knows. Give the command that it runs, such as {}; run \
             each test with --each; or rank another tool's coverage with `faultloc rank`",
            shown(words),
            usual_commands()
        ))
    })
}

/// A folder and those above it, but not beyond a repository's root or into the user's home.
pub fn upward(here: &Path) -> impl Iterator<Item = &Path> {
    faultloc_exec::upward(here)
        .take_while(move |it| *it == here || Some(*it) != std::env::home_dir().as_deref())
}

/// The path of a folder inside its repository.
pub fn within_repository(folder: &Path) -> String {
    let inside = repository_of(folder).and_then(|top| folder.strip_prefix(top).ok());
    inside
        .map(|it| it.to_string_lossy().into_owned())
        .unwrap_or_default()
}

fn detect(here: &Path) -> anyhow::Result<(&'static dyn Kind, Vec<String>, &Path)> {
    for folder in upward(here) {
        let mut found: Vec<_> = KINDS
            .iter()
            .filter_map(|kind| Some((*kind, kind.detect(folder)?)))
            .collect();
        if found.len() > 1 {
            let choices = found
                .iter()
                .map(|(_, words)| format!("\n  faultloc run -- {}", shown(words)));
            return Err(Status::Usage.because(format!(
                "this project has several kinds of tests; choose one:{}",
                String::from_iter(choices)
            )));
        }
        if let Some((kind, words)) = found.pop() {
            return Ok((kind, words, folder));
        }
    }
    let text = format!(
        "no tests were found in {}; give their command after `--`, such as {}",
        here.display(),
        usual_commands()
    );
    Err(Status::CannotTest("no-tests").because(text))
}
