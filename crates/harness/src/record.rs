//! What a job has found out about its tests.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use faultloc_core::runner::Event;
use faultloc_core::{ElementId, Failure, Test, TestId, Verdict, Warning};
use roaring::RoaringBitmap;

use crate::log::Log;
use crate::{CommandLine, Output};

/// How a process that ran tests was started, as it noted from inside once every wrapper had done its work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// With its whole environment, and with the paths of the workspace that it ran in.
    pub command: CommandLine,
    pub details: BTreeMap<String, String>,
}

/// What is needed to run a test again.
#[derive(Clone, Debug)]
pub struct KnownTest {
    pub id: TestId,
    pub kind: TestKind,
    /// Whatever its probe or its back end finds it by.
    pub locator: String,
    pub launch: Option<Arc<Launch>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestKind {
    #[default]
    Test,
    /// A file, a class or a test with others inside it, which failed by itself.
    Group,
}

/// One run of one test.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Its failure has the paths and lines that the code ran with. The driver makes them the user's.
    pub test: Test,
    pub kind: TestKind,
    pub locator: String,
    pub launch: Option<Arc<Launch>>,
    /// The word of the probe that reported it.
    pub writer: String,
    /// The name of the outermost group around it.
    pub outermost: String,
    /// Another test had ended in its process before it.
    pub has_predecessor: bool,
    /// It was still running when its process ended. Unless the back end describes that, the driver does.
    pub was_cut: bool,
    pub reached: bool,
    pub steps: u64,
    pub progress: Option<u64>,
    pub last_statement: Option<ElementId>,
    /// In order. For coverage, kept only of tests that were asked for by name.
    pub events: VecDeque<Event>,
    pub is_trace_cut: bool,
}

/// All that came of one job.
#[derive(Debug)]
pub struct Report {
    /// In the order in which they ended.
    pub records: Vec<Record>,
    /// The groups, and the tests with others inside them, that ended without a failure of their own.
    pub passed_groups: HashSet<String>,
    /// What ran at the top level of modules as they were imported.
    pub loaded: RoaringBitmap,
    /// Of every runner, also those that ran no test.
    pub launches: Vec<Arc<Launch>>,
    /// A back end may correct its status, if it has kept the command from giving its own.
    pub output: Output,
    /// A process ended, or was ended, in the middle of a test or a group.
    pub has_lost_process: bool,
    /// The switch took effect anywhere in the job.
    pub reached: bool,
    /// How many tests the probes said would run.
    pub expected: Option<usize>,
    pub is_parallel: bool,
    pub warnings: Vec<Warning>,
    /// The job's own folder, which goes once the back end has read its verdicts.
    pub folder: PathBuf,
}

impl Launch {
    /// Those that a file of events tells of, for a command that a back end has run as a step of its build.
    pub fn all_in(events: &str) -> Vec<Arc<Self>> {
        let mut log = Log::default();
        log.read(events);
        let writers = log.writers.into_iter();
        writers.filter_map(|writer| writer.launch).collect()
    }
}

impl Record {
    /// A test that only a framework's report knows of. The message is used if it fails.
    pub fn new(id: impl Into<TestId>, verdict: Verdict, message: &str) -> Self {
        let mut record = Self::default();
        record.test.id = id.into();
        record.set_verdict(verdict, message);
        record
    }

    /// Takes the framework's verdict. A failure that is described already keeps its description.
    pub fn set_verdict(&mut self, verdict: Verdict, message: &str) {
        self.test.verdict = verdict;
        if !verdict.fails() {
            self.test.failure = None;
            return;
        }
        let failure = self.test.failure.get_or_insert_with(Failure::default);
        if failure.message.is_empty() {
            failure.message = message.to_owned();
        }
    }

    pub fn known(&self) -> KnownTest {
        KnownTest {
            id: self.test.id.clone(),
            kind: self.kind,
            locator: self.locator.clone(),
            launch: self.launch.clone(),
        }
    }
}
