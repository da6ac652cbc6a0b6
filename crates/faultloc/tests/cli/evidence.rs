//! Each kind of evidence, from the tests' process to its reason in words.

use serde_json::{Value, json};

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{kinds, line_of};

#[track_caller]
fn reason<'a>(answer: &'a Value, line: u64, kind: &str) -> &'a str {
    let mut reasons = line_of(answer, line).unwrap()["reasons"]
        .as_array()
        .unwrap()
        .iter();
    reasons
        .find(|it| it["kind"] == kind)
        .unwrap_or_else(|| panic!("no {kind} in {answer}"))["text"]
        .as_str()
        .unwrap()
}

#[test]
fn a_hint_is_shown_as_a_diff_and_the_same_run_gives_the_same_answer() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let first = project.ranked(&["--jobs=1"]);
    assert!(
        reason(&first, 3, "hint").contains("not a fix")
            && reason(&first, 3, "origin").contains("`21`")
    );
    assert_eq!(project.ranked(&["--jobs=3"]), first);
    project
        .run(&["explain", "lib.py:3"])
        .exits(0)
        .prints("+ return x * 2")
        .prints("test_large");
}

#[test]
fn muse_and_metallaxis_run_every_mutant_on_every_covering_test() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    assert_eq!(project.ranked(&["--by=muse"])["lines"][0]["line"], 3);
    let explained = project
        .run(&["explain", "lib.py:2", "--format=json"])
        .json();
    let mutants = explained["lines"][0]["mutants"].as_array().unwrap();
    assert!(
        mutants.len() > 3
            && mutants
                .iter()
                .all(|it| it["effects"].as_array().unwrap().len() == 2),
        "{explained}"
    );
    assert_eq!(
        line_of(
            &project
                .run(&["rank", "--by=metallaxis", "--format=json"])
                .json(),
            3
        )
        .unwrap()["score"],
        1.0
    );
}

/// The same statement runs once in a function, where a switch reaches it, and once at import, where only an edit does.
#[test]
fn switched_and_edited_mutants_give_the_same_verdicts() {
    let tests = "def test_a(): assert size() == 6\ndef test_b(): assert size() > 4\n";
    let effects = |code: &str| {
        let project = PythonProject::new(code, tests)?;
        project.ranked(&["--by=muse"]);
        let mut explained = project
            .run(&["explain", "lib.py:2", "--format=json"])
            .json();
        let mutants = explained["lines"][0]["mutants"].as_array_mut().unwrap();
        mutants.retain(|it| it["operator"] == "constant" || it["operator"] == "arithmetic");
        Some(mutants.clone())
    };
    let switched = effects("def size():\n    SIZE = 2 + 3\n    return SIZE\n");
    assert!(switched.as_ref().is_none_or(|mutants| mutants.len() >= 6));
    assert_eq!(
        switched,
        effects("\nSIZE = 2 + 3\ndef size():\n    return SIZE\n")
    );
}

#[test]
fn a_memoized_function_and_a_thread_started_at_import_hide_no_mutant() {
    let starts = [
        "import functools\n@functools.cache\n",
        "import threading, time\nthreading.Thread(target=time.sleep, args=(99,), daemon=True).start()\n",
    ];
    for start in starts {
        let Some(project) = PythonProject::new(
            &format!("{start}def size(x):\n    return x + 3\n"),
            "size(7)\ndef test_a(): assert (size(1) * 0, size(7)) == (0, 9)\n",
        ) else {
            return;
        };
        reason(
            &project.ranked(&["--by=clean_fix", "--budget=60"]),
            4,
            "hint",
        );
    }
}

#[test]
fn conditions_have_spectra_and_can_be_switched() {
    let code = "def double(x):\n    if x > 0 and x > 5:\n        return x * 3\n    return x * 2\n";
    let Some(project) = PythonProject::new(code, DOUBLE_TESTS) else {
        return;
    };
    let answer = project.ranked(&["--level=predicate"]);
    let first = &answer["predicates"][0];
    assert_eq!(
        (&first["condition"], &first["outcome"], &first["score"]),
        (&json!("x > 5"), &json!(true), &json!(1.0))
    );
    assert!(reason(&answer, 2, "switching").contains("false just once"));
    project
        .run(&["rank", "--level=branch"])
        .exits(0)
        .prints("x > 0 and x > 5");
}

#[test]
fn a_value_that_is_odd_only_in_failing_tests_is_named() {
    let code = "def last(start, step):\n    return start + abs(step)\n";
    let tests = "@pytest.mark.parametrize('step', [1, 2, 3, 4, 5, -1])\ndef test_a(step): assert last(9, step) == 9 + step\n";
    let Some(project) = PythonProject::new(code, tests) else {
        return;
    };
    assert!(
        reason(&project.ranked(&[]), 2, "value")
            .starts_with("`step` is negative only in failing tests")
    );
}

#[test]
fn watching_values_runs_none_of_the_projects_code() {
    let code = "import os\nclass Shy(list):\n    def __repr__(self): os._exit(1)\n    __len__ = __iter__ = __repr__\ndef f(shy):\n    return 1\n";
    let Some(project) = PythonProject::new(
        code,
        "def test_a():\n    got = f(Shy())\n    assert got == 2\n",
    ) else {
        return;
    };
    assert!(line_of(&project.ranked(&[]), 6).unwrap()["evidence"]["recency"] == 1.0);
}

#[test]
fn passed_checks_of_the_failing_test_count_as_passing_runs() {
    let tests = "def test_a():\n    assert double(1) == 2\n    assert double(2) == 4\n    assert double(7) == 14\n";
    let Some(project) = PythonProject::new(DOUBLE, tests) else {
        return;
    };
    let answer = project.ranked(&["--by=check_spectrum"]);
    assert!(answer["lines"][0]["line"] == 3 && reason(&answer, 3, "checks").contains("2 checks"));
}

#[test]
fn a_missing_guard_is_called_missing() {
    let code = "def first(items):\n    if items is None:\n        return None\n    item = items[0]\n    return item\n";
    let tests = "def test_a(): assert first([1]) == 1\ndef test_b(): assert first([]) is None\n";
    let Some(project) = PythonProject::new(code, tests) else {
        return;
    };
    project.ranked(&[]);
    project
        .run(&["explain", "lib.py:4"])
        .exits(0)
        .prints("+ return None");
}

#[test]
fn twenty_failures_of_one_fault_do_not_bury_another() {
    let code = format!("{DOUBLE}def negate(x):\n    return x\n");
    let tests = "@pytest.mark.parametrize('x', range(26))\ndef test_a(x): assert double(x) == 2 * x\ndef test_b(): assert negate(1) == -1\n";
    let Some(project) = PythonProject::new(&code, tests) else {
        return;
    };
    let answer = project.ranked(&[]);
    let groups = answer["groups"].as_array().unwrap().iter();
    let firsts = groups.map(|group| {
        (
            group["failing"].as_array().unwrap().len(),
            group["lines"][0]["line"].as_u64(),
        )
    });
    assert_eq!(firsts.collect::<Vec<_>>(), [(20, Some(3)), (1, Some(6))]);
    assert!(
        answer["lines"].as_array().unwrap()[..3]
            .iter()
            .any(|it| it["line"] == 6)
    );
}

#[test]
fn changed_lines_and_a_report_are_evidence() {
    let Some(project) = PythonProject::new(&DOUBLE.replace('3', "2"), DOUBLE_TESTS) else {
        return;
    };
    project
        .write(".gitignore", "__pycache__\n")
        .commit()
        .write("lib.py", DOUBLE);
    assert!(reason(&project.ranked(&["--by=changed"]), 3, "history").contains("not yet committed"));
    project.commit().write("report.md", "double is wrong");
    let answer = project.ranked(&["--since=HEAD~1", "--report=report.md", "--without=mutants"]);
    assert!(
        reason(&answer, 3, "history").contains("HEAD~1")
            && reason(&answer, 3, "report").contains("matches")
    );
    assert!(!kinds(&answer["lines"][0]["reasons"]).contains(&"hint"));
    project
        .attempt(&["--since=nowhere"], &[])
        .exits(2)
        .complains("nowhere");
}
