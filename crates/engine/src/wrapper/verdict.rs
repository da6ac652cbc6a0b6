//! One run from those of a wrapper's runners, on which the wrapper's exit status has the last word.

use std::collections::HashSet;

use faultloc_core::runner::COMMAND_FAILURE;
use faultloc_core::text::{count, last_lines};
use faultloc_core::{Run, Test, TestId, Verdict, Warning, WarningKind};
use faultloc_harness::Record;

use super::steps::Ending;
use crate::error::{Error, Result};

const LINES_OF_OUTPUT: usize = 20;

/// Only the last of `runs` can have a failure. `unexamined` are the runners that came after it.
pub fn conclude(mut runs: Vec<Run>, unexamined: &[String], ending: &Ending) -> Result<Run> {
    let Some(mut run) = runs.pop() else {
        return Err(without_tests(ending));
    };
    for earlier in runs {
        add_verdicts(&mut run, earlier);
    }
    let failed = run.count(Verdict::fails);
    match ending.status {
        Some(status) if status.success() && failed > 0 => tolerate_failures(&mut run, ending),
        Some(status) if !status.success() && failed == 0 => {
            if ending.privileged.is_some() {
                return Err(without_tests(ending));
            }
            // A flaky test may have failed again, and is red already.
            if run.count(|verdict| verdict == Verdict::Flaky) == 0 {
                let output = last_lines(&ending.output, LINES_OF_OUTPUT);
                let message = format!("`{}` ended with {status}\n{output}", ending.typed);
                let failure = Record::new(COMMAND_FAILURE, Verdict::Failed, &message);
                run.tests.push(failure.test);
            }
        }
        _ => {}
    }
    if let Some(first) = unexamined.first() {
        let text = format!(
            "`{}` goes on to start {}, such as `{first}`. Their tests are looked at once these pass",
            ending.typed,
            count(unexamined.len(), "other runner")
        );
        run.warnings
            .push(Warning::new(WarningKind::TestsLeftOut, text));
    }
    Ok(run)
}

/// Why a wrapper has given nothing to locate.
pub fn without_tests(ending: &Ending) -> Error {
    let Ending { typed, .. } = ending;
    let others = crate::project::usual_commands();
    let output = last_lines(&ending.output, LINES_OF_OUTPUT);
    match (ending.status, &ending.privileged) {
        (None, _) => Error::Interrupted,
        (Some(status), Some(program)) if !status.success() => Error::CannotRun(format!(
            "`{typed}` starts {program}, which cannot gain its rights while faultloc follows it. Do that step \
             yourself, and give the command that runs the tests, such as {others}"
        )),
        (Some(status), _) if !status.success() => Error::CannotRun(format!(
            "`{typed}` ended with {status}, and started no test runner that faultloc knows:\n\n{output}\n\n\
             If it failed before its tests, mend that. If they are of another kind, run each with --each"
        )),
        (Some(_), _) => Error::NoTests(format!(
            "`{typed}` succeeds, and started no test runner that faultloc knows, such as {others}. Run other kinds of \
             test with --each, or rank another tool's coverage with `faultloc rank`"
        )),
    }
}

/// The earlier run may be of other code, so its coverage is left out.
fn add_verdicts(run: &mut Run, earlier: Run) {
    let known: HashSet<TestId> = run.tests.iter().map(|test| test.id.clone()).collect();
    for test in earlier.tests {
        if !known.contains(&test.id) {
            run.tests.push(Test {
                id: test.id,
                verdict: test.verdict,
                ..Test::default()
            });
        }
    }
}

fn tolerate_failures(run: &mut Run, ending: &Ending) {
    let text = format!(
        "`{}` succeeds, so the failure of {} is ignored",
        ending.typed,
        count(run.count(Verdict::fails), "test")
    );
    for test in run.tests.iter_mut().filter(|test| test.verdict.fails()) {
        test.verdict = Verdict::Ignored;
    }
    run.evidence = Default::default();
    run.warnings
        .push(Warning::new(WarningKind::FailureTolerated, text));
}
