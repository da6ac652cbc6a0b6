//! Trying one mutant on as few tests as will tell what it does.

use faultloc_core::evidence::{Effect, Tried};
use faultloc_core::mutant::Mutant;
use faultloc_core::runner::{Result, Switch};
use faultloc_core::{ElementId, Test, TestIndex};

use crate::trials::Trials;

/// A mutant that helps a failing test is run against this many passing ones, half of them the most alike. If it breaks none, it
/// is run against more.
const FIRST_PASSING: usize = 6;
const MORE_PASSING: usize = 24;

/// The tests that mutants are tried on.
pub struct TestPool<'a> {
    pub tests: &'a [Test],
    /// The followed failing tests, in their groups.
    pub failing: &'a [Vec<TestIndex>],
    /// The passing tests, the most alike first.
    pub passing: &'a [TestIndex],
}

impl TestPool<'_> {
    /// One failing test of each group goes first, unless its effect is `known`. Others matter only if it is helped.
    pub fn try_briefly(
        &self,
        trials: Trials,
        mutant: &Mutant,
        switch: Switch,
        known: &[(TestIndex, Effect)],
    ) -> Result<Tried> {
        let (mut effects, mut next, mut helps) = (Vec::new(), Vec::new(), false);
        for group in self.failing {
            let covering = self.covering(group, mutant.element);
            let Some((first, others)) = covering.split_first() else {
                continue;
            };
            let own = match known.iter().find(|(test, _)| test == first) {
                Some(known) => vec![*known],
                None => trials.effects(&[*first], switch, false)?,
            };
            if own
                .iter()
                .any(|(_, effect)| matches!(effect, Effect::Fixed | Effect::Further))
            {
                next.extend(others);
                helps = true;
            }
            effects.extend(own);
        }
        if helps {
            let mut passing = self.covering(self.passing, mutant.element);
            spread(&mut passing, FIRST_PASSING / 2, FIRST_PASSING);
            let (first, rest) = passing.split_at(passing.len().min(FIRST_PASSING));
            effects.extend(trials.effects(&[first, &next].concat(), switch, false)?);
            if effects.iter().all(|(_, effect)| *effect != Effect::Broken) {
                effects.extend(trials.effects(
                    &rest[..rest.len().min(MORE_PASSING)],
                    switch,
                    true,
                )?);
            }
        }
        Ok(Tried {
            mutant: mutant.clone(),
            effects,
            checked_on_all: false,
        })
    }

    /// Goes on to every test that executes the statement, or until one breaks if `stop_at_failure`.
    pub fn try_on_all(
        &self,
        trials: Trials,
        tried: &mut Tried,
        switch: Switch,
        stop_at_failure: bool,
    ) -> Result<()> {
        let mut untried = self.covering(
            &Vec::from_iter(0..self.tests.len() as TestIndex),
            tried.mutant.element,
        );
        // What was seen of a failing test may come from a shared process.
        tried
            .effects
            .retain(|(test, _)| self.tests[*test as usize].verdict.passes());
        let done: std::collections::HashSet<TestIndex> =
            tried.effects.iter().map(|(test, _)| *test).collect();
        untried.retain(|test| !done.contains(test));
        let verdict = |test: &TestIndex| self.tests[*test as usize].verdict;
        let failing: Vec<TestIndex> = untried
            .iter()
            .copied()
            .filter(|test| verdict(test).fails())
            .collect();
        let passing: Vec<TestIndex> = untried
            .iter()
            .copied()
            .filter(|test| verdict(test).passes())
            .collect();
        tried
            .effects
            .splice(0..0, trials.effects(&failing, switch, false)?);
        if !tried.effects.is_empty() {
            tried
                .effects
                .extend(trials.effects(&passing, switch, stop_at_failure)?);
            let stopped = stop_at_failure && tried.count(Effect::Broken) > 0;
            tried.checked_on_all = !stopped
                && !trials.budget.is_out_of_time()
                && trials.sound(&passing)?.len() == passing.len();
        }
        Ok(())
    }

    pub fn covering(&self, among: &[TestIndex], element: ElementId) -> Vec<TestIndex> {
        among
            .iter()
            .copied()
            .filter(|&test| self.tests[test as usize].covered.contains(element))
            .collect()
    }
}

/// Keeps the first `kept` tests, and brings tests from all over the list into the places up to `filled`.
pub fn spread(tests: &mut [TestIndex], kept: usize, filled: usize) {
    if tests.len() > filled {
        for place in kept..filled {
            tests.swap(
                place,
                kept + (place - kept + 1) * (tests.len() - 1 - kept) / (filled - kept),
            );
        }
    }
}
