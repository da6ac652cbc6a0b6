//! A data set: runs whose faulty lines are known. `docs/commands/lab.md` describes the file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::lines::{self, ReadError};

const VERSION: u64 = 1;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub name: String,
    /// Learned rankers are judged on projects that they were not fitted to.
    pub project: String,
    /// A saved run or a GZoltar folder.
    pub run: PathBuf,
    pub traces: Option<PathBuf>,
    pub faults: Vec<Fault>,
}

/// A faulty line, written `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Fault {
    pub file: String,
    pub line: u32,
}

impl TryFrom<String> for Fault {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let place = text
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file.trim(), line.trim().parse().ok()?)));
        match place {
            Some((file, line)) if !file.is_empty() && line > 0 => Ok(Self {
                file: file.replace('\\', "/").trim_start_matches("./").to_owned(),
                line,
            }),
            _ => Err(format!(
                "expected a fault as FILE:LINE, with lines from 1, but found {}",
                lines::excerpt(&text)
            )),
        }
    }
}

/// The rows, with their paths taken from the manifest's folder. Whether those exist is not checked.
pub fn read(path: &Path) -> Result<Vec<Row>, ReadError> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text))
        .map_err(|error| ReadError::new(path, format!("cannot read the manifest: {error}")))?;
    if text.len() as u64 == MAX_BYTES {
        return Err(ReadError::new(
            path,
            "the manifest passes the limit of 64 MiB",
        ));
    }
    let mut rows = parse(text.trim_start_matches('\u{feff}'))
        .map_err(|problem| ReadError::new(path, problem))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    for row in &mut rows {
        row.run = folder.join(&row.run);
        row.traces = row.traces.as_ref().map(|traces| folder.join(traces));
    }
    Ok(rows)
}

fn parse(text: &str) -> Result<Vec<Row>, String> {
    #[derive(Deserialize)]
    #[serde(expecting = r#"{"version": 1, "bugs": [...]}"#)]
    struct Versioned {
        version: u64,
    }
    #[derive(Deserialize)]
    struct Manifest {
        bugs: Vec<Row>,
    }
    let malformed = |error| format!("{error} (`faultloc lab --help` shows a manifest)");
    let Versioned { version } = serde_json::from_str(text).map_err(malformed)?;
    if version != VERSION {
        return Err(format!(
            "the manifest has version {version}, and this faultloc reads version {VERSION}"
        ));
    }
    let Manifest { bugs } = serde_json::from_str(text).map_err(malformed)?;
    if bugs.is_empty() {
        return Err("the manifest lists no bugs".to_owned());
    }
    let mut names = FxHashSet::default();
    for row in &bugs {
        if !names.insert((&row.project, &row.name)) {
            return Err(format!(
                "two bugs of one project are named {}",
                lines::excerpt(&row.name)
            ));
        }
    }
    Ok(bugs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VERSION_1: &str = r#"{"version": 1, "bugs": [
        {"name": "a-1", "project": "a", "run": "runs/a-1.db", "faults": ["src/a.py:41", ".\\src\\b.py:7"]},
        {"name": "b-1", "project": "b", "run": "/b-1", "traces": "b-1.txt", "faults": ["b/B.java:3"]}]}"#;

    #[test]
    fn version_1_is_read_with_paths_from_its_own_folder() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("bugs.json");
        std::fs::write(&path, format!("\u{feff}{VERSION_1}")).unwrap();
        let rows = read(&path).unwrap();
        assert_eq!(
            [&rows[0].run, &rows[1].run],
            [&folder.path().join("runs/a-1.db"), Path::new("/b-1")]
        );
        assert_eq!(rows[1].traces, Some(folder.path().join("b-1.txt")));
        assert_eq!(
            rows[0].faults[1],
            Fault {
                file: "src/b.py".into(),
                line: 7
            }
        );
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            (r#""version": 1"#, r#""version": 2"#, "has version 2"),
            ("a.py:41", "a.py", "`src/a.py` at line 2"),
            ("traces", "trace", "unknown field `trace`"),
            (
                r#""b-1", "project": "b""#,
                r#""a-1", "project": "a""#,
                "named `a-1`",
            ),
        ];
        for (right, wrong, expected) in cases {
            let problem = parse(&VERSION_1.replace(right, wrong)).unwrap_err();
            assert!(problem.contains(expected), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_fault_splits_at_its_last_colon(file in "[a-zé][a-z:/ ]{0,8}[a-z]", line in 1..u32::MAX) {
            prop_assert_eq!(Fault::try_from(format!("{file}:{line}")), Ok(Fault { file, line }));
        }
    }
}
