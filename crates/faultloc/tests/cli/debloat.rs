//! `faultloc debloat`, with the real compiler.

use std::process::Command;

use crate::support::{Answer, Project, has};

fn project(compiler: &str) -> Option<Project> {
    let project = Project::copy_of("samples/debloat");
    let build = format!("{compiler} -Werror=implicit-function-declaration -o tool tool.c");
    project.script(
        "wanted.sh",
        &format!("{build} && [ \"$(./tool sum 1 2)\" = 3 ]"),
    );
    project.script("more.sh", &format!("{build} && ! ./tool sum x"));
    has("gcc").then_some(project)
}

fn tool(project: &Project, words: &str) -> Answer {
    Answer::of(
        Command::new("sh")
            .args(["-c", &format!("gcc -o tool tool.c && ./tool {words}")])
            .current_dir(project.root()),
    )
}

#[test]
fn features_go_and_checks_stay_with_coverage_or_without() {
    let mut calls = Vec::new();
    for project in ["${CC:-gcc} $CFLAGS", "gcc"]
        .into_iter()
        .filter_map(project)
    {
        let answer = project
            .run(&[
                "debloat",
                "--format=json",
                "--validate=./more.sh",
                "./wanted.sh",
                "tool.c",
            ])
            .exits(0)
            .json();
        assert!(
            answer["validation"]["passed"] == true
                && answer["before"]["functions"] == 5
                && answer["after"]["functions"] == 3
        );
        let text = project.read("tool.c");
        assert!(
            text.contains("/* The wanted feature. */\nstatic long sum")
                && !text.contains("Never")
                && !text.contains("calls"),
            "{text}"
        );
        tool(&project, "sum 4 5 6").exits(0).prints("15");
        tool(&project, "sum 4 x").exits(2).complains("not a number");
        tool(&project, "product 4 5")
            .exits(1)
            .complains("main: this feature was removed");
        calls.push(answer["calls"].as_u64());
    }
    assert!(calls.is_sorted());
}

#[test]
fn aggressive_drops_the_checks_and_the_validation_says_so() {
    let Some(project) = project("$CC") else {
        return;
    };
    let mut command = project.command(&[
        "debloat",
        "--aggressive",
        "--diff",
        "--validate=./more.sh",
        "./wanted.sh",
        "tool.c",
    ]);
    let answer = Answer::of(command.env("CC", "gcc")).exits(0);
    answer
        .prints("Functions: from 5 to 2")
        .prints("FAILS the validation")
        .prints("-static void complain");
    tool(&project, "sum 1 2").exits(0).prints("3");
}
