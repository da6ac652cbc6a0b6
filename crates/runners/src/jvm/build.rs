//! The jobs of one build: the user's command, or our launcher for each JVM that the wanted tests ran in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use faultloc_core::runner::{Error, Result};
use faultloc_harness::{
    Build, BuildRequest, CommandLine, Job, KnownTest, Launch, ProbeConfig, Purpose, Record, Report,
    Running, Selection, Start, Workspace,
};

use super::baseline::{Baseline, compile_error};
use super::relaunch::{Code, Relaunch};
use super::side_build::SideBuild;

/// The tag of the job that is the user's command.
const COMMAND: &str = "command";
/// Starting a JVM and a test framework, as a multiple of a fork.
const START_COST: u64 = 15;
/// The first test in a JVM loads and compiles what it uses, such as Mockito. Loops meet their limit of steps sooner.
const WARM_UP: Duration = Duration::from_secs(4);

pub struct JvmBuild {
    workspace: Arc<Workspace>,
    side: SideBuild,
    purpose: Purpose,
    /// The user's command, in the workspace.
    command: CommandLine,
    /// The project's, in the workspace.
    root: PathBuf,
    /// See [`Baseline::launches`].
    launches: Vec<Arc<Launch>>,
    has_modules: bool,
}

impl JvmBuild {
    pub fn new(request: &BuildRequest, baseline: &Baseline, side: SideBuild) -> Self {
        let root = baseline.workspace.path(&request.invocation.root);
        let mut launches = request
            .selection
            .known()
            .iter()
            .filter_map(|test| test.launch.as_ref());
        let mut command = request.invocation.command().inside(&baseline.workspace);
        if request.purpose != Purpose::Plain {
            command = with_quick_maven(command);
        }
        Self {
            workspace: baseline.workspace.clone(),
            side,
            purpose: request.purpose,
            command,
            has_modules: launches.any(|launch| Relaunch::new(launch, &root).has_modules()),
            root,
            launches: baseline.launches.clone(),
        }
    }

    fn launcher_jobs(&self, tests: &[KnownTest]) -> Vec<Job> {
        let code = match self.purpose {
            Purpose::Survey | Purpose::Plain => Code::Users,
            Purpose::Trials(_) | Purpose::Version => Code::Changed,
        };
        let mut jobs: Vec<(&Arc<Launch>, Job)> = Vec::new();
        for test in tests {
            let Some(launch) = &test.launch else {
                continue;
            };
            let position = jobs
                .iter()
                .position(|(other, _)| *other == launch)
                .unwrap_or_else(|| {
                    let current = self.in_this_version(launch);
                    let command = Relaunch::new(&current, &self.root)
                        .command(code, self.side.added_classes());
                    jobs.push((launch, Job::new(self.side.attach(command))));
                    jobs.len() - 1
                });
            let words = &mut jobs[position].1.command.words;
            words.extend(["test".to_owned(), test.locator.clone()]);
        }
        jobs.into_iter().map(|(_, job)| job).collect()
    }

    /// The launch that this version has in place of one of the survey's: in the same folder, and the most alike.
    fn in_this_version(&self, surveyed: &Launch) -> Launch {
        let before = Relaunch::new(surveyed, &self.root);
        let class_path = before.class_path();
        let is_in_same_folder =
            |launch: &&Arc<Launch>| Relaunch::new(launch, &self.root).folder() == before.folder();
        let likeness = |launch: &&Arc<Launch>| {
            let entries = Relaunch::new(launch, &self.root).class_path();
            entries
                .iter()
                .filter(|entry| class_path.contains(entry))
                .count()
        };
        let Some(rebuilt) = self
            .launches
            .iter()
            .filter(is_in_same_folder)
            .max_by_key(likeness)
        else {
            return surveyed.clone();
        };
        // That JVM may have ended before the framework was given its parameters.
        let mut launch = Launch::clone(rebuilt);
        for (key, value) in &surveyed.details {
            if key.starts_with("parameter:") {
                launch
                    .details
                    .entry(key.clone())
                    .or_insert_with(|| value.clone());
            }
        }
        launch
    }
}

impl Build for JvmBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, _config: &ProbeConfig) -> Result<Vec<Job>> {
        Ok(match selection {
            Selection::All | Selection::Named(_) => vec![Job {
                keeps_output: true,
                tag: COMMAND.to_owned(),
                ..Job::new(self.side.attach_to_tool(self.command.clone()))
            }],
            // Only the build tool knows which tests of a class its filters and tags let run.
            Selection::Near(_) => Vec::new(),
            Selection::Tests(tests) | Selection::Added { hosts: tests, .. } => {
                self.launcher_jobs(tests)
            }
        })
    }

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        let mut job = job.clone();
        // Java does not read TMPDIR. The build's own choice comes later, and holds.
        if start.policy.confined_to.is_some() && job.tag != COMMAND {
            let option = format!("-Djava.io.tmpdir={}", start.folder.join("tmp").display());
            job.command.words.insert(1, option);
        }
        start.spawn(&job, &self.workspace)
    }

    fn verdicts(&self, job: &Job, report: &mut Report) -> Result<()> {
        report.output.stderr = self.side.without_notices(&report.output.stderr);
        if job.tag != COMMAND {
            return Ok(());
        }
        self.side.check_for_rejection()?;
        // Tests may print such words themselves, and those of other modules have verdicts worth keeping.
        let has_failure = report
            .records
            .iter()
            .any(|record| record.test.verdict.fails());
        match compile_error(&report.output, &self.root).filter(|_| !has_failure) {
            Some(error) if self.purpose == Purpose::Version => return Err(error),
            // The build tool sees no probe, so withdrawing any would be in vain.
            Some(error) => return Err(Error::CannotRun(error.to_string())),
            None => {}
        }
        report.warnings.extend(self.side.warnings());
        tell_modules_apart(&mut report.records);
        Ok(())
    }

    /// One module may be built while the tests of another run.
    fn is_build_output(&self, path: &Path) -> bool {
        let is_class = path
            .extension()
            .is_some_and(|ending| ending == "class" || ending == "jar");
        let folders = ["classes", "test-classes", "resources"];
        let mut parts = path
            .iter()
            .skip_while(|part| *part != "target" && *part != "build");
        is_class || parts.any(|part| folders.iter().any(|folder| part == *folder))
    }

    fn sort(&self, records: &mut [Record], is_parallel: bool) {
        if is_parallel {
            records.sort_by(|a, b| a.test.id.cmp(&b.test.id));
        }
    }

    fn start_cost(&self) -> u64 {
        START_COST
    }

    fn clock_limit(&self, limit: Duration) -> Duration {
        limit + WARM_UP
    }

    /// A named module's classes cannot be loaded a second time.
    fn screens(&self) -> bool {
        !self.has_modules
    }
}

/// Keeps Maven's own JVM from optimizing code, which in a build of a minute or two costs more time than it saves.
/// That pays for compiling the probes. The user's own options come later, and hold.
fn with_quick_maven(command: CommandLine) -> CommandLine {
    let users = command.variable("MAVEN_OPTS").unwrap_or_default();
    let options = format!("-XX:TieredStopAtLevel=1 {users}");
    command.env("MAVEN_OPTS", options.trim())
}

/// Two modules may each have a class of the same name. The later one's tests get their module's name.
fn tell_modules_apart(records: &mut [Record]) {
    let mut folders = HashMap::new();
    for record in records {
        let Some(launch) = &record.launch else {
            continue;
        };
        let folder = &launch.command.folder;
        if folders
            .entry(record.test.id.clone())
            .or_insert_with(|| folder.clone())
            != folder
        {
            let module = folder.file_name().unwrap_or_default().display();
            record.test.id = format!("{}[{module}]", record.test.id).into();
        }
    }
}
