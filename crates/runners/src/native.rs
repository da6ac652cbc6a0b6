//! C and C++: the tests that CTest runs, and test programs by themselves, in projects that CMake builds.
//!
//! The language has [`probes`], [`compiler`], [`failure`] and [`backtrace`]. The build tool is [`cmake`]. [`ctest`]
//! starts tests through the [`launcher`], and each of the [`frameworks`] finds the cases inside one program.

mod backend;
mod backtrace;
mod cmake;
mod compiler;
mod ctest;
mod failure;
mod frameworks;
mod jobs;
mod launcher;
mod meson;
mod probes;
mod test_code;
mod verdicts;
mod whole;

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Capabilities, Capacity, Result};
use faultloc_exec::Cancel;
use faultloc_harness::{Backend, Invocation};
use faultloc_syntax::Language;
use faultloc_syntax::languages::c::{C, Cpp};

use self::cmake::{BuildFolder, unconfigured};
pub use self::whole::WholeCommand;
use crate::kind::{program_of, words};
use crate::{Framework, Kind};

const CAPABILITIES: Capabilities = Capabilities {
    trials: true,
    values: false,
    capacity: Capacity {
        headers: &HEADERS,
        ..Capacity::REWRITTEN
    },
};

/// The endings of the files that are compiled only as part of others.
const HEADERS: [&str; 11] = [
    ".h", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".inl", ".tpp", ".tcc", ".txx", ".inc",
];

pub struct CMakeTests;

impl Kind for CMakeTests {
    fn usual_command(&self) -> &'static str {
        "ctest --test-dir build"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&C, &Cpp]
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[
            ctest::CTEST,
            frameworks::googletest::GOOGLETEST,
            frameworks::doctest::DOCTEST,
        ]
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn recognizes(&self, words: &[String]) -> bool {
        let is_test_program = |first: &String| {
            first.contains('/') && frameworks::of_program(Path::new(first)).is_some()
        };
        is_ctest(words) || words.first().is_some_and(is_test_program)
    }

    /// A program is looked into only if CMake has built it, since a build starts thousands.
    fn is_only_testing(&self, words: &[String]) -> bool {
        let mut folders = Path::new(&words[0]).ancestors().skip(1);
        is_ctest(words)
            || (folders.any(|above| above.join(cmake::CACHE).exists()) && self.recognizes(words))
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let is_project = |folder: &Path| folder.join("CMakeLists.txt").exists();
        if !is_project(folder) || folder.parent().is_some_and(is_project) {
            return None;
        }
        Some(match cmake::name_of_build_folder(folder) {
            Some(name) => [words("ctest --test-dir"), vec![name]].concat(),
            None => words("ctest"),
        })
    }

    fn root(&self, words: &[String], folder: &Path, _cancel: &Cancel) -> Result<PathBuf> {
        if unconfigured::is_meant(words, folder) {
            return Ok(folder.to_owned());
        }
        let build = BuildFolder::around(&place_of_tests(words, folder)?)?;
        Ok(fs_err::canonicalize(build.source())?)
    }

    fn backend(&self, invocation: &Invocation) -> Result<Box<dyn Backend>> {
        if !unconfigured::is_meant(&invocation.words, &invocation.folder) {
            return Ok(Box::new(backend::CMakeBackend::new(invocation, None)?));
        }
        let (configured, cache) = unconfigured::configure(invocation)?;
        Ok(Box::new(backend::CMakeBackend::new(
            &configured,
            Some(cache),
        )?))
    }
}

/// Takes the place of a compiler or of a test, if this program was started as one.
pub fn stand_in() {
    let mut words = std::env::args_os().skip(1);
    let role = words.next().unwrap_or_default();
    if role == compiler::ROLE {
        compiler::stand_in(&Vec::from_iter(words));
    } else if role == launcher::ROLE {
        launcher::stand_in(&Vec::from_iter(words));
    }
}

fn is_ctest(words: &[String]) -> bool {
    program_of(words) == "ctest"
}

/// The folder whose tests ctest runs, or else the test program. It is absolute, and its folders have no links.
fn place_of_tests(words: &[String], folder: &Path) -> Result<PathBuf> {
    let place = if is_ctest(words) {
        ctest::test_folder(words, folder)?
    } else {
        folder.join(&words[0])
    };
    Ok(place.canonicalize().unwrap_or(place))
}
