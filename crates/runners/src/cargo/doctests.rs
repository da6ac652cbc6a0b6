//! Doctests. Stable rustdoc neither keeps their binaries nor says which test a binary is, so it runs with one thread
//! and a shim for a runner. The shim keeps each binary under the name that rustdoc printed last.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use faultloc_core::Verdict;
use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Launch, Status, map_in_order};

use super::harness::{Options, captured};
use super::shim::{CALLS, Call, named_by};

/// Since edition 2024 most doctests share one binary, which starts the program named here once for each.
const MERGED_PROGRAM: &str = "RUSTDOC_DOCTEST_BIN_PATH";
const MERGED_BINARY: &str = "FAULTLOC_MERGED_DOCTESTS";
const LOG: &str = "log";

pub struct Doctests {
    /// rustdoc's arguments, without those for its harness.
    call: Call,
    options: Options,
    shim: PathBuf,
    built: Mutex<HashMap<String, Doctest>>,
}

#[derive(Clone)]
pub enum Doctest {
    Runs {
        call: Call,
        should_panic: bool,
    },
    /// It is ignored or only compiled, or it doesn't compile. With what rustdoc said of it.
    Settled(Verdict, String),
}

impl Doctests {
    pub fn new(mut call: Call, shim: PathBuf) -> Self {
        let (mut harness, mut words) = (Vec::new(), std::mem::take(&mut call.words).into_iter());
        call.words
            .push(std::env::var("RUSTDOC").unwrap_or_else(|_| "rustdoc".to_owned()));
        while let Some(word) = words.next() {
            match word.as_str() {
                "--test-args" => harness.extend(words.next()),
                "--test-runtool" | "--test-runtool-arg" | "--error-format" => _ = words.next(),
                _ if word.starts_with("--error-format=") || word.starts_with("--json=") => {}
                _ => call.words.push(word),
            }
        }
        let options = Options::parse(harness.iter().flat_map(|words| words.split_whitespace()));
        Self {
            call,
            options,
            shim,
            built: Mutex::default(),
        }
    }

    pub fn is_serial(&self) -> bool {
        self.options.is_serial(&self.call)
    }

    fn merges(&self) -> bool {
        let edition = self
            .call
            .words
            .iter()
            .find_map(|word| word.strip_prefix("--edition="));
        edition.is_some_and(|year| year >= "2024")
    }

    /// Builds them all, and gives their names. A name ends with a line's number, whose last digit shares them out.
    pub fn build(&self, folder: &Path, jobs: usize) -> Result<Vec<String>> {
        let count = if self.merges() { 1 } else { jobs.clamp(1, 10) };
        let share = |share: &usize| {
            let others = (0..10)
                .filter(|digit| digit % count != *share)
                .map(|digit| format!("--skip={digit})"));
            self.compile(folder, self.options.choosing.iter().cloned().chain(others))
        };
        let shares = map_in_order(&(0..count).collect::<Vec<_>>(), count, share);
        let found: HashMap<String, Doctest> = shares
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat()
            .into_iter()
            .collect();
        let mut names: Vec<String> = found.keys().cloned().collect();
        names.sort();
        *self.built.lock().unwrap_or_else(PoisonError::into_inner) = found;
        Ok(names)
    }

    /// One test, built if it is not yet. rustdoc splits filters at spaces, so it is picked by its line's number.
    pub fn get(&self, folder: &Path, name: &str) -> Result<Doctest> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if !built.contains_key(name) {
            let line = name.rsplit(' ').next().unwrap_or(name);
            let longer = (0..10).map(|digit| format!("--skip={digit}{line}"));
            built.extend(self.compile(
                folder,
                longer.chain([line.to_owned()]).filter(|_| !self.merges()),
            )?);
        }
        built
            .get(name)
            .cloned()
            .ok_or_else(|| Error::CannotRun(format!("rustdoc no longer finds the test {name}")))
    }

    fn compile(
        &self,
        folder: &Path,
        filters: impl Iterator<Item = String>,
    ) -> Result<Vec<(String, Doctest)>> {
        let folder = tempfile::tempdir_in(folder)?.keep();
        let mut rustdoc = self.call.command(self.call.words.len());
        // A doctest's binary is then a few kilobytes, and quicker to link.
        rustdoc
            .arg("-Cprefer-dynamic")
            .arg("--test-runtool")
            .arg(&self.shim);
        let own = ["--test-threads=1", "--color=never"].map(str::to_owned);
        for word in filters
            .chain(self.options.running.iter().cloned())
            .chain(own)
        {
            rustdoc.args(["--test-args", &word]);
        }
        rustdoc
            .env(CALLS, folder.join("calls"))
            .env("TMPDIR", &folder)
            .env_remove("RUST_TEST_NOCAPTURE");
        let finished = Launch::new(rustdoc)
            .log(File::create(folder.join(LOG))?)
            .run(None)?;
        let log = String::from_utf8_lossy(&fs::read(folder.join(LOG))?).into_owned();
        if finished.status == Status::Interrupted {
            return Err(Error::Interrupted);
        } else if !log.contains("test result: ") && !finished.status.success() {
            return Err(Error::CannotRun(format!(
                "rustdoc cannot build them:\n{}",
                finished.stderr.trim_end()
            )));
        }
        let mut calls: HashMap<String, Call> = Call::noted(&folder.join("calls"))
            .into_iter()
            .map(|call| (call.role.clone(), call))
            .collect();
        let results = log.lines().filter_map(announced).map(|(name, result)| {
            let doctest = match (calls.remove(name), result) {
                // The shim always succeeds, which fails a test that should panic.
                (Some(call), _) => Doctest::Runs {
                    call,
                    should_panic: result.starts_with("FAILED"),
                },
                (None, "ok") => Doctest::Settled(Verdict::Passed, String::new()),
                (None, "FAILED") => {
                    Doctest::Settled(Verdict::Failed, captured(&log, name).trim().to_owned())
                }
                (None, _) => Doctest::Settled(Verdict::Skipped, String::new()),
            };
            (name.to_owned(), doctest)
        });
        Ok(results.collect())
    }
}

/// The name and the result in `test src/lib.rs - f (line 3) - compile ... ok`.
fn announced(line: &str) -> Option<(&str, &str)> {
    let (title, result) = line.strip_prefix("test ")?.rsplit_once(" ... ")?;
    Some((&title[..=title.rfind(')')?], result))
}

/// The shim's part: rustdoc starts it with a binary, and a merged binary starts it with nothing.
pub fn keep(shim: &Path, words: &[OsString]) -> io::Result<i32> {
    let calls = named_by(CALLS)?;
    let binary = match words.first() {
        None => named_by(MERGED_BINARY)?,
        Some(built) => {
            let kept = tempfile::tempdir_in(calls.parent().unwrap_or(&calls))?
                .keep()
                .join("doctest");
            fs::copy(built, &kept)?;
            if memchr::memmem::find(&fs::read(&kept)?, MERGED_PROGRAM.as_bytes()).is_some() {
                let status = Command::new(&kept)
                    .env(MERGED_PROGRAM, shim)
                    .env(MERGED_BINARY, &kept)
                    .status()?;
                return Ok(status.code().unwrap_or(1));
            }
            kept
        }
    };
    let log = fs::read_to_string(calls.with_file_name(LOG))?;
    let (name, _) = log
        .lines()
        .last()
        .and_then(announced)
        .ok_or(io::Error::other("rustdoc named no test"))?;
    let mut call = Call::here(name, &[binary.into()])?;
    call.variables
        .retain(|(name, _)| ![CALLS, MERGED_PROGRAM, MERGED_BINARY].contains(&name.as_str()));
    call.note().map(|()| 0)
}
