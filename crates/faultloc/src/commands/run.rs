//! `faultloc run`: run the tests, gather evidence, and rank the code.

use std::time::{Duration, Instant};

use clap::Args;
use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::runner::{self, Error};
use faultloc_core::{Run, Verdict, Warning, WarningKind};
use faultloc_evidence::changes::Changes;
use faultloc_evidence::isolate::{isolate, regressions};
use faultloc_evidence::sharpen::{Sharpener, Strategy};
use faultloc_evidence::{DEEP, for_shards};
use faultloc_exec::interrupted;

use crate::inquiry::{self, Inquiry};
use crate::options::Common;
use crate::outcome::Status;
use crate::project::Project;
use crate::shards::{self, ray::Cluster};
use crate::testing::Testing;
use crate::{ranking, settings, store, terminal};

/// Without a budget, how long the search among the edits since a good version may take.
const ISOLATION_TIME: Duration = Duration::from_secs(40);

/// Run the tests and rank the code
#[derive(Args)]
#[command(after_help = "Examples:
  faultloc run
  faultloc run --since main -- pytest tests/unit
  faultloc run --by ochiai --failing parses_dates -- cargo test --all-features")]
pub struct Arguments {
    #[command(flatten)]
    options: inquiry::Options,
    /// A version that worked, as more evidence: a git revision or a folder
    #[arg(long, value_name = "REV|DIR")]
    good: Option<String>,
    /// Stand in for the test step: show the tests' output, and exit 0 if they pass and 1 if they fail
    #[arg(long)]
    exit_like_tests: bool,
    #[command(flatten)]
    testing: Testing,
    #[command(flatten)]
    shards: shards::Options,
}

pub fn run(mut arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    settings::apply(&mut arguments.testing, &mut arguments.options.ranking.globs)?;
    let (ranking, save) = (
        &arguments.options.ranking,
        arguments.options.save.as_deref(),
    );
    let (ranker, project) = (
        ranking.by.ranker()?,
        Project::find(&arguments.testing, common)?,
    );
    let (root, shards) = (project.invocation.root.clone(), &arguments.shards);
    if shards.is_planned() && !ranker.kinds().contains(&Kind::Mutants) {
        return Err(Status::Usage
            .because("only mutants are spread over machines, and this ranker reads none"));
    }
    let cluster = shards
        .ray
        .as_ref()
        .map(|it| Cluster::new(it, &project.invocation, &arguments.testing))
        .transpose()?;
    let mut run = match shards.plan.as_deref().map(shards::open_plan).transpose()? {
        Some(mut plan) if plan.evidence.plan.is_none() => {
            store::keep(&mut plan, &root, save);
            plan
        }
        plan => {
            let mut inquiry = match plan {
                Some(plan) => shards::resume(plan, project, &arguments.testing, common)?,
                None => inquire(project, &arguments, &ranker, common)?,
            };
            if inquiry.run.evidence.plan.is_some() {
                shards.carry_out(&mut inquiry)?;
            }
            inquiry.finish(save)
        }
    };
    if let Some(cluster) =
        cluster.filter(|_| run.evidence.plan.is_some() && interrupted().is_none())
        && let Some(merged) = cluster.carry_out(&run, common)?
    {
        run = merged;
        store::keep(&mut run, &root, save);
    }
    // Until a plan is carried out, the ranker that it was made for may have nothing to read.
    let ranker = if run.evidence.plan.is_some() && !run.evidence.has(Kind::Mutants) {
        ranking.by.guide()
    } else {
        ranker
    };
    check_evidence(&run, &ranker, ranking, common)?;
    let status = ranking.present(&run, &ranker, common)?;
    Ok(
        match run.count(|verdict| verdict.fails() || verdict == Verdict::Flaky) {
            _ if !arguments.exit_like_tests => status,
            0 => Status::Done(status.name()),
            _ => Status::TestsFailed,
        },
    )
}

/// Runs the tests and gathers the evidence. Where the mutants are for shards, it only plans them.
fn inquire<'a>(
    mut project: Project,
    arguments: &'a Arguments,
    ranker: &Ranker,
    common: &'a Common,
) -> anyhow::Result<Inquiry<'a>> {
    let (options, ranking, root) = (
        &arguments.options,
        &arguments.options.ranking,
        &project.invocation.root,
    );
    let (selection, report, since) = (
        ranking.globs.selection()?,
        ranking.report()?,
        options.merge_base(root)?,
    );
    let good = arguments
        .good
        .as_ref()
        .map(|good| anyhow::Ok((good, inquiry::changes(good, root)?)))
        .transpose()?;
    project.invocation.builds_once = good.is_none()
        && ranking
            .kinds(ranker)
            .iter()
            .all(|kind| !DEEP.contains(kind));
    let mut inquiry = Inquiry::start(project, &selection, &arguments.testing, common)?;
    if arguments.exit_like_tests && !common.verbose {
        inquiry.bar.suspend(|| terminal::relay(&inquiry.output));
    }
    if !inquiry.has_suspects() {
        return Ok(inquiry);
    }
    report.inspect(|report| ranking::add_report(&mut inquiry.run, report));
    let (mut kinds, guide) = (ranking.kinds(ranker), ranking.by.guide());
    let is_planned = arguments.shards.is_planned() && kinds.remove(&Kind::Mutants);
    inquiry.gather(options, ranker, kinds, since.as_deref());
    if is_planned {
        inquiry.run.evidence.plan = Some(for_shards(
            &inquiry.run,
            &guide,
            ranker.needs_every_mutant(),
        ));
    }
    if let Some((name, changes)) = good
        && let Err(
            error @ (Error::CannotRun(_)
            | Error::Rejected(..)
            | Error::CannotConfine(_)
            | Error::Io(_)),
        ) = compare(&mut inquiry, name, &changes, &guide)
    {
        inquiry.run.warnings.push(Warning::new(
            WarningKind::GoodVersionUnused,
            error.to_string(),
        ));
    }
    Ok(inquiry)
}

/// The edits that matter come first. Generated tests are for when those leave several statements in doubt.
fn compare(
    inquiry: &mut Inquiry,
    name: &str,
    changes: &Changes,
    guide: &Ranker,
) -> runner::Result<()> {
    let deadline = inquiry
        .deadline()
        .unwrap_or(Instant::now() + ISOLATION_TIME);
    inquiry.with_terms(Some(deadline), |runner, run, terms| {
        let good = changes.good();
        let tests = regressions(runner, run, &good, terms)?;
        let found = isolate(runner, run, changes, &tests, terms)?;
        let edited = changes.elements(&run.program, &found.edits);
        run.evidence.collected.insert(Kind::History);
        run.about.cut_short |= !found.is_minimal;
        run.evidence
            .history
            .since
            .get_or_insert((name.to_owned(), edited.clone()));
        run.evidence.history.isolated = if found.is_minimal { edited } else { Vec::new() };
        if run.evidence.history.isolated.len() != 1
            && !terms.is_out_of_time()
            && interrupted().is_none()
        {
            Sharpener {
                good: Some(&good),
                given: &[],
                strategy: Strategy::Splitting,
                guide,
                terms,
            }
            .sharpen(runner, run)?;
        }
        Ok(())
    })
}

/// A model ranks with what could be had. A formula over evidence that could not be had would rank by nothing.
fn check_evidence(
    run: &Run,
    ranker: &Ranker,
    options: &ranking::Options,
    common: &Common,
) -> anyhow::Result<()> {
    let lacking = options
        .kinds(ranker)
        .into_iter()
        .find(|kind| !run.evidence.has(*kind));
    match (lacking, ranker) {
        (Some(kind), Ranker::Formula(_))
            if run.about.evidence_seconds > 0.0 && interrupted().is_none() =>
        {
            run.warnings
                .iter()
                .for_each(|warning| terminal::warn(common, &warning.text));
            anyhow::bail!(
                "the evidence of {} could not be had; `faultloc rank` ranks this run without it",
                kind.name()
            )
        }
        _ => Ok(()),
    }
}
