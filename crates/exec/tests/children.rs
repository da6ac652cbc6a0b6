//! Children and their tokens, with real processes.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use faultloc_exec::{Cancel, Launch, Status, is_alive};

fn shell(script: &str, cancel: &Cancel) -> Launch {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    Launch::new(command, cancel)
}

#[test]
fn a_token_ends_only_its_own_children() {
    let tokens = [Cancel::new(), Cancel::new()];
    let [mut first, mut second] = tokens
        .each_ref()
        .map(|cancel| shell("sleep 60", cancel).spawn().unwrap());
    tokens[0].cancel();
    assert_eq!(
        first.poll(Duration::MAX).unwrap(),
        Some(Status::Interrupted)
    );
    assert_eq!(second.poll(Duration::ZERO).unwrap(), None);
    assert!(!is_alive(first.id()) && is_alive(second.id()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_daemon_is_ended_by_the_token_that_started_it() {
    let cancel = Cancel::new();
    // The daemon says its id once it has left the process group.
    let script = "(setsid sh -c 'echo $$; while :; do sleep 1; done' 2>/dev/null &) | head -n 1";
    let finished = shell(script, &cancel).run(None).unwrap();
    let daemon = finished.stdout.trim().parse().unwrap();
    Cancel::new().end_strays();
    assert!(is_alive(daemon));
    cancel.end_strays();
    // A killed process loses its environment a moment before it has ended.
    let has_ended = |_| {
        std::thread::sleep(Duration::from_millis(10));
        !is_alive(daemon)
    };
    assert!((0..1000).any(has_ended));
}

#[test]
fn a_tee_keeps_all_that_the_capture_leaves_out() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["out", "err"].map(|name| folder.path().join(name));
    let [stdout, stderr] = paths.each_ref().map(|path| File::create(path).unwrap());
    let launch = shell("head -c 1000000 /dev/zero; echo last >&2", &Cancel::new());
    let finished = launch.tee(stdout, stderr).run(None).unwrap();
    assert!(finished.stdout.contains("bytes left out"));
    assert_eq!(
        paths.map(|path| path.metadata().unwrap().len()),
        [1_000_000, 5]
    );
}
