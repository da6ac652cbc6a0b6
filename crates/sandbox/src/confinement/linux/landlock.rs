//! Landlock, with which the kernel itself refuses writes, signals and Unix sockets outside.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};

use crate::confinement::{Confinement, DEVICES, Namespaces};

/// The first version that also keeps a file from being truncated.
const FILE_RULES: ABI = ABI::V3;

/// What this kernel's Landlock can guard.
pub struct Support {
    pub files: bool,
    pub signals: bool,
    pub unix_sockets: bool,
}

impl Support {
    pub fn find() -> Self {
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let writes = AccessFs::from_write(FILE_RULES);
        Self {
            files: strict().handle_access(writes).is_ok(),
            signals: strict().scope(Scope::Signal).is_ok(),
            unix_sockets: strict().handle_access(AccessFs::ResolveUnix).is_ok(),
        }
    }
}

/// Takes on all that the kernel supports. The first versions would refuse ordinary renames, so they are not used.
pub fn restrict_thread(confinement: &Confinement, namespaces: Namespaces) -> io::Result<()> {
    if !Support::find().files {
        return Ok(());
    }
    let mut writable = confinement.writable.clone();
    writable.extend(DEVICES.map(PathBuf::from));
    if namespaces != Namespaces::ForEverything {
        // Landlock cannot tell a program's own entries there from others'. The monitor does.
        writable.extend_from_slice(&confinement.shared.temporary);
        writable.extend_from_slice(&confinement.shared.caches);
    }
    restrict_to(&writable).map_err(io::Error::other)
}

fn restrict_to(writable: &[PathBuf]) -> Result<(), RulesetError> {
    let access = AccessFs::from_write(FILE_RULES) | AccessFs::ResolveUnix;
    Ruleset::default()
        .handle_access(access)?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(writable, access))?
        .restrict_self()?;
    Ok(())
}
