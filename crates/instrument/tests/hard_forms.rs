//! Small programs made of the forms that are hard to rewrite. Each has a snapshot of its rewritten
//! source, and must print the same with every probe, watch and switch in place as it does without.

mod support;

use std::path::{Path, PathBuf};

use faultloc_core::runner::Support;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/samples")
        .join(name)
}

/// With one mutant of each statement, as it is first given to the compiler.
fn assert_snapshot(name: &str) {
    let program = support::read_program(&sample(""), &[name]).unwrap();
    let plan = support::full_plan(&program, 1);
    let (_, bytes) = support::rewrite(&program, &plan, &|_| None)
        .files(&program)
        .remove(0);
    let rewritten = String::from_utf8(bytes).unwrap();
    insta::assert_snapshot!(name, rewritten);
}

/// `build` may be run again and again. `run` prints the program's results.
fn assert_same_output(name: &str, build: &str, run: &str) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs_err::copy(sample(name), root.join(name)).unwrap();
    fs_err::write(root.join("go.mod"), "module sample\n\ngo 1.18\n").unwrap();
    let output_of = |command: &str| {
        let output = support::shell(root, command).unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    output_of(build);
    let expected = output_of(run);
    assert!(!expected.is_empty());

    let program = support::read_program(root, &[name]).unwrap();
    let plan = support::full_plan(&program, 50);
    let built = support::build(root, &program, &plan, build).unwrap();
    assert_eq!(output_of(run), expected);
    let unprobed: Vec<String> = built
        .rewriting
        .unprobed()
        .into_iter()
        .map(|id| program.place(id))
        .collect();
    assert_eq!(unprobed, [""; 0]);
    let is_switched = |mutant: &usize| built.rewriting.support(*mutant) == Support::Switched;
    let switched = (0..plan.mutants.len()).filter(is_switched).count();
    assert!(
        2 * switched > plan.mutants.len(),
        "{switched} of {} are switched",
        plan.mutants.len()
    );
    assert!(built.builds <= 6, "{} builds", built.builds);
}

#[test]
fn c() {
    assert_snapshot("forms.c");
    for definition in ["", "-DWIDE"] {
        let build = format!(
            "cc -std=gnu89 -Werror=declaration-after-statement {definition} forms.c -o forms"
        );
        assert_same_output("forms.c", &build, "./forms");
    }
}

#[test]
fn cpp() {
    assert_snapshot("forms.cpp");
    assert_same_output(
        "forms.cpp",
        "c++ -w -std=c++11 forms.cpp -o forms",
        "./forms",
    );
}

#[test]
fn go() {
    assert_snapshot("forms.go");
    assert_same_output(
        "forms.go",
        "go build -gcflags=-e -o forms .",
        "./forms 2>&1",
    );
}

#[test]
fn java() {
    assert_snapshot("Forms.java");
    assert_same_output(
        "Forms.java",
        "javac -Xmaxerrs 10000 -XDshould-stop.ifError=FLOW -d classes Forms.java",
        "java -cp classes Forms",
    );
}

#[test]
fn javascript() {
    assert_snapshot("forms.js");
    assert_same_output("forms.js", "true", "node forms.js");
}

#[test]
fn typescript() {
    assert_snapshot("forms.ts");
}

#[test]
fn rust() {
    assert_snapshot("forms.rs");
    let build = "rustc $RUSTFLAGS --edition=2021 --error-format=json forms.rs";
    assert_same_output("forms.rs", build, "./forms");
}
