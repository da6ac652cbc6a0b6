//! Which commands run the tests that the driver asks for, and in which process. Python has nothing to compile.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use faultloc_core::runner::{Isolation, Result, Support};
use faultloc_core::site::Site;
use faultloc_core::{Program, Verdict};
use faultloc_harness::{
    Build, BuildRequest, CommandLine, Invocation, Job, KnownTest, Launch, Policy, ProbeConfig,
    Purpose, Record, Report, Running, Selection, Start, TestKind, Workspace, Writes,
};
use faultloc_sandbox::Files;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::plan::PreparedPlan;
use super::probe::{Probe, Sources};
use super::request::{Extent, Locator, Request, files_of, write_request};
use super::server::{ServerPlan, Servers};
use super::{crashes, memoizing};

/// A server may take this long to collect its tests, and ten times what the survey took for that.
const LEAST_START_UP: Duration = Duration::from_secs(20);
/// With more files of tests than this, collecting them all may use up the budget of `--failing`.
const MANY_TEST_FILES: usize = 100;

/// What lasts from one build to the next.
pub struct Session {
    /// Those that can only read the user's own code, which serve confirmation and most plans. They end first.
    readers: Servers,
    probe: Probe,
    invocation: Invocation,
    learnt: Mutex<Learnt>,
}

/// What the user's command has shown.
#[derive(Default)]
struct Learnt {
    /// The groups that ended or hung its process as they were loaded.
    unloadable: BTreeSet<String>,
    /// The longest that it took to collect its tests.
    start_up: Duration,
    /// The survey has collected the whole suite at once, so a server can afford to.
    is_collected_whole: bool,
    /// The files of the tests that `--failing` names.
    named_files: BTreeSet<String>,
}

pub struct PythonBuild {
    /// Those that have this build's edits, or may write. They end first.
    own_servers: Servers,
    session: Arc<Session>,
    purpose: Purpose,
    workspace: Arc<Workspace>,
    /// Where to start a server while the survey runs, if that is worth it.
    warm_workspace: Option<Arc<Workspace>>,
    sources: Sources,
    plan: Option<PreparedPlan>,
    has_edits: bool,
    /// The files of all the tests that it may be asked for.
    files: BTreeSet<String>,
    is_large: bool,
    hides_checks: AtomicBool,
    jobs_folder: PathBuf,
    _folder: TempDir,
}

impl Session {
    pub fn new(invocation: &Invocation) -> Result<Self> {
        Ok(Self {
            readers: Servers::default(),
            probe: Probe::install(&invocation.root)?,
            invocation: invocation.clone(),
            learnt: Mutex::default(),
        })
    }
}

impl PythonBuild {
    pub fn new(session: &Arc<Session>, request: &BuildRequest) -> Result<Self> {
        let folder = tempfile::tempdir_in(request.scratch)?;
        let is_whole = matches!(request.selection, Selection::All);
        let mut warm_workspace = None;
        if request.purpose == Purpose::Survey && is_whole {
            session.learnt.lock().is_collected_whole = true;
            if request.invocation.jobs > 1 {
                warm_workspace = Some(request.workspaces.for_reading()?);
            }
        }
        let plan = request
            .plan
            .map(|plan| PreparedPlan::write(plan, request.program, request.failing, folder.path()));
        let test_files = request.program.files.iter().filter(|file| file.is_test);
        Ok(Self {
            own_servers: Servers::default(),
            session: session.clone(),
            purpose: request.purpose,
            workspace: workspace_for(session, request)?,
            warm_workspace,
            sources: Sources::write(request, folder.path())?,
            plan: plan.transpose()?,
            has_edits: !request.version.is_empty(),
            files: files_of(request.selection.known()),
            is_large: test_files.count() > MANY_TEST_FILES,
            hides_checks: AtomicBool::new(false),
            jobs_folder: request.jobs_folder.to_owned(),
            _folder: folder,
        })
    }

    /// `command` has the user's paths.
    fn job(&self, command: CommandLine, request: Request) -> Result<Job> {
        let probe = &self.session.probe;
        let mut command = probe.attach(command, &self.sources, &self.workspace);
        if self.purpose == Purpose::Version {
            // Two versions of a file can have the same size and time, by which bytecode is known.
            command = command.env("PYTHONDONTWRITEBYTECODE", "1");
        }
        Ok(request.into_job(command)?)
    }

    /// One job for each start of the framework that has run some of `tests`.
    fn jobs_from_records(&self, tests: &[KnownTest], request: &Request) -> Result<Vec<Job>> {
        let mut by_command: Vec<(&Arc<Launch>, Vec<&KnownTest>)> = Vec::new();
        for test in tests {
            let Some(launch) = &test.launch else {
                continue;
            };
            let is_same =
                |other: &Arc<Launch>| Arc::ptr_eq(other, launch) || other.command == launch.command;
            match by_command.iter_mut().find(|(other, _)| is_same(other)) {
                Some((_, together)) => together.push(test),
                None => by_command.push((launch, vec![test])),
            }
        }
        let mut jobs = Vec::new();
        for (launch, tests) in by_command {
            let mut request = request.clone();
            // A trial's server has collected its files already.
            if self.plan.is_none() {
                request.files = files_of(tests);
            }
            jobs.push(self.job(launch.command.clone(), request)?);
        }
        Ok(jobs)
    }

    fn server_plan(
        &self,
        command: CommandLine,
        workspace: &Arc<Workspace>,
        policy: Policy,
    ) -> ServerPlan {
        let learnt = self.session.learnt.lock();
        // Importing one file of tests can change what another does, so it collects them all where that is cheap.
        let collects_all = learnt.is_collected_whole && !self.has_edits;
        ServerPlan {
            command,
            workspace: workspace.clone(),
            policy,
            files: if collects_all {
                BTreeSet::new()
            } else {
                self.files.clone()
            },
            unloadable: learnt.unloadable.clone(),
            connections: self.session.invocation.jobs,
            limit: LEAST_START_UP + learnt.start_up * 10,
            cancel: self.session.invocation.cancel.clone(),
        }
    }

    fn policy_of_readers(&self) -> Policy {
        Policy {
            writes: Writes::Refused,
            confined_to: Some(vec![self.jobs_folder.clone()]),
        }
    }

    fn learn_from(&self, report: &Report) {
        let mut learnt = self.session.learnt.lock();
        for launch in &report.launches {
            let seconds = launch.details.get("start-up");
            let seconds = seconds.and_then(|text| text.parse().ok()).unwrap_or(0.0);
            let start_up = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            learnt.start_up = learnt.start_up.max(start_up);
            if launch.details.contains_key("hides-checks") {
                self.hides_checks.store(true, Ordering::Relaxed);
            }
        }
        for record in &report.records {
            let was_cut_group = record.was_cut && record.kind == TestKind::Group;
            if was_cut_group && Locator::parse(&record.locator).inside.is_none() {
                learnt.unloadable.insert(record.test.id.to_string());
            }
        }
    }
}

impl Build for PythonBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, config: &ProbeConfig) -> Result<Vec<Job>> {
        let users_command = || self.session.invocation.command();
        let mut request = Request::default();
        match selection {
            Selection::All => {
                request.near = self.session.learnt.lock().named_files.clone();
                Ok(vec![self.job(users_command(), request)?])
            }
            Selection::Named(_) => {
                request.extent = Extent::Search;
                Ok(vec![self.job(users_command(), request)?])
            }
            Selection::Near(tests) => {
                request.extent = Extent::Part;
                request.near = files_of(tests);
                self.session.learnt.lock().named_files = request.near.clone();
                self.jobs_from_records(tests, &request)
            }
            Selection::Tests(tests) | Selection::Added { hosts: tests, .. } => {
                request.extent = Extent::Repeat;
                request.plan = self.plan.as_ref().map(|plan| plan.file.clone());
                for limit in config.only.iter().filter_map(|wanted| wanted.limit) {
                    request.seconds.push(limit.time.as_secs_f64());
                    request.steps.push(limit.steps);
                }
                self.jobs_from_records(tests, &request)
            }
        }
    }

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        write_request(job, start.folder)?;
        let is_confined = start.policy.confined_to.is_some();
        let policy = match self.purpose {
            Purpose::Plain if is_confined => self.policy_of_readers(),
            Purpose::Trials(Isolation::SideBySide) => self.policy_of_readers(),
            Purpose::Trials(_) => start.policy.clone(),
            Purpose::Survey | Purpose::Plain | Purpose::Version => {
                return start.spawn(job, &self.workspace);
            }
        };
        let servers = if policy.writes == Writes::Refused && !self.has_edits {
            &self.session.readers
        } else {
            &self.own_servers
        };
        let plan = self.server_plan(job.command.clone(), &self.workspace, policy);
        servers.start(plan, &self.jobs_folder, start)
    }

    /// Collecting on a spare core now saves waiting for that when a test has failed.
    fn note_tests_found(&self, launch: &Launch) {
        let Some(workspace) = &self.warm_workspace else {
            return;
        };
        let probe = &self.session.probe;
        let command = probe.attach(launch.command.clone(), &self.sources, workspace);
        let plan = self.server_plan(command, workspace, self.policy_of_readers());
        if let Err(error) = self.session.readers.warm_up(plan, &self.jobs_folder) {
            tracing::debug!("No fork server starts beside the survey: {error}");
        }
    }

    fn verdicts(&self, _job: &Job, report: &mut Report) -> Result<()> {
        crashes::complete(report, &self.workspace.path(&self.session.invocation.root));
        if self.purpose == Purpose::Survey {
            self.learn_from(report);
        }
        Ok(())
    }

    fn next_jobs(&self, job: &Job, report: &Report) -> Result<Vec<Job>> {
        let was_cut = was_cut_short(report);
        if !was_cut && matches!(self.purpose, Purpose::Trials(_)) {
            return Ok(Vec::new());
        }
        let mut request = Request::of(job);
        if was_cut {
            let with_parameters = report
                .records
                .iter()
                .filter(|record| record.kind == TestKind::Test && record.test.id.contains('['));
            let locators = with_parameters.map(|record| Locator::parse(&record.locator));
            request.done.extend(locators);
        } else if request.extent == Extent::Search && report.records.is_empty() {
            // A test may be inherited or generated, so that its name is not in its file.
            request.extent = Extent::Part;
        } else if self.is_large && request.extent == Extent::Part && request.files == request.near {
            request.files = request.near.iter().map(|file| folder_of(file)).collect();
            if request.files == request.near {
                return Ok(Vec::new());
            }
        } else {
            return Ok(Vec::new());
        }
        Ok(vec![request.into_job(job.command.clone())?])
    }

    fn hides_checks(&self) -> bool {
        self.hides_checks.load(Ordering::Relaxed)
    }

    fn runs_top_level(&self) -> bool {
        true
    }

    fn has_memoized(&self, program: &Program, records: &[Record]) -> bool {
        memoizing::may_have_used_a_memo(program, records)
    }

    fn sort(&self, records: &mut [Record], is_parallel: bool) {
        if is_parallel {
            records.sort_by_cached_key(|record| Locator::parse(&record.locator).position);
        }
    }

    fn screens(&self) -> bool {
        true
    }

    /// The probe bounds processor time. The clock gets more, for a busy machine, and catches tests that wait for ever.
    fn clock_limit(&self, limit: Duration) -> Duration {
        limit.saturating_mul(3) + Duration::from_secs(1)
    }

    fn sites(&self) -> Option<&[Site]> {
        self.plan.as_ref().map(|plan| plan.sites.as_slice())
    }

    fn support(&self, mutant: usize) -> Option<Support> {
        self.plan.as_ref().map(|plan| plan.support[mutant])
    }
}

/// The user's unchanged tests need no file of ours in the tree, and a plan's edits reach the probe in another way.
fn workspace_for(session: &Session, request: &BuildRequest) -> Result<Arc<Workspace>> {
    let workspace = match (request.purpose, request.selection) {
        (Purpose::Survey, _) | (Purpose::Plain, Selection::All | Selection::Named(_)) => {
            return Ok(request.workspaces.in_place());
        }
        (Purpose::Version, _) => {
            session.readers.end_all();
            return request.workspace_with_version();
        }
        (Purpose::Plain | Purpose::Trials(Isolation::SideBySide), _) => {
            request.workspaces.for_reading()?
        }
        (Purpose::Trials(_), _) => {
            session.readers.end_all();
            request.workspaces.main()?
        }
    };
    // It may still show another version.
    workspace.show(&Files::new())?;
    Ok(workspace)
}

/// Whether a test ended the process before the others could run. A command that succeeds all the same is over.
fn was_cut_short(report: &Report) -> bool {
    let has_ended_process = |record: &Record| {
        (record.was_cut || record.test.verdict == Verdict::Crashed)
            && !Locator::parse(&record.locator).is_final
    };
    !report.output.status.success() && report.records.iter().any(has_ended_process)
}

fn folder_of(file: &str) -> String {
    let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
    folder.to_owned()
}
