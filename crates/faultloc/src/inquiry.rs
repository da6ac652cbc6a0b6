//! What `run`, `sharpen` and `isolate` share: a project whose tests have been run, and the evidence that comes after.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::Runner;
use faultloc_core::shard::Shard;
use faultloc_core::{Program, Run, Warning};
use faultloc_evidence::changes::Changes;
use faultloc_evidence::history::{self, Git};
use faultloc_evidence::isolate::Terms;
use faultloc_evidence::{Request, deepen};
use faultloc_exec::interrupted;
use indicatif::ProgressBar;

use crate::options::Common;
use crate::outcome::Status;
use crate::project::{Project, within_repository};
use crate::selection::Selection;
use crate::testing::{Surveyed, Testing};
use crate::{ranking, store, terminal};

/// The options of the commands that gather evidence and rank.
#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub ranking: ranking::Options,
    /// Suspect what has changed since the merge base with this revision
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    /// Where the run is saved [default: .faultloc/run.db]
    #[arg(long, value_name = "PATH")]
    pub save: Option<PathBuf>,
}

pub struct Inquiry<'a> {
    pub run: Run,
    pub runner: Box<dyn Runner>,
    pub root: PathBuf,
    pub bar: ProgressBar,
    /// What the tests printed.
    pub output: String,
    parallel: bool,
    testing: &'a Testing,
    common: &'a Common,
    surveyed: Instant,
}

impl<'a> Inquiry<'a> {
    pub fn start(
        project: Project,
        selection: &Selection,
        testing: &'a Testing,
        common: &'a Common,
    ) -> anyhow::Result<Self> {
        Self::survey(
            project,
            |project| project.program(selection),
            testing,
            common,
        )
    }

    /// The same, with the code that `read` gives.
    pub fn survey(
        project: Project,
        read: impl FnOnce(&Project) -> anyhow::Result<(Program, Vec<Warning>)> + Send,
        testing: &'a Testing,
        common: &'a Common,
    ) -> anyhow::Result<Self> {
        faultloc_exec::catch_signals()?;
        let bar = terminal::progress(common);
        bar.set_message("Reading the code");
        // Making a runner mostly waits for other programs.
        let (read, runner) = std::thread::scope(|threads| {
            let reading = threads.spawn(|| read(&project));
            let runner = project.runner();
            (
                reading
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                runner,
            )
        });
        let ((program, warnings), mut runner) = (read?, runner?);
        let Surveyed {
            mut run,
            parallel,
            output,
        } = testing.survey(&mut *runner, program, &project.invocation.words, &bar)?;
        run.warnings.extend(warnings);
        run.about.root = within_repository(&project.invocation.root);
        if common.verbose {
            bar.suspend(|| terminal::relay(&output));
        }
        Ok(Self {
            run,
            runner,
            root: project.invocation.root,
            bar,
            output,
            parallel,
            testing,
            common,
            surveyed: Instant::now(),
        })
    }

    pub fn has_suspects(&self) -> bool {
        interrupted().is_none()
            && self
                .run
                .tests
                .iter()
                .any(|test| test.verdict.fails() && !test.covered.is_empty())
    }

    /// Lends the runner and the run to work that has until `deadline`.
    pub fn with_terms<T>(
        &mut self,
        deadline: Option<Instant>,
        work: impl FnOnce(&mut dyn Runner, &mut Run, Terms) -> T,
    ) -> T {
        let progress = |text| self.bar.set_message(text);
        let terms = Terms {
            deadline,
            unconfined: self.testing.unconfined,
            seed: self.common.seed,
            progress: &progress,
        };
        work(&mut *self.runner, &mut self.run, terms)
    }

    /// When the user's budget ends, if they gave one.
    pub fn deadline(&self) -> Option<Instant> {
        self.testing.budget.map(|budget| self.surveyed + budget)
    }

    /// `since` is the merge base that [`Options::merge_base`] gave.
    pub fn gather(
        &mut self,
        options: &Options,
        ranker: &Ranker,
        kinds: BTreeSet<Kind>,
        since: Option<&str>,
    ) {
        let guide = options.ranking.by.guide();
        if let Some(git) = kinds
            .contains(&Kind::History)
            .then(|| Git::open(&self.root))
            .flatten()
        {
            self.bar.set_message("Reading the history");
            let ranking = Ranking::new(&self.run, &guide);
            history::collect(
                &git,
                &mut self.run,
                &ranking,
                options.since.as_deref().zip(since),
                self.common.jobs(),
            );
        }
        self.deepen(
            kinds,
            &guide,
            (
                ranker.needs_every_mutant(),
                options.ranking.shows_conditions(),
            ),
            None,
        );
    }

    /// Tries a part of the mutants of the run's plan. All shards have one guide, whatever their options.
    pub fn carry_out(&mut self, shard: Shard) {
        let every_test = self
            .run
            .evidence
            .plan
            .as_ref()
            .is_some_and(|plan| plan.every_test);
        self.deepen(
            [Kind::Mutants].into(),
            &Ranker::default(),
            (every_test, false),
            Some(shard),
        );
        self.run
            .evidence
            .plan
            .iter_mut()
            .for_each(|plan| plan.shard = Some(shard));
    }

    fn deepen(
        &mut self,
        kinds: BTreeSet<Kind>,
        guide: &Ranker,
        (every_mutant, every_condition): (bool, bool),
        shard: Option<Shard>,
    ) {
        let request = Request {
            kinds,
            guide,
            every_mutant,
            every_condition,
            shard,
            budget: self
                .testing
                .budget
                .map(|budget| budget.saturating_sub(self.surveyed.elapsed())),
            jobs: self.common.jobs(),
            parallel: self.parallel,
            unconfined: self.testing.unconfined,
            progress: &|text| self.bar.set_message(text),
        };
        deepen(&mut *self.runner, &mut self.run, &request);
        self.run.about.evidence_seconds = self.surveyed.elapsed().as_secs_f64();
    }

    /// Ends the runner's processes, and saves the run.
    pub fn finish(self, save: Option<&Path>) -> Run {
        let Self { mut run, root, .. } = self;
        run.about.cut_short |= interrupted().is_some();
        store::keep(&mut run, &root, save);
        run
    }
}

impl Options {
    pub fn merge_base(&self, root: &Path) -> anyhow::Result<Option<String>> {
        let Some(revision) = &self.since else {
            return Ok(None);
        };
        let git = Git::open(root).ok_or_else(|| {
            Status::Usage.because("--since needs a project that is committed to git")
        })?;
        git.merge_base(revision).map(Some).ok_or_else(|| {
            Status::Usage.because(format!(
                "git finds no merge base with {revision}; check the name, or fetch more history"
            ))
        })
    }
}

/// The edits since `--good`, which is a folder or else a revision.
pub fn changes(good: &str, root: &Path) -> anyhow::Result<Changes> {
    if Path::new(good).is_dir() {
        return Ok(Changes::between(Path::new(good), root)?);
    }
    let git = Git::open(root);
    let folder = git.as_ref().and_then(|git| git.export(good)).ok_or_else(|| {
        Status::Usage.because(format!(
            "--good: {good} is neither a folder nor a revision of this project; check it, or fetch more history"
        ))
    })?;
    Ok(Changes::between(&folder, root)?)
}
