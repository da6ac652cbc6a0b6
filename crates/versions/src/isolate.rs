//! Finds a smallest set of edits whose reversal makes the failing tests pass (Zeller, FSE 1999).

use std::collections::{HashMap, HashSet};

use faultloc_core::runner::{Error, Result, Runner};
use faultloc_core::text::count;
use faultloc_core::{Program, Run, Test};
use faultloc_reduce::lists::{Oracle, Verdict, bisect, ddmin};

use crate::SearchOptions;
use crate::changes::Changes;
use crate::regressions::{Regressions, lacks_a_name, passes};

pub struct Isolated {
    /// Positions in the changes, in order.
    pub edits: Vec<usize>,
    pub runs: usize,
    /// Nothing more can be left out. Otherwise the clock or a signal ended the search.
    pub is_minimal: bool,
}

/// Narrows by file, then by hunk, then by line.
pub fn isolate(
    runner: &mut dyn Runner,
    run: &Run,
    changes: &Changes,
    regressions: &Regressions,
    options: SearchOptions,
) -> Result<Isolated> {
    let all: Vec<usize> = (0..changes.edits.len()).collect();
    let mut search = Search {
        runner,
        program: &run.program,
        changes,
        regressions,
        options,
        known: HashMap::from([
            (Vec::new(), Verdict::Boring),
            (all.clone(), Verdict::Interesting),
        ]),
        best: all,
        groups: Vec::new(),
    };
    let is_minimal = match search.narrow() {
        Ok(()) => true,
        Err(Stop::OutOfTime | Stop::Failed(Error::Interrupted)) => false,
        Err(Stop::Failed(error)) => return Err(error),
    };
    Ok(Isolated {
        runs: search.known.len() - 1,
        edits: search.best,
        is_minimal,
    })
}

struct Search<'a> {
    runner: &'a mut dyn Runner,
    program: &'a Program,
    changes: &'a Changes,
    regressions: &'a Regressions,
    options: SearchOptions<'a>,
    /// The verdict on each set of edits that has been reversed.
    known: HashMap<Vec<usize>, Verdict>,
    /// The smallest set so far whose reversal makes the tests pass.
    best: Vec<usize>,
    /// The elements of the list that is being searched.
    groups: Vec<Vec<usize>>,
}

enum Stop {
    OutOfTime,
    Failed(Error),
}

/// What the edits of one group share.
#[derive(Clone, Copy)]
enum Unit {
    File,
    Hunk,
    Line,
}

impl Search<'_> {
    fn narrow(&mut self) -> std::result::Result<(), Stop> {
        let edits = &self.changes.edits;
        let executed_hunks = self.executed_hunks();
        let is_executed = |edit: &usize| executed_hunks.contains(&edits[*edit].hunk);

        // Most often the hunks that the failing tests execute are enough.
        self.groups = vec![self.best.iter().copied().filter(is_executed).collect()];
        self.judge(&[&[0]])?;

        for unit in [Unit::File, Unit::Hunk, Unit::Line] {
            self.group_best_by(unit);
            self.groups
                .sort_by_key(|group| !group.iter().any(is_executed));
            bisect(self.groups.len(), self)?;
            // Halving takes a mixture that doesn't build for one that fails, and may so keep too much.
            if self
                .known
                .values()
                .any(|known| *known == Verdict::Unresolved)
            {
                self.group_best_by(unit);
                ddmin(self.groups.len(), self)?;
            }
        }
        Ok(())
    }

    fn executed_hunks(&self) -> HashSet<usize> {
        let mut hunks = HashSet::new();
        for (position, edit) in self.changes.edits.iter().enumerate() {
            for id in self.changes.elements(self.program, &[position]) {
                if self
                    .regressions
                    .tests
                    .iter()
                    .any(|test| test.covered.contains(id))
                {
                    hunks.insert(edit.hunk);
                }
            }
        }
        hunks
    }

    fn group_best_by(&mut self, unit: Unit) {
        let edits = &self.changes.edits;
        let groups = self.best.chunk_by(|&first, &second| match unit {
            Unit::File => edits[first].file == edits[second].file,
            Unit::Hunk => edits[first].hunk == edits[second].hunk,
            Unit::Line => false,
        });
        self.groups = groups.map(<[usize]>::to_vec).collect();
    }

    /// Runs the tests with some edits reversed.
    fn try_reversing(&mut self, edits: &[usize]) -> Result<Verdict> {
        (self.options.progress)(format!(
            "{} left after {}",
            count(self.best.len(), "changed line"),
            count(self.known.len() - 1, "run")
        ));
        let version = self.changes.reversed(edits);
        let ran = match self
            .regressions
            .run_on(self.runner, self.program, version, self.options)
        {
            Ok(ran) => ran,
            Err(Error::Rejected(..) | Error::CannotRun(_)) => return Ok(Verdict::Unresolved),
            Err(error) => return Err(error),
        };
        let tests = &self.regressions.tests;
        let is_broken = |test: &Test| {
            let failure = test.failure.as_ref();
            failure.is_some_and(|failure| lacks_a_name(&failure.message))
        };
        Ok(if tests.iter().all(|test| passes(&ran, test)) {
            Verdict::Interesting
        } else if ran.len() != tests.len() || ran.iter().any(is_broken) {
            Verdict::Unresolved
        } else {
            Verdict::Boring
        })
    }
}

impl Oracle for Search<'_> {
    type Stop = Stop;

    fn judge(&mut self, candidates: &[&[usize]]) -> std::result::Result<Vec<Verdict>, Stop> {
        let mut edits = Vec::new();
        for &group in candidates[0] {
            edits.extend_from_slice(&self.groups[group]);
        }
        edits.sort_unstable();
        let verdict = match self.known.get(&edits) {
            Some(&verdict) => verdict,
            None if self.options.is_out_of_time() => return Err(Stop::OutOfTime),
            None => self.try_reversing(&edits).map_err(Stop::Failed)?,
        };
        self.known.insert(edits.clone(), verdict);
        if verdict == Verdict::Interesting {
            self.best = edits;
        }
        Ok(vec![verdict])
    }
}
