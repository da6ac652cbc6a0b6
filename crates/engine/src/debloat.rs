//! The one step of `faultloc debloat` that needs a runner's help: measuring a C program's coverage
//! through the user's own script.

use std::ffi::OsString;
use std::path::Path;

use faultloc_exec::{Scratch, write_script};
use faultloc_reduce::debloat::Coverage;

use faultloc_reduce::session::{Result, Session};

/// Nothing if the script honours neither `CC` nor `CFLAGS`, or removes what the compiler leaves.
pub fn measure_coverage(session: &mut Session) -> Result<Option<Coverage>> {
    let input = session.subject().original.clone();
    let language = |(name, _)| faultloc_syntax::languages::of(name).map(|language| language.name());
    if !input
        .files()
        .filter_map(language)
        .any(|name| name == "C" || name == "C++")
    {
        return Ok(None);
    }
    let (scratch, mut variables) = (Scratch::new()?, Vec::new());
    for (name, usual, flags) in [("CC", "cc", "CFLAGS"), ("CXX", "c++", "CXXFLAGS")] {
        let (wrapper, own) = (
            scratch.path().join(usual),
            std::env::var(name).unwrap_or(usual.to_owned()),
        );
        write_script(&wrapper, &format!("exec {own} --coverage \"$@\""))?;
        let mut more = std::env::var_os(flags).unwrap_or_default();
        more.push(" --coverage");
        variables.extend([(name, OsString::from(wrapper)), (flags, more)]);
    }
    let read = session
        .call_with(&variables)?
        .map(|call| faultloc_runners::gcov::read(call.scratch.path()));
    let lines = read
        .transpose()
        .inspect_err(|error| session.note(&error.to_string()))
        .ok()
        .flatten();
    let lines = lines.unwrap_or_default();
    let of_file = |name: &str| {
        lines
            .0
            .iter()
            .find(|(path, _)| path.ends_with(Path::new(name)))
            .map(|(_, lines)| lines)
    };
    let coverage = Coverage::new(&input, |name, line| of_file(name)?.get(&line).copied());
    if coverage.is_empty() {
        session.note(
            "The test left no coverage, so this takes more calls. It helps if the test builds with $CC and $CFLAGS.",
        );
    }
    Ok(Some(coverage).filter(|coverage| !coverage.is_empty()))
}
