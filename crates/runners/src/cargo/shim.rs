//! This program, started by cargo or rustdoc through a link whose name says what it stands in for.

use std::ffi::{OsStr, OsString};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{doctests, probe};

pub const RUSTC: &str = "faultloc-rustc";
/// Stands in for a compiler cache.
pub const DIRECT: &str = "faultloc-direct";
pub const RUSTDOC: &str = "faultloc-rustdoc";
pub const TEST: &str = "faultloc-test";
pub const DOCTEST: &str = "faultloc-doctest";

/// Names the file of [`Settings`].
pub const SETTINGS: &str = "FAULTLOC_CARGO_SETTINGS";
/// Set where nothing would reuse the compiler's incremental state, which adds a third to a first build.
pub const ONLY_BUILD: &str = "FAULTLOC_CARGO_ONLY_BUILD";
/// Names the file that [`Call`]s are appended to.
pub const CALLS: &str = "FAULTLOC_CARGO_CALLS";

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub root: PathBuf,
    pub mirror: PathBuf,
    /// Holds a folder with the probe for each target.
    pub probes: PathBuf,
    pub host: String,
    /// Where the tests will run, if not in `root`.
    pub copy: Option<PathBuf>,
    /// The user's own `RUSTC_WORKSPACE_WRAPPER`.
    pub wrapper: Option<PathBuf>,
}

/// How a program would have been started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The shim's name; for a doctest, the test's.
    pub role: String,
    pub words: Vec<String>,
    pub folder: PathBuf,
    /// Others are inherited as they are.
    pub variables: Vec<(String, String)>,
}

/// Call this first in `main`. If the program was started as a shim, the call does not return.
pub fn stand_in() {
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    let words: Vec<OsString> = words.collect();
    let status = match program.file_name().and_then(OsStr::to_str) {
        Some(RUSTC) => compile(words),
        Some(DIRECT) => whole_command(&words)
            .status()
            .map(|status| status.code().unwrap_or(1)),
        Some(role @ (RUSTDOC | TEST)) => Call::here(role, &words)
            .and_then(|call| call.note())
            .map(|()| 0),
        Some(DOCTEST) => doctests::keep(&program, &words),
        _ => return,
    };
    std::process::exit(status.unwrap_or_else(|error| {
        eprintln!("{}: {error}", program.display());
        1
    }));
}

impl Call {
    pub fn here(role: &str, words: &[OsString]) -> io::Result<Self> {
        let plain = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Ok(Self {
            role: role.to_owned(),
            words: words
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
            folder: std::env::current_dir()?,
            variables: std::env::vars_os().filter_map(plain).collect(),
        })
    }

    pub fn note(&self) -> io::Result<()> {
        let mut file = OpenOptions::new()
            .append(true)
            .create(true)
            .open(named_by(CALLS)?)?;
        file.write_all((serde_json::to_string(self)? + "\n").as_bytes())
    }

    pub fn noted(file: &Path) -> Vec<Self> {
        fs::read_to_string(file)
            .unwrap_or_default()
            .lines()
            .filter_map(|it| serde_json::from_str(it).ok())
            .collect()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.as_str())
    }

    /// Its first `count` words, in its folder and with its variables.
    pub fn command(&self, count: usize) -> Command {
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..count])
            .current_dir(&self.folder)
            .envs(self.variables.iter().cloned());
        command
    }
}

pub fn named_by(variable: &str) -> io::Result<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .ok_or_else(|| io::Error::other(format!("{variable} is not set")))
}

impl Settings {
    /// The arguments that let a crate call the probe.
    pub fn linking(&self, target: Option<&str>) -> [String; 2] {
        let folder = self.probes.join(target.unwrap_or(&self.host));
        let library = folder.join(probe::LIBRARY);
        [
            format!("--extern={}={}", probe::CRATE, library.display()),
            format!("-Ldependency={}", folder.display()),
        ]
    }
}

/// The file whose presence says that a test binary has a `main` of its own.
pub fn custom_mark(binary: &Path) -> PathBuf {
    binary.with_extension("own-main")
}

fn whole_command(words: &[OsString]) -> Command {
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1));
    command
}

/// Compiles one of the workspace's crates from the mirror. Cargo names sources relative to the root.
fn compile(words: Vec<OsString>) -> io::Result<i32> {
    let stamp = named_by(SETTINGS)?;
    let settings: Settings = serde_json::from_slice(&fs::read(&stamp)?)?;
    let mut all = Vec::from_iter(
        settings
            .wrapper
            .iter()
            .map(Into::into)
            .chain(words.iter().cloned()),
    );
    let incremental = all
        .windows(2)
        .position(|it| it[0] == "-C" && it[1].as_encoded_bytes().starts_with(b"incremental="));
    if let Some(at) = incremental.filter(|_| std::env::var_os(ONLY_BUILD).is_some()) {
        all.drain(at..at + 2);
    }
    let mut command = whole_command(&all);
    let after = |option: &str| {
        words
            .windows(2)
            .find(|pair| pair[0] == option)
            .and_then(|pair| pair[1].to_str())
    };
    let (Some(name), Some(out)) = (after("--crate-name"), after("--out-dir")) else {
        return Ok(command.status()?.code().unwrap_or(1));
    };
    // Probes would break lints, and backtraces need no more than lines.
    command
        .args(settings.linking(after("--target")))
        .args(["--cap-lints=allow", "-Cdebuginfo=line-tables-only"]);
    command.arg("-Cstrip=none");
    let is_ours = std::env::current_dir()? == settings.root;
    if is_ours {
        command.current_dir(&settings.mirror);
    }
    if let (Some(copy), Ok(package)) = (&settings.copy, named_by("CARGO_MANIFEST_DIR"))
        && let Ok(inside) = package.strip_prefix(&settings.root)
    {
        command.env(
            "CARGO_MANIFEST_DIR",
            copy.join(inside).components().as_path(),
        );
    }
    let status = command.status()?;
    if status.success() && is_ours {
        let extra = words
            .iter()
            .find_map(|word| word.to_str()?.strip_prefix("extra-filename="))
            .unwrap_or_default();
        let output = Path::new(out).join(format!("{name}{extra}"));
        depend_on_mirror(&output.with_extension("d"), &settings.mirror, &stamp)?;
        if !words.iter().any(|word| word == "--test")
            && words.windows(2).any(|pair| pair == ["--cfg", "test"])
        {
            fs::write(custom_mark(&output), "")?;
        }
        // A crate outside the workspace that depends on this one looks for the probe here.
        let probe = settings
            .probes
            .join(after("--target").unwrap_or(&settings.host))
            .join(probe::LIBRARY);
        let _ = faultloc_exec::symlink(probe, Path::new(out).join(probe::LIBRARY));
    }
    Ok(status.code().unwrap_or(1))
}

/// Cargo takes the compiler's list of sources for the user's files. This adds their images, and the settings.
fn depend_on_mirror(list: &Path, mirror: &Path, stamp: &Path) -> io::Result<()> {
    let Ok(text) = fs::read_to_string(list) else {
        return Ok(());
    };
    let (rule, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let sources = rule
        .split_once(": ")
        .map_or(String::new(), |(_, sources)| sources.replace("\\ ", "\0"));
    let images = sources
        .split(' ')
        .map(|source| mirror.join(source.replace('\0', " ")))
        .chain([stamp.to_owned()]);
    let added: Vec<String> = images
        .map(|path| path.display().to_string().replace(' ', "\\ "))
        .collect();
    fs::write(list, format!("{rule} {}\n{rest}", added.join(" ")))
}
