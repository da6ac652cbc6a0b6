//! The one interface between a test runner and the rest of faultloc.
//!
//! A runner observes in two passes. The wide one, [`Runner::survey`], records which statements every test executes.
//! The deep one builds a [`Plan`] once, as a [`Worker`], and then runs many small [`Trial`]s on it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::time::Duration;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::mutant::{Edit, Mutant};
use crate::site::{Site, SiteId};
use crate::value::Value;
use crate::{Failure, FunctionId, Program, Test, Verdict, Warning};

/// The id of the failure that stands for a red command in which no test fails.
pub const COMMAND_FAILURE: &str = "the test command";
/// The most events that are kept of one test: the last ones.
pub const MAX_EVENTS: usize = 200_000;
/// Under [`Watch::Samples`], how many values of one site are kept whatever they are.
pub const SAMPLES_PER_SITE: usize = 16;

pub trait Runner {
    /// What users call it: `pytest`, `cargo test`.
    fn name(&self) -> &'static str;

    /// The files that the build shows to be test code whatever their names are, by their paths from the root.
    fn test_files(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Runs the user's command and records what each test executes.
    fn survey(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey>;

    /// Runs surveyed tests again, one after another, on the user's own code with no probe in it.
    /// Gives one outcome for each. A test that did not run is skipped.
    fn repeat(&mut self, program: &Program, tests: &[&Test], scope: &Scope)
    -> Result<Vec<Outcome>>;

    /// The same with the probes in place, which tells a failure that they cause from a flaky one.
    fn repeat_with_probes(&mut self, program: &Program, tests: &[&Test]) -> Result<Vec<Outcome>>;

    /// Runs the user's whole command with no probe in their code. Its tests have no coverage.
    fn run_plain(&mut self, program: &Program, scope: &Scope) -> Result<Survey>;

    fn capabilities(&self) -> Capabilities;

    /// Builds a plan once, after a survey. The worker need only be able to run `tests`.
    fn prepare<'a>(
        &'a mut self,
        program: &'a Program,
        plan: &Plan,
        tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>>;

    /// Runs some tests on another version of the project, in a scratch copy, after a survey.
    fn visit(&mut self, visit: &Visit) -> Result<Vec<Test>>;
}

/// The files in which a version differs from the project, by their paths from the root. A removed one has no content.
pub type Version = BTreeMap<String, Option<Vec<u8>>>;

#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub version: &'a Version,
    pub program: &'a Program,
    /// Whether to record what each test executes. Then `program` is the version's own, with the elements of today's.
    pub measured: bool,
    /// Surveyed tests.
    pub tests: &'a [&'a Test],
    /// Run instead the tests whose names hold this. The version has them beside `tests`.
    pub added: Option<&'a str>,
    /// For one test.
    pub limit: Duration,
    pub unconfined: bool,
}

/// Trials may run side by side, from several threads.
pub trait Worker: Sync {
    fn sites(&self) -> &[Site];

    /// What it costs to start a trial, as a multiple of what a fork costs.
    fn start_cost(&self) -> u64 {
        1
    }

    /// How the plan's mutant at this position can be run.
    fn support(&self, mutant: usize) -> Support;

    /// One outcome for each test that ran, in order. It is shorter than the trial's list if the trial ended early.
    fn run(&self, trial: &Trial) -> Result<Vec<Outcome>>;

    /// Runs one test under each of these mutants in turn and then under none, all in one process, until that ends.
    ///
    /// This saves a start for each, but one run can spoil the next. Where a start is cheap, it gives no outcomes.
    fn screen(&self, _test: &Test, _limit: Limit, _mutants: &[usize]) -> Result<Vec<Outcome>> {
        Ok(Vec::new())
    }
}

/// What a runner can do beyond verdicts and coverage.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// It can prepare a plan, for traces, flipped conditions and mutants.
    pub trials: bool,
    /// Its probe reports values.
    pub values: bool,
    pub capacity: Capacity,
}

/// How much one plan should hold. Where a plan is compiled, everything in it costs time, used or not.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub functions: usize,
    pub mutants: usize,
    /// How many mutants may each have a build of their own.
    pub builds: usize,
    /// The endings of the files whose change rebuilds all that include them.
    pub headers: &'static [&'static str],
}

impl Capacity {
    /// For source that is rewritten with switches, and then compiled or loaded anew for each plan.
    pub const REWRITTEN: Self = Self {
        functions: 12,
        mutants: 240,
        builds: usize::MAX,
        headers: &[],
    };
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The build is broken, or the command doesn't start. The text names the cause and the next step.
    #[error("{0}")]
    CannotRun(String),
    /// A version doesn't build. With the compiler's words, and where each of its errors points.
    #[error("{0}")]
    Rejected(String, Vec<Diagnostic>),
    /// This system can't confine changed code.
    #[error("{0}")]
    CannotConfine(String),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// Turns the failure of a tool that says that it had no room into an error of that kind, so
    /// that neither the code nor a probe is blamed for it.
    pub fn blaming_full_disk(self) -> Self {
        const SIGNS: [&str; 2] = ["no space left on device", "disk quota exceeded"];
        let (Self::CannotRun(text) | Self::Rejected(text, _)) = &self else {
            return self;
        };
        let text = text.to_lowercase();
        match SIGNS.into_iter().find(|sign| text.contains(sign)) {
            Some(sign) => Self::Io(std::io::Error::new(
                ErrorKind::StorageFull,
                format!("a build or a test command says `{sign}`"),
            )),
            None => self,
        }
    }

    /// Such an error ends the session, and never becomes a warning.
    pub fn is_full_disk(&self) -> bool {
        matches!(self, Self::Io(error) if is_full_disk(error))
    }
}

pub fn is_full_disk(error: &std::io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}

/// One error of a compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// The main place first, and then those of its notes and of the macro calls that led there.
    pub places: Vec<Place>,
}

/// A place in a file as the compiler read it, which may have had probes in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// From the project's root.
    pub file: String,
    pub line: u32,
    /// Exact, where the compiler reports offsets.
    pub bytes: Option<Range<usize>>,
}

/// Which tests a survey runs, and for how long.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// If not empty, the tests that these name run first, and then the others, nearest first, while `budget` lasts.
    pub first: Vec<String>,
    pub budget: Duration,
    /// The user's limit for one test.
    pub timeout: Option<Duration>,
}

impl Scope {
    /// How long a test may run, given the slowest that has ended by itself so far.
    pub fn limit(&self, slowest: Duration) -> Duration {
        self.timeout
            .unwrap_or(Duration::from_secs(30).max(slowest * 10))
    }
}

/// Whether `name` is the test's id, or the id without its parameters, its last parts or its first parts.
pub fn names(name: &str, id: &str) -> bool {
    id.match_indices(name).any(|(start, _)| {
        let (before, after) = (&id[..start], &id[start + name.len()..]);
        (before.is_empty()
            || ["::", "#", ".", " > "]
                .iter()
                .any(|joint| before.ends_with(joint)))
            && (after.is_empty()
                || ["::", "[", "#", "/", " > "]
                    .iter()
                    .any(|joint| after.starts_with(joint)))
    })
}

#[derive(Clone, Copy, Debug)]
pub enum Progress {
    Building,
    Testing {
        done: usize,
        total: usize,
        failed: usize,
    },
}

#[derive(Debug, Default)]
pub struct Survey {
    /// The tests that ran, in the suite's order. After an interrupt, those that had ended.
    pub tests: Vec<Test>,
    /// What ran while code was being loaded, for no test in particular.
    pub loaded: RoaringBitmap,
    /// How many tests the scope's budget or an interrupt left out.
    pub unrun: usize,
    /// Whether the user's command runs tests side by side. If it doesn't, they may share outside state.
    pub parallel: bool,
    pub exit: Exit,
    /// Whether our changes to the command may have silenced one of its own checks, such as a lint or
    /// a threshold of coverage. Then a green survey does not prove a green command.
    pub hides_checks: bool,
    /// The project's files that tests have loaded without probes, by their paths from the root.
    /// The program may lack some, such as the output of an earlier build.
    pub unprobed_files: Vec<String>,
    /// What the command printed.
    pub output: String,
    pub warnings: Vec<Warning>,
}

/// How the user's command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Green,
    Red,
    /// We ended it, or ran only a part of it.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The functions whose conditions and values are sites.
    pub watched: Vec<FunctionId>,
    /// Each is switched on by its position.
    pub mutants: Vec<Mutant>,
    /// Always in force, in source that is otherwise as the user wrote it. A plan with edits has nothing else.
    pub edits: Vec<Edit>,
    pub isolation: Isolation,
}

/// Where a worker's tests run. The user's tree is safe in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Isolation {
    /// Confined, with several trials at once. Where each can't have files of its own, they can only
    /// read the project.
    #[default]
    SideBySide,
    /// Confined, and free to write beside their code. Trials may have to take turns.
    Writable,
    /// The same, and free to write outside the project and to connect.
    Unconfined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Switched,
    /// It needs a plan of its own, as an edit.
    EditOnly,
    /// The compiler rejected it.
    Rejected,
}

#[derive(Clone, Debug)]
pub struct Trial<'a> {
    pub tests: Vec<(&'a Test, Limit)>,
    pub switch: Switch,
    pub watch: Watch,
    /// End after the first test that does not pass.
    pub stop_at_failure: bool,
}

/// A test that goes past either has timed out.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// Statements executed, where the probe counts them.
    pub steps: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Switch {
    #[default]
    None,
    /// The plan's mutant at this position.
    Mutant(usize),
    /// One evaluation of a condition comes out the other way. Each test counts them from 0.
    Flip { site: SiteId, evaluation: u64 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Watch {
    #[default]
    Nothing,
    /// Each outcome of each condition once. Of each value site, the first [`SAMPLES_PER_SITE`] values and any later
    /// one with a new kind, sign or emptiness.
    Samples,
    /// Every site in order: all statements and steps, and the watched functions' conditions and values.
    Trace,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Its frames may be cut down to the innermost.
    pub failure: Option<Failure>,
    /// The switch took effect. If it didn't, the outcome is no evidence.
    pub reached: bool,
    /// Grows as a test gets further through its own code. Comparable only between outcomes of one test.
    pub progress: u64,
    /// Statements executed, or 0 if they were not counted.
    pub steps: u64,
    pub duration: Duration,
    pub events: Vec<Event>,
    /// The probe stopped tracing before the test ended, so the last event is not the last that ran.
    pub is_trace_cut: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A statement or a step is about to run.
    Hit(SiteId),
    /// With the number of this evaluation, as [`Switch::Flip`] counts.
    Condition {
        site: SiteId,
        outcome: bool,
        evaluation: u64,
    },
    Value(SiteId, Value),
}
