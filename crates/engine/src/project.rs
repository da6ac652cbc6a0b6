//! The project under test: its test command and its root.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use faultloc_core::runner::Runner;
use faultloc_core::text::as_typed;
use faultloc_exec::{Cancel, repository_of};
use faultloc_formats::test_list;
use faultloc_harness::Driver;
use faultloc_runners::{Invocation, KINDS, Kind, WholeCommand};
use faultloc_syntax::Language;

use crate::config::{Config, TestCommand};
use crate::error::{Error, Result};
use crate::events::Events;

pub(crate) struct Project {
    tests: Tests,
    pub invocation: Invocation,
}

enum Tests {
    Known(&'static dyn Kind),
    /// Those of `--tests`, for `--each`.
    Listed(Vec<String>),
}

/// A test command, and where it runs.
struct Located {
    tests: Tests,
    words: Vec<String>,
    folder: PathBuf,
}

impl Project {
    pub fn find(config: &Config, events: &dyn Events, cancel: &Cancel) -> Result<Self> {
        let Located {
            tests,
            words,
            folder,
        } = locate(config)?;
        if matches!(
            config.command,
            TestCommand::Detect | TestCommand::FromSettings { .. }
        ) {
            events.command_chosen(&words, &folder);
        }
        let root = match tests {
            Tests::Known(kind) => kind.root(&words, &folder, cancel)?,
            Tests::Listed(_) => repository_of(&folder).unwrap_or(&folder).to_owned(),
        };
        events.project_found(&root);
        tracing::debug!(
            command = %as_typed(&words),
            "the project's root is {}, and in {} its command is",
            root.display(),
            folder.display()
        );
        let invocation = Invocation {
            words,
            folder,
            root,
            jobs: config.jobs,
            builds_once: false,
            cancel: cancel.clone(),
        };
        Ok(Self { tests, invocation })
    }

    pub fn root(&self) -> &Path {
        &self.invocation.root
    }

    pub fn runner(&self) -> Result<Box<dyn Runner>> {
        let invocation = &self.invocation;
        let backend = match &self.tests {
            Tests::Known(kind) => kind.backend(invocation)?,
            Tests::Listed(tests) => faultloc_runners::each::backend(invocation, tests.clone())?,
        };
        Ok(Box::new(Driver::new(backend, invocation)?))
    }

    /// The tests that the user has named for `--each`.
    pub fn listed_tests(&self) -> &[String] {
        match &self.tests {
            Tests::Known(_) => &[],
            Tests::Listed(tests) => tests,
        }
    }

    /// Whether its runner records which of a language's statements run.
    pub fn measures(&self, language: &dyn Language) -> bool {
        match self.tests {
            Tests::Known(kind) => kind
                .languages()
                .iter()
                .any(|measured| measured.name() == language.name()),
            Tests::Listed(_) => language.table().is_some(),
        }
    }

    /// The path of its root inside its repository.
    pub fn path_in_repository(&self) -> String {
        let top = repository_of(self.root()).unwrap_or(self.root());
        let inside = self.root().strip_prefix(top).unwrap_or(Path::new(""));
        inside.to_string_lossy().into_owned()
    }
}

/// The words of the test command and its folder, whether or not it is a runner's. `--each` has none.
pub(crate) fn command_of(
    config: &Config,
    events: &dyn Events,
) -> Result<Option<(Vec<String>, PathBuf)>> {
    let here = fs_err::canonicalize(&config.folder)?;
    let (words, folder) = match &config.command {
        TestCommand::Each { .. } | TestCommand::Whole { .. } => return Ok(None),
        TestCommand::Given(words) => return Ok(Some((unquoted(words, &here), here))),
        TestCommand::Settled { words, folder } => return Ok(Some((words.clone(), folder.clone()))),
        TestCommand::FromSettings { words, folder } => (words.clone(), folder.clone()),
        TestCommand::Detect => detect(&here).map(|found| (found.words, found.folder))?,
    };
    events.command_chosen(&words, &folder);
    Ok(Some((words, folder)))
}

pub(crate) fn is_runner(words: &[String]) -> bool {
    KINDS.iter().any(|kind| kind.recognizes(words))
}

fn locate(config: &Config) -> Result<Located> {
    let here = fs_err::canonicalize(&config.folder)?;
    match &config.command {
        TestCommand::Detect => detect(&here),
        TestCommand::Given(words) => recognize(unquoted(words, &here), here),
        TestCommand::FromSettings { words, folder } | TestCommand::Settled { words, folder } => {
            recognize(words.clone(), folder.clone())
        }
        TestCommand::Whole { words, folder } => Ok(Located {
            tests: Tests::Known(&WholeCommand),
            words: words.clone(),
            folder: folder.clone(),
        }),
        TestCommand::Each { line, tests } => Ok(Located {
            tests: Tests::Listed(list_tests(tests, &here)?),
            words: vec![line.clone()],
            folder: here,
        }),
    }
}

/// Splits a command that was given in one pair of quotes, which is a common slip.
fn unquoted(words: &[String], here: &Path) -> Vec<String> {
    if let [only] = words
        && only.contains(' ')
        && !here.join(only).exists()
        && let Some(split) = shlex::split(only)
    {
        return split;
    }
    words.to_vec()
}

fn recognize(words: Vec<String>, folder: PathBuf) -> Result<Located> {
    let Some(kind) = KINDS.iter().find(|kind| kind.recognizes(&words)) else {
        return Err(Error::Usage(format!(
            "`{}` is not a test command that faultloc knows. Give the command that it runs, such \
             as {}; run each test with --each; or rank another tool's coverage with `faultloc rank`",
            as_typed(&words),
            usual_commands()
        )));
    };
    Ok(Located {
        tests: Tests::Known(*kind),
        words,
        folder,
    })
}

/// The command of the nearest project.
fn detect(here: &Path) -> Result<Located> {
    for folder in upward(here) {
        let mut found = Vec::new();
        for kind in KINDS {
            if let Some(words) = kind.detect(folder) {
                found.push(Located {
                    tests: Tests::Known(*kind),
                    words,
                    folder: folder.to_owned(),
                });
            }
        }
        if found.len() > 1 {
            let mut text = "this project has several kinds of tests; choose one:".to_owned();
            for choice in &found {
                text += &format!("\n  faultloc run -- {}", as_typed(&choice.words));
            }
            return Err(Error::Usage(text));
        }
        if let Some(only) = found.pop() {
            return Ok(only);
        }
        if let Some(words) = WholeCommand
            .last_resort(folder)
            .filter(|_| WholeCommand.serves(folder))
        {
            return Ok(Located {
                tests: Tests::Known(&WholeCommand),
                words,
                folder: folder.to_owned(),
            });
        }
    }
    Err(Error::NoProject(format!(
        "no tests were found in {}; give their command after `--`, such as {}",
        here.display(),
        usual_commands()
    )))
}

/// The lines of a file, or the files in a folder as the user would name them. Each comes once.
fn list_tests(given: &Path, here: &Path) -> Result<Vec<String>> {
    let path = here.join(given);
    let unreadable =
        |error: &dyn std::error::Error| Error::Failed(format!("cannot read --tests: {error}"));
    let mut tests = Vec::new();
    if path.is_dir() {
        let mut walk = ignore::WalkBuilder::new(&path);
        walk.standard_filters(false).sort_by_file_path(Path::cmp);
        for entry in walk.build() {
            let file = entry.map_err(|error| unreadable(&error))?.into_path();
            if let Ok(inside) = file.strip_prefix(&path)
                && file.is_file()
            {
                tests.push(given.join(inside).to_string_lossy().into_owned());
            }
        }
    } else {
        tests = test_list::read_as_typed(&path).map_err(|error| unreadable(&error))?;
    }
    let mut seen = HashSet::new();
    tests.retain(|test| seen.insert(test.clone()));
    Ok(tests)
}

pub(crate) fn usual_commands() -> String {
    let quoted = KINDS
        .iter()
        .map(|kind| format!("`{}`", kind.usual_command()));
    quoted.collect::<Vec<_>>().join(", ")
}

/// A folder and those above it, but not beyond a repository's root or into the user's home.
pub(crate) fn upward(here: &Path) -> impl Iterator<Item = &Path> {
    let home = std::env::home_dir();
    faultloc_exec::upward(here)
        .take_while(move |folder| *folder == here || Some(*folder) != home.as_deref())
}
