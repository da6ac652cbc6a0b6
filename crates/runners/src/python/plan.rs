//! A plan in the probe's terms. A server reads it once, and swaps functions' code by it for each trial.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{MAX_EVENTS, Plan, SAMPLES_PER_SITE, Support};
use faultloc_core::site::{Site, SiteId};
use faultloc_core::{ElementKind, FileId, Program, Test};
use faultloc_instrument::{Table, python};
use serde::Serialize;

pub struct PreparedPlan {
    pub file: PathBuf,
    pub sites: Vec<Site>,
    /// For each mutant.
    pub support: Vec<Support>,
}

/// Files are named by their paths from the project's root.
#[derive(Default, Serialize)]
struct Description<'a> {
    watched: BTreeMap<&'a str, WatchedFile>,
    /// The files that the failing tests execute, all of which get probes for a trace.
    traced: BTreeSet<&'a str>,
    /// For each file of failing tests, the site of the step that starts on each line.
    steps: BTreeMap<&'a str, Vec<(u32, SiteId)>>,
    mutants: Vec<MutantEdit<'a>>,
    /// The texts that the mutants' offsets are in.
    sources: BTreeMap<&'a str, &'a str>,
    max_events: usize,
    samples: usize,
}

#[derive(Serialize)]
struct WatchedFile {
    /// With probes around its conditions and values.
    text: String,
    /// For each function's signature, the site and the name of each parameter.
    arguments: Vec<(SiteId, Vec<(SiteId, String)>)>,
}

#[derive(Serialize)]
struct MutantEdit<'a> {
    file: &'a str,
    /// Where its statement starts.
    line: u32,
    start: usize,
    end: usize,
    text: &'a str,
}

impl PreparedPlan {
    pub fn write(
        plan: &Plan,
        program: &Program,
        failing: &[&Test],
        folder: &Path,
    ) -> io::Result<Self> {
        let mut table = Table::new(program);
        let mut description = Description {
            max_events: MAX_EVENTS,
            samples: SAMPLES_PER_SITE,
            ..Description::default()
        };
        description.add_watched(plan, program, &mut table);
        if !plan.watched.is_empty() {
            description.add_traced(failing, program, &mut table);
        }
        description.add_mutants(plan, program);
        let file = folder.join("plan");
        fs_err::write(&file, serde_json::to_vec(&description)?)?;

        let mut support = Vec::new();
        for mutant in &plan.mutants {
            // What runs at import, a function's defaults included, has run before the fork.
            let element = program.element(mutant.element);
            if element.function.is_none() || element.kind == ElementKind::Head {
                support.push(Support::EditOnly);
            } else {
                support.push(Support::Switched);
            }
        }
        Ok(Self {
            file,
            sites: table.into_sites(),
            support,
        })
    }
}

impl<'a> Description<'a> {
    fn add_watched(&mut self, plan: &Plan, program: &'a Program, table: &mut Table) {
        let functions = plan.watched.iter().map(|&id| program.function(id));
        let files: BTreeSet<FileId> = functions.map(|function| function.file).collect();
        for file in files {
            if let Some(found) = python::watch(program, file, &plan.watched, table) {
                let watched = WatchedFile {
                    text: found.text,
                    arguments: found.arguments,
                };
                self.watched.insert(&program.file(file).path, watched);
            }
        }
    }

    fn add_traced(&mut self, failing: &[&Test], program: &'a Program, table: &mut Table) {
        let mut executed = BTreeSet::new();
        let mut on_stacks = BTreeSet::new();
        for test in failing {
            executed.extend(test.covered.iter().map(|id| program.element(id).file));
            let frames = test.failure.iter().flat_map(|failure| &failure.frames);
            on_stacks.extend(frames.map(|frame| frame.file.as_str()));
        }
        for file in executed {
            self.traced.insert(&program.file(file).path);
        }
        for (id, file) in (0..).zip(&program.files) {
            if file.is_test && on_stacks.contains(file.path.as_str()) {
                let steps = python::steps(program, id, table);
                self.steps.insert(&file.path, steps);
            }
        }
    }

    fn add_mutants(&mut self, plan: &'a Plan, program: &'a Program) {
        for mutant in &plan.mutants {
            let file = program.file(mutant.edit.file);
            let text = file.text.as_deref().unwrap_or_default();
            self.sources.insert(&file.path, text);
            self.mutants.push(MutantEdit {
                file: &file.path,
                line: program.element(mutant.element).line,
                start: mutant.edit.range.start,
                end: mutant.edit.range.end,
                text: &mutant.edit.text,
            });
        }
    }
}
