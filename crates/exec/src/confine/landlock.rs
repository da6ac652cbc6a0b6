//! Confinement on Linux. Landlock binds a thread and all that it starts, so a throwaway thread starts the child.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

pub fn check(writable: &[PathBuf]) -> Result<(), String> {
    ruleset(writable)
        .map(drop)
        .map_err(|_| "this kernel lacks Landlock with network rules (Linux 6.7)".to_owned())
}

pub fn start(
    writable: &[PathBuf],
    command: Command,
    spawn: impl FnOnce(Command) -> io::Result<Child> + Send,
) -> io::Result<Child> {
    let confined = || {
        ruleset(writable)
            .and_then(RulesetCreated::restrict_self)
            .map_err(io::Error::other)?;
        spawn(command)
    };
    std::thread::scope(|scope| {
        scope
            .spawn(confined)
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn ruleset(writable: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
    let writing = AccessFs::from_write(ABI::V4);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(writing)?
        .handle_access(AccessNet::from_all(ABI::V4))?
        // Newer kernels can also keep signals from reaching outside.
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable, writing))
}
