//! Puts the probe and the frameworks' listeners into source files.
//!
//! Each is included by its absolute path, so it reaches the compiler whatever a project does to its flags.

use std::io;
use std::path::{Path, PathBuf};

use faultloc_core::Program;
use faultloc_core::runner::Version;
use faultloc_harness::{Emitter, ProbeCalls};
use faultloc_instrument::{FILE_NUMBERS, file_numbers};
use fs_err as fs;

use super::frameworks::{self, TestFramework};

const HEADERS: [(&str, &str); 4] = [
    ("probe.h", include_str!("../../probes/c/probe.h")),
    ("system.h", include_str!("../../probes/c/system.h")),
    ("backtrace.h", include_str!("../../probes/c/backtrace.h")),
    ("listener.h", include_str!("../../probes/c/listener.h")),
];
/// The name of the table of files, in a job's folder.
pub const TABLE_FILE: &str = "files";
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The folder that holds the headers. Its path stays the same between runs, as cached objects need.
pub struct Probes {
    pub folder: PathBuf,
}

/// A file of tests, by its path from the root, that gets its framework's listener.
pub struct Listener {
    pub file: String,
    pub framework: &'static dyn TestFramework,
}

pub fn emitter() -> Emitter {
    Emitter::Braces(ProbeCalls {
        hit: "FAULTLOC_HIT({file}, {statement})".to_owned(),
        is_chosen: "FAULTLOC_CHOSEN($)".to_owned(),
        before_condition: "((".to_owned(),
        after_condition: ") ? !FAULTLOC_IS_FLIPPED($, 1) : FAULTLOC_IS_FLIPPED($, 0))".to_owned(),
        ..ProbeCalls::default()
    })
}

/// The table from which the probe learns the first site of each file, by the file's number.
pub fn table_of_files(program: &Program) -> Vec<u8> {
    let mut table = vec![[0; 4]; FILE_NUMBERS];
    for (file, number) in (0..).zip(file_numbers(program)) {
        table[number] = program.elements_of(file).start.to_ne_bytes();
    }
    table.into_flattened()
}

impl Probes {
    pub fn install(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let listeners = frameworks::ALL.iter().map(|framework| framework.listener());
        for (name, text) in HEADERS.into_iter().chain(listeners) {
            fs::write(folder.join(name), text)?;
        }
        Ok(Self { folder })
    }

    /// The rewritten files, each after the probe's header. Their lines keep their numbers.
    pub fn included_in(&self, probed: &Version) -> Version {
        let prologue = format!("{}\n#line 1\n", self.include("probe.h"));
        let mut files = probed.clone();
        for text in files.values_mut().flatten() {
            let start = if text.starts_with(BYTE_ORDER_MARK) {
                BYTE_ORDER_MARK.len()
            } else {
                0
            };
            text.splice(start..start, prologue.bytes());
        }
        files
    }

    /// Appends each listener to its file, whose text is that in `files` or else the user's.
    pub fn add_listeners(&self, listeners: &[Listener], files: &mut Version, root: &Path) {
        for Listener { file, framework } in listeners {
            let users = || std::fs::read(root.join(file)).ok();
            if let Some(text) = files.entry(file.clone()).or_insert_with(users) {
                let (header, _) = framework.listener();
                text.extend(format!("\n\n{}\n", self.include(header)).bytes());
            }
        }
    }

    /// Whether a compiler's errors point into a listener.
    pub fn is_listener_named_in(&self, errors: &str) -> bool {
        frameworks::ALL.iter().any(|framework| {
            let (header, _) = framework.listener();
            errors.contains(&format!("{}:", self.folder.join(header).display()))
        })
    }

    fn include(&self, header: &str) -> String {
        format!("#include \"{}\"", self.folder.join(header).display())
    }
}

/// Of the sources of one program, the file of tests that is best to compile again with a listener.
pub fn choose_listener(sources: &[&str], root: &Path) -> Option<Listener> {
    let mut candidates = Vec::new();
    for file in sources {
        let text = std::fs::read(root.join(file)).unwrap_or_default();
        if let Some(framework) = frameworks::of_source(&text) {
            // The preprocessor may leave all of such a file out, with its framework's header.
            let is_conditional = memchr::memmem::find(&text, b"#if").is_some();
            let file = (*file).to_owned();
            candidates.push(((is_conditional, text.len()), Listener { file, framework }));
        }
    }
    let (_, best) = candidates.into_iter().min_by_key(|(cost, _)| *cost)?;
    Some(best)
}
