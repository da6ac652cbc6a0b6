//! The user's test as the reducer sees it: checked before any work, counted, limited, and watched for flakiness.

mod error;
mod judge;
mod original;
mod report;
mod sandboxes;
mod signature;
mod subject;
mod trials;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use faultloc_core::text::count;
use faultloc_core::{Warning, WarningKind};
use faultloc_exec::{Cancel, Status, map_in_order};

pub use self::error::{Error, Result};
use self::judge::Attempt;
pub use self::judge::{Call, Judge};
pub use self::report::{Ending, Report};
pub use self::sandboxes::TestRights;
use self::sandboxes::{Sandboxes, Trust};
pub use self::signature::Signature;
use self::subject::Saved;
pub use self::subject::Subject;
use self::trials::Trials;
use crate::{Input, Search, Stop, Test};

const FIRST_CALL_LIMIT: Duration = Duration::from_secs(600);
/// The best input is tested again after this many calls, and then each time that they have doubled.
const FIRST_RECHECK: usize = 32;

/// The result of a step after which the search may have to stop.
type Step<T> = std::result::Result<T, Stop>;

pub struct Config {
    /// The limit for one call. By default it follows from the first call's time.
    pub timeout: Option<Duration>,
    pub max_calls: Option<NonZeroUsize>,
    pub budget: Option<Duration>,
    /// A folder for the last candidates.
    pub save_trials: Option<PathBuf>,
    pub jobs: usize,
    pub rights: TestRights,
}

/// What a reduction tells its caller while it works.
pub trait Events: Sync {
    /// What is being done now. It replaces the text before it.
    fn progress(&self, text: &str);

    fn note(&self, text: &str);

    /// It is in the report too.
    fn warning(&self, text: &str);

    /// The end of what the test printed, when it did not accept the original.
    fn original_rejected(&self, output: &str);
}

pub struct Session<'a> {
    events: &'a dyn Events,
    cancel: Cancel,
    jobs: usize,
    subject: Subject,
    judge: Judge,
    sandboxes: Option<Sandboxes>,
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
    ended: Option<Result<Ending>>,
    warnings: Vec<Warning>,
    trials: Option<Trials>,
    started: Instant,
}

impl<'a> Session<'a> {
    /// Fails unless the original is interesting and the test looks at the candidate.
    pub fn start(
        subject: Subject,
        judge: Judge,
        config: &Config,
        events: &'a dyn Events,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut this = Self {
            events,
            cancel: cancel.clone(),
            jobs: config.jobs,
            judge,
            sandboxes: Sandboxes::new(&config.rights, cancel)?,
            timeout: config.timeout.unwrap_or(FIRST_CALL_LIMIT),
            deadline: None,
            max_calls: config.max_calls.map_or(usize::MAX, usize::from),
            calls: 0,
            timeouts: 0,
            best: subject.original.clone(),
            confirmed: subject.original.clone(),
            subject,
            next_recheck: FIRST_RECHECK,
            is_flaky: false,
            ended: None,
            warnings: Vec::new(),
            trials: config.save_trials.as_deref().map(Trials::new).transpose()?,
            started: Instant::now(),
        };
        let time = this.check_original()?;
        this.timeout = config.timeout.unwrap_or(time * 10 + Duration::from_secs(2));
        this.deadline = config.budget.map(|budget| this.started + budget);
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
            return Err(Error::IgnoresInput(advice));
        }
        this.save_best()?;
        Ok(this)
    }

    /// An empty input may really be the smallest, but then an unrelated one is unlikely to do too.
    fn is_attentive(&mut self) -> Step<bool> {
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
    pub fn call_with(&mut self, variables: &[(&str, OsString)]) -> Result<Option<Call>> {
        if self.calls_left() == 0 {
            return Ok(None);
        }
        self.calls += 1;
        let call = self.call_as(
            Trust::Confined,
            &self.judge,
            &self.best,
            self.timeout,
            variables,
        )?;
        Ok(self.judge.accepts(&call).then_some(call))
    }

    /// Calls another test on an input, outside the session's count and limits.
    pub fn validate(&self, judge: &Judge, input: &Input, limit: Duration) -> Result<Call> {
        self.call_as(Trust::Confined, judge, input, limit, &[])
    }

    fn call_as(
        &self,
        trust: Trust,
        judge: &Judge,
        input: &Input,
        limit: Duration,
        variables: &[(&str, OsString)],
    ) -> Result<Call> {
        judge.call(&Attempt {
            subject: &self.subject,
            input,
            limit,
            variables,
            sandboxes: self.sandboxes.as_ref(),
            trust,
            cancel: &self.cancel,
        })
    }

    fn call(&self, input: &Input, limit: Duration) -> Result<Call> {
        self.validate(&self.judge, input, limit)
    }

    fn save_best(&mut self) -> Result<()> {
        if let Saved::Elsewhere { edited, to } = self.subject.save(&self.best)? {
            let text = format!(
                "{} was changed while it was being reduced, so it is left as it is, and the result goes to {}",
                edited.display(),
                to.display()
            );
            self.warn(WarningKind::InputEdited, &text);
        }
        Ok(())
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Runs a search from the best input, checks its result once more, and reports.
    pub fn search(&mut self, work: impl FnOnce(&mut Search) -> Step<()>) -> Result<Report> {
        let removable: Vec<_> = (0..self.best.files().count())
            .filter(|&at| self.subject.is_removable(at))
            .collect();
        let mut search = Search::new(self.best.clone(), self);
        // Why it stopped is in `ended`.
        let _ = work(&mut search).and_then(|()| crate::remove_empty_files(&mut search, &removable));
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
                WarningKind::Timeouts,
                &format!("{calls} ran out of time after {limit:.1?}; --timeout sets the limit."),
            );
        }
        // The user may have edited the result since it last shrank.
        self.save_best()?;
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
    fn recheck(&mut self) -> Step<()> {
        let best = self.best.clone();
        for _ in 0..5.min(self.max_calls.saturating_sub(self.calls)) {
            if self.call_all(&[&best])?[0] {
                self.confirmed = best;
                return Ok(());
            }
            self.notice_flakiness();
        }
        self.best = self.confirmed.clone();
        let saved = self.save_best();
        Err(self.end(saved.map(|()| Ending::Flaky)))
    }

    fn notice_flakiness(&mut self) {
        if !std::mem::replace(&mut self.is_flaky, true) {
            let text = "the test is flaky: it gave two verdicts on one input. Each success is now confirmed by a second \
                        call. For a smaller result, make the test repeat itself until it is sure.";
            self.warn(WarningKind::FlakyTest, text);
        }
    }

    fn call_all(&mut self, candidates: &[&Input]) -> Step<Vec<bool>> {
        let left = self.deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        if left.is_zero() {
            return Err(self.end(Ok(Ending::Budget)));
        }
        let results = map_in_order(candidates, candidates.len(), |candidate| {
            let call = self.call(candidate, self.timeout.min(left))?;
            Ok::<_, Error>((
                self.judge.accepts(&call),
                call.finished.status == Status::TimedOut,
            ))
        });
        let mut verdicts = Vec::new();
        self.calls += candidates.len();
        for (result, candidate) in results.into_iter().zip(candidates) {
            let (verdict, hung) = result.map_err(|error| self.end(Err(error)))?;
            if self.cancel.is_cancelled() {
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

    fn end(&mut self, why: Result<Ending>) -> Stop {
        self.ended = Some(why);
        Stop
    }

    fn show(&self, pass: &str) {
        let (now, first) = (self.best.text().len(), self.subject.original.text().len());
        self.events.progress(&format!(
            "{now} of {first} bytes, {}: {pass}",
            count(self.calls, "call")
        ));
    }

    pub fn note(&self, text: &str) {
        self.events.note(text);
    }

    fn warn(&mut self, kind: WarningKind, text: &str) {
        self.events.warning(text);
        self.warnings.push(Warning::new(kind, text));
    }
}

impl Test for Session<'_> {
    fn width(&self) -> usize {
        // Each job holds a candidate in memory and on disk.
        self.jobs
            .min(self.calls_left())
            .min((256 << 20) / self.best.text().len().max(1))
            .max(1)
    }

    fn run(&mut self, candidates: &[&Input], pass: &str) -> Step<Vec<bool>> {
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

    fn keep(&mut self, input: &Input, pass: &str) -> Step<()> {
        self.best = input.clone();
        self.save_best().map_err(|error| self.end(Err(error)))?;
        let size = count(input.text().len(), "byte");
        tracing::info!("call {}: {size} ({pass})", self.calls);
        Ok(())
    }
}
