//! `faultloc sharpen`: generate tests, keep the informative ones, and rank.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use faultloc_core::evidence::Kind;
use faultloc_core::runner::Error;
use faultloc_core::text::count;
use faultloc_evidence::isolate::regressions;
use faultloc_evidence::sharpen::{Sharpener, Strategy};

use crate::inquiry::{self, Inquiry};
use crate::options::Common;
use crate::outcome::{Status, stop};
use crate::project::Project;
use crate::selection::read_source;
use crate::testing::Testing;
use crate::{ranking, settings, terminal};

/// Generate tests, keep the informative ones, and rank
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc sharpen --good v1.4.0
  faultloc sharpen --good ../release --by ochiai --emit tests -- pytest tests/unit")]
pub struct Arguments {
    /// A version that worked, for the expected values: a git revision or a folder
    #[arg(long, value_name = "REV|DIR", required_unless_present = "candidates")]
    good: Option<String>,
    /// Which tests to keep
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    strategy: Choice,
    /// A file or a folder of tests to select from, instead of generated ones
    #[arg(long, value_name = "PATH")]
    candidates: Option<PathBuf>,
    /// Write the selected tests into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "candidates")]
    emit: Option<PathBuf>,
    #[command(flatten)]
    options: inquiry::Options,
    #[command(flatten)]
    testing: Testing,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Choice {
    /// The few that best tell the suspects apart
    #[default]
    Splitting,
    /// Each that executes a new set of statements
    NewSpectrum,
    /// Those, and each with a new verdict for its set
    NewVerdict,
    /// Those with a new set, and each that fails
    NewOrFailing,
    All,
}

pub fn run(mut arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    settings::apply(&mut arguments.testing, &mut arguments.options.ranking.globs)?;
    let (options, ranking) = (&arguments.options, &arguments.options.ranking);
    let (ranker, selection, report) = (
        ranking.by.ranker()?,
        ranking.globs.selection()?,
        ranking.report()?,
    );
    let given = arguments
        .candidates
        .as_deref()
        .map(read_candidates)
        .transpose()?
        .unwrap_or_default();
    let project = Project::find(&arguments.testing, common)?;
    let since = options.merge_base(&project.invocation.root)?;
    let good = arguments
        .good
        .as_ref()
        .map(|good| inquiry::changes(good, &project.invocation.root))
        .transpose()?;
    let good = good.map(|changes| changes.good());
    let strategy = match arguments.strategy {
        Choice::Splitting => Strategy::Splitting,
        Choice::NewSpectrum => Strategy::NewSpectrum,
        Choice::NewVerdict => Strategy::NewVerdict,
        Choice::NewOrFailing => Strategy::NewOrFailing,
        Choice::All => Strategy::All,
    };

    let (mut inquiry, mut files) = (
        Inquiry::start(project, &selection, &arguments.testing, common)?,
        Vec::new(),
    );
    if inquiry.has_suspects() {
        report.inspect(|report| ranking::add_report(&mut inquiry.run, report));
        let (guide, mut kinds) = (ranking.by.guide(), ranking.kinds(&ranker));
        // Direct calls start from the values that were seen, and splitting needs to know which suspects matter.
        let helps = |kind: &Kind| {
            *kind == Kind::Values || (strategy == Strategy::Splitting && *kind != Kind::History)
        };
        kinds.extend(guide.kinds().into_iter().filter(helps));
        inquiry.gather(options, &ranker, kinds, since.as_deref());
        let sharpened = inquiry.with_terms(inquiry.deadline(), |runner, run, terms| {
            good.iter()
                .try_for_each(|good| regressions(runner, run, good, terms).map(drop))?;
            Sharpener {
                good: good.as_ref(),
                given: &given,
                strategy,
                guide: &guide,
                terms,
            }
            .sharpen(runner, run)
        });
        files = sharpened.or_else(|error| {
            if matches!(error, Error::Interrupted) {
                Ok(Vec::new())
            } else {
                Err(stop(error))
            }
        })?;
    }
    let run = inquiry.finish(options.save.as_deref());
    let status = ranking.present(&run, &ranker, common)?;
    if let Some(folder) = &arguments.emit {
        emit(folder, &files)
            .with_context(|| format!("cannot write the tests to {}", folder.display()))?;
        terminal::note(
            common,
            &format!(
                "Wrote {} to {}",
                count(files.len(), "file"),
                folder.display()
            ),
        );
    }
    Ok(status)
}

fn read_candidates(path: &Path) -> anyhow::Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(path)
        .sort_by_file_path(Path::cmp)
        .build()
    {
        let entry = entry.context("cannot read --candidates")?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_file()
            && faultloc_syntax::languages::of(&name).is_some_and(|it| it.dialect().is_some())
        {
            files.push((
                name,
                read_source(entry.path())
                    .with_context(|| format!("cannot read {}", entry.path().display()))?,
            ));
        }
    }
    ensure!(
        !files.is_empty(),
        "{} holds no source file of tests",
        path.display()
    );
    Ok(files)
}

/// A file from an earlier run may have been edited since, so it is kept.
fn emit(folder: &Path, files: &[(String, String)]) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in files {
        let numbered = (2..).map(|number| {
            name.replace("_generated.", &format!("_generated{number}."))
                .replace("Generated.", &format!("Generated{number}."))
        });
        let is_free =
            |name: &String| fs::read_to_string(folder.join(name)).map_or(true, |old| old == *text);
        let free = [name.clone()]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .expect("some name is free");
        let stem = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
        fs::write(folder.join(&free), text.replace(&stem(name), &stem(&free)))?;
    }
    Ok(())
}
