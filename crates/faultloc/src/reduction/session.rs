//! The user's test as the reducer sees it: checked before any work, counted, limited, and watched for flakiness.

use std::time::{Duration, Instant};

use faultloc_core::Warning;
use faultloc_core::text::count;
use faultloc_exec::{interrupted, map_in_order};
use faultloc_reduce::{Input, Search, Stop, Test};
use indicatif::ProgressBar;

use super::judge::Call;
use super::report::{Ending, Report};
use super::trials::Trials;
use super::{Judge, Options, Subject};
use crate::options::Common;
use crate::outcome::Status;
use crate::terminal;

const FIRST_CALL_LIMIT: Duration = Duration::from_secs(600);
/// The best input is tested again after this many calls, and then each time that they have doubled.
const FIRST_RECHECK: usize = 32;

pub struct Session<'a> {
    common: &'a Common,
    subject: Subject,
    judge: Judge,
    timeout: Duration,
    deadline: Option<Instant>,
    max_calls: usize,
    calls: usize,
    timeouts: usize,
    best: Input,
    /// The last version that passed twice.
    confirmed: Input,
    next_recheck: usize,
    is_flaky: bool,
    /// Why no more candidates are run.
    ended: Option<anyhow::Result<Ending>>,
    warnings: Vec<Warning>,
    trials: Option<Trials>,
    progress: ProgressBar,
    started: Instant,
}

impl<'a> Session<'a> {
    /// Fails unless the original is interesting and the test looks at the candidate.
    pub fn start(
        subject: Subject,
        judge: Judge,
        options: &Options,
        common: &'a Common,
    ) -> anyhow::Result<Self> {
        faultloc_exec::catch_signals()?;
        let mut this = Self {
            common,
            judge,
            timeout: options.timeout.unwrap_or(FIRST_CALL_LIMIT),
            deadline: None,
            max_calls: options.max_calls.map_or(usize::MAX, usize::from),
            calls: 0,
            timeouts: 0,
            best: subject.original.clone(),
            confirmed: subject.original.clone(),
            subject,
            next_recheck: FIRST_RECHECK,
            is_flaky: false,
            ended: None,
            warnings: Vec::new(),
            trials: options
                .save_trials
                .as_deref()
                .map(Trials::new)
                .transpose()?,
            progress: terminal::progress(common),
            started: Instant::now(),
        };
        let time = this.check_original()?;
        this.timeout = options
            .timeout
            .unwrap_or(time * 10 + Duration::from_secs(2));
        this.deadline = options.budget.map(|budget| this.started + budget);
        if let Some(signature) = this.judge.signature() {
            this.note(&format!("Keeping this failure: {signature}"));
        }
        if this.is_attentive() == Ok(false) {
            let advice = match this.judge.is_script() {
                true => {
                    "It must read the copy in the folder where it is run, not the original by an absolute path."
                }
                false => {
                    "Write {} where the file's name belongs, or choose the failure with --grep."
                }
            };
            let text = format!(
                "the test ignores the candidate: an empty and an unrelated one do as well. {advice}"
            );
            return Err(Status::CannotTest("test-ignores-input").because(text));
        }
        this.subject.save(&this.best)?;
        Ok(this)
    }

    /// Calls the test twice, and returns the longer time.
    fn check_original(&mut self) -> anyhow::Result<Duration> {
        self.show("checking the original");
        let mut calls: Vec<Call> = Vec::new();
        while calls.len() < self.max_calls.min(2) {
            let call = self.judge.call(&self.subject, &self.best, self.timeout)?;
            if interrupted().is_some() {
                return Err(Status::Interrupted.because("Interrupted before anything was changed."));
            }
            self.judge.learn(&call);
            let hung = call.finished.status == faultloc_exec::Status::TimedOut;
            calls.push(call);
            if hung {
                break;
            }
        }
        self.calls = calls.len();
        let accepted = calls.iter().filter(|call| self.judge.accepts(call)).count();
        if accepted == 0 {
            self.progress.finish_and_clear();
            let output = [&calls[0].finished.stdout[..], &calls[0].finished.stderr].concat();
            let lines: Vec<_> = output.lines().collect();
            if !lines.is_empty() && !self.common.quiet {
                terminal::relay(&lines[lines.len().saturating_sub(20)..].join("\n"));
            }
            return Err(self.judge.explain(&calls[0], &self.subject));
        }
        if accepted < calls.len() {
            self.notice_flakiness();
        }
        Ok(calls
            .iter()
            .map(|call| call.finished.duration)
            .max()
            .unwrap_or_default())
    }

    /// An empty input may really be the smallest, but then an unrelated one is unlikely to do too.
    fn is_attentive(&mut self) -> Result<bool, Stop> {
        for content in ["", "This is not the input {(\n"] {
            let other = Input::new(
                self.best
                    .files()
                    .map(|(name, _)| (name.to_owned(), content.into())),
            );
            if !self.run(&[&other], "checking the test")?[0] {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Calls the test on the best input with more variables, if a call is left. Gives the call if it passed.
    pub fn call_with(
        &mut self,
        variables: &[(&str, std::ffi::OsString)],
    ) -> anyhow::Result<Option<Call>> {
        if self.calls_left() == 0 {
            return Ok(None);
        }
        self.calls += 1;
        let call = self
            .judge
            .call_with(&self.subject, &self.best, self.timeout, variables)?;
        Ok(self.judge.accepts(&call).then_some(call))
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Runs a search from the best input, checks its result once more, and reports.
    pub fn search(
        &mut self,
        work: impl FnOnce(&mut Search) -> Result<(), Stop>,
    ) -> anyhow::Result<Report> {
        let removable: Vec<_> = (0..self.best.files().count())
            .filter(|&at| self.subject.is_removable(at))
            .collect();
        let mut search = Search::new(self.best.clone(), self);
        // Why it stopped is in `ended`.
        let _ = work(&mut search)
            .and_then(|()| faultloc_reduce::remove_empty_files(&mut search, &removable));
        let passes = search.tallies().clone();
        if matches!(self.ended, None | Some(Ok(Ending::MaxCalls))) && self.best != self.confirmed {
            let _ = self.recheck();
        }
        self.trials
            .iter()
            .try_for_each(|trials| trials.write(&self.subject))?;
        if self.timeouts * 10 > self.calls {
            let (calls, limit) = (count(self.timeouts, "call"), self.timeout);
            self.warn(
                "timeouts",
                &format!("{calls} ran out of time after {limit:.1?}; --timeout sets the limit."),
            );
        }
        self.progress.finish_and_clear();
        Ok(Report {
            ending: self.ended.take().unwrap_or(Ok(Ending::Finished))?,
            before: self.subject.original.size(),
            result: self.best.clone(),
            calls: self.calls,
            time: self.started.elapsed(),
            signature: self.judge.signature().cloned(),
            paths: self
                .subject
                .results()
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
            originals: self
                .subject
                .backups
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
            passes,
            warnings: std::mem::take(&mut self.warnings),
        })
    }

    /// A version that passed only by luck is given up for the last that passed twice.
    fn recheck(&mut self) -> Result<(), Stop> {
        let best = self.best.clone();
        for _ in 0..5.min(self.max_calls - self.calls) {
            if self.call_all(&[&best])?[0] {
                self.confirmed = best;
                return Ok(());
            }
            self.notice_flakiness();
        }
        self.best = self.confirmed.clone();
        let saved = self.subject.save(&self.best);
        Err(self.end(saved.map(|()| Ending::Flaky)))
    }

    fn notice_flakiness(&mut self) {
        if !std::mem::replace(&mut self.is_flaky, true) {
            let text = "the test is flaky: it gave two verdicts on one input. Each success is now confirmed by a second \
                        call. For a smaller result, make the test repeat itself until it is sure.";
            self.warn("flaky-test", text);
        }
    }

    fn call_all(&mut self, candidates: &[&Input]) -> Result<Vec<bool>, Stop> {
        let left = self.deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        if left.is_zero() {
            return Err(self.end(Ok(Ending::Budget)));
        }
        let results = map_in_order(candidates, candidates.len(), |candidate| {
            let call = self
                .judge
                .call(&self.subject, candidate, self.timeout.min(left))?;
            anyhow::Ok((
                self.judge.accepts(&call),
                call.finished.status == faultloc_exec::Status::TimedOut,
            ))
        });
        let mut verdicts = Vec::new();
        self.calls += candidates.len();
        for (result, candidate) in results.into_iter().zip(candidates) {
            let (verdict, hung) = result.map_err(|error| self.end(Err(error)))?;
            if interrupted().is_some() {
                return Err(self.end(Ok(Ending::Interrupted)));
            } else if hung && left < self.timeout {
                return Err(self.end(Ok(Ending::Budget)));
            }
            self.timeouts += usize::from(hung && !verdict);
            self.trials
                .iter_mut()
                .for_each(|trials| trials.add(self.calls, candidate, verdict));
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }

    /// One call is held back for the last check.
    fn calls_left(&self) -> usize {
        self.max_calls.saturating_sub(self.calls + 1)
    }

    fn end(&mut self, why: anyhow::Result<Ending>) -> Stop {
        self.ended = Some(why);
        Stop
    }

    fn show(&self, pass: &str) {
        let (now, first) = (self.best.text().len(), self.subject.original.text().len());
        self.progress.set_message(format!(
            "{now} of {first} bytes, {}: {pass}",
            count(self.calls, "call")
        ));
    }

    pub fn note(&self, text: &str) {
        self.progress.suspend(|| terminal::note(self.common, text));
    }

    fn warn(&mut self, kind: &str, text: &str) {
        self.progress.suspend(|| terminal::warn(self.common, text));
        self.warnings.push(Warning::new(kind, text));
    }
}

impl Test for Session<'_> {
    fn width(&self) -> usize {
        // Each job holds a candidate in memory and on disk.
        self.common
            .jobs()
            .min(self.calls_left())
            .min((256 << 20) / self.best.text().len().max(1))
            .max(1)
    }

    fn run(&mut self, candidates: &[&Input], pass: &str) -> Result<Vec<bool>, Stop> {
        if self.ended.is_some() {
            return Err(Stop);
        } else if self.calls_left() < candidates.len() {
            return Err(self.end(Ok(Ending::MaxCalls)));
        } else if self.calls >= self.next_recheck && self.calls_left() >= candidates.len() + 5 {
            self.next_recheck *= 2;
            self.recheck()?;
        }
        self.show(pass);
        let mut verdicts = self.call_all(candidates)?;
        for (verdict, candidate) in verdicts.iter_mut().zip(candidates) {
            if *verdict && self.is_flaky {
                *verdict = self.calls_left() > 0 && self.call_all(&[candidate])?[0];
            }
        }
        Ok(verdicts)
    }

    fn keep(&mut self, input: &Input, pass: &str) -> Result<(), Stop> {
        self.subject
            .save(input)
            .map_err(|error| self.end(Err(error)))?;
        self.best = input.clone();
        if self.common.verbose {
            self.note(&format!(
                "call {}: {} ({pass})",
                self.calls,
                count(input.text().len(), "byte")
            ));
        }
        Ok(())
    }
}
