//! Mutants that need a build of their own.

use std::collections::BTreeSet;

use faultloc_core::runner::{Error, Plan, Result, Runner, Switch};
use faultloc_core::{Program, Test};

use super::{Steps, try_fully};
use crate::budget::{BUILD, Budget};
use crate::trials::{Controls, Trials};

/// The share of the budget at which they end, with what switched mutants have spent.
const EDITED_SHARE: f64 = 1.5;
/// The most tests that a mutant with a build of its own is run against.
const EDITED_TESTS: usize = 100;

impl Steps<'_> {
    /// A worker with an edit in force can give no control, so the tests get theirs now.
    pub fn control_edits(&self, trials: Trials, left: &[usize]) -> Result<()> {
        let elements: BTreeSet<_> = left
            .iter()
            .map(|&mutant| self.plan.mutants[mutant].element)
            .collect();
        let tests = [&self.run.failing(), self.pool.passing].concat();
        for element in elements {
            let covering = self.pool.covering(&tests, element);
            let is_whole = self.request.every_mutant || self.request.shard.is_some();
            trials.sound(
                &covering[..covering
                    .len()
                    .min(if is_whole { usize::MAX } else { EDITED_TESTS })],
            )?;
        }
        trials.controls.close(self.pool.tests.len());
        Ok(())
    }

    /// The plain path: edit, build and run, for what no switch reaches.
    pub fn edit_mutants(
        &mut self,
        runner: &mut dyn Runner,
        program: &Program,
        controls: &Controls,
        budget: &Budget,
        left: Vec<usize>,
    ) -> Result<()> {
        let whole = self.request.every_mutant;
        for (done, mutant) in left
            .iter()
            .map(|&mutant| &self.plan.mutants[mutant])
            .enumerate()
        {
            if budget.share_spent() >= EDITED_SHARE || budget.is_out_of_time() {
                if whole {
                    self.warn_of_left_out(left.len() - done);
                }
                break;
            }
            (self.request.progress)(format!(
                "Trying mutants, one build each: {}",
                self.run.evidence.mutants.len()
            ));
            budget.spend(BUILD);
            let covering: Vec<&Test> = self
                .pool
                .tests
                .iter()
                .filter(|test| test.covered.contains(mutant.element))
                .collect();
            let plan = Plan {
                edits: vec![mutant.edit.clone()],
                isolation: self.plan.isolation,
                ..Plan::default()
            };
            let tried = runner
                .prepare(program, &plan, &covering)
                .and_then(|worker| {
                    let trials = Trials {
                        worker: &*worker,
                        tests: self.pool.tests,
                        controls,
                        budget,
                    };
                    try_fully(&self.pool, trials, mutant, Switch::None, whole)
                });
            match tried {
                Ok(tried) => self
                    .run
                    .evidence
                    .mutants
                    .extend((!tried.effects.is_empty()).then_some(tried)),
                // A mutant that doesn't build is no evidence.
                Err(Error::CannotRun(_) | Error::Rejected(..)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
