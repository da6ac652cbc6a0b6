//! Another version's tests: its files go into the mirror for the compiler, and into a replica for the tests.

use std::collections::{BTreeSet, HashMap};

use faultloc_core::Test;
use faultloc_core::runner::{Result, Visit};
use faultloc_exec::map_in_order;
use faultloc_instrument::rust::Rewriting;

use super::build::{Builder, Order};
use super::suite::{Case, Conditions};
use super::survey::{list, run_covered};
use super::worker::MAX_MEMORY;
use crate::replica::{Lodging, confine};

pub fn visit(
    builder: &Builder,
    lodging: &Lodging,
    known: &HashMap<String, Case>,
    visit: &Visit,
) -> Result<Vec<Test>> {
    let mut cases: Vec<Case> = visit
        .tests
        .iter()
        .filter_map(|test| known.get(&test.id).cloned())
        .collect();
    let selectors: BTreeSet<String> = cases.iter().map(|case| case.selector.clone()).collect();
    let copy = Some(lodging.replica.path.as_path());
    let order = Order {
        selectors: Some(&selectors),
        copy,
        version: Some(visit.version),
    };
    let suite = match visit.measured {
        true => builder.build(visit.program, &mut Rewriting::wide(visit.program), order)?,
        false => builder.build_plain(visit.program, order)?,
    };
    if let Some(mark) = visit.added {
        let listed = suite
            .groups
            .iter()
            .map(|(name, group)| list(name, group))
            .collect::<Result<Vec<_>>>()?;
        cases = listed
            .concat()
            .into_iter()
            .filter(|case| case.name.contains(mark))
            .collect();
    }
    let own = [lodging.scratch.path(), suite.scratch.path()].map(ToOwned::to_owned);
    let confinement = confine(
        visit.unconfined,
        builder.temporary_folders().into_iter().chain(own),
    )?;
    let conditions = Conditions {
        memory: Some(MAX_MEMORY),
        confinement: confinement.as_ref(),
        temporary: Some(&lodging.temporary),
        copy,
        ..Conditions::within(visit.limit)
    };
    let jobs = if suite.is_parallel() { suite.jobs } else { 1 };
    map_in_order(&cases, jobs, |case| {
        run_covered(&suite, visit.program, case, conditions)
    })
    .into_iter()
    .collect()
}
