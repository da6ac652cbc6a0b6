//! A ranking in the formats of the places where people and programs read it. Each module writes one.

pub mod csv;
pub mod editor;
pub mod github;
pub mod html;
pub(crate) mod java;
pub mod markdown;
pub mod repair;
pub mod sarif;

use faultloc_core::features::Reason;
use faultloc_core::ranking::{Ranked, Ranking};
use faultloc_core::text::{count, plain};
use faultloc_core::{Counts, ElementId, Run, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Line,
    Function,
    File,
}

#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub run: &'a Run,
    pub ranking: &'a Ranking,
    pub unit: Unit,
    pub top: Option<usize>,
}

/// A statement, or a function or a file as its best statement shows it.
pub(crate) struct Suspect<'a> {
    pub element: ElementId,
    pub file: &'a str,
    pub line: u32,
    pub end_line: u32,
    pub column: u32,
    pub function: Option<&'a str>,
    pub score: f64,
    /// The first and the last place of its tie.
    pub rank: (usize, usize),
    pub counts: Counts,
    pub reasons: Vec<Reason>,
}

impl<'a> Report<'a> {
    /// The first `usual` of a ranking, unless the user says how many.
    pub(crate) fn suspects(
        self,
        ranked: &'a Ranked,
        usual: usize,
    ) -> impl Iterator<Item = Suspect<'a>> {
        let program = &self.run.program;
        let lines = match self.unit {
            Unit::Line => ranked.lines.clone(),
            Unit::Function => ranked
                .functions(program)
                .into_iter()
                .map(|(_, line)| line)
                .collect(),
            Unit::File => ranked
                .files(program)
                .into_iter()
                .map(|(_, line)| line)
                .collect(),
        };
        (0..lines.len().min(self.top.unwrap_or(usual))).map(move |at| {
            let (own, element) = (lines[at], program.element(lines[at].element));
            let function = element
                .function
                .map(|id| program.function(id))
                .filter(|_| self.unit != Unit::File);
            let (line, end_line, column) = match function {
                Some(function) if self.unit == Unit::Function => {
                    (function.line, function.end_line, 1)
                }
                _ => (element.line, element.end_line, element.column),
            };
            Suspect {
                element: own.element,
                file: &program.file(element.file).path,
                line,
                end_line,
                column,
                function: function.map(|function| function.name.as_str()),
                score: own.score,
                rank: (
                    lines.partition_point(|line| line.score > own.score) + 1,
                    lines.partition_point(|line| line.score >= own.score),
                ),
                counts: ranked.table.counts[own.row],
                reasons: ranked.table.reasons(own.row).collect(),
            }
        })
    }

    pub(crate) fn all(self, usual: usize) -> impl Iterator<Item = Suspect<'a>> {
        self.suspects(&self.ranking.all, usual)
    }

    pub(crate) fn headline(self) -> String {
        let all = count(
            self.run.count(|verdict| verdict != Verdict::Skipped),
            "test",
        );
        match self.run.count(Verdict::fails) {
            0 => format!("No failure to explain in {all}"),
            1 if self.run.command_failure().is_some() => {
                "The command fails although no test does".to_owned()
            }
            1 => format!("1 of {all} fails"),
            failed => format!("{failed} of {all} fail"),
        }
    }

    /// `Suspect 2 (31%) in parse`.
    pub(crate) fn title(self, suspect: &Suspect) -> String {
        let function = suspect
            .function
            .map(|name| format!(" in {name}"))
            .unwrap_or_default();
        format!(
            "Suspect {} ({}){function}",
            suspect.standing(),
            self.ranking.all.shown(suspect.score)
        )
    }

    /// A file's path as a code host knows it.
    pub(crate) fn hosted(self, file: &str) -> String {
        match self.run.about.root.as_str() {
            "" => file.to_owned(),
            root => format!("{root}/{file}"),
        }
    }
}

impl Suspect<'_> {
    pub fn standing(&self) -> String {
        match self.rank {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        }
    }

    pub fn why(&self) -> String {
        Vec::from_iter(self.reasons.iter().map(|reason| reason.text.as_str())).join(" ")
    }

    /// The reasons one a line, each with its diff.
    pub fn why_in_full(&self) -> String {
        let lines = self
            .reasons
            .iter()
            .flat_map(|reason| [Some(&reason.text), reason.diff.as_ref()])
            .flatten();
        Vec::from_iter(lines.map(|line| plain(line))).join("\n")
    }
}

/// For formats in which a line is a record.
pub(crate) fn one_line(text: &str) -> String {
    plain(text).replace(['\n', '\t', '\u{2028}', '\u{2029}'], " ")
}
