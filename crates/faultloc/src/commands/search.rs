//! `faultloc search`: from a bug report to files and functions.

mod text;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, ValueEnum};
use faultloc_core::Warning;
use faultloc_engine::selection::Selection;
use faultloc_engine::settings;
use faultloc_search::{Corpus, Findings, Ranker, Report, ReportError, Search, Weights};
use serde::Serialize;

use self::tree::Tree;
use crate::globs::Globs;
use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status};
use crate::terminal;

/// How many entries of each list the text shows.
const SHOWN: usize = 5;
const RANKED: Status = Status::Done("ranked");

/// Rank files and functions by a bug report
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc search report.md
  gh issue view 12 --json title,body,comments | faultloc search -")]
pub struct Arguments {
    /// Plain text, Markdown, a log, or an issue as JSON; - reads standard input
    report: PathBuf,
    /// tfidf, bm25, or a file of weights; the default weighs all signals
    #[arg(
        long,
        value_name = "RANKER",
        default_value = "default",
        hide_default_value = true
    )]
    by: String,
    /// What the text shows [default: both]
    #[arg(long, value_enum, ignore_case = true)]
    level: Option<Level>,
    #[command(flatten)]
    globs: Globs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Level {
    File,
    Function,
}

#[derive(Serialize)]
struct Answer<'a> {
    schema: u32,
    status: &'static str,
    complete: bool,
    #[serde(flatten)]
    findings: &'a Findings,
    warnings: &'a [Warning],
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    let mut globs = (&arguments.globs).into();
    settings::apply_to_globs(&mut globs, &here)?;
    let (ranker, selection) = (ranker(&arguments.by)?, Selection::new(&globs)?);
    let report = read_report(&arguments.report)?;
    let tree = Tree::walk(&here, &selection, &common.cancel)?;
    let paths: Vec<&str> = tree.paths.iter().map(String::as_str).collect();
    let top = common
        .top
        .map(usize::from)
        .or((common.format == Format::Text).then_some(SHOWN));
    let search = Search {
        ranker,
        top,
        evidence: common.verbose,
    };
    let findings = search.run(
        &report,
        &Corpus {
            paths: &paths,
            read: &|file| tree.read(file),
        },
    );
    let (count, warnings) = (paths.len(), tree.warnings());
    warnings
        .iter()
        .for_each(|warning| terminal::warn(common, &warning.text));
    if findings.files.is_empty() {
        return Err(Status::Nothing("no-match").because(format!(
            "The report shares no telling word with the code (source files searched: {count}). Add names, an error \
             message or a stack trace to it, and check that this is the project's folder."
        )));
    }
    if common.format == Format::Json {
        let answer = Answer {
            schema: SCHEMA,
            status: RANKED.name(),
            complete: true,
            findings: &findings,
            warnings: &warnings,
        };
        terminal::emit_json(common, &answer)?;
    } else {
        terminal::emit(common, &text::render(&findings, arguments.level))?;
    }
    Ok(RANKED)
}

fn read_report(path: &Path) -> anyhow::Result<Report> {
    Report::read(path).map_err(|error| match error {
        ReportError::Empty => Status::Nothing("empty-report").because(error.to_string()),
        _ => error.into(),
    })
}

fn ranker(name: &str) -> anyhow::Result<Ranker> {
    match name.to_lowercase().as_str() {
        "default" => Ok(Ranker::Combined(Weights::default())),
        "tfidf" | "tf-idf" => Ok(Ranker::TfIdf),
        "bm25" => Ok(Ranker::Bm25),
        _ if Path::new(name).is_file() => {
            let read = || anyhow::Ok(Weights::parse(&std::fs::read_to_string(name)?)?);
            read()
                .map(Ranker::Combined)
                .with_context(|| format!("cannot read {name} as weights for a search"))
        }
        _ => Err(Status::Usage.because(format!(
            "a search cannot rank by {name}; use tfidf, bm25 or a file of weights"
        ))),
    }
}
