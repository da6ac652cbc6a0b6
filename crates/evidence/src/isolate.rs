//! Finds a smallest set of edits whose reversal makes the failing tests pass (Zeller, FSE 1999).

use std::collections::HashMap;
use std::time::{Duration, Instant};

use faultloc_core::runner::{Error, Result, Runner, Version, Visit};
use faultloc_core::text::{brief, count};
use faultloc_core::{Run, Test, Verdict as TestVerdict, Warning, WarningKind};
use faultloc_reduce::lists::{Oracle, Verdict, bisect, ddmin};

use crate::changes::Changes;

/// More failing tests would slow each run, and seldom change the answer.
const MOST_TESTS: usize = 20;

/// What `isolate` and `sharpen` are asked for.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub deadline: Option<Instant>,
    pub unconfined: bool,
    pub seed: u64,
    pub progress: &'a dyn Fn(String),
}

pub struct Isolated {
    /// Positions in the changes, in order.
    pub edits: Vec<usize>,
    pub runs: usize,
    /// Nothing more can be left out. Otherwise the clock or a signal ended the search.
    pub is_minimal: bool,
}

impl Terms<'_> {
    pub fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// The failing tests that pass on the good version. If none does, the error says what is wrong with that version.
pub fn regressions(
    runner: &mut dyn Runner,
    run: &mut Run,
    good: &Version,
    terms: Terms,
) -> Result<Vec<Test>> {
    if good.is_empty() {
        return Err(Error::CannotRun(
            "the good version has the same code as this one; name an earlier one".to_owned(),
        ));
    }
    (terms.progress)("Testing the good version".to_owned());
    let failing = run.failing();
    let tests = Vec::from_iter(
        failing
            .iter()
            .step_by(failing.len().div_ceil(MOST_TESTS).max(1))
            .map(|&it| run.test(it).clone()),
    );
    let ran = match try_on(runner, run, good, &tests, terms) {
        Err(Error::Rejected(text, _) | Error::CannotRun(text)) => {
            let cause = if lacks_a_name(&text) {
                "lacks something that today's tests use"
            } else {
                "doesn't build"
            };
            return Err(Error::CannotRun(format!(
                "the good version {cause}: {text}"
            )));
        }
        other => other?,
    };
    let (mended, others): (Vec<Test>, Vec<Test>) =
        tests.into_iter().partition(|test| passes(&ran, test));
    if let Some(other) = others.first() {
        let failure = ran
            .iter()
            .find(|it| it.id == other.id)
            .or(ran.first())
            .and_then(|it| it.failure.as_ref());
        let message = brief(
            failure.map_or("it does not run", |failure| &failure.message),
            200,
        );
        let cause = if lacks_a_name(&message) {
            "lacks something that is used by"
        } else {
            "also fails"
        };
        let text = format!("the good version {cause} {}: {message}", other.id);
        if mended.is_empty() {
            return Err(Error::CannotRun(format!(
                "{text}\nName a version on which the test passes"
            )));
        }
        run.warnings.push(Warning::new(
            WarningKind::NotARegression,
            format!("{text}; {} left out", count(others.len(), "test")),
        ));
    }
    Ok(mended)
}

fn lacks_a_name(message: &str) -> bool {
    let signs = [
        "ImportError",
        "ModuleNotFound",
        "AttributeError",
        "NameError",
        "cannot find",
        "unresolved import",
        "no method named",
        "undefined",
        "is not a function",
    ];
    signs.iter().any(|sign| message.contains(sign))
}

fn passes(ran: &[Test], test: &Test) -> bool {
    ran.iter()
        .any(|other| other.id == test.id && other.verdict.passes())
}

fn try_on(
    runner: &mut dyn Runner,
    run: &Run,
    version: &Version,
    tests: &[Test],
    terms: Terms,
) -> Result<Vec<Test>> {
    let ended = tests
        .iter()
        .filter(|test| test.verdict != TestVerdict::TimedOut);
    let limit =
        Duration::from_secs(5) + ended.map(|test| test.duration).max().unwrap_or_default() * 10;
    let (program, tests, unconfined) = (&run.program, &Vec::from_iter(tests), terms.unconfined);
    runner.visit(&Visit {
        version,
        program,
        measured: false,
        tests,
        added: None,
        limit,
        unconfined,
    })
}

/// Narrows by file, then by hunk, then by line. `tests` pass with every edit reversed.
pub fn isolate(
    runner: &mut dyn Runner,
    run: &Run,
    changes: &Changes,
    tests: &[Test],
    terms: Terms,
) -> Result<Isolated> {
    let all = Vec::from_iter(0..changes.edits.len());
    let executed = |edit: &usize| {
        let elements = changes.elements(&run.program, &[*edit]);
        elements
            .iter()
            .any(|&id| tests.iter().any(|test| test.covered.contains(id)))
    };
    let executed = Vec::from_iter(all.iter().map(executed));
    let known = HashMap::from([
        (Vec::new(), Verdict::Boring),
        (all.clone(), Verdict::Interesting),
    ]);
    let mut search = Search {
        runner,
        run,
        changes,
        tests,
        terms,
        known,
        best: all,
        groups: Vec::new(),
    };
    let is_minimal = match search.narrow(&executed) {
        Err(Some(Error::Interrupted) | None) => false,
        Err(Some(error)) => return Err(error),
        Ok(()) => true,
    };
    Ok(Isolated {
        runs: search.known.len() - 1,
        edits: search.best,
        is_minimal,
    })
}

struct Search<'a> {
    runner: &'a mut dyn Runner,
    run: &'a Run,
    changes: &'a Changes,
    tests: &'a [Test],
    terms: Terms<'a>,
    known: HashMap<Vec<usize>, Verdict>,
    best: Vec<usize>,
    /// The elements of the list that is being searched.
    groups: Vec<Vec<usize>>,
}

impl Search<'_> {
    fn narrow(&mut self, executed: &[bool]) -> std::result::Result<(), Option<Error>> {
        let (edits, hunks) = (
            &self.changes.edits,
            self.changes.edits.last().map_or(0, |last| last.hunk + 1),
        );
        let mut is_executed = vec![false; hunks];
        edits
            .iter()
            .zip(executed)
            .for_each(|(edit, ran)| is_executed[edit.hunk] |= ran);
        // Most often the hunks that the failing tests execute are enough.
        self.groups = vec![
            self.best
                .iter()
                .copied()
                .filter(|&edit| is_executed[edits[edit].hunk])
                .collect(),
        ];
        self.judge(&[&[0]])?;
        let units: [&dyn Fn(usize) -> usize; 3] = [
            &|edit| edits[edit].file,
            &|edit| edits[edit].hunk,
            &|edit| edit,
        ];
        for unit in units {
            let split = |best: &[usize]| {
                Vec::from_iter(
                    best.chunk_by(|&a, &b| unit(a) == unit(b))
                        .map(<[usize]>::to_vec),
                )
            };
            self.groups = split(&self.best);
            self.groups
                .sort_by_key(|group| !group.iter().any(|&edit| is_executed[edits[edit].hunk]));
            bisect(self.groups.len(), self)?;
            // Halving takes a mixture that doesn't build for one that fails, and may so keep too much.
            if self
                .known
                .values()
                .any(|verdict| *verdict == Verdict::Unresolved)
            {
                self.groups = split(&self.best);
                ddmin(self.groups.len(), self)?;
            }
        }
        Ok(())
    }

    fn verdict(&mut self, edits: &[usize]) -> Result<Verdict> {
        (self.terms.progress)(format!(
            "{} left after {}",
            count(self.best.len(), "changed line"),
            count(self.known.len() - 1, "run")
        ));
        match try_on(
            self.runner,
            self.run,
            &self.changes.reversed(edits),
            self.tests,
            self.terms,
        ) {
            Ok(ran) if self.tests.iter().all(|test| passes(&ran, test)) => Ok(Verdict::Interesting),
            Ok(ran)
                if ran.iter().all(|test| {
                    test.failure
                        .as_ref()
                        .is_none_or(|it| !lacks_a_name(&it.message))
                }) && ran.len() == self.tests.len() =>
            {
                Ok(Verdict::Boring)
            }
            Ok(_) | Err(Error::Rejected(..) | Error::CannotRun(_)) => Ok(Verdict::Unresolved),
            Err(error) => Err(error),
        }
    }
}

impl Oracle for Search<'_> {
    /// Without an error, time ran out.
    type Stop = Option<Error>;

    fn judge(
        &mut self,
        candidates: &[&[usize]],
    ) -> std::result::Result<Vec<Verdict>, Option<Error>> {
        let mut edits = Vec::from_iter(
            candidates[0]
                .iter()
                .flat_map(|&group| self.groups[group].iter().copied()),
        );
        edits.sort_unstable();
        if !self.known.contains_key(&edits) {
            let verdict = if self.terms.is_out_of_time() {
                return Err(None);
            } else {
                self.verdict(&edits)?
            };
            self.known.insert(edits.clone(), verdict);
        }
        let verdict = self.known[&edits];
        if verdict == Verdict::Interesting {
            self.best = edits;
        }
        Ok(vec![verdict])
    }
}
