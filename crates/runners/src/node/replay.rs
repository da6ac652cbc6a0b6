//! Which files a runner is to run when it is started from its record.

use std::collections::BTreeSet;
use std::sync::Arc;

use faultloc_harness::{KnownTest, Launch, Report};
use serde::{Deserialize, Serialize};

/// `job.cjs` reads it. Which tests of these files run is for the job's `config` to say.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    /// Of files that have run before. A test's locator is that of its file.
    locators: BTreeSet<String>,
    /// Whether no other file is to run.
    is_restricted: bool,
    /// The groups that have run to their end, which files are among.
    finished: BTreeSet<String>,
}

impl Replay {
    /// One for each runner of these tests.
    pub fn of_tests(tests: &[KnownTest]) -> Vec<(Arc<Launch>, Self)> {
        let mut replays: Vec<(Arc<Launch>, Self)> = Vec::new();
        for test in tests {
            let Some(launch) = &test.launch else { continue };
            let known = replays.iter().position(|(other, _)| other == launch);
            let position = known.unwrap_or_else(|| {
                replays.push((launch.clone(), Self::default()));
                replays.len() - 1
            });
            let (_, replay) = &mut replays[position];
            replay.is_restricted = true;
            replay.locators.insert(test.locator.clone());
        }
        replays
    }

    /// For each runner that has lost a process in a job with this replay, what it has still to do.
    pub fn remainders(&self, report: &Report) -> Vec<(Arc<Launch>, Self)> {
        let mut launches: Vec<&Arc<Launch>> = Vec::new();
        for record in report.records.iter().filter(|record| record.was_cut) {
            if let Some(launch) = &record.launch
                && !launches.contains(&launch)
            {
                launches.push(launch);
            }
        }
        let remainder = |launch: &Arc<Launch>| {
            let mut replay = self.clone();
            replay.finished.extend(report.passed_groups.iter().cloned());
            for record in &report.records {
                if record
                    .launch
                    .as_ref()
                    .is_some_and(|own| Arc::ptr_eq(own, launch))
                {
                    replay.locators.insert(record.locator.clone());
                }
            }
            (launch.clone(), replay)
        };
        launches.into_iter().map(remainder).collect()
    }
}
