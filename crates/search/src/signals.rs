//! Named signals about each candidate, the reasons behind them, and the weights that add them up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// A weight for each signal. A signal that has none counts for nothing.
#[derive(Clone, Debug, Deserialize)]
pub struct Weights {
    version: u32,
    pub(crate) files: BTreeMap<String, f64>,
    pub(crate) functions: BTreeMap<String, f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum WeightsError {
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error("it has version {0}, and this faultloc reads version {VERSION}")]
    Version(u32),
    #[error("the weight of {0} is beyond ±1000")]
    Extreme(String),
}

impl Weights {
    pub fn parse(json: &str) -> Result<Self, WeightsError> {
        let weights: Self = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
        if let Some((name, _)) = weights
            .files
            .iter()
            .chain(&weights.functions)
            .find(|(_, it)| it.abs() > 1000.0)
        {
            return Err(WeightsError::Extreme(name.clone()));
        }
        if weights.version == VERSION {
            Ok(weights)
        } else {
            Err(WeightsError::Version(weights.version))
        }
    }
}

impl Default for Weights {
    /// Those that `benchmarks/fit_search.py` wrote.
    fn default() -> Self {
        Self::parse(include_str!("weights.json")).expect("the shipped weights are well formed")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reason {
    pub kind: &'static str,
    pub text: String,
}

/// A row for each candidate and a column for each signal.
pub(crate) struct Table {
    columns: Vec<(String, Vec<f64>)>,
    pub reasons: Vec<Vec<Reason>>,
}

impl Table {
    pub fn new(rows: usize) -> Self {
        Self {
            columns: Vec::new(),
            reasons: vec![Vec::new(); rows],
        }
    }

    pub fn add(&mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) {
        self.columns
            .push((name.into(), values.into_iter().collect()));
    }

    /// Adds a signal as a share of its greatest value, which makes it comparable between reports.
    pub fn add_scaled(&mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) {
        self.add(name, scaled(values));
    }

    /// A row keeps its first reason of each kind.
    pub fn explain(&mut self, row: usize, kind: &'static str, text: impl FnOnce() -> String) {
        if self.reasons[row].iter().all(|reason| reason.kind != kind) {
            self.reasons[row].push(Reason { kind, text: text() });
        }
    }

    pub fn sums(&self, weights: &BTreeMap<String, f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.reasons.len()];
        for (values, weight) in self
            .columns
            .iter()
            .filter_map(|(name, values)| Some((values, weights.get(name)?)))
        {
            sums.iter_mut()
                .zip(values)
                .for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    }

    /// The signals of one row that are not zero.
    pub fn row(&self, row: usize) -> BTreeMap<String, f64> {
        self.columns
            .iter()
            .filter(|(_, it)| it[row] != 0.0)
            .map(|(name, it)| (name.clone(), it[row]))
            .collect()
    }
}

/// Each value as a share of the greatest.
pub(crate) fn scaled(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    let greatest = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    values.into_iter().map(|value| value / greatest).collect()
}

/// The few items with the greatest weights, heaviest first.
pub(crate) fn heaviest<T>(items: impl IntoIterator<Item = (T, f64)>, count: usize) -> Vec<T> {
    let mut items: Vec<_> = items
        .into_iter()
        .filter(|(_, weight)| *weight > 0.0)
        .collect();
    items.sort_by(|a, b| b.1.total_cmp(&a.1));
    items
        .into_iter()
        .take(count)
        .map(|(item, _)| item)
        .collect()
}
