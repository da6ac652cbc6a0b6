//! Warning of code that is not ranked because its grammar could not read it.
//!
//! Macros give most C files small errors that cost no statement, so there is a warning only where
//! code was lost from a file that the failing tests may have run.

use std::collections::BTreeSet;

use faultloc_core::text::{count, identifiers};
use faultloc_core::{FileId, Program, Run, Warning, WarningKind};
use faultloc_syntax::descendants;

/// In C and C++, how many lines of statements must be lost before a macro is an unlikely cause.
const LEAST_LOST_IN_C: usize = 3;
const MOST_WARNINGS: usize = 3;

/// `flawed` are the files whose trees have errors.
pub(crate) fn warn(run: &mut Run, flawed: &[FileId]) {
    if flawed.is_empty() {
        return;
    }
    let reached = files_of_failures(run);
    let mut names = BTreeSet::new();
    for &file in &reached {
        names.extend(identifiers(
            run.program.file(file).text.as_deref().unwrap_or(""),
        ));
    }
    let mut warnings = Vec::new();
    for &file in flawed {
        let path = &run.program.file(file).path;
        // A file with no statement left has no coverage, so it counts if a reached one names it.
        let module = path
            .rsplit('/')
            .next()
            .and_then(|name| name.split('.').next());
        let is_named = module.is_some_and(|module| names.contains(module));
        let may_have_run = reached.contains(&file) || (is_named && !is_covered(run, file));
        if !may_have_run || warnings.len() == MOST_WARNINGS {
            continue;
        }
        let lost = lost_lines(&run.program, file);
        if let Some(first) = lost.first() {
            let text = format!(
                "{path}:{first} could not be parsed, which leaves {} of that file unranked",
                count(lost.len(), "line")
            );
            warnings.push(Warning::new(WarningKind::UnparsedFile, text));
        }
    }
    run.warnings.extend(warnings);
}

/// The files that failing tests execute, stand in, or have in their traces.
fn files_of_failures(run: &Run) -> BTreeSet<FileId> {
    let program = &run.program;
    let mut files = BTreeSet::new();
    let mut paths = BTreeSet::new();
    for test in run.tests.iter().filter(|test| test.verdict.fails()) {
        files.extend(test.covered.iter().map(|id| program.element(id).file));
        paths.extend(test.id.file());
        if let Some(failure) = &test.failure {
            paths.extend(failure.frames.iter().map(|frame| frame.file.as_str()));
        }
    }
    files.extend(
        paths
            .into_iter()
            .filter_map(|path| program.file_named(path)),
    );
    files
}

fn is_covered(run: &Run, file: FileId) -> bool {
    let elements = run.program.elements_of(file);
    let mut tests = run.tests.iter();
    tests.any(|test| test.covered.range_cardinality(elements.clone()) > 0)
}

/// The lines of code inside the tree's errors that belong to no statement. None if they are few
/// enough to be macros.
fn lost_lines(program: &Program, file: FileId) -> BTreeSet<u32> {
    let Some(source) = faultloc_syntax::parse(program.file(file)) else {
        return BTreeSet::new();
    };
    let mut lost = BTreeSet::new();
    for node in descendants(source.code(), |node| node.has_error() && !node.is_error()) {
        if node.is_error() {
            lost.extend(node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1);
        }
    }
    for element in program.elements_of(file).map(|id| program.element(id)) {
        for line in element.line..=element.end_line {
            lost.remove(&line);
        }
    }
    let is_c = matches!(source.language.name(), "C" | "C++");
    let lines: Vec<&str> = source.text.lines().map(str::trim).collect();
    lost.retain(|&line| {
        let text = lines.get(line as usize - 1).unwrap_or(&"");
        text.contains(char::is_alphanumeric) && (!is_c || text.ends_with(';'))
    });
    if is_c && lost.len() < LEAST_LOST_IN_C {
        lost.clear();
    }
    lost
}

#[cfg(test)]
mod tests {
    use faultloc_core::{SourceFile, Test, Verdict};

    use super::*;

    /// The warnings when one test executes the whole of a file.
    fn warnings(path: &str, text: &str, verdict: Verdict) -> Vec<Warning> {
        let (program, flawed) = faultloc_syntax::program(vec![SourceFile {
            path: path.to_owned(),
            text: Some(text.to_owned()),
            is_test: false,
        }]);
        assert_eq!(flawed.len(), 1);
        let test = Test {
            verdict,
            covered: program.elements_of(0).collect(),
            ..Test::default()
        };
        let mut run = Run {
            program,
            tests: vec![test],
            ..Run::default()
        };
        warn(&mut run, &[0]);
        run.warnings
    }

    #[test]
    fn lost_code_is_named_only_if_a_failing_test_may_have_run_it() {
        let text = "function a() {\n  return 1;\n}\n\n) ) else ) )\n";
        let found = warnings("a.js", text, Verdict::Failed);
        assert!(
            found[0].text.starts_with("a.js:5 could not be parsed"),
            "{found:?}"
        );
        assert_eq!(warnings("a.js", text, Verdict::Passed), []);
    }

    #[test]
    fn what_the_outline_sees_through_is_not_lost() {
        let members = "  int(CALL *each)(int);\n".repeat(5);
        let text =
            format!("struct s {{\n{members}}};\nint a(void) {{\n  EACH(x, int *) {{ b(); }}\n}}\n");
        assert_eq!(warnings("a.c", &text, Verdict::Failed), []);
    }

    #[test]
    fn a_macro_in_c_is_no_cause_for_a_warning() {
        let text = "API int CALL a(void) {\n  EACH(x, int *) { b(); }\n  return 1;\n}\n";
        assert_eq!(warnings("a.c", text, Verdict::Failed), []);
    }
}
