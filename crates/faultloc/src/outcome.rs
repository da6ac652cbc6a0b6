//! How a command ends: its status, and the exit code of that.

use std::fmt;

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

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done(_) => 0,
            Self::Error | Self::TestsFailed => 1,
            Self::Usage => 2,
            Self::Nothing(_) => 3,
            Self::CannotTest(_) => 4,
            Self::Interrupted => 130,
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

/// An error with a status of its own.
#[derive(Debug)]
pub struct Stop {
    pub status: Status,
    message: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}
