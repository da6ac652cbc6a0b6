//! A failure counts only if it also happens without us.
//!
//! The failing tests are repeated on the user's own code. Where that leaves any doubt, or where our changes to the
//! command may have silenced one of its checks, the whole plain command has the last word.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::Duration;

use faultloc_core::runner::{COMMAND_FAILURE, Error, Exit, Outcome, Result, Runner, Scope, Survey};
use faultloc_core::set_aside::Reason;
use faultloc_core::text::count;
use faultloc_core::{Failure, Run, Test, TestIndex, Verdict, Warning, WarningKind};

/// Of more failures than this, a sample is repeated. If one of those is in doubt, the plain command judges them all.
const MOST_REPEATED: usize = 100;
/// A failing test that is quicker than this is repeated twice.
const QUICK: Duration = Duration::from_millis(250);
/// Where a hang alone makes the run red and the user has set no limit, it gets so many times as long without probes.
const PATIENCE: u32 = 3;
/// How many of the tests before a failure run with it, to see whether probes make it fail in their company.
const COMPANY: usize = 200;
/// Warnings name this many tests one by one.
const MOST_NAMED: usize = 10;

/// What the survey found out about the user's command.
pub struct Surveyed<'a> {
    /// See [`Survey::hides_checks`].
    pub hides_checks: bool,
    pub scope: &'a Scope,
}

struct Confirmation<'a> {
    runner: &'a mut dyn Runner,
    run: &'a mut Run,
    /// With the limit that a hang has been given.
    scope: Scope,
    /// The failures that have not come back without probes, with how they ended then.
    doubtful: Vec<(TestIndex, Verdict)>,
}

/// Corrects the run's verdicts, and warns of each correction.
pub fn confirm(runner: &mut dyn Runner, run: &mut Run, surveyed: Surveyed) -> Result<()> {
    let mut confirmation = Confirmation {
        runner,
        run,
        scope: surveyed.scope.clone(),
        doubtful: Vec::new(),
    };
    let result = confirmation.carry_out(&surveyed);
    warn_of_hangs(run);
    result
}

impl Confirmation<'_> {
    fn carry_out(&mut self, surveyed: &Surveyed) -> Result<()> {
        let failing = self.run.failing();
        let is_open = match &failing[..] {
            [] => surveyed.hides_checks,
            [only] => self.run.test(*only).id == COMMAND_FAILURE,
            _ => false,
        };
        if !is_open {
            let (hung, ended): (Vec<_>, Vec<_>) = failing
                .iter()
                .partition(|&&test| self.run.test(test).verdict == Verdict::TimedOut);
            self.repeat_failures(&ended)?;
            self.repeat_hangs(&hung)?;
        }
        let mut cleared = Vec::new();
        if !surveyed.scope.first.is_empty() {
            // The named tests ran first, so no other test can have made them fail.
            let passed = self.doubtful.iter().filter(|(_, verdict)| verdict.passes());
            cleared.extend(passed.copied());
        } else if is_open || !self.doubtful.is_empty() {
            let plain = self.run_plain()?;
            cleared = self.compare_with(plain);
        }
        self.clear(&cleared)
    }

    fn repeat_failures(&mut self, failing: &[TestIndex]) -> Result<()> {
        let stride = failing.len().div_ceil(MOST_REPEATED).max(1);
        let sample: Vec<TestIndex> = failing.iter().copied().step_by(stride).collect();
        let mut quick = Vec::new();
        for (test, outcome) in sample.iter().copied().zip(self.repeat(&sample)?) {
            if !outcome.verdict.fails() {
                self.doubtful.push((test, outcome.verdict));
            } else if self.run.test(test).duration < QUICK {
                quick.push(test);
            }
        }
        let again = quick.iter().copied().zip(self.repeat(&quick)?);
        let flaky = again.filter(|(_, outcome)| outcome.verdict.passes());
        self.call_flaky(&flaky.map(|(test, _)| test).collect::<Vec<_>>());
        Ok(())
    }

    /// Each hang costs its whole limit, so the first that is real speaks for the rest.
    fn repeat_hangs(&mut self, hung: &[TestIndex]) -> Result<()> {
        let is_red_anyway = self.run.failing().len() > hung.len() + self.doubtful.len();
        if !hung.is_empty() && !is_red_anyway {
            let ended = self
                .run
                .tests
                .iter()
                .filter(|test| test.verdict != Verdict::TimedOut);
            let slowest = ended.map(|test| test.duration).max().unwrap_or_default();
            let limit = self.scope.limit(slowest);
            self.scope.timeout.get_or_insert(limit * PATIENCE);
        }
        for &test in hung {
            match self.repeat(&[test])?.pop() {
                Some(outcome) if outcome.verdict == Verdict::TimedOut => break,
                Some(outcome) if outcome.verdict.fails() => {
                    self.adopt(test, outcome.verdict, outcome.failure)
                }
                other => self.doubtful.push((
                    test,
                    other.map_or(Verdict::Skipped, |outcome| outcome.verdict),
                )),
            }
        }
        Ok(())
    }

    fn repeat(&mut self, tests: &[TestIndex]) -> Result<Vec<Outcome>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let tests: Vec<&Test> = tests.iter().map(|&test| self.run.test(test)).collect();
        self.runner.repeat(&self.run.program, &tests, &self.scope)
    }

    /// A command that does not even get to its tests is red.
    fn run_plain(&mut self) -> Result<Survey> {
        match self.runner.run_plain(&self.run.program, &self.scope) {
            Err(Error::Rejected(message, _)) => {
                let failure = Test {
                    id: COMMAND_FAILURE.into(),
                    verdict: Verdict::Failed,
                    failure: Some(Failure {
                        message,
                        ..Failure::default()
                    }),
                    ..Test::default()
                };
                Ok(Survey {
                    tests: vec![failure],
                    exit: Exit::Red,
                    ..Survey::default()
                })
            }
            other => other,
        }
    }

    /// Takes over the plain command's failures. Returns ours that it does not have, with its verdicts of them.
    fn compare_with(&mut self, plain: Survey) -> Vec<(TestIndex, Verdict)> {
        let verdicts: HashMap<&str, Verdict> = plain
            .tests
            .iter()
            .map(|test| (test.id.as_str(), test.verdict))
            .collect();
        let alone: HashMap<TestIndex, Verdict> = self.doubtful.iter().copied().collect();
        let mut cleared = Vec::new();
        let mut order_dependent = Vec::new();
        for test in self.run.failing() {
            let id = self.run.test(test).id.as_str();
            let passed_alone = alone.get(&test).is_some_and(|verdict| verdict.passes());
            match verdicts.get(id) {
                Some(verdict) if verdict.fails() && passed_alone => order_dependent.push(test),
                Some(verdict) if verdict.fails() => {}
                Some(&verdict) => cleared.push((test, verdict)),
                // A group that passes is no test, and a red command may have stopped before it came to this one.
                None if plain.exit == Exit::Green || passed_alone || id == COMMAND_FAILURE => {
                    cleared.push((test, Verdict::Passed));
                }
                None => {}
            }
        }
        self.warn_of_each(
            WarningKind::OrderDependentTest,
            &order_dependent,
            "passes alone, and fails among the other tests; the cause may be in one of those",
        );

        let positions: HashMap<_, TestIndex> = self
            .run
            .tests
            .iter()
            .map(|test| test.id.clone())
            .zip(0..)
            .collect();
        for test in plain.tests.into_iter().filter(|test| test.verdict.fails()) {
            match positions.get(&test.id) {
                Some(&known)
                    if matches!(
                        self.run.test(known).verdict,
                        Verdict::Passed | Verdict::Skipped
                    ) =>
                {
                    self.adopt(known, test.verdict, test.failure);
                }
                Some(&known) if test.id == COMMAND_FAILURE => {
                    self.run.tests[known as usize].failure = test.failure
                }
                Some(_) => {}
                None => self.run.tests.push(test),
            }
        }
        cleared
    }

    fn adopt(&mut self, test: TestIndex, verdict: Verdict, failure: Option<Failure>) {
        let test = &mut self.run.tests[test as usize];
        tracing::info!("{} takes the verdict that it has without probes", test.id);
        test.verdict = verdict;
        test.failure = failure;
    }

    /// These failures do not happen without us. Those that come back with probes are ours, and the others are flaky.
    fn clear(&mut self, cleared: &[(TestIndex, Verdict)]) -> Result<()> {
        let needs_no_proof =
            |test: &Test| test.verdict == Verdict::TimedOut || test.id == COMMAND_FAILURE;
        let mut unexplained: Vec<TestIndex> = cleared.iter().map(|(test, _)| *test).collect();
        unexplained.retain(|&test| !needs_no_proof(self.run.test(test)));
        let alone = unexplained.clone();
        self.drop_failing_with_probes(&mut unexplained, &alone)?;
        if let Some(&last) = unexplained.last() {
            let is_safe = |test: &TestIndex| {
                unexplained.contains(test)
                    || matches!(
                        self.run.test(*test).verdict,
                        Verdict::Passed | Verdict::Failed
                    )
            };
            let company: Vec<TestIndex> = (last.saturating_sub(COMPANY as TestIndex)..=last)
                .filter(is_safe)
                .collect();
            self.drop_failing_with_probes(&mut unexplained, &company)?;
        }
        self.call_flaky(&unexplained);

        let ours = cleared
            .iter()
            .filter(|(test, _)| !unexplained.contains(test));
        let mut named = Vec::new();
        for &(index, verdict) in ours {
            let test = &mut self.run.tests[index as usize];
            *test = Test {
                id: std::mem::take(&mut test.id),
                verdict,
                ..Test::default()
            };
            if test.id != COMMAND_FAILURE {
                named.push(index);
                self.run.evidence.set_aside.insert(index, Reason::Probes);
            }
        }
        self.warn_of_each(
            WarningKind::ProbeInterference,
            &named,
            "fails only with faultloc's probes in the code; it is set aside",
        );
        // It was the last, so no other test's position changes.
        self.run
            .tests
            .retain(|test| test.id != COMMAND_FAILURE || test.verdict.fails());
        Ok(())
    }

    /// Runs `tests` with probes, and takes those that fail out of `unexplained`.
    fn drop_failing_with_probes(
        &mut self,
        unexplained: &mut Vec<TestIndex>,
        tests: &[TestIndex],
    ) -> Result<()> {
        if unexplained.is_empty() {
            return Ok(());
        }
        let listed: Vec<&Test> = tests.iter().map(|&test| self.run.test(test)).collect();
        let outcomes = self.runner.repeat_with_probes(&self.run.program, &listed)?;
        for (test, outcome) in tests.iter().zip(outcomes) {
            if outcome.verdict.fails() {
                unexplained.retain(|other| other != test);
            }
        }
        Ok(())
    }

    fn call_flaky(&mut self, tests: &[TestIndex]) {
        for &test in tests {
            self.run.tests[test as usize].verdict = Verdict::Flaky;
        }
        self.warn_of_each(
            WarningKind::FlakyTest,
            tests,
            "failed, then passed when repeated; it is left out",
        );
    }

    fn warn_of_each(&mut self, kind: WarningKind, tests: &[TestIndex], what: &str) {
        for (position, &test) in tests.iter().enumerate() {
            let mut text = format!("{} {what}", self.run.test(test).id);
            tracing::info!("{text}");
            if position + 1 == MOST_NAMED && tests.len() > MOST_NAMED {
                text += &format!(
                    ". The same goes for {} more, which --verbose names",
                    tests.len() - MOST_NAMED
                );
            }
            if position < MOST_NAMED {
                self.run.warnings.push(Warning::new(kind.clone(), text));
            }
        }
    }
}

fn warn_of_hangs(run: &mut Run) {
    let hung = run.count(|verdict| verdict == Verdict::TimedOut);
    if hung > 0 {
        let text = format!(
            "{} ran out of time, which counts as failing; --timeout gives each test longer",
            count(hung, "test")
        );
        run.warnings
            .push(Warning::new(WarningKind::TestTimedOut, text));
    }
}
