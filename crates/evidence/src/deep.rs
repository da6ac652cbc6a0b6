//! The deep pass: one build, in the first place where the failing tests fail as they did in the survey.

use std::collections::BTreeSet;

use faultloc_core::evidence::Kind;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::{Error, Isolation, Plan, Result, Runner};
use faultloc_core::text::count;
use faultloc_core::{Program, Run, Test, TestIndex, Warning, WarningKind, sample};
use faultloc_exec::map_in_order;

use crate::budget::Budget;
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
pub fn deepen(runner: &mut dyn Runner, run: &mut Run, request: &Request) {
    let kinds: BTreeSet<Kind> = DEEP
        .into_iter()
        .filter(|kind| request.kinds.contains(kind))
        .collect();
    if kinds.is_empty() || !runner.capabilities().trials {
        return;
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
        program: &program,
        tests: &tests,
        followed,
        kinds,
        request,
        run,
    };
    let result = pass.carry_out(runner);
    let Pass { run, budget, .. } = pass;
    run.about.cut_short |= budget.is_out_of_time();
    if budget.is_out_of_time() && !request.every_mutant {
        let tried = count(run.evidence.mutants.len(), "mutant");
        run.warnings.push(Warning::new(
            WarningKind::BudgetSpent,
            format!("the clock ended the search after {tried}; --budget gives it longer"),
        ));
    }
    let text = match result {
        Err(Error::CannotConfine(why)) => {
            format!("no mutants or traces, since {why}; --unconfined allows them all the same")
        }
        Err(error @ (Error::CannotRun(_) | Error::Rejected(..) | Error::Io(_))) => {
            format!("mutants and traces ended early: {error}")
        }
        Ok(()) | Err(Error::Interrupted) => return,
    };
    run.about.cut_short |= request.shard.is_some();
    run.warnings
        .push(Warning::new(WarningKind::EvidenceMissing, text));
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
            let worker = runner.prepare(self.program, &self.plan, &needed)?;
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
                drop(worker);
                return steps.edit_mutants(runner, self.program, controls, budget, left);
            }
        }
        let why = "the failing tests end otherwise when run alone";
        Err(if self.request.unconfined {
            Error::CannotRun(why.to_owned())
        } else {
            Error::CannotConfine(format!("{why} and confined"))
        })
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
