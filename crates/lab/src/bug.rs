//! A run with known faulty lines, cut down to what rankers are scored on.

use std::collections::{BTreeMap, BTreeSet};

use faultloc_core::evidence::Kind;
use faultloc_core::features::Table;
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::Tables;
use faultloc_core::{ElementId, Program, Run};

use crate::rank::Placement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Line,
    Function,
    File,
}

#[derive(Debug, Default)]
pub struct Bug {
    pub name: String,
    pub project: String,
    /// How many statements, functions or files the program has, ranked or not.
    pub size: usize,
    /// How many of those are faulty.
    pub faults: usize,
    /// The faulty lines, as `FILE:LINE`, that no failing test executed.
    pub unexecuted: Vec<String>,
    /// The faulty lines that are no statement of the run.
    pub unknown: Vec<String>,
    /// The kinds of evidence that its run did not collect.
    pub lacks: Vec<Kind>,
    tables: Tables,
    entries: Vec<Entry>,
}

/// A statement, function or file that a failing test executed. It takes the best score of its rows.
#[derive(Debug, Default)]
pub struct Entry {
    pub rows: Vec<usize>,
    pub is_faulty: bool,
}

impl Bug {
    /// A bug that every ranker misses.
    pub fn unread(name: &str, project: &str) -> Self {
        Self {
            name: name.to_owned(),
            project: project.to_owned(),
            ..Self::default()
        }
    }

    /// It can be ranked by the counts and the `features`.
    pub fn new(
        name: &str,
        project: &str,
        run: &Run,
        faults: &[(&str, u32)],
        level: Level,
        features: &[usize],
    ) -> Self {
        let program = &run.program;
        let mut bug = Self {
            tables: Tables::new(run, features),
            ..Self::unread(name, project)
        };
        bug.lacks = Kind::ALL
            .into_iter()
            .filter(|&kind| !run.evidence.has(kind))
            .collect();
        let suspects = &bug.tables.all.elements;
        bug.size = match level {
            Level::Line => program.elements.len(),
            Level::Function => program.functions.len(),
            Level::File => program.elements.chunk_by(|a, b| a.file == b.file).count(),
        };

        let mut faulty = BTreeSet::new();
        for &(path, line) in faults {
            let file = program.file_named(path);
            let elements = file.map_or(Vec::new(), |file| program.elements_at(file, line));
            if elements.is_empty() {
                bug.unknown.push(format!("{path}:{line}"));
                faulty.extend(file.and_then(|file| around(program, file, line, level)));
            } else if elements
                .iter()
                .all(|id| suspects.binary_search(id).is_err())
            {
                bug.unexecuted.push(format!("{path}:{line}"));
            }
            faulty.extend(elements.iter().filter_map(|&id| owner(program, id, level)));
        }
        bug.faults = faulty.len();

        let mut entries: BTreeMap<u32, Entry> = BTreeMap::new();
        for (row, &id) in suspects.iter().enumerate() {
            if let Some(owner) = owner(program, id, level) {
                let entry = entries.entry(owner).or_default();
                entry.rows.push(row);
                entry.is_faulty = faulty.contains(&owner);
            }
        }
        bug.entries = entries.into_values().collect();
        bug
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Whether any ranker can find it.
    pub fn is_findable(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_faulty)
    }

    /// For all failing tests together.
    pub fn table(&self) -> &Table {
        &self.tables.all
    }

    /// Where the faults stand in the list that `faultloc rank` prints.
    pub fn place(&self, ranker: &Ranker) -> Placement {
        let scores = self.tables.scores(ranker);
        let best = |entry: &Entry| {
            entry
                .rows
                .iter()
                .map(|&row| scores[row])
                .fold(f64::MIN, f64::max)
        };
        let faulty: Vec<usize> = (0..self.entries.len())
            .filter(|&at| self.entries[at].is_faulty)
            .collect();
        Placement::new(&self.entries.iter().map(best).collect::<Vec<_>>(), &faulty)
    }

    /// The share of the program that is read to reach `rank`. A miss costs all of it.
    pub fn exam(&self, rank: f64) -> f64 {
        (rank / self.size as f64).min(1.0)
    }
}

/// The id of the statement, function or file that an element counts toward.
fn owner(program: &Program, id: ElementId, level: Level) -> Option<u32> {
    match level {
        Level::Line => Some(id),
        Level::Function => program.element(id).function,
        Level::File => Some(program.element(id).file),
    }
}

/// The same for a line that is no statement. Imported coverage doesn't say where functions begin and end.
fn around(program: &Program, file: u32, line: u32, level: Level) -> Option<u32> {
    match level {
        Level::File => Some(file),
        Level::Function if program.file(file).text.is_some() => (0..)
            .zip(&program.functions)
            .filter(|(_, function)| {
                function.file == file && (function.line..=function.end_line).contains(&line)
            })
            .min_by_key(|(_, function)| function.end_line - function.line)
            .map(|(id, _)| id),
        _ => None,
    }
}
