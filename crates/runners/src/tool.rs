//! Asking a toolchain's program a question.

use std::process::Command;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Launch, Scratch, Status};

/// All that a tool prints. If it fails, the error is `failure` and the tool's own words.
pub fn ask(command: Command, failure: &str) -> Result<String> {
    let (program, scratch) = (
        command.get_program().to_string_lossy().into_owned(),
        Scratch::new()?,
    );
    let log = scratch.path().join("answer");
    let finished = Launch::new(command)
        .log(std::fs::File::create(&log)?)
        .run(None);
    let finished =
        finished.map_err(|error| Error::CannotRun(format!("cannot start {program}: {error}")))?;
    match finished.status {
        Status::Exited(0) => Ok(std::fs::read_to_string(log)?),
        Status::Interrupted => Err(Error::Interrupted),
        _ => Err(Error::CannotRun(format!(
            "{failure}:\n{}",
            finished.stderr.trim_end()
        ))),
    }
}
