//! The state that every kind of session shares: a project, its runner, and the run so far.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use faultloc_core::evidence::Kind;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::{self, Runner};
use faultloc_core::secrets::{PublicText, conceal};
use faultloc_core::{FileId, Run};
use faultloc_evidence::{Request, deepen};
use faultloc_exec::Cancel;
use faultloc_versions::changes::Changes;
use faultloc_versions::git::Git;
use faultloc_versions::history::{self, Since};
use faultloc_versions::snapshot::Snapshot;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::project::Project;
use crate::secrets::{is_private, public_text};
use crate::selection::Selection;
use crate::sources::{self, Sources};
use crate::store;

/// One project's tests, from their first run until the result.
///
/// Give each session a [`Cancel`] of its own: when it ends, it kills what is left of the processes
/// that were started with its token.
pub struct Session<'a> {
    pub(crate) config: &'a Config,
    pub(crate) events: &'a dyn Events,
    pub(crate) cancel: &'a Cancel,
    pub(crate) project: Project,
    pub(crate) runner: Box<dyn Runner>,
    pub(crate) run: Run,
    /// What may be shown of the text that the run holds.
    pub(crate) public: Arc<PublicText>,
    /// The plan that this session carries out, as it was saved.
    pub(crate) saved_plan: Option<Run>,
    /// The files that could not be parsed whole.
    pub(crate) unparsed: Vec<FileId>,
    /// Whether the user's command runs tests side by side.
    pub(crate) is_parallel: bool,
    /// When the survey ended, and the budget began.
    pub(crate) surveyed: Instant,
}

impl<'a> Session<'a> {
    /// Reads the project's code, and makes its runner. No test is run yet.
    pub(crate) fn open(
        project: Project,
        config: &'a Config,
        events: &'a dyn Events,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let selection = Selection::new(&config.globs)?;
        events.progress("Reading the code");
        // Making a runner mostly waits for other programs, so the code is read meanwhile.
        let (sources, runner) = std::thread::scope(|threads| {
            let reader = threads.spawn(|| sources::read(&project, &selection));
            let runner = project.runner();
            match reader.join() {
                Ok(sources) => (sources, runner),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        });
        let (mut sources, mut runner) = (sources?, runner?);
        sources.mark_test_files(&runner.test_files(), &selection);
        Ok(Self::new(project, sources, runner, config, events, cancel))
    }

    pub(crate) fn new(
        project: Project,
        sources: Sources,
        runner: Box<dyn Runner>,
        config: &'a Config,
        events: &'a dyn Events,
        cancel: &'a Cancel,
    ) -> Self {
        let mut run = Run {
            program: sources.program,
            warnings: sources.warnings,
            ..Run::default()
        };
        run.about.runner = runner.name().to_owned();
        run.about.command = project.invocation.words.clone();
        run.about.root = project.path_in_repository();
        Self {
            public: Arc::new(public_text(config, &project, &run, "")),
            saved_plan: None,
            config,
            events,
            cancel,
            project,
            runner,
            run,
            unparsed: sources.unparsed,
            is_parallel: false,
            surveyed: Instant::now(),
        }
    }

    /// Whether there is code to gather evidence on, and leave to do so.
    pub(crate) fn has_suspects(&self) -> bool {
        let mut failing = self.run.tests.iter().filter(|test| test.verdict.fails());
        !self.cancel.is_cancelled() && failing.any(|test| !test.covered.is_empty())
    }

    /// When the user's budget ends, if they gave one.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.config.budget.map(|budget| self.surveyed + budget)
    }

    /// The merge base with the revision of `--since`, if that was given.
    pub(crate) fn since(&self) -> Result<Option<Since>> {
        let Some(revision) = &self.config.analysis.since else {
            return Ok(None);
        };
        let Some(git) = Git::open(self.project.root(), self.cancel) else {
            let text = "--since needs a project that is committed to git";
            return Err(Error::Usage(text.to_owned()));
        };
        let Some(merge_base) = git.merge_base(revision) else {
            return Err(Error::Usage(format!(
                "git finds no merge base with {revision}; check the name, or fetch more history"
            )));
        };
        Ok(Some(Since {
            revision: revision.clone(),
            merge_base,
        }))
    }

    /// The edits since the version of `--good`, if that was given.
    pub(crate) fn changes(&self) -> Result<Option<Changes>> {
        let Some(name) = &self.config.analysis.good else {
            return Ok(None);
        };
        let root = self.project.root();
        let folder = self.config.folder.join(name);
        let good = if !name.is_empty() && folder.is_dir() {
            Some(Snapshot::of_folder(&folder, self.cancel)?)
        } else {
            Snapshot::of_revision(root, name, self.cancel)?
        };
        let Some(good) = good else {
            return Err(Error::Usage(format!(
                "--good: {name} is neither a folder nor a revision of this project; check it, or fetch more history"
            )));
        };
        let today = Snapshot::of_folder(root, self.cancel)?;
        Ok(Some(Changes::between(&good, &today, &self.run.program)?))
    }

    /// Adds these kinds of evidence to a surveyed run.
    pub(crate) fn gather(&mut self, kinds: BTreeSet<Kind>, since: Option<&Since>) -> Result<()> {
        let analysis = &self.config.analysis;
        if kinds.contains(&Kind::History)
            && let Some(git) = Git::open(self.project.root(), self.cancel)
        {
            self.events.progress("Reading the history");
            let ranking = Ranking::new(&self.run, &analysis.guide);
            history::collect(&git, &mut self.run, &ranking, since, self.config.jobs);
        }
        let events = self.events;
        let progress = |text: String| events.progress(&text);
        let request = Request {
            kinds,
            every_mutant: analysis.ranker.needs_every_mutant(),
            every_condition: analysis.every_condition,
            ..self.request(&progress)
        };
        self.deepen(&request)
    }

    /// A request for no evidence yet, within the session's limits.
    pub(crate) fn request<'r>(&self, progress: &'r (dyn Fn(String) + Sync)) -> Request<'r>
    where
        'a: 'r,
    {
        let config = self.config;
        let spent = self.surveyed.elapsed();
        Request {
            kinds: BTreeSet::new(),
            guide: &config.analysis.guide,
            every_mutant: false,
            every_condition: false,
            shard: None,
            budget: config.budget.map(|budget| budget.saturating_sub(spent)),
            jobs: config.jobs,
            parallel: self.is_parallel,
            unconfined: config.unconfined,
            progress,
        }
    }

    pub(crate) fn deepen(&mut self, request: &Request) -> Result<()> {
        deepen(&mut *self.runner, &mut self.run, request)?;
        self.run.about.evidence_seconds = self.surveyed.elapsed().as_secs_f64();
        Ok(())
    }

    /// An error of changed code, which may quote what the user's command would never print.
    pub(crate) fn concealed(&self, error: runner::Error) -> Error {
        match Error::from(error) {
            Error::CannotRun(text) => Error::CannotRun(self.public.prose(&text)),
            other => other,
        }
    }

    /// Ends the session's processes. This is the only way out for a run, and it hides what is not public.
    pub(crate) fn finish(self) -> Run {
        let mut run = self.run;
        run.about.cut_short |= self.cancel.is_cancelled();
        run.about.is_private |=
            self.config.shows_values || is_private(self.project.root(), &run.program);
        conceal(&mut run, &self.public);
        // All shards of a plan must agree, whatever each machine's tests have printed.
        if let Some(plan) = self.saved_plan {
            run.program = plan.program;
            run.tests = plan.tests;
            run.about.command = plan.about.command;
        }
        // Only now are the ids fit to be shown.
        for (&test, reason) in &run.evidence.set_aside {
            tracing::info!("{} is set aside: {reason}", run.test(test).id);
        }
        run
    }
}

/// Saves a run where the configuration says.
pub(crate) fn save(run: &mut Run, root: &std::path::Path, config: &Config) -> Result<()> {
    let path = config.save.as_ref().map(|path| config.folder.join(path));
    store::save_or_warn(run, root, path.as_deref())
}
