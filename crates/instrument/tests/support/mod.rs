//! Rewrites a folder in place until it builds, with probes that do nothing.
//! The tests and the example `rewrite_tree` share it.

#![allow(dead_code, reason = "each user takes only a part")]

mod diagnostics;
mod idle_probe;

use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Result, bail};
use faultloc_core::mutant::{Edit, Mutant};
use faultloc_core::runner::Plan;
use faultloc_core::{FileId, Program, SourceFile};
use faultloc_instrument::{Emitter, Request, Rewriting};
use faultloc_syntax::mutate::{Optionals, changes};
use faultloc_syntax::{Outline, Parts};

/// A rewriting that the compiler has accepted.
pub struct Built {
    pub rewriting: Rewriting,
    pub builds: usize,
}

/// The program of some files, each a path and its bytes. None of them is test code.
pub fn program(files: &[(&str, &[u8])]) -> Program {
    let described = |(path, bytes): &(&str, &[u8])| SourceFile {
        path: path.to_string(),
        text: Some(
            String::from_utf8_lossy(bytes)
                .trim_start_matches('\u{feff}')
                .to_owned(),
        ),
        is_test: false,
    };
    faultloc_syntax::program(files.iter().map(described).collect()).0
}

pub fn read_program(root: &Path, paths: &[&str]) -> Result<Program> {
    let contents = paths
        .iter()
        .map(|path| fs_err::read(root.join(path)))
        .collect::<Result<Vec<_>, _>>()?;
    let files: Vec<_> = paths
        .iter()
        .copied()
        .zip(contents.iter().map(Vec::as_slice))
        .collect();
    Ok(program(&files))
}

/// Watches every function, and takes up to `limit` mutants of each statement, of varying sorts.
pub fn full_plan(program: &Program, limit: usize) -> Plan {
    let mut plan = Plan {
        watched: (0..program.functions.len() as u32).collect(),
        ..Plan::default()
    };
    for (file, described) in (0..).zip(&program.files) {
        let Some(source) = faultloc_syntax::parse(described) else {
            continue;
        };
        let outline = Outline::of(&source, false);
        for (position, element) in program.elements_of(file).enumerate() {
            let parts = Parts::of(&source, &outline, position);
            let mut all = parts
                .map(|parts| changes(parts, &Optionals::new()))
                .unwrap_or_default();
            let count = all.len().max(1);
            all.rotate_left(position % count);
            for change in all
                .into_iter()
                .step_by(count.div_ceil(limit.max(1)))
                .take(limit)
            {
                let edit = Edit {
                    file,
                    range: change.range,
                    text: change.text,
                };
                plan.mutants.push(Mutant {
                    element,
                    operator: change.operator,
                    edit,
                });
            }
        }
    }
    plan
}

/// With calls to the idle probe, and the real bytes that `original` gives.
pub fn rewrite(
    program: &Program,
    plan: &Plan,
    original: &(dyn Fn(&str) -> Option<Vec<u8>> + Sync),
) -> Rewriting {
    rewrite_in_module(program, plan, original, "sample")
}

fn rewrite_in_module(
    program: &Program,
    plan: &Plan,
    original: &(dyn Fn(&str) -> Option<Vec<u8>> + Sync),
    go_module: &str,
) -> Rewriting {
    let emitter = |file: FileId| -> Option<Emitter> {
        idle_probe::emitter(&program.file(file).path, go_module)
    };
    Rewriting::new(&Request {
        program,
        plan,
        stepped: &[],
        emitter: &emitter,
        original,
    })
}

/// Rewrites the program's files under `root`, and withdraws pieces until the shell command `build` succeeds.
pub fn build(root: &Path, program: &Program, plan: &Plan, build: &str) -> Result<Built> {
    let mut originals = Vec::new();
    for file in &program.files {
        originals.push(fs_err::read(root.join(&file.path))?);
    }
    let original = |path: &str| Some(originals[program.file_named(path)? as usize].clone());
    let mut rewriting = rewrite_in_module(program, plan, &original, &idle_probe::go_module(root));
    idle_probe::install(root, program)?;
    let mut builds = 0;
    loop {
        let mut contents = originals.clone();
        for (path, bytes) in rewriting.files(program) {
            if let Some(file) = program.file_named(&path) {
                contents[file as usize] = bytes;
            }
        }
        for (file, bytes) in program.files.iter().zip(contents) {
            // A file that keeps its time is not compiled again.
            if fs_err::read(root.join(&file.path))? != bytes {
                fs_err::write(root.join(&file.path), bytes)?;
            }
        }
        builds += 1;
        let output = shell(root, build)?;
        if output.status.success() {
            return Ok(Built { rewriting, builds });
        }
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        fs_err::write(
            root.join(idle_probe::FOLDER)
                .join(format!("build-{builds}.log")),
            &text,
        )?;
        if !rewriting.withdraw(program, &diagnostics::parse(&text, program)) {
            bail!("build {builds} fails, and there is nothing to withdraw:\n{text}");
        }
    }
}

/// Runs a command in a folder. Once the idle probe is there, the compilers find it.
pub fn shell(root: &Path, command: &str) -> Result<Output> {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).current_dir(root);
    idle_probe::announce(root, &mut shell);
    Ok(shell.output()?)
}
