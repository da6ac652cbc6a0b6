//! What faultloc and its shims tell each other, through files that the environment names.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use faultloc_harness::CommandLine;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::command::Tool;
use super::failure::Paths;
use super::probe;
use super::project::Target;

/// Names the file of [`Settings`].
pub const SETTINGS: &str = "FAULTLOC_CARGO_SETTINGS";
/// Names a folder while tests are only built. The shims then note each [`Call`] there instead of making it.
pub const NOTES: &str = "FAULTLOC_CARGO_NOTES";
/// The file in that folder for the compiler's errors.
pub const ERRORS_FILE: &str = "errors";
const CALLS_FILE: &str = "calls";

/// Our folder for one project, which lasts from run to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct CacheFolder(pub PathBuf);

/// Of the latest build.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub tool: Tool,
    pub paths: Paths,
    pub cache: CacheFolder,
    pub host: String,
    pub users: UsersTools,
    pub targets: Vec<Target>,
    pub jobs: usize,
    /// Whether rustdoc can start doctests through a shim.
    pub has_runtool: bool,
    /// Where cargo finds the project's root, and where the tests will. Either may be a copy.
    pub cargos_root: PathBuf,
    pub tests_root: PathBuf,
    /// Whether cargo sees another version's files.
    pub is_other_version: bool,
    /// Keeping the compiler's incremental state adds a third to a first build.
    pub is_incremental: bool,
}

/// What the user has configured where we put a shim.
#[derive(Clone, Serialize, Deserialize)]
pub struct UsersTools {
    pub wrapper: Option<String>,
    pub workspace_wrapper: Option<String>,
    pub rustdoc: Option<String>,
    /// For the host and each target. An empty one starts a program directly.
    pub runners: BTreeMap<String, Vec<String>>,
    /// The user's values of the variables that name the shims for tests. A test that runs cargo must not meet those.
    pub variables: BTreeMap<String, Option<String>>,
}

/// How a test binary, rustdoc or a doctest would have been started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The group, or the doctest.
    pub id: String,
    /// For rustdoc, only its arguments.
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl CacheFolder {
    pub fn target(&self) -> PathBuf {
        self.0.join("target")
    }

    /// Holds a link to this program for each shim.
    pub fn shims(&self) -> PathBuf {
        self.0.join("bin")
    }

    pub fn shim(&self, name: &str) -> String {
        self.shims().join(name).to_string_lossy().into_owned()
    }

    pub fn probe(&self, target: &str) -> PathBuf {
        self.0.join("probes").join(target)
    }

    /// Changes when the mirror must be compiled again for another place.
    pub fn place_stamp(&self) -> PathBuf {
        self.0.join("place")
    }

    /// Changes with the version that cargo sees, whose files may be older than what was built from them.
    pub fn version_stamp(&self) -> PathBuf {
        self.0.join("version")
    }
}

impl Settings {
    pub fn read() -> io::Result<Self> {
        let missing = || io::Error::other(format!("{SETTINGS} is not set"));
        let file = std::env::var_os(SETTINGS).ok_or_else(missing)?;
        Ok(serde_json::from_slice(&fs::read(file)?)?)
    }

    /// The arguments that let a crate call the probe.
    pub fn linking(&self, target: Option<&str>) -> [String; 2] {
        let folder = self.cache.probe(target.unwrap_or(&self.host));
        let library = folder.join(probe::LIBRARY);
        [
            format!("--extern={}={}", probe::CRATE, library.display()),
            format!("-Ldependency={}", folder.display()),
        ]
    }

    /// The user's runner for a target, which is the host unless it is given.
    pub fn runner(&self, target: Option<&str>) -> &[String] {
        let runners = &self.users.runners;
        let found = target.and_then(|target| runners.get(target));
        found.or(runners.get(&self.host)).map_or(&[], Vec::as_slice)
    }

    /// The words that start a test binary, which lies in its target's folder unless that is the host.
    pub fn starting(&self, binary: &str) -> Vec<String> {
        let inside = Path::new(binary).strip_prefix(self.cache.target()).ok();
        let target = inside.and_then(|path| path.iter().next()?.to_str());
        [self.runner(target), &[binary.to_owned()]].concat()
    }

    /// The variables that a test is to find as the user has them.
    pub fn users_variables(&self) -> BTreeMap<String, Option<String>> {
        let mut variables = self.users.variables.clone();
        variables.insert(NOTES.to_owned(), None);
        variables
    }
}

/// Makes a panic print its frames or not. Errors that capture backtraces go on doing as the user has it.
pub fn with_backtraces(command: CommandLine, setting: Backtraces) -> CommandLine {
    let usual = command.variable("RUST_LIB_BACKTRACE");
    let usual = usual.or_else(|| command.variable("RUST_BACKTRACE"));
    let value = match setting {
        Backtraces::On => "1",
        Backtraces::Off => "0",
    };
    command
        .env("RUST_LIB_BACKTRACE", usual.unwrap_or("0".to_owned()))
        .env("RUST_BACKTRACE", value)
}

/// Reading the debug information takes far longer than most tests, so only a survey has them.
#[derive(Clone, Copy)]
pub enum Backtraces {
    On,
    Off,
}

impl Call {
    /// With this process's folder, and its environment as a test is to find it.
    pub fn here(id: &str, words: &[String], settings: &Settings) -> io::Result<Self> {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                variables.insert(name, value);
            }
        }
        for (name, value) in settings.users_variables() {
            match value {
                Some(value) => variables.insert(name, value),
                None => variables.remove(&name),
            };
        }
        Ok(Self {
            id: id.to_owned(),
            words: words.to_vec(),
            folder: std::env::current_dir()?,
            variables,
        })
    }

    pub fn note(&self, notes: &Path) -> io::Result<()> {
        append_line(&notes.join(CALLS_FILE), &serde_json::to_string(self)?)
    }

    pub fn noted(notes: &Path) -> Vec<Self> {
        let text = fs::read_to_string(notes.join(CALLS_FILE)).unwrap_or_default();
        text.lines().flat_map(serde_json::from_str).collect()
    }

    pub fn command(&self) -> CommandLine {
        let mut command = CommandLine::new(&self.words, &self.folder);
        for (name, value) in &self.variables {
            command = command.env(name, value);
        }
        command
    }
}

/// In one write, since shims run side by side.
pub fn append_line(file: &Path, line: &str) -> io::Result<()> {
    let mut file = fs::OpenOptions::new()
        .append(true)
        .create(true)
        .open(file)?;
    file.write_all(format!("{}\n", line.trim_end()).as_bytes())
}
