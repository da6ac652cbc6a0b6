//! Stands in front of gcc or clang. It silences warnings, adds line numbers for backtraces, and caches objects.
//!
//! Probes compile without it too, unless a project's warnings reject them.

mod objects;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_exec::{Status, exit_as, run_in_foreground};
use faultloc_harness::protocol::JOB;

use self::objects::Entry;
pub use self::objects::prune;

pub const ROLE: &str = "--as-native-compiler";

/// The words that go before a compiler's command. `objects` is the folder of the cache.
pub fn launcher(objects: &Path) -> io::Result<Vec<String>> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let program = text(&std::env::current_exe()?);
    Ok(vec![program, ROLE.to_owned(), text(objects)])
}

/// `words` are the folder of the cache, and then the compiler's command.
pub fn stand_in(words: &[OsString]) -> ! {
    let [objects, program, arguments @ ..] = words else {
        exit_as(Status::Exited(2));
    };
    let mut command = Command::new(program);
    command.args(arguments);
    // A test that compiles something may be about the compiler's warnings.
    let result = if std::env::var_os(JOB).is_some() {
        run_in_foreground(&mut command)
    } else {
        compile(&mut command, objects.into())
    };
    exit_as(result.unwrap_or_else(|error| {
        eprintln!("cannot start {}: {error}", program.display());
        Status::Exited(127)
    }))
}

fn compile(command: &mut Command, objects: PathBuf) -> io::Result<Status> {
    let is_debug_level = |word: &&str| {
        let level = word.strip_prefix("-g");
        level.is_some_and(|level| level.len() <= 1 || level.starts_with("gdb"))
    };
    let words = command.get_args().filter_map(|word| word.to_str());
    let has_lines = words
        .filter(is_debug_level)
        .last()
        .is_some_and(|level| level != "-g0");
    if !has_lines {
        command.arg("-g1");
    }
    command.arg("-w");
    let is_clang = |program: &PathBuf| program.to_string_lossy().contains("clang");
    if programs_of(command).last().is_some_and(is_clang) {
        // Every rejected probe should be found by one build.
        command.arg("-ferror-limit=0");
    }

    let entry = Entry::of(command, objects);
    if entry.as_ref().is_some_and(Entry::restore) {
        return Ok(Status::Exited(0));
    }
    let status = run_in_foreground(command)?;
    if let Some(entry) = entry.filter(|_| status.success()) {
        entry.store();
    }
    Ok(status)
}

/// The real paths of the project's own launchers, if it has any, and then of the compiler.
fn programs_of(command: &Command) -> Vec<PathBuf> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let before_options = words.take_while(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let found = before_options.filter_map(|word| which::which(word).ok()?.canonicalize().ok());
    found.collect()
}
