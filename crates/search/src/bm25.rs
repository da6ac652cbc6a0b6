//! Okapi BM25, with the inverse document frequency that is never negative.

use crate::query::TermId;
use crate::scan::Bag;

const K1: f64 = 1.2;
const B: f64 = 0.75;

/// The statistics of one collection of documents.
pub struct Bm25 {
    idf: Vec<f64>,
    mean_length: f64,
}

impl Bm25 {
    pub fn new<'b>(documents: impl IntoIterator<Item = &'b Bag>, terms: usize) -> Self {
        let (mut holding, mut count, mut length) = (vec![0.0_f64; terms], 0.0, 0.0);
        for document in documents.into_iter().filter(|document| document.length > 0) {
            count += 1.0;
            length += f64::from(document.length);
            document
                .counts
                .iter()
                .for_each(|&(term, _)| holding[usize::from(term)] += 1.0);
        }
        let idf = holding
            .iter()
            .map(|holding| ((count - holding + 0.5) / (holding + 0.5)).ln_1p())
            .collect();
        Self {
            idf,
            mean_length: if count > 0.0 { length / count } else { 1.0 },
        }
    }

    pub fn score(&self, document: &Bag, weights: &[f64]) -> f64 {
        self.shares(document, weights)
            .fold(0.0, |sum, (_, share)| sum + share)
    }

    /// What each term adds to the score.
    pub fn shares(&self, document: &Bag, weights: &[f64]) -> impl Iterator<Item = (TermId, f64)> {
        let damping = K1 * (1.0 - B + B * f64::from(document.length) / self.mean_length);
        document.counts.iter().map(move |&(term, count)| {
            let (at, count) = (usize::from(term), f64::from(count));
            (
                term,
                weights[at] * self.idf[at] * count * (K1 + 1.0) / (count + damping),
            )
        })
    }

    /// Weights under which a term's rarity counts twice.
    pub fn sharpened(&self, weights: &[f64]) -> Vec<f64> {
        weights
            .iter()
            .zip(&self.idf)
            .map(|(weight, idf)| weight * idf)
            .collect()
    }

    /// The weight of the terms that a document has, however often it has them and however long it is.
    pub fn overlap(&self, document: &Bag, weights: &[f64]) -> f64 {
        let weight = |term: TermId| weights[usize::from(term)] * self.idf[usize::from(term)];
        document
            .counts
            .iter()
            .fold(0.0, |sum, &(term, _)| sum + weight(term))
    }
}
