//! Loads the bugs of manifests, and accounts for those that no ranker can find.

use std::path::PathBuf;

use faultloc_core::evidence::Kind;
use faultloc_core::features::KINDS;
use faultloc_core::text;
use faultloc_core::{Run, Warning, WarningKind};
use faultloc_engine::store;
use faultloc_formats::manifest::{self, Row};
use faultloc_formats::traces;
use faultloc_lab::{Bug, Level};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::output::{self};
use crate::options::Common;
use crate::outcome::Status;
use crate::terminal;

#[derive(clap::Args)]
pub struct Source {
    /// Lists of runs and their faulty lines; `faultloc lab --help` shows one
    #[arg(value_name = "MANIFEST", required = true)]
    manifests: Vec<PathBuf>,
    /// What is ranked
    #[arg(long, value_enum, ignore_case = true, default_value = "line")]
    level: LevelName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LevelName {
    Line,
    Function,
    File,
}

pub struct Data {
    pub level: Level,
    pub bugs: Vec<Bug>,
    warnings: Vec<Warning>,
}

const UNREADABLE: WarningKind = WarningKind::UnreadableRun;
const NOT_RANKED: WarningKind = WarningKind::FaultNotRanked;
const NO_FUNCTIONS: WarningKind = WarningKind::NoFunctions;

impl Source {
    /// Of the features, only those given are worked out.
    pub fn load(&self, features: &[usize], common: &Common) -> anyhow::Result<Data> {
        let level = match self.level {
            LevelName::Line => Level::Line,
            LevelName::Function => Level::Function,
            LevelName::File => Level::File,
        };
        let rows = self
            .manifests
            .iter()
            .map(|path| manifest::read(path))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        let progress = terminal::progress(common);
        let load = |row: &Row| {
            super::go_on(&progress, format!("reading {}", terminal::plain(&row.name)))
                .continue_value()?;
            Some(load(row, level, features))
        };
        let loaded: Vec<_> = rows
            .par_iter()
            .map(load)
            .collect::<Option<_>>()
            .ok_or_else(super::interrupted)?;
        drop(progress);

        let (bugs, warnings): (Vec<_>, Vec<_>) = loaded.into_iter().unzip();
        let mut data = Data {
            level,
            bugs: bugs.into_iter().flatten().collect(),
            warnings: warnings.concat(),
        };
        data.warnings.extend(absent_evidence(&data.bugs, features));
        data.warnings
            .iter()
            .for_each(|warning| terminal::warn(common, &warning.text));
        if data.count(UNREADABLE) == rows.len() {
            anyhow::bail!(
                "no run could be read. For example, {}",
                data.warnings[0].text
            );
        }
        if !data.bugs.iter().any(Bug::is_findable) {
            let message = "no bug has a fault that can be ranked; write each FILE as `faultloc rank` prints it";
            return Err(Status::Nothing("no-faults").because(message));
        }
        Ok(data)
    }
}

/// The bug, unless it has nothing of this level, and what is wrong with it.
fn load(row: &Row, level: Level, features: &[usize]) -> (Option<Bug>, Vec<Warning>) {
    let warning = |kind, text: &str| Warning::new(kind, format!("{} {text}", row.name));
    let run = match read(row) {
        Ok(run) => run,
        Err(error) => {
            let warning = warning(UNREADABLE, &format!("counts as a miss: {error:#}"));
            return (Some(Bug::unread(&row.name, &row.project)), vec![warning]);
        }
    };
    if level == Level::Function && run.program.functions.is_empty() {
        return (
            None,
            vec![warning(
                NO_FUNCTIONS,
                "is left out: its run names no functions",
            )],
        );
    }
    let faults: Vec<(&str, u32)> = row
        .faults
        .iter()
        .map(|fault| (fault.file.as_str(), fault.line))
        .collect();
    let bug = Bug::new(&row.name, &row.project, &run, &faults, level, features);
    let about_traces = run
        .warnings
        .iter()
        .filter(|warning| warning.kind == WarningKind::TracesUnmatched);
    let mut warnings: Vec<Warning> = about_traces
        .map(|other| {
            warning(
                other.kind.clone(),
                &format!("has stray traces: {}", other.text),
            )
        })
        .collect();
    if !bug.is_findable() {
        let reason = match (bug.unexecuted.first(), bug.unknown.first()) {
            _ if faults.is_empty() => "it has no faulty line".to_owned(),
            _ if run.failing().is_empty() => "no test fails".to_owned(),
            (Some(place), _) => format!("no failing test executed {place}"),
            (None, Some(place)) => format!("the run has no statement at {place}"),
            (None, None) => "its faulty lines are outside every function".to_owned(),
        };
        warnings.push(warning(NOT_RANKED, &format!("counts as a miss: {reason}")));
    }
    (Some(bug), warnings)
}

/// History and reports are not worth a warning: many a project has none, however it is run.
fn absent_evidence(bugs: &[Bug], features: &[usize]) -> Option<Warning> {
    let is_read = |kind: &Kind| {
        features
            .iter()
            .any(|&feature| KINDS[feature] == Some(*kind))
    };
    let kinds = Kind::ALL
        .into_iter()
        .filter(|kind| is_read(kind) && !matches!(kind, Kind::History | Kind::Report));
    let lacking = kinds.map(|kind| {
        (
            kind.name(),
            bugs.iter().filter(|bug| bug.lacks.contains(&kind)).count(),
        )
    });
    let told = Vec::from_iter(
        lacking
            .filter(|(_, runs)| *runs > 0)
            .map(|(kind, runs)| format!("{kind} in {runs}")),
    );
    let text = format!(
        "some runs lack evidence that is read, so its features are 0 there: {}",
        told.join(", ")
    );
    (!told.is_empty()).then(|| Warning::new(WarningKind::EvidenceAbsent, text))
}

fn read(row: &Row) -> anyhow::Result<Run> {
    let mut run = store::open(&row.run)?;
    if let Some(file) = &row.traces {
        traces::attach(&mut run, file)?;
    }
    Ok(run)
}

impl Data {
    pub fn all(&self) -> Vec<&Bug> {
        self.bugs.iter().collect()
    }

    pub fn pick(&self, positions: &[usize]) -> Vec<&Bug> {
        positions.iter().map(|&at| &self.bugs[at]).collect()
    }

    fn count(&self, kind: WarningKind) -> usize {
        self.warnings
            .iter()
            .filter(|warning| warning.kind == kind)
            .count()
    }

    fn projects(&self) -> usize {
        self.bugs
            .iter()
            .map(|bug| &bug.project)
            .collect::<std::collections::BTreeSet<_>>()
            .len()
    }

    /// How many faulty lines no failing test executed, and how many are no statement.
    fn lost_lines(&self) -> (usize, usize) {
        self.bugs.iter().fold((0, 0), |sums, bug| {
            (sums.0 + bug.unexecuted.len(), sums.1 + bug.unknown.len())
        })
    }

    /// What was loaded and what was not, in a few lines.
    pub fn summary(&self) -> String {
        let (bugs, projects) = (
            text::count(self.bugs.len(), "bug"),
            text::count(self.projects(), "project"),
        );
        let mut text = format!(
            "{bugs} of {projects}, ranked by {}.\n",
            output::word(self.level)
        );
        let (unexecuted, unknown) = self.lost_lines();
        let notes = [
            (
                "Counted as misses",
                vec![
                    (self.count(UNREADABLE), "with no readable run"),
                    (self.count(NOT_RANKED), "with no fault in the ranking"),
                ],
            ),
            (
                "Left out",
                vec![(self.count(NO_FUNCTIONS), "with no functions")],
            ),
            (
                "Faulty lines not ranked",
                vec![
                    (unexecuted, "that no failing test executed"),
                    (unknown, "with no statement"),
                ],
            ),
        ];
        for (heading, parts) in notes {
            let parts: Vec<String> = parts
                .iter()
                .filter(|part| part.0 > 0)
                .map(|(count, what)| format!("{count} {what}"))
                .collect();
            if !parts.is_empty() {
                text += &format!("{heading}: {}.\n", parts.join(", "));
            }
        }
        text
    }

    /// `fields`, and what was loaded and what was not.
    pub fn json(&self, mut fields: Value) -> Value {
        let (unexecuted, unknown) = self.lost_lines();
        fields["level"] = json!(self.level);
        fields["warnings"] = json!(self.warnings);
        fields["data"] = json!({
            "bugs": self.bugs.len(),
            "projects": self.projects(),
            "unreadable": self.count(UNREADABLE),
            "not_ranked": self.count(NOT_RANKED),
            "left_out": self.count(NO_FUNCTIONS),
            "unexecuted_lines": unexecuted,
            "unknown_lines": unknown,
        });
        fields
    }
}
