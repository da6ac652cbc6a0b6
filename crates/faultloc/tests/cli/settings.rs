//! `faultloc.toml`, and the commands that describe faultloc itself.

use std::process::Command;

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{Answer, Project};

#[test]
fn a_teams_defaults_hold_until_an_option_says_otherwise() {
    let Some(project) = PythonProject::new(DOUBLE, DOUBLE_TESTS) else {
        return;
    };
    let settings = format!(
        "command = '{} -m pytest -k large'\ninclude = 'other.py'\nbudget = '20s'\n",
        project.python
    );
    project
        .write("faultloc.toml", settings)
        .write("other.py", "x = 1\n")
        .write("below/file", "");
    project
        .run(&["run", "--by=ochiai"])
        .exits(3)
        .complains("without executing");
    let answer = project
        .run(&[
            "-C",
            "below",
            "run",
            "--include=lib.py",
            "--by=ochiai",
            "--format=json",
        ])
        .exits(0)
        .json();
    assert!(
        answer["tests"]["passed"] == 0 && answer["tests"]["failed"] == 1,
        "{answer}"
    );
    project
        .write("faultloc.toml", "budgte = 3")
        .run(&["run"])
        .exits(1)
        .complains("faultloc.toml")
        .complains("`budget`");
    project
        .write("faultloc.toml", "budget = 'soon'")
        .run(&["run"])
        .exits(1)
        .complains("such as 30s");
}

#[test]
fn bash_completes_an_option_and_each_command_has_a_page() {
    let project = Project::new();
    project
        .run(&["completions", "bash", "-o", "script"])
        .exits(0);
    let complete = "source ./script; COMP_WORDS=(faultloc run --sha); COMP_CWORD=2; _faultloc faultloc --sha run; echo $COMPREPLY";
    Answer::of(
        Command::new("bash")
            .args(["-c", complete])
            .current_dir(project.root()),
    )
    .prints("--shard");
    project.run(&["manual"]).exits(0).prints(".TH faultloc 1");
    project.run(&["manual", "-o", "pages"]).exits(0);
    assert!(
        project
            .read("pages/faultloc-lab-eval.1")
            .contains(r"\-\-ties")
    );
}
