//! The jobs of one build: the user's command, and test binaries that are started again from their records.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::Verdict;
use faultloc_core::runner::{Error, Result, Version};
use faultloc_exec::Cancel;
use faultloc_harness::{
    Build, BuildRequest, CommandLine, Job, KnownTest, Launch, Policy, ProbeConfig, Purpose, Record,
    Report, Selection, Workspace, rejection,
};
use faultloc_sandbox::replace_path;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use super::attachment::Attachment;
use super::build_failures::BuildFailures;
use super::exec::{ONLY_KEEP, RECOVER, detail};
use super::packages::{build_id, may_have_test, package_of};
use super::verdicts::{CULPRIT_UNKNOWN, ONE_AT_A_TIME};
use super::{Tool, testing, verdicts};

/// A variable that tells of each launch where the project's root was.
const ROOT: &str = "FAULTLOC_GO_ROOT";
const MAX_MEMORY: u64 = 4 << 30;
/// A panic may leave a lock held, so a binary starts afresh after one. After so many, that would take too long.
const RESTARTS_BEFORE_RECOVERING: usize = 8;
/// A test that crashes under a new name each time cannot be skipped.
const MOST_RESTARTS: usize = 200;
/// These name files in a folder that `go` has deleted.
const STALE_ARGUMENTS: [&str; 2] = ["-test.gocoverdir=", "-test.coverprofile="];
const FAIL_FAST: &str = "-test.failfast=true";

pub struct GoBuild {
    tool: Tool,
    attachment: Attachment,
    /// For an attachment without probes, which tells whose fault a build's failure is. Nothing, if this build has none.
    plain_folder: Option<PathBuf>,
    purpose: Purpose,
    root: PathBuf,
    workspace: Arc<Workspace>,
    /// For the steps of the build.
    policy: Policy,
    cancel: Cancel,
}

impl GoBuild {
    /// `contents` is a hash of what the attachment was last written for. Its binaries serve a build of the same.
    pub fn new(tool: Tool, request: &BuildRequest, contents: &mut Option<u64>) -> Result<Self> {
        let is_whole_plain_run =
            request.purpose == Purpose::Plain && request.selection.known().is_empty();
        let workspace = if is_whole_plain_run {
            request.workspaces.fresh()?
        } else {
            request.workspace_with_version()?
        };
        let build = Self {
            tool,
            attachment: Attachment::at(&request.scratch.join("go")),
            plain_folder: (!request.probed.is_empty()).then(|| request.scratch.join("go-plain")),
            purpose: request.purpose,
            root: request.invocation.root.clone(),
            workspace,
            policy: request.policy.clone(),
            cancel: request.invocation.cancel.clone(),
        };
        let wanted =
            Xxh3DefaultBuilder.hash_one((request.version, request.probed, is_whole_plain_run));
        if contents.take() != Some(wanted) || is_whole_plain_run {
            build
                .attachment
                .write(&build.tool, &build.root, &build.workspace, request.probed)?;
        }
        *contents = Some(wanted);
        build.keep_binaries(request.selection.known())?;
        Ok(build)
    }

    /// Builds the binaries of these tests that are not kept yet.
    fn keep_binaries(&self, tests: &[KnownTest]) -> Result<()> {
        let mut packages = Vec::from_iter(launches_by_package(tests).into_keys());
        packages.retain(|package| self.attachment.binary(package).is_none());
        if packages.is_empty() {
            return Ok(());
        }
        let command = self.tool.command.with_flags().arg("-vet=off");
        let command = self.only_building(command, &packages, &self.attachment);
        let output = command.run_in(&self.workspace, &self.policy, &self.cancel)?;
        if output.status.success() {
            return Ok(());
        }
        Err(self.rejection(&BuildFailures::read(&output).errors))
    }

    /// Completes a `go test` so that it builds these packages' binaries and starts none.
    fn only_building(
        &self,
        command: CommandLine,
        packages: &[&str],
        attachment: &Attachment,
    ) -> CommandLine {
        let command = if self.tool.command.names_files() {
            command.args(&self.tool.command.packages)
        } else {
            command.args(packages.iter().copied())
        };
        attachment.attach(&self.tool, command.env(ONLY_KEEP, "1"), &self.workspace)
    }

    fn rejection(&self, errors: &str) -> Error {
        let relative = |path: &Path| {
            let seen = self.workspace.path(&self.tool.command.folder).join(path);
            // Go names a probed file by climbing out of the project, where that is the shorter path.
            let seen = seen.canonicalize().unwrap_or(seen);
            let users = self
                .source_path(&seen)
                .unwrap_or_else(|| self.workspace.original(&seen));
            let users = users.canonicalize().unwrap_or(users);
            users
                .strip_prefix(&self.root)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned()
        };
        if errors.lines().any(|line| line == "# testing") {
            return testing::unknown(&self.tool.toolchain, errors.trim());
        }
        rejection(errors, &relative)
    }

    fn users_command(&self, packages: &[String]) -> Job {
        let command = self
            .tool
            .command
            .with_flags()
            .args(packages)
            .args(&self.tool.command.for_tests);
        let command = command.env(ROOT, self.root.to_string_lossy());
        Job {
            keeps_output: true,
            ..Job::new(self.attachment.attach(&self.tool, command, &self.workspace))
        }
    }

    /// Those of the command's packages that may have the named tests. Linking the others would take longer than those run.
    fn packages_with(&self, names: &[String]) -> Result<Vec<String>> {
        let command = &self.tool.command;
        if command.packages.is_empty() || command.names_files() {
            return Ok(command.packages.clone());
        }
        let list = command.go(["list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}"]);
        let list = list
            .args(command.value("tags").map(|tags| format!("-tags={tags}")))
            .args(&command.packages);
        let listed =
            list.inside(&self.workspace)
                .run_in(&self.workspace, &self.policy, &self.cancel)?;
        let mut packages = Vec::new();
        for (package, folder) in listed
            .stdout
            .lines()
            .filter_map(|line| line.split_once(' '))
        {
            if names
                .iter()
                .any(|name| may_have_test(package, Path::new(folder), name))
            {
                packages.push(package.to_owned());
            }
        }
        Ok(if packages.is_empty() {
            command.packages.clone()
        } else {
            packages
        })
    }

    /// Starts a package's binary as `go` did. The job's tag counts how often it has been started before.
    fn binary_job(&self, package: &str, launch: &Launch, restarts: usize) -> Option<Job> {
        let start = [self.attachment.exec(), self.attachment.binary(package)?];
        let is_kept = |word: &&String| {
            *word != FAIL_FAST && !STALE_ARGUMENTS.iter().any(|stale| word.starts_with(stale))
        };
        let mut command = self
            .in_this_workspace(&launch.command)
            .env_remove("GOCOVERDIR");
        let recorded = std::mem::replace(
            &mut command.words,
            start.map(|path| path.to_string_lossy().into_owned()).into(),
        );
        command = command.args(recorded.iter().skip(1).filter(is_kept));
        if restarts >= RESTARTS_BEFORE_RECOVERING || matches!(self.purpose, Purpose::Trials(_)) {
            command = command.env(RECOVER, "1");
        }
        // The sanitizers reserve terabytes.
        let is_sanitized = ["race", "asan", "msan"]
            .iter()
            .any(|flag| self.tool.command.value(flag).is_some());
        Some(Job {
            memory: (!is_sanitized).then_some(MAX_MEMORY),
            tag: restarts.to_string(),
            ..Job::new(command)
        })
    }

    /// A recorded command, which may have run in another copy of the project.
    fn in_this_workspace(&self, recorded: &CommandLine) -> CommandLine {
        let root = self.workspace.path(&self.root);
        let old_root = recorded.variable(ROOT).map_or(root.clone(), PathBuf::from);
        let mut command = recorded.clone();
        command.folder = replace_path(&command.folder.to_string_lossy(), &old_root, &root).into();
        for text in command
            .words
            .iter_mut()
            .chain(command.variables.values_mut().flatten())
        {
            *text = replace_path(text, &old_root, &root);
        }
        command
    }

    /// Tries again to build a package that has failed to. The job's tag is that failure's id.
    fn build_job(&self, test: &KnownTest) -> Option<Job> {
        let package = package_of(&test.id);
        let is_wanted =
            test.id == build_id(package).as_str() && !matches!(self.purpose, Purpose::Trials(_));
        is_wanted.then(|| Job {
            keeps_output: true,
            tag: test.id.to_string(),
            ..Job::new(self.only_building(
                self.tool.command.with_flags(),
                &[package],
                &self.attachment,
            ))
        })
    }

    /// The failures as they are without probes. If one is due to those, the error tells the driver which to withdraw.
    fn users_failures(&self, failures: BuildFailures) -> Result<BuildFailures> {
        if failures.errors.lines().any(|line| line == "# testing") {
            return Err(self.rejection(&failures.errors));
        }
        let Some(folder) = self
            .plain_folder
            .as_ref()
            .filter(|_| !failures.packages.is_empty())
        else {
            return Ok(failures);
        };
        let plain = Attachment::at(folder);
        plain.write(&self.tool, &self.root, &self.workspace, &Version::new())?;
        let packages = Vec::from_iter(failures.packages.iter().map(String::as_str));
        let command = self.only_building(self.tool.command.with_flags(), &packages, &plain);
        let users =
            BuildFailures::read(&command.run_in(&self.workspace, &self.policy, &self.cancel)?);
        let ours = packages
            .iter()
            .filter(|package| !users.packages.iter().any(|own| own == *package));
        let errors = BTreeSet::from_iter(ours.map(|package| failures.errors_of(package)));
        if errors.is_empty() {
            return Ok(users);
        }
        Err(self.rejection(&Vec::from_iter(errors).join("\n")))
    }
}

impl Build for GoBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, _config: &ProbeConfig) -> Result<Vec<Job>> {
        let tests = match selection {
            Selection::All => return Ok(vec![self.users_command(&self.tool.command.packages)]),
            Selection::Named(names) => {
                return Ok(vec![self.users_command(&self.packages_with(names)?)]);
            }
            _ => selection.known(),
        };
        if self.purpose == Purpose::Survey {
            self.keep_binaries(tests)?;
        }
        let launches = launches_by_package(tests);
        let mut jobs = Vec::new();
        let mut started = BTreeSet::new();
        // In the tests' order, since a trial may end at its first failure.
        for test in tests {
            let package = package_of(&test.id);
            match launches.get(package) {
                Some(launch) if started.insert(package) => {
                    jobs.extend(self.binary_job(package, launch, 0))
                }
                Some(_) => {}
                None => jobs.extend(self.build_job(test)),
            }
        }
        Ok(jobs)
    }

    fn verdicts(&self, job: &Job, report: &mut Report) -> Result<()> {
        verdicts::complete(report);
        let only_builds = job.command.variables.contains_key(ONLY_KEEP);
        if only_builds && report.output.status.success() {
            report.passed_groups.insert(job.tag.clone());
        }
        if !job.keeps_output || report.output.status.success() {
            return Ok(());
        }
        let failures = self.users_failures(BuildFailures::read(&report.output))?;
        report.output.stderr = self.attachment.with_users_paths(&report.output.stderr);
        // Where no package builds there is nothing to locate, and the driver says so.
        if only_builds || !report.launches.is_empty() {
            for package in &failures.packages {
                let errors = failures.errors_of(package);
                report
                    .records
                    .push(Record::new(build_id(package), Verdict::Failed, &errors));
            }
        }
        Ok(())
    }

    /// Starts each binary again that a test has ended.
    fn next_jobs(&self, job: &Job, report: &Report) -> Result<Vec<Job>> {
        let restarts = job.tag.parse().unwrap_or(0) + 1;
        let mut jobs = Vec::new();
        for launch in &report.launches {
            let is_over = restarts > MOST_RESTARTS
                || launch.details.contains_key(detail::FINISHED)
                || launch.command.words.iter().any(|word| word == FAIL_FAST);
            let package = launch.details.get(detail::PACKAGE).filter(|_| !is_over);
            if let Some(mut next) =
                package.and_then(|package| self.binary_job(package, launch, restarts))
            {
                if launch.details.contains_key(CULPRIT_UNKNOWN) {
                    run_one_at_a_time(&mut next.command);
                }
                jobs.push(next);
            }
        }
        Ok(jobs)
    }

    fn is_parallel(&self) -> bool {
        self.tool.command.value("p") != Some("1")
    }

    fn source_path(&self, path: &Path) -> Option<PathBuf> {
        Some(self.root.join(self.attachment.source(path)?))
    }
}

fn launches_by_package(tests: &[KnownTest]) -> BTreeMap<&str, &Launch> {
    let mut launches = BTreeMap::new();
    for test in tests {
        if let Some(launch) = &test.launch {
            launches.entry(package_of(&test.id)).or_insert(&**launch);
        }
    }
    launches
}

/// For the command of [`GoBuild::binary_job`], whose first two words are the stand-in and the binary.
fn run_one_at_a_time(command: &mut CommandLine) {
    command
        .words
        .retain(|word| !word.starts_with("-test.parallel="));
    command.words.insert(2, ONE_AT_A_TIME.to_owned());
}
