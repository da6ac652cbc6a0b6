//! What cargo says of the project.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use faultloc_core::runner::{Error, Result};
use serde::Deserialize;

use super::command::CargoCommand;
use crate::tool::ask;

#[derive(Clone, Deserialize)]
pub struct Workspace {
    pub workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    pub packages: Vec<Package>,
}

#[derive(Clone, Deserialize)]
pub struct Package {
    pub name: String,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
}

impl Workspace {
    /// Finding the root and making the runner both ask, and cargo is asked once.
    pub fn of(command: &CargoCommand, folder: &Path) -> Result<Self> {
        static KNOWN: Mutex<Vec<(CargoCommand, PathBuf, Workspace)>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(at) = known
            .iter()
            .position(|(own, place, _)| own == command && place == folder)
        {
            return Ok(known.swap_remove(at).2);
        }
        let mut metadata = command.sibling("metadata", folder);
        metadata.args(["--no-deps", "--format-version=1"]);
        metadata.args(
            command
                .value("--manifest-path")
                .map(|path| format!("--manifest-path={path}")),
        );
        let workspace: Self =
            serde_json::from_str(&ask(metadata, "cargo cannot read the project")?).map_err(
                |error| Error::CannotRun(format!("cannot understand `cargo metadata`: {error}")),
            )?;
        known.push((command.clone(), folder.to_owned(), workspace.clone()));
        Ok(workspace)
    }

    /// Where the user's own builds keep their dependencies.
    pub fn builds(&self) -> &Path {
        self.build_directory
            .as_ref()
            .unwrap_or(&self.target_directory)
    }

    /// The middle of a test's id: the target's name, after its kind if another target has that name too.
    pub fn label(&self, package: &str, target: &Target) -> String {
        let mut siblings = self
            .packages
            .iter()
            .filter(|own| own.name == package)
            .flat_map(|own| &own.targets);
        let is_shared = target.name == "doc"
            || siblings.any(|other| other.name == target.name && other != target);
        match target.option() {
            Some(kind) if is_shared => format!("{kind}/{}", target.name),
            _ => target.name.clone(),
        }
    }
}

impl Target {
    /// The option that names it, unless it is the library.
    fn option(&self) -> Option<&str> {
        self.kind
            .iter()
            .map(String::as_str)
            .find(|kind| matches!(*kind, "bin" | "test" | "example" | "bench"))
    }

    pub fn selector(&self) -> String {
        self.option()
            .map_or("--lib".to_owned(), |kind| format!("--{kind}={}", self.name))
    }
}
