//! CTest's verdicts, from the JUnit XML that it writes.

use std::collections::BTreeMap;
use std::path::Path;

use faultloc_core::Verdict;
use roxmltree::{Document, Node};

/// How one test ended.
#[derive(Clone, Debug, Default)]
pub struct Ended {
    /// Passed, failed or skipped.
    pub verdict: Verdict,
    pub output: String,
}

/// By the tests' names. Tests with one name are one test, which fails if any of them does.
///
/// A ctest that was ended has written no report, and then this is empty.
pub fn read_report(job: &Path) -> BTreeMap<String, Ended> {
    let bytes = std::fs::read(job.join(super::REPORT_FILE)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut tests: BTreeMap<String, Ended> = BTreeMap::new();
    let Ok(document) = Document::parse(&text) else {
        return tests;
    };
    for case in document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
    {
        let name = case.attribute("name").unwrap_or_default();
        if tests
            .get(name)
            .is_none_or(|earlier| !earlier.verdict.fails())
        {
            tests.insert(name.to_owned(), ended(case));
        }
    }
    tests
}

fn ended(case: Node) -> Ended {
    let child = |tag: &str| case.children().find(|node| node.has_tag_name(tag));
    let reason = child("skipped").and_then(|node| node.attribute("message"));
    let verdict = match case.attribute("status") {
        Some("run") => Verdict::Passed,
        Some("disabled") => Verdict::Skipped,
        Some("notrun") if reason.is_some_and(|reason| reason.starts_with("SKIP_")) => {
            Verdict::Skipped
        }
        // A test whose fixture has failed is not run either, and CTest counts that as a failure.
        _ => Verdict::Failed,
    };
    let output = child("system-out").and_then(|node| node.text()).or(reason);
    Ended {
        verdict,
        output: output
            .unwrap_or_default()
            .replace("[NON-XML-CHAR-0x1B]", "\x1b"),
    }
}
