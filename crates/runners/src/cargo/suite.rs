//! The jobs that run one build's tests.
//!
//! The user's command and whole binaries run through the shims, which report their tests. A single test needs none.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use faultloc_core::runner::{Error, Result};
use faultloc_core::{TestId, Verdict};
use faultloc_harness::{
    Build, CommandLine, Job, KnownTest, Output, ProbeConfig, Purpose, Record, Report,
    ReusedSandboxes, Running, Selection, Start, TestKind, Workspace,
};
use parking_lot::{Mutex, MutexGuard};

use super::builder::{Builder, Compiled, WORKSPACE_WRAPPER};
use super::command::Tool;
use super::doctests::{self, Doctest, Doctests};
use super::failure::{Ending, Origin, PAST_LIMIT, last_panic_of};
use super::libtest::{self, Options};
use super::project::{is_doctests, split_id};
use super::settings::{Backtraces, Call, with_backtraces};
use super::shims::{self, WHOLE_BINARY};

/// What a process of a trial may allocate.
const MAX_MEMORY: u64 = 2 << 30;
/// A binary with one of these has a sanitizer.
const SANITIZERS: [&str; 5] = [
    "__asan_init",
    "__hwasan_init",
    "__lsan_init",
    "__msan_init",
    "__tsan_init",
];
/// A test that hangs runs again for its coverage, for this share of the time that it has had.
const SHARE_OF_HANG: u32 = 4;

/// The tag of the job that is the user's whole command.
const WHOLE_COMMAND: &str = "command";
/// The tag of a job that the doctests are to follow.
const BEFORE_DOCTESTS: &str = "before doctests";

pub struct Suite {
    sandboxes: ReusedSandboxes,
    builder: Arc<Builder>,
    compiled: Compiled,
    workspace: Arc<Workspace>,
    doctests: Doctests,
    history: Arc<History>,
    /// A sanitizer reserves more memory than any limit allows.
    is_sanitized: bool,
}

/// What the survey has shown, for the builds that follow.
#[derive(Default)]
pub struct History(Mutex<Verdicts>);

#[derive(Default)]
struct Verdicts {
    /// Of the tests as they ran with the others of their binary.
    in_company: HashMap<TestId, Verdict>,
    /// The tests that end in another way alone. Trials run their whole binary.
    need_company: HashSet<TestId>,
}

impl History {
    fn lock(&self) -> MutexGuard<'_, Verdicts> {
        self.0.lock()
    }
}

impl Suite {
    pub fn new(
        builder: Arc<Builder>,
        mut compiled: Compiled,
        workspace: Arc<Workspace>,
        history: Arc<History>,
    ) -> Self {
        if compiled.settings.tool == Tool::Nextest {
            // It lists binaries side by side, so they were noted in any order.
            compiled.calls.sort_by(|a, b| a.id.cmp(&b.id));
        }
        // The flags may come from many places, and hold for every binary.
        let binary = compiled.calls.iter().find(|call| !is_doctests(&call.id));
        let is_sanitized = binary.is_some_and(|call| {
            shims::mentions(call.words[0].as_ref(), &SANITIZERS).unwrap_or(false)
        });
        Self {
            is_sanitized,
            sandboxes: ReusedSandboxes::default(),
            builder,
            compiled,
            workspace,
            doctests: Doctests::default(),
            history,
        }
    }

    fn tool(&self) -> Tool {
        self.compiled.settings.tool
    }

    fn runs_changed_code(&self) -> bool {
        matches!(
            self.compiled.order.purpose,
            Purpose::Trials(_) | Purpose::Version
        )
    }

    fn call(&self, group: &str) -> Option<&Call> {
        self.compiled.calls.iter().find(|call| call.id == group)
    }

    fn whole_suite(&self, config: &ProbeConfig) -> Result<Vec<Job>> {
        let is_the_rest = self.tool() == Tool::Test && !config.skip.is_empty();
        if !is_the_rest && !self.runs_changed_code() {
            let mut job = Job::new(self.compiled.command.clone().inside(&self.workspace));
            if config.matching.is_empty() && config.skip.is_empty() {
                job.tag = WHOLE_COMMAND.to_owned();
            }
            return Ok(vec![job]);
        }
        // Confined, cargo cannot lock its target folder.
        if self.tool() == Tool::Nextest {
            let text = "nextest fails although no test does, and it cannot run on another version";
            return Err(Error::CannotRun(text.to_owned()));
        }
        // Time may run out, and doctests are slow to build, so they come after the other tests' coverage.
        let binaries = self
            .compiled
            .calls
            .iter()
            .filter(|call| !is_doctests(&call.id));
        let mut jobs: Vec<Job> = binaries.map(|call| self.group_job(call)).collect();
        match jobs.last_mut() {
            Some(last) => last.tag = BEFORE_DOCTESTS.to_owned(),
            None => jobs = self.doctest_groups(),
        }
        Ok(jobs)
    }

    fn doctest_groups(&self) -> Vec<Job> {
        let groups = self
            .compiled
            .calls
            .iter()
            .filter(|call| is_doctests(&call.id));
        groups.map(|call| self.group_job(call)).collect()
    }

    /// A whole binary or a crate's doctests, as cargo would start them.
    fn group_job(&self, call: &Call) -> Job {
        Job::new(self.through_shim(call).inside(&self.workspace))
    }

    fn through_shim(&self, call: &Call) -> CommandLine {
        let shim = if is_doctests(&call.id) {
            shims::RUSTDOC
        } else {
            shims::RUNNER
        };
        let mut command = call.command();
        command
            .words
            .insert(0, self.compiled.settings.cache.shim(shim));
        command
    }

    /// Runs the binaries of these tests again, for their other tests. nextest cannot be asked for that.
    fn binaries_of<'a>(&self, ids: impl Iterator<Item = &'a TestId>) -> Vec<Job> {
        let mut groups: BTreeSet<&str> = ids.map(|id| split_id(id).0).collect();
        groups.retain(|group| self.tool() == Tool::Test && !is_doctests(group));
        let calls = groups.into_iter().filter_map(|group| self.call(group));
        calls.map(|call| self.group_job(call)).collect()
    }

    /// A test that this build lacks gets no job.
    fn single_tests(&self, tests: &[KnownTest]) -> Result<Vec<Job>> {
        self.compile_doctests(tests)?;
        Ok(tests
            .iter()
            .filter_map(|test| self.test_job(test))
            .collect())
    }

    fn compile_doctests(&self, tests: &[KnownTest]) -> Result<()> {
        let mut by_group: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for test in tests {
            by_group
                .entry(split_id(&test.id).0)
                .or_default()
                .push(&test.id);
        }
        for (group, ids) in by_group {
            let Some(call) = self.call(group).filter(|_| is_doctests(group)) else {
                continue;
            };
            // It reads the user's own comments, since a doctest's id has its line's number in it.
            let mut rustdoc = self.through_shim(call).inside(&self.workspace);
            rustdoc.folder = self.workspace.original(&call.folder);
            self.doctests
                .compile(&self.builder, &self.compiled.order, rustdoc, &ids)?;
        }
        Ok(())
    }

    fn test_job(&self, test: &KnownTest) -> Option<Job> {
        let (group, name) = split_id(&test.id);
        let command = if is_doctests(group) {
            match self.doctests.get(&test.id)? {
                Doctest::Runs(call) | Doctest::Panics(call) => call.command(),
                Doctest::Settled(_) => CommandLine::new(["true"], &self.builder.invocation.folder),
            }
        } else {
            self.binary_command(test, |own| {
                let options = Options::parse(own);
                if test.locator == WHOLE_BINARY {
                    own.to_vec()
                } else if self.needs_company(&test.id) {
                    [
                        options.for_chosen(),
                        Vec::from_iter(options.threads_argument()),
                    ]
                    .concat()
                } else {
                    options.for_named(&[name])
                }
            })?
        };
        Some(Job {
            command: with_backtraces(command, Backtraces::Off).inside(&self.workspace),
            test: Some(test.id.clone()),
            memory: (!self.is_sanitized).then_some(MAX_MEMORY),
            tag: test.locator.clone(),
            ..Job::default()
        })
    }

    /// This build's binary, started as the test was. `arguments` gives its arguments from those that it had.
    fn binary_command(
        &self,
        test: &KnownTest,
        arguments: impl Fn(&[String]) -> Vec<String>,
    ) -> Option<CommandLine> {
        let call = self.call(split_id(&test.id).0)?;
        let mut command = match &test.launch {
            Some(launch) => launch.command.clone(),
            None => call.command(),
        };
        let arguments = arguments(command.words.get(1..)?);
        command.words = [self.compiled.settings.starting(&call.words[0]), arguments].concat();
        // A test that runs cargo is to get the same kind of build.
        let wrapper = self.compiled.command.variable(WORKSPACE_WRAPPER);
        command
            .variables
            .insert(WORKSPACE_WRAPPER.to_owned(), wrapper);
        Some(command)
    }

    fn needs_company(&self, id: &TestId) -> bool {
        self.runs_changed_code() && self.history.lock().need_company.contains(id)
    }

    fn added_tests(&self, hosts: &[KnownTest], mark: &str) -> Result<Vec<Job>> {
        let by_group = hosts.iter().map(|host| (split_id(&host.id).0, host));
        let mut added = Vec::new();
        for (group, host) in BTreeMap::from_iter(by_group) {
            if is_doctests(group) || host.locator == WHOLE_BINARY {
                continue;
            }
            let listing = |_: &[String]| Options::parse(&[mark]).for_listing();
            let Some(command) = self.binary_command(host, listing) else {
                continue;
            };
            let cancel = &self.builder.invocation.cancel;
            let output = command.inside(&self.workspace).run_in(
                &self.workspace,
                &self.compiled.order.policy,
                cancel,
            )?;
            for name in output.stdout.lines().filter_map(libtest::listed) {
                added.push(KnownTest {
                    id: format!("{group}::{name}").into(),
                    ..host.clone()
                });
            }
        }
        self.single_tests(&added)
    }

    /// Gives the verdict and the failure of the test that a whole job was.
    fn judge(&self, job: &Job, record: &mut Record, output: &Output) {
        let id = record.test.id.clone();
        let name = split_id(&id).1;
        let folder = self.workspace.original(&job.command.folder);
        let mut ending = Ending {
            verdict: libtest::verdict_by_status(output.status),
            status: output.status,
            captured: "",
            stderr: &output.stderr,
            origin: Origin::Binary(&folder),
        };
        match self.doctests.get(&id) {
            // It has passed its limit of time or of steps.
            _ if record.test.verdict == Verdict::TimedOut => ending.verdict = Verdict::TimedOut,
            Some(Doctest::Settled(reported)) => {
                return record.set_verdict(reported.verdict, &reported.message);
            }
            Some(Doctest::Panics(_)) if ending.verdict.passes() => {
                return record.set_verdict(Verdict::Failed, "test did not panic as expected");
            }
            Some(Doctest::Panics(_)) => ending.verdict = Verdict::Passed,
            Some(Doctest::Runs(_)) => ending.origin = Origin::Doctest,
            None if job.tag == WHOLE_BINARY => {}
            None => {
                ending.verdict = shims::verdict(self.tool(), output);
                ending.captured = libtest::printed_by(&output.stdout, name, ending.verdict);
                if ending.verdict == Verdict::Failed && self.needs_company(&id) {
                    ending.stderr = last_panic_of(&output.stderr, name, ending.captured);
                    if libtest::failures(&output.stdout).is_some_and(|all| !all.contains(&name)) {
                        ending.verdict = Verdict::Passed;
                    }
                }
            }
        }
        record.test.verdict = ending.verdict;
        record.test.failure = ending.failure(&self.compiled.settings.paths);
    }

    fn note_verdict_alone(&self, record: &Record) {
        let mut history = self.history.lock();
        let differs = |together: &Verdict| {
            *together != Verdict::TimedOut && together.passes() != record.test.verdict.passes()
        };
        if history.in_company.get(&record.test.id).is_some_and(differs) {
            tracing::info!("{} ends in another way when it runs alone", record.test.id);
            history.need_company.insert(record.test.id.clone());
        }
    }

    /// Threads can't be told apart well enough for the probes to report while tests share a process.
    fn coverage_job(&self, record: &Record) -> Option<Job> {
        let test = &record.test;
        let has_shared = self.tool() == Tool::Test && !is_doctests(split_id(&test.id).0);
        let lacks_coverage =
            test.covered.is_empty() && (has_shared || record.kind == TestKind::Group);
        let has_hung = test.verdict == Verdict::TimedOut;
        // A process that is killed while it waits has not said where that was.
        let lacks_frame = has_hung && record.last_statement.is_none();
        if !(lacks_coverage || lacks_frame) || test.verdict == Verdict::Skipped {
            return None;
        }
        self.history
            .lock()
            .in_company
            .insert(test.id.clone(), test.verdict);
        let limit = (test.duration / SHARE_OF_HANG).max(Duration::from_secs(1));
        Some(Job {
            is_for_coverage: true,
            abort_after: has_hung.then_some(limit),
            ..self.test_job(&record.known())?
        })
    }
}

impl Build for Suite {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, config: &ProbeConfig) -> Result<Vec<Job>> {
        match selection {
            Selection::All | Selection::Named(_) => self.whole_suite(config),
            Selection::Near(tests) => Ok(self.binaries_of(tests.iter().map(|test| &test.id))),
            Selection::Tests(tests) => self.single_tests(tests),
            Selection::Added { hosts, mark } => self.added_tests(hosts, mark),
        }
    }

    /// Confined tests may also write to what cargo offers them as `CARGO_TARGET_TMPDIR`.
    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        let settings = &self.compiled.settings;
        let targets = settings.users.runners.keys().map(String::as_str);
        let folders = [""].into_iter().chain(targets);
        let folders = folders.map(|own| settings.cache.target().join(own).join("tmp"));
        let policy = &start.policy.allowing(folders);
        let start = Start { policy, ..*start };
        // A doctest's binary may be newer than a sandbox that is open.
        match &job.test {
            Some(id) if !is_doctests(split_id(id).0) => {
                self.sandboxes.spawn(job, &start, &self.workspace)
            }
            _ => start.spawn(job, &self.workspace),
        }
    }

    fn verdicts(&self, job: &Job, report: &mut Report) -> Result<()> {
        if job.test.is_none() {
            doctests::add_verdicts(report, &self.compiled.settings)?;
        } else if let Some(record) = report.records.first_mut() {
            self.judge(job, record, &report.output);
            if job.is_for_coverage {
                self.note_verdict_alone(record);
            }
        }
        for record in &mut report.records {
            match record.test.verdict {
                // The job's last words would be those of other tests.
                Verdict::TimedOut => record.set_verdict(Verdict::TimedOut, PAST_LIMIT),
                Verdict::Crashed => {}
                // Where it ended is no frame of its failure.
                _ => record.last_statement = None,
            }
        }
        let order = &self.compiled.order;
        let is_green = job.tag == WHOLE_COMMAND && report.output.status.success();
        if is_green && order.purpose == Purpose::Survey && !report.records.is_empty() {
            self.builder.check_without_probes(order)?;
        }
        Ok(())
    }

    fn next_jobs(&self, job: &Job, report: &Report) -> Result<Vec<Job>> {
        if job.test.is_some() {
            return Ok(Vec::new());
        }
        // A shim that is ended for a hang takes the tests that were still to come with it.
        let lost = report.records.iter().filter(|record| record.was_cut);
        let lost = lost.filter(|record| record.kind == TestKind::Test);
        let mut jobs = self.binaries_of(lost.map(|record| &record.test.id));
        if self.compiled.order.is_measured {
            jobs.extend(
                report
                    .records
                    .iter()
                    .filter_map(|own| self.coverage_job(own)),
            );
        }
        if job.tag == BEFORE_DOCTESTS {
            jobs.extend(self.doctest_groups());
        }
        Ok(jobs)
    }

    fn is_parallel(&self) -> bool {
        let is_serial = |call: &Call| {
            let options = if is_doctests(&call.id) {
                shims::harness_options(&call.words)
            } else {
                Options::parse(&call.words[1..])
            };
            let variable = call.variables.get("RUST_TEST_THREADS");
            options.threads(variable.map(String::as_str)) == Some(1)
        };
        match self.tool() {
            Tool::Test => !self.compiled.calls.iter().any(is_serial),
            Tool::Nextest => !self.builder.command.is_serial_nextest(),
        }
    }

    /// Each of nextest's tries has a process of its own.
    fn is_retry(&self, _earlier: &Record, _later: &Record) -> bool {
        self.tool() == Tool::Nextest
    }

    /// Coverage comes from a process for each test.
    fn may_memoize(&self) -> bool {
        false
    }

    fn sort(&self, records: &mut [Record], _is_parallel: bool) {
        records.sort_by_cached_key(|record| {
            let group = split_id(&record.test.id).0;
            let position = self.compiled.calls.iter().position(|call| call.id == group);
            (position, record.test.id.clone())
        });
    }
}
