//! One call of the user's script or command, on a candidate in a fresh folder.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use faultloc_exec::{Cancel, Finished, Launch, Scratch, check_room};
use faultloc_sandbox::failure_to_start;
use regex::Regex;

use super::Subject;
use super::error::{Error, Result, cannot};
use super::sandboxes::{Sandboxes, Trust, Wrapped};
use super::signature::Signature;
use crate::Input;

const PLACEHOLDER: &str = "{}";

pub struct Judge {
    pub program: PathBuf,
    arguments: Vec<OsString>,
    /// A script without a `#!` line is for the shell.
    needs_shell: bool,
    rule: Rule,
}

enum Rule {
    /// It runs in the candidate's folder, and exits 0 if that is interesting.
    Script,
    /// It runs in the user's folder, and must fail as it did on the original.
    Command {
        grep: Option<Regex>,
        wanted: Option<Signature>,
    },
}

/// All that one call is made with.
pub(super) struct Attempt<'a> {
    pub subject: &'a Subject,
    pub input: &'a Input,
    pub limit: Duration,
    pub variables: &'a [(&'a str, OsString)],
    pub sandboxes: Option<&'a Sandboxes>,
    pub trust: Trust,
    pub cancel: &'a Cancel,
}

/// A finished call. Its folder goes when it is dropped.
pub struct Call {
    pub finished: Finished,
    pub scratch: Scratch,
    pub(super) trust: Trust,
}

impl Call {
    /// Standard output, and then standard error.
    pub fn output(&self) -> String {
        format!("{}{}", self.finished.stdout, self.finished.stderr)
    }
}

impl Judge {
    /// A path or, as for Shrink Ray, a command line in one word.
    pub fn script(test: &Path) -> Result<Self> {
        let words = test
            .to_str()
            .filter(|_| !test.exists())
            .and_then(shlex::split)
            .filter(|words| words.len() > 1);
        let words = words.map_or_else(
            || vec![test.to_owned()],
            |words| words.into_iter().map(PathBuf::from).collect(),
        );
        // It will run in another folder.
        let anchored = |word: PathBuf| {
            if word.is_file() {
                std::path::absolute(&word).unwrap_or(word)
            } else {
                word
            }
        };
        let mut words = words.into_iter().map(anchored);
        let program = words.next().expect("there is a word");
        let needs_shell = first_line(&program)
            .is_some_and(|line| !line.starts_with("#!") && !line.contains('\0'));
        let this = Self {
            program,
            arguments: words.map(Into::into).collect(),
            needs_shell,
            rule: Rule::Script,
        };
        if needs_shell && which::which(&this.program).is_err() {
            return Err(this.cannot_start(&io::ErrorKind::PermissionDenied.into()));
        }
        Ok(this)
    }

    pub fn command(words: &[OsString], grep: Option<Regex>) -> Self {
        let rule = Rule::Command { grep, wanted: None };
        Self {
            program: words[0].clone().into(),
            arguments: words[1..].to_vec(),
            needs_shell: false,
            rule,
        }
    }

    pub fn is_script(&self) -> bool {
        matches!(self.rule, Rule::Script)
    }

    /// Whether it is told where the candidate is, and so needs no standard input.
    pub fn has_placeholder(&self) -> bool {
        self.words()
            .any(|word| word.to_string_lossy().contains(PLACEHOLDER))
    }

    fn words(&self) -> impl Iterator<Item = &OsStr> {
        [self.program.as_os_str()]
            .into_iter()
            .chain(self.arguments.iter().map(OsString::as_os_str))
    }

    pub(super) fn call(&self, attempt: &Attempt) -> Result<Call> {
        let Attempt { subject, input, .. } = attempt;
        let scratch = Scratch::new()?;
        let folder = scratch.folder("input")?;
        subject
            .lay_out(input, &folder)
            .map_err(cannot("write a candidate to", &folder))?;
        let paths: Vec<OsString> = subject
            .names()
            .map(|name| folder.join(name).into())
            .collect();
        let mut words: Vec<OsString> = Vec::from_iter(self.needs_shell.then(|| "sh".into()));
        for word in self.words() {
            match word
                .to_str()
                .filter(|word| !self.is_script() && word.contains(PLACEHOLDER))
            {
                Some(PLACEHOLDER) => words.extend_from_slice(&paths),
                Some(word) => words.push(
                    word.replace(PLACEHOLDER, &paths.join(" ".as_ref()).to_string_lossy())
                        .into(),
                ),
                None => words.push(word.into()),
            }
        }
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env("TMPDIR", scratch.folder("tmp")?)
            .envs(attempt.variables.iter().cloned());
        if self.is_script() {
            command
                .args(&paths)
                .current_dir(&folder)
                .env("PWD", &folder);
        }
        let wrapped = match attempt.sandboxes {
            Some(sandboxes) => sandboxes.wrap(command, scratch.path(), attempt.trust)?,
            None => Wrapped {
                command,
                _sandbox: None,
            },
        };
        let mut launch = Launch::new(wrapped.command, attempt.cancel);
        if subject.single().is_some() && (self.is_script() || !self.has_placeholder()) {
            launch = launch.input(File::open(&paths[0])?);
        }
        let child = launch.spawn().map_err(|error| self.cannot_start(&error))?;
        let finished = child.finish(Some(attempt.limit))?;
        // A test that could not write has given no verdict.
        check_room(scratch.path()).map_err(|error| {
            Error::Failed(format!(
                "the disk is full: {error}. Free some space, or set TMPDIR to another folder"
            ))
        })?;
        if let Some(error) =
            failure_to_start(&finished).filter(|_| attempt.trust == Trust::AsTheUser)
        {
            return Err(self.cannot_start(&error));
        }
        Ok(Call {
            finished,
            scratch,
            trust: attempt.trust,
        })
    }

    fn cannot_start(&self, error: &io::Error) -> Error {
        let advice = match (error.kind(), first_line(&self.program)) {
            (io::ErrorKind::PermissionDenied, Some(_)) => {
                "Make it executable with `chmod +x`, and check that the test comes before the input."
            }
            (io::ErrorKind::NotFound, Some(line)) if line.ends_with('\r') => {
                "Its lines end in CRLF; save it with Unix line ends."
            }
            (io::ErrorKind::NotFound, Some(_)) => {
                "Check that the interpreter in its first line is installed."
            }
            _ => "Check its name.",
        };
        Error::CannotRun(format!(
            "cannot run {}: {error}. {advice}",
            self.program.display()
        ))
    }

    /// Takes a call on the original as the failure to keep, if it is one and none is known yet.
    pub fn learn(&mut self, call: &Call) {
        if let Rule::Command {
            grep,
            wanted: wanted @ None,
        } = &mut self.rule
        {
            *wanted = Signature::of(&call.finished, call.scratch.path(), grep.as_ref());
        }
    }

    pub fn accepts(&self, call: &Call) -> bool {
        match &self.rule {
            Rule::Script => call.finished.status.success(),
            Rule::Command { grep, wanted } => {
                wanted.is_some()
                    && *wanted == Signature::of(&call.finished, call.scratch.path(), grep.as_ref())
            }
        }
    }

    pub fn signature(&self) -> Option<&Signature> {
        match &self.rule {
            Rule::Script => None,
            Rule::Command { wanted, .. } => wanted.as_ref(),
        }
    }

    /// Why a call on the original was not accepted, and what to do.
    pub fn explain(&self, call: &Call, subject: &Subject) -> Error {
        use faultloc_exec::Status::{Exited, TimedOut};
        let (status, names) = (
            call.finished.status,
            subject.names().map(|name| name.display().to_string()),
        );
        let cause = match (&self.rule, status) {
            (_, Exited(126 | 127)) => {
                let text = format!("the test could not run one of its commands ({status}). Use absolute paths in it.");
                return Error::CannotRun(text);
            }
            (Rule::Script, TimedOut) => "the test ran out of time on it. Allow more with --timeout".to_owned(),
            (Rule::Script, _) => format!(
                "the test ended with {status}, not 0. It runs in a fresh folder that holds only {}, so it must name \
                 other files by absolute paths",
                names.collect::<Vec<_>>().join(", ")
            ),
            (Rule::Command { grep: Some(grep), .. }, _) => format!("nothing that the command prints matches `{grep}`"),
            _ => "the command succeeds on it. If the fault shows in its output, name that with --grep".to_owned(),
        };
        Error::NotInteresting(cause)
    }
}

fn first_line(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(path)
        .ok()?
        .take(200)
        .read_to_end(&mut head)
        .ok()?;
    String::from_utf8_lossy(&head)
        .split('\n')
        .next()
        .map(str::to_owned)
}
