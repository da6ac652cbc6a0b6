//! `--verbose`, the debug log, and what is said of a command whose tests do not explain its status.

use std::os::unix::fs::PermissionsExt;

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{Answer, Project, kinds};

#[test]
fn a_run_leaves_a_private_log_with_its_commands_and_no_variables_value() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let mut command = project.pytest(&["run"], &[]);
    let answer = Answer::of(command.env("PASSWORD", "made-up-4f1c")).exits(0);
    let log = project.read(".faultloc/debug.log");
    assert!(log.contains("starting") && log.contains("pytest"), "{log}");
    assert!(!log.contains("made-up-4f1c"));
    let file = project
        .root()
        .join(".faultloc/debug.log")
        .metadata()
        .unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
    assert_eq!(answer.stderr, "");
}

#[test]
fn verbose_names_each_command_and_each_test_set_aside_in_safe_text() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    project.write("known.txt", "test_large\n");
    let words = ["run", "--verbose", "--ignore-failing=known.txt"];
    let answer = Answer::of(&mut project.pytest(&words, &["-k", "not \u{202e}x or test"]));
    assert!(!answer.stderr.contains('\u{202e}'));
    answer.complains("-m pytest");
    Answer::of(&mut project.pytest(&words, &[]))
        .exits(3)
        .complains("test_lib.py::test_large fails, and is ignored");
}

#[test]
fn a_command_that_cannot_run_names_the_log() {
    let project = Project::new();
    project.write("Cargo.toml", "not a manifest");
    project
        .run(&["run", "--", "cargo", "test"])
        .exits(4)
        .complains(".faultloc/debug.log");
    assert!(
        project
            .read(".faultloc/debug.log")
            .contains("ended as cannot-run")
    );
}

#[test]
fn a_red_command_without_a_failing_test_is_shown_with_its_output() {
    let Some(project) = PythonProject::new(DOUBLE, "def test_a(): assert double(1) == 2\n") else {
        return;
    };
    let hook = "def pytest_sessionfinish(session):\n    print('too few tests')\n    session.exitstatus = 1\n";
    project.write("conftest.py", hook);
    let answer = project
        .attempt(&["--exit-like-tests", "--quiet"], &[])
        .exits(1)
        .complains("The command fails although no test does")
        .json();
    assert_eq!(answer["tests"]["failed"], 1);
    assert_eq!(answer["failing"][0], "the test command");
    project.run(&["rank"]).exits(3).complains("too few tests");
}

#[test]
fn a_green_command_that_runs_no_test_exits_like_its_tests() {
    let project = Project::new();
    project
        .write(
            "Cargo.toml",
            "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n",
        )
        .write("src/main.rs", "fn main() {}\n");
    project.run(&["run"]).exits(4).complains("ran no test");
    project.run(&["run", "--exit-like-tests"]).exits(0);
}

#[test]
fn a_git_that_is_too_slow_is_named_in_a_warning() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    project.commit();
    let git = which::which("git").unwrap();
    let body = format!(
        "case \"$*\" in *blame*) exec sleep 60;; esac\nexec '{}' \"$@\"",
        git.display()
    );
    project.script("../bin/git", &body);
    let path = format!(
        "{}:{}",
        project.beside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = project.pytest(&["run", "--format=json", "--without=mutants"], &[]);
    let answer = Answer::of(command.env("PATH", path)).exits(0).json();
    assert_eq!(kinds(&answer["warnings"]), ["slow-history"]);
}
