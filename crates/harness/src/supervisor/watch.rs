//! The one loop that watches a job: it reads the events, stops what hangs, and accounts for what was cut off.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use faultloc_core::runner::{COMMAND_FAILURE, Error, Result};
use faultloc_core::{Verdict, Warning, WarningKind};
use faultloc_exec::{Status, abort_process, check_room, is_alive};
use fs_err as fs;
use parking_lot::Mutex;

use super::{Supervisor, Tally};
use crate::log::{Log, Writer, WriterId};
use crate::protocol::{self, CONFIG_FILE, EVENTS_FILE};
use crate::{Job, Output, ProbeConfig, Record, Report, Start, TestKind, last_lines};

const POLL: Duration = Duration::from_millis(10);
/// A file's time comes from a clock that may be this far behind.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);
/// How long an aborted process has to print its stack.
const ABORT_TIME: Duration = Duration::from_secs(2);
/// The least that a runner gets to exit once its tests are over. A thread or a socket left open would keep it for ever.
const EXIT_TIME: Duration = Duration::from_secs(30);

/// A time in which a process ran tests.
pub(crate) type Period = Range<SystemTime>;

pub(crate) struct Watched {
    pub report: Report,
    pub next_jobs: Vec<Job>,
    pub periods: Vec<Period>,
    /// The deadline or an interrupt ended it.
    pub was_stopped: bool,
    /// We ended one of its processes, so its exit status is not the command's own.
    pub was_disturbed: bool,
}

struct Watcher<'a> {
    supervisor: &'a Supervisor<'a>,
    job: &'a Job,
    folder: &'a Path,
    events: fs::File,
    /// The start of a line whose end has not been written yet.
    pending: Vec<u8>,
    last_read: SystemTime,
    log: Log,
    /// How many of the log's records the tally has.
    counted: usize,
    /// When a test or a group was last seen running.
    busy: Instant,
    /// The processes that were asked to abort, and are killed if they are still there at this time.
    aborted: Vec<(u32, Instant)>,
    has_lost_process: bool,
    was_disturbed: bool,
}

/// Why a job is no longer watched.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    ByItself,
    /// It hangs, and no single process can be ended in its place.
    Hung,
    Stopped,
}

pub(super) fn watch(
    supervisor: &Supervisor,
    job: &Job,
    config: &ProbeConfig,
    tally: &Mutex<Tally>,
    on_poll: &dyn Fn(),
) -> Result<Watched> {
    let folder = supervisor.folders.make()?;
    let watched = if job.is_for_coverage || job.test.is_some() {
        let config = config.narrowed(job.test.as_ref());
        watch_in(&folder, supervisor, job, &config, tally, on_poll)
    } else {
        watch_in(&folder, supervisor, job, config, tally, on_poll)
    };
    // A probe that could not append its events has no way to say so.
    let room = check_room(supervisor.folders.path());
    supervisor.folders.remove(folder);
    room?;
    watched
}

fn watch_in(
    folder: &Path,
    supervisor: &Supervisor,
    job: &Job,
    config: &ProbeConfig,
    tally: &Mutex<Tally>,
    on_poll: &dyn Fn(),
) -> Result<Watched> {
    let mut watcher = Watcher::new(supervisor, job, config, folder)?;
    if supervisor.limits.is_trial() || job.test.is_some() {
        tracing::debug!(command = %job.command, "Running");
    } else {
        tracing::info!(command = %job.command, "Running");
    }
    let start = Start {
        config,
        folder,
        policy: &supervisor.policy,
        cancel: supervisor.cancel,
    };
    let mut running = supervisor.build.start(job, &start)?;
    // Waiting for its turn in the workspace is no part of its time.
    watcher.busy = Instant::now();
    if let Some(test) = &job.test {
        watcher.log.open_whole_job(test, &job.tag);
    }
    let mut has_found_tests = false;
    let ending = loop {
        let status = running.wait(POLL)?;
        watcher.read_events()?;
        watcher.count(tally);
        if !has_found_tests && status.is_none() && watcher.log.expected.is_some() {
            has_found_tests = true;
            watcher.note_tests_found();
        }
        on_poll();
        match status {
            Some(Status::Interrupted) => break Ending::Stopped,
            Some(_) => break Ending::ByItself,
            None if supervisor.is_over() => break Ending::Stopped,
            None if watcher.hangs()? => break Ending::Hung,
            None => {}
        }
    };
    let output = running.finish()?;
    if ending != Ending::Hung {
        watcher.read_events()?;
    }
    if !output.status.success() && !supervisor.limits.is_trial() {
        let text = output.text();
        let said = last_lines(&text);
        if supervisor.limits.is_for_command() {
            tracing::debug!("It ended with {}\n{said}", output.status);
        } else {
            tracing::debug!(output = %said, "It ended with {}", output.status);
        }
    }
    if ending != Ending::Stopped {
        watcher.close_scopes(output.status);
    }
    watcher.count(tally);
    watcher.conclude(output, ending)
}

impl<'a> Watcher<'a> {
    fn new(
        supervisor: &'a Supervisor,
        job: &'a Job,
        config: &ProbeConfig,
        folder: &'a Path,
    ) -> Result<Self> {
        fs::write(folder.join(CONFIG_FILE), config.text())?;
        fs::write(folder.join(EVENTS_FILE), "")?;
        Ok(Self {
            supervisor,
            job,
            folder,
            events: fs::File::open(folder.join(EVENTS_FILE))?,
            pending: Vec::new(),
            last_read: SystemTime::now(),
            log: Log::new(config),
            counted: 0,
            busy: Instant::now(),
            aborted: Vec::new(),
            has_lost_process: false,
            was_disturbed: false,
        })
    }

    fn read_events(&mut self) -> Result<()> {
        let since = std::mem::replace(&mut self.last_read, SystemTime::now());
        // A probe may write faster than we read, so this goes only as far as the file reaches now.
        let unread = self
            .events
            .metadata()?
            .len()
            .saturating_sub(std::io::Seek::stream_position(&mut self.events)?);
        (&mut self.events)
            .take(unread)
            .read_to_end(&mut self.pending)?;
        self.log.interval = Some(since - FILE_CLOCK_LAG..SystemTime::now());
        let whole = self
            .pending
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |last| last + 1);
        self.log
            .read(&String::from_utf8_lossy(&self.pending[..whole]));
        self.pending.drain(..whole);
        Ok(())
    }

    fn note_tests_found(&self) {
        let mut writers = self.log.writers.iter();
        let launch = writers.find_map(|writer| writer.launch.as_ref());
        if let Some(launch) = launch.filter(|_| !self.log.is_parallel) {
            self.supervisor.build.note_tests_found(launch);
        }
    }

    fn count(&mut self, tally: &Mutex<Tally>) {
        let new = &self.log.records[self.counted..];
        self.counted = self.log.records.len();
        let ended = new
            .iter()
            .filter(|record| record.test.verdict != Verdict::TimedOut);
        let slowest = ended
            .map(|record| record.test.duration)
            .max()
            .unwrap_or_default();
        self.supervisor
            .limits
            .learn(slowest, self.log.longest_set_up);
        if !self.job.is_for_coverage {
            let mut tally = tally.lock();
            tally.done += new.len();
            tally.failed += new
                .iter()
                .filter(|record| record.test.verdict.fails())
                .count();
            tally.expected = tally.expected.max(self.log.expected.unwrap_or(0));
        }
    }

    /// Deals with the processes that have died or hang. Says whether the whole job must be ended.
    fn hangs(&mut self) -> Result<bool> {
        // Once only, since the id of a process that has ended may pass to another.
        self.aborted.retain(|&(process, _)| is_alive(process));
        for (process, _) in self
            .aborted
            .extract_if(.., |(_, limit)| *limit <= Instant::now())
        {
            abort_process(process, true);
        }
        for writer in 0..self.log.writers.len() {
            if self.log.underway(writer).next().is_none() {
                continue;
            }
            self.busy = Instant::now();
            let process = self.log.writers[writer].process;
            if process.is_some_and(|process| !is_alive(process)) {
                // Its last words may have come since we read.
                self.read_events()?;
                self.cut(writer, Verdict::Crashed)?;
            } else if self.is_overdue(writer) {
                self.cut(writer, Verdict::TimedOut)?;
                self.was_disturbed = true;
                let Some(process) = process.filter(|_| !self.supervisor.limits.is_trial()) else {
                    return Ok(true);
                };
                abort_process(process, false);
                self.aborted.push((process, Instant::now() + ABORT_TIME));
            }
        }
        let latest = self
            .log
            .writers
            .iter()
            .map(|writer| writer.changed)
            .fold(self.busy, Instant::max);
        let is_silent = self
            .supervisor
            .limits
            .of_silence()
            .is_some_and(|limit| latest.elapsed() > limit);
        Ok(is_silent || self.lingers(latest.elapsed()))
    }

    /// Whether a runner has not exited, long after its tests. That is a failure if there is no other, since the
    /// command would never have ended green, and its later steps have not run.
    fn lingers(&mut self, silence: Duration) -> bool {
        let is_left = |writer: &Writer| writer.is_done && writer.process.is_some_and(is_alive);
        if silence <= EXIT_TIME || !self.log.writers.iter().any(is_left) {
            return false;
        }
        let limits = &self.supervisor.limits;
        let has_failure = self
            .log
            .records
            .iter()
            .any(|record| record.test.verdict.fails());
        if has_failure || !limits.is_for_command() {
            return true;
        }
        if silence <= limits.of_set_up() {
            return false;
        }
        let text = "Its tests are over, but their process does not exit. A test may have left a thread or a server running";
        self.log
            .records
            .push(Record::new(COMMAND_FAILURE, Verdict::TimedOut, text));
        true
    }

    fn is_overdue(&self, writer: WriterId) -> bool {
        let limits = &self.supervisor.limits;
        let is_setting_up = self
            .log
            .underway(writer)
            .any(|scope| scope.kind == TestKind::Group);
        let limit = if is_setting_up {
            limits.of_set_up()
        } else {
            limits.of_test()
        };
        self.log.writers[writer].changed.elapsed() > limit
    }

    fn cut(&mut self, writer: WriterId, verdict: Verdict) -> Result<()> {
        let skips: String = self
            .log
            .underway(writer)
            .map(|scope| protocol::line(["skip", scope.name]))
            .collect();
        if skips.is_empty() {
            return Ok(());
        }
        // A framework that replaces the lost process must not meet the same hang again.
        if verdict == Verdict::TimedOut && !self.supervisor.limits.is_trial() {
            protocol::append(&self.folder.join(CONFIG_FILE), &skips)?;
        }
        self.has_lost_process = true;
        self.log.cut(writer, verdict);
        Ok(())
    }

    /// Gives a verdict to whatever was still running when the job ended.
    fn close_scopes(&mut self, status: Status) {
        let verdict = match status {
            Status::TimedOut => Verdict::TimedOut,
            Status::Exited(0) if self.job.test.is_some() => Verdict::Passed,
            Status::Exited(_) if self.job.test.is_some() => Verdict::Failed,
            _ => Verdict::Crashed,
        };
        for writer in 0..self.log.writers.len() {
            let is_running = self.log.underway(writer).next().is_some();
            // Others were only in the way when the job was ended for one that hung.
            if is_running && !(status == Status::TimedOut && self.was_disturbed) {
                self.has_lost_process |= self.job.test.is_none();
                self.log.cut(writer, verdict);
            }
        }
    }

    fn conclude(self, output: Output, ending: Ending) -> Result<Watched> {
        let Self {
            supervisor,
            job,
            mut log,
            ..
        } = self;
        if let Some(text) = log.unsupported {
            return Err(Error::CannotRun(text));
        }
        if output.status.success() {
            // A process may well exit without closing its outermost group.
            log.records.retain(|record| {
                !(record.kind == TestKind::Group
                    && record.was_cut
                    && record.test.verdict == Verdict::Crashed)
            });
        }
        if log.damaged_lines > 0 && !supervisor.limits.is_trial() {
            let text = format!(
                "{} of the probe's events were damaged; is the disk full?",
                log.damaged_lines
            );
            log.warnings
                .push(Warning::new(WarningKind::CoverageLost, text));
        }
        let mut report = Report {
            records: log.records,
            passed_groups: log.passed_groups,
            loaded: log.loaded,
            launches: log
                .writers
                .iter()
                .filter_map(|writer| writer.launch.clone())
                .collect(),
            output,
            has_lost_process: self.has_lost_process,
            reached: log.reached,
            expected: log.expected,
            is_parallel: log.is_parallel,
            warnings: log.warnings,
            folder: self.folder.to_owned(),
        };
        let was_stopped = ending == Ending::Stopped;
        let mut next_jobs = Vec::new();
        match supervisor.build.verdicts(job, &mut report) {
            // A framework that is cut off leaves half a report.
            _ if was_stopped => {}
            Ok(()) => next_jobs = supervisor.build.next_jobs(job, &report)?,
            Err(error) => return Err(error),
        }
        for record in &mut report.records {
            describe_if_silent(record, &report.output);
        }
        Ok(Watched {
            report,
            next_jobs,
            periods: log
                .writers
                .into_iter()
                .filter_map(|writer| writer.active)
                .collect(),
            was_stopped,
            was_disturbed: self.was_disturbed,
        })
    }
}

/// Gives a failure that nobody has described the job's last words, which may hold a stack trace.
fn describe_if_silent(record: &mut Record, output: &Output) {
    let verdict = record.test.verdict;
    if !verdict.fails() || (!record.was_cut && verdict == Verdict::Failed) {
        return;
    }
    let failure = record.test.failure.get_or_insert_default();
    if !failure.message.is_empty() {
        return;
    }
    let headline = match (verdict, record.kind, output.status) {
        (Verdict::TimedOut, TestKind::Test, _) => "The test ran past its limit".to_owned(),
        (Verdict::TimedOut, TestKind::Group, _) => {
            "It ran past its limit outside any test".to_owned()
        }
        (Verdict::Failed, _, status) => format!("It ended with {status}"),
        (_, _, status @ Status::Signalled(_)) => format!("Its process ended with {status}"),
        _ => "Its process ended".to_owned(),
    };
    let said = if output.stderr.trim().is_empty() {
        &output.stdout
    } else {
        &output.stderr
    };
    failure.message = if record.was_cut {
        format!("{headline}\n{}", last_lines(said))
    } else {
        headline
    };
}
