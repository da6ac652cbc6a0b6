//! `sharpen`, `isolate` and `run --good`: the commands that use a version that worked.

use std::process::Command;

use serde_json::{Value, json};

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{Answer, Project, kinds, python};

fn scores(answer: &Value) -> Vec<f64> {
    answer["lines"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line["score"].as_f64().unwrap())
        .collect()
}

#[test]
fn generated_tests_break_the_tie_of_the_nan_example_and_pass_on_the_good_version() {
    let (Some(python), project) = (python("python"), Project::copy_of("examples/nan")) else {
        return;
    };
    let faultloc = |words: &[&str]| {
        project.run(
            &[
                &["-C", "today", "--format=json"],
                words,
                &["--by=ochiai", "--", &python, "-m", "pytest"],
            ]
            .concat(),
        )
    };
    assert_eq!(scores(&faultloc(&["run"]).exits(0).json()), [1.0; 6]);
    for strategy in ["splitting", "new-spectrum"] {
        let answer = faultloc(&[
            "sharpen",
            "--good=../good",
            "--emit=../good",
            "--strategy",
            strategy,
        ])
        .exits(0)
        .json();
        assert!(
            answer["lines"][0]["line"] == 8 && scores(&answer)[0] > scores(&answer)[1],
            "{answer}"
        );
        let [selected, tried] =
            ["selected", "candidates"].map(|key| answer["generated"][key].as_u64().unwrap());
        assert!(
            selected * 5 < tried,
            "{strategy} keeps {selected} of {tried}"
        );
    }
    project
        .run(&["-C", "today", "rank", "--by=ochiai"])
        .exits(0)
        .prints("largest.py:8: from a tie for 1 to 6 to rank 1");
    Answer::of(
        Command::new(&python)
            .args(["-m", "pytest"])
            .current_dir(project.root().join("good")),
    )
    .exits(0)
    .prints(" passed");
}

#[test]
fn rust_tests_are_generated_beside_a_unit_test_and_those_that_do_not_compile_are_dropped() {
    let project = Project::new();
    let code = |factor| {
        format!(
            "pub fn scale(x: u8) -> u32 {{\n    let wide = u32::from(x);\n    if x > 5 {{\n        return wide * {factor};\n    }}\n    wide * 2\n}}\n"
        )
    };
    project.write(
        "Cargo.toml",
        "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n",
    );
    project.write("src/lib.rs", code(2)).commit();
    project.write("src/lib.rs", code(3) + "\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn large() {\n        assert_eq!(scale(7), 14);\n    }\n}\n");
    let answer = project
        .run(&[
            "sharpen",
            "--good=HEAD",
            "--by=ochiai",
            "--format=json",
            "--emit=out",
        ])
        .exits(0)
        .json();
    assert!(
        answer["lines"][0]["line"] == 4 && scores(&answer)[0] > scores(&answer)[1],
        "{answer}"
    );
    project.write(
        "src/lib.rs",
        code(2) + "include!(\"../out/src_lib_generated.rs\");\n",
    );
    project
        .run(&["run", "--by=ochiai"])
        .exits(3)
        .complains(" passed");
}

#[test]
fn rows_that_hold_objects_and_failures_in_an_assignment_are_varied() {
    let code = |factor: &str| {
        let body = format!(
            "        if x > 5:\n            self.sum = x * {factor}\n        return self\n"
        );
        format!(
            "import enum\nclass Way(enum.Enum):\n    UP = 1\nclass Box:\n    def __iadd__(self, x):\n{body}"
        )
    };
    let tests = "@pytest.mark.parametrize('kind, way, part', [(Box, Way.UP, slice(0, 7))])\n\
                 def test_a(kind, way, part):\n    box = kind()\n    box += part.stop * way.value\n";
    let Some(project) = PythonProject::new(&code("2"), tests) else {
        return;
    };
    project
        .write(".gitignore", "__pycache__\n")
        .commit()
        .write("lib.py", code("None"));
    let words = [
        "sharpen",
        "--good=HEAD",
        "--strategy=all",
        "--by=ochiai",
        "--format=json",
    ];
    let answer = Answer::of(&mut project.pytest(&words, &[])).exits(0).json();
    assert!(
        answer["tests"]["failed"].as_u64() > Some(2) && answer["lines"][0]["line"] == 7,
        "{answer}"
    );
    assert!(scores(&answer)[0] > scores(&answer)[1], "{answer}");
}

#[test]
fn the_users_candidates_need_no_good_version() {
    let Some(project) = PythonProject::new(DOUBLE, "def test_a(): assert double(7) == 14\n") else {
        return;
    };
    std::fs::write(
        project.beside("more.py"),
        "from lib import *\ndef test_a(): assert double(1) == 2\ndef test_b(): assert double(2) == 4\n",
    )
    .unwrap();
    let words = [
        "sharpen",
        "--candidates=../more.py",
        "--strategy=new-verdict",
        "--by=ochiai",
        "--format=json",
    ];
    let answer = Answer::of(&mut project.pytest(&words, &[])).exits(0).json();
    assert!(
        answer["generated"] == json!({"candidates": 2, "selected": 1})
            && answer["lines"][0]["line"] == 3,
        "{answer}"
    );
}

#[test]
fn two_of_200_edits_are_isolated_within_30_runs_and_git_reverses_them() {
    let code = |edit: &str, culprit: &str| {
        let function = |at| {
            format!(
                "def f{at}():\n    return {}\n\n",
                if at == 57 || at == 171 { culprit } else { edit }
            )
        };
        String::from_iter((0..200).map(function))
    };
    let tests = "def test_all():\n    assert all([globals()[f'f{at}']() for at in range(200)])\n";
    let Some(project) = PythonProject::new(&code("1", "1"), tests) else {
        return;
    };
    project
        .write(".gitignore", "__pycache__\n")
        .commit()
        .write("lib.py", code("2", "0"))
        .write("notes.txt", "new\n");
    let status = project.git(&["status", "--porcelain"]);
    let answer = Answer::of(&mut project.pytest(&["isolate", "--good=HEAD", "--format=json"], &[]))
        .exits(0)
        .json();
    let lines = Vec::from_iter(
        answer["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| change["line"].as_u64().unwrap()),
    );
    assert!(
        lines == [173, 515] && answer["runs"].as_u64() <= Some(30),
        "{answer}"
    );
    assert_eq!(project.git(&["status", "--porcelain"]), status);
    project
        .write("../undo.patch", answer["patch"].as_str().unwrap())
        .git(&["apply", "-R", "../undo.patch"]);
    assert_eq!(project.read("lib.py"), code("2", "1"));
}

#[test]
fn a_renamed_file_is_reversed_with_the_edit_that_needs_it() {
    let Some(project) = PythonProject::new("from old import double\n", DOUBLE_TESTS) else {
        return;
    };
    project
        .write(".gitignore", "__pycache__\n")
        .write("old.py", DOUBLE.replace('3', "2"))
        .commit();
    project.git(&["mv", "old.py", "new.py"]);
    project
        .write("new.py", DOUBLE)
        .write("lib.py", "from new import double\n");
    let patch = Answer::of(&mut project.pytest(&["isolate", "--good=HEAD"], &[]))
        .exits(0)
        .prints("+++ /dev/null")
        .stdout;
    project
        .write("../undo.patch", patch)
        .git(&["apply", "-R", "../undo.patch"]);
    project.attempt(&[], &[]).exits(3);
}

#[test]
fn a_good_version_is_evidence_for_the_default_ranking() {
    let Some(project) =
        PythonProject::new(&DOUBLE.replace('3', "2").replace('5', "4"), DOUBLE_TESTS)
    else {
        return;
    };
    project
        .write(".gitignore", "__pycache__\n")
        .commit()
        .write("lib.py", DOUBLE)
        .commit();
    let first = &project.ranked(&["--good=HEAD~1", "--without=mutants"])["lines"][0];
    assert!(
        first["line"] == 3 && kinds(&first["reasons"]).contains(&"isolated"),
        "{first}"
    );
}

#[test]
fn a_bad_good_version_is_named_for_what_it_is() {
    let Some(project) = PythonProject::new("def other(): pass\n", DOUBLE_TESTS) else {
        return;
    };
    project
        .write(".gitignore", "__pycache__\n")
        .commit()
        .write("lib.py", DOUBLE.replace('3', "4"))
        .commit()
        .write("lib.py", DOUBLE);
    let isolate = |good| Answer::of(&mut project.pytest(&["isolate", "--good", good], &[]));
    isolate("HEAD").exits(4).complains("also fails");
    isolate("HEAD~1").exits(4).complains("lacks something");
    isolate("nowhere")
        .exits(2)
        .complains("neither a folder nor a revision");
}

#[test]
fn a_test_that_the_good_version_cannot_compile_costs_only_itself() {
    let project = Project::new();
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n";
    let half = |divisor| format!("pub fn half(x: u8) -> u8 {{\n    x / {divisor}\n}}\n");
    let newer = "pub fn one() -> u8 {\n    1\n}\n";
    let tests = "use a::{half, one};\n#[test]\nfn newer() {\n    assert_eq!(one(), 1);\n}\n\
                 #[test]\nfn halves() {\n    assert_eq!(a::half(6), 3);\n}\n";
    project
        .write("Cargo.toml", manifest)
        .write("src/lib.rs", half(2))
        .commit()
        .write("src/lib.rs", half(3) + newer)
        .write("tests/all.rs", tests);
    let answer = project
        .run(&["isolate", "--good=HEAD", "--format=json"])
        .exits(0)
        .json();
    assert_eq!(answer["changes"].as_array().unwrap().len(), 1, "{answer}");
    assert_eq!(answer["changes"][0]["line"], 2);
    assert_eq!(kinds(&answer["warnings"]), ["tests-left-out"]);
}
