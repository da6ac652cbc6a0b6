//! Supervising pytest. When a test hangs or ends the process, the command starts again after that test.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use faultloc_core::Program;
use faultloc_core::runner::{Error, Progress, Result, Scope, Survey};
use faultloc_exec::{Confinement, Finished, Launch, Status, interrupted};

use super::Suite;
use super::events::Streams;
use super::ledger::Ledger;
use super::probe::Probe;
use crate::Invocation;

const POLL: Duration = Duration::from_millis(25);
/// How long a process may take to exit once its tests are over. Threads that never end would keep it.
const EXIT_TIME: Duration = Duration::from_secs(10);

pub struct Surveyor<'a> {
    pub invocation: &'a Invocation,
    pub probe: &'a Probe,
    pub program: &'a Program,
    pub scope: &'a Scope,
    pub command: &'a dyn Fn() -> Command,
    /// For the plug-in: which tests it is to run, and which first.
    pub orders: serde_json::Value,
    pub confinement: Option<&'a Confinement>,
}

impl Surveyor<'_> {
    /// `collected` is called once the tests are, unless they run side by side.
    pub fn run(
        &self,
        suite: &mut Suite,
        progress: &dyn Fn(Progress),
        collected: &mut dyn FnMut(&Suite),
    ) -> Result<Survey> {
        self.probe
            .write_sites(&self.invocation.root, self.program)?;
        let mut streams = Streams::new(self.probe.scratch.path());
        let mut ledger = Ledger::new(self.program, self.invocation.root.clone());
        let (mut output, mut orders) = (String::new(), self.orders.clone());
        let finished = loop {
            (orders["skip"], orders["skip_collecting"]) = (
                ledger.positions().into(),
                suite.skip_collecting.clone().into(),
            );
            fs::write(self.probe.file("orders"), orders.to_string())?;
            let known = ledger.known();
            let finished = self.attempt(suite, progress, collected, &mut streams, &mut ledger)?;
            output += &finished.stdout;
            output += &finished.stderr;
            if matches!(finished.status, Status::Interrupted | Status::TimedOut) {
                break finished;
            }
            let cut_short = ledger.close(&streams, &finished, suite);
            if !cut_short || ledger.known() == known || ledger.is_whole() {
                break finished;
            }
        };
        if interrupted().is_none() {
            ledger.check(&finished, &self.invocation.words)?;
        }
        Ok(Survey {
            output,
            ..ledger.into_survey(streams.lost, suite)
        })
    }

    fn attempt(
        &self,
        suite: &mut Suite,
        progress: &dyn Fn(Progress),
        collected: &mut dyn FnMut(&Suite),
        streams: &mut Streams,
        ledger: &mut Ledger,
    ) -> Result<Finished> {
        let mut child = Launch::new((self.command)())
            .confined(self.confinement)
            .spawn()
            .map_err(|error| {
                let program = &self.invocation.words[0];
                Error::CannotRun(format!(
                    "cannot start {program}: {error}. Give the test command after `--`"
                ))
            })?;
        let (start, mut is_collected) = (Instant::now(), false);
        loop {
            let status = child.poll(POLL)?;
            for (process, event) in streams.read()? {
                ledger.enter(process, event, suite);
            }
            if status.is_some() {
                return Ok(child.finish(None)?);
            }
            progress(ledger.progress());
            if !is_collected && ledger.is_collected() {
                (suite.start_up, is_collected) = (start.elapsed(), true);
                if !ledger.parallel {
                    collected(suite);
                }
            }
            ledger.stop_hangs(self.scope);
            if ledger.has_spent(self.scope) || ledger.has_been_over_for(EXIT_TIME) {
                let finished = child.finish(Some(Duration::ZERO))?;
                return Ok(Finished {
                    status: Status::TimedOut,
                    ..finished
                });
            }
        }
    }
}
