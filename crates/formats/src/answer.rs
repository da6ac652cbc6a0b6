//! A ranking as JSON. Entries are made as they are written, so a long list takes no memory of its own.

use faultloc_core::features::{NAMES, Reason, Table};
use faultloc_core::ranking::{Line, Ranked, Ranking, Way};
use faultloc_core::{Counts, ElementId, Program, Run, TestIndex, Verdict, Warning, set_aside};
use serde::ser::{Serialize, SerializeMap, Serializer};

/// The fields that every command with a ranking prints.
pub struct Answer<'a> {
    pub run: &'a Run,
    pub ranking: &'a Ranking,
    /// Under the name of their list: `branches` or `predicates`.
    pub ways: Option<(&'static str, &'a [Way<'a>])>,
    pub top: usize,
}

#[derive(serde::Serialize)]
pub struct Tests {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub flaky: usize,
    pub ignored: usize,
}

#[derive(serde::Serialize)]
pub struct Place<'a> {
    file: &'a str,
    line: u32,
    end_line: u32,
    column: u32,
    function: Option<&'a str>,
}

#[derive(serde::Serialize)]
pub struct LineEntry<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    score: f64,
    evidence: Features<'a>,
    reasons: Vec<Reason>,
}

/// The counts, and every feature that is not 0.
struct Features<'a>(Counts, &'a [f64]);

#[derive(serde::Serialize)]
struct FunctionEntry<'a> {
    file: &'a str,
    line: u32,
    end_line: u32,
    name: &'a str,
    score: f64,
}

#[derive(serde::Serialize)]
struct FileEntry<'a> {
    file: &'a str,
    score: f64,
}

#[derive(serde::Serialize)]
struct WayEntry<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    condition: &'a str,
    outcome: bool,
    score: f64,
    evidence: Counts,
}

#[derive(serde::Serialize)]
struct Group<'a, L> {
    failing: Vec<&'a str>,
    message: &'a str,
    lines: L,
}

#[derive(serde::Serialize)]
struct SetAsideEntry<'a> {
    reason: set_aside::Reason,
    count: usize,
    tests: Vec<&'a str>,
}

struct List<I>(I);

impl Tests {
    pub fn of(run: &Run) -> Self {
        let count = |wanted| run.count(|verdict| verdict == wanted);
        let (passed, failed) = (count(Verdict::Passed), run.count(Verdict::fails));
        Self {
            passed,
            failed,
            skipped: count(Verdict::Skipped),
            flaky: count(Verdict::Flaky),
            ignored: count(Verdict::Ignored),
        }
    }
}

impl<'a> Place<'a> {
    pub fn of(program: &'a Program, id: ElementId) -> Self {
        let element = program.element(id);
        let function = element
            .function
            .map(|function| program.function(function).name.as_str());
        Self {
            file: &program.file(element.file).path,
            line: element.line,
            end_line: element.end_line,
            column: element.column,
            function,
        }
    }
}

impl<'a> LineEntry<'a> {
    pub fn of(program: &'a Program, table: &'a Table, line: &Line) -> Self {
        let evidence = Features(table.counts[line.row], table.row(line.row));
        Self {
            place: Place::of(program, line.element),
            score: line.score,
            evidence,
            reasons: table.reasons(line.row).collect(),
        }
    }
}

impl<'a> Answer<'a> {
    fn lines(&self, ranked: &'a Ranked) -> impl Serialize + 'a {
        let program = &self.run.program;
        List(
            ranked
                .lines
                .iter()
                .take(self.top)
                .map(|line| LineEntry::of(program, &ranked.table, line)),
        )
    }

    fn ids(&self, tests: &[TestIndex]) -> Vec<&'a str> {
        tests
            .iter()
            .map(|&test| self.run.test(test).id.as_str())
            .collect()
    }
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (run, program, all) = (self.run, &self.run.program, &self.ranking.all);
        let functions = all
            .functions(program)
            .into_iter()
            .take(self.top)
            .map(|(id, best)| {
                let function = program.function(id);
                FunctionEntry {
                    file: &program.file(function.file).path,
                    line: function.line,
                    end_line: function.end_line,
                    name: &function.name,
                    score: best.score,
                }
            });
        let files = all
            .files(program)
            .into_iter()
            .take(self.top)
            .map(|(id, best)| FileEntry {
                file: &program.file(id).path,
                score: best.score,
            });
        let groups = self.ranking.groups().iter().filter_map(|group| {
            let first = run.test(*group.table.failing.first()?);
            let message = first
                .failure
                .as_ref()
                .map_or("", |failure| &failure.message);
            Some(Group {
                failing: self.ids(&group.table.failing),
                message,
                lines: self.lines(group),
            })
        });
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("tests", &Tests::of(run))?;
        object.serialize_entry("failing", &self.ids(&all.table.failing))?;
        run.evidence
            .generated
            .iter()
            .try_for_each(|generated| object.serialize_entry("generated", generated))?;
        object.serialize_entry("lines", &self.lines(all))?;
        object.serialize_entry("functions", &List(functions))?;
        object.serialize_entry("files", &List(files))?;
        if let Some((name, ways)) = self.ways {
            let entries = ways.iter().take(self.top).map(|way| {
                let place = Place::of(program, way.condition.element);
                WayEntry {
                    place,
                    condition: &way.condition.text,
                    outcome: way.outcome,
                    score: way.score,
                    evidence: way.counts,
                }
            });
            object.serialize_entry(name, &List(entries))?;
        }
        object.serialize_entry("groups", &List(groups))?;
        let set_aside = run.set_aside().into_iter().map(|entry| SetAsideEntry {
            reason: entry.reason,
            count: entry.count,
            tests: self.ids(&entry.tests),
        });
        object.serialize_entry("set_aside", &List(set_aside))?;
        object.serialize_entry::<_, [Warning]>("warnings", &run.warnings)?;
        object.end()
    }
}

impl Serialize for Features<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Counts { ef, ep, nf, np }, mut object) = (self.0, serializer.serialize_map(None)?);
        for (name, count) in [("ef", ef), ("ep", ep), ("nf", nf), ("np", np)] {
            object.serialize_entry(name, &count)?;
        }
        for (name, value) in NAMES.iter().zip(self.1).filter(|(_, value)| **value != 0.0) {
            object.serialize_entry(name, &((value * 1e6).round() / 1e6))?;
        }
        object.end()
    }
}

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}
