//! Test commands that only lead to a runner.

use serde_json::Value;

use crate::python_project::has_hint;
use crate::support::{Answer, Project, kinds, python};

const WRONG: &str = "def double(x):\n    return x * 3\n";
const RIGHT: &str = "def double(x):\n    return x * 2\n";

/// Its tests pass or fail as they should only with the file that `test.sh` makes for them, and the path that it sets.
/// In the rest of that script, `tests` runs them.
fn wrapped(code: &str, script: &str) -> Option<Project> {
    let python = python("python")?;
    let project = Project::new();
    project.write("src/lib.py", code).write(
        "test_lib.py",
        "import os
from lib import double
def test_seven(): assert double(int(open(os.environ['NUMBER']).read())) == 14
def test_zero(): assert double(0) == 0
",
    );
    project.script(
        "test.sh",
        &format!(
            "number=$(mktemp) && echo 7 > $number
trap 'rm $number; touch ../taken-down' EXIT
tests() {{ env -i NUMBER=$number PYTHONPATH=src {python} -B -m pytest \"$@\"; }}
{script}"
        ),
    );
    Some(project)
}

fn like_tests(project: &Project, options: &[&str]) -> Answer {
    let words = ["run", "--exit-like-tests", "--format=json"];
    project.run(&[&words, options, &["--", "./test.sh"]].concat())
}

fn counts(answer: &Value) -> [u64; 2] {
    ["failed", "passed"].map(|verdict| answer["tests"][verdict].as_u64().unwrap())
}

#[test]
fn the_tests_run_with_what_the_wrapper_has_set_up_and_every_runner_is_accounted_for() {
    let Some(project) = wrapped(
        WRONG,
        "tests -k zero; tests -k seven; tests -k zero; exit 2",
    ) else {
        return;
    };
    let answer = like_tests(&project, &[]).exits(1).json();
    assert!(has_hint(&answer, 2), "{answer}");
    assert_eq!(counts(&answer), [1, 1]);
    assert_eq!(kinds(&answer["warnings"]), ["tests-left-out"]);
    assert!(project.beside("taken-down").exists());
}

#[test]
fn a_service_of_the_wrappers_goes_on_while_the_runner_is_held_back() {
    let service =
        "mkfifo ../number; (while :; do /bin/echo 7 > ../number; sleep 0.2; done) >/dev/null 2>&1 &
number=../number; tests";
    if let Some(project) = wrapped(RIGHT, service) {
        let answer = like_tests(&project, &["--timeout=20"]).exits(0).json();
        assert_eq!(counts(&answer), [0, 2]);
    }
}

#[test]
fn the_wrappers_exit_status_has_the_last_word() {
    let (Some(tolerant), Some(strict)) = (
        wrapped(WRONG, "tests || true"),
        wrapped(RIGHT, "tests && echo the lint fails && exit 3"),
    ) else {
        return;
    };
    let green = like_tests(&tolerant, &["--by=ochiai"]).exits(0).json();
    assert_eq!(kinds(&green["warnings"]), ["failure-tolerated"]);
    tolerant.run(&["rank"]).exits(3);
    let red = like_tests(&strict, &[])
        .exits(1)
        .complains("the lint fails");
    assert_eq!(counts(&red.json()), [1, 2]);
}

#[test]
fn a_runner_that_hangs_is_not_started_again() {
    let code = "def double(x):\n    while x:\n        pass\n    return 0\n";
    if let Some(project) = wrapped(code, "tests") {
        let answer = like_tests(&project, &["--by=ochiai", "--timeout=1"]);
        assert_eq!(counts(&answer.exits(1).json()), [1, 1]);
        assert!(project.beside("taken-down").exists());
    }
}

#[test]
fn an_edit_is_isolated_through_a_wrapper() {
    if let Some(project) = wrapped(RIGHT, "tests") {
        project.commit().write("src/lib.py", WRONG);
        let answer = project.run(&["isolate", "--good=HEAD", "--", "./test.sh"]);
        answer.exits(0).prints("+    return x * 3");
        assert!(project.beside("taken-down").exists());
    }
}

#[test]
fn variables_may_come_before_the_command() {
    let (Some(project), Some(python)) = (wrapped(WRONG, ""), python("python")) else {
        return;
    };
    project.write("number", "7");
    let command = ["NUMBER=number", "PYTHONPATH=src", &python, "-m", "pytest"];
    let answer = project.run(&[&["run", "--by=ochiai", "--"], &command[..]].concat());
    answer.exits(0).prints("src/lib.py:2");
}

#[test]
fn a_command_that_starts_no_runner_is_explained() {
    let project = Project::new();
    let run = |command: &[&str]| project.run(&[&["run", "--"], command].concat());
    run(&["true"]).exits(4).complains("--each");
    run(&["sh", "-c", "echo no $((1 + 1)); false"])
        .exits(4)
        .complains("no 2");
    run(&["no-such-program"]).exits(4).complains("on the path");
}
