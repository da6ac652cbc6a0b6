//! Compiles the probe, once for each compiler and target.

use std::fs;
use std::path::Path;
use std::process::Command;

use faultloc_core::runner::{Error, Result};
use faultloc_exec::{Cache, Scratch, write_atomically};

use crate::tool::ask;

pub const CRATE: &str = "__faultloc";
pub const LIBRARY: &str = "lib__faultloc.rlib";

const SOURCES: [(&str, &str); 4] = [
    ("probe.rs", include_str!("../../probes/rust/probe.rs")),
    ("layout.rs", include_str!("../../probes/rust/layout.rs")),
    ("tape.rs", include_str!("../../probes/rust/tape.rs")),
    ("values.rs", include_str!("../../probes/rust/values.rs")),
];

/// What a compiled probe depends on, given what `rustc -vV` prints.
pub fn identity(compiler: &str) -> String {
    SOURCES
        .iter()
        .fold(compiler.to_owned(), |text, (_, source)| text + source)
}

/// Puts the library for `target` in `folder`, unless it is there.
pub fn provide(
    rustc: impl Fn() -> Command,
    compiler: &str,
    target: &str,
    folder: &Path,
) -> Result<()> {
    if folder.join(LIBRARY).exists() {
        return Ok(());
    }
    let shared = Cache::open("probe", (identity(compiler) + target).as_bytes())?;
    let kept = shared.path().join(LIBRARY);
    if !kept.exists() {
        write_atomically(&kept, &compile(rustc, target)?)?;
    }
    fs::create_dir_all(folder)?;
    Ok(write_atomically(&folder.join(LIBRARY), &fs::read(kept)?)?)
}

fn compile(rustc: impl Fn() -> Command, target: &str) -> Result<Vec<u8>> {
    let scratch = Scratch::new()?;
    for (name, source) in SOURCES {
        fs::write(scratch.path().join(name), source)?;
    }
    let attempt = |const_probes: bool| {
        let mut command = rustc();
        command
            .arg(scratch.path().join(SOURCES[0].0))
            .arg("--out-dir")
            .arg(scratch.path());
        command.arg(format!(
            "--remap-path-prefix={}=/faultloc",
            scratch.path().display()
        ));
        command.args([
            "--edition=2021",
            "--crate-type=rlib",
            "--crate-name",
            CRATE,
            "--target",
            target,
        ]);
        command.args(["-Copt-level=2", "--cap-lints=allow"]);
        if const_probes {
            // This opens one intrinsic to the probe alone. The project is compiled as its toolchain would.
            command
                .args(["--cfg", "const_probes"])
                .env("RUSTC_BOOTSTRAP", CRATE);
        }
        ask(
            command,
            "this compiler cannot build faultloc's probe, which needs Rust 1.82 or later",
        )
    };
    match attempt(true) {
        Err(Error::CannotRun(_)) => attempt(false)?,
        other => other?,
    };
    Ok(fs::read(scratch.path().join(LIBRARY))?)
}
