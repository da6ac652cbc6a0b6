//! How the program ends: its error message, its debug log, and its exit code.

use std::path::PathBuf;

use faultloc_engine::Error as EngineError;
use faultloc_reduce::session::Error as ReductionError;

use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status, Stop};
use crate::terminal;

const CANNOT_RUN: Status = Status::CannotTest("cannot-run");

/// The exit code. A command that returns a status has printed its result; for an error that is
/// done here. `runs_tests` says whether the command is one that leaves a log.
pub fn conclude(result: anyhow::Result<Status>, runs_tests: bool, common: &Common) -> u8 {
    let status = match result {
        Ok(status) => {
            tracing::debug!("ended as {}", status.name());
            _ = common.log.save();
            status
        }
        Err(error) => report(&error, runs_tests, common),
    };
    match common.cancel.signal() {
        Some(signal) => 128 + signal as u8,
        None => status.exit_code(),
    }
}

fn report(error: &anyhow::Error, runs_tests: bool, common: &Common) -> Status {
    let status = status_of(error);
    let mut message = format!("{error:#}");
    tracing::debug!("ended as {}: {message}", status.name());
    let is_unexpected = status == Status::Error || status == CANNOT_RUN;
    if runs_tests && is_unexpected && !common.log.has_project() {
        common
            .log
            .belongs_to(&std::env::current_dir().unwrap_or(PathBuf::from(".")));
    }
    if let Ok(Some(log)) = common.log.save()
        && is_unexpected
    {
        message = format!("{}\nThe debug log is {}", message.trim_end(), log.display());
    }
    terminal::complain(status, &message);
    if common.format == Format::Json {
        let object = serde_json::json!({
            "schema": SCHEMA,
            "status": status.name(),
            "complete": matches!(status, Status::Nothing(_)),
            "error": message,
        });
        // The message is on standard error already.
        _ = terminal::emit_json(common, &object);
    }
    status
}

fn status_of(error: &anyhow::Error) -> Status {
    if let Some(stop) = error.downcast_ref::<Stop>() {
        return stop.status;
    }
    if let Some(error) = error.downcast_ref::<EngineError>() {
        return match error {
            EngineError::Usage(_) => Status::Usage,
            EngineError::NoProject(_) | EngineError::NoTests(_) => Status::CannotTest("no-tests"),
            EngineError::CannotRun(_) => CANNOT_RUN,
            EngineError::NothingToIsolate => Status::Nothing("no-failures"),
            EngineError::Interrupted => Status::Interrupted,
            _ => Status::Error,
        };
    }
    match error.downcast_ref::<ReductionError>() {
        Some(ReductionError::Usage(_)) => Status::Usage,
        Some(ReductionError::EmptyInput) => Status::Nothing("empty-input"),
        Some(ReductionError::NotInteresting(_)) => Status::Nothing("not-interesting"),
        Some(ReductionError::IgnoresInput(_)) => Status::CannotTest("test-ignores-input"),
        Some(ReductionError::CannotRun(_)) => CANNOT_RUN,
        Some(ReductionError::Interrupted) => Status::Interrupted,
        _ => Status::Error,
    }
}
