//! Other kinds of Linux system, made by denying this one's features to a command as a container or an old kernel would.

use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

#[derive(Clone, Copy, Debug)]
pub enum Feature {
    Namespaces,
    Landlock,
    /// Linux 5.12's way of making all mounts read-only.
    MountAttributes,
    Seccomp,
}

/// The command and all that it starts must do without these.
pub fn deny<'a>(command: &'a mut Command, features: &[Feature]) -> &'a mut Command {
    let call_of = |feature: &Feature| match feature {
        Feature::Namespaces => libc::SYS_unshare,
        Feature::Landlock => libc::SYS_landlock_create_ruleset,
        Feature::MountAttributes => libc::SYS_mount_setattr,
        Feature::Seccomp => libc::SYS_seccomp,
    };
    let calls = features.iter().map(|feature| (call_of(feature), vec![]));
    let missing = SeccompAction::Errno(libc::ENOSYS as u32);
    let processor = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(calls.collect(), SeccompAction::Allow, missing, processor);
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    let apply = move || seccompiler::apply_filter(&program).map_err(std::io::Error::other);
    // SAFETY: applying a filter makes two system calls, and allocates only if they fail.
    unsafe { command.pre_exec(apply) }
}
