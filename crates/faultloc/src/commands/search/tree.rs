//! The source files below the current folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use faultloc_core::{Warning, WarningKind};
use faultloc_engine::Cancel;
use faultloc_engine::selection::{Selection, read_source};
use faultloc_search::sources;

use crate::outcome::Status;

pub struct Tree {
    pub paths: Vec<String>,
    /// The user chose the files, so none is left out for being a tool's output.
    is_chosen: bool,
    unwalked: Vec<Warning>,
    /// By file, since one may be read more than once and by any thread.
    unread: Mutex<BTreeMap<usize, Warning>>,
}

impl Tree {
    pub fn walk(here: &Path, selection: &Selection, cancel: &Cancel) -> anyhow::Result<Self> {
        let ((mut paths, unwalked), is_chosen) =
            (selection.walk(here, cancel), selection.is_chosen());
        paths.retain(|path| {
            sources::is_source(path)
                && selection.wants(path)
                && (is_chosen || !sources::is_foreign(path))
        });
        if paths.is_empty() {
            let advice = "run faultloc in the project's folder or name it with -C, and check --include and --exclude";
            return Err(Status::Nothing("no-sources")
                .because(format!("There is no source file to search; {advice}.")));
        }
        Ok(Self {
            paths,
            is_chosen,
            unwalked,
            unread: Mutex::default(),
        })
    }

    pub fn read(&self, file: usize) -> Option<String> {
        let path = &self.paths[file];
        let warn = |error| {
            let warning = Warning::new(
                WarningKind::UnreadableFile,
                format!("{path} is left out: {error}"),
            );
            self.unread
                .lock()
                .expect("a panic ends the search")
                .insert(file, warning)
        };
        let text = read_source(Path::new(path)).map_err(warn).ok()?;
        (self.is_chosen || !sources::is_machine_made(&text)).then_some(text)
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let unread = self.unread.lock().expect("a panic ends the search");
        self.unwalked
            .iter()
            .chain(unread.values())
            .cloned()
            .collect()
    }
}
