//! One back end for each kind of test command, with the probe that it loads into the tests' process.

mod cargo;
pub mod each;
pub mod gcov;
mod go;
mod jvm;
mod kind;
mod native;
mod node;
mod python;

pub use faultloc_harness::Invocation;
pub use kind::{Framework, Kind};
pub use native::WholeCommand;

/// The kinds of command that we know. The first that recognizes a command runs it.
pub static KINDS: &[&dyn Kind] = &[
    &cargo::Cargo,
    &go::GoTest,
    &jvm::Jvm,
    &node::Node,
    &native::CMakeTests,
    &python::PythonTests,
    &native::WholeCommand,
];

/// Call this first in `main`. Build tools start this program in place of a compiler or a test, and
/// then the call does not return.
pub fn stand_in() {
    cargo::stand_in();
    go::stand_in();
    native::stand_in();
    faultloc_harness::stand_in();
    faultloc_sandbox::stand_in();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manuals_table_of_capabilities_is_the_codes() {
        let answer = |has: bool| if has { "Yes" } else { "No" };
        let mut table = String::from("| --- | --- | --- | --- | --- |\n");
        for kind in KINDS {
            let trials = answer(kind.capabilities().trials);
            let values = answer(kind.capabilities().values);
            let mut languages = kind.languages().iter();
            let tests = answer(languages.any(|language| language.dialect().is_some()));
            for Framework { name, oldest } in kind.frameworks() {
                table += &format!("| {name} | {oldest} | {trials} | {values} | {tests} |\n");
            }
        }
        let manual = include_str!("../../../docs/runners.md");
        assert!(manual.contains(&format!("{table}\n")), "{table}");
    }
}
