//! A wrapper that is running, and the runners that it starts.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use faultloc_core::secrets::conceal_command;
use faultloc_core::text::as_typed;
use faultloc_exec::{Cancel, Launch, Status};
use faultloc_harness::CommandLine;
use faultloc_runners::{KINDS, WholeCommand};
use faultloc_sandbox::{Followed, Variables};

use crate::config::TestCommand;
use crate::error::{Error, Result};
use crate::events::Events;

/// They name descriptors that only make's own children have.
const JOB_SERVER: [&str; 3] = ["MAKEFLAGS", "MFLAGS", "CARGO_MAKEFLAGS"];
/// Our own settings, which hold although a wrapper may clear the environment.
const OWN_SETTINGS: [&str; 2] = ["FAULTLOC_CACHE", "FAULTLOC_WORKSPACE"];
const SET_USER_ID: u32 = 0o4000;

pub struct Steps<'a> {
    followed: Followed,
    /// Ends the wrapper, and what it leaves running.
    own: OwnToken,
    cancel: &'a Cancel,
    events: &'a dyn Events,
    command: CommandLine,
    typed: String,
    has_seen_runner: bool,
    /// Whether a runner is held back.
    holds_step: bool,
    was_refused: bool,
    privileged: Option<String>,
}

/// A runner that the wrapper is about to start.
pub struct Step {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub variables: Variables,
}

pub struct Ending {
    /// The wrapper's command, for messages.
    pub typed: String,
    /// Nothing if we have interfered, so that the status says nothing of the tests.
    pub status: Option<Status>,
    pub output: String,
    /// A program that it started, and that could not gain the rights which it is installed with.
    pub privileged: Option<String>,
    /// The wrapper as a test by itself, if it has started no runner and can be measured so.
    pub as_one_test: Option<TestCommand>,
}

/// A session ends every process of its token, so the wrapper has another.
struct OwnToken(Cancel);

impl Drop for OwnToken {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.end_strays();
    }
}

impl<'a> Steps<'a> {
    pub fn start(
        words: Vec<String>,
        folder: &Path,
        events: &'a dyn Events,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let typed = shown(&words, folder);
        let own = OwnToken(Cancel::new());
        let command = CommandLine::new(words, folder);
        let launch = Launch::new(command.to_command(), &own.0);
        let followed = Followed::start(launch, is_wanted).map_err(|why| {
            Error::Usage(format!(
                "faultloc cannot look for the tests inside `{typed}` here: {why}. Give the command that it runs, such as {}",
                crate::project::usual_commands()
            ))
        })?;
        Ok(Self {
            followed,
            own,
            cancel,
            events,
            command,
            typed,
            has_seen_runner: false,
            holds_step: false,
            was_refused: false,
            privileged: None,
        })
    }

    /// Lets the last runner start, and holds back the next. There is none once the wrapper has ended.
    pub fn next(&mut self) -> Option<Step> {
        self.events.progress(&format!("Running `{}`", self.typed));
        if self.cancel.is_cancelled() {
            self.refuse();
        }
        self.holds_step = false;
        while !self.followed.has_ended() {
            if self.cancel.is_cancelled() {
                self.own.0.cancel();
            }
            let Some(starting) = self.followed.hold_next() else {
                continue;
            };
            let words = starting.words;
            if needs_more_rights(Path::new(&words[0])) {
                self.privileged = Some(words[0].clone());
            } else if !self.cancel.is_cancelled() {
                self.holds_step = true;
                self.has_seen_runner = true;
                return Some(Step {
                    words,
                    folder: starting.folder,
                    variables: for_session(starting.variables),
                });
            }
        }
        None
    }

    /// Keeps the runner that is held back from starting.
    pub fn refuse(&mut self) {
        self.was_refused |= std::mem::take(&mut self.holds_step);
        self.followed.refuse();
    }

    /// Starts no more runners, but lets the wrapper take down what it has set up.
    pub fn abandon(mut self) -> Result<()> {
        self.refuse();
        self.finish().map(drop)
    }

    /// Lets the wrapper run to its end, and no further runner start.
    pub fn finish(mut self) -> Result<Ending> {
        while self.next().is_some() {
            self.refuse();
        }
        let finished = self.followed.finish().map_err(|error| {
            Error::CannotRun(format!(
                "cannot start `{}`: {error}. Check that it is installed and on the path",
                self.typed
            ))
        })?;
        let is_telling = !self.was_refused && finished.status != Status::Interrupted;
        let CommandLine { words, folder, .. } = self.command;
        let is_one_test = is_telling
            && !self.has_seen_runner
            && self.privileged.is_none()
            && WholeCommand.serves(&folder);
        Ok(Ending {
            as_one_test: is_one_test.then_some(TestCommand::Whole { words, folder }),
            typed: self.typed,
            status: is_telling.then_some(finished.status),
            output: finished.stdout + &finished.stderr,
            privileged: self.privileged,
        })
    }
}

impl Step {
    pub fn shown(&self) -> String {
        let mut words = self.words.clone();
        words[0] = words[0].rsplit('/').next().unwrap_or_default().to_owned();
        shown(&words, &self.folder)
    }
}

/// A wrapper may put a secret into an argument.
fn shown(words: &[String], folder: &Path) -> String {
    // Go's patterns end in three dots.
    let is_path = |word: &str| folder.join(word.trim_end_matches("...")).exists();
    as_typed(&conceal_command(words, is_path))
}

fn is_wanted(words: &[String]) -> bool {
    needs_more_rights(Path::new(&words[0])) || KINDS.iter().any(|kind| kind.is_only_testing(words))
}

fn for_session(mut variables: Variables) -> Variables {
    variables.retain(|name, _| !JOB_SERVER.iter().any(|own| name == own));
    for name in OWN_SETTINGS {
        variables.extend(std::env::var_os(name).map(|value| (name.into(), value)));
    }
    variables
}

fn needs_more_rights(program: &Path) -> bool {
    let own_user = std::fs::metadata("/proc/self").map(|own| own.uid()).ok();
    let is_anothers = |user: u32| Some(user) != own_user;
    let metadata = program.metadata();
    metadata.is_ok_and(|file| file.mode() & SET_USER_ID != 0 && is_anothers(file.uid()))
}
