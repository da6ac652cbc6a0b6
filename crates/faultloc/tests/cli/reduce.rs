//! `faultloc reduce`, with real scripts and commands.

use std::fs;

use crate::support::{Project, eventually, is_running, kinds, python, signal};

fn with_input(test: &str) -> Project {
    let project = Project::new();
    project
        .write(
            "in.txt",
            String::from_iter((0..60).map(|number| format!("line {number}\n"))),
        )
        .script("test.sh", test);
    project
}

#[test]
fn a_script_may_read_the_file_its_argument_or_its_input_with_any_algorithm() {
    let tests = ["grep -q 42 in.txt", "grep -q 42 \"$1\"", "grep -q 42"]
        .iter()
        .cycle();
    for (algorithm, test) in ["default", "ddmin", "probdd", "chisel", "hdd", "hdd-probdd"]
        .iter()
        .zip(tests)
    {
        let project = with_input(test);
        let original = project.read("in.txt");
        project
            .run(&["reduce", "--algorithm", algorithm, "./test.sh", "in.txt"])
            .exits(0)
            .prints("in.txt.orig");
        assert_eq!(
            (project.read("in.txt").trim(), project.read("in.txt.orig")),
            ("42", original),
            "{algorithm}"
        );
    }
}

#[test]
fn a_command_keeps_its_first_failure_and_does_not_slide_to_another() {
    let (Some(python), project) = (python("python"), Project::new()) else {
        return;
    };
    project.write(
        "load.py",
        "import json, sys\nfor item in json.load(open(sys.argv[1]))['items']:\n    1 / item\n",
    );
    project.write(
        "in.json",
        r#"{"name": "x", "items": [3, 2, 0, 1], "more": [{}]}"#,
    );
    let answer = project
        .run(&[
            "reduce",
            "in.json",
            "--to=out.json",
            "--",
            &python,
            "-S",
            "load.py",
            "{}",
        ])
        .exits(0);
    answer.prints("ZeroDivisionError, at load.py:3");
    assert_eq!(
        project.read("out.json").replace(' ', ""),
        r#"{"items":[0]}"#
    );
    assert!(project.read("in.json").contains("more"));
}

#[test]
fn a_folder_is_one_input_and_the_trials_can_be_kept() {
    let project = with_input("grep -q one in/a.txt && grep -q two in/deep/b.txt");
    project
        .write("in/a.txt", "zero one\n")
        .write("in/deep/b.txt", "two three\n")
        .write("in/c.txt", "four\n");
    project
        .run(&[
            "reduce",
            "--jobs=2",
            "--save-trials=kept",
            "./test.sh",
            "in",
        ])
        .exits(0);
    assert_eq!(
        [
            project.read("in/a.txt"),
            project.read("in/deep/b.txt"),
            project.read("in.orig/c.txt")
        ],
        ["one", "two", "four\n"]
    );
    assert!(!project.root().join("in/c.txt").exists());
    assert!(
        fs::read_dir(project.root().join("kept/uninteresting"))
            .unwrap()
            .count()
            > 3
    );
}

#[test]
fn a_bad_test_is_named_before_any_work() {
    let reduce = |project: Project| project.run(&["reduce", "./test.sh", "in.txt"]);
    reduce(with_input("exit 1"))
        .exits(3)
        .complains("not interesting");
    let project = with_input("");
    project.script(
        "test.sh",
        &format!("grep -q 42 {}/in.txt", project.root().display()),
    );
    reduce(project).exits(4).complains("absolute path");
    let project = with_input("");
    fs::remove_file(project.root().join("test.sh")).unwrap();
    project.write("test.sh", "#!/bin/sh\n");
    reduce(project).exits(4).complains("chmod +x");
}

#[test]
fn a_flaky_test_is_noticed() {
    let project = with_input("");
    let mark = project.beside("mark").display().to_string();
    project.script(
        "test.sh",
        &format!("grep -q 42 in.txt || exit 1; echo >> {mark}; [ $(wc -l < {mark}) != 2 ]"),
    );
    let answer = project
        .run(&[
            "reduce",
            "--format=json",
            "--allow-write=..",
            "./test.sh",
            "in.txt",
        ])
        .exits(0)
        .json();
    assert!(kinds(&answer["warnings"]) == ["flaky-test"] && project.read("in.txt") == "42");
}

#[test]
fn calls_are_counted_and_a_hung_one_is_ended_with_its_children() {
    let project = with_input("");
    let (calls, id) = (
        project.beside("calls").display().to_string(),
        project.beside("id").display().to_string(),
    );
    let test = format!(
        "echo >> {calls}; grep -q 42 in.txt && exit; [ -e {id} ] && exit 1; sleep 300 & echo $! > {id}; wait"
    );
    project.script("test.sh", &test);
    let answer = project
        .run(&[
            "reduce",
            "--format=json",
            "--timeout=2",
            "--allow-write=..",
            "--max-calls=9",
            "./test.sh",
            "in.txt",
        ])
        .exits(0)
        .json();
    assert!(
        answer["ended"] == "max-calls" && answer["calls"] == 9,
        "{answer}"
    );
    assert_eq!(fs::read(calls).unwrap().len(), 9);
    assert!(!is_running(&fs::read_to_string(id).unwrap()));
}

#[test]
fn after_a_kill_the_file_passes_and_a_second_run_keeps_the_original() {
    let project = with_input("");
    let (root, go) = (
        project.root().display().to_string(),
        project.beside("go").display().to_string(),
    );
    project.script(
        "test.sh",
        &format!("[ -e {root}/in.txt.orig ] && [ ! -e {go} ] && sleep 300; grep -q 42 in.txt"),
    );
    let original = project.read("in.txt");
    let mut child = project
        .command(&["reduce", "--timeout=200", "./test.sh", "in.txt"])
        .spawn()
        .unwrap();
    eventually("it makes a gain", || project.read("in.txt") != original);
    assert!(signal(&child.id().to_string(), "KILL") && !child.wait().unwrap().success());
    assert!(project.read("in.txt").contains("42"));
    fs::write(go, "").unwrap();
    project.run(&["reduce", "./test.sh", "in.txt"]).exits(0);
    assert_eq!(
        [project.read("in.txt"), project.read("in.txt.orig")],
        ["42".to_owned(), original]
    );
}

#[test]
fn an_edit_made_during_the_work_stays_and_the_result_goes_beside_it() {
    let project = with_input("");
    // The test itself plays the user, and edits the input once the candidates are small.
    let input = project.root().join("in.txt");
    let script = format!(
        "grep -q 42 in.txt || exit 1\n[ $(wc -c < in.txt) -gt 100 ] || echo mine > '{}'",
        input.display()
    );
    project.script("test.sh", &script);
    let answer = project
        .run(&[
            "reduce",
            "--format=json",
            "--allow-write=.",
            "./test.sh",
            "in.txt",
        ])
        .exits(0)
        .json();
    assert_eq!(project.read("in.txt"), "mine\n");
    assert_eq!(project.read("in.txt.reduced").trim(), "42");
    assert_eq!(answer["paths"][0], "in.txt.reduced");
    assert_eq!(kinds(&answer["warnings"]), ["input-edited"]);
}

#[test]
fn a_file_is_not_replaced_by_to() {
    let project = with_input("grep -q 42 in.txt");
    project
        .write("notes.txt", "mine")
        .run(&["reduce", "--to=notes.txt", "./test.sh", "in.txt"])
        .exits(2)
        .complains("--to would replace notes.txt");
    assert_eq!(project.read("notes.txt"), "mine");
}
