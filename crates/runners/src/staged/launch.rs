//! Running a toolchain's jobs. When a test hangs or ends its process, the job starts again and passes over that test.

use std::collections::HashSet;
use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use faultloc_core::runner::{Error, Progress, Result, Scope};
use faultloc_core::trace::{self, PathMatcher};
use faultloc_core::{Failure, Program, Verdict};
use faultloc_exec::{Confinement, Finished, Launch, Status, interrupted, map_in_order};
use faultloc_instrument::braces::Rewriting;
use roaring::RoaringBitmap;

use super::log::{Log, Record};
use super::stage::Stage;
use super::{Audience, Toolchain, is_named};

const POLL: Duration = Duration::from_millis(10);
/// How long a confined job or a batch may go without starting or ending a test, and the least that a file has to load.
const IDLE: Duration = Duration::from_secs(30);
/// What a confined process may allocate. Runtimes with a heap of their own bound that themselves.
const MAX_MEMORY: u64 = 4 << 30;
const MAX_MESSAGE: usize = 4000;

pub struct Job {
    pub command: Box<dyn Fn() -> Command + Send + Sync>,
    /// The test that the whole process is, if it is one.
    pub test: Option<String>,
    /// What its probes put before each test's id.
    pub prefix: String,
    /// For the toolchain: what it needs in order to judge this job's tests, and to run them again.
    pub home: Arc<str>,
    pub is_bounded: bool,
    /// Whether each of its tests also has a job of its own, which runs if this one stalls or dies.
    pub is_batch: bool,
}

#[derive(Default)]
pub struct Orders {
    pub mode: u8,
    /// Each wanted test runs once under each of these. With none, it runs once unchanged.
    pub mutants: Vec<Option<usize>>,
    pub flip: Option<(u32, u64)>,
    pub steps: Option<u64>,
    pub scope: Scope,
    pub stop_at_failure: bool,
}

#[derive(Default)]
pub struct Ran {
    pub records: Vec<Record>,
    pub loaded: RoaringBitmap,
    pub unrun: usize,
    pub output: String,
}

pub struct Supervisor<'a> {
    pub toolchain: &'a dyn Toolchain,
    pub stage: &'a Stage,
    pub program: &'a Program,
    pub rewriting: &'a Rewriting,
    pub jobs: usize,
    pub confinement: Option<Confinement>,
}

/// What the jobs of one run share.
#[derive(Default)]
struct Tally {
    done: AtomicUsize,
    failed: AtomicUsize,
    slowest_micros: AtomicU64,
    /// When the test that the user asked for ended.
    named: OnceLock<Instant>,
}

impl Job {
    pub fn new(command: impl Fn() -> Command + Send + Sync + 'static) -> Self {
        Self {
            command: Box::new(command),
            test: None,
            prefix: String::new(),
            home: "".into(),
            is_bounded: false,
            is_batch: false,
        }
    }
}

impl Tally {
    fn has_spent(&self, scope: &Scope) -> bool {
        self.named
            .get()
            .is_some_and(|since| since.elapsed() > scope.budget)
    }
}

impl Supervisor<'_> {
    pub fn run(
        &self,
        audience: Audience,
        orders: &Orders,
        progress: &dyn Fn(Progress),
    ) -> Result<Ran> {
        self.run_jobs(
            self.toolchain.jobs(self.stage, audience)?,
            audience,
            orders,
            progress,
        )
    }

    pub fn run_jobs(
        &self,
        mut jobs: Vec<Job>,
        audience: Audience,
        orders: &Orders,
        progress: &dyn Fn(Progress),
    ) -> Result<Ran> {
        let tally = Tally::default();
        jobs.sort_by_key(|job| {
            !job.test
                .as_ref()
                .is_some_and(|id| is_named(&orders.scope, id))
        });
        let is_wanted = || {
            interrupted().is_none()
                && !tally.has_spent(&orders.scope)
                && !(orders.stop_at_failure && tally.failed.load(Relaxed) > 0)
        };
        let work = || {
            map_in_order(&jobs, self.jobs, |job| {
                is_wanted().then(|| self.finish(job, audience, orders, &tally))
            })
        };
        let results = std::thread::scope(|threads| {
            let (over, is_over) = std::sync::mpsc::channel::<()>();
            let pool = threads.spawn(move || (work(), over).0);
            while is_over.recv_timeout(10 * POLL) == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                let done = tally.done.load(Relaxed);
                progress(Progress::Testing {
                    done,
                    total: done.max(jobs.len() * usize::from(jobs.len() > 1)),
                    failed: tally.failed.load(Relaxed),
                });
            }
            pool.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let mut all = Ran::default();
        for result in results {
            let ran = result.transpose()?.unwrap_or(Ran {
                unrun: 1,
                ..Ran::default()
            });
            all.records.extend(ran.records);
            all.output += if all.output.len() < 1 << 20 {
                &ran.output
            } else {
                ""
            };
            (all.loaded, all.unrun) = (all.loaded | ran.loaded, all.unrun + ran.unrun);
        }
        if interrupted().is_some() && !matches!(audience, Audience::All) {
            return Err(Error::Interrupted);
        }
        let matcher = PathMatcher::new(self.program.files.iter().map(|file| file.path.as_str()));
        for Record { test, last, .. } in &mut all.records {
            test.covered
                .remove_range(self.program.elements.len() as u32..);
            test.failure
                .iter_mut()
                .for_each(|failure| self.describe(failure, &test.id, &matcher));
            // A crash leaves no trace, but most often comes in code that the test has just reached.
            if let Some(failure) = test
                .failure
                .as_mut()
                .filter(|it| test.verdict == Verdict::Crashed && it.frames.is_empty())
            {
                failure.frames.extend(
                    last.filter(|&last| test.covered.contains(last))
                        .map(|last| self.program.frame(last)),
                );
            }
        }
        Ok(all)
    }

    fn finish(&self, job: &Job, audience: Audience, orders: &Orders, tally: &Tally) -> Result<Ran> {
        let (mut ran, mut known) = (Ran::default(), HashSet::new());
        loop {
            let skipped = ran
                .records
                .iter()
                .filter(|it| matches!(it.test.verdict, Verdict::Crashed | Verdict::TimedOut));
            let (mut log, finished) = self.attempt(
                job,
                audience,
                orders,
                &Vec::from_iter(skipped.map(|it| it.test.id.as_str())),
                tally,
            )?;
            let is_cut = |it: &Record| {
                matches!(it.test.verdict, Verdict::Crashed | Verdict::TimedOut)
                    && !it.is_file
                    && !known.contains(&it.test.id)
            };
            let goes_on = !job.is_batch
                && job.test.is_none()
                && orders.mutants.len() <= 1
                && !orders.stop_at_failure
                && log.records.iter().any(is_cut);
            let is_ended = finished.status == Status::Interrupted || tally.has_spent(&orders.scope);
            if !is_ended {
                self.toolchain
                    .interpret(self.stage, job, &finished, &mut log.records)?;
            }
            ran.records.extend(
                log.records
                    .into_iter()
                    .filter(|it| known.insert(it.test.id.clone()) || orders.mutants.len() > 1),
            );
            (ran.loaded, ran.output) =
                (ran.loaded | log.loaded, finished.stdout + &finished.stderr);
            ran.unrun += usize::from(is_ended && job.test.is_none());
            let has_all = matches!(audience, Audience::Some(tests) if tests.iter().all(|it| known.contains(&it.test.id)));
            if !goes_on || is_ended || has_all {
                ran.records
                    .iter_mut()
                    .filter(|it| it.home.is_empty())
                    .for_each(|it| it.home = job.home.clone());
                return Ok(ran);
            }
        }
    }

    fn attempt(
        &self,
        job: &Job,
        audience: Audience,
        orders: &Orders,
        skipped: &[&str],
        tally: &Tally,
    ) -> Result<(Log, Finished)> {
        let folder = tempfile::Builder::new()
            .prefix("")
            .tempdir_in(self.stage.scratch.path())?;
        let wanted = match audience {
            Audience::All => String::new(),
            Audience::Some(tests) => {
                String::from_iter(tests.iter().map(|it| format!("+{}\n", it.test.id)))
            }
            Audience::Added(_, mark) => format!("*{mark}\n"),
        };
        fs::write(
            folder.path().join("tests"),
            wanted + &String::from_iter(skipped.iter().map(|id| format!("-{id}\n"))),
        )?;
        let (site, evaluation) = orders
            .flip
            .map_or((-1, 0), |(site, evaluation)| (i64::from(site), evaluation));
        let mutants = String::from_iter(
            orders
                .mutants
                .iter()
                .chain(orders.mutants.is_empty().then_some(&None))
                .map(|it| format!(" {}", it.map_or(-1, |it| it as i64))),
        );
        let mut command = (job.command)();
        command
            .env("FAULTLOC_LOG", folder.path())
            .env("FAULTLOC_PREFIX", &job.prefix);
        command.env(
            "FAULTLOC_ORDERS",
            format!(
                "{} {site} {evaluation} {}{mutants}",
                orders.mode,
                orders.steps.unwrap_or(u64::MAX).min(1 << 52)
            ),
        );
        command.envs(self.confinement.as_ref().map(|_| ("TMPDIR", folder.path())));
        let (program, mut launch) = (
            command.get_program().to_string_lossy().into_owned(),
            Launch::new(command).confined(self.confinement.as_ref()),
        );
        if job.is_bounded && self.confinement.is_some() {
            launch = launch.memory(MAX_MEMORY);
        }
        let mut child = launch
            .spawn()
            .map_err(|error| Error::CannotRun(format!("cannot start {program}: {error}")))?;
        let (mut log, mut counted, mut busy) =
            (Log::new(folder.path(), orders.mode), 0, Instant::now());
        job.test.iter().for_each(|id| log.open(id));
        let overdue: Vec<String> = loop {
            let status = child.poll(POLL)?;
            log.read()?;
            for record in &log.records[counted..] {
                tally.count(record, &orders.scope);
                busy = Instant::now();
            }
            counted = log.records.len();
            let limit = orders
                .scope
                .limit(Duration::from_micros(tally.slowest_micros.load(Relaxed)));
            let overdue = log.running().filter(|(it, since)| {
                since.elapsed() > if it.is_file { limit.max(IDLE) } else { limit }
            });
            let overdue = Vec::from_iter(
                overdue
                    .filter(|_| status.is_none())
                    .map(|(record, _)| record.test.id.clone()),
            );
            let is_idle = (job.is_batch || !matches!(audience, Audience::All))
                && busy.elapsed() > IDLE.max(limit);
            if status.is_some() || !overdue.is_empty() || is_idle || tally.has_spent(&orders.scope)
            {
                break overdue;
            }
        };
        let finished = child.finish(Some(Duration::ZERO))?;
        log.close(|record| match finished.status {
            _ if overdue.contains(&record.test.id) => {
                Some(("timed-out", "The test ran past its limit".to_owned()))
            }
            Status::Interrupted | Status::TimedOut => None,
            Status::Exited(0) if job.test.is_some() => Some(("passed", String::new())),
            Status::Exited(_) if job.test.is_some() || record.is_file => {
                Some(("failed", format!("{}{}", finished.stderr, finished.stdout)))
            }
            status => Some((
                "crashed",
                format!("Its process ended with {status}\n{}", finished.stderr),
            )),
        });
        log.records[counted..]
            .iter()
            .for_each(|record| tally.count(record, &orders.scope));
        Ok((log, finished))
    }

    /// Takes the frames out of a failure's text, with their lines as the user has them.
    fn describe(&self, failure: &mut Failure, id: &str, matcher: &PathMatcher) {
        let text = anstream::adapter::strip_str(&failure.message).to_string();
        let mut frames = std::mem::take(&mut failure.frames);
        frames.extend(
            trace::parse(&text)
                .into_iter()
                .flat_map(|trace| trace.frames),
        );
        for mut frame in frames {
            let (path, is_bare) = (
                self.stage.relative(&frame.file),
                !frame.file.starts_with(['/', '.']) && !frame.file.contains(':'),
            );
            let near = || {
                matcher.candidates(&path).into_iter().max_by_key(|&it| {
                    self.program.files[it]
                        .path
                        .rsplit_once('/')
                        .is_some_and(|(folder, _)| id.contains(folder))
                })
            };
            if let Some(file) = self
                .program
                .file_named(&path)
                .or_else(|| near().filter(|_| is_bare).map(|it| it as u32))
            {
                (frame.file, frame.line) = (
                    self.program.file(file).path.clone(),
                    self.rewriting.original_line(file, frame.line),
                );
                failure.frames.push(frame);
            }
        }
        let is_frame = |line: &&str| {
            ["at ", "#0 ", "goroutine "]
                .iter()
                .any(|start| line.trim_start().starts_with(start))
        };
        let message =
            Vec::from_iter(text.trim().lines().take_while(|line| !is_frame(line))).join("\n");
        failure.message = message
            .replace(&format!("{}/", self.stage.root.display()), "")
            .chars()
            .take(MAX_MESSAGE)
            .collect();
    }
}

impl Tally {
    fn count(&self, record: &Record, scope: &Scope) {
        self.done.fetch_add(1, Relaxed);
        self.failed
            .fetch_add(usize::from(record.test.verdict.fails()), Relaxed);
        if record.test.verdict != Verdict::TimedOut {
            self.slowest_micros
                .fetch_max(record.test.duration.as_micros() as u64, Relaxed);
        }
        if record.test.verdict.fails() && is_named(scope, &record.test.id) {
            self.named.get_or_init(Instant::now);
        }
    }
}
