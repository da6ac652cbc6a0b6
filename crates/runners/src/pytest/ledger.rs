//! Gathers the events of all processes of a survey into its tests.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use faultloc_core::runner::{Error, Progress, Result, Scope, Survey, names};
use faultloc_core::{Failure, Program, Test, Verdict, Warning, trace};
use faultloc_exec::{Finished, abort_process};
use roaring::RoaringBitmap;

use super::Suite;
use super::events::{Ended, Event, Streams};

/// How long an aborted process has to print its stack.
const ABORT_TIME: Duration = Duration::from_secs(2);
/// Imports may compile or download, so they get longer than a test.
const IMPORT_FACTOR: u32 = 4;
const IMPORT_TIME: Duration = Duration::from_secs(15);

pub struct Ledger<'a> {
    program: &'a Program,
    root: PathBuf,
    pub parallel: bool,
    /// By position, after the modules that failed to be collected.
    tests: BTreeMap<(Option<usize>, String), Test>,
    running: BTreeMap<u32, Running>,
    /// The hits of each process's shared fixtures.
    shared: HashMap<(u32, u64), RoaringBitmap>,
    loaded: RoaringBitmap,
    /// The first process, which is the last to finish.
    leader: Option<u32>,
    count: Option<usize>,
    named: usize,
    failed: usize,
    slowest: Duration,
    named_ended: Option<Instant>,
    finished: Option<Instant>,
    exited_in_test: bool,
    turned_off: BTreeSet<String>,
    leaking: Vec<String>,
    stale: Option<String>,
}

struct Running {
    id: String,
    position: Option<usize>,
    since: Instant,
    /// When it was aborted, and after how long.
    aborted: Option<(Instant, Duration)>,
}

impl<'a> Ledger<'a> {
    pub fn new(program: &'a Program, root: PathBuf) -> Self {
        Self {
            program,
            root,
            parallel: false,
            tests: BTreeMap::new(),
            running: BTreeMap::new(),
            shared: HashMap::new(),
            loaded: RoaringBitmap::new(),
            leader: None,
            count: None,
            named: 0,
            failed: 0,
            slowest: Duration::ZERO,
            named_ended: None,
            finished: None,
            exited_in_test: false,
            turned_off: BTreeSet::new(),
            leaking: Vec::new(),
            stale: None,
        }
    }

    pub fn enter(&mut self, process: u32, event: Event, suite: &mut Suite) {
        let running = |id, position| Running {
            id,
            position,
            since: Instant::now(),
            aborted: None,
        };
        match event {
            Event::Started { process } => _ = self.leader.get_or_insert(process),
            Event::TurnedOff { what } => self.turned_off.extend(what),
            Event::Origin(origin) => _ = suite.origin.get_or_insert(origin),
            Event::Collecting { id: None } => _ = self.running.remove(&process),
            Event::Collecting { id: Some(id) } => {
                _ = self.running.insert(process, running(id, None))
            }
            Event::Testing { id, position } => {
                _ = self.running.insert(process, running(id, position))
            }
            Event::Collected {
                count,
                named,
                parallel,
            } => (self.count, self.named, self.parallel) = (Some(count), named, parallel),
            Event::Loaded { hits } => self.loaded |= hits.0,
            Event::Shared { fixture, hits } => {
                *self.shared.entry((process, fixture)).or_default() |= hits.0
            }
            Event::Ended(ended) => {
                self.running.remove(&process);
                self.exited_in_test |= ended.verdict == Verdict::Crashed;
                self.slowest = self
                    .slowest
                    .max(Duration::try_from_secs_f64(ended.seconds).unwrap_or_default());
                self.add(process, ended);
            }
            Event::Finished { stale } => {
                self.stale = self.stale.take().or(stale.into_iter().next());
                self.finished = self
                    .finished
                    .or(Some(Instant::now()).filter(|_| self.leader == Some(process)));
            }
        }
    }

    fn add(&mut self, process: u32, ended: Ended) {
        let Ended {
            id,
            position,
            verdict,
            failure,
            seconds,
            hits,
            fixtures,
            leaks_thread,
        } = ended;
        let mut covered = hits.0;
        fixtures
            .iter()
            .filter_map(|fixture| self.shared.get(&(process, *fixture)))
            .for_each(|hits| covered |= hits);
        if leaks_thread {
            self.leaking.push(id.clone());
        }
        let duration = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let test = Test {
            id: id.clone(),
            verdict,
            failure: failure.filter(|_| verdict.fails()),
            duration,
            covered,
        };
        let is_new = self.tests.insert((position, id), test).is_none();
        self.failed += usize::from(is_new && verdict.fails());
    }

    pub fn stop_hangs(&mut self, scope: &Scope) {
        let limit = scope.limit(self.slowest);
        for (&process, running) in &mut self.running {
            let limit = if running.position.is_none() {
                limit.saturating_mul(IMPORT_FACTOR).max(IMPORT_TIME)
            } else {
                limit
            };
            match running.aborted {
                None if running.since.elapsed() > limit => {
                    running.aborted = Some((Instant::now(), limit));
                    abort_process(process, false);
                }
                // Once only: the id of a process that has ended may pass to another.
                Some((when, _)) if when.elapsed() > ABORT_TIME && running.since < when => {
                    running.since = Instant::now();
                    abort_process(process, true);
                }
                _ => {}
            }
        }
    }

    /// Whether the named tests have run, and the others have had their time or are of no use.
    pub fn has_spent(&mut self, scope: &Scope) -> bool {
        if scope.first.is_empty() || self.count.is_none() || self.is_whole() {
            return false;
        }
        let is_named = |test: &&Test| scope.first.iter().any(|name| names(name, &test.id));
        if self.named_ended.is_none() && self.tests.values().filter(is_named).count() >= self.named
        {
            self.named_ended = Some(Instant::now());
            return !self
                .tests
                .values()
                .filter(is_named)
                .any(|test| test.verdict.fails());
        }
        self.named_ended
            .is_some_and(|since| since.elapsed() >= scope.budget)
    }

    pub fn has_been_over_for(&self, time: Duration) -> bool {
        self.finished.is_some_and(|since| since.elapsed() > time)
    }

    /// After the command has ended: what had started and not ended has crashed. Says whether anything had.
    pub fn close(&mut self, streams: &Streams, finished: &Finished, suite: &mut Suite) -> bool {
        let cut_short = std::mem::take(&mut self.exited_in_test) || !self.running.is_empty();
        let stacks = trace::parse(&finished.stderr);
        for (process, running) in std::mem::take(&mut self.running) {
            let (verdict, message) = match running.aborted {
                Some((_, limit)) => (
                    Verdict::TimedOut,
                    format!("It was stopped after {:.0?}", limit),
                ),
                None if self.parallel => (Verdict::Crashed, "Its process ended".to_owned()),
                None => (
                    Verdict::Crashed,
                    format!("Its process ended with {}", finished.status),
                ),
            };
            // The dump has a stack for each thread, and under pytest-xdist for each process.
            let name = running
                .id
                .rsplit("::")
                .next()
                .and_then(|name| name.split('[').next())
                .unwrap_or_default();
            let own = stacks
                .iter()
                .rfind(|stack| stack.frames.iter().any(|frame| frame.function == name));
            let mut frames = own
                .or(stacks.last())
                .map_or(Vec::new(), |stack| stack.frames.clone());
            for frame in &mut frames {
                let real = Path::new(&frame.file).canonicalize().unwrap_or_default();
                if let Ok(inside) = real.strip_prefix(&self.root) {
                    frame.file = inside.to_string_lossy().into_owned();
                }
            }
            frames.retain(|frame| self.program.file_named(&frame.file).is_some());
            if running.position.is_none() {
                suite.skip_collecting.push(running.id.clone());
            }
            let Running {
                id,
                position,
                aborted,
                ..
            } = running;
            let (failure, hits) = (
                Some(Failure {
                    message,
                    frames,
                    ..Failure::default()
                }),
                streams.last_hits(process),
            );
            let seconds = aborted.map_or(0.0, |(_, limit)| limit.as_secs_f64());
            self.add(
                process,
                Ended {
                    id,
                    position,
                    verdict,
                    failure,
                    seconds,
                    hits,
                    ..Ended::default()
                },
            );
        }
        self.finished = None;
        self.leader = self.leader.filter(|_| !cut_short || self.is_whole());
        cut_short
    }

    /// Says why the tests could not be run, if that is so.
    pub fn check(&self, finished: &Finished, words: &[String]) -> Result<()> {
        let lines: Vec<&str> = finished
            .stdout
            .lines()
            .chain(finished.stderr.lines())
            .collect();
        let said = lines[lines.len().saturating_sub(15)..].join("\n");
        let command = words.join(" ");
        let in_own_code = |test: &Test| {
            let is_own = |path: &str| {
                self.program
                    .file_named(path)
                    .is_some_and(|id| !self.program.file(id).is_test)
            };
            test.failure
                .iter()
                .flat_map(|failure| &failure.frames)
                .any(|frame| is_own(&frame.file))
        };
        let ran = self.tests.keys().any(|(position, _)| position.is_some());
        match self.tests.values().next() {
            Some(_)
                if ran
                    || self
                        .tests
                        .values()
                        .any(|test| in_own_code(test) || test.verdict != Verdict::Failed) =>
            {
                Ok(())
            }
            Some(Test { id, failure, .. }) => {
                let message = failure.as_ref().map_or("", |failure| &failure.message);
                let frames = failure.iter().flat_map(|failure| &failure.frames);
                let text = format!(
                    "pytest could not load {id}: {message}\nMake `{command}` collect its tests, then try again"
                );
                Err(Error::Rejected(
                    text,
                    frames
                        .map(|frame| (frame.file.clone(), frame.line))
                        .collect(),
                ))
            }
            // No test was selected, which the caller reports.
            None if self.count == Some(0)
                && finished.status == faultloc_exec::Status::Exited(5) =>
            {
                Ok(())
            }
            None if self.named == 0 && finished.status == faultloc_exec::Status::TimedOut => Ok(()),
            None => Err(Error::CannotRun(format!(
                "`{command}` ended with {} before it ran a test:\n{}\nMake that command work, or give another after `--`",
                finished.status,
                said.trim()
            ))),
        }
    }

    pub fn into_survey(self, lost: usize, suite: &mut Suite) -> Survey {
        let mut warnings = Vec::new();
        if !self.turned_off.is_empty() {
            let what = Vec::from_iter(self.turned_off.iter().map(String::as_str)).join(", ");
            warnings.push(Warning::new(
                "options-overridden",
                format!("turned off for this run: {what}"),
            ));
        }
        if let [first, rest @ ..] = &self.leaking[..] {
            let others = if rest.is_empty() {
                String::new()
            } else {
                format!(" and {} more", rest.len())
            };
            let text = format!(
                "{first}{others} left a thread running; what it executes counts for later tests"
            );
            warnings.push(Warning::new("thread-outlives-test", text));
        }
        if let Some(path) = &self.stale {
            let text = format!(
                "the tests import {path}, which differs from the project's file; install the project again"
            );
            warnings.push(Warning::new("stale-install", text));
        }
        if lost > 0 {
            warnings.push(Warning::new(
                "coverage-lost",
                format!("{lost} records of the probe were damaged; is the disk full?"),
            ));
        }
        let unrun = self
            .count
            .unwrap_or(0)
            .saturating_sub(self.positions().len());
        let mut tests = Vec::new();
        for ((position, id), mut test) in self.tests {
            if let Some(position) = position {
                if suite.places.contains_key(&id) {
                    test.id = format!("{id} #{position}");
                }
                suite.places.insert(test.id.clone(), (id, position));
            }
            tests.push(test);
        }
        Survey {
            tests,
            loaded: self.loaded,
            unrun,
            parallel: self.parallel,
            warnings,
            ..Survey::default()
        }
    }

    pub fn positions(&self) -> Vec<usize> {
        self.tests
            .keys()
            .filter_map(|(position, _)| *position)
            .collect()
    }

    pub fn known(&self) -> usize {
        self.tests.len()
    }

    pub fn is_collected(&self) -> bool {
        self.count.is_some()
    }

    pub fn is_whole(&self) -> bool {
        self.count
            .is_some_and(|count| self.tests.len() >= count && self.positions().len() >= count)
    }

    pub fn progress(&self) -> Progress {
        Progress::Testing {
            done: self.tests.len(),
            total: self.count.unwrap_or(0),
            failed: self.failed,
        }
    }
}
