//! A tree's cost on the training bugs. Nearly all of a search's time is spent here.

use faultloc_core::formula::round;
use faultloc_core::formula::tree::{Binary, Count, Node, Tree};
use rustc_hash::FxHashMap;

use super::Fitness;
use crate::Bug;

/// A bug in which elements with equal counts and features are one row, stored by column.
pub struct Trial<'a> {
    bug: &'a Bug,
    /// The counts in the order of [`Count::ALL`], and then the features in the order of `features`.
    columns: Vec<Vec<f64>>,
    features: &'a [usize],
    /// The rows of the faulty entries.
    faulty: Vec<usize>,
    /// Each distinct set of rows that makes up an innocent entry, and how many entries it stands for.
    innocent: Vec<(Vec<usize>, usize)>,
}

pub fn cost(tree: &Tree, trials: &[Trial], fitness: Fitness) -> f64 {
    let mut stack = Vec::new();
    let costs = trials.iter().map(
        |trial| match (fitness, trial.worst_rank(tree, &mut stack)) {
            (Fitness::Exam, rank) => trial.bug.exam(rank),
            (Fitness::Mrr, rank) => 1.0 - 1.0 / rank,
        },
    );
    costs.sum::<f64>() / trials.len().max(1) as f64
}

impl<'a> Trial<'a> {
    pub fn new(bug: &'a Bug, features: &'a [usize]) -> Self {
        let mut columns = vec![Vec::new(); Count::ALL.len() + features.len()];
        let mut known: FxHashMap<Vec<u64>, usize> = FxHashMap::default();
        let mut distinct = |row: usize| {
            let (counts, all) = (bug.table().counts[row], bug.table().row(row));
            let values = Count::ALL
                .iter()
                .map(|count| count.of(counts))
                .chain(features.iter().map(|&at| all[at]));
            *known
                .entry(values.clone().map(f64::to_bits).collect())
                .or_insert_with(|| {
                    columns
                        .iter_mut()
                        .zip(values)
                        .for_each(|(column, value)| column.push(value));
                    columns[0].len() - 1
                })
        };
        let (mut faulty, mut innocent) = (Vec::new(), FxHashMap::default());
        for entry in bug.entries() {
            let mut rows: Vec<usize> = entry.rows.iter().map(|&row| distinct(row)).collect();
            rows.sort_unstable();
            rows.dedup();
            if entry.is_faulty {
                faulty.extend(rows);
            } else {
                *innocent.entry(rows).or_default() += 1;
            }
        }
        Self {
            bug,
            columns,
            features,
            faulty,
            innocent: innocent.into_iter().collect(),
        }
    }

    fn worst_rank(&self, tree: &Tree, stack: &mut Vec<f64>) -> f64 {
        if self.faulty.is_empty() {
            return f64::INFINITY;
        }
        self.evaluate(tree, stack);
        let best = round(
            self.faulty
                .iter()
                .map(|&row| stack[row])
                .fold(f64::MIN, f64::max),
        );
        // Rounding is slow, and only matters close to the fault's score.
        let margin = best.abs() * 1e-7 + 1e-14;
        let reaches = |&row: &usize| {
            stack[row] > best + margin || (stack[row] >= best - margin && round(stack[row]) >= best)
        };
        let ahead = self
            .innocent
            .iter()
            .filter(|(rows, _)| best == f64::MIN || rows.iter().any(reaches));
        1.0 + ahead.map(|(_, entries)| entries).sum::<usize>() as f64
    }

    /// Leaves each row's value in `stack`, a whole column at a step.
    fn evaluate(&self, tree: &Tree, stack: &mut Vec<f64>) {
        let rows = self.columns[0].len();
        stack.clear();
        for &node in tree.nodes() {
            let start = stack.len() - node.arity() * rows;
            match node {
                Node::Number(number) => stack.resize(start + rows, number),
                Node::Count(count) => stack.extend(&self.columns[count as usize]),
                Node::Feature(position) => {
                    let at = self
                        .features
                        .iter()
                        .position(|&feature| feature == position);
                    stack.extend(
                        &self.columns[Count::ALL.len() + at.expect("trees use the given features")],
                    );
                }
                _ => {
                    let (first, others) = stack[start..].split_at_mut(rows);
                    apply(node, first, others);
                    stack.truncate(start + rows);
                }
            }
        }
    }
}

/// The operators that are bred have a loop each, so that the compiler can vectorize it.
fn apply(node: Node, first: &mut [f64], others: &[f64]) {
    fn each(first: &mut [f64], second: &[f64], operator: impl Fn(f64, f64) -> f64) {
        first
            .iter_mut()
            .zip(second)
            .for_each(|(a, &b)| *a = operator(*a, b));
    }
    match node {
        Node::Binary(Binary::Add) => each(first, others, |a, b| Binary::Add.apply(a, b)),
        Node::Binary(Binary::Subtract) => each(first, others, |a, b| Binary::Subtract.apply(a, b)),
        Node::Binary(Binary::Multiply) => each(first, others, |a, b| Binary::Multiply.apply(a, b)),
        Node::Binary(Binary::ProtectedDivide) => {
            each(first, others, |a, b| Binary::ProtectedDivide.apply(a, b))
        }
        Node::Binary(operator) => each(first, others, |a, b| operator.apply(a, b)),
        Node::Unary(operator) => first.iter_mut().for_each(|a| *a = operator.apply(*a)),
        _ => {
            let (conditions, alternatives) = others.split_at(first.len());
            for ((a, &condition), &b) in first.iter_mut().zip(conditions).zip(alternatives) {
                *a = if condition == 0.0 { b } else { *a };
            }
        }
    }
}
