//! A shim's events.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use faultloc_core::{Failure, Verdict};
use faultloc_harness::{CommandLine, protocol};

use crate::cargo::settings::{Backtraces, Call, with_backtraces};

/// The locator of a test that is a whole run of its binary. Other tests are found by their ids.
pub const WHOLE_BINARY: &str = "whole";

pub struct Reporter {
    job: PathBuf,
    events: fs_err::File,
    writer: String,
    opened: u64,
    /// The scope that tests are opened in.
    parent: u64,
}

/// An open test or group.
pub struct Scope {
    number: u64,
    started: Instant,
    paused: Option<Instant>,
}

impl Reporter {
    pub fn new(job: &Path) -> io::Result<Self> {
        let process = std::process::id().to_string();
        let events = job.join(protocol::EVENTS_FILE);
        let mut reporter = Self {
            job: job.to_owned(),
            events: fs_err::OpenOptions::new().append(true).open(events)?,
            // A long job may see a process's id again.
            writer: format!("{process}-{:x}", random_number()),
            opened: 0,
            parent: 0,
        };
        reporter.send(0, &["process", &process, "runner"])?;
        Ok(reporter)
    }

    /// Has the probes of a command's processes report to our running test, and its panics print their frames.
    pub fn measuring(&self, command: CommandLine) -> CommandLine {
        with_backtraces(command, Backtraces::On)
            .env(protocol::JOB, self.job.to_string_lossy())
            .env(protocol::OWNER, &self.writer)
    }

    pub fn launch(&mut self, call: &Call) -> io::Result<()> {
        let folder = call.folder.to_string_lossy();
        let mut fields = vec!["launch", &folder];
        fields.extend(call.words.iter().map(String::as_str));
        self.send(0, &fields)?;
        let variables = call.variables.iter();
        let settings: Vec<String> = variables
            .map(|(name, own)| format!("{name}={own}"))
            .collect();
        let mut fields = vec!["variables"];
        fields.extend(settings.iter().map(String::as_str));
        self.send(0, &fields)
    }

    /// Later tests are inside it.
    pub fn open_group(&mut self, name: &str) -> io::Result<Scope> {
        let group = self.open("group", name, WHOLE_BINARY)?;
        self.parent = group.number;
        Ok(group)
    }

    pub fn open_test(&mut self, id: &str) -> io::Result<Scope> {
        self.open("test", id, "")
    }

    pub fn open_whole_binary(&mut self, id: &str) -> io::Result<Scope> {
        self.open("test", id, WHOLE_BINARY)
    }

    fn open(&mut self, kind: &str, name: &str, locator: &str) -> io::Result<Scope> {
        self.opened += 1;
        self.send(
            self.opened,
            &[kind, &self.parent.to_string(), name, locator],
        )?;
        Ok(Scope {
            number: self.opened,
            started: Instant::now(),
            paused: None,
        })
    }

    /// For a test that is over, but whose failure cannot be described yet.
    pub fn pause(&mut self, scope: &mut Scope) -> io::Result<()> {
        scope.paused = Some(Instant::now());
        self.send(scope.number, &["pause"])
    }

    pub fn forget(&mut self, scope: Scope) -> io::Result<()> {
        self.send(scope.number, &["end", "unwanted"])
    }

    pub fn end(
        &mut self,
        scope: Scope,
        verdict: Verdict,
        failure: Option<Failure>,
    ) -> io::Result<()> {
        if let Some(failure) = failure {
            self.send(scope.number, &["error", &failure.message])?;
            for frame in &failure.frames {
                let line = frame.line.to_string();
                self.send(
                    scope.number,
                    &["frame", &frame.file, &line, &frame.function],
                )?;
            }
            if let Some((left, right)) = &failure.compared {
                self.send(scope.number, &["compared", left, right])?;
            }
        }
        let verdict = match verdict {
            Verdict::Passed => "passed",
            Verdict::Skipped => "skipped",
            Verdict::Crashed => "crashed",
            Verdict::TimedOut => "timed-out",
            Verdict::Failed | Verdict::Flaky | Verdict::Ignored => "failed",
        };
        let duration = scope.paused.unwrap_or_else(Instant::now) - scope.started;
        let seconds = duration.as_secs_f64().to_string();
        self.send(scope.number, &["end", verdict, &seconds])
    }

    fn send(&mut self, scope: u64, fields: &[&str]) -> io::Result<()> {
        let scope = scope.to_string();
        let line = protocol::line([self.writer.as_str(), &scope].iter().chain(fields));
        self.events.write_all(line.as_bytes())
    }
}

fn random_number() -> u32 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(()) as u32
}
