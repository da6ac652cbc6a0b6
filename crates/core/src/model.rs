//! A linear ranker, and its file. A statement's score is the chance that the model gives it of being the faulty one:
//! a softmax over the weighted sums.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::evidence::Kind;
use crate::features::{KINDS, NAMES, Table};
use crate::formula::{Formula, round};

const FORMAT: &str = "faultloc-model";
const VERSION: u32 = 1;
/// No term counts for more, so that sums stay finite.
const MAX_VALUE: f64 = 1e9;

/// `benchmarks/models.py` writes these.
const BUILT_IN: [(&str, &str); 4] = [
    ("default", include_str!("../models/default.json")),
    ("multric", include_str!("../models/multric.json")),
    ("savant", include_str!("../models/savant.json")),
    ("fluccs", include_str!("../models/fluccs.json")),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// How it was made, for people.
    pub about: String,
    /// A term is a feature's name, or any other formula. See [`column`].
    pub terms: Vec<(Formula, f64)>,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u32,
    #[serde(default)]
    about: String,
    #[serde(default)]
    weights: BTreeMap<String, f64>,
}

impl Model {
    pub fn built_in() -> Self {
        Self::named("default").expect("it is in the list")
    }

    /// A built-in model, whatever the letter case of its name.
    pub fn named(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
        Some(Self::parse(text).expect("the built-in models are tested"))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("it is not a model: {error}"))?;
        if file.format != FORMAT {
            return Err(format!("its format is {:?}, not {FORMAT:?}", file.format));
        }
        if file.version > VERSION {
            return Err(format!(
                "it has version {}, and this faultloc reads up to {VERSION}. Upgrade faultloc",
                file.version
            ));
        }
        if file.weights.is_empty() {
            return Err("it has no weights".to_owned());
        }
        let term = |(term, weight): (&String, &f64)| {
            Ok((
                Formula::parse(term, NAMES).map_err(|error| error.to_string())?,
                *weight,
            ))
        };
        Ok(Self {
            about: file.about,
            terms: file
                .weights
                .iter()
                .map(term)
                .collect::<Result<_, String>>()?,
        })
    }

    pub fn to_json(&self) -> String {
        let weights = self
            .terms
            .iter()
            .map(|(term, weight)| (term.to_string(), *weight))
            .collect();
        let file = File {
            format: FORMAT.to_owned(),
            version: VERSION,
            about: self.about.clone(),
            weights,
        };
        serde_json::to_string_pretty(&file).expect("its keys are strings") + "\n"
    }

    /// The features that it reads, ascending.
    pub fn features(&self) -> Vec<usize> {
        let weighted = self.terms.iter().filter(|(_, weight)| *weight != 0.0);
        let used: std::collections::BTreeSet<usize> = weighted
            .flat_map(|(term, _)| term.features())
            .copied()
            .collect();
        used.into_iter().collect()
    }

    /// The same, less the terms that read these kinds of evidence.
    pub fn without(mut self, kinds: &[Kind]) -> Self {
        let is_left_out =
            |feature: &usize| KINDS[*feature].is_some_and(|kind| kinds.contains(&kind));
        self.terms
            .retain(|(term, _)| !term.features().iter().any(is_left_out));
        self
    }

    pub fn scores(&self, table: &Table) -> Vec<f64> {
        let mut sums = vec![0.0; table.elements.len()];
        for (term, weight) in self.terms.iter().filter(|(_, weight)| *weight != 0.0) {
            sums.iter_mut()
                .zip(column(term, table))
                .for_each(|(sum, value)| *sum += weight * value);
        }
        let sums: Vec<f64> = sums.into_iter().map(round).collect();
        let highest = sums.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = sums.iter().map(|sum| (sum - highest).exp()).sum();
        sums.iter()
            .map(|sum| (sum - highest).exp() / total)
            .collect()
    }
}

/// A term's value in each row. A formula over the counts alone grows with the suite, so it is scaled to run from 0 to
/// 1 over the table.
pub fn column(term: &Formula, table: &Table) -> Vec<f64> {
    let rows = (0..table.elements.len())
        .map(|row| term.tree().evaluate(table.counts[row], table.row(row)));
    if !term.features().is_empty() {
        return rows
            .map(|value| value.clamp(-MAX_VALUE, MAX_VALUE))
            .collect();
    }
    let values: Vec<f64> = rows.map(round).collect();
    let finite = values.iter().filter(|value| value.abs() < f64::MAX);
    let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), &value| {
        (low.min(value), high.max(value))
    });
    let scaled = |value: f64| match value {
        f64::MAX => 1.0,
        _ if low < high => ((value - low) / (high - low)).max(0.0),
        _ => 0.0,
    };
    values.into_iter().map(scaled).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Counts;

    #[test]
    fn the_built_in_models_are_read_and_written_back() {
        for (name, _) in BUILT_IN {
            let model = Model::named(name).unwrap();
            assert_eq!(Model::parse(&model.to_json()), Ok(model));
        }
    }

    #[test]
    fn a_formula_over_counts_is_scaled_and_infinity_is_its_top() {
        let mut table = Table::default();
        (table.elements, table.counts) = (
            vec![0, 1, 2, 3],
            [0, 1, 2, 4].map(|ep| Counts::new(2, ep, 2, 9)).to_vec(),
        );
        let column = |text| column(&Formula::parse(text, NAMES).unwrap(), &table);
        assert_eq!(column("DStar2"), [1.0, 1.0, 1.0 / 3.0, 0.0]);
        assert_eq!(column("ef"), [0.0; 4]);
    }
}
