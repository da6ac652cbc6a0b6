//! `--features`: what a bred formula or a fitted model may read.

use faultloc_core::Formula;
use faultloc_core::evidence::Kind;
use faultloc_core::features::{KINDS, NAMES};
use faultloc_core::model::Model;

use crate::outcome::Status;

/// The name of the kind of evidence that a feature belongs to.
pub fn family(feature: usize) -> &'static str {
    KINDS[feature].map_or("coverage", Kind::name)
}

/// Each item is `all`, a family, a built-in model for its terms, or else one term. No term is there twice.
pub fn parse(lists: &[String]) -> anyhow::Result<Vec<Formula>> {
    let mut terms: Vec<Formula> = Vec::new();
    for item in lists.iter().flat_map(|list| items(list)) {
        let is_meant = |&feature: &usize| {
            ["all", family(feature)]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(item))
        };
        let mut texts: Vec<String> = match Model::named(item) {
            Some(model) => model
                .terms
                .iter()
                .map(|(term, _)| term.to_string())
                .collect(),
            None => (0..NAMES.len())
                .filter(is_meant)
                .map(|feature| NAMES[feature].to_owned())
                .collect(),
        };
        texts.extend(texts.is_empty().then(|| item.to_owned()));
        for text in texts {
            let term = Formula::parse(&text, NAMES).map_err(|error| {
                Status::Usage.because(format!(
                    "--features: {error}\n`faultloc lab formulas` lists the names"
                ))
            })?;
            if terms.iter().all(|known| known.tree() != term.tree()) {
                terms.push(term);
            }
        }
    }
    Ok(terms)
}

/// The features that any of the terms reads, ascending.
pub fn features<'a>(terms: impl IntoIterator<Item = &'a Formula>) -> Vec<usize> {
    let used: std::collections::BTreeSet<usize> = terms
        .into_iter()
        .flat_map(Formula::features)
        .copied()
        .collect();
    used.into_iter().collect()
}

/// Splits at the commas outside brackets, since `max(a, b)` is one term.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = list.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|item| !item.is_empty())
}
