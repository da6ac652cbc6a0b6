//! Suspiciousness formulas: the named ones and any expression, through one evaluator.

pub mod catalogue;
mod parse;
mod print;
pub mod tree;

use std::fmt;

use crate::Counts;
use tree::{Node, Tree};

/// The most numbers, names and operators in one formula.
pub const MAX_NODES: usize = 10_000;
/// The deepest that a formula's brackets, signs, powers and conditionals may nest.
pub const MAX_DEPTH: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    text: String,
    tree: Tree,
    features: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}, at column {column} of the formula\n{excerpt}")]
pub struct Error {
    pub problem: String,
    /// In characters, from 1.
    pub column: usize,
    /// The text around the column, above a line that points at it.
    excerpt: String,
}

impl Formula {
    /// Reads a name from the catalogue, or an expression over the counts, the catalogue's names and `features`.
    pub fn parse(text: &str, features: &[&str]) -> Result<Self, Error> {
        let text = text.trim();
        let (text, tree) = match catalogue::find(text) {
            Some((name, tree)) => (name, tree),
            None => (text.to_owned(), parse::expression(text, features)?),
        };
        let used = tree.nodes().iter().filter_map(|node| match node {
            Node::Feature(position) => Some(*position),
            _ => None,
        });
        let mut features: Vec<usize> = used.collect();
        features.sort_unstable();
        features.dedup();
        Ok(Self {
            text,
            tree,
            features,
        })
    }

    /// The features that it uses, as ascending positions in the list that it was parsed with.
    pub fn features(&self) -> &[usize] {
        &self.features
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// A finite, [`round`]ed score. `features` follows the list that it was parsed with, and may be empty if it uses
    /// none.
    pub fn score(&self, counts: Counts, features: &[f64]) -> f64 {
        round(self.tree.evaluate(counts, features))
    }
}

/// The catalogue's spelling of its name, or the expression as it was given.
impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.text)
    }
}

/// Makes a score finite and drops its last few bits, so that mathematically equal scores tie.
///
/// It keeps 12 decimals, but at least 9 and at most 13 significant digits. Below 1e-15 only noise is left.
pub fn round(score: f64) -> f64 {
    let size = score.abs();
    if score.is_nan() || size < 1e-15 {
        return 0.0;
    }
    if size > 1e300 {
        return score.clamp(f64::MIN, f64::MAX);
    }
    let exponent = if (1e-4..10.0).contains(&size) {
        0
    } else {
        size.log10().floor() as i32
    };
    let decimals = 12.clamp(8 - exponent, 12 - exponent);
    let scale = 10_f64.powi(decimals.abs());
    if decimals >= 0 {
        (score * scale).round() / scale
    } else {
        (score / scale).round() * scale
    }
}

#[cfg(test)]
mod tests;
