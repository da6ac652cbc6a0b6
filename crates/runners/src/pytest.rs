//! pytest, and with it unittest and Django. The survey runs the user's own command with our plug-in. Everything after it runs in a second process
//! that has collected the same tests without probes, and forks for each trial.

mod command;
mod events;
mod ledger;
mod probe;
mod server;
mod survey;
mod visit;
mod worker;

use std::collections::HashMap;
use std::time::Duration;

use faultloc_core::runner::{
    Capacity, Error, Isolation, Limit, Outcome, Plan, Progress, Result, Runner, Scope, Survey,
    Visit, Worker,
};
use faultloc_core::{Program, Test};

pub use command::Pytest;
use events::Origin;
use probe::Probe;
use server::{Place, Servers};
use survey::Surveyor;

use crate::Invocation;
use crate::replica::Lodging;

struct Session {
    invocation: Invocation,
    /// The worker that most plans use. It starts beside the survey, and must end before the probe's folder goes.
    in_place: Option<Servers>,
    probe: Probe,
    suite: Suite,
    lodging: Option<Lodging>,
}

/// What a survey learns that a worker needs.
#[derive(Default)]
struct Suite {
    origin: Option<Origin>,
    /// The id that pytest knows each test by, and its position among those collected.
    places: HashMap<String, (String, usize)>,
    /// Modules whose import ended the process.
    skip_collecting: Vec<String>,
    /// How long it took until the tests were collected.
    start_up: Duration,
}

impl Session {
    fn start(&self, program: &Program, place: Place) -> Result<Servers> {
        Servers::start(&self.invocation, &self.probe, &self.suite, program, place)
    }

    fn start_in_place(&mut self, program: &Program) -> Result<()> {
        if self.in_place.is_none() {
            self.in_place = Some(self.start(program, Place::default())?);
        }
        Ok(())
    }
}

impl Runner for Session {
    fn name(&self) -> &'static str {
        if self.probe.is_unittest {
            "unittest"
        } else {
            "pytest"
        }
    }

    fn capacity(&self) -> Capacity {
        Capacity {
            functions: 100,
            mutants: 6000,
            builds: usize::MAX,
            headers: &[],
        }
    }

    fn survey(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        let Self {
            invocation,
            probe,
            suite,
            in_place,
            ..
        } = self;
        let command = || {
            let mut command = invocation.command();
            probe.load_into(&mut command);
            command
        };
        // Collecting on a spare core now saves waiting for it when a test has failed.
        let mut warm_up = |suite: &Suite| {
            if invocation.jobs > 1 && in_place.is_none() {
                *in_place =
                    Servers::start(invocation, probe, suite, program, Place::default()).ok();
            }
        };
        let (orders, confinement) = (serde_json::json!({"first": scope.first}), None);
        let surveyor = Surveyor {
            invocation,
            probe,
            program,
            scope,
            command: &command,
            orders,
            confinement,
        };
        surveyor.run(suite, progress, &mut warm_up)
    }

    /// The confined worker is ready, so it is asked first. Its word holds unless confinement may have changed it.
    fn repeat(&mut self, program: &Program, tests: &[&Test]) -> Result<Vec<Outcome>> {
        let limit = |test: &Test| Limit {
            steps: u64::MAX,
            time: Duration::from_secs(10) + test.duration * 10,
        };
        let listed: Vec<_> = tests.iter().map(|test| (*test, limit(test))).collect();
        let confined = self.start_in_place(program).and_then(|()| {
            self.in_place.as_ref().map_or(Ok(Vec::new()), |servers| {
                worker::run_all(servers, &self.suite, &listed)
            })
        });
        let agrees = |(test, outcome): (&&Test, &Outcome)| match (&test.failure, &outcome.failure) {
            (Some(before), Some(now)) => before.is_like(now),
            _ => outcome.verdict.passes() || outcome.verdict == test.verdict,
        };
        match confined {
            Ok(outcomes) if tests.iter().zip(&outcomes).all(agrees) => Ok(outcomes),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            _ => worker::run_all(
                &self.start(program, Place::as_the_user_would())?,
                &self.suite,
                &listed,
            ),
        }
    }

    fn prepare<'a>(
        &'a mut self,
        program: &'a Program,
        plan: &Plan,
        tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        let own = if plan.isolation == Isolation::InPlace && plan.edits.is_empty() {
            self.start_in_place(program)?;
            None
        } else {
            Some(self.start(program, Place::of(plan, tests))?)
        };
        Ok(Box::new(worker::Prepared::new(
            self, own, program, plan, tests,
        )?))
    }

    fn visit(&mut self, visit: &Visit) -> Result<Vec<Test>> {
        visit::run(self, visit)
    }
}
