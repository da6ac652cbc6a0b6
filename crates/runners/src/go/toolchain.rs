//! What `go env` says of the toolchain and of the project.

use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use faultloc_exec::Cancel;
use serde::Deserialize;

use super::OLDEST;
use super::command::GoCommand;

const VARIABLES: &str =
    "GOVERSION GOROOT GOMODCACHE GOFLAGS GOMOD GOWORK GOOS GOHOSTOS GOARCH GOHOSTARCH";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Toolchain {
    #[serde(rename = "GOVERSION")]
    pub version: String,
    #[serde(rename = "GOROOT")]
    pub goroot: PathBuf,
    /// From the environment, or else from `go env -w`.
    #[serde(rename = "GOFLAGS")]
    pub flags: String,
    #[serde(rename = "GOMODCACHE")]
    module_cache: PathBuf,
    #[serde(rename = "GOMOD")]
    module_file: PathBuf,
    #[serde(rename = "GOWORK")]
    work_file: PathBuf,
    #[serde(rename = "GOOS")]
    system: String,
    #[serde(rename = "GOHOSTOS")]
    host_system: String,
    #[serde(rename = "GOARCH")]
    architecture: String,
    #[serde(rename = "GOHOSTARCH")]
    host_architecture: String,
}

impl Toolchain {
    pub fn ask(command: &GoCommand, cancel: &Cancel) -> Result<Self> {
        let question = command.go(["env", "-json"]).args(VARIABLES.split(' '));
        let folder = command.folder.to_string_lossy();
        let answer = question.env("PWD", folder).ask("`go env` fails", cancel)?;
        serde_json::from_str(&answer)
            .map_err(|error| Error::CannotRun(format!("`go env -json` cannot be read: {error}")))
    }

    /// Says why the probe cannot be built with it, if so.
    pub fn check(&self) -> Result<()> {
        if minor_version(&self.version) < minor_version(OLDEST) {
            let text = format!(
                "faultloc needs Go {OLDEST} or later, and this is `{}`",
                self.version
            );
            return Err(Error::CannotRun(text));
        }
        if self.system != self.host_system {
            let text = format!(
                "the tests must be built for this system, but GOOS is {}",
                self.system
            );
            return Err(Error::CannotRun(text));
        }
        Ok(())
    }

    /// The folder of the `go.work` around `folder`, since a fault may be in any of its modules. Otherwise the module's.
    pub fn root(&self, folder: &Path) -> Result<PathBuf> {
        for file in [&self.work_file, &self.module_file] {
            let root = file.parent().and_then(|root| root.canonicalize().ok());
            if let Some(root) = root.filter(|root| file.is_file() && folder.starts_with(root)) {
                return Ok(root);
            }
        }
        let text = "there is no go.mod or go.work here or above; start inside a module";
        Err(Error::CannotRun(text.to_owned()))
    }

    /// Whether `go` has downloaded it, as it does for a module that asks for another version.
    pub fn is_in_module_cache(&self) -> bool {
        self.module_cache.is_absolute() && self.goroot.starts_with(&self.module_cache)
    }

    /// The program that `go` starts the tests with when they are built for another processor and `-exec` names none.
    pub fn default_exec(&self) -> Option<String> {
        let name = format!("go_{}_{}_exec", self.system, self.architecture);
        (self.architecture != self.host_architecture && which::which(&name).is_ok()).then_some(name)
    }
}

/// The 22 of `go1.22.3` or `devel go1.22-abc`.
fn minor_version(version: &str) -> Option<u32> {
    let (_, rest) = version.split_once("1.")?;
    rest.split(|letter: char| !letter.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(version: &str) -> Result<()> {
        let toolchain = Toolchain {
            version: version.to_owned(),
            ..Toolchain::default()
        };
        toolchain.check()
    }

    #[test]
    fn an_old_toolchain_is_told_which_is_needed() {
        for version in [
            "go1.18",
            "go1.21rc2",
            "devel go1.27-abc",
            "go1.24.1 X:nocoverageredesign",
        ] {
            check(version).unwrap();
        }
        for version in ["go1.17.13", "go1.9", ""] {
            assert!(
                check(version)
                    .unwrap_err()
                    .to_string()
                    .contains("Go 1.18 or later")
            );
        }
    }
}
