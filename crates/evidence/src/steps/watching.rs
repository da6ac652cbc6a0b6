//! Following the failing tests, and sampling passing ones beside them.

use std::collections::BTreeSet;

use faultloc_core::evidence::Kind;
use faultloc_core::runner::{Result, Watch};
use faultloc_core::set_aside::Reason;
use faultloc_core::{TestIndex, Verdict};
use faultloc_exec::map_in_order;

use super::{BATCH, Steps};
use crate::mutation::spread;
use crate::observe::Observer;
use crate::switching;
use crate::trials::Trials;

/// How many passing tests are watched for each of the leading functions, and for how many of those.
const WATCHED_TESTS: usize = 16;
const LEADING_FUNCTIONS: usize = 6;
/// Mutants tell the most, so where trials are slow, watching ends after this share of the time.
const SHARE_OF_TIME: f64 = 0.4;

impl Steps<'_> {
    pub fn watch(&mut self, trials: Trials, kinds: &BTreeSet<Kind>) -> Result<()> {
        if kinds.iter().all(|kind| *kind == Kind::Mutants) {
            return Ok(());
        }
        let has_mutants = kinds.contains(&Kind::Mutants);
        let budget = &trials
            .budget
            .part(if has_mutants { SHARE_OF_TIME } else { 1.0 });
        let trials = Trials { budget, ..trials };
        (self.request.progress)("Following the failing tests".to_owned());
        let sampled = kinds.contains(&Kind::Values) || kinds.contains(&Kind::Conditions);
        let passing = if sampled {
            self.tests_to_watch()
        } else {
            Vec::new()
        };
        let failing = self.pool.failing.concat();
        let traces = failing.chunks(1).map(|test| (test, Watch::Trace));
        let parts: Vec<_> = traces
            .chain(passing.chunks(BATCH).map(|tests| (tests, Watch::Samples)))
            .collect();
        let mut observer = Observer::new(trials.worker.sites(), &mut self.run.evidence);
        let mut flips = Vec::new();
        for round in parts.chunks(2 * self.jobs) {
            for outcomes in map_in_order(round, self.jobs, |(tests, watch)| {
                trials.observe(tests, *watch)
            }) {
                for (test, outcome) in outcomes? {
                    let agrees = trials.agrees(test, &outcome);
                    // A crash or a hang may well leave no trace.
                    let is_trace_due = trials.tests[test as usize].verdict == Verdict::Failed;
                    if is_trace_due && (!agrees || outcome.is_trace_cut) {
                        trials.set_aside(test, &outcome, Reason::NotTraced);
                    }
                    // Where watching changed the verdict, what it saw is not the test's doing.
                    if !agrees {
                        continue;
                    }
                    if outcome.verdict.passes() {
                        observer.passing(test, &outcome.events);
                    } else if !outcome.events.is_empty() && !outcome.is_trace_cut {
                        trials.note_steps(test, outcome.steps);
                        let last_check = observer.failing(test, &outcome.events);
                        if kinds.contains(&Kind::Switching)
                            && self
                                .pool
                                .failing
                                .iter()
                                .any(|group| group.first() == Some(&test))
                        {
                            flips.extend(switching::flips(trials, test, last_check, self.jobs)?);
                        }
                    }
                }
            }
        }
        self.run.evidence.flips = flips;
        self.run.about.cut_short |= budget.is_out_of_time();
        Ok(())
    }

    fn tests_to_watch(&self) -> Vec<TestIndex> {
        let mut chosen = BTreeSet::new();
        if self.request.every_condition {
            chosen.extend(self.pool.passing);
        }
        let program = &self.run.program;
        for (function, line) in self
            .ranking()
            .all
            .functions(program)
            .into_iter()
            .take(LEADING_FUNCTIONS)
        {
            let head = program.elements_at(
                program.function(function).file,
                program.function(function).line,
            );
            let mut tests = self.pool.covering(
                self.pool.passing,
                head.first().copied().unwrap_or(line.element),
            );
            spread(&mut tests, WATCHED_TESTS / 2, WATCHED_TESTS);
            chosen.extend(tests.into_iter().take(WATCHED_TESTS));
        }
        chosen.into_iter().collect()
    }
}
