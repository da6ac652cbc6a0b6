//! The classic vector space model. A vector's length depends on all its terms, so every term of every file is counted.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::terms::{Cleaner, parts, words};

/// A term is known by its hash, so that threads need share no vocabulary.
type Term = u64;
/// Sorted by term.
pub type Counts = Vec<(Term, u32)>;

pub struct Counter<'c> {
    cleaner: &'c Cleaner,
    known: FxHashMap<Box<str>, Box<[Term]>>,
}

impl<'c> Counter<'c> {
    pub fn new(cleaner: &'c Cleaner) -> Self {
        Self {
            cleaner,
            known: FxHashMap::default(),
        }
    }

    pub fn count(&mut self, text: &str) -> Counts {
        let mut counts = FxHashMap::<Term, u32>::default();
        for (_, word) in words(text) {
            if !self.known.contains_key(word) {
                self.known.insert(
                    word.into(),
                    self.cleaner
                        .terms(word)
                        .map(|term| xxh3_64(term.as_bytes()))
                        .collect(),
                );
            }
            self.known[word]
                .iter()
                .for_each(|&term| *counts.entry(term).or_default() += 1);
        }
        let mut counts: Counts = counts.into_iter().collect();
        counts.sort_unstable();
        counts
    }
}

pub struct Space<'r> {
    idf: FxHashMap<Term, f64>,
    /// The report's vector, of length 1, with each term as the report first writes it.
    report: FxHashMap<Term, (f64, &'r str)>,
}

impl<'r> Space<'r> {
    pub fn new<'d>(
        documents: impl Iterator<Item = &'d Counts>,
        report: &'r str,
        cleaner: &Cleaner,
    ) -> Self {
        let (mut idf, mut count) = (FxHashMap::<Term, f64>::default(), 0.0);
        for document in documents {
            count += 1.0;
            document
                .iter()
                .for_each(|&(term, _)| *idf.entry(term).or_default() += 1.0);
        }
        idf.values_mut()
            .for_each(|holding| *holding = (count / *holding).ln());
        let mut space = Self {
            idf,
            report: FxHashMap::default(),
        };
        let vector = space.unit_vector(&Counter::new(cleaner).count(report));
        space.report = vector
            .into_iter()
            .map(|(term, weight)| (term, (weight, "")))
            .collect();
        let mut seen = rustc_hash::FxHashSet::default();
        for part in words(report)
            .filter(|(_, word)| seen.insert(*word))
            .flat_map(|(_, word)| parts(word))
        {
            let entry = cleaner
                .term(part)
                .and_then(|term| space.report.get_mut(&xxh3_64(term.as_bytes())));
            entry
                .into_iter()
                .filter(|(_, shown)| shown.is_empty())
                .for_each(|(_, shown)| *shown = part);
        }
        space
    }

    /// What each shared term adds to the cosine between the report and a document.
    pub fn shares(&self, document: &Counts) -> Vec<(&'r str, f64)> {
        let share = |(term, weight)| {
            self.report
                .get(&term)
                .map(|&(own, shown)| (shown, own * weight))
        };
        self.unit_vector(document)
            .into_iter()
            .filter_map(share)
            .collect()
    }

    /// Dividing the counts by the document's length, as the definition of tf does, would cancel out here.
    fn unit_vector(&self, document: &Counts) -> Vec<(Term, f64)> {
        let weigh =
            |&(term, count): &(Term, u32)| Some((term, f64::from(count) * self.idf.get(&term)?));
        let mut vector: Vec<_> = document
            .iter()
            .filter_map(weigh)
            .filter(|(_, weight)| *weight > 0.0)
            .collect();
        let length = vector
            .iter()
            .map(|(_, weight)| weight * weight)
            .sum::<f64>()
            .sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }
}
