//! `cargo test`.
//!
//! The user's own command runs in the user's own tree, but builds in our cache, and three [`shim`]s stand in for the
//! programs that cargo starts: the compiler reads a [`mirror`] of the tree that has probes in it, and test binaries
//! and rustdoc are noted rather than run. We then run each test in a process of its own, with a [`tape`].

mod build;
mod command;
mod doctests;
mod failure;
mod harness;
mod mirror;
mod probe;
mod seed;
mod shim;
mod suite;
mod survey;
mod tape;
mod visit;
mod worker;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use faultloc_core::runner::{
    Error, Outcome, Plan, Progress, Result, Runner, Scope, Survey, Visit, Worker,
};
use faultloc_core::{Program, Test};
use faultloc_instrument::rust::Rewriting;
use faultloc_syntax::Language;
use faultloc_syntax::languages::rust::Rust;

use self::build::Builder;
use self::command::CargoCommand;
pub use self::shim::stand_in;
use self::suite::{Case, Conditions, Suite};
use self::workspace::Workspace;
use crate::replica::Lodging;
use crate::{Invocation, Kind};

pub struct Cargo;

impl Kind for Cargo {
    fn usual_command(&self) -> &'static str {
        "cargo test"
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Rust]
    }

    fn recognizes(&self, words: &[String]) -> bool {
        CargoCommand::parse(words).is_some()
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        folder
            .join("Cargo.toml")
            .is_file()
            .then(|| vec!["cargo".to_owned(), "test".to_owned()])
    }

    fn root(&self, words: &[String], folder: &Path) -> Result<PathBuf> {
        Ok(Workspace::of(&parse(words)?, folder)?
            .workspace_root
            .canonicalize()?)
    }

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>> {
        let builder = Builder::new(parse(&invocation.words)?, invocation)?;
        Ok(Box::new(CargoRunner {
            builder,
            cases: HashMap::new(),
            limit: Scope::default(),
            surveyed: None,
            lodging: None,
        }))
    }
}

fn parse(words: &[String]) -> Result<CargoCommand> {
    let complaint = || {
        Error::CannotRun(format!(
            "`{}` is not a `cargo test` command",
            words.join(" ")
        ))
    };
    CargoCommand::parse(words).ok_or_else(complaint)
}

struct CargoRunner {
    builder: Builder,
    /// By their ids.
    cases: HashMap<String, Case>,
    limit: Scope,
    /// The survey's build, until a plan is built over it.
    surveyed: Option<Suite>,
    lodging: Option<Lodging>,
}

impl CargoRunner {
    fn case(&self, test: &Test) -> Result<&Case> {
        self.cases
            .get(&test.id)
            .ok_or_else(|| Error::CannotRun(format!("cargo has no test {}", test.id)))
    }
}

impl Runner for CargoRunner {
    fn name(&self) -> &'static str {
        "cargo test"
    }

    fn survey(
        &mut self,
        program: &Program,
        scope: &Scope,
        progress: &dyn Fn(Progress),
    ) -> Result<Survey> {
        progress(Progress::Building);
        let (suite, warnings) = self.builder.build_wide(program)?;
        let (mut survey, cases) = survey::survey(&suite, program, scope, progress)?;
        survey.warnings.extend(warnings);
        (self.cases, self.limit, self.surveyed) = (cases, scope.clone(), Some(suite));
        Ok(survey)
    }

    fn repeat(&mut self, program: &Program, tests: &[&Test]) -> Result<Vec<Outcome>> {
        let suite = match self.surveyed.take() {
            Some(suite) => suite,
            None => self.builder.build_wide(program)?.0,
        };
        let run = |test: &&Test| {
            let own = if test.verdict == faultloc_core::Verdict::TimedOut {
                Default::default()
            } else {
                test.duration
            };
            suite.run(self.case(test)?, &Conditions::within(self.limit.limit(own)))
        };
        let outcomes = tests.iter().map(run).collect();
        self.surveyed = Some(suite);
        outcomes
    }

    fn prepare<'a>(
        &'a mut self,
        program: &'a Program,
        plan: &Plan,
        tests: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        self.surveyed = None;
        let case = |test: &&Test| Ok((test.id.clone(), self.case(test)?.clone()));
        let cases: HashMap<String, Case> = tests.iter().map(case).collect::<Result<_>>()?;
        let failing = tests.iter().filter(|test| !test.verdict.passes());
        let stepped: Vec<&str> = failing.map(|test| cases[&test.id].name.as_str()).collect();
        let rewriting = Rewriting::deep(program, plan, &stepped);
        Ok(Box::new(worker::CargoWorker::build(
            &self.builder,
            program,
            plan,
            rewriting,
            cases,
        )?))
    }

    fn visit(&mut self, visit: &Visit) -> Result<Vec<Test>> {
        self.surveyed = None;
        let lodging = Lodging::of(
            &mut self.lodging,
            &self.builder.invocation.root,
            visit.version,
        )?;
        visit::visit(&self.builder, lodging, &self.cases, visit)
    }
}
