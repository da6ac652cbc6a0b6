//! Why a reduction gave no result.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

/// Each text names the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for makes no sense.
    #[error("{0}")]
    Usage(String),
    #[error("The input is empty, so there is nothing to remove.")]
    EmptyInput,
    /// The test does not accept the original.
    #[error("The input is not interesting: {0}.")]
    NotInteresting(String),
    #[error("the test ignores the candidate: an empty and an unrelated one do as well. {0}")]
    IgnoresInput(&'static str),
    #[error("{0}")]
    CannotRun(String),
    #[error("Interrupted before anything was changed.")]
    Interrupted,
    /// Any other problem, such as a limit that was passed.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// For `map_err`: a failure to do something to a file, as in `cannot("read", path)`.
pub(super) fn cannot(verb: &str, path: &std::path::Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Failed(format!("cannot {verb} {}: {error}", path.display()))
}
