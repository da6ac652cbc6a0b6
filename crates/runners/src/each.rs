//! Any other kind of test: a command runs once for each, its exit status is the verdict, and it leaves line coverage.

mod coverage;

use std::path::Path;
use std::sync::Arc;

use faultloc_core::runner::{Capabilities, Capacity, Error, Result};
use faultloc_core::{Failure, Program, TestId, Verdict};
use faultloc_exec::Status;
use faultloc_formats::trace;
use faultloc_harness::{
    Backend, Build, BuildRequest, CommandLine, Invocation, Job, Output, ProbeConfig, Purpose,
    Report, Running, Selection, Start, Workspace,
};
use fs_err as fs;
use parking_lot::Mutex;

use self::coverage::CoverageReader;

/// The folder inside a job's own that takes its test's coverage.
const COVERAGE: &str = "coverage";

struct Each {
    tests: Vec<TestId>,
}

struct EachBuild {
    tests: Vec<TestId>,
    /// A test's id is added as its last word.
    command: CommandLine,
    workspace: Arc<Workspace>,
    /// Only a survey reads coverage.
    coverage: Option<Mutex<CoverageReader>>,
}

/// The invocation's one word is a line for the shell, with `{}` for the test.
pub fn backend(_invocation: &Invocation, tests: Vec<String>) -> Result<Box<dyn Backend>> {
    let tests = tests.into_iter().map(TestId::from).collect();
    Ok(Box::new(Each { tests }))
}

impl Backend for Each {
    fn name(&self) -> &'static str {
        "the command"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            trials: false,
            values: false,
            capacity: Capacity {
                functions: 0,
                mutants: 0,
                builds: 0,
                headers: &[],
            },
        }
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let workspace = match request.purpose {
            Purpose::Survey | Purpose::Plain => request.workspaces.in_place(),
            Purpose::Version => request.workspace_with_version()?,
            Purpose::Trials(_) => {
                return Err(Error::CannotRun("--each gives only coverage".to_owned()));
            }
        };
        let invocation = request.invocation;
        // The test is an argument of the shell's, so nothing in its name can be taken for a command.
        let line = invocation.words[0]
            .replace("\"{}\"", "{}")
            .replace("'{}'", "{}")
            .replace("{}", "\"$1\"");
        let mut command =
            CommandLine::new(["sh", "-c", &line, "sh"], &invocation.folder).inside(&workspace);
        let is_survey = request.purpose == Purpose::Survey;
        if is_survey && is_native(request.program) {
            command = with_crash_handler(command, request)?;
        }
        Ok(Box::new(EachBuild {
            tests: self.tests.clone(),
            command,
            workspace,
            coverage: is_survey
                .then(|| Mutex::new(CoverageReader::new(request.program, invocation))),
        }))
    }
}

fn is_native(program: &Program) -> bool {
    let mut languages = program
        .files
        .iter()
        .filter_map(|file| faultloc_syntax::languages::of(&file.path));
    languages.any(|language| matches!(language.name(), "C" | "C++"))
}

/// Has the command preload a library with which a crashing program still writes its counters.
fn with_crash_handler(command: CommandLine, request: &BuildRequest) -> Result<CommandLine> {
    fs::write(
        request.scratch.join("crash.c"),
        include_str!("../probes/c/crash.c"),
    )?;
    let compile = CommandLine::new(
        ["cc", "-shared", "-fPIC", "-o", "crash.so", "crash.c"],
        request.scratch,
    );
    // Without a C compiler there is no C program to help.
    if !compile
        .run(&request.invocation.cancel)
        .is_ok_and(|output| output.status.success())
    {
        return Ok(command);
    }
    let library = request
        .scratch
        .join("crash.so")
        .to_string_lossy()
        .into_owned();
    let with_users = |name: &str, ours: &str| match command.variable(name) {
        Some(users) if !users.is_empty() => format!("{users}:{ours}"),
        _ => ours.to_owned(),
    };
    let preload = with_users("LD_PRELOAD", &library);
    let options = with_users("ASAN_OPTIONS", "verify_asan_link_order=0:abort_on_error=1");
    let mut command = command
        .env("LD_PRELOAD", preload)
        .env("ASAN_OPTIONS", options);
    if cfg!(target_os = "macos") {
        // The system takes its own variable away from `sh`, so the shell must set it.
        command.words[2].insert_str(0, "export DYLD_INSERT_LIBRARIES=\"$LD_PRELOAD\"; ");
    }
    Ok(command)
}

impl Build for EachBuild {
    fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    fn jobs(&self, selection: Selection, _config: &ProbeConfig) -> Result<Vec<Job>> {
        let is_named = |id: &&TestId, names: &[String]| names.iter().any(|name| id.contains(name));
        let tests: Vec<&TestId> = match selection {
            Selection::All => self.tests.iter().collect(),
            Selection::Named(names) => self.tests.iter().filter(|id| is_named(id, names)).collect(),
            Selection::Tests(tests) => tests.iter().map(|test| &test.id).collect(),
            Selection::Near(_) | Selection::Added { .. } => Vec::new(),
        };
        if let Some(reader) = &self.coverage {
            reader.lock().expect(tests.len());
        }
        let job = |id: &TestId| Job {
            test: Some(id.clone()),
            ..Job::new(self.command.clone().arg(id.as_str()))
        };
        Ok(tests.into_iter().map(job).collect())
    }

    fn start<'a>(&'a self, job: &Job, start: &Start) -> Result<Box<dyn Running + 'a>> {
        let folder = start.folder.join(COVERAGE);
        fs::create_dir(&folder)?;
        let mut job = job.clone();
        for variable in ["FAULTLOC_COVERAGE", "GCOV_PREFIX"] {
            job.command = job.command.env(variable, folder.to_string_lossy());
        }
        start.spawn(&job, &self.workspace)
    }

    fn verdicts(&self, job: &Job, report: &mut Report) -> Result<()> {
        let output = &report.output;
        let Some(record) = report.records.first_mut() else {
            return Ok(());
        };
        let test = &mut record.test;
        // These are how the shell says that a program cannot be started, and that a signal has ended one.
        match output.status {
            Status::Exited(126 | 127) if self.coverage.is_some() => {
                let why = output.stderr.trim();
                return Err(Error::CannotRun(format!(
                    "the command of --each does not start: {why}"
                )));
            }
            Status::Exited(129..) => test.verdict = Verdict::Crashed,
            _ => {}
        }
        if matches!(test.verdict, Verdict::Failed | Verdict::Crashed) {
            test.failure = Some(failure(output, &job.command.folder));
        }
        if let Some(reader) = &self.coverage {
            let mut reader = reader.lock();
            test.covered = reader.read(
                &test.id,
                &report.folder.join(COVERAGE),
                &mut report.warnings,
            )?;
        }
        Ok(())
    }

    fn runs_top_level(&self) -> bool {
        true
    }

    fn may_memoize(&self) -> bool {
        false
    }
}

/// The first stack trace in the output, or else the status and the last words.
fn failure(output: &Output, folder: &Path) -> Failure {
    let traces = trace::parse(&format!("{}{}", output.stderr, output.stdout));
    let mut trace = traces.into_iter().next().unwrap_or_default();
    if trace.message.is_empty() {
        let last_words = output.stderr.lines().last().unwrap_or_default();
        trace.message = format!("It ended with {}\n{last_words}", output.status);
    }
    for frame in &mut trace.frames {
        let file = folder.join(&frame.file);
        if file.is_file() {
            frame.file = file.to_string_lossy().into_owned();
        }
    }
    Failure {
        message: trace.message,
        frames: trace.frames,
        ..Failure::default()
    }
}
