//! The manual's `console` blocks, run as written in a copy of `examples/`. Each line shown must be printed.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::support::{Answer, Project, python, repository};

fn run_page(name: &str, python: &str) -> usize {
    let text = std::fs::read_to_string(repository().join(name)).unwrap();
    let blocks = text
        .split("```console\n")
        .skip(1)
        .filter_map(|rest| rest.split("```\n").next());
    let (commands, shown): (Vec<&str>, Vec<&str>) = blocks
        .flat_map(str::lines)
        .partition(|line| line.starts_with("$ "));
    let project = Project::new();
    faultloc_exec::copy_tree(
        &repository().join("examples"),
        &project.root().join("examples"),
    )
    .unwrap();
    let own = [env!("CARGO_BIN_EXE_faultloc"), python]
        .map(|program| Path::new(program).with_file_name(""));
    let others =
        Vec::<PathBuf>::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    let script = String::from_iter(commands.iter().map(|line| format!("{}\n", &line[2..])));
    let mut shell = Command::new("bash");
    shell
        .args(["-ec", &format!("exec 2>&1\n{script}")])
        .current_dir(project.root());
    shell.env(
        "PATH",
        std::env::join_paths(own.into_iter().chain(others)).unwrap(),
    );
    let printed = Answer::of(shell.env("FAULTLOC_CACHE", project.beside("cache")))
        .exits(0)
        .stdout;
    // Times and counts of work differ between machines.
    let varying = Regex::new(r"[\d.]+ (s|mutants|calls)\b|\d+%").unwrap();
    let printed = varying.replace_all(&printed, "");
    for line in shown.into_iter().filter(|line| line.trim() != "…") {
        assert!(
            printed.contains(varying.replace_all(line, "").as_ref()),
            "{name} shows {line:?}, but:\n{printed}"
        );
    }
    commands.len()
}

#[test]
fn the_examples_print_what_the_pages_show() {
    let Some(python) = python("python") else {
        return;
    };
    let pages = ["docs", "docs/commands"]
        .into_iter()
        .flat_map(|folder| repository().join(folder).read_dir().unwrap());
    let pages = pages
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    let commands: usize = pages
        .map(|path| run_page(path.to_str().unwrap(), &python))
        .sum();
    assert!(commands > 15 && run_page("README.md", &python) > 0);
}
