//! A search from start to end: score every file, then parse the best and score their functions.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bm25::Bm25;
use crate::candidates::{self, Candidate, Lines};
use crate::index::{Index, WORDS_SHOWN};
use crate::query::{Part, Query};
use crate::scan::{Crew, Scanner};
use crate::signals::{Table, heaviest};
use crate::terms::Cleaner;
use crate::tfidf::{Counter, Space};
use crate::{Corpus, Reason, Report, Weights, files, functions, imports, sources, words_reason};

/// Parsing is some fifty times slower than scanning. The best files are parsed: at least this many,
const PARSED_FILES: usize = 8;
/// and more until they come to this much text.
const PARSED_BYTES: usize = 400_000;
/// How many entries of each list get their best lines, unless more are asked for.
const EXCERPTED: usize = 20;
const LINES_SHOWN: usize = 3;
const LONGEST_LINE: usize = 200;

pub enum Ranker {
    /// A weighted sum of all signals. Scores are shares of 1.
    Combined(Weights),
    TfIdf,
    Bm25,
}

pub struct Search {
    pub ranker: Ranker,
    /// The most entries that a list may have.
    pub top: Option<usize>,
    /// Whether entries carry their signals.
    pub evidence: bool,
}

/// Each list is sorted by falling score, then by place, and has only what matches the report.
#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub files: Vec<Finding>,
    pub functions: Vec<Finding>,
}

#[derive(Debug, Default, Serialize)]
pub struct Finding {
    pub file: String,
    #[serde(flatten)]
    pub function: Option<Function>,
    pub score: f64,
    pub reasons: Vec<Reason>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub best_lines: Vec<Line>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub evidence: BTreeMap<String, f64>,
}

#[derive(Debug, Serialize)]
pub struct Function {
    pub line: u32,
    pub end_line: u32,
    pub name: String,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub line: u32,
    pub text: String,
}

/// The verdict on each row of a table.
struct Scored {
    table: Table,
    scores: Vec<f64>,
}

impl Scored {
    /// From each row's score and the words behind it.
    fn by_words(mut table: Table, rows: impl IntoIterator<Item = (f64, Vec<String>)>) -> Self {
        let mut scores = Vec::new();
        for ((score, words), reasons) in rows.into_iter().zip(&mut table.reasons) {
            reasons.extend(words_reason(&words));
            scores.push(score);
        }
        Self { table, scores }
    }

    /// The rows that have a reason to be listed, best first.
    fn order(&self) -> Vec<usize> {
        let mut rows: Vec<_> = (0..self.scores.len())
            .filter(|&row| !self.table.reasons[row].is_empty())
            .collect();
        rows.sort_by(|&a, &b| self.scores[b].total_cmp(&self.scores[a]));
        rows
    }
}

impl Search {
    pub fn run(&self, report: &Report, corpus: &Corpus) -> Findings {
        let cleaner = Cleaner::new(sources::keywords(corpus.paths));
        let query = Query::new(report, &cleaner);
        let index = Index::new(report, &query, &cleaner, corpus);
        let (files, candidates, functions) = match &self.ranker {
            Ranker::Combined(weights) => combined(&index, weights),
            Ranker::Bm25 => bm25(&index),
            Ranker::TfIdf => tfidf(&index, report, &cleaner),
        };
        let function = |row: usize| {
            let Candidate { file, span, .. } = &candidates[row];
            (
                *file,
                Some(Function {
                    line: span.line,
                    end_line: span.end_line,
                    name: span.name.clone(),
                }),
            )
        };
        Findings {
            files: self.list(&index, files, |file| (file, None)),
            functions: self.list(&index, functions, function),
        }
    }

    fn list(
        &self,
        index: &Index,
        scored: Scored,
        place: impl Fn(usize) -> (usize, Option<Function>) + Sync,
    ) -> Vec<Finding> {
        let order = scored.order();
        let best = order.first().map_or(0.0, |&row| scored.scores[row]);
        let total: f64 = order
            .iter()
            .map(|&row| (scored.scores[row] - best).exp())
            .sum();
        index.scanners.map(
            order.len().min(self.top.unwrap_or(usize::MAX)),
            |scanner, rank| {
                let row = order[rank];
                let ((file, function), score) = (place(row), scored.scores[row]);
                let is_shown = rank < self.top.unwrap_or(EXCERPTED);
                Finding {
                    file: index.corpus.paths[file].to_owned(),
                    score: if matches!(self.ranker, Ranker::Combined(_)) {
                        (score - best).exp() / total
                    } else {
                        score
                    },
                    reasons: scored.table.reasons[row].clone(),
                    best_lines: if is_shown {
                        best_lines(index, scanner, file, function.as_ref())
                    } else {
                        Vec::new()
                    },
                    evidence: if self.evidence {
                        scored.table.row(row)
                    } else {
                        BTreeMap::new()
                    },
                    function,
                }
            },
        )
    }
}

fn combined(index: &Index, weights: &Weights) -> (Scored, Vec<Candidate>, Scored) {
    let table = files::signals(index);
    let words = index.digests.iter().map(|it| {
        Some(index.words_in(&index.files, &it.text))
            .filter(|words| !words.is_empty())
            .unwrap_or_else(|| index.words_in(&index.files, &it.path))
    });
    let sums = table.sums(&weights.files);
    let files = Scored::by_words(table, sums.into_iter().zip(words));
    let candidates = parse_best(index, &files);
    let table = functions::signals(index, &candidates, &files.scores);
    let words = candidates
        .iter()
        .map(|it| index.words_in(&index.chunks, &it.text));
    let sums = table.sums(&weights.functions);
    let functions = Scored::by_words(table, sums.into_iter().zip(words));
    (files, candidates, functions)
}

fn bm25(index: &Index) -> (Scored, Vec<Candidate>, Scored) {
    let weights = index.query.weights(Part::Whole);
    let row = |by: &Bm25, bag| (by.score(bag, &weights), index.words_in(by, bag));
    let rows = index.digests.iter().map(|it| row(&index.files, &it.text));
    let files = Scored::by_words(Table::new(index.digests.len()), rows);
    let candidates = parse_best(index, &files);
    let functions = Scored::by_words(
        Table::new(candidates.len()),
        candidates.iter().map(|it| row(&index.chunks, &it.text)),
    );
    (files, candidates, functions)
}

fn tfidf(index: &Index, report: &Report, cleaner: &Cleaner) -> (Scored, Vec<Candidate>, Scored) {
    let (counters, read) = (Crew::new(|| Counter::new(cleaner)), index.corpus.read);
    let documents = counters.map(index.digests.len(), |counter, file| {
        read(file).map(|text| counter.count(&text))
    });
    let space = Space::new(documents.iter().flatten(), &report.text, cleaner);
    let row = |counts: &_| {
        let shares = space.shares(counts);
        let cosine = shares.iter().fold(0.0, |sum, (_, share)| sum + share);
        (
            cosine,
            heaviest(shares, WORDS_SHOWN)
                .into_iter()
                .map(str::to_lowercase)
                .collect(),
        )
    };
    let rows = documents
        .iter()
        .map(|counts| counts.as_ref().map(row).unwrap_or_default());
    let files = Scored::by_words(Table::new(documents.len()), rows);
    let candidates = parse_best(index, &files);
    let by_file: Vec<_> = functions::by_file(&candidates).collect();
    let rows = counters.map(by_file.len(), |counter, at| {
        let text = read(by_file[at][0].file).unwrap_or_default();
        let lines = Lines::new(&text);
        by_file[at]
            .iter()
            .map(|it| row(&counter.count(lines.get(it.span.line, it.span.end_line))))
            .collect::<Vec<_>>()
    });
    let functions = Scored::by_words(Table::new(candidates.len()), rows.into_iter().flatten());
    (files, candidates, functions)
}

/// The functions of the best files, in order of place.
fn parse_best(index: &Index, files: &Scored) -> Vec<Candidate> {
    let (mut chosen, mut bytes) = (Vec::new(), 0);
    for file in files
        .order()
        .into_iter()
        .filter(|&file| candidates::can_parse(index.corpus.paths[file]))
    {
        if chosen.len() >= PARSED_FILES && bytes >= PARSED_BYTES {
            break;
        }
        let text = (index.corpus.read)(file).unwrap_or_default();
        bytes += text.len();
        chosen.push((file, text));
    }
    chosen.sort_by_key(|(file, _)| *file);
    let of_file = |scanner: &mut Scanner, at: usize| {
        let (file, text) = &chosen[at];
        candidates::candidates(
            scanner,
            *file,
            &Lines::new(text),
            candidates::parse(index.corpus.paths[*file], text),
        )
    };
    index
        .scanners
        .map(chosen.len(), of_file)
        .into_iter()
        .flatten()
        .collect()
}

/// The lines that a frame or a link points at, and those that have the most of the report's rarer words.
fn best_lines(
    index: &Index,
    scanner: &mut Scanner,
    file: usize,
    function: Option<&Function>,
) -> Vec<Line> {
    let text = (index.corpus.read)(file).unwrap_or_default();
    let (first, last) =
        function.map_or((1, u32::MAX), |function| (function.line, function.end_line));
    let frames = index
        .mentions
        .frames
        .get(&file)
        .into_iter()
        .flatten()
        .map(|traced| traced.frame.line);
    let links = index
        .mentions
        .paths
        .iter()
        .filter(|named| named.file == file)
        .map(|named| named.line);
    let pointed = frames
        .chain(links)
        .find(|line| (first..=last).contains(line));
    let weighed = (first..)
        .zip(Lines::new(&text).get(first, last).lines())
        .map(|(line, text)| {
            let (bag, phrases) = scanner.bag_and_phrases(text);
            let is_import = imports::module(text.trim_start()).is_some();
            let factor = if is_import {
                0.1
            } else if phrases.is_empty() {
                1.0
            } else {
                1.5
            };
            let weight = factor * index.chunks.overlap(&bag, &index.weights);
            (
                (line, text),
                if pointed == Some(line) && bag.length > 0 {
                    f64::MAX
                } else {
                    weight
                },
            )
        });
    let mut best = heaviest(weighed, LINES_SHOWN);
    best.sort_unstable();
    best.into_iter()
        .map(|(line, text)| Line {
            line,
            text: text.trim_end().chars().take(LONGEST_LINE).collect(),
        })
        .collect()
}
