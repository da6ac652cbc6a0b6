//! The jobs of one build.

use std::sync::Arc;

use faultloc_core::runner::{Error, Result};
use faultloc_harness::{
    Build, Invocation, Job, Launch, ProbeConfig, Record, Report, Running, Selection, Start,
    TestKind, Workspace,
};
use fs_err as fs;

use super::findings::Findings;
use super::probe::Attachment;
use super::replay::Replay;

/// Starts of a test file's own process and of a whole framework, as multiples of what a fork costs.
const COST_OF_PROCESS: u64 = 4;
const COST_OF_FRAMEWORK: u64 = 25;

pub struct NodeBuild {
    pub workspace: Arc<Workspace>,
    pub attachment: Attachment,
    pub invocation: Invocation,
    pub is_survey: bool,
    pub findings: Findings,
}

impl NodeBuild {
    /// Such a job has its replay as its tag. The user's command has no tag.
    fn replaying(&self, replays: Vec<(Arc<Launch>, Replay)>) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for (launch, replay) in replays {
            jobs.push(Job {
                tag: serde_json::to_string(&replay).map_err(std::io::Error::from)?,
                ..Job::new(self.attachment.to_launch(&launch))
            });
        }
        Ok(jobs)
    }

    fn starts_files_directly(&self) -> bool {
        self.findings.lock().framework == Some("node --test")
    }

    /// A command that fails before any framework has started says why by itself.
    fn check_that_a_framework_ran(&self, report: &Report) -> Result<()> {
        let found = self.findings.lock();
        let command = self.invocation.command();
        let what = match &found.other_framework {
            _ if found.framework.is_some() => return Ok(()),
            Some(other) => format!("{other}, and none of"),
            None if report.output.status.success() => "no tests with".to_owned(),
            None => return Ok(()),
        };
        Err(Error::CannotRun(format!(
            "`{command}` runs {what} Jest, Vitest, Mocha or `node --test`. Give another command after `--`, \
             or use `faultloc run --each`"
        )))
    }
}

impl Build for NodeBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, _config: &ProbeConfig) -> Result<Vec<Job>> {
        if !matches!(selection, Selection::All | Selection::Named(_)) {
            return self.replaying(Replay::of_tests(selection.known()));
        }
        let command = self.invocation.command().inside(&self.workspace);
        Ok(vec![Job::new(self.attachment.to_command(command))])
    }

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        if !job.tag.is_empty() {
            fs::write(start.folder.join("replay.json"), &job.tag)?;
        }
        start.spawn(job, &self.workspace)
    }

    fn verdicts(&self, job: &Job, report: &mut Report) -> Result<()> {
        credit_failed_groups(&mut report.records);
        if job.command.variable("NODE_TEST_CONTEXT").is_some() {
            // Such a process speaks to `node --test` there, and not in text.
            report.output.stdout.clear();
        }
        if job.tag.is_empty() && self.is_survey {
            self.findings.lock().learn_from(report);
            self.check_that_a_framework_ran(report)?;
        }
        Ok(())
    }

    fn next_jobs(&self, job: &Job, report: &Report) -> Result<Vec<Job>> {
        let replay: Replay = serde_json::from_str(&job.tag).unwrap_or_default();
        self.replaying(replay.remainders(report))
    }

    fn is_parallel(&self) -> bool {
        self.findings.lock().is_parallel
    }

    fn hides_checks(&self) -> bool {
        self.findings.lock().hides_checks
    }

    fn runs_top_level(&self) -> bool {
        true
    }

    fn unprobed_files(&self) -> Vec<String> {
        self.findings.lock().unprobed_scripts()
    }

    /// Even one at a time, files run in an order that depends on their sizes and earlier times.
    fn sort(&self, records: &mut [Record], _is_parallel: bool) {
        records.sort_by(|a, b| a.outermost.cmp(&b.outermost));
    }

    fn start_cost(&self) -> u64 {
        if self.starts_files_directly() {
            COST_OF_PROCESS
        } else {
            COST_OF_FRAMEWORK
        }
    }

    fn screens(&self) -> bool {
        !self.starts_files_directly()
    }
}

/// A group that fails after its tests have run, by a rejection that nobody handled or in its last hook, may well
/// fail by what they did.
fn credit_failed_groups(records: &mut [Record]) {
    for position in 0..records.len() {
        let (earlier, rest) = records.split_at_mut(position);
        let group = &mut rest[0];
        if group.kind != TestKind::Group || !group.test.verdict.fails() {
            continue;
        }
        let name = group.test.id.clone();
        let is_inside = |record: &&Record| {
            let rest = record.test.id.strip_prefix(name.as_str());
            rest.is_some_and(|rest| rest.starts_with("::") || rest.starts_with(" > "))
        };
        for test in earlier.iter().filter(is_inside) {
            group.test.covered |= &test.test.covered;
            group.reached |= test.reached;
            group.steps = group.steps.max(test.steps);
            if !test.events.is_empty() {
                group.events.clone_from(&test.events);
            }
        }
    }
}
