//! Most mutants don't help, and one failing test shows that. Where a start is costly, many share one process for it.

use std::collections::{BTreeMap, HashMap};

use faultloc_core::TestIndex;
use faultloc_core::evidence::Effect;
use faultloc_core::mutant::Mutant;
use faultloc_core::runner::Result;
use faultloc_exec::map_in_order;

use crate::budget::{TEST, TRIAL};
use crate::mutation::TestPool;
use crate::trials::{Trials, effect, work};

/// How many mutants share a process.
const SHARED: usize = 16;

/// For each position of a mutant, the effects that are known.
pub type Screened = HashMap<usize, Vec<(TestIndex, Effect)>>;

/// Tries each of `batch` on the first failing test of each group that executes it.
pub fn screen(
    trials: Trials,
    pool: &TestPool,
    mutants: &[Mutant],
    batch: &[usize],
    jobs: usize,
) -> Result<Screened> {
    let mut by_test: BTreeMap<TestIndex, Vec<usize>> = BTreeMap::new();
    for &mutant in batch {
        let first = |group: &Vec<TestIndex>| {
            pool.covering(group, mutants[mutant].element)
                .first()
                .copied()
        };
        pool.failing
            .iter()
            .filter_map(first)
            .for_each(|test| by_test.entry(test).or_default().push(mutant));
    }
    let parts: Vec<(TestIndex, &[usize])> = by_test
        .iter()
        .flat_map(|(&test, all)| all.chunks(SHARED).map(move |part| (test, part)))
        .collect();
    let mut screened = Screened::new();
    for (&(test, _), found) in parts.iter().zip(map_in_order(&parts, jobs, |(test, part)| {
        share(trials, *test, part)
    })) {
        found?
            .into_iter()
            .for_each(|(mutant, effect)| screened.entry(mutant).or_default().push((test, effect)));
    }
    Ok(screened)
}

/// One run can spoil the next, so an outcome counts only if a later run in its process ends as the control did.
fn share(trials: Trials, test: TestIndex, mut rest: &[usize]) -> Result<Vec<(usize, Effect)>> {
    let (Some(control), mut found) = (trials.control(test), Vec::new()) else {
        return Ok(Vec::new());
    };
    while rest.len() > 1 && !trials.budget.is_out_of_time() {
        let room = trials
            .budget
            .room_for(rest.iter().map(|_| control.duration));
        let limit = trials.limit(&control);
        let outcomes = trials
            .worker
            .screen(&trials.tests[test as usize], limit, &rest[..room])?;
        if outcomes.is_empty() {
            break;
        }
        let cost = outcomes
            .iter()
            .map(|outcome| TEST + work(&control, outcome));
        trials
            .budget
            .spend(TRIAL * trials.worker.start_cost() + cost.sum::<u64>());
        let effects: Vec<Effect> = outcomes
            .iter()
            .map(|outcome| effect(&control, outcome))
            .collect();
        let vouched = effects
            .iter()
            .rposition(|effect| *effect == Effect::Same)
            .unwrap_or(0);
        for (place, (&mutant, outcome)) in rest.iter().zip(&outcomes).enumerate() {
            // What ended the process would cost as much again, and a spoilt run is seldom so much worse.
            let ended_it = place + 1 == outcomes.len() && effects[place] == Effect::Changed;
            if outcome.reached && !trials.was_cut_off(outcome) && (place <= vouched || ended_it) {
                found.push((mutant, effects[place]));
            }
        }
        rest = rest.get(outcomes.len()..).unwrap_or_default();
    }
    Ok(found)
}
