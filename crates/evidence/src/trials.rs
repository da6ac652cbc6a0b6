//! Running trials against a control: the same test on the same worker with nothing switched on.

use std::collections::HashMap;
use std::time::Duration;

use faultloc_core::evidence::Effect;
use faultloc_core::runner::{Limit, Outcome, Result, Switch, Trial, Watch, Worker};
use faultloc_core::set_aside::Reason;
use faultloc_core::text::difference;
use faultloc_core::{Failure, Test, TestIndex, Verdict};
use parking_lot::Mutex;

use crate::budget::{Budget, TEST, TRIAL};
use crate::losses::Losses;

/// A test may cost this many times its control before it is taken to be in a loop.
const SLOWER: u32 = 10;
const LEAST_TIME: Duration = Duration::from_millis(150);
const LEAST_STEPS: u64 = 200_000;
/// What a test that hung in the survey is given to show that it no longer does.
const HANG_TIME: Duration = Duration::from_millis(500);
/// The most that a test's statements count for. One that loops without end counts for as much.
const MOST_WORK: u64 = 40 * TRIAL;

#[derive(Default)]
pub struct Controls {
    /// What each test does unchanged, or None if that is not what it did in the survey.
    outcomes: Mutex<HashMap<TestIndex, Option<Outcome>>>,
    losses: Mutex<Losses>,
}

#[derive(Clone, Copy)]
pub struct Trials<'a> {
    pub worker: &'a dyn Worker,
    pub tests: &'a [Test],
    pub controls: &'a Controls,
    pub budget: &'a Budget,
}

impl Controls {
    /// From now on a test without a control is not run.
    pub fn close(&self, tests: usize) {
        let mut controls = self.outcomes.lock();
        (0..tests as TestIndex).for_each(|test| _ = controls.entry(test).or_insert(None));
    }

    pub fn has(&self, test: TestIndex) -> bool {
        matches!(self.outcomes.lock().get(&test), Some(Some(_)))
    }

    pub fn losses(&self) -> Losses {
        self.losses.lock().clone()
    }
}

impl Trials<'_> {
    /// Those of `tests` whose control agrees with the survey. Controls are run when first needed.
    pub fn sound(&self, tests: &[TestIndex]) -> Result<Vec<TestIndex>> {
        let missing: Vec<TestIndex> = tests
            .iter()
            .copied()
            .filter(|test| !self.controls.outcomes.lock().contains_key(test))
            .collect();
        for (test, outcome) in self.observe(&missing, Watch::Nothing)? {
            let agrees = self.agrees(test, &outcome);
            if !agrees {
                let reason = match outcome.verdict {
                    Verdict::TimedOut => Reason::TooSlow,
                    _ => Reason::Unexplained,
                };
                self.set_aside(test, &outcome, reason);
            }
            self.controls
                .outcomes
                .lock()
                .insert(test, agrees.then_some(outcome));
        }
        let controls = self.controls.outcomes.lock();
        Ok(tests
            .iter()
            .copied()
            .filter(|test| matches!(controls.get(test), Some(Some(_))))
            .collect())
    }

    /// Notes why an outcome of a test is of no use, unless the budget's end is why.
    pub fn set_aside(&self, test: TestIndex, outcome: &Outcome, reason: Reason) {
        let reason = if self.was_cut_off(outcome) {
            Reason::Budget
        } else {
            reason
        };
        self.controls.losses.lock().insert(test, reason);
    }

    /// A control that agrees the second time is flaky, and nothing else is to blame for it.
    pub fn repeat_failed_controls(&self) -> Result<()> {
        let mut losses = self.controls.losses();
        losses.retain(|_, reason| *reason == Reason::Unexplained);
        let failed = Vec::from_iter(losses.into_keys());
        for (test, outcome) in self.observe(&failed, Watch::Nothing)? {
            if self.agrees(test, &outcome) {
                self.set_aside(test, &outcome, Reason::Flaky);
            }
        }
        Ok(())
    }

    pub fn control(&self, test: TestIndex) -> Option<Outcome> {
        self.controls.outcomes.lock().get(&test)?.clone()
    }

    pub fn agrees(&self, test: TestIndex, outcome: &Outcome) -> bool {
        let test = &self.tests[test as usize];
        let alike = test
            .failure
            .as_ref()
            .zip(outcome.failure.as_ref())
            .is_none_or(|(before, now)| before.is_like(now));
        outcome.verdict == test.verdict && (alike || test.verdict != Verdict::Failed)
    }

    /// Runs tests unchanged. One failing test must not disturb the next, so each has a trial of its own.
    pub fn observe(&self, tests: &[TestIndex], watch: Watch) -> Result<Vec<(TestIndex, Outcome)>> {
        let mut outcomes = Vec::new();
        while outcomes.len() < tests.len() && !self.budget.is_out_of_time() {
            let rest = &tests[outcomes.len()..];
            let passing = rest.iter().map(|&test| &self.tests[test as usize]);
            let passing = passing.take_while(|test| test.verdict.passes());
            let together = self.budget.room_for(passing.map(|test| test.duration));
            let limited = rest[..together].iter().map(|&test| {
                let test = &self.tests[test as usize];
                (test, self.limit_unchanged(test, watch))
            });
            let mut ran = self.worker.run(&Trial {
                tests: limited.collect(),
                switch: Switch::None,
                watch,
                stop_at_failure: false,
            })?;
            if ran.is_empty() {
                ran.push(Outcome {
                    verdict: Verdict::Skipped,
                    ..Outcome::default()
                });
            }
            outcomes.extend(rest.iter().copied().zip(ran));
        }
        Ok(outcomes)
    }

    fn limit_unchanged(&self, test: &Test, watch: Watch) -> Limit {
        let slowdown = if watch == Watch::Nothing {
            SLOWER
        } else {
            3 * SLOWER
        };
        let time = match test.verdict {
            Verdict::TimedOut => HANG_TIME,
            _ => Duration::from_secs(2) + test.duration * slowdown,
        };
        Limit {
            steps: u64::MAX,
            time: time.min(self.budget.time_left().max(LEAST_TIME)),
        }
    }

    /// The limit for a test with something switched on. It ends no later than the budget does.
    pub fn limit(&self, control: &Outcome) -> Limit {
        let usual = usual_limit(control);
        Limit {
            time: usual.time.min(self.budget.time_left().max(LEAST_TIME)),
            ..usual
        }
    }

    /// Whether the end of the budget may be what stopped a test, which then shows nothing.
    pub fn was_cut_off(&self, outcome: &Outcome) -> bool {
        outcome.verdict == Verdict::TimedOut && self.budget.is_out_of_time()
    }

    /// Probes that count statements only when they trace tell the cost of a test here.
    pub fn note_steps(&self, test: TestIndex, steps: u64) {
        if let Some(Some(control)) = self.controls.outcomes.lock().get_mut(&test) {
            control.steps = control.steps.max(steps);
        }
    }

    /// The effect of a switch on each of the sound tests that reaches it, until one fails if `stop_at_failure`.
    pub fn effects(
        &self,
        tests: &[TestIndex],
        switch: Switch,
        stop_at_failure: bool,
    ) -> Result<Vec<(TestIndex, Effect)>> {
        let tests = self.sound(tests)?;
        let controls: Vec<Outcome> = tests
            .iter()
            .filter_map(|&test| self.control(test))
            .collect();
        let mut effects = Vec::new();
        let mut done = 0;
        while done < tests.len() && !self.budget.is_out_of_time() {
            let durations = controls[done..].iter().map(|control| control.duration);
            let limited = (tests[done..].iter().zip(&controls[done..]))
                .take(self.budget.room_for(durations))
                .map(|(&test, control)| (&self.tests[test as usize], self.limit(control)));
            let outcomes = self.worker.run(&Trial {
                tests: limited.collect(),
                switch,
                watch: Watch::Nothing,
                stop_at_failure,
            })?;
            self.budget.spend(TRIAL * self.worker.start_cost());
            let ends = outcomes
                .last()
                .is_none_or(|last| stop_at_failure && !last.verdict.passes());
            for outcome in outcomes {
                let (test, control) = (tests[done], &controls[done]);
                self.budget.spend(TEST + work(control, &outcome));
                if outcome.reached
                    && outcome.verdict != Verdict::Skipped
                    && !self.was_cut_off(&outcome)
                {
                    effects.push((test, effect(control, &outcome)));
                }
                done += 1;
            }
            if ends {
                break;
            }
        }
        Ok(effects)
    }
}

pub fn work(control: &Outcome, outcome: &Outcome) -> u64 {
    match (outcome.verdict, outcome.steps) {
        (Verdict::TimedOut, 0) => MOST_WORK,
        (Verdict::TimedOut, steps) => steps.min(MOST_WORK),
        _ => control.steps.min(MOST_WORK),
    }
}

fn usual_limit(control: &Outcome) -> Limit {
    if control.verdict == Verdict::TimedOut {
        return Limit {
            steps: u64::MAX,
            time: HANG_TIME,
        };
    }
    // A failing test that is fixed runs on, for who knows how long.
    let factor = if control.verdict.fails() {
        2 * SLOWER
    } else {
        SLOWER
    };
    let steps = if control.steps == 0 {
        u64::MAX
    } else {
        LEAST_STEPS + control.steps * u64::from(factor)
    };
    Limit {
        steps,
        time: LEAST_TIME + control.duration * SLOWER,
    }
}

pub fn effect(control: &Outcome, outcome: &Outcome) -> Effect {
    let (before, now) = (control.failure.as_ref(), outcome.failure.as_ref());
    match (control.verdict.passes(), outcome.verdict.passes()) {
        (true, true) => Effect::Same,
        (true, false) => Effect::Broken,
        (false, true) => Effect::Fixed,
        _ if outcome.verdict != control.verdict && outcome.verdict != Verdict::Failed => {
            Effect::Changed
        }
        _ if outcome.progress > control.progress && control.verdict == Verdict::Failed => {
            Effect::Further
        }
        _ if outcome.progress == control.progress
            && distance(now)
                .zip(distance(before))
                .is_some_and(|(a, b)| a < b) =>
        {
            Effect::Closer
        }
        _ if outcome.progress == control.progress && before.map(steady) == now.map(steady) => {
            Effect::Same
        }
        _ => Effect::Changed,
    }
}

/// How far apart the compared values are.
fn distance(failure: Option<&Failure>) -> Option<usize> {
    let (left, right) = failure?.compared.as_ref()?;
    let (left, right): (Vec<char>, Vec<char>) = (left.chars().collect(), right.chars().collect());
    let (own, other) = (
        left[difference(&left, &right)].to_vec(),
        right[difference(&right, &left)].to_vec(),
    );
    Some(strsim::generic_levenshtein(&own, &other))
}

/// A failure without the addresses and temporary paths that differ between two runs of one test.
fn steady(failure: &Failure) -> (Vec<&str>, &Option<(String, String)>) {
    let varies = |word: &&str| word.contains("0x") || word.contains("faultloc-");
    let compared = failure
        .compared
        .as_ref()
        .filter(|(left, right)| !varies(&left.as_str()) && !varies(&right.as_str()));
    (
        failure
            .message
            .split_whitespace()
            .filter(|word| !varies(word))
            .collect(),
        if compared.is_some() {
            &failure.compared
        } else {
            &None
        },
    )
}
