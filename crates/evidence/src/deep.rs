//! The deep pass: one build, in the first place where the failing tests fail as they did in the survey.

use std::collections::BTreeSet;
use std::time::Instant;

use faultloc_core::evidence::Kind;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::{Error, Isolation, Plan, Result, Runner};
use faultloc_core::set_aside::Reason;
use faultloc_core::text::count;
use faultloc_core::{Program, Run, Test, TestIndex, Warning, WarningKind, sample};
use faultloc_exec::map_in_order;

use crate::budget::Budget;
use crate::losses::{self, Losses, TIME_OUTSIDE};
use crate::mutation::TestPool;
use crate::steps::Steps;
use crate::trials::{Controls, Trials};
use crate::{Request, plan};

/// The evidence that needs it.
pub const DEEP: [Kind; 5] = [
    Kind::Order,
    Kind::Values,
    Kind::Conditions,
    Kind::Switching,
    Kind::Mutants,
];

/// Adds to the run's evidence. What can't be had becomes a warning, and an interrupt keeps what was found until then.
///
/// Only a full disk is an error.
pub fn deepen(runner: &mut dyn Runner, run: &mut Run, request: &Request) -> Result<()> {
    let kinds: BTreeSet<Kind> = DEEP
        .into_iter()
        .filter(|kind| request.kinds.contains(kind))
        .collect();
    if kinds.is_empty() || !runner.capabilities().trials {
        return Ok(());
    }
    // A worker borrows these for as long as it lives, while the run's evidence grows.
    let (program, tests) = (run.program.clone(), run.tests.clone());
    let ranking = Ranking::new(run, request.guide);
    let whole = request.every_mutant || request.every_condition;
    let followed = if whole {
        sample::failing_by_variety(run, &ranking)
    } else {
        sample::tests_to_follow(run, &ranking)
    };
    let mut pass = Pass {
        budget: Budget::new(run, request.budget, whole || request.shard.is_some()),
        passing: sample::nearest_passing(run, &followed.concat()),
        plan: plan::plan(run, &ranking, request, runner.capabilities().capacity),
        controls: Controls::default(),
        stage: Stage::Building,
        program: &program,
        tests: &tests,
        followed,
        kinds,
        request,
        run,
    };
    let sought = pass.followed.concat();
    let error = match pass.carry_out(runner) {
        Err(Error::Interrupted) => return Ok(()),
        Err(error) if error.is_full_disk() => return Err(error),
        result => result.err(),
    };
    let mut losses = pass.losses(&sought, error.as_ref());
    let is_out_of_time = pass.budget.is_out_of_time();
    if let Err(error) = pass.find_causes(runner, &mut losses) {
        if error.is_full_disk() {
            return Err(error);
        }
        tracing::debug!(output = %error, "The controls could not be run outside the sandbox");
    }
    run.about.cut_short |= is_out_of_time || (error.is_some() && request.shard.is_some());
    if is_out_of_time && !request.every_mutant {
        warn_of_clock(run, &losses);
    }
    losses::report(run, losses, error.as_ref());
    Ok(())
}

fn warn_of_clock(run: &mut Run, losses: &Losses) {
    let tried = count(run.evidence.mutants.len(), "mutant");
    let mut text = format!("the clock ended the search after {tried}");
    let untried = losses
        .values()
        .filter(|reason| **reason == Reason::Budget)
        .count();
    if untried > 0 {
        text += &format!(", with {} set aside", count(untried, "test"));
    }
    text += "; --budget gives it longer";
    run.warnings
        .push(Warning::new(WarningKind::BudgetSpent, text));
}

/// How far the deep pass has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Building,
    Controls,
    Evidence,
}

struct Pass<'a> {
    run: &'a mut Run,
    request: &'a Request<'a>,
    kinds: BTreeSet<Kind>,
    program: &'a Program,
    tests: &'a [Test],
    followed: Vec<Vec<TestIndex>>,
    passing: Vec<TestIndex>,
    plan: Plan,
    controls: Controls,
    budget: Budget,
    stage: Stage,
}

impl Pass<'_> {
    fn carry_out(&mut self, runner: &mut dyn Runner) -> Result<()> {
        let needed = self
            .run
            .failing()
            .into_iter()
            .chain(self.passing.iter().copied());
        let needed: Vec<&Test> = needed.map(|test| &self.tests[test as usize]).collect();
        let isolations = if self.request.unconfined {
            &[Isolation::Unconfined][..]
        } else {
            &[Isolation::SideBySide, Isolation::Writable]
        };
        for &isolation in isolations {
            (self.request.progress)("Preparing the suspects".to_owned());
            let is_last = isolation != Isolation::SideBySide;
            (self.plan.isolation, self.controls) = (isolation, Controls::default());
            let builds = runner.capabilities().capacity.builds;
            self.stage = Stage::Building;
            let building = Instant::now();
            let worker = runner.prepare(self.program, &self.plan, &needed)?;
            self.budget.excuse(building.elapsed());
            self.stage = Stage::Controls;
            let (controls, budget) = (&self.controls, &self.budget);
            let trials = Trials {
                worker: &*worker,
                tests: self.tests,
                controls,
                budget,
            };
            // Confined tests in one place share nothing that they could write to.
            let jobs = if isolation == Isolation::SideBySide || self.request.parallel {
                self.request.jobs
            } else {
                1
            };
            let sound = match sound_of_each(trials, &self.followed, jobs) {
                Err(Error::CannotRun(_) | Error::Rejected(..)) if !is_last => continue,
                other => other?,
            };
            // Side by side, tests may be unable to write beside their code, so there is a second try.
            if budget.is_out_of_time()
                || !sound.iter().any(Vec::is_empty)
                || (is_last && !sound.concat().is_empty())
            {
                self.stage = Stage::Evidence;
                self.followed = sound;
                let pool = TestPool {
                    tests: self.tests,
                    failing: &self.followed,
                    passing: &self.passing,
                };
                let mut steps = Steps {
                    run: self.run,
                    request: self.request,
                    plan: &self.plan,
                    pool,
                    jobs,
                };
                steps.run.evidence.collected.extend(&self.kinds);
                steps.watch(trials, &self.kinds)?;
                let mut left = match self.request.shard {
                    Some(_) => steps.switch_all_mutants(trials)?,
                    None => steps.switch_mutants(trials)?,
                };
                if self.budget.is_counted() {
                    left.truncate(builds);
                }
                steps.control_edits(trials, &left)?;
                trials.repeat_failed_controls()?;
                drop(worker);
                return steps.edit_mutants(runner, self.program, controls, budget, left);
            }
            if is_last {
                trials.repeat_failed_controls()?;
            }
        }
        Ok(())
    }

    /// The tests that are set aside, as far as the trials tell why. `sought` are the failing ones that were to be followed.
    fn losses(&self, sought: &[TestIndex], error: Option<&Error>) -> Losses {
        let has_lost_mutants = !self.plan.mutants.is_empty()
            && self.run.evidence.mutants.is_empty()
            && self.request.shard.is_none();
        let of_all = match error {
            Some(Error::CannotConfine(_)) => Some(Reason::NoSandbox),
            Some(_) if self.stage == Stage::Building => Some(Reason::BuildFailed),
            Some(_) => Some(Reason::TrialsFailed),
            None if !has_lost_mutants => None,
            None if self.budget.is_out_of_time() => Some(Reason::Budget),
            None => Some(Reason::NoMutant),
        };
        let mut losses = self.controls.losses();
        for &test in sought {
            let has_own_reason = losses
                .get(&test)
                .is_some_and(|own| *own != Reason::NotTraced);
            let unreached = (!self.controls.has(test)).then_some(Reason::Budget);
            if !has_own_reason && let Some(reason) = of_all.or(unreached) {
                losses.insert(test, reason);
            }
        }
        losses
    }

    /// Sees whether the sandbox is why controls failed, so that `--unconfined` is advised only where it helps.
    fn find_causes(&self, runner: &mut dyn Runner, losses: &mut Losses) -> Result<()> {
        if self.request.unconfined {
            for reason in losses
                .values_mut()
                .filter(|reason| **reason == Reason::Unexplained)
            {
                *reason = Reason::Alone;
            }
            return Ok(());
        }
        let mut suspects = Vec::new();
        for (&test, reason) in losses.iter() {
            let has_not_started = *reason == Reason::TrialsFailed && self.stage == Stage::Controls;
            if has_not_started || matches!(reason, Reason::Unexplained | Reason::TooSlow) {
                suspects.push(test);
            }
        }
        let time = match self.request.budget {
            Some(_) => self.budget.time_left().min(TIME_OUTSIDE),
            None => TIME_OUTSIDE,
        };
        (self.request.progress)("Finding out why tests are set aside".to_owned());
        losses::try_outside_sandbox(runner, self.run, suspects, time, losses)
    }
}

/// The tests of each group whose controls agree with the survey. Each needs a trial of its own.
fn sound_of_each(
    trials: Trials,
    groups: &[Vec<TestIndex>],
    jobs: usize,
) -> Result<Vec<Vec<TestIndex>>> {
    for control in map_in_order(&groups.concat(), jobs, |&test| trials.sound(&[test])) {
        control?;
    }
    groups.iter().map(|group| trials.sound(group)).collect()
}
