//! From a bug report to the files and functions that it is about, with no index to build first.
//!
//! [`Search`] ranks a project's files and functions; [`relevance`] scores a program that a run holds.

mod bm25;
mod candidates;
mod definitions;
mod files;
mod functions;
mod imports;
mod index;
mod mentions;
mod program;
mod query;
mod ranking;
mod report;
mod scan;
mod signals;
pub mod sources;
mod terms;
mod tfidf;

pub use program::relevance;
pub use ranking::{Finding, Findings, Function, Line, Ranker, Search};
pub use report::{MAX_REPORT_BYTES, Report, ReportError};
pub use signals::{Reason, Weights, WeightsError};

/// The files to search. Their texts are read when needed, and not kept.
pub struct Corpus<'a> {
    /// Sorted, relative to the project's root, with `/`.
    pub paths: &'a [&'a str],
    /// The text of the file at a position, unless it is to be left out.
    pub read: &'a (dyn Fn(usize) -> Option<String> + Sync),
}

fn words_reason(words: &[String]) -> Option<Reason> {
    (!words.is_empty()).then(|| Reason {
        kind: "words",
        text: format!("Shares the report's words: {}.", words.join(", ")),
    })
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
