//! Confinement on macOS, through `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use super::{Confinement, DEVICES, Namespaces};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// A profile cannot tell a test's own port from another program's, so it allows neither.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(deny network-outbound)
(deny signal)
(allow signal (target same-sandbox))
(deny ipc-sysv*)
(deny ipc-posix-shm-write*)
(deny appleevent-send)
(deny job-creation)
(deny user-preference-write)
(allow file-write-data (regex #"^/dev/(fd/|ttys)"))
"#;

/// Becomes the command, and so returns only an error: the outer one says why it cannot be confined.
pub fn run(
    confinement: &Confinement,
    _namespaces: Namespaces,
    command: Command,
) -> io::Result<io::Result<ExitStatus>> {
    if !Path::new(PROGRAM).exists() {
        return Err(io::Error::other(format!("this system lacks {PROGRAM}")));
    }
    let mut profile = PROFILE.to_owned();
    for device in DEVICES {
        profile += &format!("(allow file-write-data (literal \"{device}\"))\n");
    }
    let mut wrapped = Command::new(PROGRAM);
    // Paths go in as parameters, so that none is read as part of the profile.
    for (number, folder) in confinement.writable.iter().enumerate() {
        profile +=
            &format!("(allow file-write* network-outbound (subpath (param \"W{number}\")))\n");
        wrapped
            .arg("-D")
            .arg(assignment(format!("W{number}"), folder));
    }
    wrapped.args(["-p", &profile]);

    // The system takes these variables away from its own programs, so `env` gives them back.
    wrapped.arg("/usr/bin/env");
    for (name, value) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"DYLD_") {
            wrapped.arg(assignment(name, value));
        }
    }
    wrapped.arg(command.get_program()).args(command.get_args());
    if let Some(folder) = command.get_current_dir() {
        wrapped.current_dir(folder);
    }
    Ok(Err(wrapped.exec()))
}

fn assignment(name: impl Into<OsString>, value: impl Into<OsString>) -> OsString {
    [name.into(), value.into()].join("=".as_ref())
}
