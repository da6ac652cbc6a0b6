//! Runs a build's jobs, and those that follow them, and gathers their tests.

mod folders;
mod limits;
mod watch;

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use faultloc_core::runner::{Exit, Progress, Result};
use faultloc_core::{TestId, Verdict, Warning};
use faultloc_exec::{Cancel, Status, map_in_order};
use faultloc_sandbox::Policy;
use parking_lot::Mutex;
use roaring::RoaringBitmap;

pub(crate) use self::folders::JobFolders;
pub(crate) use self::limits::{Limits, Pace};
pub(crate) use self::watch::Period;
use self::watch::{Watched, watch};
use crate::{Build, Job, ProbeConfig, Record, Selection};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// Of many jobs, only so much output is kept to show.
const MAX_OUTPUT: usize = 1 << 20;

/// All that the jobs of one run have in common.
pub(crate) struct Supervisor<'a> {
    pub build: &'a dyn Build,
    pub policy: Policy,
    pub limits: Limits<'a>,
    /// When the jobs are ended, however far they have got.
    pub deadline: Option<Instant>,
    /// How many jobs may run at once.
    pub parallel_jobs: usize,
    pub folders: &'a JobFolders,
    pub cancel: &'a Cancel,
}

/// What has come of some jobs.
#[derive(Default)]
pub(crate) struct Results {
    /// One for each test, unless mutants were screened.
    pub records: Vec<Record>,
    positions: HashMap<TestId, usize>,
    pub passed_groups: HashSet<String>,
    pub loaded: RoaringBitmap,
    /// Of the jobs that gave verdicts, all together.
    pub exit: Option<Exit>,
    /// The status of the first of those that failed.
    pub failing_status: Option<Status>,
    pub output: String,
    pub reached: bool,
    pub expected: Option<usize>,
    /// How many jobs the deadline or an interrupt ended or left out.
    pub unfinished_jobs: usize,
    pub is_parallel: bool,
    pub warnings: Vec<Warning>,
    /// When tests were running.
    pub periods: Vec<Period>,
}

/// How far the jobs of a run have got.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    done: usize,
    failed: usize,
    expected: usize,
}

impl Supervisor<'_> {
    /// Adds to `results`, whose tests are not run again.
    pub fn run(
        &self,
        selection: Selection,
        config: &ProbeConfig,
        results: &mut Results,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let mut config = config.clone();
        config.skip = results.ids();
        let mut jobs = self.build.jobs(selection, &config)?;
        let tally = Mutex::new(Tally {
            done: results.records.len(),
            failed: results.failed(),
            expected: jobs.iter().filter(|job| job.test.is_some()).count(),
        });
        let mut is_first_round = true;
        while !jobs.is_empty() {
            let is_done = |job: &Job| {
                job.test
                    .as_ref()
                    .is_some_and(|id| results.get(id).is_some())
            };
            jobs.retain(|job| job.is_for_coverage || !is_done(job));
            let mut next = Vec::new();
            for (job, watched) in jobs
                .iter()
                .zip(self.run_round(&jobs, &config, &tally, progress))
            {
                let Some(mut watched) = watched.transpose()? else {
                    results.unfinished_jobs += 1;
                    results.note_exit(Exit::Unknown);
                    continue;
                };
                let following = std::mem::take(&mut watched.next_jobs);
                let known = results.records.len();
                results.add(self.build, job, watched, &config);
                // A job that has got no further would only be followed by itself again.
                if is_first_round || results.records.len() > known {
                    next.extend(following);
                }
            }
            let has_its_answer = config.stop_at_failure && results.failed() > 0;
            let has_all = !config.only.is_empty()
                && config
                    .only
                    .iter()
                    .all(|wanted| results.get(&wanted.test.id).is_some());
            if has_its_answer || has_all || !config.screened.is_empty() {
                next.retain(|job| job.is_for_coverage);
            }
            jobs = next;
            config.skip = results.ids();
            is_first_round = false;
        }
        Ok(())
    }

    /// A job that is not started has no result.
    fn run_round(
        &self,
        jobs: &[Job],
        config: &ProbeConfig,
        tally: &Mutex<Tally>,
        progress: &dyn Fn(Progress),
    ) -> Vec<Option<Result<Watched>>> {
        let read_tally = || *tally.lock();
        let run = |job: &Job, on_poll: &dyn Fn()| {
            let has_its_answer = config.stop_at_failure && read_tally().failed > 0;
            let is_wanted = !self.is_over() && !has_its_answer;
            is_wanted.then(|| watch(self, job, config, tally, on_poll))
        };
        let show = || progress(read_tally().into());
        if jobs.len() == 1 || self.parallel_jobs == 1 {
            return jobs.iter().map(|job| run(job, &show)).collect();
        }
        // Only this thread may show progress.
        std::thread::scope(|threads| {
            let (working, ended) = mpsc::channel::<()>();
            let pool = threads.spawn(move || {
                let _working = working;
                map_in_order(jobs, self.parallel_jobs, |job| run(job, &|| ()))
            });
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                show();
            }
            pool.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn is_over(&self) -> bool {
        self.cancel.is_cancelled()
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }
}

impl Results {
    pub fn get(&self, id: &str) -> Option<&Record> {
        self.positions
            .get(id)
            .map(|&position| &self.records[position])
    }

    pub fn failed(&self) -> usize {
        self.records
            .iter()
            .filter(|record| record.test.verdict.fails())
            .count()
    }

    fn ids(&self) -> Vec<TestId> {
        self.records
            .iter()
            .map(|record| record.test.id.clone())
            .collect()
    }

    fn add(&mut self, build: &dyn Build, job: &Job, watched: Watched, config: &ProbeConfig) {
        let report = watched.report;
        let earlier_jobs = self.records.len();
        let is_green = report.output.status.success();
        for record in report.records {
            let known = self.positions.get(&record.test.id).copied();
            match known.filter(|_| config.screened.is_empty()) {
                Some(position) => {
                    let earlier = &mut self.records[position];
                    let covered = &earlier.test.covered | &record.test.covered;
                    if position >= earlier_jobs {
                        let is_retry = is_green || build.is_retry(earlier, &record);
                        if is_retry || weight(record.test.verdict) > weight(earlier.test.verdict) {
                            *earlier = record;
                        }
                    } else if job.is_for_coverage {
                        earlier.last_statement = earlier.last_statement.or(record.last_statement);
                    }
                    earlier.test.covered = covered;
                }
                None if job.is_for_coverage => {}
                None => {
                    self.positions
                        .insert(record.test.id.clone(), self.records.len());
                    self.records.push(record);
                }
            }
        }
        self.loaded |= report.loaded;
        self.passed_groups.extend(report.passed_groups);
        self.reached |= report.reached;
        self.is_parallel |= report.is_parallel;
        self.expected = self.expected.max(report.expected);
        self.periods.extend(watched.periods);
        self.unfinished_jobs += usize::from(watched.was_stopped);
        for warning in report.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        if job.is_for_coverage {
            return;
        }
        if self.output.len() < MAX_OUTPUT {
            self.output += shown_part(&report.output.stdout);
            self.output += shown_part(&report.output.stderr);
        }
        let status = report.output.status;
        let exit = match status {
            Status::TimedOut | Status::Interrupted => Exit::Unknown,
            _ if watched.was_disturbed => Exit::Unknown,
            Status::Exited(0) => Exit::Green,
            Status::Exited(_) | Status::Signalled(_) => Exit::Red,
        };
        if exit == Exit::Red {
            self.failing_status.get_or_insert(status);
        }
        self.note_exit(exit);
    }

    fn note_exit(&mut self, exit: Exit) {
        self.exit = Some(match (self.exit, exit) {
            (Some(Exit::Red), _) | (_, Exit::Red) => Exit::Red,
            (Some(Exit::Unknown), _) => Exit::Unknown,
            (_, exit) => exit,
        });
    }
}

/// Of several runs of one test, the first with the greatest weight gives its verdict.
fn weight(verdict: Verdict) -> u8 {
    match verdict {
        _ if verdict.fails() => 2,
        _ if verdict.passes() => 1,
        _ => 0,
    }
}

/// The end of a stream, where a test runner sums up.
fn shown_part(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_OUTPUT))..]
}

impl From<Tally> for Progress {
    fn from(tally: Tally) -> Self {
        Self::Testing {
            done: tally.done,
            total: tally.expected.max(tally.done),
            failed: tally.failed,
        }
    }
}
