//! The session of `faultloc run`: run the tests, and gather the evidence on their failures.

use std::time::{Duration, Instant};

use faultloc_core::evidence::Kind;
use faultloc_core::secrets::PublicText;
use faultloc_core::{Run, Warning, WarningKind, runner};
use faultloc_evidence::{DEEP, for_shards};
use faultloc_exec::Cancel;
use faultloc_search::Report;
use faultloc_versions::SearchOptions;
use faultloc_versions::changes::Changes;
use faultloc_versions::isolate::isolate;
use faultloc_versions::regressions::Regressions;
use faultloc_versions::sharpen::{Sharpener, Strategy};

use crate::config::{Config, Shards};
use crate::disks;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::project::Project;
use crate::session::{Session, save};
use crate::shards::{self, ray::Cluster};

/// Without a budget, how long the search among the edits since a good version may take.
const ISOLATION_TIME: Duration = Duration::from_secs(40);

impl Session<'_> {
    /// Runs the tests, gathers the evidence on their failures, and saves the run.
    ///
    /// If it is cancelled, the run holds what was found until then.
    pub fn run(config: &Config, events: &dyn Events, cancel: &Cancel) -> Result<Run> {
        let (mut run, root, cluster) = disks::guard(config, cancel, || {
            let project = Project::find(config, events, cancel)?;
            let root = project.root().to_owned();
            let analysis = &config.analysis;
            if analysis.is_planned() && !analysis.kinds().contains(&Kind::Mutants) {
                let text = "only mutants are spread over machines, and this ranker reads none";
                return Err(Error::Usage(text.to_owned()));
            }
            let cluster = Cluster::of(config, &project.invocation)?;
            Ok((
                Self::run_here(project, config, events, cancel)?,
                root,
                cluster,
            ))
        })?;
        save(&mut run, &root, config)?;

        if let Some(cluster) = cluster
            && run.evidence.plan.is_some()
            && !cancel.is_cancelled()
            && let Some(merged) = cluster.carry_out(&run, events, cancel)?
        {
            run = merged;
            save(&mut run, &root, config)?;
        }
        Ok(run)
    }

    /// This machine's part of the work.
    fn run_here(
        mut project: Project,
        config: &Config,
        events: &dyn Events,
        cancel: &Cancel,
    ) -> Result<Run> {
        let analysis = &config.analysis;
        let mut session = if let Shards::CarryOut {
            plan: Some(path), ..
        } = &analysis.shards
        {
            let plan = shards::open_plan(&config.folder.join(path))?;
            if plan.evidence.plan.is_none() {
                return Ok(plan);
            }
            Session::resume(plan, project, config, events, cancel)?
        } else {
            let kinds = analysis.kinds();
            let needs_deep_pass = DEEP.iter().any(|kind| kinds.contains(kind));
            project.invocation.builds_once = analysis.good.is_none() && !needs_deep_pass;
            let mut session = Session::open(project, config, events, cancel)?;
            session.locate()?;
            session
        };
        session.do_share_of_plan()?;
        Ok(session.finish())
    }

    /// Surveys and gathers. Mutants that are for shards are only planned.
    fn locate(&mut self) -> Result<()> {
        let analysis = &self.config.analysis;
        // A mistake in these should not cost a run of the tests.
        let since = self.since()?;
        let changes = self.changes()?;
        self.survey()?;
        if !self.has_suspects() {
            return Ok(());
        }
        if let Some(report) = &analysis.report {
            add_report(&mut self.run, report);
        }
        let mut kinds = analysis.kinds();
        if analysis.is_planned() {
            kinds.remove(&Kind::Mutants);
        }
        self.gather(kinds, since.as_ref())?;
        if analysis.is_planned() {
            let every_mutant = analysis.ranker.needs_every_mutant();
            self.run.evidence.plan = Some(for_shards(&self.run, &analysis.guide, every_mutant));
        }
        if let (Some(name), Some(changes)) = (&analysis.good, &changes) {
            match self.compare(name, changes) {
                Ok(()) | Err(runner::Error::Interrupted) => {}
                Err(error) if error.is_full_disk() => return Err(error.into()),
                Err(error) => self.warn(WarningKind::GoodVersionUnused, error.to_string()),
            }
        }
        Ok(())
    }

    /// Finds the edits that cause the failure. If they leave several statements in doubt, it also
    /// generates tests.
    fn compare(&mut self, good_name: &str, changes: &Changes) -> runner::Result<()> {
        let events = self.events;
        let progress = |text: String| events.progress(&text);
        let public = self.public.clone();
        let options = SearchOptions {
            deadline: self.deadline().or(Some(Instant::now() + ISOLATION_TIME)),
            ..self.search_options(&public, &progress)
        };
        let runner = &mut *self.runner;
        let run = &mut self.run;
        let regressions = Regressions::find(runner, run, changes, options)?;
        let found = isolate(runner, run, changes, &regressions, options)?;

        let edited = changes.elements(&run.program, &found.edits);
        run.evidence.collected.insert(Kind::History);
        run.about.cut_short |= !found.is_minimal;
        let history = &mut run.evidence.history;
        if history.since.is_none() {
            history.since = Some((good_name.to_owned(), edited.clone()));
        }
        history.isolated = if found.is_minimal { edited } else { Vec::new() };

        if history.isolated.len() != 1 && !options.is_out_of_time() && !self.cancel.is_cancelled() {
            let sharpener = Sharpener {
                good: Some(&regressions.good),
                given: &[],
                strategy: Strategy::Splitting,
                guide: &self.config.analysis.guide,
                options,
            };
            sharpener.sharpen(runner, run)?;
        }
        Ok(())
    }

    pub(crate) fn search_options<'p>(
        &self,
        public: &'p PublicText,
        progress: &'p dyn Fn(String),
    ) -> SearchOptions<'p> {
        SearchOptions {
            deadline: self.deadline(),
            unconfined: self.config.unconfined,
            seed: self.config.seed,
            public,
            progress,
        }
    }
}

/// Adds a bug report to a run's evidence.
pub fn add_report(run: &mut Run, report: &Report) {
    run.evidence.report = faultloc_search::relevance(report, &run.program);
    run.evidence.collected.insert(Kind::Report);
    if run.evidence.report.is_empty() {
        run.warnings.push(Warning::new(
            WarningKind::ReportUnmatched,
            "the report shares no telling word with the code",
        ));
    }
}
