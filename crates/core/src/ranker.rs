//! What `--by` names: a formula or a model. It reads the table of features and nothing else.

use std::collections::BTreeSet;

use crate::evidence::Kind;
use crate::features::{Feature, KINDS, NAMES, Table};
use crate::formula::{self, Formula};
use crate::model::Model;

#[derive(Clone, Debug, PartialEq)]
pub enum Ranker {
    Formula(Formula),
    Model(Model),
}

impl Default for Ranker {
    fn default() -> Self {
        Self::Model(Model::built_in())
    }
}

impl Ranker {
    /// A built-in model's name, a formula's name or an expression. Model files are the caller's to read.
    pub fn parse(text: &str) -> Result<Self, formula::Error> {
        let name = text.trim().to_ascii_lowercase();
        match name.as_str() {
            "muse" | "metallaxis" => Formula::parse(&name, NAMES).map(Self::Formula),
            _ => Model::named(text).map_or_else(
                || Formula::parse(text, NAMES).map(Self::Formula),
                |model| Ok(Self::Model(model)),
            ),
        }
    }

    /// The features that it reads, as ascending positions in [`NAMES`].
    pub fn features(&self) -> Vec<usize> {
        match self {
            Self::Formula(formula) => formula.features().to_vec(),
            Self::Model(model) => model.features(),
        }
    }

    /// The evidence that it reads. A model ranks without what is absent; a formula can't.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.features()
            .into_iter()
            .filter_map(|feature| KINDS[feature])
            .collect()
    }

    /// MUSE and Metallaxis are defined over all mutants and all tests that execute them.
    pub fn needs_every_mutant(&self) -> bool {
        let published = [Feature::Muse as usize, Feature::Metallaxis as usize];
        matches!(self, Self::Formula(formula) if published.iter().any(|feature| formula.features().contains(feature)))
    }

    /// The same, but blind to some kinds of evidence. A formula stays as it is.
    pub fn without(self, kinds: &[Kind]) -> Self {
        match self {
            Self::Model(model) => Self::Model(model.without(kinds)),
            formula => formula,
        }
    }

    /// One finite score for each row.
    pub fn scores(&self, table: &Table) -> Vec<f64> {
        match self {
            Self::Formula(formula) => (0..table.elements.len())
                .map(|row| formula.score(table.counts[row], table.row(row)))
                .collect(),
            Self::Model(model) => model.scores(table),
        }
    }
}
