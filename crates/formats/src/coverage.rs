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

impl Lines {
    /// Adds a report in any of the three formats. They differ in their first character.
    pub fn add(&mut self, report: &str) -> Result<(), String> {
        let report = report.trim_start_matches('\u{feff}').trim_start();
        match report.chars().next() {
            Some('{') => self
                .add_gcov(report)
                .map_err(|error| format!("it is not gcov's JSON: {error}")),
            Some('<') => self
                .add_cobertura(report)
                .map_err(|error| format!("it is not Cobertura's XML: {error}")),
            _ => self.add_lcov(report),
        }
    }

    /// Lines of one file should stand together.
    pub fn note_all(&mut self, lines: &[(&Path, u32)], ran: bool) {
        for same in lines.chunk_by(|a, b| a.0.as_os_str() == b.0.as_os_str()) {
            self.note(same[0].0, same.iter().map(|(_, line)| (*line, ran)));
        }
    }

    fn note(&mut self, file: &Path, lines: impl IntoIterator<Item = (u32, bool)>) {
        let known = self.0.entry(file.to_owned()).or_default();
        lines
            .into_iter()
            .for_each(|(line, ran)| *known.entry(line).or_default() |= ran);
    }

    fn add_gcov(&mut self, report: &str) -> serde_json::Result<()> {
        for unit in serde_json::Deserializer::from_str(report).into_iter::<Gcov>() {
            let unit = unit?;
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

    fn add_cobertura(&mut self, report: &str) -> Result<(), roxmltree::Error> {
        let options = roxmltree::ParsingOptions {
            allow_dtd: true,
            ..Default::default()
        };
        let document = roxmltree::Document::parse_with_options(report, options)?;
        let source = document
            .descendants()
            .find(|node| node.has_tag_name("source"))
            .and_then(|node| node.text());
        for class in document
            .descendants()
            .filter(|node| node.has_tag_name("class"))
        {
            let lines = class.descendants().filter(|node| node.has_tag_name("line"));
            let lines = lines.filter_map(|line| {
                Some((
                    line.attribute("number")?.parse().ok()?,
                    line.attribute("hits")? != "0",
                ))
            });
            self.note(
                &Path::new(source.unwrap_or("").trim())
                    .join(class.attribute("filename").unwrap_or("")),
                lines,
            );
        }
        Ok(())
    }

    fn add_lcov(&mut self, report: &str) -> Result<(), String> {
        let mut file = None;
        for (number, record) in (1..).zip(report.lines().map(str::trim)) {
            if let Some(path) = record.strip_prefix("SF:") {
                file = Some(Path::new(path));
            } else if let Some(fields) = record.strip_prefix("DA:") {
                let mut fields = fields.split(',');
                let line = fields
                    .next()
                    .and_then(|line| line.parse().ok())
                    .zip(fields.next().map(|hits| hits != "0"));
                let (file, line) = file
                    .zip(line)
                    .ok_or_else(|| format!("line {number} is not an LCOV record"))?;
                self.note(file, [line]);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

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
                    "<coverage><source>/p</source><class filename='a.c'>{}</class></coverage>",
                    each(|a, b| format!("<line number='{a}' hits='{b}'/>"), "")
                ),
                format!(
                    r#"{{"current_working_directory": "/p", "files": [{{"file": "a.c", "lines": [{}]}}]}}"#,
                    each(|a, b| format!(r#"{{"line_number": {a}, "count": {b}}}"#), ",")
                ),
            ];
            for report in reports {
                let mut lines = Lines::default();
                lines.add(&report).unwrap();
                let wanted = BTreeMap::from_iter(hits.iter().map(|(line, count)| (*line, *count > 0)));
                prop_assert_eq!(lines.0, BTreeMap::from([("/p/a.c".into(), wanted)]));
            }
        }
    }
}
