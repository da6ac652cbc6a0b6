//! Fits a model's weights to bugs.

use faultloc_core::Formula;
use faultloc_core::learn::{self, Example, Settings};
use faultloc_core::model::{self, Model};
use rayon::prelude::*;

use crate::Bug;

/// The terms of one model, worked out once for all the folds.
pub struct Trainer<'a> {
    start: &'a Model,
    settings: Settings,
    /// One for each bug.
    examples: Vec<Example>,
    /// For each term, whether it tells any two statements of one bug apart.
    varies: Vec<bool>,
}

impl<'a> Trainer<'a> {
    /// `start` has the terms, and the weights that the fit is drawn toward.
    pub fn new(bugs: &[Bug], start: &'a Model, settings: Settings) -> Self {
        let (examples, varying): (Vec<_>, Vec<_>) =
            bugs.par_iter().map(|bug| example(bug, start)).unzip();
        let varies = (0..start.terms.len())
            .map(|term| varying.iter().any(|of_bug| of_bug[term]))
            .collect();
        Self {
            start,
            settings,
            examples,
            varies,
        }
    }

    /// The model for the bugs at these positions, as its file holds it.
    pub fn fit(&self, training: &[usize]) -> Model {
        let examples: Vec<&Example> = training.iter().map(|&at| &self.examples[at]).collect();
        let (terms, prior): (Vec<Formula>, Vec<f64>) = self.start.terms.iter().cloned().unzip();
        let weights = learn::fit(&examples, &prior, self.settings)
            .into_iter()
            .map(readable);
        let mut terms: Vec<(Formula, f64)> = terms.into_iter().zip(weights).collect();
        terms.sort_by_cached_key(|(term, _)| term.to_string());
        Model {
            about: String::new(),
            terms,
        }
    }

    /// The terms that these bugs say nothing about. They keep their share of the starting weights.
    pub fn unlearned(&self) -> Vec<String> {
        let terms = self.start.terms.iter().zip(&self.varies);
        terms
            .filter(|(_, varies)| !**varies)
            .map(|((term, _), _)| term.to_string())
            .collect()
    }
}

/// The statements of a function or a file share its one vote. Also says which terms vary.
fn example(bug: &Bug, model: &Model) -> (Example, Vec<bool>) {
    let columns: Vec<Vec<f64>> = model
        .terms
        .iter()
        .map(|(term, _)| model::column(term, bug.table()))
        .collect();
    let values = |row: usize| columns.iter().map(|column| column[row]).collect();
    let rows = bug.entries().iter().flat_map(|entry| {
        entry
            .rows
            .iter()
            .map(|&row| (values(row), 1.0 / entry.rows.len() as f64, entry.is_faulty))
    });
    let varies =
        |column: &Vec<f64>| bug.is_findable() && column.iter().any(|value| *value != column[0]);
    (Example::new(rows), columns.iter().map(varies).collect())
}

/// Three significant digits, which is more than a few hundred bugs can settle.
fn readable(weight: f64) -> f64 {
    if weight.abs() < 1e-9 {
        0.0
    } else {
        format!("{weight:.2e}").parse().unwrap_or(weight)
    }
}
