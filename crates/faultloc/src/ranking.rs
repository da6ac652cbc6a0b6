//! The options that say how a run is ranked, and printing the result.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use faultloc_core::evidence::Kind;
use faultloc_core::model::Model;
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::Ranking;
use faultloc_core::{Run, Verdict};
use faultloc_engine::selection::Selection;
use faultloc_engine::{add_report, store};
use faultloc_formats::answer::Answer;
use faultloc_search::Report;
use serde::Serialize;

use crate::globs::Globs;
use crate::level::Level;
use crate::options::{Common, Format};
use crate::outcome::{SCHEMA, Status};
use crate::{reports, terminal, view};

/// Which ranker, and on what evidence.
#[derive(Args)]
pub struct By {
    /// A formula's name, an expression, muse, metallaxis, multric, savant, fluccs or a model file [default: all evidence]
    #[arg(long, value_name = "RANKER", allow_hyphen_values = true)]
    by: Option<String>,
    /// Leave out a kind of evidence
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true, value_parser = kinds())]
    without: Vec<Kind>,
}

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub by: By,
    /// What the text shows
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub level: Level,
    #[command(flatten)]
    pub globs: Globs,
    /// A bug report, as more evidence; - reads standard input
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

#[derive(Serialize)]
struct Printed<'a> {
    schema: u32,
    status: &'static str,
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<&'static str>,
    #[serde(flatten)]
    answer: Answer<'a>,
}

pub fn kinds() -> impl TypedValueParser<Value = Kind> {
    let named = |name: String| {
        Kind::ALL
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(&name))
            .ok_or("unknown")
    };
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(named)
}

/// What `--by` names: a model's file, or anything that is built in.
pub fn ranker(text: &str) -> anyhow::Result<Ranker> {
    let path = Path::new(text);
    match Ranker::parse(text) {
        Ok(ranker) => Ok(ranker),
        Err(_)
            if path.is_file()
                || path
                    .extension()
                    .is_some_and(|extension| extension == "json") =>
        {
            let read =
                || Model::parse(&fs_err::read_to_string(path)?).map_err(|problem| anyhow!(problem));
            read()
                .map(Ranker::Model)
                .with_context(|| format!("cannot use the model {text}"))
        }
        Err(error) => Err(Status::Usage.because(format!(
            "--by: {error}\n`faultloc lab formulas` lists the names"
        ))),
    }
}

/// The run that the user named, or else the last one of the nearest project.
pub fn open_run(path: Option<&Path>) -> anyhow::Result<Run> {
    Ok(match path {
        Some(path) => store::open(path)?,
        None => store::open_last(&std::env::current_dir()?)?,
    })
}

impl By {
    pub fn ranker(&self) -> anyhow::Result<Ranker> {
        let ranker = ranker(self.by.as_deref().unwrap_or("default"))?.without(&self.without);
        match self
            .without
            .iter()
            .find(|kind| ranker.kinds().contains(kind))
        {
            Some(kind) => Err(Status::Usage.because(format!(
                "--by needs the {} that --without leaves out",
                kind.name()
            ))),
            None => Ok(ranker),
        }
    }

    /// The default, for choosing what evidence to seek for another ranker.
    pub fn guide(&self) -> Ranker {
        Ranker::default().without(&self.without)
    }

    /// The default ranks with whatever evidence there is. A ranker that the user named gets what it reads.
    pub fn check(&self, ranker: &Ranker, run: &Run) -> anyhow::Result<()> {
        let Some(name) = self.by.as_deref().filter(|name| *name != "default") else {
            return Ok(());
        };
        // A project may have no history and no report however it is run, so a model does without them.
        let is_needed = |kind: &Kind| {
            matches!(ranker, Ranker::Formula(_)) || !matches!(kind, Kind::History | Kind::Report)
        };
        match ranker
            .kinds()
            .into_iter()
            .filter(is_needed)
            .find(|kind| !run.evidence.has(*kind))
            .map(Kind::name)
        {
            Some(kind) if !run.failing().is_empty() => {
                bail!(
                    "this run lacks the evidence of {kind}, which {name} needs; `faultloc run --by '{name}'` collects it"
                )
            }
            _ => Ok(()),
        }
    }
}

impl Options {
    pub fn shows_conditions(&self) -> bool {
        matches!(self.level, Level::Branch | Level::Predicate)
    }

    pub fn report(&self) -> anyhow::Result<Option<Report>> {
        Ok(self.report.as_deref().map(Report::read).transpose()?)
    }

    /// Narrows a run that was made earlier, and checks that it has what is asked for.
    pub fn present_saved(
        &self,
        mut run: Run,
        ranker: &Ranker,
        common: &Common,
    ) -> anyhow::Result<Status> {
        let selection = Selection::new(&(&self.globs).into())?;
        if let Some(report) = self.report()? {
            add_report(&mut run, &report);
        }
        run.narrow(|path| selection.wants(path));
        self.by.check(ranker, &run)?;
        if self.shows_conditions() && !run.evidence.has(Kind::Conditions) {
            bail!(
                "this run lacks the evidence of conditions; `faultloc run --level branch` collects it"
            );
        }
        self.present(&run, ranker, common)
    }

    /// Prints the ranking, or why there is none.
    pub fn present(&self, run: &Run, ranker: &Ranker, common: &Common) -> anyhow::Result<Status> {
        let ranking = Ranking::new(run, ranker);
        let ways = self
            .shows_conditions()
            .then(|| ranking.all.ways(run, ranker, self.level == Level::Branch));
        for warning in &run.warnings {
            terminal::warn(common, &warning.text);
        }
        let status = match nothing_to_locate(run, &ranking) {
            _ if common.cancel.is_cancelled() => Status::Interrupted,
            Some((status, why)) => {
                terminal::complain(status, &why);
                status
            }
            None => Status::Done("ranked"),
        };
        terminal::prepare_output(common, run)?;
        let top = common.top.map(usize::from);
        if common.format == Format::Json {
            let name = if self.level == Level::Branch {
                "branches"
            } else {
                "predicates"
            };
            let answer = Answer {
                run,
                ranking: &ranking,
                ways: ways.as_deref().map(|ways| (name, ways)),
                top: top.unwrap_or(usize::MAX),
            };
            let (complete, confidence) = (
                !run.about.cut_short,
                ranking.confidence(run).map(|confidence| confidence.name()),
            );
            terminal::emit_json(
                common,
                &Printed {
                    schema: SCHEMA,
                    status: status.name(),
                    complete,
                    confidence,
                    answer,
                },
            )?;
        } else if common.format != Format::Text {
            reports::write(run, &ranking, self.level, self.by.by.as_deref(), common)?;
        } else if !ranking.all.lines.is_empty() {
            terminal::emit(
                common,
                &view::render(run, &ranking, ranker, self.level, ways.as_deref(), top),
            )?;
        } else if status == Status::Interrupted {
            terminal::complain(status, "Interrupted before there was anything to rank.");
        }
        Ok(status)
    }
}

fn nothing_to_locate(run: &Run, ranking: &Ranking) -> Option<(Status, String)> {
    if !ranking.all.lines.is_empty() {
        return None;
    }
    if let Some(failure) = run.command_failure() {
        let text = format!(
            "The command fails although no test does, so there is no code to rank. It printed:\n{}",
            view::command_output(failure)
        );
        return Some((Status::Nothing("no-coverage"), text));
    }
    if let Some(&first) = ranking.all.table.failing.first() {
        let test = run.test(first);
        let text = format!(
            "{} fails without executing any of the code that is ranked: {}\nThe fault may be in the test or in what it \
             needs. If the code lives elsewhere or is installed as a copy, check --include, --exclude and the folder.",
            test.id,
            test.failure
                .as_ref()
                .map_or(String::new(), |failure| failure.summary(200))
        );
        return Some((Status::Nothing("no-coverage"), text));
    }
    if run.tests.is_empty() {
        let text = "The command ran no test, so there is nothing to locate.";
        return Some((Status::Nothing("no-failures"), text.to_owned()));
    }
    let counts = [
        (Verdict::Passed, "passed"),
        (Verdict::Skipped, "skipped"),
        (Verdict::Flaky, "flaky"),
        (Verdict::Ignored, "ignored"),
    ];
    let counts = counts.map(|(wanted, name)| (run.count(|verdict| verdict == wanted), name));
    let told = Vec::from_iter(
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| format!("{count} {name}")),
    );
    let text = format!(
        "No test fails ({}), so there is nothing to locate. With a bug report, try `faultloc search`.",
        told.join(", ")
    );
    Some((Status::Nothing("no-failures"), text))
}
