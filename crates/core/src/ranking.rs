//! A run put in order: its lines, functions, files, branches and predicates, for all failures and for each group.

use rustc_hash::FxHashMap;

use crate::confidence::Confidence;
use crate::features::{Basis, Table};
use crate::formula::round;
use crate::ranker::Ranker;
use crate::site::Condition;
use crate::{Counts, ElementId, FileId, FunctionId, Program, Run, TestIndex, group};

pub struct Ranking {
    pub all: Ranked,
    /// Empty where all failures have one likely cause.
    split: Vec<Ranked>,
}

/// All that rankers read of a run.
#[derive(Debug, Default)]
pub struct Tables {
    pub all: Table,
    /// One for each likely cause, if there are several.
    split: Vec<Table>,
}

/// The statements that some failing tests execute.
pub struct Ranked {
    pub table: Table,
    /// By falling score, and then by place.
    pub lines: Vec<Line>,
    /// A model's scores are chances, and add up.
    are_chances: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub element: ElementId,
    /// In the table.
    pub row: usize,
    pub score: f64,
}

/// One outcome of one condition.
pub struct Way<'a> {
    pub condition: &'a Condition,
    pub outcome: bool,
    pub counts: Counts,
    pub score: f64,
}

impl Tables {
    pub fn new(run: &Run, wanted: &[usize]) -> Self {
        let (basis, failing) = (Basis::new(run), run.failing());
        let groups = group::groups(&basis, &failing);
        let build = |tests: &Vec<TestIndex>| Table::build(&basis, tests, wanted);
        Self {
            all: build(&failing),
            split: groups
                .iter()
                .filter(|_| groups.len() > 1)
                .map(build)
                .collect(),
        }
    }

    /// The final score of each row of `all`.
    pub fn scores(&self, ranker: &Ranker) -> Vec<f64> {
        let mut scores = ranker.scores(&self.all);
        // A formula keeps its definition. A model's scores are chances, so half goes to there being a fault a group.
        if matches!(ranker, Ranker::Model(_)) && !self.split.is_empty() {
            scores.iter_mut().for_each(|score| *score /= 2.0);
            for group in &self.split {
                let rows = group
                    .elements
                    .iter()
                    .filter_map(|&id| self.all.row_of(id))
                    .zip(ranker.scores(group));
                rows.for_each(|(row, score)| scores[row] += score / (2 * self.split.len()) as f64);
            }
        }
        scores.into_iter().map(round).collect()
    }
}

impl Ranking {
    pub fn new(run: &Run, ranker: &Ranker) -> Self {
        let tables = Tables::new(run, &ranker.features());
        let all = Ranked::new(tables.scores(ranker), tables.all, ranker);
        let split = tables
            .split
            .into_iter()
            .map(|table| Ranked::new(ranker.scores(&table), table, ranker));
        Self {
            all,
            split: split.collect(),
        }
    }

    /// That of the least certain group. A formula's scores are not probabilities, so it has none.
    pub fn confidence(&self, run: &Run) -> Option<Confidence> {
        let of_group = |group| Some(Confidence::of_scores(group)?.after_losses(run, group));
        let least = self.groups().iter().filter_map(of_group).min();
        least.filter(|_| self.all.are_chances)
    }

    /// Whether lost evidence has made the confidence lower than the scores would.
    pub fn has_lost_confidence(&self, run: &Run) -> bool {
        let by_scores = self.groups().iter().filter_map(Confidence::of_scores).min();
        self.all.are_chances && self.confidence(run) < by_scores
    }

    /// What people are shown. A formula is defined over all failures at once.
    pub fn shown_groups(&self) -> &[Ranked] {
        if self.all.are_chances {
            self.groups()
        } else {
            std::slice::from_ref(&self.all)
        }
    }

    /// One for each likely cause, the one with the most failures first.
    pub fn groups(&self) -> &[Ranked] {
        if self.split.is_empty() {
            std::slice::from_ref(&self.all)
        } else {
            &self.split
        }
    }
}

impl Ranked {
    fn new(scores: Vec<f64>, table: Table, ranker: &Ranker) -> Self {
        let line = |(row, score): (usize, f64)| Line {
            element: table.elements[row],
            row,
            score: round(score),
        };
        let mut lines: Vec<Line> = scores.into_iter().enumerate().map(line).collect();
        lines.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self {
            table,
            lines,
            are_chances: matches!(ranker, Ranker::Model(_)),
        }
    }

    /// One of its scores as people read it.
    pub fn shown(&self, score: f64) -> String {
        match score {
            _ if !self.are_chances => shown_number(score),
            ..0.005 => "<1%".to_owned(),
            _ => format!("{:.0}%", (100.0 * score).min(99.0)),
        }
    }

    /// Each function with its best line. Its score is that line's, or the sum of its lines' chances.
    pub fn functions(&self, program: &Program) -> Vec<(FunctionId, Line)> {
        self.best_of(|line| program.element(line.element).function)
    }

    pub fn files(&self, program: &Program) -> Vec<(FileId, Line)> {
        self.best_of(|line| Some(program.element(line.element).file))
    }

    fn best_of(&self, owner: impl Fn(&Line) -> Option<u32>) -> Vec<(u32, Line)> {
        let mut best = FxHashMap::default();
        for line in &self.lines {
            let add =
                |best: &mut Line| best.score += if self.are_chances { line.score } else { 0.0 };
            owner(line).map(|owner| best.entry(owner).and_modify(add).or_insert(*line));
        }
        let mut best: Vec<(u32, Line)> = best.into_iter().collect();
        best.iter_mut()
            .for_each(|(_, line)| line.score = round(line.score));
        best.sort_by(|a, b| b.1.score.total_cmp(&a.1.score).then(a.0.cmp(&b.0)));
        best
    }

    /// The branches, or else the predicates, that a failing test takes. Only a formula over counts can score them, so
    /// for any other ranker it is Ochiai.
    pub fn ways<'a>(&self, run: &'a Run, ranker: &Ranker, branches: bool) -> Vec<Way<'a>> {
        let (failing, passing) = (self.table.failing.len() as u32, run.passing().len() as u32);
        let mut ways = Vec::new();
        for outcomes in &run.evidence.conditions {
            let condition = &outcomes.condition;
            for (outcome, tests) in [false, true].into_iter().zip(&outcomes.tests) {
                let ef = tests
                    .iter()
                    .filter(|test| self.table.failing.contains(test))
                    .count() as u32;
                let ep = tests
                    .iter()
                    .filter(|&&test| run.test(test).verdict.passes())
                    .count() as u32;
                if ef > 0
                    && if branches {
                        condition.decides
                    } else {
                        condition.atomic
                    }
                {
                    let counts = Counts::new(ef, ep, failing, passing);
                    let score = match ranker {
                        Ranker::Formula(formula) if formula.features().is_empty() => {
                            formula.score(counts, &[])
                        }
                        _ => round(counts.ochiai()),
                    };
                    ways.push(Way {
                        condition,
                        outcome,
                        counts,
                        score,
                    });
                }
            }
        }
        ways.sort_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then(a.condition.element.cmp(&b.condition.element))
        });
        ways
    }
}

/// A formula's score as people read it.
pub fn shown_number(score: f64) -> String {
    match score {
        _ if score.abs() == f64::MAX => format!("{}", f64::INFINITY.copysign(score)),
        _ if score != 0.0 && !(0.001..1e6).contains(&score.abs()) => format!("{score:.3e}"),
        _ => format!("{score:.3}"),
    }
}
