use faultloc_search::{Findings, Ranker, Weights};
use proptest::prelude::*;

use crate::{search_by, seeded};

/// Cleaned, these are: `get file name file`; `save file`; `print color`.
const FILES: [(&str, &str); 3] = [
    ("a.py", "def getFileName(self): return the_file"),
    ("b.py", "saving(files)"),
    ("c.py", "print(colors)"),
];

fn assert_scores(findings: &Findings, expected: &[(&str, f64)]) {
    assert_eq!(findings.files.len(), expected.len());
    for (found, (file, score)) in findings.files.iter().zip(expected) {
        assert!(
            found.file == *file && (found.score - score).abs() < 1e-4,
            "{found:?} is not {file} at {score}"
        );
    }
}

/// idf(file) = ln(3/2) = 0.4055, and every other term's is ln 3 = 1.0986. The report is `name file`.
///
///     report  name 1/2 × 1.0986 = 0.5493, file 1/2 × 0.4055 = 0.2027       length 0.5855
///     a.py    get and name 1/4 × 1.0986 = 0.2747, file 2/4 × 0.4055 = 0.2027  length 0.4381
///     b.py    save 0.5493, file 0.2027                                     length 0.5855
///
///     cos(a.py) = (0.5493 × 0.2747 + 0.2027²) / (0.5855 × 0.4381) = 0.7483
///     cos(b.py) = 0.2027² / 0.5855² = 0.1199
#[test]
fn tfidf_is_the_cosine_of_the_worked_example() {
    let findings = search_by(Ranker::TfIdf, "The names of a file!", &FILES);
    assert_scores(&findings, &[("a.py", 0.7483), ("b.py", 0.1199)]);
    assert_eq!(
        findings.files[0].reasons[0].text,
        "Shares the report's words: names, file."
    );
    assert_eq!(crate::name(&findings.functions[0]), "getFileName");
}

/// Whole identifiers are terms too, so the lengths are 6, 2 and 2, with a mean of 10/3.
/// idf(name) = ln(1 + 2.5/1.5) = 0.9808 and idf(file) = ln(1 + 1.5/2.5) = 0.4700.
///
///     a.py  K = 1.2 × (0.25 + 0.75 × 1.8) = 1.92   0.9808 × 2.2/2.92 + 0.4700 × 4.4/3.92 = 1.2665
///     b.py  K = 1.2 × (0.25 + 0.75 × 0.6) = 0.84   0.4700 × 2.2/1.84 = 0.5620
#[test]
fn bm25_is_the_sum_of_the_worked_example() {
    assert_scores(
        &search_by(Ranker::Bm25, "The names of a file!", &FILES),
        &[("a.py", 1.2665), ("b.py", 0.5620)],
    );
}

#[test]
fn weights_of_another_version_or_of_no_finite_effect_are_refused() {
    let weights = |version, weight| {
        format!(r#"{{"version":{version},"files":{{"frame":{weight}}},"functions":{{}}}}"#)
    };
    assert!(Weights::parse(&weights(1, "2.5")).is_ok());
    assert!(
        Weights::parse(&weights(2, "2.5"))
            .unwrap_err()
            .to_string()
            .contains("version 2")
    );
    assert!(
        Weights::parse(&weights(1, "1e308"))
            .unwrap_err()
            .to_string()
            .contains("frame")
    );
}

const TEXT: &str = r#"(cart|tax_rate|Total|def add\(|class A|a\.py:3|b\.rs|File "a.py", line 2, in add|```|<!--|-->|import |é名前|[ .:(){}\n]|\n  ){0,40}"#;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_search_gives_falling_finite_scores_with_reasons(report in TEXT, a in TEXT, b in TEXT, ranker in 0..3usize) {
        let ranker = [Ranker::Combined(Weights::default()), Ranker::TfIdf, Ranker::Bm25].into_iter().nth(ranker).unwrap();
        let findings = search_by(ranker, &format!("bug {report}"), &[("a.py", &a), ("b.rs", &b), ("c.js", &a)]);
        for list in [&findings.files, &findings.functions] {
            prop_assert!(list.iter().all(|it| it.score.is_finite() && it.score > 0.0 && !it.reasons.is_empty()));
            prop_assert!(list.is_sorted_by(|a, b| a.score >= b.score));
        }
    }

    #[test]
    fn a_file_is_at_cosine_one_from_its_own_text(text in "(cart |taxRate |totals ){1,20}") {
        let findings = search_by(Ranker::TfIdf, &text, &[("a.py", &text), ("b.py", "other")]);
        prop_assert!((findings.files[0].score - 1.0).abs() < 1e-9);
    }
}
