//! A throwaway project, and faultloc run inside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Project {
    home: tempfile::TempDir,
}

pub struct Answer {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        for folder in ["project", "tmp"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        Self { home }
    }

    /// A copy of a folder of the repository.
    pub fn copy_of(folder: &str) -> Self {
        let project = Self::new();
        faultloc_exec::copy_tree(&repository().join(folder), &project.root()).unwrap();
        project
    }

    pub fn root(&self) -> PathBuf {
        self.beside("project")
    }

    /// A path outside the project that goes with it. faultloc's scratch folders are in `tmp`.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.home.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn script(&self, path: &str, body: &str) -> &Self {
        // A shell writes it: a file that we held open could not be run while another test's fork shared it.
        self.write(&format!("{path}.text"), format!("#!/bin/sh\n{body}\n"));
        let install = format!("cat {path}.text > {path} && rm {path}.text && chmod +x {path}");
        Answer::of(
            Command::new("sh")
                .args(["-c", &install])
                .current_dir(self.root()),
        )
        .exits(0);
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = clean_command(env!("CARGO_BIN_EXE_faultloc"));
        command
            .args(args)
            .current_dir(self.root())
            .stdin(Stdio::null());
        command
            .env("TMPDIR", self.beside("tmp"))
            .env("FAULTLOC_CACHE", self.beside("cache"));
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(args)
            .current_dir(self.root());
        Answer::of(&mut git).exits(0).stdout
    }

    pub fn commit(&self) -> &Self {
        for args in [
            &["init", "-q"][..],
            &["add", "-A"],
            &["commit", "-qm", "Change"],
        ] {
            self.git(args);
        }
        self
    }

    pub fn run(&self, args: &[&str]) -> Answer {
        Answer::of(&mut self.command(args))
    }
}

impl Answer {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn complains(self, part: &str) -> Self {
        assert!(
            self.stderr.contains(part),
            "{part:?} is not in:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn prints(self, part: &str) -> Self {
        assert!(
            self.stdout.contains(part),
            "{part:?} is not in:\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

/// A command with only the variables that the conformance suite allows, and so none of cargo's.
pub fn clean_command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let allowed = include_str!("../../../../conformance/environment.txt");
    let is_allowed = |name: &str| {
        allowed.lines().any(|line| match line.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == line,
        })
    };
    let mut command = Command::new(program);
    command.env_clear();
    for (name, value) in std::env::vars_os() {
        if name.to_str().is_some_and(is_allowed) {
            command.env(name, value);
        }
    }
    command
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// Reports a test that can't run here: a named skip for a user, and a failure in CI.
pub fn skip(missing: &str) {
    use std::io::Write;
    assert!(std::env::var_os("CI").is_none(), "{missing} is missing");
    // Straight to the stream, which the harness does not capture.
    let line = format!(
        "skipped {}: {missing} is missing\n",
        std::thread::current().name().unwrap_or("")
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// The interpreter of one of the environments that `scripts/provision` makes.
pub fn python(environment: &str) -> Option<String> {
    provided(&format!("{environment}/bin/python"))
}

/// A path below `target/tools`.
pub fn provided(path: &str) -> Option<String> {
    let whole = repository().join("target/tools").join(path);
    if !whole.exists() {
        skip(&format!(
            "target/tools/{path}, which scripts/provision makes,"
        ));
    }
    whole.exists().then(|| whole.to_string_lossy().into_owned())
}

/// Polls, since what is waited for happens in other processes.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(
            start.elapsed().as_secs() < 120,
            "it never happened that {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

pub fn signal(process: &str, name: &str) -> bool {
    Command::new("kill")
        .args(["-s", name, process])
        .stderr(Stdio::null())
        .status()
        .unwrap()
        .success()
}

/// A process that has ended may wait long for its parent to notice.
pub fn is_running(process: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", process.trim()])
        .output()
        .unwrap()
        .stdout;
    !state.is_empty() && !state.trim_ascii_start().starts_with(b"Z")
}

/// The entry of `lines` that starts on a line.
pub fn line_of(answer: &Value, line: u64) -> Option<&Value> {
    answer["lines"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["line"] == line)
}

/// The `kind` of each object in a list.
pub fn kinds(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it["kind"].as_str().unwrap())
        .collect()
}

/// Whether a program is on the path. If it is not, the test is skipped by name.
pub fn has(program: &str) -> bool {
    which::which(program).inspect_err(|_| skip(program)).is_ok()
}
