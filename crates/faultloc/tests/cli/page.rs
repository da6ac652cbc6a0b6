//! The HTML report in Chromium. `page.mjs` does what a reader would.

use std::process::Command;

use crate::reports::hostile;
use crate::support::{Answer, Project, has, provided, repository};

fn visit(project: &Project, scenario: &str) {
    let (true, Some(playwright)) = (
        has("chromium"),
        provided("node/node_modules/playwright-core"),
    ) else {
        return;
    };
    let mut node = Command::new("node");
    node.arg(repository().join("crates/faultloc/tests/cli/page.mjs"))
        .args([scenario, &playwright]);
    Answer::of(
        node.arg(which::which("chromium").unwrap())
            .arg(project.root().join("report.html")),
    )
    .exits(0);
}

#[test]
fn a_reader_finds_their_way_and_the_users_text_stays_text() {
    let Some(project) = hostile() else { return };
    project
        .run(&["rank", "--format=html", "-o", "report.html"])
        .exits(0);
    visit(&project, "hostile");
}

#[test]
fn a_file_of_a_hundred_thousand_statements_is_shown_a_window_at_a_time() {
    let (project, lines) = (Project::new(), 1..=100_000);
    project.write(
        "in/spectra",
        String::from_iter(lines.clone().map(|line| format!("a.B#{line}\n"))),
    );
    let passing = String::from_iter(lines.map(|line| if line == 77_777 { "0 " } else { "1 " }));
    project.write(
        "in/matrix",
        format!("{}-\n{passing}+\n", "1 ".repeat(100_000)),
    );
    project
        .run(&[
            "rank",
            "in",
            "--by=ochiai",
            "--format=html",
            "-o",
            "report.html",
        ])
        .exits(0);
    visit(&project, "large");
}
