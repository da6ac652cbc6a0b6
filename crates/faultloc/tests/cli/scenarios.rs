//! What every runner must get right, on its project in `samples/`.

use serde_json::{Value, json};

use crate::sample::Sample;
use crate::support::{Answer, has, kinds, provided, python};

const QUICK: [&str; 2] = ["--by", "ochiai"];

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    All,
    /// For another version of a runner: all but the hang outside any test, which takes half a minute.
    Quick,
}

fn all_scenarios(sample: &Sample) {
    scenarios(sample, Extent::All);
}

/// They share one project, since its first build is most of the cost.
fn scenarios(sample: &Sample, extent: Extent) {
    let source = sample.project.read(sample.source);
    let wrong = sample.hints();
    a_condition_is_flipped(sample);
    a_named_failure_is_explained(sample, &wrong);
    a_copy_serves_as_well_as_an_overlay(sample);
    a_throw_has_its_frame(sample);
    a_crash_has_its_frame(sample);
    a_hang_in_a_test_ends(sample);
    if extent == Extent::All {
        a_hang_outside_any_test_ends(sample);
    }
    sample.blames("odd", "clamp", &QUICK);
    a_flaky_test_is_left_out(sample);
    a_green_command_is_green(sample);
    assert_eq!(sample.project.read(sample.source), source);
    an_edit_is_isolated(sample, &source);
    a_syntax_error_is_red(sample, &source);
}

fn lines(answer: &Value) -> impl Iterator<Item = &Value> {
    answer["lines"].as_array().unwrap().iter()
}

/// With `value > high` false, `clamp` returns 11 in place of 0.
fn a_condition_is_flipped(sample: &Sample) {
    let saved = sample.project.root().join(".faultloc/run.db");
    let flips = faultloc_formats::saved::read(&saved)
        .unwrap()
        .evidence
        .flips;
    let flip = flips
        .iter()
        .find(|flip| flip.condition.text == "value > high");
    assert!(flip.is_some_and(|flip| flip.outcome), "{flips:?}");
}

fn a_named_failure_is_explained(sample: &Sample, wrong: &Value) {
    let id = wrong["failing"][0].as_str().unwrap();
    let answer = sample
        .run("wrong", &["--by=ochiai", "--failing", id, "--budget=5m"])
        .exits(0)
        .json();
    assert_eq!(answer["failing"], json!([id]));
    assert_eq!(answer["tests"]["passed"], wrong["tests"]["passed"]);
    sample.assert_first_is_in("clamp", &answer);
}

fn a_copy_serves_as_well_as_an_overlay(sample: &Sample) {
    let mut run = sample.faultloc("wrong", &["run"]);
    sample.assert_hint(
        &Answer::of(run.env("FAULTLOC_WORKSPACE", "copy"))
            .exits(0)
            .json(),
    );
}

/// The source of each statement that is on a failure's stack.
fn lines_on_the_stack(sample: &Sample, answer: &Value) -> String {
    let source = sample.project.read(sample.source);
    let on_stack = lines(answer).filter(|line| line["evidence"]["frame"].as_f64() > Some(0.0));
    let text = |line: &Value| {
        source
            .lines()
            .nth(line["line"].as_u64().unwrap() as usize - 1)
    };
    on_stack.filter_map(text).collect()
}

fn a_throw_has_its_frame(sample: &Sample) {
    let answer = sample.blames("throw", "share", &["--by", "ochiai + frame"]);
    assert!(
        lines_on_the_stack(sample, &answer).contains('/'),
        "{answer}"
    );
}

fn a_crash_has_its_frame(sample: &Sample) {
    let answer = sample.blames("crash", "settle", &["--by", "ochiai + frame"]);
    let stack = lines_on_the_stack(sample, &answer).to_lowercase();
    assert!(
        ["exit", "abort", "halt"]
            .iter()
            .any(|call| stack.contains(call)),
        "{answer}"
    );
}

fn a_hang_in_a_test_ends(sample: &Sample) {
    let answer = sample.blames("hang", "halve", &["--by=ochiai", "--timeout=3"]);
    assert_eq!(kinds(&answer["warnings"]), ["test-timed-out"]);
}

fn a_hang_outside_any_test_ends(sample: &Sample) {
    let answer = sample
        .run("stuck", &["--by=ochiai", "--timeout=3"])
        .exits(0)
        .json();
    assert!(
        kinds(&answer["warnings"]).contains(&"test-timed-out"),
        "{answer}"
    );
    let is_in_halve = |line: &Value| {
        line["function"]
            .as_str()
            .is_some_and(|name| name.to_lowercase().ends_with("halve"))
    };
    assert!(lines(&answer).any(is_in_halve), "{answer}");
}

fn a_flaky_test_is_left_out(sample: &Sample) {
    let answer = sample.run("flaky", &QUICK).exits(3).json();
    assert_eq!(answer["tests"]["flaky"], 1, "{answer}");
    assert_eq!(kinds(&answer["warnings"]), ["flaky-test"]);
}

fn a_green_command_is_green(sample: &Sample) {
    let answer = sample.run("", &["--exit-like-tests"]).exits(0).json();
    assert_eq!(answer["status"], "no-failures");
}

fn an_edit_is_isolated(sample: &Sample, source: &str) {
    let (before, after) = source.rsplit_once("return low").unwrap();
    let project = &sample.project;
    project.write(sample.source, format!("{before}return high{after}"));
    project
        .write(".gitignore", "build\nnode_modules\n")
        .commit();
    project.write(sample.source, source);
    let answer = Answer::of(&mut sample.faultloc("wrong", &["isolate", "--good=HEAD"]))
        .exits(0)
        .json();
    assert_eq!(answer["changes"].as_array().unwrap().len(), 1, "{answer}");
    assert!(
        answer["patch"].as_str().unwrap().contains("return high"),
        "{answer}"
    );
}

/// A compiler refuses to build the tests. Without one it is a failure to load them, and has a place.
fn a_syntax_error_is_red(sample: &Sample, source: &str) {
    sample
        .project
        .write(sample.source, format!("{source}\n)(\n"));
    let answer = sample.run("", &["--by=ochiai", "--exit-like-tests"]);
    let json = answer.json();
    match answer.code {
        4 => assert_eq!(json["status"], "cannot-run"),
        1 => assert!(json["tests"]["failed"].as_u64() >= Some(1), "{json}"),
        other => panic!("exit {other}: {json}"),
    }
    let name = sample.source.rsplit('/').next().unwrap();
    assert!(answer.stderr.contains(name), "{}", answer.stderr);
}

fn pytest_in(environment: &str, extent: Extent) {
    if let Some(python) = python(environment) {
        let sample = Sample::new("pytest", "sums.py", &[&python, "-m", "pytest"]);
        scenarios(&sample, extent);
    }
}

#[test]
fn pytest() {
    pytest_in("python", Extent::All);
}

#[test]
fn pytest_on_the_oldest_python() {
    pytest_in("python-oldest", Extent::Quick);
}

#[test]
fn pytest_with_sys_monitoring() {
    pytest_in("python-monitoring", Extent::Quick);
}

#[test]
fn unittest() {
    if let Some(python) = python("python") {
        all_scenarios(&Sample::new(
            "unittest",
            "sums.py",
            &[&python, "-m", "unittest"],
        ));
    }
}

#[test]
fn django() {
    if let Some(python) = python("python") {
        Sample::new("unittest", "sums.py", &[&python, "manage.py", "test"]).hints();
    }
}

#[test]
fn cargo() {
    all_scenarios(&Sample::new("cargo", "src/lib.rs", &["cargo", "test"]));
}

#[test]
fn nextest() {
    if let Some(nextest) = provided("nextest/bin/cargo-nextest") {
        let command = [&nextest, "nextest", "run"];
        scenarios(&Sample::new("cargo", "src/lib.rs", &command), Extent::Quick);
    }
}

#[test]
fn go() {
    if has("go") {
        all_scenarios(&Sample::new("go", "sums.go", &["go", "test", "./..."]));
    }
}

#[test]
fn ctest_with_gcc() {
    if let Some(sample) = Sample::cmake("gcc", &["ctest", "--test-dir", "build"]) {
        all_scenarios(&sample);
    }
}

#[test]
fn googletest_with_clang() {
    if let Some(sample) = Sample::cmake("clang", &["build/sums_test"]) {
        sample.hints();
    }
}

fn npm_test(folder: &str, source: &'static str) {
    if let Some(sample) = Sample::npm(folder, source) {
        all_scenarios(&sample);
    }
}

#[test]
fn vitest() {
    npm_test("vitest", "src/sums.ts");
}

#[test]
fn jest() {
    npm_test("jest", "sums.js");
}

#[test]
fn mocha() {
    if let Some(sample) = Sample::npm("mocha", "sums.js") {
        sample.hints();
        a_crash_has_its_frame(&sample);
        a_hang_outside_any_test_ends(&sample);
    }
}

#[test]
fn node() {
    npm_test("node", "sums.mjs");
}

#[test]
fn maven() {
    if has("mvn") {
        all_scenarios(&Sample::java(&["mvn", "test"]));
    }
}

#[test]
fn gradle() {
    if let Some(gradle) = provided("conda/bin/gradle") {
        Sample::java(&[&gradle, "test"]).hints();
    }
}
