//! What the Python probe is told beyond the harness's `config`, and what it says of where a test is.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use faultloc_harness::{CommandLine, Job, KnownTest};
use serde::{Deserialize, Serialize};

/// It is a job's tag, and is written to the file `request` in the job's folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub extent: Extent,
    /// If there are any, the only files and folders to collect tests from. They start from the project's root.
    pub files: BTreeSet<String>,
    /// The nearer a test's file is to one of these, the sooner it runs.
    pub near: BTreeSet<String>,
    /// Tests that an earlier job has run. `skip` misses those whose ids hold a random value.
    pub done: Vec<Locator>,
    /// For a trial: the limits of processor time and of steps, for each of its tests in order.
    pub seconds: Vec<f64>,
    pub steps: Vec<u64>,
    /// The file that describes a plan.
    pub plan: Option<PathBuf>,
    /// With these, the process collects its tests and then serves other jobs.
    pub server: Option<ServerSettings>,
}

/// How much of the user's command a job is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    #[default]
    Whole,
    /// The named tests, from the files that seem to hold them.
    Search,
    /// Some of its tests.
    Part,
    /// Tests that have run before, or that a version adds. Nobody reads the framework's reports of them.
    Repeat,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerSettings {
    pub socket: PathBuf,
    /// How many jobs it can run at once.
    pub connections: usize,
}

/// The probe's locator of a test or a group.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Locator {
    /// From the project's root. Empty if it is not known.
    pub file: String,
    /// A test's id without its parameters.
    pub family: String,
    /// Its place among the tests of its family.
    pub index: usize,
    /// Its place among all the tests of its job.
    pub position: Option<usize>,
    /// For a set-up or a tear-down: how the ids of its tests start.
    pub inside: Option<String>,
    /// For a group: the process cannot go on without it.
    pub is_final: bool,
}

impl Request {
    pub fn of(job: &Job) -> Self {
        serde_json::from_str(&job.tag).unwrap_or_default()
    }

    pub fn into_job(self, command: CommandLine) -> io::Result<Job> {
        Ok(Job {
            tag: serde_json::to_string(&self)?,
            ..Job::new(command)
        })
    }
}

/// Leaves a job's request where its probe finds it.
pub fn write_request(job: &Job, folder: &Path) -> io::Result<()> {
    fs_err::write(folder.join("request"), &job.tag)
}

impl Locator {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }
}

/// The files that hold these tests. If that of any is not known there are none, which stands for all.
pub fn files_of<'a>(tests: impl IntoIterator<Item = &'a KnownTest>) -> BTreeSet<String> {
    let files = tests
        .into_iter()
        .map(|test| Locator::parse(&test.locator).file);
    let files: BTreeSet<String> = files.collect();
    if files.contains("") {
        return BTreeSet::new();
    }
    files
}
