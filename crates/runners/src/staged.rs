//! The runner of every language whose probes go into its source. The project is built and tested on a [`Stage`], a copy
//! in our cache, by its own tools. A [`Toolchain`] says how, and all probes write one kind of [`log`].

mod batch;
pub mod launch;
pub mod log;
pub mod stage;
mod worker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::{fs, io};

use faultloc_core::runner::{
    Capacity, Error, Isolation, Outcome, Plan, Progress, Result, Runner, Scope, Survey, Version,
    Visit, Worker, names,
};
use faultloc_core::text::count;
use faultloc_core::{Program, Test, Verdict, Warning};
use faultloc_instrument::braces::{Rewriting, Spelling};

use self::launch::{Job, Orders, Supervisor};
use self::log::Record;
use self::stage::Stage;
use crate::Invocation;
use crate::replica::confine;

/// Errors in one part of a project often hide those in the next, so one build may not find them all.
const BUILDS: usize = 12;

/// The tests that a build is for, and whether they are all.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    All,
    Some(&'a [&'a Record]),
    /// Those whose names hold a mark, beside these.
    Added(&'a [&'a Record], &'a str),
}

pub trait Toolchain: Sync {
    fn name(&self) -> &'static str;

    /// How a file calls the probe. Nothing, if it can't.
    fn spelling(&self, program: &Program, file: faultloc_core::FileId) -> Option<Spelling>;

    /// Adds the probe's own files, and the hooks in the tests. `texts` already has the files with probes.
    fn equip(&self, program: &Program, sites: usize, texts: &mut Version);

    /// Where the compiler refuses, the error is [`Error::Rejected`].
    fn build(&mut self, stage: &Stage, audience: Audience) -> Result<()>;

    fn jobs(&self, stage: &Stage, audience: Audience) -> Result<Vec<Job>>;

    /// Where each job is one test: jobs that run many of the same tests in one process, for the survey.
    fn batches(&self, _stage: &Stage) -> Vec<Job> {
        Vec::new()
    }

    /// Adds what a job's output and reports tell to what its probes did.
    fn interpret(
        &self,
        stage: &Stage,
        job: &Job,
        finished: &faultloc_exec::Finished,
        records: &mut Vec<Record>,
    ) -> Result<()>;

    /// See [`Worker::start_cost`].
    fn start_cost(&self) -> u64;

    /// See [`Capacity::headers`].
    fn headers(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether one process can run a test under several mutants.
    fn screens(&self) -> bool {
        false
    }

    /// Whether statements outside functions have probes. Otherwise they are worked out before any test runs.
    fn runs_top_level(&self) -> bool {
        false
    }

    /// Whether its jobs run side by side in the user's own command.
    fn is_parallel(&self) -> bool {
        false
    }
}

pub struct Staged<T> {
    toolchain: T,
    stage: Stage,
    jobs: usize,
    records: HashMap<String, Record>,
    rewriting: Rewriting,
    scope: Scope,
}

impl<T: Toolchain + 'static> Staged<T> {
    pub fn runner(toolchain: T, invocation: &Invocation) -> Result<Box<dyn Runner>> {
        let (stage, jobs) = (Stage::open(invocation)?, invocation.jobs);
        Ok(Box::new(Self {
            toolchain,
            stage,
            jobs,
            records: HashMap::new(),
            rewriting: Rewriting::default(),
            scope: Scope::default(),
        }))
    }

    /// Builds, does `work`, and starts again without what the compiler rejects. Some tools build only as they test.
    fn staged<R>(
        &mut self,
        program: &Program,
        plan: Option<&Plan>,
        version: &Version,
        audience: Audience,
        work: impl Fn(&Self) -> Result<R>,
    ) -> Result<R> {
        let toolchain = &self.toolchain;
        let spelling = |file| plan.and(toolchain.spelling(program, file));
        self.rewriting = Rewriting::new(program, plan.unwrap_or(&Plan::default()), &spelling);
        let known = fs::read(self.withdrawn()?)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        self.rewriting.forgo(&known.unwrap_or_default());
        for build in 1.. {
            let mut texts = version.clone();
            texts.extend(
                self.rewriting
                    .texts(program)
                    .into_iter()
                    .map(|(path, text)| (path, Some(text.into()))),
            );
            self.toolchain
                .equip(program, self.rewriting.sites().len(), &mut texts);
            self.stage.show(&texts)?;
            let (text, errors) = match self
                .toolchain
                .build(&self.stage, audience)
                .and_then(|()| work(self))
            {
                Err(Error::Rejected(text, errors)) => (text, errors),
                other => return other,
            };
            let places = Vec::from_iter(
                errors
                    .iter()
                    .filter_map(|(path, line)| Some((program.file_named(path)?, *line))),
            );
            if build == BUILDS || !self.rewriting.withdraw(program, &places) {
                return Err(Error::Rejected(text, errors));
            }
        }
        unreachable!("the last build returns")
    }

    /// The file that lists the probes which the last survey had to do without.
    fn withdrawn(&self) -> io::Result<PathBuf> {
        Ok(self.stage.beside("probes")?.join("withdrawn.json"))
    }

    fn supervisor<'a>(&'a self, program: &'a Program) -> Supervisor<'a> {
        let Self {
            toolchain,
            stage,
            rewriting,
            ..
        } = self;
        let jobs = if toolchain.is_parallel() {
            self.jobs
        } else {
            1
        };
        Supervisor {
            toolchain,
            stage,
            program,
            rewriting,
            jobs,
            confinement: None,
        }
    }

    fn known(&self, tests: &[&Test]) -> Vec<Record> {
        tests
            .iter()
            .filter_map(|test| self.records.get(&test.id))
            .cloned()
            .collect()
    }
}

impl<T: Toolchain + 'static> Runner for Staged<T> {
    fn name(&self) -> &'static str {
        self.toolchain.name()
    }

    fn capacity(&self) -> Capacity {
        Capacity {
            functions: 12,
            mutants: 240,
            builds: usize::MAX,
            headers: self.toolchain.headers(),
        }
    }

    fn survey(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        progress(Progress::Building);
        let orders = Orders {
            mode: log::COVER,
            scope: scope.clone(),
            ..Orders::default()
        };
        let work = |this: &Self| batch::survey(&this.supervisor(program), &orders, progress);
        let ran = self.staged(
            program,
            Some(&Plan::default()),
            &Version::new(),
            Audience::All,
            work,
        )?;
        fs::write(
            self.withdrawn()?,
            serde_json::to_vec(&self.rewriting.withdrawn).map_err(io::Error::from)?,
        )?;
        let mut loaded = ran.loaded;
        if !self.toolchain.runs_top_level() {
            loaded.extend(
                (0..)
                    .zip(&program.elements)
                    .filter(|(_, it)| it.function.is_none())
                    .map(|(id, _)| id),
            );
        }
        let text = format!(
            "{} don't compile with a probe and are not ranked",
            count(self.rewriting.unprobed, "statement")
        );
        let warnings = Vec::from_iter(
            (self.rewriting.unprobed > 0).then(|| Warning::new("unmeasured-code", text)),
        );
        let tests = ran
            .records
            .iter()
            .map(|record| record.test.clone())
            .collect();
        self.records = ran
            .records
            .into_iter()
            .map(|record| (record.test.id.clone(), record.outline()))
            .collect();
        self.scope = Scope {
            first: Vec::new(),
            ..scope.clone()
        };
        Ok(Survey {
            tests,
            loaded,
            unrun: ran.unrun,
            parallel: self.toolchain.is_parallel(),
            output: ran.output,
            warnings,
        })
    }

    fn repeat(&mut self, program: &Program, tests: &[&Test]) -> Result<Vec<Outcome>> {
        let (known, orders) = (
            self.known(tests),
            Orders {
                scope: self.scope.clone(),
                ..Orders::default()
            },
        );
        let ran = self.supervisor(program).run(
            Audience::Some(&Vec::from_iter(&known)),
            &orders,
            &|_| (),
        )?;
        let outcome =
            |test: &&Test| match ran.records.iter().find(|record| record.test.id == test.id) {
                // A verdict that came from a report can't be told by the probe alone.
                Some(record) if !self.records[&test.id].is_reported => record.outcome(program),
                _ => Outcome {
                    verdict: test.verdict,
                    ..Outcome::default()
                },
            };
        Ok(tests.iter().map(outcome).collect())
    }

    fn prepare<'a>(
        &'a mut self,
        program: &'a Program,
        plan: &Plan,
        tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        let edited = |edit: &faultloc_core::mutant::Edit| {
            let file = program.file(edit.file);
            (
                file.path.clone(),
                file.text.as_deref().map(|text| edit.apply(text).into()),
            )
        };
        let (version, known): (Version, _) =
            (plan.edits.iter().map(edited).collect(), self.known(tests));
        let probed = Some(plan).filter(|_| version.is_empty());
        self.staged(
            program,
            probed,
            &version,
            Audience::Some(&Vec::from_iter(&known)),
            |_| Ok(()),
        )?;
        let confinement = confine(
            plan.isolation == Isolation::Unconfined,
            self.stage.writable(plan.isolation != Isolation::InPlace),
        )?;
        let supervisor = Supervisor {
            confinement,
            jobs: 1,
            ..self.supervisor(program)
        };
        Ok(Box::new(worker::Prepared {
            supervisor,
            records: &self.records,
            has_edits: probed.is_none(),
        }))
    }

    fn visit(&mut self, visit: &Visit) -> Result<Vec<Test>> {
        let (known, wide) = (self.known(visit.tests), Plan::default());
        let known = Vec::from_iter(&known);
        let audience = visit
            .added
            .map_or(Audience::Some(&known), |mark| Audience::Added(&known, mark));
        let orders = Orders {
            mode: log::COVER,
            scope: Scope {
                timeout: Some(visit.limit),
                ..Scope::default()
            },
            ..Orders::default()
        };
        let work = |this: &Self| {
            let confinement = confine(visit.unconfined, this.stage.writable(true))?;
            Supervisor {
                confinement,
                ..this.supervisor(visit.program)
            }
            .run(audience, &orders, &|_| ())
        };
        let ran = self.staged(
            visit.program,
            visit.measured.then_some(&wide),
            visit.version,
            audience,
            work,
        )?;
        Ok(ran
            .records
            .into_iter()
            .map(|record| record.test)
            .filter(|test| test.verdict != Verdict::Skipped)
            .collect())
    }
}

/// Whether the user has asked for a test first.
pub(crate) fn is_named(scope: &Scope, id: &str) -> bool {
    scope.first.iter().any(|name| names(name, id))
}
