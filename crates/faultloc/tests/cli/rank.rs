//! `rank` and `explain`, on the kept sample of each stored format and on other tools' coverage.

use std::fs;

use serde_json::json;

use crate::support::{Project, kinds, repository};

/// A run of `samples/pytest` in its scenario `wrong`, and a model.
pub fn stored() -> Project {
    let project = Project::new();
    for (from, to) in [
        ("run-1.db", ".faultloc/run.db"),
        ("model-1.json", "model.json"),
    ] {
        project.write(
            to,
            fs::read(repository().join("samples/stored").join(from)).unwrap(),
        );
    }
    project
}

#[test]
fn the_first_version_of_the_saved_run_and_of_the_model_still_open() {
    let project = stored();
    let answer = project
        .run(&["rank", "--format=json", "--by=model.json"])
        .exits(0)
        .json();
    assert_eq!(
        answer["tests"],
        json!({"passed": 7, "failed": 1, "skipped": 1, "flaky": 0, "ignored": 0})
    );
    assert_eq!(answer["lines"][0]["line"], 8);
    let explained = project
        .run(&["explain", "sums.py:8", "--format=json"])
        .exits(0)
        .json();
    assert!(
        ["hint", "origin", "order"]
            .iter()
            .all(|it| kinds(&explained["lines"][0]["reasons"]).contains(it))
    );
}

#[test]
fn levels_ties_and_the_top_are_shown() {
    let project = stored();
    project
        .run(&["rank", "--level=function"])
        .exits(0)
        .prints("clamp");
    project
        .run(&["rank", "--level=file"])
        .exits(0)
        .prints("sums.py");
    project.run(&["rank", "--by", "ef"]).exits(0).prints("tie");
    let answer = project
        .run(&[
            "rank",
            "--by",
            "ef^2 / (ep + nf)",
            "--top=1",
            "--format=json",
        ])
        .json();
    assert!(
        answer["lines"].as_array().unwrap().len() == 1 && answer["lines"][0]["score"] == f64::MAX
    );
}

#[test]
fn bad_input_names_its_cause() {
    let project = stored();
    project
        .run(&["rank", "--by=ochai"])
        .exits(2)
        .complains("Ochiai");
    project
        .run(&["explain", "sums.py:2"])
        .exits(1)
        .complains("the nearest is");
    let whole = fs::read(project.root().join(".faultloc/run.db")).unwrap();
    project
        .write("cut.db", &whole[..whole.len() / 2])
        .run(&["rank", "cut.db"])
        .exits(1)
        .complains("cut.db");
    let mut newer = whole;
    newer[63] = 9;
    project
        .write("new.db", newer)
        .run(&["rank", "new.db"])
        .exits(1)
        .complains("version 9")
        .complains("Upgrade");
    Project::new()
        .run(&["rank"])
        .exits(1)
        .complains("`faultloc run` makes one");
}

#[test]
fn imported_coverage_is_ranked_with_what_it_has() {
    let project = Project::new();
    project
        .write("in/spectra", "a.B#1\na.B#2\n")
        .write("in/matrix", "1 1 -\n1 0 +\n");
    let answer = project
        .run(&["rank", "in", "--format=json"])
        .exits(0)
        .json();
    assert!(
        answer["lines"][0]["file"] == "a/B.java" && answer["lines"][0]["line"] == 2,
        "{answer}"
    );
    project
        .run(&["rank", "in"])
        .exits(0)
        .prints("Ranked without");
    project
        .run(&["rank", "in", "--by=muse"])
        .exits(1)
        .complains("lacks the evidence of mutants");
    project
        .write("in/matrix", "1 1 -\n1 +\n")
        .run(&["rank", "in"])
        .exits(1)
        .complains("matrix")
        .complains("2");
}
