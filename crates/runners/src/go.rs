//! `go test`. The user's command runs with three more flags in `GOFLAGS`.
//!
//! `-overlay` gives the compiler the probed text, and a standard package `testing` with the probe in it. `-exec` has
//! faultloc start each test binary, and `-toolexec` each of Go's tools. No test file is rewritten.

mod attachment;
mod build;
mod build_failures;
mod command;
mod exec;
mod packages;
mod shared;
mod testing;
mod toolchain;
mod toolexec;
mod verdicts;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Capabilities, Capacity, Error, Result};
use faultloc_core::{FileId, Program};
use faultloc_exec::Cancel;
use faultloc_harness::{Backend, Build, BuildRequest, Emitter, Invocation, ProbeCalls};
use faultloc_syntax::Language;
use faultloc_syntax::languages::go::Go;

use self::build::GoBuild;
use self::command::GoCommand;
use self::toolchain::Toolchain;
use crate::kind::words;
use crate::{Framework, Kind};

/// The first version with fuzz targets, and with all that the probe calls.
const OLDEST: &str = "1.18";

const CAPABILITIES: Capabilities = Capabilities {
    trials: true,
    values: false,
    capacity: Capacity::REWRITTEN,
};

pub struct GoTest;

struct GoBackend {
    tool: Tool,
    /// See [`GoBuild::new`].
    contents: Option<u64>,
}

/// `go` as the user runs it.
#[derive(Clone)]
struct Tool {
    command: Arc<GoCommand>,
    toolchain: Arc<Toolchain>,
}

/// Does not return if `go` has started this program in place of a test binary or a tool.
pub fn stand_in() {
    let mut words = std::env::args_os();
    let link = PathBuf::from(words.next().unwrap_or_default());
    let folder = link.parent().unwrap_or(Path::new(""));
    let result = match link.file_name().and_then(|name| name.to_str()) {
        Some(attachment::EXEC) => exec::run(folder, words.collect()),
        Some(attachment::TOOLEXEC) => toolexec::run(folder, words.collect()),
        _ => return,
    };
    std::process::exit(result.unwrap_or_else(|error| {
        eprintln!("faultloc: {error}");
        1
    }));
}

impl Kind for GoTest {
    fn usual_command(&self) -> &'static str {
        "go test ./..."
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Go]
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[Framework {
            name: "go test",
            oldest: OLDEST,
        }]
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn recognizes(&self, words: &[String]) -> bool {
        GoCommand::parse(words, Path::new("")).is_some()
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let is_module = folder.join("go.mod").is_file();
        is_module.then(|| words(self.usual_command()))
    }

    fn root(&self, words: &[String], folder: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let command = parse(words, folder)?;
        Toolchain::ask(&command, cancel)?.root(&command.folder)
    }

    fn backend(&self, invocation: &Invocation) -> Result<Box<dyn Backend>> {
        let mut command = parse(&invocation.words, &invocation.folder)?;
        let toolchain = Toolchain::ask(&command, &invocation.cancel)?;
        toolchain.check()?;
        command.set_defaults(&toolchain.flags);
        let tool = Tool {
            command: Arc::new(command),
            toolchain: Arc::new(toolchain),
        };
        Ok(Box::new(GoBackend {
            tool,
            contents: None,
        }))
    }
}

impl Backend for GoBackend {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn emitter(&self, program: &Program, file: FileId) -> Option<Emitter> {
        program.file(file).path.ends_with(".go").then(|| {
            Emitter::Braces(ProbeCalls {
                hit: "__fl.FaultlocHit($)".to_owned(),
                is_chosen: "__fl.FaultlocIsOn($)".to_owned(),
                before_condition: "__fl.FaultlocCondition($, ".to_owned(),
                after_condition: ")".to_owned(),
                prologue: "; import __fl \"testing\"".to_owned(),
                // An import must be used, also in a file whose probes are all withdrawn.
                epilogue: "\nvar _ = __fl.FaultlocHit\n".to_owned(),
                ..ProbeCalls::default()
            })
        })
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let build = GoBuild::new(self.tool.clone(), request, &mut self.contents)?;
        Ok(Box::new(build))
    }
}

fn parse(words: &[String], folder: &Path) -> Result<GoCommand> {
    GoCommand::parse(words, folder)
        .ok_or_else(|| Error::CannotRun("the command is not `go test`".to_owned()))
}
