//! The runner of one doctest.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use faultloc_exec::Status;
use faultloc_harness::CommandLine;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::process::{Echo, Processes};
use super::reporter::Reporter;
use super::{DOCTEST, mentions};
use crate::cargo::failure::{Ending, Origin};
use crate::cargo::settings::{Call, Settings};
use crate::cargo::{doctests, libtest};

/// Holds the [`Orders`] as JSON.
pub const ORDERS: &str = "FAULTLOC_CARGO_DOCTESTS";
/// A binary of merged doctests starts the program named here once for each of them.
const MERGED_PROGRAM: &str = "RUSTDOC_DOCTEST_BIN_PATH";
/// Names that binary, for the shim that it starts.
const MERGED_BINARY: &str = "FAULTLOC_CARGO_MERGED";

/// What the shim for rustdoc tells this one.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    /// Holds what rustdoc has printed so far.
    pub log: PathBuf,
    pub job: PathBuf,
    pub group: String,
    pub target: Option<String>,
    /// Whether to keep the binary and note the call, instead of running it.
    pub keeps: bool,
}

/// rustdoc starts it with a binary, and a binary of merged doctests starts it with nothing.
pub fn run(settings: &Settings, arguments: &[String]) -> io::Result<Status> {
    let orders: Orders = serde_json::from_str(&std::env::var(ORDERS).unwrap_or_default())?;
    let binary = match arguments.first() {
        Some(binary) if orders.keeps => keep(binary, &orders.job)?,
        Some(binary) => binary.clone(),
        None => std::env::var(MERGED_BINARY).map_err(io::Error::other)?,
    };
    let runner = settings.runner(orders.target.as_deref());
    let command = CommandLine::new(runner, Path::new(".")).arg(&binary);
    if !arguments.is_empty() && mentions(Path::new(&binary), &[MERGED_PROGRAM])? {
        let command = command.env(MERGED_PROGRAM, settings.cache.shim(DOCTEST));
        return Err(command.env(MERGED_BINARY, binary).to_command().exec());
    }

    let id = format!("{}::{}", orders.group, last_announced(&orders.log)?);
    if orders.keeps {
        let mut call = Call::here(&id, &command.words, settings)?;
        call.variables.remove(ORDERS);
        call.note(&orders.job)?;
        return Ok(Status::Exited(0));
    }
    let choice = Choice::read(&orders.job)?;
    if !choice.wants(&id) {
        return Ok(Status::Exited(0));
    }
    let mut reporter = Reporter::new(&orders.job)?;
    let processes = Processes::new()?;
    let test = reporter.open_test(&id)?;
    let command = if choice.is_measured {
        reporter.measuring(command)
    } else {
        command
    };
    let output = processes.run(&command, Echo::On, &mut |_| ())?;
    let ending = Ending {
        verdict: libtest::verdict_by_status(output.status),
        status: output.status,
        captured: "",
        stderr: &output.stderr,
        origin: Origin::Doctest,
    };
    reporter.end(test, ending.verdict, ending.failure(&settings.paths))?;
    Ok(output.status)
}

/// rustdoc removes a binary once it has run.
fn keep(binary: &str, folder: &Path) -> io::Result<String> {
    let kept = tempfile::tempdir_in(folder)?.keep().join("doctest");
    fs::copy(binary, &kept)?;
    Ok(kept.to_string_lossy().into_owned())
}

fn last_announced(log: &Path) -> io::Result<String> {
    let bytes = fs::read(log)?;
    let text = String::from_utf8_lossy(&bytes);
    match text.lines().next_back().and_then(doctests::announced) {
        Some((name, _)) => Ok(name.to_owned()),
        None => Err(io::Error::other("rustdoc has named no test")),
    }
}
