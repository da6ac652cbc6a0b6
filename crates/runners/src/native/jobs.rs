//! The commands that run a build's tests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use faultloc_core::runner::Result;
use faultloc_core::{Verdict, Warning};
use faultloc_exec::symlink;
use faultloc_harness::protocol::{self, EVENTS_FILE};
use faultloc_harness::{
    Build, BuildRequest, CommandLine, Job, KnownTest, ProbeConfig, Purpose, Record, Report,
    Running, Selection, Start, Workspace,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::backtrace::Symbolizer;
use super::cmake::BuildTree;
use super::ctest::{self, ListedTest, Others};
use super::frameworks::Cases;
use super::launcher::{self, Order};
use super::probes::TABLE_FILE;

const MOST_MEMORY: u64 = 4 << 30;
/// What a trial may take to enter its sandbox and to start ctest, on a busy machine.
const START_TIME: Duration = Duration::from_millis(500);

/// The user's command, with a workspace's paths.
pub enum Starter {
    Ctest(CommandLine),
    Program(CommandLine),
}

pub struct TestBuild {
    starter: Starter,
    pub tree: Arc<BuildTree>,
    pub tests: Arc<Vec<ListedTest>>,
    purpose: Purpose,
    finished: SystemTime,
    pub symbolizer: Symbolizer,
    /// A sanitizer reserves more memory than any limit allows.
    pub is_sanitized: bool,
    pub probe_folder: PathBuf,
    /// Every job gets a link to it.
    pub table_of_files: PathBuf,
    pub warnings: Vec<Warning>,
    /// The cases of programs that have leaked. Each runs again by itself, to see whose leak it is.
    pub leak_suspects: Mutex<Vec<KnownTest>>,
}

/// What a job runs. It is the job's tag.
#[derive(Serialize, Deserialize)]
pub enum Part {
    /// The user's whole command.
    Whole,
    /// Some of CTest's tests, by their names.
    Tests(Vec<String>),
    /// One of those, or one case or suite in it.
    One {
        test: String,
        selector: String,
        is_through_ctest: bool,
    },
}

/// The name of CTest's test that a test is, or is a case of.
pub fn name_in_ctest(test: &KnownTest) -> &str {
    let launch = test.launch.as_deref();
    launch.and_then(launcher::test_of).unwrap_or(&test.id)
}

impl Part {
    pub fn of(job: &Job) -> Self {
        serde_json::from_str(&job.tag).unwrap_or(Self::Whole)
    }
}

impl TestBuild {
    pub fn new(
        starter: Starter,
        tree: Arc<BuildTree>,
        tests: Arc<Vec<ListedTest>>,
        request: &BuildRequest,
    ) -> Self {
        Self {
            starter,
            symbolizer: Symbolizer::new(&tree.workspace, &request.invocation.cancel),
            tree,
            tests,
            purpose: request.purpose,
            finished: SystemTime::now(),
            is_sanitized: false,
            probe_folder: PathBuf::new(),
            table_of_files: PathBuf::new(),
            warnings: Vec::new(),
            leak_suspects: Mutex::default(),
        }
    }

    pub fn has_ctest(&self) -> bool {
        matches!(self.starter, Starter::Ctest(_))
    }

    pub fn listed(&self, name: &str) -> Option<&ListedTest> {
        self.tests.iter().find(|test| test.name == name)
    }

    fn command(&self) -> &CommandLine {
        let (Starter::Ctest(command) | Starter::Program(command)) = &self.starter;
        command
    }

    fn job(&self, command: &CommandLine, part: &Part) -> Job {
        Job {
            tag: serde_json::to_string(part).expect("it holds only text"),
            memory: (!self.is_sanitized).then_some(MOST_MEMORY),
            keeps_output: !self.has_ctest() && !matches!(part, Part::One { .. }),
            ..Job::new(command.clone())
        }
    }

    /// One job for these of CTest's tests, or none if there are none.
    fn job_for_some(&self, names: BTreeSet<&str>) -> Vec<Job> {
        if names.is_empty() {
            return Vec::new();
        }
        let part = Part::Tests(names.into_iter().map(str::to_owned).collect());
        vec![self.job(self.command(), &part)]
    }

    /// A test that has run gets a process of its own, whose end gives its verdict.
    fn job_for_one(&self, known: &KnownTest) -> Option<Job> {
        let listed = self.listed(name_in_ctest(known))?;
        // A trial saves the start of ctest where that has nothing to add.
        let is_trial = matches!(self.purpose, Purpose::Trials(_));
        let record = known
            .launch
            .as_ref()
            .filter(|_| is_trial && !listed.needs_ctest());
        let part = Part::One {
            test: listed.name.clone(),
            selector: known.locator.clone(),
            is_through_ctest: self.has_ctest() && record.is_none(),
        };
        let command = record.map_or(self.command(), |launch| &launch.command);
        Some(Job {
            test: Some(known.id.clone()),
            ..self.job(command, &part)
        })
    }

    /// What stands before the names of a test's cases in their ids.
    fn prefix(&self, test: &ListedTest) -> String {
        match self.starter {
            Starter::Ctest(_) => format!("{}::", test.name),
            Starter::Program(_) => String::new(),
        }
    }

    /// The parts of `config.matching` that may be in the names of a test's cases.
    fn matching_cases<'a>(test: &ListedTest, config: &'a ProbeConfig) -> Vec<&'a str> {
        let in_case = |text: &'a String| match text.rsplit_once("::") {
            Some((name, case)) => test.name.ends_with(name).then_some(case),
            None => Some(text.as_str()),
        };
        config.matching.iter().filter_map(in_case).collect()
    }

    fn wanted_names(&self, config: &ProbeConfig) -> BTreeSet<&str> {
        let skipped: BTreeSet<&str> = config.skip.iter().map(|id| id.as_str()).collect();
        let is_wanted = |test: &&ListedTest| {
            let is_named = config.matching.iter().any(|text| test.name.contains(text));
            let has_named_case =
                test.framework.is_some() && !Self::matching_cases(test, config).is_empty();
            !skipped.contains(test.name.as_str())
                && (config.matching.is_empty() || is_named || has_named_case)
        };
        self.tests
            .iter()
            .filter(is_wanted)
            .map(|test| test.name.as_str())
            .collect()
    }

    /// The order for a test whose cases, if it has any, are all reported.
    fn order_for_all(&self, test: &ListedTest, start: &Start) -> Result<Order> {
        let mut order = Order {
            name: test.name.clone(),
            ..Order::default()
        };
        let Some(framework) = test.framework else {
            return Ok(order);
        };
        let prefix = self.prefix(test);
        let config = start.config;
        let skipped: Vec<&str> = config
            .skip
            .iter()
            .filter_map(|id| id.strip_prefix(&prefix))
            .collect();
        let mut matching = Self::matching_cases(test, config);
        if self.has_ctest() && config.matching.iter().any(|text| test.name.contains(text)) {
            matching.clear();
        }
        if !skipped.is_empty() || !matching.is_empty() {
            let cases = Cases::Some { matching, skipped };
            order.arguments = framework.select(&cases, self.command(), start.folder)?;
        }
        order.prefix = Some(prefix);
        Ok(order)
    }

    /// One for each of CTest's tests that the job runs, fixtures included.
    fn orders(&self, part: &Part, start: &Start) -> Result<Vec<Order>> {
        let names: BTreeSet<&str> = match part {
            Part::Whole => self.tests.iter().map(|test| test.name.as_str()).collect(),
            Part::Tests(names) => names.iter().map(String::as_str).collect(),
            Part::One { test, .. } => [test.as_str()].into(),
        };
        let mut orders = Vec::new();
        for test in ctest::with_fixtures(&self.tests, &names) {
            let is_wanted = names.contains(test.name.as_str());
            let mut order = Order {
                name: test.name.clone(),
                ..Order::default()
            };
            match (part, test.framework) {
                (Part::Whole | Part::Tests(_), _) if is_wanted => {
                    order = self.order_for_all(test, start)?
                }
                (Part::One { selector, .. }, Some(framework))
                    if is_wanted && !selector.is_empty() =>
                {
                    order.arguments =
                        framework.select(&Cases::One(selector), self.command(), start.folder)?;
                }
                // A fixture that is run only for another test's sake runs whole, under its usual ids.
                (Part::Tests(_), Some(_)) => order.prefix = Some(self.prefix(test)),
                _ => {}
            }
            orders.push(order);
        }
        Ok(orders)
    }
}

impl Build for TestBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.tree.workspace
    }

    fn jobs(&self, selection: Selection, config: &ProbeConfig) -> Result<Vec<Job>> {
        Ok(match selection {
            Selection::All if config.skip.is_empty() => {
                vec![self.job(self.command(), &Part::Whole)]
            }
            Selection::All | Selection::Named(_) | Selection::Added { .. } => {
                self.job_for_some(self.wanted_names(config))
            }
            Selection::Near(tests) => {
                let cases = tests.iter().filter(|test| !test.locator.is_empty());
                self.job_for_some(cases.map(name_in_ctest).collect())
            }
            Selection::Tests(tests) => tests
                .iter()
                .filter_map(|test| self.job_for_one(test))
                .collect(),
        })
    }

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        symlink(&self.table_of_files, start.folder.join(TABLE_FILE))?;
        let part = Part::of(job);
        let orders = self.orders(&part, start)?;
        let mut job = job.clone();
        let words = &mut job.command.words;
        match part {
            Part::One {
                is_through_ctest: false,
                ..
            } => {
                words.extend(orders.into_iter().flat_map(|order| order.arguments));
            }
            Part::Whole if self.has_ctest() => {
                if orders.iter().all(|order| order.prefix.is_none()) && !orders.is_empty() {
                    let count = protocol::line(["ctest", "0", "expect", &orders.len().to_string()]);
                    protocol::append(&start.folder.join(EVENTS_FILE), &count)?;
                }
                ctest::prepare(&mut job.command, &orders, Others::Kept, start)?;
            }
            _ if self.has_ctest() => {
                ctest::prepare(&mut job.command, &orders, Others::Omitted, start)?
            }
            _ => {
                for order in &orders {
                    words.splice(..0, order.words()?);
                }
            }
        }
        start.spawn(&job, self.workspace())
    }

    fn verdicts(&self, job: &Job, report: &mut Report) -> Result<()> {
        super::verdicts::settle(self, &Part::of(job), report);
        report.warnings.extend(self.warnings.iter().cloned());
        Ok(())
    }

    fn next_jobs(&self, job: &Job, report: &Report) -> Result<Vec<Job>> {
        if job.test.is_some() {
            return Ok(Vec::new());
        }
        // A case that ends its program takes the later cases with it.
        let mut cut_short = BTreeSet::new();
        for record in report
            .records
            .iter()
            .filter(|record| !record.locator.is_empty())
        {
            if matches!(record.test.verdict, Verdict::Crashed | Verdict::TimedOut) {
                cut_short.extend(record.launch.as_deref().and_then(launcher::test_of));
            }
        }
        let mut jobs = self.job_for_some(cut_short);
        let suspects = self.leak_suspects.lock();
        // Those that have run by now are left out by the driver.
        jobs.extend(suspects.iter().filter_map(|test| self.job_for_one(test)));
        Ok(jobs)
    }

    /// A failure that CTest has retried away is a pass by now, so one that is left counts, as with `--gtest_repeat`.
    fn is_retry(&self, _earlier: &Record, _later: &Record) -> bool {
        false
    }

    fn is_parallel(&self) -> bool {
        // Two jobs of ours would know nothing of each other's locks and fixtures.
        self.has_ctest()
            && ctest::is_parallel(self.command())
            && self.tests.iter().all(ListedTest::is_independent)
    }

    fn is_build_output(&self, path: &Path) -> bool {
        let file = self.workspace().find(path);
        let modified = file.and_then(|file| file.symlink_metadata().ok()?.modified().ok());
        modified.is_some_and(|modified| modified <= self.finished)
    }

    fn source_path(&self, path: &Path) -> Option<PathBuf> {
        Some(self.tree.original(path))
    }

    /// They are in CTest's order already.
    fn sort(&self, _records: &mut [Record], _is_parallel: bool) {}

    fn clock_limit(&self, limit: Duration) -> Duration {
        limit + START_TIME
    }
}
