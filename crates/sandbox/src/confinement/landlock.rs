//! Confinement on Linux, where Landlock binds a process and all that it starts.

use std::io;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::{Confinement, Network};

/// The first version that also keeps a file from being truncated.
const FILE_RULES: ABI = ABI::V3;

pub fn check(network: Network) -> Result<(), String> {
    let missing = match network {
        Network::Private => "this kernel lacks Landlock (Linux 6.2)",
        Network::Shared => "this kernel lacks Landlock with network rules (Linux 6.7)",
    };
    ruleset(network).map(drop).map_err(|_| missing.to_owned())
}

pub fn apply(confinement: &Confinement, command: Command) -> io::Result<Command> {
    let rules = path_beneath_rules(&confinement.writable, AccessFs::from_write(FILE_RULES));
    ruleset(confinement.network)
        .and_then(|ruleset| ruleset.add_rules(rules))
        .and_then(RulesetCreated::restrict_self)
        .map_err(io::Error::other)?;
    Ok(command)
}

fn ruleset(network: Network) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(FILE_RULES))?;
    if network == Network::Shared {
        ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?;
    }
    // Newer kernels can also keep signals from reaching outside.
    ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()
}
