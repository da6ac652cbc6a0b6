//! A run spread over machines: carrying out a part of its plan, and joining the parts.

pub(crate) mod ray;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::secrets::{is_concealed, restore_ids};
use faultloc_core::shard::{Merger, Shard};
use faultloc_core::text::{as_typed, count};
use faultloc_core::{Run, WarningKind};
use faultloc_evidence::Request;
use faultloc_exec::Cancel;

use crate::config::{Config, Shards};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::project::Project;
use crate::selection::read_source;
use crate::session::Session;
use crate::sources::Sources;
use crate::store;

impl<'a> Session<'a> {
    /// Takes up a plan that was made elsewhere. The tests run once here too, since that is how a
    /// runner comes to know them.
    pub(crate) fn resume(
        plan: Run,
        project: Project,
        config: &'a Config,
        events: &'a dyn Events,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let mut program = plan.program.clone();
        for file in &mut program.files {
            let text = read_source(&project.root().join(&file.path)).ok();
            // The plan has stars for what is not public in an ignored file.
            let is_ignored = plan.about.ignored_files.contains(&file.path);
            let is_as_long = text.as_ref().map(String::len) == file.text.as_ref().map(String::len);
            if text != file.text && !(is_ignored && is_as_long) {
                return Err(Error::Failed(format!(
                    "{} is not as it was for the plan; check out the same version, or make a new plan",
                    file.path
                )));
            }
            file.text = text;
        }
        let sources = Sources {
            program: program.clone(),
            ..Sources::default()
        };
        let runner = project.runner()?;
        let mut session = Self::new(project, sources, runner, config, events, cancel);
        session.run.about.ignored_files = plan.about.ignored_files.clone();
        session.survey()?;

        let mut tests = plan.tests.clone();
        restore_ids(&mut tests, &session.run.tests);
        let ran_here: HashMap<_, _> = session
            .run
            .tests
            .iter()
            .map(|test| (&test.id, test))
            .collect();
        let mut needed = tests.iter().filter(|test| !test.covered.is_empty());
        if !cancel.is_cancelled()
            && let Some(test) = needed.find(|test| !ran_here.contains_key(&test.id))
        {
            return Err(Error::Failed(format!(
                "the plan's test {} did not run here; give the plan's command, `{}`",
                test.id,
                as_typed(&plan.about.command)
            )));
        }
        // Controls are compared with these messages, of which the plan may have only a part.
        for test in &mut tests {
            if let Some(planned) = &mut test.failure
                && let Some(here) = ran_here.get(&test.id).and_then(|own| own.failure.as_ref())
                && is_concealed(&planned.message)
            {
                planned.message = here.message.clone();
            }
        }
        session.run = Run {
            program,
            tests,
            ..plan.clone()
        };
        session.saved_plan = Some(plan);
        session.run.about.cut_short = false;
        Ok(session)
    }

    /// Tries this machine's share of the run's plan, if it has one, and says what is left to do.
    pub(crate) fn do_share_of_plan(&mut self) -> Result<()> {
        let Some(plan) = &self.run.evidence.plan else {
            return Ok(());
        };
        let mutants = count(plan.mutants.len(), "mutant");
        let text = match self.config.analysis.shards {
            Shards::CarryOut { shard: None, .. } => {
                self.try_shard(Shard::WHOLE)?;
                let merger = Merger::new("", std::mem::take(&mut self.run));
                self.run = merger.and_then(Merger::finish).map_err(Error::Failed)?;
                return Ok(());
            }
            Shards::CarryOut {
                shard: Some(shard), ..
            } => {
                self.try_shard(shard)?;
                format!(
                    "this run is shard {shard} of a plan of {mutants}; `faultloc merge` joins the shards"
                )
            }
            _ => format!(
                "this run is a plan of {mutants}; `faultloc run --plan RUN --shard K/N` tries them"
            ),
        };
        self.warn(WarningKind::PlanUnfinished, text);
        Ok(())
    }

    fn try_shard(&mut self, shard: Shard) -> Result<()> {
        let events = self.events;
        let progress = |text: String| events.progress(&text);
        // All shards must have one guide, whatever their options.
        let guide = Ranker::default();
        let plan = self.run.evidence.plan.as_ref();
        let request = Request {
            kinds: [Kind::Mutants].into(),
            guide: &guide,
            every_mutant: plan.is_some_and(|plan| plan.every_test),
            shard: Some(shard),
            ..self.request(&progress)
        };
        self.deepen(&request)?;
        if let Some(plan) = &mut self.run.evidence.plan {
            plan.shard = Some(shard);
        }
        if !self.run.evidence.has(Kind::Mutants) && !self.cancel.is_cancelled() {
            let cause = self.run.warnings.last().map_or("", |last| &last.text);
            let text = format!(
                "the plan cannot be carried out: {}",
                self.public.prose(cause)
            );
            return Err(Error::Failed(text));
        }
        Ok(())
    }
}

/// A run in which no test fails has no plan, and is its own result.
pub(crate) fn open_plan(path: &Path) -> Result<Run> {
    let mut run = store::open(path)?;
    let plan = run.evidence.plan.as_ref();
    let is_plan = plan.is_some_and(|plan| plan.shard.is_none());
    if !is_plan && !run.failing().is_empty() {
        return Err(Error::Failed(format!(
            "{} is not a plan; `faultloc run --plan-only` saves one",
            path.display()
        )));
    }
    run.warnings
        .retain(|warning| warning.kind != WarningKind::PlanUnfinished);
    Ok(run)
}

/// Joins the saved shards of one run.
pub fn merge(paths: &[PathBuf]) -> Result<Run> {
    let Some((first_path, others)) = paths.split_first() else {
        return Err(Error::Failed("there is no shard to merge".to_owned()));
    };
    let first = store::open(first_path)?;
    let first_name = first_path.display().to_string();
    if first.failing().is_empty() {
        for path in others {
            if !store::open(path)?.failing().is_empty() {
                return Err(Error::Failed(format!(
                    "tests fail in {} and not in {first_name}; give all shards one --plan",
                    path.display()
                )));
            }
        }
        return Ok(first);
    }
    let mut merger = Merger::new(&first_name, first).map_err(Error::Failed)?;
    for path in others {
        let name = path.display().to_string();
        merger
            .add(&name, store::open(path)?)
            .map_err(Error::Failed)?;
    }
    merger.finish().map_err(Error::Failed)
}
