//! `faultloc run --each`, for tests that no runner of ours knows.

use std::process::Command;

use serde_json::json;

use crate::python_project::DOUBLE;
use crate::support::{Answer, Project, has, kinds, line_of, python};

#[test]
fn a_crashing_input_keeps_its_coverage_and_its_name_stays_text() {
    let project = Project::new();
    let code = "#include <stdio.h>\n#include <stdlib.h>\nint main(int count, char **words) {\n    int first = fgetc(fopen(words[1], \"r\"));\n    if (first == 'x') {\n        abort();\n    }\n    return 0;\n}\n";
    project
        .write("read.c", code)
        .write("inputs/a $(touch made)", "x")
        .write("inputs/b", "y");
    for compiler in ["gcc", "clang"]
        .into_iter()
        .filter(|compiler| has(compiler))
    {
        Answer::of(
            Command::new(compiler)
                .args(["--coverage", "-o", "read", "read.c"])
                .current_dir(project.root()),
        )
        .exits(0);
        let answer = project
            .run(&[
                "run",
                "--format=json",
                "--by=ochiai",
                "--each",
                "./read {}",
                "--tests",
                "inputs",
            ])
            .exits(0)
            .json();
        assert!(
            answer["failing"] == json!(["inputs/a $(touch made)"])
                && answer["lines"][0]["line"] == 6,
            "{answer}"
        );
        assert!(
            !project.root().join("made").exists() && !project.root().join("read.gcda").exists()
        );
        let run = ["run", "--each", "./read {}", "--tests", "inputs"];
        project
            .write("read.gcno", "no notes")
            .run(&run)
            .exits(4)
            .complains("read.gcno is damaged");
    }
}

#[test]
fn lcov_and_cobertura_are_read() {
    let (Some(python), project) = (python("python"), Project::new()) else {
        return;
    };
    project
        .write(
            "lib.py",
            format!("{DOUBLE}import sys\nsys.exit(double(int(sys.argv[1])) % 2)\n"),
        )
        .write("list", "2\r\n\r\n7\r\n");
    for (format, name) in [("lcov", "a.info"), ("xml", "a.xml")] {
        let line = format!(
            "{python} -m coverage run lib.py {{}}; s=$?; {python} -m coverage {format} -o $FAULTLOC_COVERAGE/{name}; exit $s"
        );
        let answer = project
            .run(&["run", "--format=json", "--each", &line, "--tests=list"])
            .exits(0)
            .json();
        assert!(
            answer["lines"][0]["line"] == 3 && line_of(&answer, 2).unwrap()["evidence"]["ep"] == 1,
            "{answer}"
        );
    }
    project
        .run(&["run", "--each", "test {} = 2", "--tests=list"])
        .exits(3)
        .complains("FAULTLOC_COVERAGE");
}

#[test]
fn a_repository_of_several_languages_gets_its_choices_named() {
    let project = Project::new();
    project
        .write("go.mod", "module a\n")
        .write("pom.xml", "<project/>");
    project
        .run(&["run"])
        .exits(2)
        .complains("faultloc run -- go test ./...")
        .complains("faultloc run -- mvn test");
}

#[test]
fn a_damaged_report_costs_only_its_test() {
    let project = Project::new();
    project
        .write("lib.py", DOUBLE)
        .write("list", "whole\ntorn\npassing\n");
    project
        .write("whole.info", "SF:lib.py\nDA:3,1\n")
        .write("torn.info", "SF:lib.py\nDA:3");
    project
        .write("passing.info", "SF:lib.py\nDA:2,1\n")
        .write("other.json", r#"{"lib.py": {}}"#);
    let line = "cp {}.info other.json $FAULTLOC_COVERAGE; test {} = passing";
    let answer = project
        .run(&["run", "--format=json", "--each", line, "--tests=list"])
        .exits(0)
        .json();
    assert_eq!(answer["lines"][0]["line"], 3, "{answer}");
    assert_eq!(kinds(&answer["warnings"]), ["coverage-lost"]);
    assert!(
        answer["warnings"][0]["text"]
            .as_str()
            .unwrap()
            .contains("the test torn"),
        "{answer}"
    );
}

#[test]
fn an_edit_is_isolated_without_touching_the_tree() {
    let project = Project::new();
    project
        .write("lib.py", "def rate():\n    return 21\n")
        .write("list", "21\n")
        .commit();
    let broken = "def rate():\n    return 12\n";
    project.write("lib.py", broken);
    let line = "printf 'SF:lib.py\\nDA:2,1\\n' >$FAULTLOC_COVERAGE/a.info; grep -q {} lib.py";
    project
        .run(&["isolate", "--good=HEAD", "--each", line, "--tests=list"])
        .exits(0)
        .prints("return 21");
    assert_eq!(project.read("lib.py"), broken);
}
