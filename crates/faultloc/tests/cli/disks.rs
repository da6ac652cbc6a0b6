//! A full disk is an error that says so, and the next run works.

use std::process::Command;

use crate::python_project::{DOUBLE, DOUBLE_TESTS, PythonProject};
use crate::support::{Answer, clean_command, skip};

/// Fills the small disk from inside the run, if it is asked to.
const FILLING_TEST: &str = "def test_filler():
    if 'FILL' in os.environ:
        try:
            open(os.environ['FILL'], 'wb').write(bytes(8 << 20))
        except OSError:
            pass
";

fn can_mount() -> bool {
    let attempt = Command::new("unshare").args(["-rm", "true"]).status();
    let can = attempt.is_ok_and(|status| status.success());
    if !can {
        skip("a mount namespace");
    }
    can
}

/// Runs a shell script in which `$small` is a small disk, and `"$@"` runs faultloc.
fn on_small_disk(project: &PythonProject, size: &str, script: &str) -> Answer {
    let script =
        format!("small=$(mktemp -d); mount -t tmpfs -o size={size} small $small; {script}");
    let mut command = clean_command("unshare");
    command
        .args([
            "-rm",
            "sh",
            "-ec",
            &script,
            "sh",
            env!("CARGO_BIN_EXE_faultloc"),
        ])
        .args(["run", "--by=ochiai", "--", &project.python, "-m", "pytest"])
        .current_dir(project.root())
        .env("TMPDIR", project.beside("tmp"))
        .env("FAULTLOC_CACHE", project.beside("cache"));
    Answer::of(&mut command)
}

#[test]
fn a_disk_that_fills_during_the_tests_is_an_error_and_the_next_run_works() {
    let tests = format!("{FILLING_TEST}{DOUBLE_TESTS}");
    let Some(project) = PythonProject::new(DOUBLE, &tests).filter(|_| can_mount()) else {
        return;
    };
    for (prepare, name) in [
        ("export TMPDIR=$small", "temporary files"),
        ("export FAULTLOC_CACHE=$small", "the cache"),
        ("cp ./*.* $small; cd $small", "the project"),
    ] {
        let script = format!(
            r#"{prepare}
            FILL=$small/filler "$@" >&2 || echo "exit $?"
            rm $small/filler
            "$@""#
        );
        on_small_disk(&project, "4m", &script)
            .exits(0)
            .complains(&format!("the disk is full: no space is left for {name}"))
            .prints("exit 1")
            .prints("1. lib.py:3");
    }
}

#[test]
fn a_probe_or_a_save_that_has_no_room_is_an_error() {
    let long_ids = "@pytest.mark.parametrize('n', range(30), ids=lambda n: f'{n:020000}')
def test_long(n):
    assert double(1) == 2
";
    let tests = format!("{long_ids}{DOUBLE_TESTS}");
    let Some(project) = PythonProject::new(DOUBLE, &tests).filter(|_| can_mount()) else {
        return;
    };
    // The ids take 600 KB in the probe's events and in the saved run.
    for (size, step) in [
        ("1200k", r#"TMPDIR=$small "$@""#),
        (
            "4k",
            r#"ln -s $small saved; tool=$1; shift 2; $tool run --save=saved "$@""#,
        ),
    ] {
        on_small_disk(&project, size, step)
            .exits(1)
            .complains("disk is full");
    }
    assert!(!project.root().join(".faultloc/run.db").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_build_that_had_no_room_is_not_called_broken() {
    let project = crate::support::Project::new();
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n";
    let build = r#"fn main() { std::fs::write("/dev/full", "a").unwrap() }"#;
    project
        .write("Cargo.toml", manifest)
        .write("build.rs", build)
        .write("src/lib.rs", "");
    project.run(&["run"]).exits(1).complains("a disk is full");
}
