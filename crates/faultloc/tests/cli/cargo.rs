//! `cargo test`, beyond the scenarios that all runners share.

use serde_json::json;

use crate::support::{Project, kinds};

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
        let mut effects: Vec<_> = (mutants.filter(|it| it["operator"] == "constant"))
            .map(|it| {
                (
                    it["diff"]
                        .as_str()
                        .unwrap()
                        .rsplit("= ")
                        .next()
                        .unwrap()
                        .to_owned(),
                    it["effects"].to_string(),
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
