//! Telling pytest's commands and projects, and finding a project's own command.

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Result, Runner};
use faultloc_syntax::Language;
use faultloc_syntax::languages::python::Python;

use super::probe::Probe;
use super::{Session, Suite};
use crate::{Invocation, Kind};

const PROJECT_FILES: [&str; 6] = [
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
];

pub struct Pytest;

impl Kind for Pytest {
    fn usual_command(&self) -> &'static str {
        "pytest"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Python]
    }

    fn recognizes(&self, words: &[String]) -> bool {
        is_unittest(words)
            || words.iter().any(|word| {
                matches!(
                    word.rsplit('/').next(),
                    Some("pytest" | "py.test" | "pytest-3" | "-mpytest")
                )
            })
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let has = |name: &str| folder.join(name).exists();
        let has_tests = ["", "tests", "test"]
            .iter()
            .any(|inner| holds_tests(&folder.join(inner)));
        // A Rust crate often has a pyproject.toml only to be built as a wheel.
        if !has_tests
            && !has("manage.py")
            && (has("Cargo.toml") || !PROJECT_FILES.into_iter().any(has))
        {
            return None;
        }
        let active =
            std::env::var_os("VIRTUAL_ENV").map(|home| Path::new(&home).join("bin/python"));
        let own = [".venv", "venv", "env", ".env"].map(|name| folder.join(name).join("bin/python"));
        let words = match active.into_iter().chain(own).find(|python| python.exists()) {
            Some(python) => vec![python.to_string_lossy().into_owned(), "-m".to_owned()],
            None if has("uv.lock") && which::which("uv").is_ok() => {
                vec!["uv".to_owned(), "run".to_owned()]
            }
            None if has("poetry.lock") && which::which("poetry").is_ok() => {
                vec!["poetry".to_owned(), "run".to_owned()]
            }
            None => vec!["python3".to_owned(), "-m".to_owned()],
        };
        let is_django = has("manage.py") && !has("pytest.ini") && !has("conftest.py");
        let (mut words, is_module) = (words.clone(), words.last().is_some_and(|last| last == "-m"));
        if is_django {
            words.splice(
                words.len() - usize::from(is_module)..,
                (!is_module).then(|| "python".to_owned()),
            );
        }
        Some(
            [
                words,
                crate::invocation::words(if is_django {
                    "manage.py test"
                } else {
                    "pytest"
                }),
            ]
            .concat(),
        )
    }

    /// The nearest folder with a project's file, but none beyond the repository's or the user's own.
    fn root(&self, _words: &[String], folder: &Path) -> Result<PathBuf> {
        for above in folder
            .ancestors()
            .take_while(|above| Some(*above) != std::env::home_dir().as_deref())
        {
            if PROJECT_FILES
                .iter()
                .chain(&[".git", "manage.py"])
                .any(|name| above.join(name).exists())
            {
                return Ok(above.to_owned());
            }
        }
        let is_tests = folder
            .file_name()
            .is_some_and(|name| name == "tests" || name == "test");
        Ok(folder
            .parent()
            .filter(|_| is_tests)
            .unwrap_or(folder)
            .to_owned())
    }

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>> {
        let probe = Probe::install(&invocation.root, is_unittest(&invocation.words))?;
        Ok(Box::new(Session {
            invocation,
            in_place: None,
            probe,
            suite: Suite::default(),
            lodging: None,
        }))
    }
}

/// `python -m unittest`, or Django's command, which builds on it.
pub(super) fn is_unittest(words: &[String]) -> bool {
    let is_django = |word: &str| word.ends_with("manage.py") || word.ends_with("django-admin");
    words
        .windows(2)
        .any(|pair| pair == ["-m", "unittest"] || (is_django(&pair[0]) && pair[1] == "test"))
}

fn holds_tests(folder: &Path) -> bool {
    let mut names = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    names.any(|name| {
        name.to_str()
            .is_some_and(|name| name.ends_with(".py") && Python.is_test_file(name))
    })
}
