//! A run spread over machines: making its plan, carrying out a part, and joining the parts.

pub mod ray;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use clap::Args;
use faultloc_core::evidence::Kind;
use faultloc_core::shard::{Merger, Shard, UNFINISHED};
use faultloc_core::text::count;
use faultloc_core::{Run, Warning};
use faultloc_exec::interrupted;

use crate::inquiry::Inquiry;
use crate::options::Common;
use crate::project::{Project, shown};
use crate::selection::read_source;
use crate::store;
use crate::testing::Testing;

#[derive(Args)]
#[command(next_help_heading = "More than one machine")]
#[group(id = "shards", multiple = true, conflicts_with_all = ["each", "good"])]
pub struct Options {
    /// Save the coverage and a plan of mutants, and try none of them
    #[arg(long, conflicts_with_all = ["plan", "shard", "ray"])]
    pub plan_only: bool,
    /// Carry out the plan of this saved run
    #[arg(long, value_name = "RUN")]
    pub plan: Option<PathBuf>,
    /// Carry out one part of the plan, for `faultloc merge`
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Hand the shards to the Ray cluster at this address
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["shard", "plan"])]
    pub ray: Option<String>,
}

impl Options {
    pub fn is_planned(&self) -> bool {
        self.plan_only || self.plan.is_some() || self.shard.is_some() || self.ray.is_some()
    }

    /// Does this machine's share of the inquiry's plan.
    pub fn carry_out(&self, inquiry: &mut Inquiry) -> anyhow::Result<()> {
        let mutants = count(
            inquiry
                .run
                .evidence
                .plan
                .as_ref()
                .map_or(0, |plan| plan.mutants.len()),
            "mutant",
        );
        let text = if self.plan_only || self.ray.is_some() {
            format!(
                "this run is a plan of {mutants}; `faultloc run --plan RUN --shard K/N` tries them"
            )
        } else {
            inquiry.carry_out(self.shard.unwrap_or(Shard::WHOLE));
            let run = &mut inquiry.run;
            if !run.evidence.has(Kind::Mutants) && interrupted().is_none() {
                bail!(
                    "the plan cannot be carried out: {}",
                    run.warnings.last().map_or("", |it| &it.text)
                );
            }
            let Some(shard) = self.shard else {
                *run = Merger::new("", std::mem::take(run))
                    .and_then(Merger::finish)
                    .map_err(|it| anyhow!(it))?;
                return Ok(());
            };
            format!(
                "this run is shard {shard} of a plan of {mutants}; `faultloc merge` joins the shards"
            )
        };
        inquiry.run.warnings.push(Warning::new(UNFINISHED, text));
        Ok(())
    }
}

/// A run in which no test fails has no plan, and is its own result.
pub fn open_plan(path: &Path) -> anyhow::Result<Run> {
    let mut run = store::open(Some(path))?;
    let is_plan = run
        .evidence
        .plan
        .as_ref()
        .is_some_and(|plan| plan.shard.is_none());
    ensure!(
        is_plan || run.failing().is_empty(),
        "{} is not a plan; `faultloc run --plan-only` saves one",
        path.display()
    );
    run.warnings.retain(|warning| warning.kind != UNFINISHED);
    Ok(run)
}

/// Takes up a plan that was made elsewhere. The tests run once here too, since that is how a runner comes to know them.
pub fn resume<'a>(
    plan: Run,
    project: Project,
    testing: &'a Testing,
    common: &'a Common,
) -> anyhow::Result<Inquiry<'a>> {
    for file in &plan.program.files {
        if read_source(&project.invocation.root.join(&file.path)).ok() != file.text {
            bail!(
                "{} is not as it was for the plan; check out the same version, or make a new plan",
                file.path
            );
        }
    }
    let mut inquiry = Inquiry::survey(
        project,
        |_| Ok((plan.program.clone(), Vec::new())),
        testing,
        common,
    )?;
    let here: HashSet<&str> = inquiry
        .run
        .tests
        .iter()
        .map(|test| test.id.as_str())
        .collect();
    let mut needed = plan
        .tests
        .iter()
        .filter(|test| !test.covered.is_empty() && interrupted().is_none());
    if let Some(test) = needed.find(|test| !here.contains(test.id.as_str())) {
        bail!(
            "the plan's test {} did not run here; give the plan's command, `{}`",
            test.id,
            shown(&plan.about.command)
        );
    }
    inquiry.run = plan;
    inquiry.run.about.cut_short = false;
    Ok(inquiry)
}

pub fn merge(paths: &[PathBuf]) -> anyhow::Result<Run> {
    let mut parts = paths
        .iter()
        .map(|path| anyhow::Ok((path.display().to_string(), store::open(Some(path))?)));
    let (name, first) = parts
        .next()
        .ok_or_else(|| anyhow!("there is no shard to merge"))??;
    if first.failing().is_empty() {
        for part in parts {
            let (other, run) = part?;
            ensure!(
                run.failing().is_empty(),
                "tests fail in {other} and not in {name}; give all shards one --plan"
            );
        }
        return Ok(first);
    }
    let mut merger = Merger::new(&name, first).map_err(anyhow::Error::msg)?;
    for part in parts {
        let (name, run) = part?;
        merger.add(&name, run).map_err(anyhow::Error::msg)?;
    }
    merger.finish().map_err(anyhow::Error::msg)
}
