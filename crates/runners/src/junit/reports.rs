//! JUnit's XML reports. The probe sees only a test's own method, and these also know of its rules, set-up and skips.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use faultloc_core::Verdict;

use crate::staged::log::Record;

fn files(root: &Path) -> Vec<PathBuf> {
    let is_source = |entry: &ignore::DirEntry| {
        matches!(
            entry.file_name().to_str(),
            Some("src" | "classes" | "test-classes")
        )
    };
    let all = ignore::WalkBuilder::new(root)
        .standard_filters(false)
        .filter_entry(move |entry| !is_source(entry))
        .build()
        .flatten();
    let is_report = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|it| it.starts_with("TEST-") && it.ends_with(".xml"))
    };
    Vec::from_iter(all.map(ignore::DirEntry::into_path).filter(is_report))
}

/// Gradle would take old reports as a sign that the tests need not run.
pub fn clear(root: &Path) {
    files(root)
        .iter()
        .for_each(|file| _ = fs::remove_file(file));
}

pub fn correct(root: &Path, records: &mut Vec<Record>) {
    let mut reported: BTreeMap<String, Vec<Record>> = BTreeMap::new();
    for text in files(root).iter().filter_map(|file| fs::read(file).ok()) {
        cases(&String::from_utf8_lossy(&text))
            .into_iter()
            .for_each(|case| reported.entry(case.test.id.clone()).or_default().push(case));
    }
    let mut own: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (at, record) in records.iter().enumerate() {
        own.entry(
            record
                .test
                .id
                .split('[')
                .next()
                .unwrap_or_default()
                .to_owned(),
        )
        .or_default()
        .push(at);
    }
    for (id, cases) in reported {
        match own.get(&id) {
            Some(places) if places.len() == cases.len() => {
                for (&at, case) in places.iter().zip(cases) {
                    let record = &mut records[at];
                    if matches!(
                        record.test.verdict,
                        Verdict::Passed | Verdict::Failed | Verdict::Crashed
                    ) && record.test.verdict != case.test.verdict
                    {
                        (record.test.verdict, record.test.failure, record.is_reported) =
                            (case.test.verdict, case.test.failure, true);
                    }
                }
            }
            // Gradle names a parameterized test by its row alone, and the probe has seen those.
            None if !id.ends_with('#') || cases.iter().any(|case| case.is_file) => {
                let numbered = |(count, mut case): (usize, Record)| {
                    case.test.id += &if count > 1 {
                        format!("[{count}]")
                    } else {
                        String::new()
                    };
                    case
                };
                records.extend(
                    (1..)
                        .zip(cases)
                        .filter(|(_, case)| !was_passed_over(case))
                        .map(numbered),
                );
            }
            _ => {}
        }
    }
}

fn was_passed_over(case: &Record) -> bool {
    case.test
        .failure
        .as_ref()
        .is_some_and(|failure| failure.message.contains("This test is not wanted"))
}

fn cases(report: &str) -> Vec<Record> {
    let Ok(document) = roxmltree::Document::parse(report) else {
        return Vec::new();
    };
    let case = |node: roxmltree::Node| {
        let name = node.attribute("name").unwrap_or_default();
        let id = format!(
            "{}#{}",
            node.attribute("classname").unwrap_or_default(),
            name.split(['(', '[', '{']).next().unwrap_or_default()
        );
        let failure = node
            .children()
            .find(|child| child.has_tag_name("failure") || child.has_tag_name("error"));
        let verdict = match failure {
            Some(_) => Verdict::Failed,
            None if node.children().any(|child| child.has_tag_name("skipped")) => Verdict::Skipped,
            None => Verdict::Passed,
        };
        let mut record = Record::new(
            id,
            verdict,
            failure
                .and_then(|it| it.text().or(it.attribute("message")))
                .unwrap_or_default(),
        );
        // Without a name it stands for the set-up of its class.
        (record.is_reported, record.is_file) = (true, name.is_empty());
        record
    };
    document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .map(case)
        .collect()
}
