//! The listener that lets all the tests of a GoogleTest program run in one process.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use faultloc_core::Program;
use faultloc_core::runner::Version;
use regex::bytes::Regex;

const HEADER: &str = "faultloc_listener.h";

pub fn equip(program: &Program, root: &Path, texts: &mut Version) {
    static TEST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*(TYPED_)?TEST(_[FP])?\(").expect("it is valid"));
    let closing = format!("\n\n#if __has_include(<{HEADER}>)\n#include <{HEADER}>\n#endif\n");
    // A header could be included inside a namespace.
    let is_unit = |path: &str| {
        [".cc", ".cpp", ".cxx"]
            .iter()
            .any(|end| path.ends_with(end))
    };
    for file in program
        .files
        .iter()
        .filter(|file| file.is_test && is_unit(&file.path))
    {
        let text = texts
            .get(&file.path)
            .cloned()
            .unwrap_or_else(|| fs::read(root.join(&file.path)).ok());
        if let Some(text) = text.filter(|text| TEST.is_match(text)) {
            texts.insert(
                file.path.clone(),
                Some([&text, closing.as_bytes()].concat()),
            );
        }
    }
    let header = include_str!("../../probes/c/faultloc_listener.h");
    texts.insert(format!(".faultloc-probe/{HEADER}"), Some(header.into()));
}

/// A shared library may have a probe of its own, which the listener cannot tell that another test has started.
pub fn reaches_every_probe(folders: &[&Path]) -> bool {
    let mut files = folders.iter().flat_map(|it| {
        ignore::WalkBuilder::new(it)
            .standard_filters(false)
            .build()
            .flatten()
    });
    !files.any(|file| {
        file.path()
            .extension()
            .is_some_and(|it| it == "so" || it == "dylib")
    })
}
