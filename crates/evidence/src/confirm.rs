//! Repeats the failures without probes, and sets aside those that don't come back.

use std::time::Duration;

use faultloc_core::runner::{Result, Runner};
use faultloc_core::text::count;
use faultloc_core::{Run, Test, TestIndex, Verdict, Warning, WarningKind};

/// Past this many failures, a flaky one among them changes little.
const MOST_REPEATED: usize = 100;
/// A failing test that takes longer is repeated once, and a quicker one twice.
const QUICK: Duration = Duration::from_millis(250);

pub fn confirm(runner: &mut dyn Runner, run: &mut Run) -> Result<()> {
    // A second hang would cost as much as the first.
    let mut failing: Vec<TestIndex> = run
        .failing()
        .into_iter()
        .filter(|&it| run.test(it).verdict != Verdict::TimedOut)
        .collect();
    failing.truncate(MOST_REPEATED);
    let mut unsteady = passing_among(runner, run, &failing)?;
    failing.retain(|test| !unsteady.contains(test) && run.test(*test).duration < QUICK);
    let late = passing_among(runner, run, &failing)?;

    // A test that always passes alone may need those before it in order to fail.
    let mut dependent = passing_among(runner, run, &unsteady)?;
    dependent = passing_among(runner, run, &dependent)?;
    if let Some(&last) = dependent.last() {
        let before: Vec<TestIndex> = (0..=last)
            .filter(|&it| matches!(run.test(it).verdict, Verdict::Passed | Verdict::Failed))
            .collect();
        let passed = passing_among(runner, run, &before)?;
        dependent.retain(|test| !passed.contains(test));
    }
    unsteady.retain(|test| !dependent.contains(test));
    unsteady.extend(late);

    for &test in &dependent {
        let text = format!(
            "{} passes alone, and fails after the tests before it; the cause may be in one of those",
            run.test(test).id
        );
        run.warnings
            .push(Warning::new(WarningKind::OrderDependentTest, text));
    }
    for &test in &unsteady {
        let test = &mut run.tests[test as usize];
        test.verdict = Verdict::Flaky;
        let text = format!(
            "{} failed, then passed when repeated without probes; it is left out",
            test.id
        );
        run.warnings
            .push(Warning::new(WarningKind::FlakyTest, text));
    }
    let hung = run
        .tests
        .iter()
        .filter(|test| test.verdict == Verdict::TimedOut)
        .count();
    if hung > 0 {
        let text = format!(
            "{} ran out of time, which counts as failing; --timeout gives each test longer",
            count(hung, "test")
        );
        run.warnings
            .push(Warning::new(WarningKind::TestTimedOut, text));
    }
    Ok(())
}

fn passing_among(
    runner: &mut dyn Runner,
    run: &Run,
    tests: &[TestIndex],
) -> Result<Vec<TestIndex>> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let outcomes = runner.repeat(
        &run.program,
        &tests
            .iter()
            .map(|&test| run.test(test))
            .collect::<Vec<&Test>>(),
        &Default::default(),
    )?;
    Ok(tests
        .iter()
        .zip(outcomes)
        .filter(|(_, outcome)| outcome.verdict.passes())
        .map(|(test, _)| *test)
        .collect())
}
