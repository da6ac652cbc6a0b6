//! Telling test code from product code by who imports it, where a file's name misleads.
//!
//! A fault in a file that is taken for test code is never found, so a file becomes test code only
//! on several signs at once.

mod imports;

use std::collections::BTreeMap;

use faultloc_core::SourceFile;
use rayon::prelude::*;

use self::imports::{Import, Modules};

/// Names for what tests share, without case and separators. `testing` is not among them, as many
/// libraries offer such a module to their users.
const HELPER_NAMES: [&str; 7] = [
    "testutil",
    "testutils",
    "testhelper",
    "testhelpers",
    "testsupport",
    "testcommon",
    "testfixtures",
];

/// How a line of a file that holds tests may start.
const SIGNS_OF_TESTS: [&str; 14] = [
    "import pytest",
    "from pytest",
    "import unittest",
    "from unittest",
    "describe(",
    "it(",
    "test(",
    "jest.",
    "#[test]",
    "#[cfg(test)]",
    "#![cfg(test)]",
    "TEST(",
    "TEST_F(",
    "TEST_CASE(",
];

/// Corrects `is_test`, which has been set from each file's path.
pub(crate) fn classify(files: &mut [SourceFile]) {
    let modules = Modules::new(files);
    let imports: Vec<Vec<Import>> = files
        .par_iter()
        .map(|file| modules.imported_by(file))
        .collect();
    mark_modules_for_tests(files, &imports);
    mark_helpers(files, &imports);
    unmark_imported(files, &imports);
}

/// Marks the Rust modules that are declared under `#[cfg(test)]`, and nowhere else.
fn mark_modules_for_tests(files: &mut [SourceFile], imports: &[Vec<Import>]) {
    let mut is_only_for_tests = BTreeMap::new();
    for import in imports.iter().flatten() {
        *is_only_for_tests.entry(import.file).or_insert(true) &= import.is_for_tests;
    }
    for (file, is_only_for_tests) in is_only_for_tests {
        files[file].is_test |= is_only_for_tests;
    }
}

/// Marks each helper that only tests import, unless it has tests of its own.
fn mark_helpers(files: &mut [SourceFile], imports: &[Vec<Import>]) {
    let mut helpers: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for file in files.iter().filter(|file| !file.is_test) {
        if let Some(helper) = helper_of(file) {
            helpers.entry(helper.to_owned()).or_default();
        }
    }
    for (helper, members) in &mut helpers {
        members.extend((0..files.len()).filter(|&file| is_within(&files[file].path, helper)));
    }
    for (helper, members) in helpers {
        let name = helper.rsplit('/').next().unwrap_or(&helper);
        let has_own_tests = files.iter().enumerate().any(|(position, file)| {
            let is_about_it = members.contains(&position) || file_name(&file.path).contains(name);
            file.is_test && is_about_it
        });
        let mut importers = Vec::new();
        for (importer, imported) in imports.iter().enumerate() {
            let uses_helper = imported.iter().any(|import| members.contains(&import.file));
            if uses_helper && !members.contains(&importer) {
                importers.push(importer);
            }
        }
        let is_for_tests =
            !importers.is_empty() && importers.iter().all(|&file| files[file].is_test);
        if is_for_tests && !has_own_tests {
            tracing::debug!("{helper} is test code, as only tests import it");
            for file in members {
                files[file].is_test = true;
            }
        }
    }
}

/// The folder, or the file without its extension, that looks like a helper and holds this file.
fn helper_of(file: &SourceFile) -> Option<&str> {
    let path = imports::without_extension(&file.path);
    let mut end = 0;
    for part in path.split('/') {
        end += part.len();
        let name = part.to_lowercase().replace(['_', '-'], "");
        if HELPER_NAMES.contains(&name.as_str()) {
            return Some(&path[..end]);
        }
        end += 1;
    }
    // Go's own package for tests marks a helper of any name.
    let mut lines = file.text.as_deref()?.lines().map(str::trim);
    if file.path.ends_with(".go")
        && lines.any(|line| matches!(line, "\"testing\"" | "import \"testing\""))
    {
        return path.rsplit_once('/').map(|(folder, _)| folder);
    }
    None
}

fn is_within(path: &str, helper: &str) -> bool {
    path.strip_prefix(helper)
        .is_some_and(|rest| rest.starts_with(['/', '.']))
}

/// Unmarks the files that are named like tests, hold none, and are imported by product code of
/// their own package. A script at the top that imports from `tests/` is not such code.
fn unmark_imported(files: &mut [SourceFile], imports: &[Vec<Import>]) {
    let mut importers: Vec<usize> = (0..files.len())
        .filter(|&file| !files[file].is_test)
        .collect();
    while let Some(importer) = importers.pop() {
        for import in &imports[importer] {
            let file = &files[import.file];
            if file.is_test
                && !import.is_for_tests
                && top_folder(&file.path) == top_folder(&files[importer].path)
                && !holds_tests(file)
            {
                tracing::debug!(
                    "{} is product code, as {} imports it",
                    file.path,
                    files[importer].path
                );
                files[import.file].is_test = false;
                importers.push(import.file);
            }
        }
    }
}

fn holds_tests(file: &SourceFile) -> bool {
    let text = file.text.as_deref().unwrap_or("");
    let has_line = |start: &str| {
        text.lines()
            .any(|line| line.trim_start().starts_with(start))
    };
    let has_python_test =
        text.contains("def test") && (has_line("assert ") || has_line("self.assert"));
    file_name(&file.path) == "conftest.py"
        || has_python_test
        || SIGNS_OF_TESTS.into_iter().any(has_line)
}

fn top_folder(path: &str) -> Option<&str> {
    path.split_once('/').map(|(top, _)| top)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use faultloc_syntax::languages;

    use super::*;

    /// The paths of those files that are test code.
    fn test_code(files: &[(&str, &str)]) -> Vec<String> {
        let source = |(path, text): &(&str, &str)| SourceFile {
            path: (*path).to_owned(),
            text: Some((*text).to_owned()),
            is_test: languages::of(path).unwrap().is_test_file(path),
        };
        let mut files: Vec<SourceFile> = files.iter().map(source).collect();
        classify(&mut files);
        files.retain(|file| file.is_test);
        files.into_iter().map(|file| file.path).collect()
    }

    #[test]
    fn what_product_code_imports_is_product_code() {
        let found = test_code(&[
            (
                "src/lab/report.py",
                "from . import (\n  tests,\n)\nimport lab.test.client",
            ),
            ("src/lab/tests.py", "def test_odd(n):\n  return n % 2"),
            ("src/lab/test/client.py", "from .cookies import jar"),
            ("src/lab/test/cookies.py", ""),
            ("web/app.ts", "import { run } from './ab-test.js';"),
            ("web/ab-test.ts", ""),
            ("src/lib.rs", "pub mod tests;"),
            ("src/tests.rs", "pub fn t() {}"),
            ("c/main.c", "#include \"self_test.h\""),
            ("c/self_test.h", ""),
        ]);
        assert_eq!(found, [""; 0]);
    }

    #[test]
    fn importing_does_not_make_tests_product_code() {
        let found = test_code(&[
            ("runtests.py", "from tests import helpers"),
            ("tests/helpers.py", ""),
            ("lab/__init__.py", "from . import tests"),
            ("lab/tests.py", "def test_a():\n  assert 1"),
            ("src/lib.rs", "#[cfg(test)]\nmod tests;"),
            ("src/tests.rs", ""),
        ]);
        assert_eq!(found, ["tests/helpers.py", "lab/tests.py", "src/tests.rs"]);
    }

    #[test]
    fn a_helper_that_only_tests_import_is_test_code() {
        let found = test_code(&[
            ("a_test.go", "import (\n\t\"example.com/a/check\"\n)"),
            ("check/check.go", "import \"testing\""),
            ("test_a.py", "from testutil.same import same"),
            ("testutil/same.py", ""),
            ("src/lib.rs", "#[cfg(test)]\nmod samples;\nmod real;"),
            ("src/samples.rs", ""),
            ("src/real.rs", ""),
        ]);
        let expected = [
            "a_test.go",
            "check/check.go",
            "test_a.py",
            "testutil/same.py",
            "src/samples.rs",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_helper_that_is_tested_or_used_by_the_product_is_ranked() {
        let found = test_code(&[
            ("a_test.go", "import \"example.com/a/suite\""),
            ("suite/suite.go", "import \"testing\""),
            ("suite/run_test.go", ""),
            ("test_a.py", "import testutil"),
            ("app.py", "import testutil"),
            ("testutil.py", ""),
        ]);
        assert_eq!(found, ["a_test.go", "suite/run_test.go", "test_a.py"]);
    }
}
