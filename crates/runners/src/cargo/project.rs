//! What cargo says of the project, and the names that its tests go by.
//!
//! A test's id is `PACKAGE::TARGET::NAME`. Its first two parts are its *group*: one test binary, or one crate's doctests.

use std::path::{Path, PathBuf};

use cargo_metadata::{MetadataCommand, Package, TargetKind};
use faultloc_core::runner::{Error, Result};
use faultloc_exec::Cancel;
use serde::{Deserialize, Serialize};

use super::command::CargoCommand;

/// Stands for the target in a doctest's id.
const DOCTESTS: &str = "doc";

pub struct Project {
    pub root: PathBuf,
    /// Where the user's own builds are.
    pub builds: PathBuf,
    pub members: Vec<String>,
    pub targets: Vec<Target>,
}

/// Something that cargo can build as a test binary.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub group: String,
    pub name: String,
    /// The option that has cargo build it.
    pub selector: String,
    source: PathBuf,
}

impl Project {
    pub fn read(command: &CargoCommand, folder: &Path, cancel: &Cancel) -> Result<Self> {
        let manifest = command.value("--manifest-path");
        let mut question = command
            .sibling("metadata", folder)
            .args(["--no-deps", "--format-version=1"])
            .args(manifest.map(|path| format!("--manifest-path={path}")));
        if let Some(target) = command.target_folder(folder) {
            question = question.env("CARGO_TARGET_DIR", target.to_string_lossy());
        }
        let answer = question.ask("cargo cannot read the project", cancel)?;
        let metadata = MetadataCommand::parse(answer).map_err(|error| {
            Error::CannotRun(format!("cannot understand `cargo metadata`: {error}"))
        })?;
        let packages = metadata.packages.iter();
        let builds = metadata.build_directory.as_ref();
        Ok(Self {
            root: fs_err::canonicalize(&metadata.workspace_root)?,
            builds: builds.unwrap_or(&metadata.target_directory).into(),
            members: packages.clone().map(|own| own.name.to_string()).collect(),
            targets: packages.flat_map(targets_of).collect(),
        })
    }

    /// The option that has cargo build a group, unless that is outside the workspace.
    pub fn selector(&self, group: &str) -> Option<&str> {
        if is_doctests(group) {
            return Some("--doc");
        }
        let target = self.targets.iter().find(|target| target.group == group)?;
        Some(&target.selector)
    }
}

/// A target goes by its name, after its kind if another target has that name too.
fn targets_of(package: &Package) -> Vec<Target> {
    let mut targets = Vec::new();
    for target in &package.targets {
        let name = &target.name;
        let kind = target.kind.iter().find(|kind| {
            use TargetKind::{Bench, Bin, Example, Test};
            matches!(kind, Bin | Test | Example | Bench)
        });
        let namesakes = package.targets.iter().filter(|other| other.name == *name);
        let is_shared = name == DOCTESTS || namesakes.count() > 1;
        let label = match kind {
            Some(kind) if is_shared => format!("{kind}/{name}"),
            None if name == DOCTESTS => format!("lib/{name}"),
            _ => name.clone(),
        };
        targets.push(Target {
            group: format!("{}::{label}", package.name),
            name: name.clone(),
            selector: kind.map_or("--lib".to_owned(), |kind| format!("--{kind}={name}")),
            source: target.src_path.clone().into(),
        });
    }
    targets
}

/// The group of a test binary, which is called `CRATE-HASH`. `package` is used for one outside the workspace.
pub fn group_of_binary(targets: &[Target], binary: &Path, package: &str) -> String {
    let file = binary.file_name().unwrap_or_default().to_string_lossy();
    let name = file.rsplit_once('-').map_or(&*file, |(name, _)| name);
    let is_named = |target: &&Target| target.name.replace('-', "_") == name;
    let mut candidates: Vec<&Target> = targets.iter().filter(is_named).collect();
    if candidates.len() > 1
        && let Some(source) = main_source(binary)
    {
        // Cargo names it from the root, so the shortest path that ends with it is the one.
        candidates.sort_by_key(|target| {
            let length = target.source.as_os_str().len();
            (!target.source.ends_with(&source), length)
        });
    }
    match candidates.first() {
        Some(target) => target.group.clone(),
        None => format!("{package}::{name}"),
    }
}

/// The compiler lists a binary's sources beside it, the crate's root first.
fn main_source(binary: &Path) -> Option<String> {
    let list = std::fs::read_to_string(binary.with_extension("d")).ok()?;
    listed_sources(list.lines().next()?).into_iter().next()
}

/// The paths in a rule of a makefile, `OUTPUT: SOURCE...`.
pub fn listed_sources(rule: &str) -> Vec<String> {
    let Some((_, sources)) = rule.split_once(": ") else {
        return Vec::new();
    };
    let sources = sources.replace("\\ ", "\0");
    let paths = sources.split(' ').map(|path| path.replace('\0', " "));
    paths.collect()
}

pub fn doctests_of(package: &str) -> String {
    format!("{package}::{DOCTESTS}")
}

pub fn is_doctests(group: &str) -> bool {
    group.rsplit("::").next() == Some(DOCTESTS)
}

/// A test's group, and the name that its harness knows it by. A group's own id has no name.
pub fn split_id(id: &str) -> (&str, &str) {
    match id.match_indices("::").nth(1) {
        Some((end, joint)) => (&id[..end], &id[end + joint.len()..]),
        None => (id, ""),
    }
}
