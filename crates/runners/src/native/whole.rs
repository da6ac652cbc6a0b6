//! A command that builds and tests C or C++ by itself, as `make test` and `meson test` do. All of it is one test.
//!
//! Its build finds the rewritten files in the workspace, so nothing here knows one build tool from another.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use faultloc_core::runner::{Capabilities, Result};
use faultloc_core::{FileId, Program, TestId, Verdict};
use faultloc_exec::{Cancel, Status, project_around, symlink, walk_project};
use faultloc_harness::{
    Backend, Build, BuildRequest, CommandLine, Emitter, Invocation, Job, Policy, ProbeConfig,
    Purpose, Report, Running, Selection, Start, Workspace, Writes, last_lines, rejection,
    without_dots,
};
use faultloc_syntax::Language;
use faultloc_syntax::languages::c::{C, Cpp};
use regex::Regex;

use super::backtrace::{self, Symbolizer};
use super::probes::{self, Probes, TABLE_FILE};
use super::{CAPABILITIES, failure, meson};
use crate::kind::words;
use crate::{Framework, Kind};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const OTHER_BUILD_FILES: [&str; 2] = ["meson.build", "build.ninja"];
/// The name under which a probe reports if no launcher has started it.
const WRITER: &str = "test";
/// A build tool's look at what is up to date, as a multiple of what a fork costs.
const START_COST: u64 = 4;
const START_TIME: Duration = Duration::from_secs(1);

/// It serves `meson test`, and any other command in which no runner is found.
pub struct WholeCommand;

#[derive(Default)]
struct WholeBackend {
    /// Whether the main workspace has been built in.
    has_built: bool,
}

struct WholeBuild {
    workspace: Arc<Workspace>,
    command: CommandLine,
    id: TestId,
    /// For a survey, whose command could otherwise install what it has built with probes.
    policy: Option<Policy>,
    table_of_files: PathBuf,
    probe_folder: PathBuf,
    symbolizer: Symbolizer,
    built: std::time::SystemTime,
}

impl WholeCommand {
    /// The project's own command, for a folder in which no kind has detected one.
    pub fn last_resort(&self, folder: &Path) -> Option<Vec<String>> {
        let entries = std::fs::read_dir(folder).ok()?.flatten();
        let configured = entries.filter(|entry| entry.path().join("meson-info").exists());
        if let Some(name) = configured
            .filter_map(|entry| entry.file_name().into_string().ok())
            .min()
        {
            return Some([words("meson test -C"), vec![name]].concat());
        }
        let rules = MAKEFILES
            .iter()
            .find_map(|name| std::fs::read_to_string(folder.join(name)).ok())?;
        let has_rule = |target: &&str| {
            let mut rests = rules.lines().filter_map(|line| line.strip_prefix(target));
            rests.any(|rest| rest.trim_start().starts_with(':'))
        };
        let target = ["test", "check"].into_iter().find(has_rule)?;
        Some(words(&format!("make {target}")))
    }

    /// Whether a command in this folder is likely to build the project's own C or C++.
    pub fn serves(&self, folder: &Path) -> bool {
        let mut build_files = MAKEFILES.iter().chain(&OTHER_BUILD_FILES);
        let is_native = |path: &PathBuf| {
            let language = path.to_str().and_then(faultloc_syntax::languages::of);
            language.is_some_and(|language| [C.name(), Cpp.name()].contains(&language.name()))
        };
        build_files.any(|name| folder.join(name).exists())
            && walk_project(project_around(folder)).is_ok_and(|files| files.keys().any(is_native))
    }
}

impl Kind for WholeCommand {
    fn usual_command(&self) -> &'static str {
        "meson test -C build"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&C, &Cpp]
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[]
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn recognizes(&self, words: &[String]) -> bool {
        meson::is_test(words)
    }

    /// A project in another language often has a Makefile too. See [`Self::last_resort`].
    fn detect(&self, _folder: &Path) -> Option<Vec<String>> {
        None
    }

    fn root(&self, _words: &[String], folder: &Path, _cancel: &Cancel) -> Result<PathBuf> {
        Ok(project_around(folder).to_owned())
    }

    fn backend(&self, _invocation: &Invocation) -> Result<Box<dyn Backend>> {
        Ok(Box::new(WholeBackend::default()))
    }
}

impl Backend for WholeBackend {
    fn name(&self) -> &'static str {
        "the command"
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn emitter(&self, _program: &Program, _file: FileId) -> Option<Emitter> {
        Some(probes::emitter())
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let probes = Probes::install(request.scratch.join("include"))?;
        let workspace = match request.purpose {
            Purpose::Plain => request.workspaces.fresh()?,
            _ => request.main_with(&[request.version, &probes.included_in(request.probed)])?,
        };
        let command = request.invocation.command().inside(&workspace);
        let is_new =
            request.purpose == Purpose::Plain || !std::mem::replace(&mut self.has_built, true);
        if is_new && workspace.is_moved() && meson::is_test(&command.words) {
            meson::set_up_again(&command, &workspace, request)?;
        }
        compile(&command, &workspace, request)?;
        let table_of_files = request.scratch.join(TABLE_FILE);
        fs_err::write(&table_of_files, probes::table_of_files(request.program))?;
        let is_survey = request.purpose == Purpose::Survey;
        Ok(Box::new(WholeBuild {
            symbolizer: Symbolizer::new(&workspace, &request.invocation.cancel),
            workspace,
            command,
            id: request.invocation.command().to_string().into(),
            policy: is_survey.then(|| request.policy_for_probes.clone()),
            table_of_files,
            probe_folder: probes.folder,
            built: std::time::SystemTime::now(),
        }))
    }
}

/// Only the whole command knows what to build, so it runs once before any job. Its tests may fail, but no compiler.
fn compile(
    command: &CommandLine,
    workspace: &Arc<Workspace>,
    request: &BuildRequest,
) -> Result<()> {
    static COMPILER_ERROR: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?m)^\S+:\d+:\d+: (fatal )?error: |ld returned 1 exit status|linker command failed";
        Regex::new(pattern).expect("the pattern is valid")
    });
    // The compiler's errors are read, so they must be in English.
    let command = command.clone().env("LANGUAGE", "en");
    let output = command.run_in(
        workspace,
        &request.policy_for_probes,
        &request.invocation.cancel,
    )?;
    let text = anstream::adapter::strip_str(&output.text()).to_string();
    if output.status.success() || !COMPILER_ERROR.is_match(&text) {
        return Ok(());
    }
    // The compiler's paths start from whichever folder the build had entered.
    Err(rejection(&text, &|path: &Path| {
        let path = without_dots(&workspace.original(path));
        let inside = path.strip_prefix(&request.invocation.root).unwrap_or(&path);
        let parts = inside
            .components()
            .filter(|part| matches!(part, Component::Normal(_)));
        let tail: PathBuf = parts.collect();
        let files = request.program.files.iter().map(|file| &file.path);
        let known = files
            .filter(|file| Path::new(file).ends_with(&tail))
            .min_by_key(|file| file.len());
        known
            .cloned()
            .unwrap_or(inside.to_string_lossy().into_owned())
    }))
}

impl Build for WholeBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, _config: &ProbeConfig) -> Result<Vec<Job>> {
        Ok(match selection {
            Selection::Near(_) | Selection::Added { .. } => Vec::new(),
            Selection::All | Selection::Named(_) | Selection::Tests(_) => vec![Job {
                test: Some(self.id.clone()),
                ..Job::new(self.command.clone())
            }],
        })
    }

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        symlink(&self.table_of_files, start.folder.join(TABLE_FILE))?;
        let mut policy = start.policy.clone();
        if let Some(own) = &self.policy {
            policy.confined_to = policy.confined_to.or(own.confined_to.clone());
        }
        // A build tool that cannot write its logs fails too, which could not be told from the tests' own failure.
        if policy.writes == Writes::Refused {
            policy.writes = Writes::Discarded;
        }
        let policy = &policy;
        Start { policy, ..*start }.spawn(job, &self.workspace)
    }

    fn verdicts(&self, _job: &Job, report: &mut Report) -> Result<()> {
        let output = anstream::adapter::strip_str(&report.output.text()).to_string();
        let Some(record) = report.records.first_mut() else {
            return Ok(());
        };
        if !record.test.verdict.fails() || report.output.status == Status::Interrupted {
            return Ok(());
        }
        let mut found = failure::of_framework(&output)
            .or_else(|| failure::of_abort(&output))
            .or_else(|| failure::of_printed_check(&output))
            .or_else(|| {
                record
                    .test
                    .failure
                    .take()
                    .filter(|_| record.test.verdict != Verdict::Failed)
            })
            .unwrap_or_default();
        if found.frames.is_empty()
            && let Some(saved) = backtrace::saved_in(&report.folder, WRITER)
        {
            found.frames = self.symbolizer.frames(&saved);
            let is_probes = |file: &str| Path::new(file).starts_with(&self.probe_folder);
            found.frames.retain(|frame| !is_probes(&frame.file));
        }
        if found.message.is_empty() && record.test.verdict == Verdict::Failed {
            found.message = format!(
                "It ended with {}\n{}",
                report.output.status,
                last_lines(&output)
            );
        }
        record.test.failure = Some(found);
        Ok(())
    }

    fn may_memoize(&self) -> bool {
        false
    }

    fn is_build_output(&self, path: &Path) -> bool {
        let file = self.workspace.find(path);
        let modified = file.and_then(|file| file.symlink_metadata().ok()?.modified().ok());
        modified.is_some_and(|modified| modified <= self.built)
    }

    fn start_cost(&self) -> u64 {
        START_COST
    }

    fn clock_limit(&self, limit: Duration) -> Duration {
        limit + START_TIME
    }
}
