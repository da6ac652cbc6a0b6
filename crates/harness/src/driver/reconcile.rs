//! The framework gives the verdicts, and the command's exit status has the last word.

use faultloc_core::runner::{COMMAND_FAILURE, Diagnostic, Error, Exit, Place, Result};
use faultloc_core::text::count;
use faultloc_core::{Frame, Program, Verdict, Warning, WarningKind};

use crate::supervisor::Results;
use crate::{Invocation, Record, TestKind, last_lines};

/// Makes the tests red if the command was, and green if it was.
pub fn with_exit_status(results: &mut Results, exit: Exit, invocation: &Invocation) {
    let failed = results.failed();
    match exit {
        // A command that finds no test to run may say so by its status.
        Exit::Red if failed == 0 && !results.records.is_empty() => {
            let message = format!(
                "{}\n{}",
                ending(results, invocation),
                last_lines(&results.output)
            );
            results
                .records
                .push(Record::new(COMMAND_FAILURE, Verdict::Failed, &message));
        }
        Exit::Green if failed > 0 => {
            let mut failing = results
                .records
                .iter_mut()
                .filter(|record| record.test.verdict.fails())
                .peekable();
            let first = failing
                .peek()
                .map(|record| record.test.id.clone())
                .unwrap_or_default();
            for record in failing {
                tracing::info!(
                    "{} is set aside: it fails, but the command succeeds",
                    record.test.id
                );
                record.test.verdict = Verdict::Ignored;
            }
            let text = format!(
                "`{}` succeeds, so it is not held against it that {} failed, such as {first}",
                invocation.command(),
                count(failed, "test")
            );
            results
                .warnings
                .push(Warning::new(WarningKind::FailureTolerated, text));
        }
        Exit::Red | Exit::Green | Exit::Unknown => {}
    }
}

/// A red command in which no test has run has nothing to locate.
pub fn check_that_tests_ran(
    results: &Results,
    program: &Program,
    invocation: &Invocation,
) -> Result<()> {
    if results.records.is_empty() && results.exit == Some(Exit::Red) && results.expected != Some(0)
    {
        let text = format!(
            "{} before it ran a test:\n\n{}\n\nMake that command work, or give another after `--`",
            ending(results, invocation),
            last_lines(&results.output)
        );
        return Err(Error::Rejected(text, Vec::new()));
    }
    check_that_tests_loaded(results, program)
}

/// Files of tests that cannot be loaded are failures like any other, unless they are all that there is and the
/// project's own code has no part in them.
pub fn check_that_tests_loaded(results: &Results, program: &Program) -> Result<()> {
    let is_own_code = |frame: &Frame| {
        program
            .file_named(&frame.file)
            .is_some_and(|file| !program.file(file).is_test)
    };
    let has_not_loaded = |record: &Record| {
        let frames = record
            .test
            .failure
            .iter()
            .flat_map(|failure| &failure.frames);
        record.kind == TestKind::Group
            && record.test.verdict == Verdict::Failed
            && record.test.covered.is_empty()
            && !frames.clone().any(is_own_code)
    };
    let Some(first) = results
        .records
        .first()
        .filter(|_| results.records.iter().all(has_not_loaded))
    else {
        return Ok(());
    };
    let failure = first.test.failure.clone().unwrap_or_default();
    let text = format!(
        "{} cannot be loaded: {}\nMend that, then try again",
        first.test.id, failure.message
    );
    let place = |frame: Frame| Place {
        file: frame.file,
        line: frame.line,
        bytes: None,
    };
    let places = failure.frames.into_iter().map(place).collect();
    Err(Error::Rejected(text, vec![Diagnostic { places }]))
}

fn ending(results: &Results, invocation: &Invocation) -> String {
    match results.failing_status {
        Some(status) => format!("`{}` ended with {status}", invocation.command()),
        None => format!("`{}` failed", invocation.command()),
    }
}
