//! Running candidates on a version. They are all built at once, and those that the compiler rejects are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use faultloc_core::runner::{Diagnostic, Error, Result, Runner, Version, Visit};
use faultloc_core::text::count;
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

/// Where a candidate stands in a version.
struct Placement<'a> {
    number: usize,
    path: &'a str,
    lines: RangeInclusive<u32>,
}

impl Placement<'_> {
    fn has_any(&self, errors: &[Diagnostic]) -> bool {
        let mut places = errors.iter().flat_map(|error| &error.places);
        places.any(|place| place.file == self.path && self.lines.contains(&place.line))
    }
}

/// Writes the candidates into a version, each beside its host.
fn place<'a>(run: &'a Run, candidates: &[Candidate], version: &mut Version) -> Vec<Placement<'a>> {
    let mut placements = Vec::new();
    for (file, own) in by_file(&Vec::from_iter(candidates)) {
        let file = run.program.file(file);
        let today = file.text.as_deref().unwrap_or_default();
        let text = match version.get(&file.path) {
            None => today.to_owned(),
            Some(Some(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            // The version cannot compile this file of tests.
            Some(None) => continue,
        };
        let mut placed = Vec::new();
        for candidate in own {
            if let Some(slot) = slot_in(run, candidate, today, &text) {
                placed.push((candidate.number, slot, candidate.code(run)));
            }
        }
        let insertions = placed.iter().map(|(_, slot, code)| (slot, code.as_str()));
        let (text, lines) = insert(&text, &Vec::from_iter(insertions));
        version.insert(file.path.clone(), Some(text.into()));
        for ((number, ..), lines) in placed.into_iter().zip(lines) {
            placements.push(Placement {
                number,
                path: &file.path,
                lines,
            });
        }
    }
    placements
}

fn dialect(run: &Run, file: FileId) -> &'static dyn Dialect {
    languages::of(&run.program.file(file).path)
        .and_then(|language| language.dialect())
        .expect("only such files have candidates")
}

impl Candidate {
    fn name(&self) -> String {
        format!("{MARK}_{:03}", self.number)
    }

    /// Its result. An inherited test runs in each class, and its host's is the one that is meant.
    fn among<'t>(&self, tests: &'t [Test], run: &Run) -> Option<&'t Test> {
        let name = self.name();
        let host = &run.test(self.host).id;
        let shared_start = |test: &&Test| {
            let pairs = test.id.bytes().zip(host.bytes());
            pairs.take_while(|(own, hosts)| own == hosts).count()
        };
        let named = tests.iter().filter(|test| test.id.name().ends_with(&name));
        named.max_by_key(shared_start)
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

    /// Runs the candidates on the good version, or else on today's with their coverage measured.
    pub fn run_all(
        &mut self,
        mut candidates: Vec<Candidate>,
        good: Option<&Version>,
    ) -> Result<Vec<(Candidate, Test)>> {
        let run = self.run;
        candidates.retain(|candidate| parses(run, candidate));
        let mut builds = 0;
        let tests = loop {
            builds += 1;
            let mut version = good.cloned().unwrap_or_default();
            let placements = place(run, &candidates, &mut version);
            let hosts: BTreeSet<_> = candidates.iter().map(|candidate| candidate.host).collect();
            let hosts: Vec<&Test> = hosts.into_iter().map(|host| run.test(host)).collect();
            let (text, errors) = match self.visit(&version, &hosts, good.is_none()) {
                Err(Error::Rejected(text, errors)) => (text, errors),
                other => break other?,
            };
            let rejected: BTreeSet<usize> = placements
                .iter()
                .filter(|placement| placement.has_any(&errors))
                .map(|placement| placement.number)
                .collect();
            if rejected.is_empty() || builds == BUILDS {
                return Err(Error::Rejected(text, errors));
            }
            tracing::info!(
                "building again without {} that the compiler rejects",
                count(rejected.len(), "generated test")
            );
            candidates.retain(|candidate| !rejected.contains(&candidate.number));
        };
        let mut results = Vec::new();
        for candidate in candidates {
            if let Some(test) = candidate.among(&tests, run) {
                results.push((candidate, test.clone()));
            }
        }
        Ok(results)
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
            .filter_map(|test| Some((run.test(test), home_of(run, run.test(test))?)));
        let homes = homes.filter(|(_, file)| {
            languages::of(&run.program.file(*file).path)
                .is_some_and(|language| language.dialect().is_some())
        });
        let (host, file) = homes.min_by_key(|(_, file)| !run.program.file(*file).is_test).ok_or_else(|| {
            Error::CannotRun(
                "tests can be added only to pytest's, cargo's and JUnit's, beside one whose source is found".to_owned(),
            )
        })?;
        let SourceFile { path, text, .. } = run.program.file(file);
        let mut attempt = |base: Option<&Version>| {
            let mut version = base.cloned().unwrap_or_default();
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
                    // The runner finds the new file by the mark in its name.
                    let beside = std::path::Path::new(path)
                        .with_file_name(format!("test_{mark}_{name}"))
                        .to_string_lossy()
                        .into_owned();
                    version.insert(beside, Some(tests.clone().into()));
                }
            }
            self.visit(&version, &[host], base.is_none())
        };
        let mut tests = attempt(None)?;
        let found = tests.len();
        if found == 0 {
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
        Ok((found, tests))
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
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .or(file.text.clone()),
            ..file.clone()
        };
        let own = measured.then(|| {
            faultloc_syntax::program(self.run.program.files.iter().map(with_tests).collect()).0
        });
        let (program, ended) = (
            own.as_ref().unwrap_or(&self.run.program),
            hosts
                .iter()
                .filter(|host| host.verdict != Verdict::TimedOut),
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
    let is_host = |function: &&faultloc_syntax::outline::Definition| {
        function.is_test && function.signature.name == run.test(candidate.host).id.name()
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
