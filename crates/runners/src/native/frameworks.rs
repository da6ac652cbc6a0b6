//! The test frameworks whose cases are tests of their own. Any other program is one test.

pub mod doctest;
pub mod googletest;

use std::io;
use std::path::Path;

use faultloc_core::Failure;
use faultloc_harness::CommandLine;

pub static ALL: &[&dyn TestFramework] = &[&googletest::GoogleTest, &doctest::Doctest];

pub trait TestFramework: Sync {
    fn name(&self) -> &'static str;

    /// The name and the text of a header that follows a file of tests, and reports cases through `listener.h`.
    fn listener(&self) -> (&'static str, &'static str);

    /// Whether a source file defines cases.
    fn is_in_source(&self, text: &[u8]) -> bool;

    fn is_in_program(&self, bytes: &[u8]) -> bool;

    /// Whether an argument chooses cases. A test of CTest's that has one is not split any further.
    fn is_selection(&self, argument: &str) -> bool;

    /// The arguments to add to a command so that it runs only these cases. It may write a file in `folder`.
    fn select(
        &self,
        cases: &Cases,
        command: &CommandLine,
        folder: &Path,
    ) -> io::Result<Vec<String>>;

    /// What a program has printed since its last case started.
    fn output_of_last_case<'a>(&self, output: &'a str) -> &'a str;

    /// The first check that failed, in the program's output or in the listener's report.
    fn failure(&self, output: &str) -> Option<Failure>;

    /// Whether a program that was to run one case has not run it.
    fn has_skipped(&self, output: &str) -> bool;
}

/// Some of a program's cases. Names are those of ids, without the name of CTest's test.
pub enum Cases<'a> {
    /// One case or one suite, by the selector that the listener gave it.
    One(&'a str),
    Some {
        /// Those whose names hold one of these texts, or with no text all.
        matching: Vec<&'a str>,
        /// But not these cases and suites.
        skipped: Vec<&'a str>,
    },
}

pub fn of_program(program: &Path) -> Option<&'static dyn TestFramework> {
    let bytes = program.is_file().then(|| std::fs::read(program))?.ok()?;
    if bytes.starts_with(b"#!") {
        return None;
    }
    let mut frameworks = ALL.iter().copied();
    frameworks.find(|framework| framework.is_in_program(&bytes))
}

pub fn of_source(text: &[u8]) -> Option<&'static dyn TestFramework> {
    let mut frameworks = ALL.iter().copied();
    frameworks.find(|framework| framework.is_in_source(text))
}

/// Whether a command already chooses among the cases of some framework.
pub fn has_selection(words: &[String]) -> bool {
    let is_selection = |word: &String| ALL.iter().any(|framework| framework.is_selection(word));
    words.iter().any(is_selection)
}
