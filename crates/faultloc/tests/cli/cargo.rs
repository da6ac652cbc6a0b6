//! `cargo test`, beyond the scenarios that all runners share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::{Answer, Project, clean_command, kinds, line_of, provided};

const MANIFEST: &str = "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n";
const WRONG_HALF: &str = "pub fn half(x: u32) -> u32 {\n    x / 3\n}\n";

/// A crate `a` with this library.
fn library(source: &str) -> Project {
    let project = Project::new();
    project.write("Cargo.toml", MANIFEST);
    project.write("src/lib.rs", source);
    project
}

/// The ranking by coverage alone. `line` holds faultloc's options, `--` and the command.
fn ranked(project: &Project, line: &str) -> Value {
    let mut words = vec!["run", "--format=json", "--by=ochiai + frame"];
    words.extend(line.split(' '));
    project.run(&words).exits(0).json()
}

/// One item of the evidence for a line.
#[track_caller]
fn evidence(answer: &Value, line: u64, name: &str) -> f64 {
    let entry = line_of(answer, line).unwrap_or_else(|| panic!("no line {line} in {answer}"));
    entry["evidence"][name].as_f64().unwrap_or(0.0)
}

fn times_below(folder: PathBuf) -> BTreeMap<PathBuf, SystemTime> {
    let mut times = BTreeMap::new();
    for entry in ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
    {
        let path = entry.unwrap().into_path();
        let time = path.metadata().unwrap().modified().unwrap();
        times.insert(path, time);
    }
    times
}

#[test]
fn the_readmes_example_is_found() {
    let answer = Project::copy_of("examples/calendar")
        .run(&["run"])
        .exits(0)
        .complains("Running `cargo test`");
    answer
        .prints("1. src/lib.rs:38 in Date::day_of_year")
        .prints("self.month > 2");
}

#[test]
fn workspaces_features_and_all_three_kinds_of_test_are_run() {
    let project = Project::new();
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['a', 'b']\nresolver = '3'\n",
    );
    project.write(
        "a/Cargo.toml",
        "[package]\nname = 'a'\nedition = '2024'\n[features]\nmore = []\n",
    );
    project.write(
        "b/Cargo.toml",
        "[package]\nname = 'b'\nedition = '2021'\n[dependencies]\na.path = '../a'\n",
    );
    project.write(
        "a/src/lib.rs",
        "#![deny(warnings)]
/// ```
/// assert_eq!(a::double(7), 14);
/// ```
pub const fn double(x: u32) -> u32 {
    if x > 5 {
        return x * 3;
    }
    x * 2
}
#[cfg(feature = \"more\")]
#[test]
fn large() { assert_eq!(double(6), 12); }
#[test]
#[should_panic]
fn small() { assert_eq!(double(1), 3); }
",
    );
    project.write("b/src/lib.rs", "pub use a::double;\n");
    project.write(
        "b/tests/all.rs",
        "#[test]\nfn threads() { std::thread::spawn(|| assert!(b::double(9) == 18)).join().unwrap() }\n",
    );
    let answer = project
        .run(&[
            "run",
            "--format=json",
            "--",
            "cargo",
            "test",
            "--all-features",
        ])
        .exits(0)
        .json();
    assert_eq!(
        answer["failing"],
        json!([
            "a::a::large",
            "b::all::threads",
            "a::doc::a/src/lib.rs - double (line 2)"
        ])
    );
    let first = &answer["lines"][0];
    assert!(
        first["file"] == "a/src/lib.rs" && first["line"] == 7 && first["evidence"]["ef"] == 3,
        "{first}"
    );
    assert!(kinds(&first["reasons"]).contains(&"hint"), "{first}");
    project
        .run(&["run", "--", "cargo", "test", "--lib", "no_such_test"])
        .exits(4)
        .complains("ran no test");
}

/// The same sum stands once in a function, where a switch reaches it, and once in a constant, where only an edit does.
#[test]
fn switched_and_edited_mutants_give_the_same_verdicts() {
    let project = Project::new();
    project.write(
        "Cargo.toml",
        "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n",
    );
    let effects = |code: &str| {
        let tests = "#[test]\nfn a() { assert_eq!(size(), 6); }\n#[test]\nfn b() { assert!(size() > 4); }\n";
        project
            .write("src/lib.rs", format!("{code}{tests}"))
            .run(&["run", "--by=muse"])
            .exits(0);
        let explained = project
            .run(&["explain", "src/lib.rs:2", "--format=json"])
            .json();
        let mutants = explained["lines"][0]["mutants"].as_array().unwrap().iter();
        let mut effects: Vec<_> = (mutants.filter(|mutant| mutant["operator"] == "constant"))
            .map(|mutant| {
                (
                    mutant["diff"]
                        .as_str()
                        .unwrap()
                        .rsplit("= ")
                        .next()
                        .unwrap()
                        .to_owned(),
                    mutant["effects"].to_string(),
                )
            })
            .collect();
        effects.sort();
        effects
    };
    let switched = effects("pub fn size() -> i32 {\n    let size = 2 + 3;\n    size\n}\n");
    assert_eq!(switched.len(), 6);
    assert_eq!(
        switched,
        effects("\nconst SIZE: i32 = 2 + 3;\npub fn size() -> i32 {\n    SIZE\n}\n")
    );
}

#[test]
fn a_check_in_a_helper_that_blames_its_caller_still_gets_mutants() {
    let project = Project::new();
    project.write(
        "Cargo.toml",
        "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n",
    );
    project.write(
        "src/lib.rs",
        "pub fn less_two(x: u32) -> u32 {\n    x + 2\n}\n",
    );
    project.write(
        "tests/all.rs",
        "#[track_caller]
fn check(x: u32, expected: u32) {
    assert_eq!(a::less_two(x), expected);
}
#[test]
fn five() {
    check(5, 3);
}
",
    );
    let answer = project.run(&["run", "--format=json"]).exits(0).json();
    assert_eq!(answer["warnings"], json!([]));
    assert!(
        kinds(&answer["lines"][0]["reasons"]).contains(&"hint"),
        "{answer}"
    );
}

#[test]
fn crashes_and_a_deadlock_among_other_threads_cost_only_their_own_tests() {
    let project = library(
        "pub fn read(address: usize) -> u8 {
    unsafe { (address as *const u8).read_volatile() }
}
pub fn deep(n: u64) -> u64 {
    std::hint::black_box(deep(n + 1)) + 1
}
pub fn stuck() {
    let (_sender, receiver) = std::sync::mpsc::channel::<()>();
    let _ = receiver.recv();
}
#[test] fn a_slow() { std::thread::sleep(std::time::Duration::from_millis(300)) }
#[test] fn b_reads() { read(8); }
#[test] fn c_fails() { assert_eq!(1, 2) }
#[test] fn d_overflows() { deep(0); }
#[test] fn e_waits() { stuck() }
#[test] fn f_passes() {}
",
    );
    let answer = ranked(
        &project,
        "--timeout=2 -- cargo test --lib -- --test-threads=3",
    );
    let failing = ["b_reads", "c_fails", "d_overflows", "e_waits"];
    assert_eq!(
        answer["failing"],
        json!(failing.map(|name| format!("a::a::{name}")))
    );
    assert_eq!(answer["tests"]["passed"], 2);
    for line in [2, 9] {
        assert_eq!(evidence(&answer, line, "ef"), 1.0);
        assert!(evidence(&answer, line, "frame") > 0.0, "{line}: {answer}");
    }
    assert_eq!(evidence(&answer, 5, "ef"), 1.0);
}

#[test]
fn what_a_static_memoizes_and_what_a_child_runs_is_credited_to_each_test() {
    let project = library(
        "pub static BASE: std::sync::LazyLock<u32> = std::sync::LazyLock::new(base);
fn base() -> u32 {
    7
}
",
    );
    project.write("src/main.rs", "fn main() { print!(\"{}\", *a::BASE) }\n");
    project.write(
        "tests/all.rs",
        "#[test] fn first() { assert!(*a::BASE > 0) }
#[test] fn second() { assert!(*a::BASE > 1) }
#[test] fn third() {
    let output = std::process::Command::new(env!(\"CARGO_BIN_EXE_a\")).output().unwrap();
    assert_eq!(output.stdout, b\"8\");
}
",
    );
    let answer = ranked(&project, "-- cargo test --test all");
    assert_eq!(
        ["ef", "ep"].map(|name| evidence(&answer, 3, name)),
        [1.0, 2.0]
    );
}

#[test]
fn a_failure_that_needs_an_earlier_test_is_reported_and_gets_mutants() {
    let project = library(
        "use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
static CALLS: AtomicU32 = AtomicU32::new(0);
pub fn next() -> u32 {
    CALLS.fetch_add(1, SeqCst) + 1
}
#[test] fn a_asks() { next(); }
#[test] fn b_asks_again() { assert!(next() < 2) }
",
    );
    let words = "run --format=json -- cargo test --lib -- --test-threads=1";
    let answer = project
        .run(&Vec::from_iter(words.split(' ')))
        .exits(0)
        .json();
    assert_eq!(answer["failing"], json!(["a::a::b_asks_again"]));
    assert_eq!(kinds(&answer["warnings"]), ["order-dependent-test"]);
    let reasons = &line_of(&answer, 4).unwrap()["reasons"];
    assert!(kinds(reasons).contains(&"hint"), "{answer}");
}

#[test]
fn a_failure_that_only_probes_cause_is_set_aside() {
    let project = library(&format!(
        "{WRONG_HALF}#[test] fn halves() {{ assert_eq!(half(6), 3) }}
#[test] fn reads_itself() {{ assert_eq!(include_str!(\"lib.rs\").lines().nth(1), Some(\"    x / 3\")) }}
"
    ));
    let answer = ranked(&project, "-- cargo test --lib");
    assert_eq!(answer["failing"], json!(["a::a::halves"]));
    assert_eq!(kinds(&answer["warnings"]), ["probe-interference"]);
}

#[test]
fn each_kind_of_doctest_has_rustdocs_verdict() {
    let doctests = [
        ("", "assert_eq!(a::half(0), 0);"),
        ("should_panic", "assert_eq!(a::half(0), 1);"),
        ("should_panic", "assert_eq!(a::half(6), 2);"),
        ("no_run", "loop {}"),
        ("ignore", "nonsense"),
        ("compile_fail", "a::half(());"),
        ("compile_fail", "a::half(1);"),
        ("", "assert_eq!(a::half(6), 3);"),
    ];
    let comments = doctests.map(|(kind, code)| format!("/// ```{kind}\n/// {code}\n/// ```\n"));
    let project = library(&(comments.concat() + WRONG_HALF));
    for edition in ["2021", "2024"] {
        project.write("Cargo.toml", MANIFEST.replace("2021", edition));
        let answer = ranked(&project, "-- cargo test --doc");
        let id = |line| format!("a::doc::src/lib.rs - half (line {line})");
        assert_eq!(answer["failing"], json!([19, 22, 7].map(id)), "{edition}");
        let tests = &answer["tests"];
        assert!(tests["passed"] == 4 && tests["skipped"] == 1, "{tests}");
        assert_eq!(
            ["ef", "ep"].map(|name| evidence(&answer, 26, name)),
            [2.0, 2.0]
        );
        assert_eq!(answer["warnings"], json!([]));
    }
}

#[test]
fn the_configured_target_wrappers_and_runner_serve_mutants_too() {
    let project = library(&format!(
        "{WRONG_HALF}#[test] fn halves() {{ assert_eq!(half(6), 3) }}
#[test] fn is_set_up() {{ assert!(cfg!(outer) && cfg!(inner) && std::env::var(\"RUNNER\").is_ok() && half(0) == 0) }}
"
    ));
    project.script("tools/outer", "exec \"$@\" --cfg outer");
    project.script("tools/inner", "exec \"$@\" --cfg inner");
    project.script("tools/runner", "RUNNER=1 \"$@\"");
    project.write(
        ".cargo/config.toml",
        "[build]
target = 'host-tuple'
rustc-wrapper = 'tools/outer'
rustc-workspace-wrapper = 'tools/inner'
[target.'cfg(unix)']
runner = 'tools/runner'
",
    );
    let words = ["run", "--format=json", "--", "cargo", "test", "--lib"];
    let answer = project.run(&words).exits(0).json();
    assert_eq!(answer["failing"], json!(["a::a::halves"]));
    assert_eq!(answer["warnings"], json!([]));
    assert!(kinds(&answer["lines"][0]["reasons"]).contains(&"hint"));
}

#[test]
fn the_users_own_build_confirms_a_failure_and_is_left_as_it_was() {
    let project = library(&format!(
        "{WRONG_HALF}#[test] fn halves() {{ assert_eq!(half(6), 3) }}\n"
    ));
    let log = project.beside("compiled");
    let count = format!(
        "case \"$*\" in *lib.rs*) echo >> '{}';; esac",
        log.display()
    );
    project.script("count", &format!("{count}\nexec \"$@\""));
    project.write(".cargo/config.toml", "build.rustc-wrapper = './count'\n");
    let mut cargo = clean_command("cargo");
    Answer::of(cargo.args(["test", "--lib"]).current_dir(project.root())).exits(101);
    let before = times_below(project.root().join("target"));

    for _ in 0..2 {
        let answer = ranked(&project, "-- cargo test --lib");
        assert_eq!(answer["failing"], json!(["a::a::halves"]));
        // One compilation is the user's, and one has the probes.
        assert_eq!(std::fs::read(&log).unwrap().len(), 2);
    }
    assert_eq!(times_below(project.root().join("target")), before);
}

#[test]
fn an_edit_to_the_manifest_is_isolated_while_the_tests_keep_their_dependencies() {
    let project = library(
        "pub fn half(x: u32) -> u32 {
    if cfg!(feature = \"thirds\") { x / 3 } else { x / 2 }
}
#[test] fn halves() { assert_eq!(half(6), three::THREE) }
",
    );
    let manifest = format!("{MANIFEST}[features]\nthirds = []\n");
    project.write(".gitignore", "Cargo.lock\n");
    project.write("Cargo.toml", &manifest).commit();
    let today = "default = ['thirds']\n[dev-dependencies]\nthree.path = 'tests/three'\n";
    project.write("Cargo.toml", manifest + today);
    project.write("tests/three/Cargo.toml", "[package]\nname = 'three'\n");
    project.write("tests/three/src/lib.rs", "pub const THREE: u32 = 3;\n");
    for way in ["overlay", "copy"] {
        let mut isolate = project.command(&["isolate", "--good=HEAD", "--format=json", "--"]);
        isolate.args(["cargo", "test", "--lib"]);
        let answer = Answer::of(isolate.env("FAULTLOC_WORKSPACE", way))
            .exits(0)
            .json();
        assert_eq!(answer["changes"].as_array().unwrap().len(), 1, "{answer}");
        assert!(answer["patch"].as_str().unwrap().contains("default = "));
    }
}

#[test]
fn the_end_of_a_long_trace_outlives_an_abort() {
    let project = library(
        "pub fn total(count: u32) -> u32 {
    let mut sum = 0;
    for _ in 0..count {
        sum += 1;
    }
    if sum > 400_000 {
        std::process::abort();
    }
    sum
}
#[test] fn many() { total(500_000); }
",
    );
    let words = ["run", "--format=json", "--", "cargo", "test", "--lib"];
    project.run(&words).exits(0);
    let saved = faultloc_formats::saved::read(&project.root().join(".faultloc/run.db")).unwrap();
    let flips = saved.evidence.flips;
    let is_the_last = |text: &str| text == "sum > 400_000";
    assert!(
        flips.iter().any(|flip| is_the_last(&flip.condition.text)),
        "{flips:?}"
    );
}

#[test]
fn nextest_applies_its_own_filters_and_retries() {
    let Some(nextest) = provided("nextest/bin/cargo-nextest") else {
        return;
    };
    let project = library(&format!(
        "{WRONG_HALF}#[test] fn halves() {{ assert_eq!(half(6), 3) }}
#[test] fn left_out() {{ panic!() }}
#[test] fn second_time() {{ assert_eq!(std::env::var(\"NEXTEST_ATTEMPT\").unwrap(), \"2\") }}
"
    ));
    let options = "--retries=1 -E all()-test(left_out)";
    let answer = ranked(&project, &format!("-- {nextest} nextest run {options}"));
    assert_eq!(answer["failing"], json!(["a::a::halves"]));
    assert_eq!(answer["tests"]["passed"], 1);
    assert_eq!(answer["warnings"], json!([]));
}

#[test]
fn no_trial_finds_a_file_that_an_earlier_one_has_left() {
    let project = library("");
    let outside = project.beside("left");
    for place in ["left", outside.to_str().unwrap()] {
        // Only confined tests get another folder for temporary files than faultloc has.
        let test = format!(
            "#[test] fn halves() {{
    if std::env::temp_dir() != std::path::Path::new({:?}) {{
        assert!(!std::path::Path::new({place:?}).exists());
        let _ = std::fs::write({place:?}, \"\");
    }}
    assert_eq!(half(6), 3)
}}",
            project.beside("tmp")
        );
        project.write("src/lib.rs", format!("{WRONG_HALF}{test}"));
        let words = ["run", "--format=json", "--", "cargo", "test", "--lib"];
        let answer = project.run(&words).exits(0).json();
        assert!(
            kinds(&answer["lines"][0]["reasons"]).contains(&"hint"),
            "{answer}"
        );
        assert!(!project.root().join(place).exists());
    }
}
