//! Generates tests, takes their expected values from a good version, and keeps those that tell the suspects apart
//! (Kuma, Higo, Matsumoto and Kusumoto, ICPC 2020).
//!
//! The good version is only ever run. Nothing here looks at how its source differs from today's.

mod candidate_runner;
mod seeds;
mod select;

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use faultloc_core::evidence::Generated;
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::{Result, Runner, Version};
use faultloc_core::secrets::PublicText;
use faultloc_core::text::count;
use faultloc_core::{FileId, Run, Test, TestIndex, Warning, WarningKind};
use faultloc_syntax::sketch::{Expectation, Sketch, Slot, Stock, variants};

use self::candidate_runner::CandidateRunner;
pub use self::select::Strategy;
use crate::SearchOptions;

/// How many candidates each round tries.
const ROUNDS: [usize; 2] = [220, 160];
/// How many of a round's tests the next one varies.
const PARENTS: usize = 10;

#[derive(Clone)]
struct Candidate {
    number: usize,
    /// The test that it stands beside.
    host: TestIndex,
    file: FileId,
    slot: Slot,
    sketch: Sketch,
    expectation: Expectation,
    /// It comes from arguments that were seen at run time, and are not public.
    has_secret_input: bool,
}

impl Candidate {
    /// Whether its source may be written out.
    fn is_public(&self, public: &PublicText) -> bool {
        let has_public_result = match &self.expectation {
            Expectation::Gives(text) => public.holds_parts(text, &self.sketch.body),
            _ => true,
        };
        has_public_result && !self.has_secret_input
    }
}

/// The source of the selected tests.
#[derive(Default)]
pub struct Emitted {
    pub files: Vec<TestFile>,
    /// How many tests are not in them, since they hold values that are not public.
    pub withheld: usize,
}

/// Source that holds tests.
pub struct TestFile {
    /// Without a folder.
    pub name: String,
    pub text: String,
}

pub struct Sharpener<'a> {
    pub good: Option<&'a Version>,
    /// The user's files of tests, in place of generated ones.
    pub given: &'a [TestFile],
    pub strategy: Strategy,
    /// Its probabilities say which suspects are worth telling apart.
    pub guide: &'a Ranker,
    pub options: SearchOptions<'a>,
}

impl Sharpener<'_> {
    /// Adds the selected tests to the run. Gives the files that hold them.
    pub fn sharpen(&self, runner: &mut dyn Runner, run: &mut Run) -> Result<Emitted> {
        let mut ranking = Ranking::new(run, self.guide);
        let mut candidate_runner = CandidateRunner {
            runner,
            run,
            options: self.options,
        };
        let (tried, candidates, tests) = match (self.given, self.good) {
            ([], Some(good)) => self.generate(&mut candidate_runner, &ranking, good)?,
            _ => candidate_runner
                .adopt(self.given, self.good)
                .map(|(tried, tests)| (tried, Vec::new(), tests))?,
        };
        if tests.is_empty() && self.given.is_empty() {
            let why = if tried == 0 {
                "no test can be varied"
            } else {
                "no variant of a test runs on the good version"
            };
            let text =
                format!("{why}, so none was generated; --candidates takes tests of your own");
            run.warnings
                .push(Warning::new(WarningKind::NothingGenerated, text));
        }
        self.inform(&mut ranking, run, &tests);
        let selected = select::select(self.strategy, run, &ranking, &tests);
        let chosen = selected.iter().filter_map(|&at| candidates.get(at));
        let (public, secret): (Vec<&Candidate>, Vec<&Candidate>) =
            chosen.partition(|candidate| candidate.is_public(self.options.public));
        let emitted = Emitted {
            files: candidate_runner::emit(run, &public),
            withheld: secret.len(),
        };
        run.evidence.generated = Some(Generated {
            candidates: tried,
            selected: selected.len(),
        });
        run.tests
            .extend(selected.into_iter().map(|at| tests[at].clone()));
        Ok(emitted)
    }

    /// All the new tests tell which suspects matter, though few are kept. Being variants of a few tests, they are far
    /// from independent, so the probabilities with and without them are averaged.
    fn inform(&self, ranking: &mut Ranking, run: &mut Run, tests: &[Test]) {
        let own = run.tests.len();
        run.tests.extend_from_slice(tests);
        let lines = Ranking::new(run, self.guide).all.lines;
        let probabilities =
            HashMap::<_, _>::from_iter(lines.iter().map(|line| (line.element, line.score)));
        run.tests.truncate(own);
        for line in &mut ranking.all.lines {
            line.score = (line.score * probabilities.get(&line.element).unwrap_or(&0.0)).sqrt();
        }
    }

    /// How many were tried, and those that hold on the good version, each with what it does on today's.
    fn generate(
        &self,
        candidate_runner: &mut CandidateRunner,
        ranking: &Ranking,
        good: &Version,
    ) -> Result<(usize, Vec<Candidate>, Vec<Test>)> {
        let (run, mut stock) = (candidate_runner.run, Stock::default());
        let mut parents = seeds::seeds(run, ranking, self.options.public, &mut stock);
        if parents.is_empty() {
            return Ok(Default::default());
        }
        let (mut seen, mut candidates, mut tests) = (HashSet::new(), Vec::new(), Vec::new());
        for (round, most) in ROUNDS
            .into_iter()
            .enumerate()
            .take_while(|(round, _)| *round == 0 || !self.options.is_out_of_time())
        {
            let fresh = self.offspring(run, &parents, &stock, most, &mut seen);
            (self.options.progress)(format!(
                "Round {}: trying {}",
                round + 1,
                count(fresh.len(), "test")
            ));
            let expected = candidate_runner.expect(fresh, good)?;
            for (candidate, test) in candidate_runner.run_all(expected, None)? {
                candidates.push(candidate);
                tests.push(test);
            }
            parents = select::promising(run, ranking, &tests, PARENTS)
                .into_iter()
                .map(|at| candidates[at].clone())
                .collect();
        }
        (self.options.progress)("Checking the tests on the good version".to_owned());
        let again = candidate_runner.run_all(candidates.clone(), Some(good))?;
        let steady = HashSet::<usize>::from_iter(
            again
                .iter()
                .filter(|(_, test)| test.verdict.passes())
                .map(|(candidate, _)| candidate.number),
        );
        let (candidates, tests) = candidates
            .into_iter()
            .zip(tests)
            .filter(|(candidate, _)| steady.contains(&candidate.number))
            .unzip();
        Ok((seen.len(), candidates, tests))
    }

    /// The parents and a sample of their variants. Earlier parents have more.
    fn offspring(
        &self,
        run: &Run,
        parents: &[Candidate],
        stock: &Stock,
        most: usize,
        seen: &mut HashSet<Sketch>,
    ) -> Vec<Candidate> {
        let mut all: Vec<(f64, &Candidate, Sketch)> = Vec::new();
        for (place, parent) in parents.iter().enumerate() {
            let Some(language) =
                faultloc_syntax::languages::of(&run.program.file(parent.file).path)
            else {
                continue;
            };
            let mut own = variants(language, &parent.sketch, stock);
            own.sort_by_cached_key(|sketch| {
                rustc_hash::FxBuildHasher.hash_one((self.options.seed, sketch))
            });
            let own = [parent.sketch.clone()].into_iter().chain(own).zip(0..);
            all.extend(
                own.map(|(sketch, at)| (f64::from(at) * (place as f64 + 3.0), parent, sketch)),
            );
        }
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let first = seen.len();
        let fresh = all
            .into_iter()
            .filter(|(.., sketch)| seen.insert(sketch.clone()))
            .take(most)
            .zip(first + 1..);
        fresh
            .map(|((_, parent, sketch), number)| Candidate {
                number,
                sketch,
                expectation: Expectation::Completes,
                ..parent.clone()
            })
            .collect()
    }
}
