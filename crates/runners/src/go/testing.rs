//! The standard package `testing` with the probe in it.
//!
//! The probe's files are added, and calls to them are put at places that have been the same since Go 1.18. So every
//! test reports Go's own verdict, whatever library has started it. No call adds a line.

use std::collections::BTreeMap;
use std::path::Path;

use faultloc_core::runner::{Error, Result};
use fs_err as fs;

use super::toolchain::Toolchain;

#[rustfmt::skip]
const PROBE: [(&str, &str); 9] = [
    ("faultloc_config.go", include_str!("../../probes/go/config.go")),
    ("faultloc_events.go", include_str!("../../probes/go/events.go")),
    ("faultloc_failures.go", include_str!("../../probes/go/failures.go")),
    ("faultloc_hooks.go", include_str!("../../probes/go/hooks.go")),
    ("faultloc_measures.go", include_str!("../../probes/go/measures.go")),
    ("faultloc_names.go", include_str!("../../probes/go/names.go")),
    ("faultloc_races.go", include_str!("../../probes/go/races.go")),
    ("faultloc_scopes.go", include_str!("../../probes/go/scopes.go")),
    ("faultloc_start.go", include_str!("../../probes/go/start.go")),
];
const EXIT_HOOK: (&str, &str) = ("faultloc_exit.go", include_str!("../../probes/go/exit.go"));

/// Text that goes into a file of the package.
struct Patch {
    file: &'static str,
    /// Each is looked for after the one before, and the text follows the last.
    anchors: &'static [&'static str],
    text: &'static str,
}

const fn patch(file: &'static str, anchors: &'static [&'static str], text: &'static str) -> Patch {
    Patch {
        file,
        anchors,
        text,
    }
}

#[rustfmt::skip]
const PATCHES: &[Patch] = &[
    patch("testing.go", &["\ntype common struct {"], "probeScope *probeScope"),
    patch("testing.go", &["\nfunc tRunner(t *T, ", "{"], "probeStart(&t.common)"),
    patch("testing.go", &["\nfunc tRunner(", "err := recover()"], "; err = probePanic(&t.common, err)"),
    patch("testing.go", &["\nfunc tRunner(", "if len(t.sub) > 0 {"], "probeWait(&t.common)"),
    patch("testing.go", &["\nfunc (t *T) report() {"], "probeEnd(&t.common)"),
    patch("testing.go", &["\nfunc (t *T) Parallel() {"], "probePause(&t.common); defer probeResume(&t.common)"),
    patch("testing.go", &["\nfunc (c *common) log(s string", "{"], "probeLog(c, s)"),
    patch("testing.go", &["\nfunc (c *common) Fail() {"], "probeFail(c)"),
    patch("testing.go", &["\nfunc (c *common) Error(", "{"], "probeMute(c)"),
    patch("testing.go", &["\nfunc (c *common) Errorf(", "{"], "probeMute(c)"),
    patch("testing.go", &["\nfunc (c *common) Fatal(", "{"], "probeMute(c)"),
    patch("testing.go", &["\nfunc (c *common) Fatalf(", "{"], "probeMute(c)"),
    patch("match.go", &["\nfunc (m *matcher) fullName(c *common, ", "{"],
        "subname = probeWithoutAddresses(subname); defer probeChoose(c, &name, &ok)"),
    patch("fuzz.go", &["\nfunc fRunner(f *F, ", "{"], "probeStart(&f.common)"),
    patch("fuzz.go", &["\nfunc fRunner(", "err := recover()"], "; err = probePanic(&f.common, err)"),
    patch("fuzz.go", &["\nfunc fRunner(", "if len(f.sub) > 0 {"], "probeWait(&f.common)"),
    patch("fuzz.go", &["\nfunc (f *F) report() {"], "probeEnd(&f.common)"),
    patch("run_example.go", &["\nfunc runExample(eg ", "{"], "probeStartExample(eg.Name)"),
    patch("example.go", &[") processRunResult(", "var fail string"],
        "; defer func() { probeEndExample(fail, finished, recovered, timeSpent) }()"),
];

/// The package's new and changed files, by their names.
pub fn with_probe(toolchain: &Toolchain) -> Result<BTreeMap<&'static str, String>> {
    let sources = toolchain.goroot.join("src");
    let mut files = BTreeMap::from(PROBE.map(|(name, text)| (name, text.to_owned())));
    if has_exit_hooks(&sources) {
        files.insert(EXIT_HOOK.0, EXIT_HOOK.1.to_owned());
    }
    for patch in PATCHES {
        let mut text = match files.remove(patch.file) {
            Some(text) => text,
            None => fs::read_to_string(sources.join("testing").join(patch.file))
                .map_err(|error| unknown(toolchain, &error.to_string()))?,
        };
        let mut position = 0;
        for anchor in patch.anchors {
            let missing = || {
                unknown(
                    toolchain,
                    &format!("{} has no `{}`", patch.file, anchor.trim()),
                )
            };
            position += text[position..].find(anchor).ok_or_else(missing)? + anchor.len();
        }
        text.insert_str(position, patch.text);
        files.insert(patch.file, text);
    }
    Ok(files)
}

/// The error for a toolchain whose package has changed too much.
pub fn unknown(toolchain: &Toolchain, why: &str) -> Error {
    Error::CannotRun(format!(
        "faultloc cannot attach to the package `testing` of {}: {why}\n\
         Update faultloc, or choose an earlier Go with GOTOOLCHAIN",
        toolchain.version
    ))
}

fn has_exit_hooks(sources: &Path) -> bool {
    let hooks = fs::read_to_string(sources.join("internal/runtime/exithook/hooks.go"));
    hooks.is_ok_and(|text| text.contains("func Add(h Hook)") && text.contains("RunOnFailure bool"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_that_has_changed_too_much_is_refused_by_name() {
        let goroot = tempfile::tempdir().unwrap();
        fs::create_dir_all(goroot.path().join("src/testing")).unwrap();
        fs::write(
            goroot.path().join("src/testing/testing.go"),
            "package testing\ntype common struct {\n}\n",
        )
        .unwrap();
        let mut toolchain = Toolchain::default();
        toolchain.goroot = goroot.path().to_owned();
        toolchain.version = "go1.99".to_owned();
        let message = with_probe(&toolchain).unwrap_err().to_string();
        assert!(
            message.contains("of go1.99: testing.go has no `func tRunner("),
            "{message}"
        );
    }
}
