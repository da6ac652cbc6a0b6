//! Telling Python's test commands and projects, and finding a project's own command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Capabilities, Result};
use faultloc_exec::Cancel;
use faultloc_harness::{Backend, CommandLine, Invocation};
use faultloc_syntax::Language;
use faultloc_syntax::languages::python::Python;

use super::{CAPABILITIES, PythonBackend, Session};
use crate::kind::{program_of, words};
use crate::{Framework, Kind};

const PROJECT_FILES: [&str; 6] = [
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
];
const ENVIRONMENT_FOLDERS: [&str; 4] = [".venv", "venv", "env", ".env"];
/// The tools that run a command in an environment of their own, and their lock files.
const MANAGERS: [(&str, &str); 2] = [("uv", "uv.lock"), ("poetry", "poetry.lock")];

pub struct PythonTests;

/// What runs a program with the project's packages.
enum Starter {
    Interpreter(String),
    Manager(&'static str),
}

impl Kind for PythonTests {
    fn usual_command(&self) -> &'static str {
        "pytest"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Python]
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[
            Framework {
                name: "pytest",
                oldest: "7.0",
            },
            Framework {
                name: "unittest",
                oldest: "3.9",
            },
            Framework {
                name: "Django",
                oldest: "3.2",
            },
        ]
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn recognizes(&self, words: &[String]) -> bool {
        is_unittest(words) || is_pytest(words)
    }

    /// Only the program itself counts: `pip install pytest` runs no test, and `uv run pytest` will start one that does.
    fn is_only_testing(&self, words: &[String]) -> bool {
        let program = program_of(words);
        let is_interpreter = ["python", "pypy", "coverage"]
            .iter()
            .any(|name| program.starts_with(name));
        let runs_module = words.windows(2).any(|pair| pair == ["-m", "pytest"]);
        let first_words = &words[..words.len().min(if is_interpreter { 2 } else { 1 })];
        is_pytest(first_words)
            || (is_interpreter && (runs_module || is_unittest(words)))
            || is_unittest(&words[..words.len().min(2)])
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let has = |name: &str| folder.join(name).exists();
        let has_tests = ["", "tests", "test"]
            .iter()
            .any(|inner| holds_tests(&folder.join(inner)));
        // A Rust crate often has a pyproject.toml only to be built as a wheel.
        let has_project_file = PROJECT_FILES.into_iter().any(has) && !has("Cargo.toml");
        if !has_tests && !has("manage.py") && !has_project_file {
            return None;
        }
        let is_django = has("manage.py") && !has("pytest.ini") && !has("conftest.py");
        let (program, arguments) = match Starter::of(folder) {
            Starter::Interpreter(python) if is_django => (python, "manage.py test"),
            Starter::Interpreter(python) if needs_tox(folder, &python) => {
                ("tox".to_owned(), "-e py")
            }
            Starter::Interpreter(python) => (python, "-m pytest"),
            Starter::Manager(tool) if is_django => (tool.to_owned(), "run python manage.py test"),
            Starter::Manager(tool) => (tool.to_owned(), "run pytest"),
        };
        Some([vec![program], words(arguments)].concat())
    }

    /// The nearest folder with a project's file, but none beyond the repository's or the user's own.
    fn root(&self, _words: &[String], folder: &Path, _cancel: &Cancel) -> Result<PathBuf> {
        let home = std::env::home_dir();
        for above in folder.ancestors() {
            if Some(above) == home.as_deref() {
                break;
            }
            let mut marks = PROJECT_FILES.iter().chain(&[".git", "manage.py"]);
            if marks.any(|name| above.join(name).exists()) {
                return Ok(above.to_owned());
            }
        }
        let is_tests = folder.ends_with("tests") || folder.ends_with("test");
        let parent = folder.parent().filter(|_| is_tests);
        Ok(parent.unwrap_or(folder).to_owned())
    }

    fn backend(&self, invocation: &Invocation) -> Result<Box<dyn Backend>> {
        let name = if is_unittest(&invocation.words) {
            "unittest"
        } else {
            "pytest"
        };
        let session = Arc::new(Session::new(invocation)?);
        Ok(Box::new(PythonBackend { name, session }))
    }
}

impl Starter {
    fn of(folder: &Path) -> Self {
        let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
        let own = ENVIRONMENT_FOLDERS.map(|name| folder.join(name));
        for environment in active.into_iter().chain(own) {
            let python = environment.join("bin/python");
            if python.exists() {
                return Self::Interpreter(python.to_string_lossy().into_owned());
            }
        }
        for (tool, lock_file) in MANAGERS {
            if folder.join(lock_file).exists() && which::which(tool).is_ok() {
                return Self::Manager(tool);
            }
        }
        Self::Interpreter("python3".to_owned())
    }
}

/// Whether the project has tox install what this interpreter lacks: pytest, or the project's own packages.
fn needs_tox(folder: &Path, python: &str) -> bool {
    let settings =
        PROJECT_FILES.map(|name| std::fs::read_to_string(folder.join(name)).unwrap_or_default());
    let settings = settings.concat();
    let has_tox = folder.join("tox.toml").exists()
        || ["[testenv", "[tool.tox"]
            .iter()
            .any(|mark| settings.contains(mark));
    if !has_tox || which::which("tox").is_err() {
        return false;
    }
    let mut modules = vec!["pytest".to_owned()];
    if !settings.contains("pythonpath") {
        let entries = std::fs::read_dir(folder.join("src"))
            .into_iter()
            .flatten()
            .flatten();
        let packages = entries.filter(|entry| entry.path().join("__init__.py").exists());
        modules.extend(packages.filter_map(|entry| entry.file_name().into_string().ok()));
    }
    let program = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
    let question = CommandLine::new([python, "-c", program], folder).args(modules);
    let answer = question.run(&Cancel::new());
    !answer.is_ok_and(|answer| answer.status.success())
}

/// pytest is the program, Python's module, or what a tool such as uv runs. In `cargo test pytest` it is a filter.
fn is_pytest(words: &[String]) -> bool {
    let names_pytest = |word: &String| {
        let program = word.rsplit('/').next().unwrap_or(word);
        matches!(program, "pytest" | "py.test" | "pytest-3" | "-mpytest")
    };
    let Some(position) = words.iter().position(names_pytest) else {
        return false;
    };
    let is_other_runner = |pair: &[String]| {
        let program = pair[0].rsplit('/').next().unwrap_or_default();
        let is_wrapper = matches!(program, "env" | "just" | "make" | "nox" | "tox");
        is_wrapper || matches!(program, "cargo" | "go" | "npm" | "mvn" | "gradle" | "ctest")
    };
    !words[..=position].windows(2).any(is_other_runner)
}

/// `python -m unittest`, or Django's command, which builds on it.
fn is_unittest(words: &[String]) -> bool {
    let is_django = |word: &str| word.ends_with("manage.py") || word.ends_with("django-admin");
    words
        .windows(2)
        .any(|pair| pair == ["-m", "unittest"] || (is_django(&pair[0]) && pair[1] == "test"))
}

fn holds_tests(folder: &Path) -> bool {
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        name.ends_with(".py") && Python.is_test_file(&name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pytest_is_a_program_and_not_another_runners_filter() {
        let recognizes = |line| PythonTests.recognizes(&words(line));
        assert!(recognizes("pytest -q"));
        assert!(recognizes("uv run --offline .venv/bin/pytest"));
        assert!(recognizes("python -m pytest -k cargo"));
        assert!(!recognizes("cargo test pytest"));
        assert!(!recognizes("go test -run pytest ./..."));
    }

    #[test]
    fn inside_a_wrapper_only_a_program_that_runs_the_tests_itself_counts() {
        let is_only_testing = |line| PythonTests.is_only_testing(&words(line));
        for line in [
            "/v/pytest -q",
            "/v/python3 -W error -m pytest",
            "/v/python /v/pytest",
            "/v/coverage run -m unittest",
            "/a/manage.py test",
        ] {
            assert!(is_only_testing(line), "{line}");
        }
        for line in [
            "/v/pip install pytest",
            "/v/python -m pip install pytest",
            "/v/uv run pytest",
            "/bin/echo -m unittest",
        ] {
            assert!(!is_only_testing(line), "{line}");
        }
    }
}
