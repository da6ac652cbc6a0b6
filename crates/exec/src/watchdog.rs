//! A second process that tidies up when this one ends, however it ends.
//!
//! It is told of each process group and scratch folder through a pipe, and acts when the pipe closes. Children also
//! inherit a variable that is unique to the run, which finds those that left their group or were not yet announced.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, BufRead, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::child::{GRACE, is_alive};
use crate::marker::Marker;
use crate::signals::send;

const ROLE: &str = "--as-watchdog";

static MARKER: OnceLock<Marker> = OnceLock::new();
static WATCHDOG: Mutex<Option<Child>> = Mutex::new(None);

/// Dropping it ends whatever children are left, and waits for that.
pub struct Supervision(());

/// Call this first in `main`: the watchdog is this same program, and in that role the call does not return.
pub fn supervise() -> Supervision {
    if let [_, role, marker] = &std::env::args_os().collect::<Vec<_>>()[..]
        && role == ROLE
    {
        serve(&Marker(marker.to_string_lossy().into_owned()));
        std::process::exit(0);
    }
    MARKER.get_or_init(Marker::default);
    Supervision(())
}

impl Drop for Supervision {
    fn drop(&mut self) {
        if let Some(mut watchdog) = WATCHDOG.lock().take() {
            let _ = watchdog.stdin.as_mut().map(|pipe| pipe.write_all(b".\0"));
            let _ = watchdog.wait();
        }
    }
}

pub(crate) fn mark(command: &mut Command) -> io::Result<()> {
    start_watchdog()?;
    if let Some(marker) = MARKER.get() {
        marker.mark(command);
    }
    Ok(())
}

pub(crate) fn watch_group(id: u32, alive: bool) {
    tell(if alive { b'+' } else { b'-' }, id.to_string().as_bytes());
}

pub(crate) fn watch_path(path: &Path, alive: bool) -> io::Result<()> {
    start_watchdog()?;
    tell(if alive { b'>' } else { b'<' }, path.as_os_str().as_bytes());
    Ok(())
}

/// The first child or scratch folder does this by itself.
pub fn start_watchdog() -> io::Result<()> {
    let mut watchdog = WATCHDOG.lock();
    if let (None, Some(marker)) = (&*watchdog, MARKER.get()) {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([ROLE, &marker.0])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        *watchdog = Some(command.process_group(0).spawn()?);
    }
    Ok(())
}

fn tell(verb: u8, subject: &[u8]) {
    if let Some(pipe) = WATCHDOG
        .lock()
        .as_mut()
        .and_then(|watchdog| watchdog.stdin.as_mut())
    {
        // Without the watchdog a run still tidies up after itself, unless it is killed.
        let _ = pipe.write_all(&[&[verb], subject, &[0]].concat());
    }
}

/// The polite signal comes first, so that a sandbox can remove what its command has left in shared places.
fn end_groups(groups: &HashSet<i32>) {
    for group in groups {
        send(-group, libc::SIGTERM);
    }
    let deadline = Instant::now() + GRACE;
    while groups.iter().any(|&leader| is_alive(leader as u32)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    for group in groups {
        send(-group, libc::SIGKILL);
    }
}

fn serve(marker: &Marker) {
    let (mut groups, mut folders, mut orderly) = (HashSet::new(), HashSet::new(), false);
    for message in io::stdin().lock().split(0).map_while(Result::ok) {
        let Some((verb, subject)) = message.split_first() else {
            continue;
        };
        let group = || String::from_utf8_lossy(subject).parse::<i32>().unwrap_or(0);
        let folder = || PathBuf::from(OsStr::from_bytes(subject));
        match verb {
            b'+' => _ = groups.insert(group()),
            b'-' => _ = groups.remove(&group()),
            b'>' => _ = folders.insert(folder()),
            b'<' => _ = folders.remove(&folder()),
            _ => orderly = true,
        }
    }
    end_groups(&groups);
    if !orderly {
        // A child that was being started shows the marker only once it runs its own program.
        std::thread::sleep(Duration::from_millis(50));
    }
    marker.kill_all();
    for path in folders {
        if std::fs::remove_file(&path).is_err() {
            crate::files::remove_tree(&path);
        }
    }
}
