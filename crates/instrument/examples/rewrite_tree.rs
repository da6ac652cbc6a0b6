//! Tries the rewriter on a real project. It changes the project's files, so give it a throwaway copy.
//!
//!     cargo run -p faultloc-instrument --example rewrite_tree -- FOLDER MUTANTS BUILD TEST FILE...
//!
//! Every statement of the files gets a probe that does nothing, every condition is watched, and up to
//! MUTANTS mutants of each statement get switches. BUILD is a shell command that is repeated until
//! the compiler accepts what is left, and TEST is then run once. Give Java's BUILD the file
//! `idleprobe/Idle.java`, and Cargo the option `--message-format=json`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;

use anyhow::{Result, bail};
use faultloc_core::runner::Support;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, mutants, build, test, files @ ..] = &arguments[..] else {
        bail!("usage: rewrite_tree FOLDER MUTANTS BUILD TEST FILE...");
    };
    let root = fs_err::canonicalize(folder)?;
    let paths: Vec<&str> = files.iter().map(String::as_str).collect();
    let program = support::read_program(&root, &paths)?;
    let plan = support::full_plan(&program, mutants.parse()?);
    let support::Built { rewriting, builds } = support::build(&root, &program, &plan, build)?;
    let output = support::shell(&root, test)?;
    std::io::stdout().write_all(&[output.stdout, output.stderr].concat())?;

    let unprobed = rewriting.unprobed();
    for element in &unprobed {
        eprintln!("no probe: {}", program.place(*element));
    }
    let statements = rewriting.probed().len() + unprobed.len();
    let count = |support| {
        (0..plan.mutants.len())
            .filter(|mutant| rewriting.support(*mutant) == support)
            .count()
    };
    eprintln!("statements: {statements}");
    eprintln!("without a probe: {}", unprobed.len());
    eprintln!(
        "top-level declarations: {}",
        program.elements.len() - statements
    );
    eprintln!(
        "mutants: {} switched, {} need a build, {} rejected",
        count(Support::Switched),
        count(Support::EditOnly),
        count(Support::Rejected)
    );
    eprintln!("builds: {builds}");
    eprintln!("tests: {}", output.status);
    Ok(())
}
