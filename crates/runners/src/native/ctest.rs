//! CTest: its command line, and the hook that puts the launcher in front of its tests.
//!
//! Fixtures, locks, regular expressions and limits all stay CTest's business, and its verdicts are the verdicts.

mod listing;
mod report;

use std::io;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use faultloc_harness::{CommandLine, Invocation, Start, Writes};
use fs_err as fs;

pub use self::listing::{ListedTest, list, with_fixtures};
pub use self::report::{Ended, read_report};
use super::cmake::{self, BuildTree};
use super::launcher::{self, Order};
use crate::Framework;

pub const CTEST: Framework = Framework {
    name: "CTest",
    oldest: "3.21",
};

pub const TEST_FILE: &str = "CTestTestfile.cmake";
const HOOK_FILE: &str = "faultloc-hook.cmake";
const CUSTOM_FILE: &str = "CTestCustom.cmake";
/// In a job's folder.
const ORDERS_FILE: &str = "tests.cmake";
const REPORT_FILE: &str = "report.xml";
/// CTest keeps only the start of a long output, and a crash is at its end.
const LONGEST_OUTPUT: usize = 16 << 20;

/// With these, ctest builds or submits by itself, from folders that we cannot know.
const REFUSED: [&str; 8] = [
    "-S",
    "-SP",
    "--script",
    "--script-new-process",
    "--build-and-test",
    "-D",
    "--dashboard",
    "--submit-index",
];
const ACTION: [&str; 2] = ["-T", "--test-action"];
/// These choose tests by their numbers, which change when others are left out.
const BY_NUMBER: [&str; 2] = ["-I", "--tests-information"];
const RERUN_FAILED: &str = "--rerun-failed";

/// Whether a job runs tests that have no order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Others {
    Kept,
    Omitted,
}

/// The folder whose tests the command runs.
pub fn test_folder(words: &[String], folder: &Path) -> Result<PathBuf> {
    let is_other_action = |pair: &&[String]| {
        ACTION.contains(&pair[0].as_str()) && !pair[1].eq_ignore_ascii_case("test")
    };
    let refused = words.iter().find(|word| REFUSED.contains(&word.as_str()));
    if let Some(option) = refused.or(words.windows(2).find(is_other_action).map(|pair| &pair[0])) {
        return Err(Error::CannotRun(format!(
            "with {option}, ctest does more than run tests. Give a command such as `ctest --test-dir build`"
        )));
    }
    match (value_of(words, "--test-dir"), value_of(words, "--preset")) {
        (Some(named), _) => Ok(folder.join(named)),
        (None, Some(preset)) => cmake::folder_of_test_preset(preset, folder),
        (None, None) => Ok(folder.to_owned()),
    }
}

pub fn is_parallel(command: &CommandLine) -> bool {
    let level = command.variable("CTEST_PARALLEL_LEVEL");
    let is_option = |word: &String| word.starts_with("-j") || word.starts_with("--parallel");
    command.words.iter().any(is_option) || level.is_some_and(|level| level != "1")
}

/// The user's command for the tests of `folder`, which is in the tree.
pub fn command(invocation: &Invocation, tree: &BuildTree, folder: &Path) -> CommandLine {
    let mut command = tree.move_command(invocation.command());
    set_option(&mut command, "--test-dir", &tree.seen(folder));
    command
}

/// Makes CTest read the hook first. CMake writes the file anew whenever it generates, so this follows each build.
pub fn install_hook(tree: &BuildTree, folder: &Path) -> io::Result<()> {
    let Some(tests) = tree.workspace.read(&folder.join(TEST_FILE)) else {
        return Ok(());
    };
    let hook = include_str!("../../probes/c/hook.cmake")
        .replace("@ROLE@", launcher::ROLE)
        .replace(
            "@LAUNCHER@",
            &quote(&std::env::current_exe()?.to_string_lossy()),
        );
    let hook_file = folder.join(HOOK_FILE);
    tree.workspace.put(&hook_file, Some(hook.as_bytes()))?;
    let line = format!(
        "include({})\n",
        quote(&tree.seen(&hook_file).to_string_lossy())
    );
    if tests.starts_with(line.as_bytes()) {
        return Ok(());
    }
    let hooked = [line.as_bytes(), &tests].concat();
    tree.workspace.put(&folder.join(TEST_FILE), Some(&hooked))
}

/// Gives the hook a job's orders, and completes the job's command.
pub fn prepare(
    command: &mut CommandLine,
    orders: &[Order],
    others: Others,
    start: &Start,
) -> io::Result<()> {
    let mut script = String::new();
    for order in orders {
        let variable = quote(&format!("faultloc_order_{}", order.name));
        script += &format!("set({variable} {})\n", quote(&order.to_json()));
    }
    if others == Others::Omitted {
        script += "set(faultloc_omits_others ON)\n";
        command.words.retain(|word| word != RERUN_FAILED);
        for option in BY_NUMBER.into_iter().chain(ACTION) {
            remove_option(command, option);
        }
    }
    fs::write(start.folder.join(ORDERS_FILE), script)?;
    if start.policy.writes == Writes::Refused {
        start_from(start.folder, command)?;
    }
    set_option(command, "--output-junit", &start.folder.join(REPORT_FILE));
    command.words.push("--test-output-size-failed".to_owned());
    command.words.push(LONGEST_OUTPUT.to_string());
    Ok(())
}

/// CTest must write its log where it starts. So it starts in a folder of ours, which has the real one below it.
fn start_from(own: &Path, command: &mut CommandLine) -> io::Result<()> {
    let real = value_of(&command.words, "--test-dir").unwrap_or_default();
    fs::write(own.join(TEST_FILE), format!("subdirs({})\n", quote(real)))?;
    let custom = quote(&format!("{real}/{CUSTOM_FILE}"));
    fs::write(
        own.join(CUSTOM_FILE),
        format!("include({custom} OPTIONAL)\n"),
    )?;
    set_option(command, "--test-dir", own);
    Ok(())
}

/// The last that is given, as `OPTION VALUE` or `OPTION=VALUE`.
fn value_of<'a>(words: &'a [String], option: &str) -> Option<&'a str> {
    let mut value = None;
    for (position, word) in words.iter().enumerate() {
        if word == option {
            value = words.get(position + 1).map(String::as_str);
        } else if let Some(rest) = word.strip_prefix(option) {
            value = rest.strip_prefix('=').or(value);
        }
    }
    value
}

fn remove_option(command: &mut CommandLine, option: &str) {
    let words = &mut command.words;
    words.retain(|word| !word.starts_with(&format!("{option}=")));
    while let Some(position) = words.iter().position(|word| word == option) {
        words.drain(position..words.len().min(position + 2));
    }
}

fn set_option(command: &mut CommandLine, option: &str, value: &Path) {
    remove_option(command, option);
    command.words.push(option.to_owned());
    command.words.push(value.to_string_lossy().into_owned());
}

/// One argument of a command of CMake's.
fn quote(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('$', "\\$");
    format!("\"{escaped}\"")
}
