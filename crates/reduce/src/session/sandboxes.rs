//! Where the user's test runs. A candidate is changed code or changed data, and may make the test do anything.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use faultloc_exec::{Cancel, project_around};
use faultloc_sandbox::{Host, Policy, Sandbox, Workspace, Writes};

use super::error::{Error, Result, cannot};

/// A larger folder is not copied, since the copy is looked through after every call.
const MOST_COPIED_FILES: usize = 20_000;
const MOST_COPIED_BYTES: u64 = 1 << 30;

/// What the test may do while it runs on a candidate.
#[derive(Clone, Debug)]
pub enum TestRights {
    /// It may write to these files and folders, besides its own.
    MayWrite(Vec<PathBuf>),
    Unconfined,
}

/// Whether one call is confined, if any is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Confined,
    /// For the original, which the user would run the test on themselves.
    AsTheUser,
}

pub(super) struct Sandboxes {
    host: Host,
    /// It shows the folder that we were started in, with the repository around it.
    workspace: Arc<Workspace>,
    allowed: Vec<PathBuf>,
}

/// A call's command, and the sandbox that must last as long as it runs.
pub(super) struct Wrapped {
    pub command: Command,
    pub _sandbox: Option<Sandbox>,
}

impl Sandboxes {
    /// Nothing, if the test is not confined.
    pub fn new(rights: &TestRights, cancel: &Cancel) -> Result<Option<Self>> {
        let TestRights::MayWrite(allowed) = rights else {
            return Ok(None);
        };
        let real = |path: &PathBuf| {
            path.canonicalize()
                .map_err(cannot("allow writing to", path))
        };
        let allowed = allowed.iter().map(real).collect::<Result<_>>()?;
        let host = Host::detect(project_around(&std::env::current_dir()?), cancel)?;
        let workspace = match host.has_overlays() {
            true => Workspace::new(&host)?,
            false => Workspace::in_place(&host),
        };
        Ok(Some(Self {
            host,
            workspace: Arc::new(workspace),
            allowed,
        }))
    }

    /// For a test that must write in the user's folder where there are no overlays. False if that cannot help.
    pub fn move_to_copy(&mut self) -> Result<bool> {
        if self.host.has_overlays() || is_large(self.workspace.top()) {
            return Ok(false);
        }
        self.workspace = Arc::new(Workspace::new(&self.host)?);
        Ok(true)
    }

    /// `scratch` is the call's own folder.
    pub fn wrap(&self, command: Command, scratch: &Path, trust: Trust) -> Result<Wrapped> {
        let policy = Policy {
            writes: Writes::Discarded,
            confined_to: (trust == Trust::Confined).then(|| self.allowed.clone()),
        };
        let policy = policy.allowing([scratch.to_owned()]);
        let sandbox = Sandbox::new(&self.workspace, &policy).map_err(explain)?;
        Ok(Wrapped {
            command: sandbox.wrap(self.with_paths_of_workspace(&command)?)?,
            _sandbox: Some(sandbox),
        })
    }

    fn with_paths_of_workspace(&self, command: &Command) -> io::Result<Command> {
        let translate = |word: &std::ffi::OsStr| match word.to_str() {
            Some(text) => self.workspace.translate(text).into(),
            None => word.to_owned(),
        };
        let folder = match command.get_current_dir() {
            Some(folder) => folder.to_owned(),
            None => self.workspace.path(&std::env::current_dir()?),
        };
        let mut moved = Command::new(translate(command.get_program()));
        moved.args(command.get_args().map(translate));
        for (name, value) in command.get_envs() {
            moved.env(name, value.unwrap_or_default());
        }
        moved.env("PWD", &folder).current_dir(folder);
        Ok(moved)
    }
}

fn explain(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::Unsupported => Error::CannotRun(format!(
            "candidates cannot be confined here, so none is run: {error}. \
             If no candidate can make the test do harm, pass --unconfined"
        )),
        _ => error.into(),
    }
}

fn is_large(folder: &Path) -> bool {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let mut bytes = 0;
    for (count, entry) in walk.flatten().enumerate() {
        bytes += entry.metadata().map_or(0, |metadata| metadata.len());
        if count > MOST_COPIED_FILES || bytes > MOST_COPIED_BYTES {
            return true;
        }
    }
    false
}
