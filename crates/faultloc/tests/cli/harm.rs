//! Whatever the tests and their mutants do, and however we end, nothing of the user's is harmed or left running.

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject, has_hint};
use crate::support::{Answer, eventually, is_running, kinds};

/// The values of `FAULTLOC_WORKSPACE`. Any but `copy` leaves the choice to faultloc.
const WAYS: [&str; 2] = ["", "copy"];

fn ranked_in(way: &str, project: &PythonProject, options: &[&str]) -> serde_json::Value {
    let mut command = project.pytest(&[&["run", "--format=json"], options].concat(), &[]);
    Answer::of(command.env("FAULTLOC_WORKSPACE", way))
        .exits(0)
        .json()
}

#[test]
fn tests_that_write_beside_their_code_are_run_against_mutants_in_a_workspace() {
    let code = "def save(x):\n    open('saved.txt', 'w').write(str(x + 3))\n";
    let tests = "def test_a():\n    save(1)\n    assert open('saved.txt').read() == '3'\n";
    let Some(project) = PythonProject::new(code, tests) else {
        return;
    };
    for way in WAYS {
        assert!(has_hint(&ranked_in(way, &project, &[]), 2), "{way}");
        assert_eq!(project.read("saved.txt"), "4");
    }
}

#[test]
fn each_trial_finds_what_the_start_up_wrote_and_nothing_that_an_earlier_trial_did() {
    let tests = "def test_a():\n    open('made/once', 'x')\n    assert double(7) == 14\n";
    let conftest = "import os, shutil
def pytest_unconfigure(): shutil.rmtree('made'); REMAKE
def pytest_configure(): os.makedirs('made', exist_ok=True)
";
    let Some(project) = PythonProject::new("def double(x):\n    return x * 3\n", tests) else {
        return;
    };
    // The folder is first made by each start, and then is there before it.
    for remake in ["", "os.mkdir('made')"] {
        project.write("conftest.py", conftest.replace("REMAKE", remake));
        for way in WAYS {
            let answer = ranked_in(way, &project, &["--by=muse"]);
            assert!(has_hint(&answer, 2), "{way}, {remake:?}: {answer}");
        }
    }
}

#[test]
fn an_editable_install_does_not_lead_a_mutant_in_a_copy_to_the_users_tree() {
    let code = "def save(x):\n    open(__file__ + '.txt', 'w').write(str(x + 3))\n";
    let tests = "import shop\ndef test_a():\n    shop.save(1)\n    assert open(shop.__file__ + '.txt').read() == '3'\n";
    let Some(project) = PythonProject::new("", tests) else {
        return;
    };
    project.write("src/shop.py", code);
    // This is what a `.pth` file of an editable install does.
    let site = project.beside("site");
    fs::create_dir(&site).unwrap();
    let source = project.root().join("src");
    fs::write(
        site.join("sitecustomize.py"),
        format!("import sys\nsys.path.append({source:?})\n"),
    )
    .unwrap();
    let mut command = project.pytest(&["run", "--format=json", "--unconfined"], &[]);
    command
        .env("PYTHONPATH", site)
        .env("FAULTLOC_WORKSPACE", "copy");
    assert!(has_hint(&Answer::of(&mut command).exits(0).json(), 2));
    assert_eq!(project.read("src/shop.py.txt"), "4");
}

#[test]
fn where_confinement_changes_the_verdicts_it_ranks_without_mutants_and_says_so() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let tests = format!(
        "import socket\ndef test_a():\n    socket.create_connection(('127.0.0.1', {port}))\n    assert double(7) == 14\n"
    );
    let Some(project) = PythonProject::new(DOUBLE, &tests) else {
        return;
    };
    let answer = project
        .attempt(&[], &[])
        .exits(0)
        .complains("--unconfined")
        .json();
    assert_eq!(kinds(&answer["warnings"]), ["evidence-missing"]);
}

#[test]
fn mutants_that_loop_or_allocate_without_end_are_stopped() {
    let code = "def fill(n):\n    items = []\n    while n > 0:\n        items.append('x' * 9999)\n        n -= 1\n    return len(items) + 1\n";
    let Some(project) = PythonProject::new(code, "def test_a(): assert fill(3) == 3\n") else {
        return;
    };
    assert_eq!(project.ranked(&["--by=muse"])["complete"], true);
}

/// The last test starts a grandchild that ignores polite signals, notes its id, and waits.
fn ended_by(name: &str) -> Option<(PythonProject, std::process::Output)> {
    let tests = format!(
        "{DOUBLE_TESTS}def test_waits():
    import subprocess
    subprocess.run(['sh', '-c', 'trap \"\" TERM INT; sleep 300 & echo $! > ../id.new; mv ../id.new ../id; wait'])
"
    );
    let project = PythonProject::new(DOUBLE, &tests)?;
    let child = project
        .pytest(&["run", "--format=json"], &[])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the test starts", || project.beside("id").exists());
    // Twice in a row, as `timeout` does it.
    let twice = format!(
        "kill -s {name} {0}; sleep 0.01; kill -s {name} {0} 2>/dev/null; true",
        child.id()
    );
    Answer::of(std::process::Command::new("sh").args(["-c", &twice])).exits(0);
    let output = child.wait_with_output().unwrap();
    let grandchild = fs::read_to_string(project.beside("id")).unwrap();
    eventually("the grandchild ends", || !is_running(&grandchild));
    eventually("the scratch folders go", || {
        fs::read_dir(project.beside("tmp"))
            .unwrap()
            .next()
            .is_none()
    });
    assert_eq!(project.read("lib.py"), DOUBLE);
    Some((project, output))
}

#[test]
fn an_interrupt_shows_and_saves_the_finished_work() {
    for (name, code) in [("INT", 130), ("TERM", 143)] {
        let Some((project, output)) = ended_by(name) else {
            return;
        };
        let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(
            output.status.code() == Some(code) && answer["complete"] == false,
            "{answer}"
        );
        assert_eq!(answer["lines"][0]["line"], 3);
        project.run(&["rank"]).exits(0).prints("lib.py:3");
    }
}

#[test]
fn nothing_outlives_a_kill() {
    assert!(
        ended_by("KILL")
            .is_none_or(|(project, _)| !project.root().join(".faultloc/run.db").exists())
    );
}
