//! What rustdoc says of doctests, and their binaries for repeats and trials.
//!
//! The shim for rustdoc leaves its output in the job's folder, as `doctests/GROUP/SHARE`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use faultloc_core::{Verdict, Warning, WarningKind};
use faultloc_harness::{CommandLine, Record, Report, protocol};
use fs_err as fs;
use parking_lot::Mutex;

use super::builder::{Builder, Order};
use super::libtest;
use super::settings::{Call, Settings};
use super::shims::{self, Choice};

/// The doctests of one build that have been compiled so far, by their ids.
#[derive(Default)]
pub struct Doctests(Mutex<HashMap<String, Doctest>>);

#[derive(Clone)]
pub enum Doctest {
    /// It passes if it succeeds.
    Runs(Call),
    /// It passes if it fails.
    Panics(Call),
    /// It is ignored or only compiled, or it doesn't compile.
    Settled(Reported),
}

/// What rustdoc has said of one doctest.
#[derive(Clone)]
pub struct Reported {
    id: String,
    pub verdict: Verdict,
    pub message: String,
}

impl Doctests {
    pub fn get(&self, id: &str) -> Option<Doctest> {
        let built = self.0.lock();
        built.get(id).cloned()
    }

    /// Compiles those of one crate's doctests that are not compiled yet. `rustdoc` starts its shim for that crate.
    pub fn compile(
        &self,
        builder: &Builder,
        order: &Order,
        rustdoc: CommandLine,
        ids: &[&str],
    ) -> Result<()> {
        let mut built = self.0.lock();
        let missing = ids.iter().filter(|id| !built.contains_key(**id));
        let config: String = missing.map(|id| protocol::line(["only", id])).collect();
        if config.is_empty() {
            return Ok(());
        }
        let folder = builder.new_folder()?;
        fs::write(folder.join(protocol::CONFIG_FILE), config)?;
        let path = folder.to_string_lossy();
        let rustdoc = rustdoc.env(protocol::JOB, path).env(shims::KEEP, "1");
        let output = builder.run_step(&rustdoc, order, &folder)?;
        let results = reported_in(&folder);
        if results.is_empty() && !output.status.success() {
            let why = output.stderr.trim_end();
            let text = format!("rustdoc cannot build the doctests:\n\n{why}");
            return Err(Error::Rejected(text, Vec::new()));
        }
        let calls = Call::noted(&folder);
        for reported in results {
            let id = reported.id.clone();
            let doctest = match calls.iter().find(|call| call.id == id) {
                // The shim always succeeds, which fails a test that should panic.
                Some(call) if reported.verdict.fails() => Doctest::Panics(call.clone()),
                Some(call) => Doctest::Runs(call.clone()),
                None => Doctest::Settled(reported),
            };
            built.insert(id, doctest);
        }
        Ok(())
    }
}

pub fn logs_folder(job: &Path) -> PathBuf {
    job.join("doctests")
}

/// Gives doctests rustdoc's verdicts. The shim that ran them knew only how their processes ended.
pub fn add_verdicts(report: &mut Report, settings: &Settings) -> Result<()> {
    let results = reported_in(&report.folder);
    if results.is_empty() {
        return Ok(());
    }
    if !settings.has_runtool {
        let text = "doctests have verdicts but no coverage, which needs Rust 1.88 or later";
        let warning = Warning::new(WarningKind::DoctestsLeftOut, text);
        report.warnings.push(warning);
    }
    let choice = Choice::read(&report.folder)?;
    for reported in results {
        let mut records = report.records.iter_mut();
        match records.find(|record| record.test.id == *reported.id) {
            Some(record) if record.was_cut => {}
            Some(record) if record.test.verdict.fails() && reported.verdict.fails() => {}
            Some(record) => record.set_verdict(reported.verdict, &reported.message),
            None if choice.wants(&reported.id) => {
                let record = Record::new(reported.id, reported.verdict, &reported.message);
                report.records.push(record);
            }
            None => {}
        }
    }
    Ok(())
}

/// The name in `test src/lib.rs - f (line 3) - compile ... ok`, and the rest of the line.
pub fn announced(line: &str) -> Option<(&str, &str)> {
    libtest::announced(line, |name| name.ends_with(')') && name.contains("(line "))
}

fn reported_in(job: &Path) -> Vec<Reported> {
    let entries = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut results = Vec::new();
    for folder in entries(&logs_folder(job)) {
        let group = folder.file_name().to_string_lossy().into_owned();
        for log in entries(&folder.path()) {
            let bytes = fs::read(log.path()).unwrap_or_default();
            results.extend(reported(&group, &String::from_utf8_lossy(&bytes)));
        }
    }
    results
}

fn reported(group: &str, log: &str) -> Vec<Reported> {
    let mut results = Vec::new();
    for (name, rest) in log.lines().filter_map(announced) {
        let Some(verdict) = libtest::result(rest) else {
            continue;
        };
        let message = match verdict {
            Verdict::Failed => libtest::captured(log, name).trim(),
            _ => "",
        };
        results.push(Reported {
            id: format!("{group}::{name}"),
            verdict,
            message: message.to_owned(),
        });
    }
    results
}
