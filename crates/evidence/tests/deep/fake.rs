//! A runner that starts no process. A function of the test's own says how each trial ends.

use std::sync::Mutex;
use std::time::Duration;

use faultloc_core::runner::{
    Capabilities, Capacity, Error, Isolation, Limit, Outcome, Plan, Progress, Result, Runner,
    Scope, Support, Survey, Switch, Trial, Visit, Watch, Worker,
};
use faultloc_core::site::Site;
use faultloc_core::{Program, Test};

/// One test in one trial.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub test: String,
    /// The line that a mutant or an edit has changed, as it now reads, without indentation.
    pub changed_line: Option<String>,
    pub switch: Switch,
    pub watch: Watch,
    pub isolation: Isolation,
    pub limit: Limit,
}

pub struct FakeRunner {
    pub outcome_of: Box<dyn Fn(&Attempt) -> Outcome + Sync>,
    pub sites: Vec<Site>,
    pub start_cost: u64,
    /// How every mutant can be run.
    pub support: Support,
    /// Every attempt so far, in its trial.
    pub trials: Mutex<Vec<Vec<Attempt>>>,
    pub builds: usize,
}

struct FakeWorker<'a> {
    runner: &'a FakeRunner,
    program: &'a Program,
    plan: Plan,
}

impl FakeRunner {
    pub fn new(outcome_of: impl Fn(&Attempt) -> Outcome + Sync + 'static) -> Self {
        Self {
            outcome_of: Box::new(outcome_of),
            sites: Vec::new(),
            start_cost: 1,
            support: Support::Switched,
            trials: Mutex::default(),
            builds: 0,
        }
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        self.trials.lock().unwrap().concat()
    }
}

impl Runner for FakeRunner {
    fn name(&self) -> &'static str {
        "fake"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            trials: true,
            values: true,
            capacity: Capacity {
                functions: 100,
                mutants: 10_000,
                builds: 3,
                headers: &[],
            },
        }
    }

    fn prepare<'a>(
        &'a mut self,
        program: &'a Program,
        plan: &Plan,
        _tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        self.builds += 1;
        Ok(Box::new(FakeWorker {
            runner: self,
            program,
            plan: plan.clone(),
        }))
    }

    fn survey(&mut self, _: &Program, _: &Scope, _: &dyn Fn(Progress)) -> Result<Survey> {
        Err(not_for_the_deep_pass())
    }

    fn repeat(&mut self, _: &Program, _: &[&Test], _: &Scope) -> Result<Vec<Outcome>> {
        Err(not_for_the_deep_pass())
    }

    fn repeat_with_probes(&mut self, _: &Program, _: &[&Test]) -> Result<Vec<Outcome>> {
        Err(not_for_the_deep_pass())
    }

    fn run_plain(&mut self, _: &Program, _: &Scope) -> Result<Survey> {
        Err(not_for_the_deep_pass())
    }

    fn visit(&mut self, _: &Visit) -> Result<Vec<Test>> {
        Err(not_for_the_deep_pass())
    }
}

fn not_for_the_deep_pass() -> Error {
    Error::CannotRun("the deep pass should only prepare workers".to_owned())
}

impl FakeWorker<'_> {
    fn changed_line(&self, switch: Switch) -> Option<String> {
        let edit = match switch {
            Switch::Mutant(position) => &self.plan.mutants[position].edit,
            _ => self.plan.edits.first()?,
        };
        let mut text = self.program.file(edit.file).text.clone()?;
        let row = text[..edit.range.start].matches('\n').count();
        text.replace_range(edit.range.clone(), &edit.text);
        Some(text.lines().nth(row).unwrap_or("").trim().to_owned())
    }
}

impl Worker for FakeWorker<'_> {
    fn sites(&self) -> &[Site] {
        &self.runner.sites
    }

    fn start_cost(&self) -> u64 {
        self.runner.start_cost
    }

    fn support(&self, _mutant: usize) -> Support {
        self.runner.support
    }

    fn run(&self, trial: &Trial) -> Result<Vec<Outcome>> {
        let mut attempts = Vec::new();
        let mut outcomes = Vec::new();
        for (test, limit) in &trial.tests {
            let attempt = Attempt {
                test: test.id.to_string(),
                changed_line: self.changed_line(trial.switch),
                switch: trial.switch,
                watch: trial.watch,
                isolation: self.plan.isolation,
                limit: *limit,
            };
            let mut outcome = (self.runner.outcome_of)(&attempt);
            if outcome.duration == Duration::ZERO {
                outcome.duration = test.duration;
            }
            let stops = trial.stop_at_failure && !outcome.verdict.passes();
            attempts.push(attempt);
            outcomes.push(outcome);
            if stops {
                break;
            }
        }
        self.runner.trials.lock().unwrap().push(attempts);
        Ok(outcomes)
    }
}
