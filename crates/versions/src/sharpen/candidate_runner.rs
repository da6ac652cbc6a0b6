//! Running candidates on a version. They are all built at once, and those that the compiler rejects are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use faultloc_core::runner::{Error, Result, Runner, Version, Visit};
use faultloc_core::value::MAX_TEXT;
use faultloc_core::{FileId, Run, SourceFile, Test, Verdict, loading};
use faultloc_syntax::sketch::{Dialect, Expectation, HOLE, Slot, insert};
use faultloc_syntax::{Outline, Source, languages};

use super::seeds::home_of;
use super::{Candidate, TestFile};
use crate::SearchOptions;

/// It is in the name of every added test.
const MARK: &str = "faultloc_generated";
/// The compiler reports borrows only once the types are right, so one build may not find every error.
const BUILDS: usize = 5;

pub struct CandidateRunner<'a> {
    pub runner: &'a mut dyn Runner,
    pub run: &'a Run,
    pub options: SearchOptions<'a>,
}

fn dialect(run: &Run, file: FileId) -> &'static dyn Dialect {
    languages::of(&run.program.file(file).path)
        .and_then(|it| it.dialect())
        .expect("only such files have candidates")
}

impl Candidate {
    fn name(&self) -> String {
        format!("{MARK}_{:03}", self.number)
    }

    fn code(&self, run: &Run) -> String {
        dialect(run, self.file).render(&self.name(), &self.sketch, &self.expectation)
    }
}

impl CandidateRunner<'_> {
    /// Gives each candidate what the good version does with it, and drops those of which that says nothing.
    pub fn expect(&mut self, candidates: Vec<Candidate>, good: &Version) -> Result<Vec<Candidate>> {
        let run = self.run;
        let learn = |(candidate, test): (Candidate, Test)| {
            let compared = test
                .failure
                .as_ref()
                .and_then(|failure| failure.compared.clone());
            let expectation = match (test.verdict, compared) {
                (Verdict::Passed, _) if !candidate.sketch.body.contains(HOLE) => {
                    Expectation::Completes
                }
                (Verdict::Failed, Some((left, right)))
                    if [&left, &right].iter().any(|side| side.trim() == HOLE) =>
                {
                    let text = if left.trim() == HOLE { right } else { left };
                    (text.chars().count() < MAX_TEXT && !text.contains(" at 0x"))
                        .then_some(Expectation::Gives(text))?
                }
                (Verdict::Failed, _) => Expectation::Raises(
                    dialect(run, candidate.file).error_kind(test.failure.as_ref()?)?,
                ),
                _ => return None,
            };
            Some(Candidate {
                expectation,
                ..candidate
            })
        };
        Ok(self
            .run_all(candidates, Some(good))?
            .into_iter()
            .filter_map(learn)
            .collect())
    }

    /// On today's version, each test comes with what it executed.
    pub fn run_all(
        &mut self,
        mut candidates: Vec<Candidate>,
        good: Option<&Version>,
    ) -> Result<Vec<(Candidate, Test)>> {
        let run = self.run;
        candidates.retain(|candidate| parses(run, candidate));
        for build in 1.. {
            let (mut version, mut lines) = (good.cloned().unwrap_or_default(), Vec::new());
            for (file, own) in by_file(&Vec::from_iter(&candidates)) {
                let SourceFile {
                    path, text: today, ..
                } = run.program.file(file);
                let today = today.as_deref().unwrap_or_default();
                let text = version
                    .get(path)
                    .and_then(Option::as_deref)
                    .map_or(today.into(), String::from_utf8_lossy)
                    .into_owned();
                let placed =
                    Vec::from_iter(own.iter().filter_map(|it| {
                        Some((it, slot_in(run, it, today, &text)?, it.code(run)))
                    }));
                let (text, places) = insert(
                    &text,
                    &Vec::from_iter(placed.iter().map(|(_, slot, code)| (slot, code.as_str()))),
                );
                lines.extend(
                    placed
                        .iter()
                        .zip(places)
                        .map(|((candidate, ..), lines)| (candidate.number, path, lines)),
                );
                version.insert(path.clone(), Some(text.into()));
            }
            let hosts = Vec::from_iter(
                BTreeSet::from_iter(candidates.iter().map(|it| it.host))
                    .into_iter()
                    .map(|it| run.test(it)),
            );
            match self.visit(&version, &hosts, good.is_none()) {
                Err(Error::Rejected(text, errors)) => {
                    lines.retain(|(_, path, lines)| {
                        errors
                            .iter()
                            .flat_map(|error| &error.places)
                            .any(|place| place.file == **path && lines.contains(&place.line))
                    });
                    if lines.is_empty() || build == BUILDS {
                        return Err(Error::Rejected(text, errors));
                    }
                    candidates.retain(|candidate| {
                        lines.iter().all(|(number, ..)| *number != candidate.number)
                    });
                }
                tests => {
                    let tests = tests?;
                    let own = |candidate: Candidate| {
                        // An inherited test runs in each class, and its host's is the one that is meant.
                        let host = run.test(candidate.host);
                        let named = tests
                            .iter()
                            .filter(|test| test.id.name().ends_with(&candidate.name()));
                        let test = named.max_by_key(|it| {
                            it.id
                                .bytes()
                                .zip(host.id.bytes())
                                .take_while(|(a, b)| a == b)
                                .count()
                        })?;
                        Some((candidate, test.clone()))
                    };
                    return Ok(candidates.into_iter().filter_map(own).collect());
                }
            }
        }
        unreachable!("the last build returns")
    }

    /// The user's own tests bring their expected values. Gives how many there are, and those that may be used.
    pub fn adopt(
        &mut self,
        given: &[TestFile],
        good: Option<&Version>,
    ) -> Result<(usize, Vec<Test>)> {
        let run = self.run;
        let homes = run
            .failing()
            .into_iter()
            .chain(run.passing())
            .take(200)
            .filter_map(|it| Some((run.test(it), home_of(run, run.test(it))?)));
        let homes = homes.filter(|(_, file)| {
            languages::of(&run.program.file(*file).path).is_some_and(|it| it.dialect().is_some())
        });
        let (host, file) = homes.min_by_key(|(_, file)| !run.program.file(*file).is_test).ok_or_else(|| {
            Error::CannotRun(
                "tests can be added only to pytest's, cargo's and JUnit's, beside one whose source is found".to_owned(),
            )
        })?;
        let SourceFile { path, text, .. } = run.program.file(file);
        let mut attempt = |base: Option<&Version>| {
            let (mut version, mut hosts) = (base.cloned().unwrap_or_default(), vec![host.clone()]);
            for (number, TestFile { name, text: tests }) in given.iter().enumerate() {
                let mark = format!("{MARK}_{number}");
                if let Some(added) = dialect(run, file).adopt(&mark, tests) {
                    let whole = version
                        .entry(path.clone())
                        .or_insert(text.clone().map(Into::into));
                    whole
                        .get_or_insert_default()
                        .extend(format!("\n{added}\n").bytes());
                } else {
                    let beside = std::path::Path::new(path)
                        .with_file_name(format!("test_{mark}_{name}"))
                        .to_string_lossy()
                        .into_owned();
                    hosts.push(Test {
                        id: format!("{beside}::").into(),
                        ..Test::default()
                    });
                    version.insert(beside, Some(tests.clone().into()));
                }
            }
            self.visit(&version, &Vec::from_iter(&hosts), base.is_none())
        };
        let mut tests = attempt(None)?;
        let count = tests.len();
        if count == 0 {
            return Err(Error::CannotRun(
                "--candidates holds no test that the project's runner finds".to_owned(),
            ));
        } else if good.is_some() {
            let on_good = attempt(good)?;
            tests.retain(|test| {
                on_good
                    .iter()
                    .any(|other| other.id == test.id && other.verdict.passes())
            });
        }
        Ok((count, tests))
    }

    fn visit(&mut self, version: &Version, hosts: &[&Test], measured: bool) -> Result<Vec<Test>> {
        if hosts.is_empty() {
            return Ok(Vec::new());
        }
        let with_tests = |file: &SourceFile| SourceFile {
            text: version
                .get(&file.path)
                .cloned()
                .flatten()
                .and_then(|it| String::from_utf8(it).ok())
                .or(file.text.clone()),
            ..file.clone()
        };
        let own = measured.then(|| {
            faultloc_syntax::program(self.run.program.files.iter().map(with_tests).collect()).0
        });
        let (program, ended) = (
            own.as_ref().unwrap_or(&self.run.program),
            hosts.iter().filter(|it| it.verdict != Verdict::TimedOut),
        );
        let limit = Duration::from_millis(500)
            + ended.map(|test| test.duration).max().unwrap_or_default() * 5;
        let unconfined = self.options.unconfined;
        let mut tests = self.runner.visit(&Visit {
            version,
            program,
            measured,
            tests: hosts,
            added: Some(MARK),
            limit,
            unconfined,
        })?;
        tests.retain(|test| test.id.contains(MARK) && test.verdict != Verdict::Skipped);
        if measured {
            loading::credit(program, &self.run.loaded, &mut tests);
        }
        Ok(tests)
    }
}

/// In an interpreted language, one test that doesn't parse would take all the others of its file with it.
fn parses(run: &Run, candidate: &Candidate) -> bool {
    let (code, path) = (candidate.code(run), &run.program.file(candidate.file).path);
    languages::of(path).is_some_and(|language| !Source::parse(language, &code).root().has_error())
}

fn by_file<'c>(candidates: &[&'c Candidate]) -> BTreeMap<FileId, Vec<&'c Candidate>> {
    let mut files: BTreeMap<FileId, Vec<&Candidate>> = BTreeMap::new();
    candidates
        .iter()
        .for_each(|candidate| files.entry(candidate.file).or_default().push(candidate));
    files
}

/// Where tests share a file with the code, the good version has them at another place.
fn slot_in(run: &Run, candidate: &Candidate, today: &str, text: &str) -> Option<Slot> {
    let after = today.len() - candidate.slot.at;
    if text.len() >= after
        && text
            .as_bytes()
            .ends_with(&today.as_bytes()[candidate.slot.at..])
    {
        return Some(Slot {
            at: text.len() - after,
            ..candidate.slot.clone()
        });
    }
    let source = Source::parse(languages::of(&run.program.file(candidate.file).path)?, text);
    let is_host = |it: &&faultloc_syntax::outline::Definition| {
        it.is_test && it.signature.name == run.test(candidate.host).id.name()
    };
    Outline::of(&source, false)
        .functions
        .iter()
        .find(is_host)
        .map(|host| Slot::after(&source, host.node))
}

/// A file for each file of tests that the candidates stand in.
pub fn emit(run: &Run, candidates: &[&Candidate]) -> Vec<TestFile> {
    let of_file = |(file, own): (FileId, Vec<&Candidate>)| {
        let codes = Vec::from_iter(own.iter().map(|candidate| candidate.code(run)));
        let tests = Vec::from_iter(
            own.iter()
                .zip(&codes)
                .map(|(candidate, code)| (&candidate.slot, code.as_str())),
        );
        let (name, text) = dialect(run, file).emit(
            &faultloc_syntax::parse(run.program.file(file))?,
            &run.program.file(file).path,
            &tests,
        );
        Some(TestFile { name, text })
    };
    by_file(candidates)
        .into_iter()
        .filter_map(of_file)
        .collect()
}
