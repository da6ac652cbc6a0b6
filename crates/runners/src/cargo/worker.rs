//! The deep pass: one build of a plan, and a confined process for each test of each trial.

use std::collections::{BTreeSet, HashMap};

use faultloc_core::runner::{
    Error, Isolation, Limit, Outcome, Plan, Result, Support, Switch, Trial, Watch, Worker,
};
use faultloc_core::site::Site;
use faultloc_core::{Failure, Program, Verdict};
use faultloc_exec::{Confinement, Scratch};
use faultloc_instrument::rust::Rewriting;

use super::build::{Builder, Order};
use super::suite::{Case, Conditions, Suite};
use super::tape::{self, Tape, layout};
use crate::replica::{Replica, confine};

/// What a process of a trial may allocate.
pub const MAX_MEMORY: u64 = 2 << 30;

pub struct CargoWorker {
    suite: Suite,
    cases: HashMap<String, Case>,
    rewriting: Rewriting,
    statements: usize,
    has_edits: bool,
    /// Holds each test's temporary folder.
    scratch: Scratch,
    copy: Option<Replica>,
    confinement: Option<Confinement>,
}

impl CargoWorker {
    pub fn build(
        builder: &Builder,
        program: &Program,
        plan: &Plan,
        mut rewriting: Rewriting,
        cases: HashMap<String, Case>,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        let writable = builder
            .temporary_folders()
            .into_iter()
            .chain([scratch.path().to_owned()]);
        let confinement = confine(plan.isolation == Isolation::Unconfined, writable)?;
        let copy = (plan.isolation != Isolation::InPlace)
            .then(|| Replica::new(&builder.invocation.root, scratch.path().join("project")));
        let copy = copy.transpose()?;
        let selectors: BTreeSet<String> =
            cases.values().map(|case| case.selector.clone()).collect();
        let order = Order {
            selectors: Some(&selectors),
            copy: copy.as_ref().map(|copy| copy.path.as_path()),
            version: None,
        };
        let suite = builder.build(program, &mut rewriting, order)?;
        let (statements, has_edits) = (program.elements.len(), !plan.edits.is_empty());
        Ok(Self {
            suite,
            cases,
            rewriting,
            statements,
            has_edits,
            scratch,
            copy,
            confinement,
        })
    }

    fn header(&self, trial: &Trial, limit: Limit) -> tape::Header {
        let mode = match trial.watch {
            Watch::Nothing => layout::COUNT,
            Watch::Samples => layout::SAMPLE,
            Watch::Trace => layout::TRACE,
        };
        let mut header = tape::header(mode, self.statements, self.sites().len());
        header[layout::STEP_LIMIT] = limit.steps;
        match trial.switch {
            Switch::None => {}
            Switch::Mutant(mutant) => {
                if let Some((switch, choice)) = self.rewriting.switch_of(mutant) {
                    (header[layout::SWITCH], header[layout::CHOICE]) =
                        (u64::from(switch) + 1, choice.into());
                }
            }
            Switch::Flip { site, evaluation } => {
                (header[layout::FLIP], header[layout::FLIP_AT]) = (u64::from(site) + 1, evaluation);
            }
        }
        header
    }

    fn run_one(&self, case: &Case, trial: &Trial, limit: Limit) -> Result<Outcome> {
        let tape = Tape::new(self.scratch.path(), self.header(trial, limit))?;
        let temporary = tempfile::Builder::new()
            .prefix("")
            .tempdir_in(self.scratch.path())?;
        let conditions = Conditions {
            tape: Some(&tape),
            memory: Some(MAX_MEMORY),
            confinement: self.confinement.as_ref(),
            temporary: Some(temporary.path()),
            copy: self.copy.as_ref().map(|copy| copy.path.as_path()),
            ..Conditions::within(limit.time)
        };
        let mut outcome = self.suite.run(case, &conditions)?;
        let header = tape.header()?;
        (outcome.steps, outcome.progress) = (header[layout::STEPS], header[layout::PROGRESS]);
        outcome.reached = header[layout::REACHED] != 0 || self.has_edits;
        if outcome.steps > limit.steps {
            outcome.verdict = Verdict::TimedOut;
            outcome.failure = Some(Failure {
                message: "the test ran past its limit".to_owned(),
                ..Failure::default()
            });
        }
        if trial.watch != Watch::Nothing {
            outcome.events = tape.events(&header, self.sites().len())?;
        }
        if let Some(copy) = &self.copy {
            copy.mend()?;
        }
        Ok(outcome)
    }
}

impl Worker for CargoWorker {
    fn sites(&self) -> &[Site] {
        self.rewriting.sites()
    }

    fn support(&self, mutant: usize) -> Support {
        self.rewriting.support(mutant)
    }

    fn run(&self, trial: &Trial) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for (test, limit) in &trial.tests {
            let unknown = || {
                Error::CannotRun(format!(
                    "{} is not among the tests that were built",
                    test.id
                ))
            };
            let outcome =
                self.run_one(self.cases.get(&test.id).ok_or_else(unknown)?, trial, *limit)?;
            let stops = trial.stop_at_failure && !outcome.verdict.passes();
            outcomes.push(outcome);
            if stops {
                break;
            }
        }
        Ok(outcomes)
    }
}
