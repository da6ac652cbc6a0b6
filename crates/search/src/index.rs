//! A project as one report sees it. It is built anew for each search, in one pass.

use rustc_hash::FxHashMap;

use crate::bm25::Bm25;
use crate::mentions::{Mentions, Modules};
use crate::query::{Part, Phrase, Query, WordId};
use crate::scan::{Bag, Crew, Digest, Scanner};
use crate::signals::{Table, heaviest};
use crate::terms::Cleaner;
use crate::{Corpus, Report};

/// How many of the shared words a result names.
pub const WORDS_SHOWN: usize = 6;

pub struct Index<'a> {
    pub corpus: &'a Corpus<'a>,
    pub query: &'a Query<'a>,
    pub scanners: Crew<Scanner<'a>>,
    /// Empty for a file that is left out.
    pub digests: Vec<Digest>,
    pub files: Bm25,
    pub chunks: Bm25,
    pub mentions: Mentions<'a>,
    /// The weights of the terms where one query has to stand for the report. The title's count double.
    pub weights: Vec<f64>,
    /// How many files define each of the report's words.
    definers: Vec<u32>,
    /// How many files have each of the report's phrases.
    quoters: FxHashMap<Phrase, u32>,
}

impl<'a> Index<'a> {
    pub fn new(
        report: &'a Report,
        query: &'a Query<'a>,
        cleaner: &'a Cleaner,
        corpus: &'a Corpus<'a>,
    ) -> Self {
        let modules = Modules::new(corpus.paths);
        let scanners = Crew::new(|| Scanner::new(query, cleaner));
        let digests = scanners.map(corpus.paths.len(), |scanner, file| {
            (corpus.read)(file)
                .map(|text| scanner.digest(corpus.paths[file], &text, &modules))
                .unwrap_or_default()
        });
        let (mut definers, mut quoters) = (vec![0; query.words.len()], FxHashMap::default());
        for digest in &digests {
            digest
                .defined
                .iter()
                .for_each(|&word| definers[word as usize] += 1);
            digest
                .phrases
                .iter()
                .for_each(|&phrase| *quoters.entry(phrase).or_default() += 1);
        }
        Self {
            files: Bm25::new(digests.iter().map(|digest| &digest.text), query.terms.len()),
            chunks: Bm25::new(
                digests.iter().flat_map(|digest| &digest.chunks),
                query.terms.len(),
            ),
            mentions: Mentions::new(corpus.paths, &modules, &report.traces, query),
            weights: query
                .weights(Part::Whole)
                .iter()
                .zip(query.weights(Part::Title))
                .map(|(a, b)| a * (1.0 + b))
                .collect(),
            corpus,
            query,
            scanners,
            digests,
            definers,
            quoters,
        }
    }

    /// One over the number of files that define a word.
    pub fn rarity(&self, word: WordId) -> f64 {
        1.0 / f64::from(self.definers[word as usize].max(1))
    }

    /// The report's words that count most in a document.
    pub fn words_in(&self, statistics: &Bm25, document: &Bag) -> Vec<String> {
        let terms = heaviest(statistics.shares(document, &self.weights), WORDS_SHOWN);
        terms
            .into_iter()
            .map(|term| self.query.terms[usize::from(term)].shown.clone())
            .collect()
    }

    /// Adds a signal for each part of the report: BM25 of one field of the candidates.
    pub fn add_field(&self, table: &mut Table, field: &str, statistics: &Bm25, bags: &[&Bag]) {
        for (part, name) in Part::ALL {
            let weights = self.query.weights(part);
            table.add_scaled(
                format!("{field}_{name}"),
                bags.iter().map(|bag| statistics.score(bag, &weights)),
            );
        }
    }

    /// Adds the signals for holding an error's message, and other runs of the report's words.
    pub fn add_phrases(&self, table: &mut Table, phrases: &[&[Phrase]]) {
        for (name, is_message) in [("message", true), ("quotation", false)] {
            let mut values = Vec::new();
            for (row, own) in phrases.iter().enumerate() {
                let rarity =
                    |phrase| 1.0 / f64::from(self.quoters.get(phrase).copied().unwrap_or(1));
                let own = own
                    .iter()
                    .filter(|phrase| self.query.phrases[*phrase] == is_message);
                let weighed: Vec<(Phrase, f64)> =
                    own.map(|phrase| (*phrase, rarity(phrase))).collect();
                let sum = weighed.iter().fold(0.0, |sum, (_, rarity)| sum + rarity);
                values.push(sum.ln_1p());
                if sum >= if is_message { 1.0 } else { 2.0 } {
                    let what = if is_message {
                        "Has the text of the error"
                    } else {
                        "The report quotes it"
                    };
                    table.explain(row, name, || {
                        format!("{what}: \"{}\".", self.longest_run(&weighed))
                    });
                }
            }
            table.add(name, values);
        }
    }

    /// Chains phrases that overlap into the longest run of words, up to a line's worth.
    fn longest_run(&self, phrases: &[(Phrase, f64)]) -> String {
        let next: FxHashMap<_, _> = phrases
            .iter()
            .map(|&([first, second, third], _)| ([first, second], third))
            .collect();
        let run = |(phrase, _): &(Phrase, f64)| {
            let mut run = phrase.to_vec();
            while let Some(&word) = run
                .last_chunk()
                .and_then(|end| next.get(end))
                .filter(|_| run.len() < 12)
            {
                run.push(word);
            }
            run
        };
        self.query.text_of(
            &phrases
                .iter()
                .rev()
                .map(run)
                .max_by_key(Vec::len)
                .unwrap_or_default(),
            " ",
        )
    }
}
