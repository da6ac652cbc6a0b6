//! The test code that the build shows, whatever its files are called.
//!
//! A fault in test code is never found, and many test programs compile the product's files as their own. So of the
//! files that only test programs are built from, just those with `main` or with GoogleTest's cases count.
//! doctest's cases may stand in the product's files.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::cmake::{Target, Targets};
use super::ctest::ListedTest;
use super::frameworks::googletest::GoogleTest;
use super::frameworks::{self, TestFramework};

/// The files' paths from `root`.
pub fn find(targets: &Targets, tests: &[ListedTest], root: &Path) -> Vec<String> {
    let names = test_programs(targets, tests);
    let (programs, others): (Vec<&Target>, Vec<&Target>) = targets
        .0
        .iter()
        .partition(|target| names.contains(target.name.as_str()));
    let shared: HashSet<_> = others.iter().flat_map(|target| &target.sources).collect();
    let mut found = BTreeSet::new();
    for program in programs {
        // Without a library, the file with `main` may hold the code that is tested too.
        let uses_library = targets.uses_library(program);
        for source in program.sources.iter().filter(|own| !shared.contains(own)) {
            let text = std::fs::read(root.join(source)).unwrap_or_default();
            if GoogleTest.is_in_source(&text) || (uses_library && defines_main(&text)) {
                let inside = source.strip_prefix(root).unwrap_or(source);
                found.insert(inside.to_string_lossy().into_owned());
            }
        }
    }
    found.into_iter().collect()
}

/// The names of the programs that are tests by themselves. One that is installed, or that a test gives arguments of
/// its own, is a tool that is being tested.
fn test_programs<'a>(targets: &'a Targets, tests: &[ListedTest]) -> HashSet<&'a str> {
    let by_file_name = targets.by_file_name();
    let mut programs = HashSet::new();
    let mut tools = HashSet::new();
    for test in tests {
        let Some((program, arguments)) = test.words.split_first() else {
            continue;
        };
        let has_own_arguments = !arguments.is_empty()
            && test.framework.is_none()
            && !frameworks::has_selection(arguments);
        for target in targets.programs_called(program, &by_file_name) {
            if target.is_installed || has_own_arguments {
                tools.insert(target.name.as_str());
            } else {
                programs.insert(target.name.as_str());
            }
        }
    }
    &programs - &tools
}

fn defines_main(text: &[u8]) -> bool {
    static MAIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^(\s*(int|auto)\s+)?main\s*\(").expect("the pattern is valid")
    });
    MAIN.is_match(text)
}
