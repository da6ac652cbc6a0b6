//! Line coverage as other tools write it: LCOV, Cobertura and gcov's JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// For each file, as the tool names it, whether each line that has code ran.
#[derive(Debug, Default, PartialEq)]
pub struct Lines(pub BTreeMap<PathBuf, BTreeMap<u32, bool>>);

#[derive(Deserialize)]
struct Gcov {
    #[serde(default)]
    current_working_directory: PathBuf,
    files: Vec<GcovFile>,
}

#[derive(Deserialize)]
struct GcovFile {
    file: PathBuf,
    lines: Vec<GcovLine>,
}

#[derive(Deserialize)]
struct GcovLine {
    line_number: u32,
    count: f64,
}

/// Why a report cannot be read. Its text follows the file's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReportError {
    #[error("is not LCOV, Cobertura or gcov's JSON")]
    OtherFormat,
    #[error("is damaged: {0}")]
    Damaged(String),
}

impl Lines {
    /// Adds a report in any of the three formats. They differ in their first character.
    ///
    /// Cobertura does not say which of its source folders a file is in, so `is_file` is asked.
    pub fn add(
        &mut self,
        report: &str,
        is_file: &dyn Fn(&Path) -> bool,
    ) -> Result<(), ReportError> {
        let report = report.trim_start_matches('\u{feff}').trim_start();
        match report.chars().next() {
            Some('{' | '[') => self.add_gcov(report),
            Some('<') => self.add_cobertura(report, is_file),
            _ => self.add_lcov(report),
        }
    }

    /// Adds lines that ran. Those of one file should stand together.
    pub fn add_executed(&mut self, lines: &[(&Path, u32)]) {
        for same in lines.chunk_by(is_same_file) {
            self.note(same[0].0, same.iter().map(|(_, line)| (*line, true)));
        }
    }

    /// The same for lines that have code, and may or may not have run.
    pub fn add_existing(&mut self, lines: &[(&Path, u32)]) {
        for same in lines.chunk_by(is_same_file) {
            self.note(same[0].0, same.iter().map(|(_, line)| (*line, false)));
        }
    }

    fn note(&mut self, file: &Path, lines: impl IntoIterator<Item = (u32, bool)>) {
        let known = self.0.entry(file.to_owned()).or_default();
        for (line, has_run) in lines {
            *known.entry(line).or_default() |= has_run;
        }
    }

    fn add_gcov(&mut self, report: &str) -> Result<(), ReportError> {
        for unit in serde_json::Deserializer::from_str(report).into_iter::<Gcov>() {
            let unit = match unit {
                Ok(unit) => unit,
                Err(error) if error.is_data() => return Err(ReportError::OtherFormat),
                Err(error) => return Err(ReportError::Damaged(error.to_string())),
            };
            for file in unit.files {
                let lines = file
                    .lines
                    .iter()
                    .map(|line| (line.line_number, line.count > 0.0));
                self.note(&unit.current_working_directory.join(file.file), lines);
            }
        }
        Ok(())
    }

    fn add_cobertura(
        &mut self,
        report: &str,
        is_file: &dyn Fn(&Path) -> bool,
    ) -> Result<(), ReportError> {
        let options = roxmltree::ParsingOptions {
            allow_dtd: true,
            ..Default::default()
        };
        let document = roxmltree::Document::parse_with_options(report, options)
            .map_err(|error| ReportError::Damaged(error.to_string()))?;
        let all = |tag: &'static str| {
            document
                .descendants()
                .filter(move |node| node.has_tag_name(tag))
        };
        if !document.root_element().has_tag_name("coverage") || all("project").next().is_some() {
            return Err(ReportError::OtherFormat);
        }
        let sources: Vec<&str> = all("source").filter_map(|source| source.text()).collect();
        for class in all("class") {
            let Some(name) = class.attribute("filename") else {
                continue;
            };
            let mut candidates = sources
                .iter()
                .map(|source| Path::new(source.trim()).join(name));
            let file = candidates
                .find(|path| is_file(path))
                .unwrap_or_else(|| name.into());
            let lines = class.descendants().filter(|node| node.has_tag_name("line"));
            self.note(&file, lines.filter_map(cobertura_line));
        }
        Ok(())
    }

    fn add_lcov(&mut self, report: &str) -> Result<(), ReportError> {
        let mut file = None;
        for (number, record) in (1..).zip(report.lines().map(str::trim)) {
            if let Some(path) = record.strip_prefix("SF:") {
                file = Some(Path::new(path));
            } else if let Some(fields) = record.strip_prefix("DA:") {
                let (Some(file), Some(line)) = (file, lcov_line(fields)) else {
                    return Err(ReportError::Damaged(format!(
                        "line {number} is not an LCOV record"
                    )));
                };
                self.note(file, [line]);
            }
        }
        Ok(())
    }
}

fn is_same_file(first: &(&Path, u32), second: &(&Path, u32)) -> bool {
    first.0.as_os_str() == second.0.as_os_str()
}

/// A line's number, and whether it ran.
fn cobertura_line(line: roxmltree::Node) -> Option<(u32, bool)> {
    Some((
        line.attribute("number")?.parse().ok()?,
        line.attribute("hits")? != "0",
    ))
}

fn lcov_line(fields: &str) -> Option<(u32, bool)> {
    let mut fields = fields.split(',');
    Some((fields.next()?.parse().ok()?, fields.next()? != "0"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_report_of_another_kind_is_told_from_a_damaged_one() {
        let add = |report| Lines::default().add(report, &|_| true).unwrap_err();
        let istanbul = r#"{"/p/a.js": {"path": "/p/a.js"}}"#;
        for report in [istanbul, "<coverage><project/></coverage>", "<testsuites/>"] {
            assert_eq!(add(report), ReportError::OtherFormat);
        }
        for report in [r#"{"files": [{"fi"#, "<coverage><packa", "SF:a.c\nDA:3"] {
            assert!(matches!(add(report), ReportError::Damaged(_)));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_three_formats_say_the_same(hits in prop::collection::btree_map(1..99_u32, 0..3_u32, 1..9)) {
            let each = |row: fn(&u32, &u32) -> String, between| {
                Vec::from_iter(hits.iter().map(|(line, count)| row(line, count))).join(between)
            };
            let reports = [
                format!("\u{feff}TN:\r\nSF:/p/a.c\r\n{}\r\nend_of_record", each(|a, b| format!("DA:{a},{b}"), "\r\n")),
                format!(
                    "<coverage><source>/other</source><source>/p</source><class filename='a.c'>{}</class></coverage>",
                    each(|a, b| format!("<line number='{a}' hits='{b}'/>"), "")
                ),
                format!(
                    r#"{{"current_working_directory": "/p", "files": [{{"file": "a.c", "lines": [{}]}}]}}"#,
                    each(|a, b| format!(r#"{{"line_number": {a}, "count": {b}}}"#), ",")
                ),
            ];
            for report in reports {
                let mut lines = Lines::default();
                lines.add(&report, &|path| path == Path::new("/p/a.c")).unwrap();
                let wanted = BTreeMap::from_iter(hits.iter().map(|(line, count)| (*line, *count > 0)));
                prop_assert_eq!(lines.0, BTreeMap::from([("/p/a.c".into(), wanted)]));
            }
        }
    }
}
