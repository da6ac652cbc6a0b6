//! Confinement on macOS, through `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use super::{Confinement, Network};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

pub fn check(_network: Network) -> Result<(), String> {
    if Path::new(PROGRAM).exists() {
        Ok(())
    } else {
        Err(format!("this system lacks {PROGRAM}"))
    }
}

pub fn apply(confinement: &Confinement, command: Command) -> io::Result<Command> {
    let mut profile =
        String::from("(version 1)(allow default)(deny file-write*)(deny network* (remote tcp))");
    let mut wrapped = Command::new(PROGRAM);
    // Paths go in as parameters, so that none is read as part of the profile.
    for (number, folder) in confinement.writable.iter().enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"W{number}\")))");
        let mut parameter = OsString::from(format!("W{number}="));
        parameter.push(folder);
        wrapped.arg("-D").arg(parameter);
    }
    wrapped.args(["-p", &profile]);
    wrapped.arg(command.get_program()).args(command.get_args());
    Ok(wrapped)
}
