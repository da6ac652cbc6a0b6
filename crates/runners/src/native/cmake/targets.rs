//! The targets of a project, from CMake's file API, and which of them some tests need.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use faultloc_core::runner::{Error, Result};
use regex::bytes::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::BuildTree;

/// An empty file with this path asks CMake to describe the targets as it generates.
pub const QUERY: &str = ".cmake/api/v1/query/client-faultloc/codemodel-v2";
const REPLIES: &str = ".cmake/api/v1/reply";
const FEW: usize = 4;

#[derive(Default)]
pub struct Targets(pub Vec<Target>);

/// A program or a library, in one configuration.
pub struct Target {
    pub name: String,
    kind: Kind,
    configuration: String,
    /// The file that it makes, as a path of the user's.
    pub artifact: PathBuf,
    /// The files that it compiles, as paths of the user's or from the project's root.
    pub sources: Vec<PathBuf>,
    pub is_sanitized: bool,
    pub is_installed: bool,
    /// What CMake's descriptions know it by.
    id: String,
    /// The ids of the targets that are built before it.
    dependencies: Vec<String>,
    /// Whether the user has built it.
    was_built: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Kind {
    Executable,
    SharedLibrary,
    ModuleLibrary,
    #[serde(other)]
    Other,
}

/// What must be built for some tests.
#[derive(Default)]
pub struct Needs {
    /// The targets that the tests name. A script may start any that the user has built.
    pub certain: BTreeSet<String>,
    /// Whether the default target is built too, as far as it is not broken.
    pub wants_all: bool,
    pub configuration: Option<String>,
}

#[derive(Deserialize)]
struct Model {
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    targets: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    json_file: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    id: String,
    name: String,
    r#type: Kind,
    install: Option<Value>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
    #[serde(default)]
    artifacts: Vec<File>,
    #[serde(default)]
    sources: Vec<File>,
    #[serde(default)]
    compile_groups: Value,
}

#[derive(Deserialize)]
struct Dependency {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    path: PathBuf,
    compile_group_index: Option<usize>,
}

impl Targets {
    /// The tree has just been configured.
    pub(super) fn read(tree: &BuildTree) -> Result<Self> {
        let names = tree.workspace.names(&tree.path.join(REPLIES));
        let mut names = names.iter().map(|name| name.to_string_lossy());
        let latest = names.rfind(|name| name.starts_with("index-"));
        let index: Value = read_reply(tree, &latest.unwrap_or_default())?;
        let model_file = index["reply"]["client-faultloc"]["codemodel-v2"]["jsonFile"].as_str();
        let model: Model = read_reply(tree, model_file.unwrap_or_default())?;

        let mut targets = Vec::new();
        for configuration in model.configurations {
            for reference in configuration.targets {
                let description = read_reply(tree, &reference.json_file)?;
                targets.extend(Target::new(description, &configuration.name, tree)?);
            }
        }
        Ok(Self(targets))
    }

    /// `commands` holds the words of each test: its program, and then all else that may name a file.
    pub fn needed_by(&self, commands: &[Vec<&str>]) -> Needs {
        let by_file_name = self.by_file_name();
        let mut needs = Needs::default();
        let mut is_known = !commands.is_empty();
        let mut is_built = true;
        for words in commands {
            let program = words.first().copied().unwrap_or_default();
            let mut named = self.programs_called(program, &by_file_name);
            is_known &= !named.is_empty();
            for path in words
                .iter()
                .skip(1)
                .flat_map(|word| word.split(is_between_paths))
            {
                if path.contains('/') {
                    named.extend(best_matches(path, &by_file_name));
                }
            }
            for target in named {
                is_built &= target.was_built;
                needs.certain.insert(target.name.clone());
                needs
                    .configuration
                    .get_or_insert_with(|| target.configuration.clone());
            }
        }
        // Make builds named targets one after another, but those of `all` side by side.
        let is_most = needs.certain.len() > FEW.max(self.runnable().count() / 2);
        // The project's own rules may also make data for the tests.
        needs.wants_all = !is_known || !is_built || is_most;
        for target in self.runnable().filter(|target| target.was_built) {
            if !is_known {
                needs.certain.insert(target.name.clone());
            }
        }
        needs.configuration.take_if(|name| name.is_empty());
        needs
    }

    /// The other targets that these may start or load: plug-ins, and those whose files' names are in their programs.
    pub fn mentioned_by(&self, names: &BTreeSet<String>, tree: &BuildTree) -> BTreeSet<String> {
        let (programs, mut others): (Vec<&Target>, Vec<&Target>) = self
            .runnable()
            .partition(|target| names.contains(&target.name));
        others.retain(|target| target.was_built);
        let file_names = others
            .iter()
            .map(|target| regex::escape(target.file_name()));
        let pattern = format!(
            r"(?-u:\b)(?:{})(?-u:[\x00 ])",
            Vec::from_iter(file_names).join("|")
        );
        let plug_ins = others
            .iter()
            .filter(|target| target.kind == Kind::ModuleLibrary);
        let mut mentioned = BTreeSet::from_iter(plug_ins.map(|target| target.name.clone()));
        let Some(pattern) = Regex::new(&pattern).ok().filter(|_| !others.is_empty()) else {
            return mentioned;
        };
        for program in programs
            .iter()
            .filter(|target| target.kind == Kind::Executable)
        {
            let bytes = tree.workspace.read(&program.artifact).unwrap_or_default();
            let found: BTreeSet<&[u8]> = pattern
                .find_iter(&bytes)
                .map(|found| &bytes[found.start()..found.end() - 1])
                .collect();
            for other in others
                .iter()
                .filter(|other| found.contains(other.file_name().as_bytes()))
            {
                mentioned.insert(other.name.clone());
            }
        }
        mentioned
    }

    /// Whether the user's build folder has what is needed, so that little is left to build there.
    pub fn is_warm(&self, needs: &Needs) -> bool {
        let is_built = |name: &String| {
            self.runnable()
                .any(|target| target.name == *name && target.was_built)
        };
        !needs.certain.is_empty() && needs.certain.iter().all(is_built)
    }

    /// The programs and shared libraries.
    pub fn runnable(&self) -> impl Iterator<Item = &Target> {
        self.0.iter().filter(|target| target.kind != Kind::Other)
    }

    /// Whether a target is built with one of the project's own libraries.
    pub fn uses_library(&self, target: &Target) -> bool {
        self.0
            .iter()
            .any(|other| other.kind != Kind::Executable && target.dependencies.contains(&other.id))
    }

    pub fn by_file_name(&self) -> HashMap<&str, Vec<&Target>> {
        let mut by_file_name: HashMap<&str, Vec<&Target>> = HashMap::new();
        for target in self.runnable() {
            by_file_name
                .entry(target.file_name())
                .or_default()
                .push(target);
        }
        by_file_name
    }

    /// The targets that the first word of a test's command may be.
    pub fn programs_called<'a>(
        &'a self,
        program: &str,
        by_file_name: &HashMap<&str, Vec<&'a Target>>,
    ) -> Vec<&'a Target> {
        // `gtest_discover_tests` adds a test of this name until its program has been built.
        let program = program.split("_NOT_BUILT").next().unwrap_or(program);
        let found = best_matches(program, by_file_name);
        if !found.is_empty() {
            return found;
        }
        self.runnable()
            .filter(|target| target.name == program)
            .collect()
    }
}

impl Target {
    /// Nothing, for a target that makes no file of its own.
    fn new(
        description: Description,
        configuration: &str,
        tree: &BuildTree,
    ) -> Result<Option<Self>> {
        let Some(artifact) = description.artifacts.first() else {
            return Ok(None);
        };
        let artifact = tree.path.join(tree.original(&artifact.path));
        if !is_inside(&artifact, tree.workspace.top()) {
            return Err(Error::CannotRun(format!(
                "the target {} is built as {}, outside both the repository and the build folder. faultloc would \
                 replace that file, so configure a build folder that holds all its programs and libraries",
                description.name,
                artifact.display()
            )));
        }
        let compiled = description
            .sources
            .iter()
            .filter(|file| file.compile_group_index.is_some());
        Ok(Some(Self {
            name: description.name,
            id: description.id,
            is_installed: description.install.is_some(),
            dependencies: description
                .dependencies
                .into_iter()
                .map(|dependency| dependency.id)
                .collect(),
            kind: description.r#type,
            configuration: configuration.to_owned(),
            was_built: tree.has_user_built(&artifact),
            artifact,
            sources: compiled.map(|file| tree.original(&file.path)).collect(),
            is_sanitized: description
                .compile_groups
                .to_string()
                .contains("-fsanitize"),
        }))
    }

    fn file_name(&self) -> &str {
        let name = self.artifact.file_name().and_then(|name| name.to_str());
        name.unwrap_or_default()
    }
}

/// Of the targets with a path's file name, those that share most of its last parts.
fn best_matches<'a>(path: &str, by_file_name: &HashMap<&str, Vec<&'a Target>>) -> Vec<&'a Target> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let mut targets = by_file_name.get(name).cloned().unwrap_or_default();
    let shared_parts = |target: &&Target| {
        let parts = target
            .artifact
            .iter()
            .rev()
            .zip(Path::new(path).iter().rev());
        parts.take_while(|(own, given)| own == given).count()
    };
    let most = targets.iter().map(shared_parts).max();
    targets.retain(|target| Some(shared_parts(target)) == most);
    targets
}

fn is_between_paths(letter: char) -> bool {
    letter.is_whitespace() || "\"'=:;,&|<>()".contains(letter)
}

/// Whether a file is in a folder once links are followed. It need not exist yet.
fn is_inside(file: &Path, folder: &Path) -> bool {
    let mut real = file
        .ancestors()
        .skip(1)
        .filter_map(|above| above.canonicalize().ok());
    real.next().is_some_and(|real| real.starts_with(folder))
}

fn read_reply<T: DeserializeOwned>(tree: &BuildTree, name: &str) -> Result<T> {
    let path = tree.path.join(REPLIES).join(name);
    serde_json::from_slice(&tree.workspace.read(&path).unwrap_or_default()).map_err(|error| {
        let file = path.display();
        Error::CannotRun(format!(
            "cannot understand CMake's description of the targets in {file}: {error}"
        ))
    })
}
