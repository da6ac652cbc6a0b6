//! Before any work: whether the test accepts the original, and still does in its sandbox.

use std::time::Duration;

use faultloc_core::text::last_lines;
use faultloc_exec::Status;

use super::sandboxes::Trust;
use super::{Call, Error, Result, Session};

/// So many confined calls must all refuse the original before confinement is blamed, and not a flaky test.
const CALLS_BEFORE_BLAME: usize = 3;

impl Session<'_> {
    /// Calls the test at least twice, and returns the longest time of a call that passed.
    pub(super) fn check_original(&mut self) -> Result<Duration> {
        self.show("checking the original");
        // A command's failure is the one that the user sees, and not one that confinement may cause.
        let first = match self.judge.is_script() {
            true => Trust::Confined,
            false => Trust::AsTheUser,
        };
        let mut calls = vec![self.call_on_original(first)?];
        let has_hung = calls[0].finished.status == Status::TimedOut;
        if !has_hung && self.max_calls > 1 {
            let second = if self.judge.accepts(&calls[0]) {
                Trust::Confined
            } else {
                first
            };
            calls.push(self.call_on_original(second)?);
        }
        let mut passes: Vec<bool> = calls.iter().map(|call| self.judge.accepts(call)).collect();

        if self.sandboxes.is_some() && !has_hung {
            if first == Trust::Confined && !passes.contains(&true) {
                calls = vec![self.call_on_original(Trust::AsTheUser)?];
                passes = vec![self.judge.accepts(&calls[0]), false];
            }
            let only_confined_fails = passes == [true, false] && calls[0].trust == Trust::AsTheUser;
            if only_confined_fails {
                calls.push(self.pass_in_confinement()?);
                passes.pop();
            }
        }
        if !passes.contains(&true) {
            self.show_output(&calls[0]);
            return Err(self.judge.explain(&calls[0], &self.subject));
        }
        if passes.contains(&false) {
            self.notice_flakiness();
        }
        let times = calls.iter().map(|call| call.finished.duration);
        Ok(times.max().unwrap_or_default())
    }

    /// For an original that has passed outside confinement, and failed inside.
    fn pass_in_confinement(&mut self) -> Result<Call> {
        let mut call = self.call_on_original(Trust::Confined)?;
        for _ in 2..CALLS_BEFORE_BLAME {
            if !self.judge.accepts(&call) {
                call = self.call_on_original(Trust::Confined)?;
            }
        }
        if self.judge.accepts(&call) {
            self.notice_flakiness();
            return Ok(call);
        }
        if let Some(sandboxes) = &mut self.sandboxes
            && sandboxes.move_to_copy()?
        {
            let in_copy = self.call_on_original(Trust::Confined)?;
            if self.judge.accepts(&in_copy) {
                self.note(
                    "The test writes in this folder, so its calls take turns in a copy of it.",
                );
                return Ok(in_copy);
            }
        }
        self.show_output(&call);
        Err(Error::CannotRun(
            "the test gives another result when it is confined, which keeps it from changing other files and from \
             reaching other programs. Name a file or folder that it must write with --allow-write. If no candidate \
             can make it do harm, pass --unconfined"
                .to_owned(),
        ))
    }

    fn call_on_original(&mut self, trust: Trust) -> Result<Call> {
        let call = self.call_as(trust, &self.judge, &self.best, self.timeout, &[])?;
        if self.cancel.is_cancelled() {
            return Err(Error::Interrupted);
        }
        // A failure that shows only in confinement is not the user's.
        if trust == Trust::AsTheUser || self.sandboxes.is_none() {
            self.judge.learn(&call);
        }
        self.calls += 1;
        Ok(call)
    }

    fn show_output(&self, call: &Call) {
        let output = call.output();
        if !output.is_empty() {
            self.events.original_rejected(last_lines(&output, 20));
        }
    }
}
