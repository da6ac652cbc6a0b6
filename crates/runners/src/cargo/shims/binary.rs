//! The runner of a test binary. Cargo starts it once, and nextest starts it to list the tests and then for each.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;

use faultloc_core::{Failure, Verdict};
use faultloc_exec::Status;
use faultloc_harness::{CommandLine, Output, protocol};

use super::choice::Choice;
use super::process::{Echo, Processes};
use super::reporter::Reporter;
use super::{folder_named_by, harness, job_folder};
use crate::cargo::command::Tool;
use crate::cargo::failure::{Ending, Origin};
use crate::cargo::libtest::{self, Options};
use crate::cargo::project::group_of_binary;
use crate::cargo::settings::{Backtraces, Call, NOTES, Settings, with_backtraces};

/// A test binary that is about to run.
pub struct Binary<'a> {
    pub settings: &'a Settings,
    pub call: Call,
    pub options: Options,
    pub choice: Choice,
    pub reporter: Reporter,
    pub processes: Processes,
}

/// `words` are the binary and its arguments.
pub fn run(settings: &Settings, words: &[String]) -> io::Result<Status> {
    let missing = || io::Error::other("no test binary is given");
    let (program, arguments) = words.split_first().ok_or_else(missing)?;
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    let group = group_of_binary(&settings.targets, Path::new(program), &package);
    let call = Call::here(&group, words, settings)?;
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    if let Some(notes) = folder_named_by(NOTES) {
        // nextest asks a second time, for the ignored tests.
        if settings.tool == Tool::Test || !has("--ignored") {
            call.note(&notes)?;
        }
        return Ok(Status::Exited(0));
    }

    let job = job_folder()?;
    let mut binary = Binary {
        settings,
        call,
        options: Options::parse(arguments),
        choice: Choice::read(&job)?,
        reporter: Reporter::new(&job)?,
        processes: Processes::new()?,
    };
    binary.reporter.launch(&binary.call)?;
    match settings.tool {
        Tool::Nextest if has("--list") => binary.list_for_nextest(),
        Tool::Nextest => binary.run_for_nextest(),
        Tool::Test if has("--list") || has("--help") => {
            Err(binary.command(arguments).to_command().exec())
        }
        Tool::Test => harness::run(binary),
    }
}

impl Binary<'_> {
    pub fn id(&self, name: &str) -> String {
        format!("{}::{name}", self.call.id)
    }

    pub fn own_arguments(&self) -> &[String] {
        &self.call.words[1..]
    }

    /// Through the user's runner, with its probes idle.
    pub fn command(&self, arguments: &[String]) -> CommandLine {
        let words = self.settings.starting(&self.call.words[0]);
        let mut command = CommandLine::new(words, &self.call.folder).args(arguments);
        command.variables = self.settings.users_variables();
        if self.choice.is_measured {
            command = with_backtraces(command, Backtraces::On);
        }
        command.env_remove(protocol::JOB)
    }

    /// For a process that runs one test, so that all its coverage is that test's.
    pub fn run_alone(&self, arguments: &[String]) -> io::Result<Output> {
        let mut command = self.command(arguments);
        if self.choice.is_measured {
            command = self.reporter.measuring(command);
        }
        self.processes.run(&command, Echo::On, &mut |_| ())
    }

    /// The failure of a test that has had its process to itself, or has ended it.
    pub fn failure(&self, name: &str, verdict: Verdict, output: &Output) -> Option<Failure> {
        let ending = Ending {
            verdict,
            status: output.status,
            captured: libtest::printed_by(&output.stdout, name, verdict),
            stderr: &output.stderr,
            origin: Origin::Binary(&self.call.folder),
        };
        ending.failure(&self.settings.paths)
    }

    /// nextest runs what is listed, so the tests that are not wanted are left out here.
    fn list_for_nextest(mut self) -> io::Result<Status> {
        let group = self.reporter.open_group(&self.call.id)?;
        let command = self.command(self.own_arguments());
        let output = self.processes.run(&command, Echo::Off, &mut |_| ())?;
        self.reporter.forget(group)?;
        let lists_ignored = self.own_arguments().iter().any(|word| word == "--ignored");
        for line in output.stdout.lines() {
            let id = libtest::listed(line).map(|name| self.id(name));
            if id.as_ref().is_none_or(|id| self.choice.wants(id)) {
                println!("{line}");
                // If it is run all the same, that counts as another try.
                if let Some(id) = id.filter(|_| lists_ignored) {
                    let test = self.reporter.open_test(&id)?;
                    self.reporter.end(test, Verdict::Skipped, None)?;
                }
            }
        }
        eprint!("{}", output.stderr);
        Ok(output.status)
    }

    fn run_for_nextest(mut self) -> io::Result<Status> {
        let title = self.options.filters.first().map_or("", String::as_str);
        let name = libtest::without_kind(title);
        let test = self.reporter.open_test(&self.id(name))?;
        let output = self.run_alone(self.own_arguments())?;
        let verdict = verdict(Tool::Nextest, &output);
        let failure = self.failure(name, verdict, &output);
        self.reporter.end(test, verdict, failure)?;
        Ok(output.status)
    }
}

/// The verdict of a process that ran one test. For nextest, one that exits well has passed.
pub fn verdict(tool: Tool, output: &Output) -> Verdict {
    match libtest::verdict(output.status, &output.stdout) {
        Verdict::Crashed if tool == Tool::Nextest && output.status.success() => Verdict::Passed,
        verdict => verdict,
    }
}
