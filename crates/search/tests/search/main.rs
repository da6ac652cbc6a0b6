//! The crate through its public interface, on projects held in memory.

mod formulas;
mod relevance;
mod reports;
mod signals;

use faultloc_search::{Corpus, Finding, Findings, Ranker, Report, Search, Weights};

fn search_by(ranker: Ranker, report: &str, files: &[(&str, &str)]) -> Findings {
    let paths: Vec<&str> = files.iter().map(|(path, _)| *path).collect();
    let corpus = Corpus {
        paths: &paths,
        read: &|file| Some(files[file].1.to_owned()),
    };
    Search {
        ranker,
        top: None,
        evidence: true,
    }
    .run(&Report::parse(report).unwrap(), &corpus)
}

fn search(report: &str, files: &[(&str, &str)]) -> Findings {
    search_by(Ranker::Combined(Weights::default()), report, files)
}

fn name(finding: &Finding) -> &str {
    finding
        .function
        .as_ref()
        .map_or(&finding.file, |function| &function.name)
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
