//! The steps of the deep pass, in order: [`watching`] tests, switching on mutants, and [`editing`] in what is left.

mod editing;
mod watching;

use std::collections::BTreeSet;

use faultloc_core::evidence::{Effect, Tried};
use faultloc_core::mutant::Mutant;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::{Plan, Result, Support, Switch};
use faultloc_core::text::count;
use faultloc_core::{ElementId, Run, Test, TestIndex, Warning, WarningKind};
use faultloc_exec::map_in_order;

use crate::mutation::TestPool;
use crate::screening::{Screened, screen};
use crate::trials::Trials;
use crate::{Request, plan};

/// Mutants run in batches of a fixed size, so that what is tried doesn't depend on the number of jobs.
const BATCH: usize = 32;
/// Shares of the budget: for switched mutants, and before which the answer is never called clear.
const SWITCHED_SHARE: f64 = 1.0;
const LEAST_SHARE: f64 = 0.4;
/// The probability of the first line at which the answer is clear.
const CLEAR: f64 = 0.85;
/// How many mutants may be checked on all tests, and how high a line must stand for that or for a build of its own.
const HINTS: usize = 4;
const LEADING_LINES: usize = 6;

pub struct Steps<'a> {
    pub run: &'a mut Run,
    pub request: &'a Request<'a>,
    pub plan: &'a Plan,
    pub pool: TestPool<'a>,
    pub jobs: usize,
}

impl Steps<'_> {
    fn ranking(&self) -> Ranking {
        Ranking::new(self.run, self.request.guide)
    }

    /// Returns the mutants that need a build of their own, the most promising first.
    pub fn switch_mutants(&mut self, trials: Trials) -> Result<Vec<usize>> {
        let (mutants, whole) = (&self.plan.mutants, self.request.every_mutant);
        let order = plan::by_promise(mutants, &self.ranking());
        let with = |support| {
            order
                .iter()
                .copied()
                .filter(move |&mutant| trials.worker.support(mutant) == support)
        };
        let (switched, mut left): (Vec<usize>, Vec<usize>) = (
            with(Support::Switched).collect(),
            with(Support::EditOnly).collect(),
        );
        let (mut positions, mut checked, mut begun) = (Vec::new(), BTreeSet::new(), 0);
        for (number, batch) in switched.chunks(BATCH).enumerate() {
            (self.request.progress)(format!(
                "Trying mutants: {}",
                self.run.evidence.mutants.len()
            ));
            let pool = &self.pool;
            let screened = if whole {
                Screened::new()
            } else {
                screen(trials, pool, mutants, batch, self.jobs)?
            };
            let attempt = |&mutant: &usize| {
                let known = screened.get(&mutant).map_or(&[][..], Vec::as_slice);
                // What screening has shown counts even when the time is up.
                (!known.is_empty() || !trials.budget.is_out_of_time()).then(|| {
                    try_one(
                        pool,
                        trials,
                        &mutants[mutant],
                        Switch::Mutant(mutant),
                        whole,
                        known,
                    )
                })
            };
            for (&mutant, tried) in batch.iter().zip(map_in_order(batch, self.jobs, attempt)) {
                let Some(tried) = tried.transpose()? else {
                    continue;
                };
                begun += 1;
                if tried.effects.is_empty() {
                    left.push(mutant);
                } else {
                    positions.push(mutant);
                    self.run.evidence.mutants.push(tried);
                }
            }
            let spent = trials.budget.share_spent();
            if spent >= SWITCHED_SHARE || trials.budget.is_out_of_time() {
                break;
            }
            // The clock may end the search before the work does, and a hint is worth more than further mutants.
            if trials.budget.is_past_half_time() {
                self.check_hints(trials, &positions, &mut checked)?;
            }
            if spent >= LEAST_SHARE && number % 2 == 1 && self.is_clear() {
                self.check_hints(trials, &positions, &mut checked)?;
                if self.is_clear() {
                    return Ok(Vec::new());
                }
            }
        }
        if whole && begun < switched.len() {
            self.warn_of_left_out(switched.len() - begun + std::mem::take(&mut left).len());
        }
        self.check_hints(trials, &positions, &mut checked)?;
        Ok(self.worth_a_build(left, &self.leading_lines()))
    }

    /// The same for a shard, in which what becomes of one mutant must not depend on any other.
    pub fn switch_all_mutants(&mut self, trials: Trials) -> Result<Vec<usize>> {
        let (mutants, whole, leading) = (
            &self.plan.mutants,
            self.request.every_mutant,
            self.leading_lines(),
        );
        let with = |support| {
            (0..mutants.len()).filter(move |&mutant| trials.worker.support(mutant) == support)
        };
        let (switched, mut left) = (
            Vec::from_iter(with(Support::Switched)),
            Vec::from_iter(with(Support::EditOnly)),
        );
        let pool = &self.pool;
        for batch in switched
            .chunks(BATCH)
            .take_while(|_| !trials.budget.is_out_of_time())
        {
            (self.request.progress)(format!(
                "Trying mutants: {} of {}",
                self.run.evidence.mutants.len(),
                mutants.len()
            ));
            let attempt = |&mutant: &usize| {
                try_fully(
                    pool,
                    trials,
                    &mutants[mutant],
                    Switch::Mutant(mutant),
                    whole,
                )
            };
            for (&mutant, tried) in batch.iter().zip(map_in_order(batch, self.jobs, attempt)) {
                match tried? {
                    tried if tried.effects.is_empty() => left.push(mutant),
                    tried => self.run.evidence.mutants.push(tried),
                }
            }
        }
        Ok(self.worth_a_build(left, &leading))
    }

    fn worth_a_build(&self, mut mutants: Vec<usize>, leading: &[ElementId]) -> Vec<usize> {
        mutants.retain(|&mutant| {
            self.request.every_mutant || leading.contains(&self.plan.mutants[mutant].element)
        });
        mutants
    }

    fn is_clear(&self) -> bool {
        self.ranking()
            .groups()
            .iter()
            .all(|group| group.lines.first().is_some_and(|line| line.score >= CLEAR))
    }

    /// Runs the most helpful mutants of the leading lines against all tests that execute them.
    fn check_hints(
        &mut self,
        trials: Trials,
        positions: &[usize],
        checked: &mut BTreeSet<usize>,
    ) -> Result<()> {
        (self.request.progress)("Checking hints".to_owned());
        for element in self.leading_lines() {
            let all = self.run.evidence.mutants.iter_mut().zip(positions);
            let mut candidates: Vec<_> = all
                .filter(|(tried, _)| tried.mutant.element == element && is_promising(tried))
                .collect();
            candidates.sort_by_key(|(tried, _)| !fixes_all_tried(tried, self.pool.tests));
            let mut has_partial_fix = false;
            for (tried, &mutant) in candidates {
                if has_partial_fix && !fixes_all_tried(tried, self.pool.tests) {
                    break;
                }
                let may_check = checked.len() < HINTS && !trials.budget.is_out_of_time();
                if !tried.checked_on_all && may_check && checked.insert(mutant) {
                    self.pool
                        .try_on_all(trials, tried, Switch::Mutant(mutant), true)?;
                }
                if is_promising(tried) {
                    if fixes_all_tried(tried, self.pool.tests) {
                        break;
                    }
                    has_partial_fix = true;
                }
            }
        }
        Ok(())
    }

    fn leading_lines(&self) -> Vec<ElementId> {
        self.ranking()
            .all
            .lines
            .iter()
            .take(LEADING_LINES)
            .map(|line| line.element)
            .collect()
    }

    fn warn_of_left_out(&mut self, left: usize) {
        let text = format!(
            "the budget left out {left} of {}",
            count(self.plan.mutants.len(), "mutant")
        );
        self.run
            .warnings
            .push(Warning::new(WarningKind::BudgetSpent, text));
    }
}

fn try_one(
    pool: &TestPool,
    trials: Trials,
    mutant: &Mutant,
    switch: Switch,
    whole: bool,
    known: &[(TestIndex, Effect)],
) -> Result<Tried> {
    if !whole {
        return pool.try_briefly(trials, mutant, switch, known);
    }
    let mut tried = Tried {
        mutant: mutant.clone(),
        effects: Vec::new(),
        checked_on_all: false,
    };
    pool.try_on_all(trials, &mut tried, switch, false)?;
    Ok(tried)
}

/// Checks at once whether it is a hint.
fn try_fully(
    pool: &TestPool,
    trials: Trials,
    mutant: &Mutant,
    switch: Switch,
    whole: bool,
) -> Result<Tried> {
    let mut tried = try_one(pool, trials, mutant, switch, whole, &[])?;
    if !whole && is_promising(&tried) {
        pool.try_on_all(trials, &mut tried, switch, true)?;
    }
    Ok(tried)
}

fn is_promising(tried: &Tried) -> bool {
    tried.count(Effect::Fixed) > 0 && tried.count(Effect::Broken) == 0
}

/// Whether every failing test that a mutant was run against passes with it.
fn fixes_all_tried(tried: &Tried, tests: &[Test]) -> bool {
    let mut effects = tried.effects.iter();
    effects.all(|&(test, effect)| effect == Effect::Fixed || !tests[test as usize].verdict.fails())
}
