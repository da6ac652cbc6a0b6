//! What is particular to Meson, whose build folder holds absolute paths.

use std::sync::Arc;

use faultloc_core::runner::{Error, Result};
use faultloc_harness::{BuildRequest, CommandLine, Workspace, last_lines};

use crate::kind::program_of;

pub fn is_test(words: &[String]) -> bool {
    program_of(words) == "meson" && words.get(1).is_some_and(|word| word == "test")
}

/// Makes a copy's build folder anew, with the user's options. Otherwise it would run the user's own programs.
pub fn set_up_again(
    test: &CommandLine,
    copy: &Arc<Workspace>,
    request: &BuildRequest,
) -> Result<()> {
    let mut words = test.words.iter().skip_while(|word| !word.starts_with("-C"));
    let named = match words.next().map(|option| &option[2..]) {
        Some("") => words.next().map_or(".", String::as_str),
        joined => joined.unwrap_or("."),
    };
    let build = fs_err::canonicalize(test.folder.join(named))?;
    let top = copy.path(copy.top());
    let mut inside = build
        .ancestors()
        .skip(1)
        .take_while(|above| above.starts_with(&top));
    let Some(source) = inside.find(|above| above.join("meson.build").exists()) else {
        return Err(Error::CannotRun(
            "without namespaces, Meson's build folder must lie inside its source. Make one with `meson setup build`".to_owned(),
        ));
    };
    let mut set_up = test.clone();
    set_up.words.truncate(1);
    set_up.folder = source.to_owned();
    let set_up = set_up.args(["setup", "--wipe", &build.to_string_lossy()]);
    let output = set_up.run_in(copy, &request.policy, &request.invocation.cancel)?;
    if output.status.success() {
        return Ok(());
    }
    let why = last_lines(&output.text());
    Err(Error::CannotRun(format!(
        "Meson cannot set up a copy of the project:\n\n{why}"
    )))
}
