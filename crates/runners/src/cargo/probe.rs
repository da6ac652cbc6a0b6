//! Compiles the probe, once for each compiler and target.

use std::path::Path;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cache, Cancel, Scratch, write_atomically};
use faultloc_harness::CommandLine;
use fs_err as fs;

pub const CRATE: &str = "__faultloc";
pub const LIBRARY: &str = "lib__faultloc.rlib";

macro_rules! sources {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../probes/rust/", $name)))),*]
    };
}

/// The crate's root comes first.
const SOURCES: &[(&str, &str)] = sources![
    "probe.rs",
    "config.rs",
    "ending.rs",
    "line.rs",
    "ring.rs",
    "session.rs",
    "system.rs",
    "values.rs"
];

/// The project's compiler.
pub struct Compiler {
    pub command: CommandLine,
    /// What `rustc -vV` prints.
    description: String,
}

impl Compiler {
    pub fn new(command: CommandLine, cancel: &Cancel) -> Result<Self> {
        let question = command.clone().arg("-vV");
        Ok(Self {
            description: question.ask("the Rust compiler does not start", cancel)?,
            command,
        })
    }

    pub fn host(&self) -> &str {
        self.field("host: ")
    }

    /// The middle number of its release.
    pub fn minor_version(&self) -> Option<u32> {
        self.field("release: ").split('.').nth(1)?.parse().ok()
    }

    fn field(&self, label: &str) -> &str {
        let mut lines = self.description.lines();
        lines
            .find_map(|line| line.strip_prefix(label))
            .unwrap_or("")
    }

    /// All that a compiled probe depends on, but its target.
    pub fn probe_identity(&self) -> String {
        let sources: String = SOURCES.iter().map(|(_, source)| *source).collect();
        sources + &self.description
    }

    /// Puts the library for `target` in `folder`, unless it is there.
    pub fn provide_probe(&self, target: &str, folder: &Path, cancel: &Cancel) -> Result<()> {
        if folder.join(LIBRARY).exists() {
            return Ok(());
        }
        let shared = Cache::open("probe", (self.probe_identity() + target).as_bytes())?;
        let kept = shared.path().join(LIBRARY);
        if !kept.exists() {
            write_atomically(&kept, &self.compile_probe(target, cancel)?)?;
        }
        fs::create_dir_all(folder)?;
        Ok(write_atomically(&folder.join(LIBRARY), &fs::read(kept)?)?)
    }

    fn compile_probe(&self, target: &str, cancel: &Cancel) -> Result<Vec<u8>> {
        let scratch = Scratch::new()?;
        for (name, source) in SOURCES {
            fs::write(scratch.path().join(name), source)?;
        }
        let folder = scratch.path().display();
        let plain = self.command.clone().args([
            format!("{folder}/{}", SOURCES[0].0),
            format!("--out-dir={folder}"),
            format!("--remap-path-prefix={folder}=/faultloc"),
            format!("--crate-name={CRATE}"),
            format!("--target={target}"),
        ]);
        let plain = plain.args([
            "--edition=2021",
            "--crate-type=rlib",
            "-Copt-level=2",
            "--cap-lints=allow",
        ]);
        // This opens one intrinsic to the probe alone. The project is compiled as its toolchain would.
        let full = plain.clone().args(["--cfg", "const_probes"]);
        let full = full.env("RUSTC_BOOTSTRAP", CRATE);
        let failure = format!(
            "cannot build faultloc's probe for {target}. It needs Rust 1.82 or later, and the standard library"
        );
        match full.ask(&failure, cancel) {
            Err(Error::CannotRun(_)) => plain.ask(&failure, cancel)?,
            other => other?,
        };
        Ok(fs::read(scratch.path().join(LIBRARY))?)
    }
}
