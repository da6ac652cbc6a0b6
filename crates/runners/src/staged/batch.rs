//! A survey of tests that are each a process, where starting so many would cost more than running them. They first run
//! in batches. Then only those that failed there, or were not reached, get a process of their own.

use std::collections::HashMap;

use faultloc_core::Verdict;
use faultloc_core::runner::{Progress, Result};
use roaring::RoaringBitmap;

use super::Audience;
use super::launch::{Job, Orders, Ran, Supervisor};
use super::log::Record;

pub fn survey(
    supervisor: &Supervisor,
    orders: &Orders,
    progress: &dyn Fn(Progress),
) -> Result<Ran> {
    let Supervisor {
        toolchain, stage, ..
    } = supervisor;
    // A batch cannot start with the test that the user has named.
    let batches = if orders.scope.first.is_empty() {
        toolchain.batches(stage)
    } else {
        Vec::new()
    };
    if batches.is_empty() {
        return supervisor.run(Audience::All, orders, progress);
    }
    let (jobs, together) = (
        toolchain.jobs(stage, Audience::All)?,
        supervisor.run_jobs(batches, Audience::All, orders, progress)?,
    );
    let ids = Vec::from_iter(jobs.iter().filter_map(|job| job.test.clone()));
    let mut records: HashMap<_, _> = together
        .records
        .into_iter()
        .map(|it| (it.test.id.clone(), it))
        .collect();
    let is_due = |job: &Job| {
        let record = job.test.as_ref().and_then(|id| records.get(id));
        record.is_none_or(|it| matches!(it.test.verdict, Verdict::Failed | Verdict::Crashed))
    };
    let mut ran = supervisor.run_jobs(
        jobs.into_iter().filter(is_due).collect(),
        Audience::All,
        orders,
        progress,
    )?;
    let mut credits = Vec::new();
    for alone in std::mem::take(&mut ran.records) {
        let Some(record) = records.get_mut(&alone.test.id) else {
            records.insert(alone.test.id.clone(), alone);
            continue;
        };
        // One that passes alone keeps the verdict that the user's own command gives it.
        if alone.test.verdict.fails() {
            credits.extend(
                run_once(&alone, &record.test.covered)
                    .into_iter()
                    .map(|it| (record.home.clone(), it)),
            );
            *record = alone;
        }
    }
    for (batch, (cause, statements)) in credits {
        let is_user = |it: &&mut Record| {
            it.home == batch && cause.is_none_or(|cause| it.test.covered.contains(cause))
        };
        records
            .values_mut()
            .filter(is_user)
            .for_each(|it| it.test.covered |= &statements);
    }
    Ok(Ran {
        records: ids.iter().filter_map(|id| records.remove(id)).collect(),
        ..ran
    })
}

/// What a test executes alone but not in its batch, where an earlier test has already built the statics. Other tests
/// rely on those too: the ones that execute the statement which led to them, or all if none did.
fn run_once(alone: &Record, in_batch: &RoaringBitmap) -> HashMap<Option<u32>, RoaringBitmap> {
    let (mut cause, mut found) = (None, HashMap::<_, RoaringBitmap>::new());
    for &statement in alone
        .order
        .iter()
        .flatten()
        .filter(|&&it| alone.test.covered.contains(it))
    {
        if in_batch.contains(statement) {
            cause = Some(statement);
        } else {
            found.entry(cause).or_default().insert(statement);
        }
    }
    found
}
