//! What a back end provides: how to build the tests, which commands run them, and what their framework reports.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use faultloc_core::runner::{Capabilities, Isolation, Plan, Result, Support, Version};
use faultloc_core::site::Site;
use faultloc_core::{FileId, Program, Test, Verdict};
use faultloc_exec::Cancel;
use faultloc_instrument::Emitter;
use faultloc_sandbox::{Files, Policy, Workspace};

use crate::{
    CommandLine, Job, KnownTest, Launch, ProbeConfig, Record, Report, Running, Start, Workspaces,
};

/// A test that runs first in its process must load what it needs, which in the survey an earlier one did.
const WARM_UP: Duration = Duration::from_millis(100);

/// The user's test command, and where to run it.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// Never empty.
    pub words: Vec<String>,
    /// Absolute and without links, as `root` is.
    pub folder: PathBuf,
    /// The project's root, which the program's paths start from.
    pub root: PathBuf,
    pub jobs: usize,
    /// No trials will follow the survey.
    pub builds_once: bool,
    pub cancel: Cancel,
}

/// One family of test commands, for one session.
pub trait Backend: Send + Sync {
    /// What users call it: `pytest`, `cargo test`.
    fn name(&self) -> &'static str;

    fn capabilities(&self) -> Capabilities;

    /// See `Runner::test_files`. It is asked before the first build.
    fn test_files(&mut self, _workspaces: &Workspaces) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// How a file is rewritten. Nothing, if it is not, or if the probe changes code by itself as it is loaded.
    fn emitter(&self, _program: &Program, _file: FileId) -> Option<Emitter> {
        None
    }

    /// The build before is dropped first, so each may overwrite what the last one made.
    ///
    /// Where the compiler refuses, the error is `Error::Rejected`. The driver then withdraws what it points at, and
    /// asks again. A tool that builds only as it tests gives that error from [`Build::verdicts`].
    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>>;

    /// Whether a failure is confirmed sooner in confinement, since a process for trials is ready there. It is still
    /// run without confinement if it then ends in another way.
    fn confirms_confined(&self) -> bool {
        false
    }
}

/// What a build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The user's code with a probe before each statement. It runs as their command would, unconfined.
    Survey,
    /// The same with no probe in their code, and none of the command's own checks turned off.
    Plain,
    /// A plan of the deep pass. With edits it has no probes.
    Trials(Isolation),
    /// Another version of the project, with or without probes, which runs confined unless the user says otherwise.
    Version,
}

/// Which tests are to run. A probe finds the same choice in its `config`, so jobs may start more than this.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// The user's whole command.
    All,
    /// Before anything has run: the tests whose ids hold one of these texts. The less else is loaded, the better.
    Named(&'a [String]),
    /// The other tests of the files, classes or packages of these. A back end may give no job for it.
    Near(&'a [KnownTest]),
    /// Tests that have run, started from their records.
    Tests(&'a [KnownTest]),
    /// The tests whose ids hold `mark`, which the version has added to the files of `hosts`.
    Added {
        hosts: &'a [KnownTest],
        mark: &'a str,
    },
}

pub struct BuildRequest<'a> {
    pub purpose: Purpose,
    /// The build's jobs will be asked for these tests or some of them. After `Named`, they may be asked for any.
    pub selection: Selection<'a>,
    pub program: &'a Program,
    /// For trials.
    pub plan: Option<&'a Plan>,
    /// For trials: those of their tests that failed in the survey, and so may be traced.
    pub failing: &'a [&'a Test],
    /// The files that differ from the user's for everyone: another version's, or a plan's edits.
    pub version: &'a Version,
    /// The files with probes and switches in them. Only compilers and loaders should see these, and no linter.
    pub probed: &'a Version,
    /// Whether what the code does will be recorded.
    pub is_measured: bool,
    /// Every site in `probed` has a number below this.
    pub sites: usize,
    /// For the steps of the build. It confines those of another version, whose build scripts are changed code too.
    pub policy: Policy,
    /// The same, for a step that the project's own build decides where to put probed output. Then none can leave.
    pub policy_for_probes: Policy,
    pub invocation: &'a Invocation,
    pub workspaces: &'a Workspaces,
    /// A folder for the back end's own files, for the whole session. Confined tests can only read it.
    pub scratch: &'a Path,
    /// The folder that holds each job's own. Confined tests may write anywhere in it.
    pub jobs_folder: &'a Path,
}

/// Tests that are ready to run.
pub trait Build: Send + Sync {
    /// Where its jobs run.
    fn workspace(&self) -> &Arc<Workspace>;

    /// For `All` and `Named`, the jobs' exit statuses are those of the user's command.
    fn jobs(&self, selection: Selection, config: &ProbeConfig) -> Result<Vec<Job>>;

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        start.spawn(job, self.workspace())
    }

    /// A runner of a job has said how many tests it will run, one at a time. A back end may use a spare core now.
    fn note_tests_found(&self, _launch: &Launch) {}

    /// Adds what the framework's own reports say to what the probes did.
    fn verdicts(&self, _job: &Job, _report: &mut Report) -> Result<()> {
        Ok(())
    }

    /// The jobs that must follow one. They are told to skip every test that has a verdict by then.
    ///
    /// By default a job in which a test ended its process starts again, for the tests that were still to come.
    fn next_jobs(&self, job: &Job, report: &Report) -> Result<Vec<Job>> {
        let was_cut =
            |record: &Record| matches!(record.test.verdict, Verdict::Crashed | Verdict::TimedOut);
        let goes_on =
            job.test.is_none() && report.has_lost_process && report.records.iter().any(was_cut);
        Ok(if goes_on {
            vec![job.clone()]
        } else {
            Vec::new()
        })
    }

    /// Whether the user's command runs tests side by side. Then our jobs may too. A probe can also say so.
    fn is_parallel(&self) -> bool {
        false
    }

    /// Whether a test that comes again in a job is a retry, whose verdict replaces the one before.
    ///
    /// Otherwise the command runs the test several times, as `tox` does, and it fails if it does once.
    /// By default a framework is taken to retry only within the runner that had the failure.
    fn is_retry(&self, earlier: &Record, later: &Record) -> bool {
        match (&earlier.launch, &later.launch) {
            (Some(first), Some(second)) if Arc::ptr_eq(first, second) => true,
            _ => earlier.writer == later.writer,
        }
    }

    /// Whether a green survey leaves it open if the user's command is green. See `Survey::hides_checks`.
    fn hides_checks(&self) -> bool {
        false
    }

    /// See `Survey::unprobed_files`.
    fn unprobed_files(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether statements outside functions have probes. Otherwise they are worked out before any test runs.
    fn runs_top_level(&self) -> bool {
        false
    }

    /// Whether a test may use what an earlier one in its process has computed. Failing tests then run once more
    /// without the others, to be credited with that code.
    fn may_memoize(&self) -> bool {
        true
    }

    /// The same, for a back end that can tell from the survey's records.
    fn has_memoized(&self, _program: &Program, _records: &[Record]) -> bool {
        self.may_memoize()
    }

    /// Whether a file that was written while tests ran is a build's all the same, which trials will need.
    fn is_build_output(&self, _path: &Path) -> bool {
        false
    }

    /// The user's path for a frame's, where the compiler read the file elsewhere than in the workspace.
    fn source_path(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// Puts a survey's tests into the suite's order. By default, those that ran side by side are sorted by file.
    fn sort(&self, records: &mut [Record], is_parallel: bool) {
        if is_parallel {
            records.sort_by(|a, b| a.outermost.cmp(&b.outermost));
        }
    }

    /// What it costs to start a job for a trial, as a multiple of what a fork costs.
    fn start_cost(&self) -> u64 {
        1
    }

    /// Whether its probe obeys `screen`.
    fn screens(&self) -> bool {
        false
    }

    /// How long by the clock a test of a trial may take, given its limit.
    fn clock_limit(&self, limit: Duration) -> Duration {
        limit + WARM_UP * self.start_cost() as u32
    }

    /// The plan's sites, for a probe that changes code by itself.
    fn sites(&self) -> Option<&[Site]> {
        None
    }

    /// How a mutant can be run, where that is not as the rewriter says.
    fn support(&self, _mutant: usize) -> Option<Support> {
        None
    }
}

impl Invocation {
    /// The user's command, with the user's paths.
    pub fn command(&self) -> CommandLine {
        CommandLine::new(&self.words, &self.folder)
    }
}

impl BuildRequest<'_> {
    /// For a probe that starts a step with probes itself: the words to put before its folder and its command.
    pub fn words_that_confine(&self, workspace: &Workspace) -> Result<Vec<String>> {
        match &self.policy_for_probes.confined_to {
            Some(writable) => Ok(workspace.words_that_confine(writable)?),
            None => Ok(Vec::new()),
        }
    }

    /// The main workspace, with the version's files in it.
    pub fn workspace_with_version(&self) -> Result<Arc<Workspace>> {
        self.main_with(&[self.version])
    }

    /// The main workspace, with these files in it. Of two for one path, the later holds.
    pub fn main_with(&self, versions: &[&Version]) -> Result<Arc<Workspace>> {
        let mut files = Files::new();
        for (path, content) in versions.iter().copied().flatten() {
            files.insert(self.invocation.root.join(path), content.clone());
        }
        let workspace = self.workspaces.main()?;
        workspace.show(&files)?;
        Ok(workspace)
    }
}

impl Selection<'_> {
    /// The tests that it is told by, whose records say what to start.
    pub fn known(&self) -> &[KnownTest] {
        match self {
            Self::All | Self::Named(_) => &[],
            Self::Near(tests) | Self::Tests(tests) | Self::Added { hosts: tests, .. } => tests,
        }
    }
}
