//! Predicate switching (Zhang, Gupta and Gupta, ICSE 2006): negate one evaluation of one condition in a failing
//! test, and see whether the test passes.

use std::collections::HashSet;

use faultloc_core::TestIndex;
use faultloc_core::evidence::Flip;
use faultloc_core::runner::{Event, Result, Switch};
use faultloc_core::site::Site;
use faultloc_exec::map_in_order;

use crate::trials::Trials;

/// For one test: the last evaluation with each outcome of this many conditions, the nearest to the failure first.
const MOST_FLIPS: usize = 24;
/// Where a trial is slow to start there are fewer, but the nearest conditions are worth any start.
const LEAST_FLIPS: usize = 3;

pub fn flips(trials: Trials, test: TestIndex, events: &[Event], jobs: usize) -> Result<Vec<Flip>> {
    let mut seen = HashSet::new();
    let candidates = events.iter().rev().filter_map(|event| {
        let Event::Condition {
            site,
            outcome,
            evaluation,
        } = *event
        else {
            return None;
        };
        let Site::Condition(condition) = trials.worker.sites().get(site as usize)? else {
            return None;
        };
        (condition.decides && seen.insert((site, outcome))).then_some((
            condition,
            outcome,
            Switch::Flip { site, evaluation },
        ))
    });
    let flip = |&(condition, outcome, switch): &(&faultloc_core::site::Condition, bool, Switch)| {
        let effects = if trials.budget.is_out_of_time() {
            Vec::new()
        } else {
            trials.effects(&[test], switch, false)?
        };
        Ok(effects.first().map(|&(_, effect)| Flip {
            condition: condition.clone(),
            test,
            outcome,
            effect,
        }))
    };
    map_in_order(
        &candidates
            .take(LEAST_FLIPS.max(MOST_FLIPS / trials.worker.start_cost() as usize))
            .collect::<Vec<_>>(),
        jobs,
        flip,
    )
    .into_iter()
    .filter_map(Result::transpose)
    .collect()
}
