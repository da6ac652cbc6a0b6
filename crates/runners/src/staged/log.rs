//! What the probes write: a file for each process, with one entry a line and tabs between its fields.
//!
//! | Entry | Meaning |
//! | --- | --- |
//! | a number | A statement is about to run. For coverage, only the first time in each test |
//! | `C` site, outcome, evaluation | A condition came out so |
//! | `S` id | A test starts, perhaps inside another |
//! | `E` verdict, text, left, right | It ends. The text is its error with a stack trace, and the others what it compared |
//! | `L` id, and `l` | A file of tests starts to be loaded, and has been |
//! | `H` text | What the toolchain needs in order to run this process's tests again |
//! | `R`, `N` count, `X` | The switch was reached; so many statements have run; that is too many |
//!
//! Line breaks and tabs in a field are written as the characters 1 and 2.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use faultloc_core::runner::{Event, MAX_EVENTS, Outcome};
use faultloc_core::{Failure, Program, Test, Verdict};
use roaring::RoaringBitmap;

/// The probes' modes. In the first they only count.
pub const COUNT: u8 = 0;
pub const COVER: u8 = 1;
pub const SAMPLE: u8 = 2;
pub const TRACE: u8 = 3;

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub test: Test,
    pub home: Arc<str>,
    /// Its verdict is from the framework's report, and is not what the probe saw.
    pub is_reported: bool,
    /// It stands for a file of tests that could not be loaded.
    pub is_file: bool,
    pub reached: bool,
    pub steps: u64,
    /// The last statement that the log names.
    pub last: Option<u32>,
    /// For a process that is one test: its statements, in the order in which it first executed them.
    pub order: Option<Vec<u32>>,
    events: VecDeque<Event>,
    is_runaway: bool,
    /// Whether it has tests inside it, and whether any of those failed.
    inner: Option<bool>,
}

#[derive(Default)]
struct Process {
    pending: Vec<u8>,
    home: Arc<str>,
    /// The tests that have started and not ended, the innermost last.
    open: Vec<(Record, Instant)>,
    /// What has run since the last test ended, which sets up the next.
    between: RoaringBitmap,
}

pub struct Log {
    folder: PathBuf,
    files: BTreeMap<PathBuf, File>,
    processes: BTreeMap<PathBuf, Process>,
    keeps_order: bool,
    pub records: Vec<Record>,
    pub loaded: RoaringBitmap,
}

impl Record {
    pub fn new(id: String, verdict: Verdict, message: &str) -> Self {
        let failure = verdict.fails().then(|| Failure {
            message: message.to_owned(),
            ..Failure::default()
        });
        Self {
            test: Test {
                id,
                verdict,
                failure,
                ..Test::default()
            },
            ..Self::default()
        }
    }

    /// Only what is needed to run it again.
    pub fn outline(self) -> Self {
        Self {
            home: self.home,
            is_reported: self.is_reported,
            is_file: self.is_file,
            ..Self::new(self.test.id, Verdict::Passed, "")
        }
    }

    pub fn outcome(&self, program: &Program) -> Outcome {
        let Test {
            verdict,
            failure,
            duration,
            ..
        } = self.test.clone();
        let is_tests = |frame: &&faultloc_core::Frame| {
            program
                .file_named(&frame.file)
                .is_some_and(|id| program.file(id).is_test)
        };
        let progress = failure
            .iter()
            .flat_map(|failure| &failure.frames)
            .rfind(is_tests)
            .map_or(0, |frame| frame.line.into());
        Outcome {
            verdict,
            failure,
            duration,
            progress,
            reached: self.reached,
            steps: self.steps,
            events: self.events.iter().cloned().collect(),
        }
    }
}

impl Log {
    pub fn new(folder: &Path, mode: u8) -> Self {
        let (files, processes, records, loaded) = Default::default();
        Self {
            folder: folder.to_owned(),
            files,
            processes,
            keeps_order: mode >= SAMPLE,
            records,
            loaded,
        }
    }

    /// For a process that is one test. Its probe writes to the file `log`.
    pub fn open(&mut self, id: &str) {
        self.enter(&self.folder.join("log"), &format!("S\t{id}"));
        self.processes
            .values_mut()
            .flat_map(|it| &mut it.open)
            .for_each(|(it, _)| it.order = Some(Vec::new()));
    }

    pub fn read(&mut self) -> io::Result<()> {
        for path in fs::read_dir(&self.folder)?
            .flatten()
            .map(|entry| entry.path())
        {
            if path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("log"))
                && !self.files.contains_key(&path)
            {
                self.files.insert(path.clone(), File::open(path)?);
            }
        }
        for path in Vec::from_iter(self.files.keys().cloned()) {
            let pending = &mut self.processes.entry(path.clone()).or_default().pending;
            (&self.files[&path]).read_to_end(pending)?;
            let whole = Vec::from_iter(
                pending.drain(
                    ..pending
                        .iter()
                        .rposition(|&byte| byte == b'\n')
                        .map_or(0, |last| last + 1),
                ),
            );
            self.enter(&path, &String::from_utf8_lossy(&whole));
        }
        Ok(())
    }

    fn enter(&mut self, path: &Path, lines: &str) {
        let process = self.processes.entry(path.to_owned()).or_default();
        for line in lines.lines() {
            let mut fields = line
                .split('\t')
                .map(|field| field.replace('\u{1}', "\n").replace('\u{2}', "\t"));
            let (kind, mut field) = (line.split('\t').next().unwrap_or(""), || {
                fields.next().unwrap_or_default()
            });
            let current = process.open.last_mut().map(|(record, _)| record);
            match (kind.parse::<u32>(), current) {
                (Ok(site), Some(record)) => {
                    if record.test.covered.insert(site) {
                        record.order.iter_mut().for_each(|order| order.push(site));
                    }
                    record.last = Some(site);
                    self.keeps_order.then(|| record.note(Event::Hit(site)));
                }
                (Ok(site), None) => _ = process.between.insert(site),
                (Err(_), current) => match (field().as_str(), current) {
                    ("H", _) => process.home = field().into(),
                    (kind @ ("S" | "L"), outer) => {
                        let mut record = Record {
                            home: process.home.clone(),
                            is_file: kind == "L",
                            ..Record::new(field(), Verdict::Passed, "")
                        };
                        record.test.covered = std::mem::take(&mut process.between);
                        if let Some(outer) = outer.filter(|outer| !outer.is_file) {
                            record.test.covered |= &outer.test.covered;
                            outer.inner.get_or_insert(false);
                        }
                        process.open.push((record, Instant::now()));
                    }
                    ("l", _) => self.loaded.extend(
                        process
                            .open
                            .pop_if(|(it, _)| it.is_file)
                            .iter()
                            .flat_map(|(it, _)| &it.test.covered),
                    ),
                    ("E", Some(_)) => {
                        let (mut record, start) = process.open.pop().expect("there is one");
                        record.end(&field(), field(), (field(), field()), start);
                        if let Some((outer, since)) =
                            process.open.last_mut().filter(|(outer, _)| !outer.is_file)
                        {
                            (outer.inner, *since) = (
                                Some(outer.inner == Some(true) || record.test.verdict.fails()),
                                Instant::now(),
                            );
                        }
                        // A test with others inside it counts only if it fails by itself.
                        self.records.extend(
                            record
                                .inner
                                .is_none_or(|inner| record.test.verdict.fails() && !inner)
                                .then_some(record),
                        );
                    }
                    ("C", Some(record)) => {
                        let (site, outcome, evaluation) = (
                            field().parse(),
                            field() == "1",
                            field().parse().unwrap_or(0),
                        );
                        site.into_iter().for_each(|site| {
                            record.note(Event::Condition {
                                site,
                                outcome,
                                evaluation,
                            })
                        });
                    }
                    ("R", Some(record)) => record.reached = true,
                    ("N", Some(record)) => record.steps = field().parse().unwrap_or(0),
                    ("X", Some(record)) => record.is_runaway = true,
                    _ => {}
                },
            }
        }
    }

    /// The innermost test of each process, and since when it has run.
    pub fn running(&self) -> impl Iterator<Item = &(Record, Instant)> {
        self.processes
            .values()
            .filter_map(|process| process.open.last())
    }

    /// After the processes have ended: the tests that had not. `judge` gives a verdict and a text, if one is due.
    pub fn close(&mut self, judge: impl Fn(&Record) -> Option<(&'static str, String)>) {
        for (mut record, start) in std::mem::take(&mut self.processes)
            .into_values()
            .filter_map(|mut process| process.open.pop())
        {
            if let Some((verdict, text)) = judge(&record) {
                record.end(verdict, text, Default::default(), start);
                self.records.push(record);
            }
        }
    }
}

impl Record {
    fn note(&mut self, event: Event) {
        self.events
            .drain(..usize::from(self.events.len() == MAX_EVENTS));
        self.events.push_back(event);
    }

    fn end(&mut self, verdict: &str, message: String, compared: (String, String), start: Instant) {
        self.test.verdict = match verdict {
            _ if self.is_runaway => Verdict::TimedOut,
            "passed" => Verdict::Passed,
            "skipped" => Verdict::Skipped,
            "timed-out" => Verdict::TimedOut,
            "crashed" => Verdict::Crashed,
            _ => Verdict::Failed,
        };
        let compared = Some(compared).filter(|(left, right)| left != right);
        self.test.failure = self.test.verdict.fails().then(|| Failure {
            message,
            compared,
            ..Failure::default()
        });
        self.test.duration = start.elapsed();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn read(text: &str) -> Log {
        let mut log = Log::new(Path::new(""), TRACE);
        log.enter(Path::new("log"), text);
        log.close(|_| Some(("crashed", String::new())));
        log
    }

    #[test]
    fn a_subtest_has_its_parents_coverage_and_stands_in_for_it() {
        let log = read(
            "L\tf\n0\nl\n1\nS\ta\n2\nS\ta/b\n3\nE\tfailed\tx\u{1}y\nS\ta/c\nE\tpassed\nE\tfailed\nS\td\n4\n",
        );
        let found = Vec::from_iter(log.records.iter().map(|it| {
            (
                it.test.id.as_str(),
                it.test.verdict,
                Vec::from_iter(&it.test.covered),
            )
        }));
        assert_eq!(
            found,
            [
                ("a/b", Verdict::Failed, vec![1, 2, 3]),
                ("a/c", Verdict::Passed, vec![1, 2]),
                ("d", Verdict::Crashed, vec![4])
            ]
        );
        assert_eq!(
            (
                log.records[0]
                    .test
                    .failure
                    .as_ref()
                    .unwrap()
                    .message
                    .as_str(),
                Vec::from_iter(&log.loaded)
            ),
            ("x\ny", vec![0])
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_a_mutant_writes_no_test_is_made_up(text in "([SLlECRNXH7]?(\t[a-z0-9]{0,3}){0,4}\n){0,30}") {
            prop_assert!(read(&text).records.len() <= text.lines().filter(|line| line.starts_with(['S', 'L'])).count());
        }
    }
}
