//! Starting the engine's sessions on the user's test command.

use faultloc_engine::{AnyCommand, Variables};

use crate::options::Common;
use crate::progress::Progress;

pub fn on_any_command<'a>(
    progress: &'a Progress,
    common: &'a Common,
) -> anyhow::Result<AnyCommand<'a>> {
    Ok(AnyCommand {
        events: progress,
        cancel: common.cancel_on_signals()?,
        set_environment: &set_environment,
    })
}

fn set_environment(variables: &Variables) {
    // SAFETY: this is called between sessions. Our other threads then only wait, draw the progress line or read a
    // child's output, and use the environment only through the standard library, which locks it.
    unsafe {
        for (name, _) in std::env::vars_os() {
            if !variables.contains_key(&name) {
                std::env::remove_var(name);
            }
        }
        for (name, value) in variables.iter().filter(|(name, _)| !name.is_empty()) {
            std::env::set_var(name, value);
        }
    }
}
