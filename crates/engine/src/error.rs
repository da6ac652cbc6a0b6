//! Why a session gave no result.

use faultloc_core::runner;
use faultloc_formats::ReadError;

pub type Result<T> = std::result::Result<T, Error>;

/// Each text names the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration asks for something that makes no sense.
    #[error("{0}")]
    Usage(String),
    /// No project with tests was found.
    #[error("{0}")]
    NoProject(String),
    /// The command ran no test.
    #[error("{0}")]
    NoTests(String),
    /// The build is broken, or the command does not start.
    #[error("{0}")]
    CannotRun(String),
    #[error("{0}; --unconfined runs changed code all the same")]
    CannotConfine(String),
    #[error("No test fails, so there is nothing to isolate.")]
    NothingToIsolate,
    #[error("Interrupted before there was a result.")]
    Interrupted,
    #[error("{0}")]
    FullDisk(String),
    /// Any other problem, such as a limit that was passed.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<runner::Error> for Error {
    fn from(error: runner::Error) -> Self {
        match error {
            runner::Error::CannotRun(text) | runner::Error::Rejected(text, _) => {
                Self::CannotRun(text)
            }
            runner::Error::CannotConfine(text) => Self::CannotConfine(text),
            runner::Error::Interrupted => Self::Interrupted,
            runner::Error::Io(error) => Self::Io(error),
        }
    }
}
