//! How a command ends: its status, its exit code, and the JSON object that stands in for a missing result.

use std::fmt;

use faultloc_core::runner;

use crate::options::{Common, Format};
use crate::terminal;

/// The version of the JSON that commands print. Later versions only add fields.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// There is a result, under this name in the JSON.
    Done(&'static str),
    Error,
    Usage,
    /// Nothing to locate, for the reason of this name.
    Nothing(&'static str),
    /// The tests could not be run, for the reason of this name.
    CannotTest(&'static str),
    /// Under `--exit-like-tests`.
    TestsFailed,
    Interrupted,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Done(name) | Self::Nothing(name) | Self::CannotTest(name) => name,
            Self::Error => "error",
            Self::Usage => "usage",
            Self::TestsFailed => "ranked",
            Self::Interrupted => "interrupted",
        }
    }

    fn exit_code(self) -> u8 {
        match self {
            Self::Done(_) => 0,
            Self::Error | Self::TestsFailed => 1,
            Self::Usage => 2,
            Self::Nothing(_) => 3,
            Self::CannotTest(_) => 4,
            Self::Interrupted => 128 + faultloc_exec::interrupted().unwrap_or(2) as u8,
        }
    }

    /// An error that ends the command with this status. The message names the cause and the next step.
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        Stop {
            status: self,
            message: message.into(),
        }
        .into()
    }
}

/// A runner's error, with the status that it deserves.
pub fn stop(error: runner::Error) -> anyhow::Error {
    match error {
        runner::Error::CannotRun(text) | runner::Error::Rejected(text, _) => {
            Status::CannotTest("cannot-run").because(text)
        }
        runner::Error::Interrupted => {
            Status::Interrupted.because("Interrupted before there was anything to rank.")
        }
        runner::Error::CannotConfine(why) => {
            anyhow::anyhow!("{why}; --unconfined runs changed code all the same")
        }
        other => other.into(),
    }
}

#[derive(Debug)]
struct Stop {
    status: Status,
    message: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}

/// The exit code. A command that returns a status has printed its result; for an error that is done here.
pub fn conclude(result: anyhow::Result<Status>, common: &Common) -> u8 {
    let status = result.unwrap_or_else(|error| {
        let status = error.downcast_ref::<Stop>().map_or(Status::Error, |stop| stop.status);
        let message = format!("{error:#}");
        terminal::complain(status, &message);
        if common.format == Format::Json {
            let complete = matches!(status, Status::Nothing(_));
            let object =
                serde_json::json!({"schema": SCHEMA, "status": status.name(), "complete": complete, "error": message});
            // The message is on standard error already.
            let _ = terminal::emit_json(common, &object);
        }
        status
    });
    if faultloc_exec::interrupted().is_some() {
        Status::Interrupted
    } else {
        status
    }
    .exit_code()
}
