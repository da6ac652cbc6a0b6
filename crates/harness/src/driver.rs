//! Turns a back end into the [`Runner`] that the rest of faultloc knows.

mod building;
mod memoized;
mod outcomes;
mod reconcile;
mod survey;
mod worker;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use faultloc_core::runner::{
    COMMAND_FAILURE, Capabilities, Error, Exit, Isolation, Outcome, Plan, Progress, Result, Runner,
    Scope, Survey, Version, Visit, Worker,
};
use faultloc_core::{Program, Test, TestId, Verdict};
use faultloc_exec::{Cancel, Scratch};
use faultloc_instrument::Rewriting;
use faultloc_sandbox::{Policy, Writes};

use self::building::Order;
use self::worker::TrialWorker;
use crate::frames::FrameMapper;
use crate::supervisor::{JobFolders, Limits, Pace, Results, Supervisor};
use crate::{
    Backend, Build, Invocation, KnownTest, Mode, ProbeConfig, Purpose, Record, Selection, Wanted,
    Workspaces,
};

/// Its fields are dropped in this order, so that every process has ended before its folders go.
pub struct Driver {
    built: Option<Built>,
    backend: Box<dyn Backend>,
    _strays: Strays,
    workspaces: Workspaces,
    invocation: Invocation,
    /// Every test that has run.
    known: HashMap<TestId, KnownTest>,
    /// The survey's.
    scope: Scope,
    is_parallel: bool,
    pace: Pace,
    backend_folder: PathBuf,
    job_folders: JobFolders,
    _scratch: Scratch,
}

/// The latest build.
struct Built {
    build: Box<dyn Build>,
    rewriting: Rewriting,
    purpose: Purpose,
    /// The tests that it was built for. With none, it was built for the whole command.
    tests: HashSet<TestId>,
    sites: usize,
}

impl Built {
    fn serves(&self, tests: &[KnownTest]) -> bool {
        match self.purpose {
            Purpose::Survey if self.tests.is_empty() => true,
            // A back end may prepare the whole plain command in another way than single tests.
            _ => tests.iter().all(|test| self.tests.contains(&test.id)),
        }
    }
}

/// Ends the daemons that builds and tests have left behind.
struct Strays(Cancel);

impl Drop for Strays {
    fn drop(&mut self) {
        self.0.end_strays();
    }
}

impl Driver {
    pub fn new(backend: Box<dyn Backend>, invocation: &Invocation) -> Result<Self> {
        let scratch = Scratch::new()?;
        Ok(Self {
            built: None,
            backend,
            _strays: Strays(invocation.cancel.clone()),
            workspaces: Workspaces::new(&invocation.root, &invocation.cancel)?,
            invocation: invocation.clone(),
            known: HashMap::new(),
            scope: Scope::default(),
            is_parallel: false,
            pace: Pace::default(),
            backend_folder: scratch.folder("backend")?,
            job_folders: JobFolders::new(scratch.folder("j")?),
            _scratch: scratch,
        })
    }

    fn built(&self) -> &Built {
        self.built
            .as_ref()
            .expect("tests are built before they run")
    }

    fn supervisor<'a>(&'a self, policy: Policy, limits: Limits<'a>) -> Supervisor<'a> {
        let build = &*self.built().build;
        let is_parallel = build.is_parallel() && !limits.is_trial();
        Supervisor {
            build,
            policy,
            limits,
            deadline: None,
            parallel_jobs: if is_parallel { self.invocation.jobs } else { 1 },
            folders: &self.job_folders,
            cancel: &self.invocation.cancel,
        }
    }

    /// Where changed code runs.
    fn policy(&self, isolation: Isolation) -> Policy {
        let has_private_writes = self.built().build.workspace().has_private_writes();
        let takes_no_turns = isolation == Isolation::SideBySide && !has_private_writes;
        Policy {
            writes: if takes_no_turns {
                Writes::Refused
            } else {
                Writes::Discarded
            },
            confined_to: (isolation != Isolation::Unconfined)
                .then(|| vec![self.job_folders.path().to_owned()]),
        }
    }

    fn config(&self, mode: Mode, tests: &[KnownTest]) -> ProbeConfig {
        let wanted = |test: &KnownTest| Wanted {
            test: test.clone(),
            limit: None,
        };
        ProbeConfig {
            mode,
            sites: self.built().sites,
            only: tests.iter().map(wanted).collect(),
            ..ProbeConfig::default()
        }
    }

    fn known_of(&self, tests: &[&Test]) -> Vec<KnownTest> {
        tests
            .iter()
            .filter_map(|test| self.known.get(&test.id))
            .cloned()
            .collect()
    }

    /// Runs some tests to their end, and gives their failures the user's paths and lines.
    fn run_some(
        &self,
        program: &Program,
        supervisor: &Supervisor,
        selection: Selection,
        config: &ProbeConfig,
    ) -> Result<Results> {
        let mut results = Results::default();
        if !matches!(selection, Selection::Tests([])) {
            supervisor.run(selection, config, &mut results, &|_| ())?;
        }
        if self.invocation.cancel.is_cancelled() {
            return Err(Error::Interrupted);
        }
        self.map_frames(program, &mut results);
        Ok(results)
    }

    fn map_frames(&self, program: &Program, results: &mut Results) {
        if results.failed() > 0 {
            let built = self.built();
            let mapper =
                FrameMapper::new(program, &self.invocation, &*built.build, &built.rewriting);
            results
                .records
                .iter_mut()
                .for_each(|record| mapper.map(record));
        }
    }

    /// Runs unchanged tests again, on a build for `purpose`.
    fn repeat_as(
        &mut self,
        purpose: Purpose,
        isolation: Isolation,
        program: &Program,
        tests: &[&Test],
        scope: &Scope,
    ) -> Result<Vec<Outcome>> {
        let known = self.known_of(tests);
        let selection = Selection::Tests(&known);
        let mode = if purpose == Purpose::Plain {
            Mode::Verdicts
        } else {
            Mode::Cover
        };
        let work = |driver: &Self| {
            let supervisor =
                driver.supervisor(driver.policy(isolation), driver.pace.for_repeat(scope));
            driver.run_some(
                program,
                &supervisor,
                selection,
                &driver.config(mode, &known),
            )
        };
        let serves = |built: &Built| built.purpose == purpose && built.serves(&known);
        let results = if self.built.as_ref().is_some_and(serves) {
            work(self)?
        } else {
            self.build_and(&Order::new(purpose, selection, program), work)?
        };
        Ok(outcomes::of(tests, &results, program))
    }
}

impl Runner for Driver {
    fn name(&self) -> &'static str {
        self.backend.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.backend.capabilities()
    }

    fn test_files(&mut self) -> Vec<String> {
        // The survey meets the same error, and reports it.
        self.backend
            .test_files(&self.workspaces)
            .unwrap_or_default()
    }

    fn survey(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        self.scope = scope.clone();
        self.survey_or_fall_back(program, scope, progress)
    }

    fn repeat(
        &mut self,
        program: &Program,
        tests: &[&Test],
        scope: &Scope,
    ) -> Result<Vec<Outcome>> {
        let has_hang = tests.iter().any(|test| test.verdict == Verdict::TimedOut);
        if self.backend.confirms_confined() && !has_hang {
            match self.repeat_as(Purpose::Plain, Isolation::SideBySide, program, tests, scope) {
                Ok(repeated)
                    if tests
                        .iter()
                        .zip(&repeated)
                        .all(|(test, now)| outcomes::is_trusted(test, now)) =>
                {
                    return Ok(repeated);
                }
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                _ => tracing::info!("Repeating the failures again, without confinement"),
            }
        }
        self.repeat_as(Purpose::Plain, Isolation::Unconfined, program, tests, scope)
    }

    fn repeat_with_probes(&mut self, program: &Program, tests: &[&Test]) -> Result<Vec<Outcome>> {
        let scope = self.scope.clone();
        self.repeat_as(
            Purpose::Survey,
            Isolation::Unconfined,
            program,
            tests,
            &scope,
        )
    }

    fn run_plain(&mut self, program: &Program, scope: &Scope) -> Result<Survey> {
        self.run_command(Purpose::Plain, program, scope, &|_| ())
    }

    fn prepare<'a>(
        &'a mut self,
        program: &'a Program,
        plan: &Plan,
        tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        let known = self.known_of(tests);
        let version = self.edited_files(program, plan);
        let failing = tests.iter().filter(|test| test.verdict.fails());
        let order = Order {
            plan: Some(plan),
            version: &version,
            is_measured: plan.edits.is_empty(),
            failing: failing.copied().collect(),
            ..Order::new(
                Purpose::Trials(plan.isolation),
                Selection::Tests(&known),
                program,
            )
        };
        self.build_and(&order, |_| Ok(()))?;
        Ok(Box::new(TrialWorker::new(self, program, plan)))
    }

    fn visit(&mut self, visit: &Visit) -> Result<Vec<Test>> {
        let known = self.known_of(visit.tests);
        let needs_whole_command = visit.tests.iter().any(|test| test.id == COMMAND_FAILURE);
        let selection = match visit.added {
            Some(mark) => Selection::Added {
                hosts: &known,
                mark,
            },
            None if needs_whole_command => Selection::All,
            None => Selection::Tests(&known),
        };
        let order = Order {
            version: visit.version,
            is_measured: visit.measured,
            is_unconfined: visit.unconfined,
            ..Order::new(Purpose::Version, selection, visit.program)
        };
        let mode = if visit.measured {
            Mode::Cover
        } else {
            Mode::Verdicts
        };
        let isolation = if visit.unconfined {
            Isolation::Unconfined
        } else {
            Isolation::Writable
        };
        let results = self.build_and(&order, |driver| {
            let config = match selection {
                Selection::Added { mark, .. } => ProbeConfig {
                    matching: vec![mark.to_owned()],
                    ..driver.config(mode, &[])
                },
                _ => driver.config(mode, selection.known()),
            };
            let limit = driver.built().build.clock_limit(visit.limit);
            let mut supervisor =
                driver.supervisor(driver.policy(isolation), driver.pace.for_trial(limit));
            if driver.built().build.is_parallel() {
                supervisor.parallel_jobs = driver.invocation.jobs;
            }
            driver.run_some(visit.program, &supervisor, selection, &config)
        })?;
        reconcile::check_that_tests_loaded(&results, visit.program)?;
        Ok(tests_of_version(results, visit))
    }
}

/// The tests that ran on a version. A group that had failed by itself and no longer does is a test that passed.
fn tests_of_version(results: Results, visit: &Visit) -> Vec<Test> {
    let mut mended = Vec::new();
    for test in visit.tests {
        if visit.added.is_none() && has_passed_without_record(&results, &test.id) {
            mended.push(Test {
                id: test.id.clone(),
                verdict: Verdict::Passed,
                ..Test::default()
            });
        }
    }
    let statements = visit.program.elements.len() as u32;
    let mut tests = Vec::new();
    for Record { mut test, .. } in results.records {
        if test.verdict != Verdict::Skipped {
            test.covered.remove_range(statements..);
            tests.push(test);
        }
    }
    tests.extend(mended);
    tests
}

/// A group, and the command as a whole, have a record only when they fail.
fn has_passed_without_record(results: &Results, id: &str) -> bool {
    if id == COMMAND_FAILURE {
        return results.exit == Some(Exit::Green);
    }
    results.get(id).is_none() && results.passed_groups.contains(id)
}

/// No file differs from the user's.
static UNCHANGED: Version = Version::new();
