//! Confinement on macOS, through `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

pub fn check(_writable: &[PathBuf]) -> Result<(), String> {
    if Path::new(PROGRAM).exists() {
        Ok(())
    } else {
        Err(format!("this system lacks {PROGRAM}"))
    }
}

pub fn start(
    writable: &[PathBuf],
    command: Command,
    spawn: impl FnOnce(Command) -> io::Result<Child> + Send,
) -> io::Result<Child> {
    let mut profile =
        String::from("(version 1)(allow default)(deny file-write*)(deny network* (remote tcp))");
    let mut wrapped = Command::new(PROGRAM);
    // Paths go in as parameters, so that none is read as part of the profile.
    for (number, folder) in writable.iter().enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"W{number}\")))");
        let mut parameter = OsString::from(format!("W{number}="));
        parameter.push(folder);
        wrapped.arg("-D").arg(parameter);
    }
    wrapped
        .args(["-p", &profile])
        .arg(command.get_program())
        .args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        wrapped.current_dir(folder);
    }
    spawn(wrapped)
}
