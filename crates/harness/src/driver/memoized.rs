//! Credits tests with code whose result they use, although an earlier test in their process ran it.
//!
//! A failing test is run once more without the passing ones. What it executes only then was memoized. Other tests rely
//! on that too: those that execute the statement which led to it.

use std::collections::BTreeMap;

use faultloc_core::runner::{Event, Isolation, Scope};
use faultloc_core::{ElementId, Program, Verdict};
use roaring::RoaringBitmap;

use super::Driver;
use crate::supervisor::Results;
use crate::{KnownTest, Mode, Record, Selection, TestKind};

/// Failures with one cause rely on the same results, so a few stand for all.
const MOST_TESTS: usize = 8;

impl Driver {
    /// The coverage is usable without this, so whatever goes wrong here is only logged.
    pub(super) fn credit_memoized(&self, program: &Program, scope: &Scope, results: &mut Results) {
        let may_rely_on_others = |record: &&Record| {
            record.has_predecessor
                && record.kind == TestKind::Test
                && record.test.verdict == Verdict::Failed
        };
        let failing = results.records.iter().filter(may_rely_on_others);
        let failing: Vec<KnownTest> = failing.take(MOST_TESTS).map(Record::known).collect();
        if failing.is_empty() || !self.built().build.has_memoized(program, &results.records) {
            return;
        }
        let supervisor = self.supervisor(
            self.policy(Isolation::Unconfined),
            self.pace.for_repeat(scope),
        );
        let config = self.config(Mode::Cover, &failing);
        match self.run_some(program, &supervisor, Selection::Tests(&failing), &config) {
            Ok(again) => {
                for alone in again
                    .records
                    .iter()
                    .filter(|alone| alone.test.verdict == Verdict::Failed)
                {
                    credit(alone, &mut results.records);
                }
            }
            Err(error) => tracing::debug!("Memoized results are not credited: {error}"),
        }
    }
}

fn credit(alone: &Record, records: &mut [Record]) {
    let Some(position) = records
        .iter()
        .position(|record| record.test.id == alone.test.id)
    else {
        return;
    };
    let writer = records[position].writer.clone();
    // What no other test has run is no result of theirs, but a path that the test takes only when it is alone.
    let mut run_by_others = RoaringBitmap::new();
    for other in records.iter().filter(|other| other.writer == writer) {
        run_by_others |= &other.test.covered;
    }
    let in_company = &records[position].test.covered;
    let memoized = (&alone.test.covered & &run_by_others) - in_company;
    let by_cause = group_by_cause(alone, in_company, &memoized);

    records[position].test.covered |= memoized;
    for other in records.iter_mut().filter(|other| other.writer == writer) {
        for (cause, statements) in &by_cause {
            if other.test.covered.contains(*cause) {
                other.test.covered |= statements;
            }
        }
    }
}

/// The memoized statements, under the last statement before them that also runs in company.
fn group_by_cause(
    alone: &Record,
    in_company: &RoaringBitmap,
    memoized: &RoaringBitmap,
) -> BTreeMap<ElementId, RoaringBitmap> {
    let mut by_cause: BTreeMap<ElementId, RoaringBitmap> = BTreeMap::new();
    let mut cause = None;
    for event in &alone.events {
        let Event::Hit(statement) = *event else {
            continue;
        };
        if in_company.contains(statement) {
            cause = Some(statement);
        } else if let Some(cause) = cause.filter(|_| memoized.contains(statement)) {
            by_cause.entry(cause).or_default().insert(statement);
        }
    }
    by_cause
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(id: &str, statements: &[u32]) -> Record {
        let mut record = Record::new(id, Verdict::Passed, "");
        record.test.covered = statements.iter().collect();
        record.events = statements.iter().copied().map(Event::Hit).collect();
        record
    }

    #[test]
    fn a_memoized_result_is_credited_to_all_who_ask_for_it() {
        let mut records = [
            record("computes", &[1, 2, 3]),
            record("asks", &[1, 3]),
            record("fails", &[1, 3]),
            record("unrelated", &[5]),
        ];
        credit(&record("fails", &[1, 2, 9, 3]), &mut records);
        let covered = records.map(|record| Vec::from_iter(record.test.covered));
        assert_eq!(
            covered,
            [vec![1, 2, 3], vec![1, 2, 3], vec![1, 2, 3], vec![5]]
        );
    }
}
