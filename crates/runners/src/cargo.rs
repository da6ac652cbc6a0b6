//! `cargo test` and `cargo nextest run`.
//!
//! The user's own command runs in the user's own tree, but builds in our cache, and [`shims`] stand in for the
//! programs that cargo starts. The compiler reads a [`mirror`] of the tree that has probes in it. Each test binary runs
//! as a whole for the verdicts, and then each of its tests runs in a process of its own for its coverage.

mod builder;
mod command;
mod configuration;
mod diagnostics;
mod doctests;
mod failure;
mod libtest;
mod mirror;
mod probe;
mod project;
mod seed;
mod settings;
mod shims;
mod suite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::runner::{Capabilities, Capacity, Error, Isolation, Result};
use faultloc_core::{FileId, Program};
use faultloc_exec::Cancel;
use faultloc_harness::{Backend, Build, BuildRequest, Emitter, Invocation, Purpose, Workspace};
use faultloc_sandbox::Files;
use faultloc_syntax::Language;
use faultloc_syntax::languages::rust::Rust;

use self::builder::Builder;
use self::command::{CargoCommand, Tool};
use self::project::Project;
pub use self::shims::stand_in;
use self::suite::{History, Suite};
use crate::kind::words;
use crate::{Framework, Kind};

const CAPABILITIES: Capabilities = Capabilities {
    trials: true,
    values: true,
    capacity: Capacity {
        functions: 16,
        mutants: 400,
        builds: 4,
        headers: &[],
    },
};

pub struct Cargo;

struct CargoBackend {
    builder: Arc<Builder>,
    history: Arc<History>,
}

impl Kind for Cargo {
    fn usual_command(&self) -> &'static str {
        "cargo test"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Rust]
    }

    fn frameworks(&self) -> &'static [Framework] {
        &[
            Framework {
                name: "cargo test",
                oldest: "Rust 1.82",
            },
            Framework {
                name: "nextest",
                oldest: "0.9.100",
            },
        ]
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn recognizes(&self, words: &[String]) -> bool {
        CargoCommand::parse(words).is_some()
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        let manifest = folder.join("Cargo.toml");
        manifest.is_file().then(|| words("cargo test"))
    }

    fn root(&self, words: &[String], folder: &Path, cancel: &Cancel) -> Result<PathBuf> {
        Ok(Project::read(&parse(words)?, folder, cancel)?.root)
    }

    fn backend(&self, invocation: &Invocation) -> Result<Box<dyn Backend>> {
        let builder = Builder::new(parse(&invocation.words)?, invocation)?;
        Ok(Box::new(CargoBackend {
            builder: Arc::new(builder),
            history: Arc::default(),
        }))
    }
}

fn parse(words: &[String]) -> Result<CargoCommand> {
    let Some(command) = CargoCommand::parse(words) else {
        let text = format!("`{}` is not a `cargo test` command", words.join(" "));
        return Err(Error::CannotRun(text));
    };
    if command.value("--archive-file").is_some() {
        let text = "faultloc must build the tests itself, so leave out --archive-file";
        return Err(Error::CannotRun(text.to_owned()));
    }
    Ok(command)
}

impl Backend for CargoBackend {
    fn name(&self) -> &'static str {
        match self.builder.command.tool {
            Tool::Test => "cargo test",
            Tool::Nextest => "cargo nextest",
        }
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn emitter(&self, program: &Program, file: FileId) -> Option<Emitter> {
        let is_rust = program.file(file).path.ends_with(".rs");
        is_rust.then_some(Emitter::Rust)
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        let workspace = workspace_for(request)?;
        let compiled = self.builder.build(request, &workspace)?;
        Ok(Box::new(Suite::new(
            self.builder.clone(),
            compiled,
            workspace,
            self.history.clone(),
        )))
    }
}

/// Where the tests run. Only another version needs files of ours there, since the compiler reads the mirror.
fn workspace_for(request: &BuildRequest) -> Result<Arc<Workspace>> {
    let workspace = match request.purpose {
        Purpose::Version => return request.workspace_with_version(),
        Purpose::Survey => request.workspaces.in_place(),
        Purpose::Plain | Purpose::Trials(Isolation::SideBySide) => {
            request.workspaces.for_reading()?
        }
        Purpose::Trials(_) => request.workspaces.main()?,
    };
    workspace.show(&Files::new())?;
    Ok(workspace)
}
