//! This program, started by cargo, nextest or rustdoc through a link whose name says what it stands in for.
//!
//! Each shim starts what the user has configured in its place. Those for tests open and end the scopes, and a test's
//! process is their child.

mod binary;
mod choice;
mod compiler;
mod doctest;
mod harness;
mod process;
mod reporter;
mod rustdoc;

use std::io;
use std::path::{Path, PathBuf};

use faultloc_exec::{Status, exit_as};
use faultloc_harness::protocol;

pub use self::binary::verdict;
pub use self::choice::Choice;
pub use self::reporter::WHOLE_BINARY;
pub use self::rustdoc::{KEEP, harness_options};
use super::settings::Settings;

/// The wrapper of every compilation.
pub const RUSTC: &str = "faultloc-rustc";
/// The wrapper of the workspace's own crates, where they are compiled from the mirror.
pub const MIRROR: &str = "faultloc-mirror";
pub const RUSTDOC: &str = "faultloc-rustdoc";
/// The runner of test binaries.
pub const RUNNER: &str = "faultloc-runner";
/// The runner of doctests.
const DOCTEST: &str = "faultloc-doctest";
pub const NAMES: [&str; 5] = [RUSTC, MIRROR, RUSTDOC, RUNNER, DOCTEST];

/// If this program was started as a shim, the call does not return.
pub fn stand_in() {
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let words: Vec<String> = words.collect();
    if !words.first().is_some_and(|program| is_shim(program)) {
        return;
    }
    match run(&words) {
        Ok(status) => exit_as(status),
        Err(error) => {
            eprintln!("error: {}: {error}", words[0]);
            std::process::exit(1);
        }
    }
}

fn run(words: &[String]) -> io::Result<Status> {
    let settings = Settings::read()?;
    let arguments = &words[1..];
    match name_of(&words[0]) {
        RUSTC => compiler::run(&settings, arguments),
        MIRROR => compiler::run(&settings, words),
        RUSTDOC => rustdoc::run(&settings, arguments),
        DOCTEST => doctest::run(&settings, arguments),
        _ => binary::run(&settings, arguments),
    }
}

pub fn is_shim(program: &str) -> bool {
    NAMES.contains(&name_of(program))
}

fn name_of(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn folder_named_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from)
}

fn job_folder() -> io::Result<PathBuf> {
    folder_named_by(protocol::JOB).ok_or_else(|| io::Error::other("it runs outside a job"))
}

/// The value after an option of the compiler or of rustdoc.
fn value_after<'a>(words: &'a [String], option: &str) -> Option<&'a str> {
    let pair = words.windows(2).find(|pair| pair[0] == option)?;
    Some(&pair[1])
}

/// Whether a program has one of these texts in it. Its constants come long before its debug information.
pub fn mentions(program: &Path, texts: &[&str]) -> io::Result<bool> {
    use std::io::Read;
    const CHUNK: u64 = 1 << 20;
    let overlap = texts.iter().map(|text| text.len()).max().unwrap_or(0);
    let mut file = fs_err::File::open(program)?;
    let mut bytes = Vec::new();
    while (&mut file).take(CHUNK).read_to_end(&mut bytes)? > 0 {
        let is_there = |text: &&str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        if texts.iter().any(is_there) {
            return Ok(true);
        }
        bytes.drain(..bytes.len().saturating_sub(overlap));
    }
    Ok(false)
}
