//! `faultloc explain`: everything that a run knows about one line.

mod text;

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use clap::Args;
use faultloc_core::evidence::{Effect, Tried};
use faultloc_core::features::{self, Basis, Table, mutants};
use faultloc_core::mutant::Operator;
use faultloc_core::ranking::{Line, Ranking};
use faultloc_core::{ElementId, Program, Run, Verdict};
use faultloc_formats::answer::{LineEntry, Place};
use faultloc_formats::trace::PathMatcher;
use serde::Serialize;

use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status};
use crate::{ranking, terminal};

/// Tell everything that the last run knows about one line
#[derive(Args)]
#[command(after_help = "Example:
  faultloc explain src/stats.py:41")]
pub struct Arguments {
    /// The end of the file's path will do
    #[arg(value_name = "FILE:LINE", value_parser = place)]
    place: (String, u32),
    /// A saved run, or a folder of GZoltar's coverage [default: the last run]
    run: Option<PathBuf>,
    #[command(flatten)]
    by: ranking::By,
}

/// One statement on the line.
#[derive(Serialize)]
struct Statement<'a> {
    #[serde(skip)]
    element: ElementId,
    #[serde(skip)]
    line: Option<Line>,
    #[serde(flatten)]
    entry: Entry<'a>,
    /// The first and the last place of its tie. None if no failing test executes it.
    rank: Option<(usize, usize)>,
    failing: Vec<&'a str>,
    passing: Vec<&'a str>,
    mutants: Vec<Mutant<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Ranked(LineEntry<'a>),
    Unranked(Place<'a>),
}

#[derive(Serialize)]
struct Mutant<'a> {
    #[serde(skip)]
    tried: &'a Tried,
    operator: Operator,
    diff: String,
    /// For each test that reached it.
    effects: Vec<(&'a str, Effect)>,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let (ranker, run) = (
        arguments.by.ranker()?,
        ranking::open_run(arguments.run.as_deref())?,
    );
    arguments.by.check(&ranker, &run)?;
    let elements = elements_at(&run.program, &arguments.place)?;
    let lines = Ranking::new(&run, &ranker).all.lines;
    // All the evidence is told, also what the ranker doesn't read.
    let table = Table::build(&Basis::new(&run), &run.failing(), &features::all());
    let statements: Vec<Statement> = elements
        .into_iter()
        .map(|element| statement(&run, &table, &lines, element))
        .collect();
    let status = Status::Done("explained");
    terminal::prepare_output(common, &run)?;
    if common.format == Format::Json {
        terminal::emit_json(
            common,
            &serde_json::json!({"schema": SCHEMA, "status": status.name(), "complete": true, "lines": statements}),
        )?;
    } else {
        terminal::emit(
            common,
            &text::render(&run, &table, &statements, common.top.map(usize::from)),
        )?;
    }
    Ok(status)
}

/// Takes a column too, as compilers and editors give one.
fn place(text: &str) -> Result<(String, u32), String> {
    let split = |text: &str| {
        text.rsplit_once(':')
            .and_then(|(file, line)| Some((file.to_owned(), line.parse().ok()?)))
    };
    let found = split(text.trim().trim_end_matches(':'))
        .ok_or("expected a file and a line, such as src/stats.py:41")?;
    Ok(split(&found.0).unwrap_or(found))
}

fn elements_at(program: &Program, (path, line): &(String, u32)) -> anyhow::Result<Vec<ElementId>> {
    let paths = || program.files.iter().map(|file| file.path.as_str());
    let found = match program.file_named(path) {
        Some(file) => vec![file as usize],
        None => PathMatcher::new(paths()).candidates(path),
    };
    let file = match found[..] {
        [file] => file as u32,
        [] => bail!("the run has no file {path}; give its path from the project's root"),
        _ => bail!(
            "{path} could be {}; give more of its path",
            Vec::from_iter(found.iter().map(|&id| &*program.files[id].path)).join(" or ")
        ),
    };
    let elements = program.elements_at(file, *line);
    if elements.is_empty() {
        let nearest = program
            .elements_of(file)
            .min_by_key(|&id| program.element(id).line.abs_diff(*line));
        return Err(match nearest {
            Some(id) => {
                anyhow!(
                    "line {line} of {path} holds no ranked statement; the nearest is {}",
                    program.place(id)
                )
            }
            None => {
                anyhow!(
                    "{path} is test code or has no statements; `faultloc run --include {path}` ranks test code"
                )
            }
        });
    }
    Ok(elements)
}

fn statement<'a>(
    run: &'a Run,
    table: &'a Table,
    lines: &[Line],
    element: ElementId,
) -> Statement<'a> {
    let line = lines.iter().find(|line| line.element == element).copied();
    let tests = |is_wanted: fn(Verdict) -> bool| {
        run.tests
            .iter()
            .filter(|test| is_wanted(test.verdict) && test.covered.contains(element))
            .map(|test| test.id.as_str())
            .collect()
    };
    let mutant = |tried: &'a Tried| {
        let (edit, effects) = (
            &tried.mutant.edit,
            tried
                .effects
                .iter()
                .map(|&(test, effect)| (run.test(test).id.as_str(), effect)),
        );
        let diff = mutants::diff(run.program.file(edit.file).text.as_deref()?, edit)?;
        Some(Mutant {
            tried,
            operator: tried.mutant.operator,
            diff,
            effects: effects.collect(),
        })
    };
    Statement {
        element,
        line,
        entry: line.map_or(Entry::Unranked(Place::of(&run.program, element)), |line| {
            Entry::Ranked(LineEntry::of(&run.program, table, &line))
        }),
        rank: line.map(|own| {
            (
                lines.partition_point(|it| it.score > own.score) + 1,
                lines.partition_point(|it| it.score >= own.score),
            )
        }),
        failing: tests(Verdict::fails),
        passing: tests(Verdict::passes),
        mutants: run
            .evidence
            .mutants
            .iter()
            .filter(|tried| tried.mutant.element == element)
            .filter_map(mutant)
            .collect(),
    }
}
