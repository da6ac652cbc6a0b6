//! Defects4J's `failing_tests`: for each test a line `--- package.Class::method`, and then its stack trace.

use std::path::Path;

use faultloc_core::{Failure, Frame, Program, Run, Warning, WarningKind};
use rustc_hash::FxHashMap;

use crate::gzoltar;
use crate::lines::{self, ReadError};
use crate::trace;

/// Gives the failing tests of `run` the failures in `file`, in place of any that they had.
pub fn attach(run: &mut Run, file: &Path) -> Result<(), ReadError> {
    let entries = read(file)?;
    let failing = run.failing();
    if failing
        .iter()
        .all(|&index| run.test(index).id.as_str() == gzoltar::unnamed(index as usize))
    {
        for (&index, (id, _)) in failing.iter().zip(&entries) {
            run.tests[index as usize].id = id.as_str().into();
        }
        if !failing.is_empty() && (failing.len(), entries.len()) != (1, 1) {
            let text = format!(
                "the coverage names no tests, so the {} traces of {} were given to its {} failing rows in order",
                entries.len(),
                file.display(),
                failing.len()
            );
            run.warnings
                .push(Warning::new(WarningKind::TracesGuessed, text));
        }
    }
    let by_id: FxHashMap<String, u32> = failing
        .iter()
        .map(|&index| (key(&run.test(index).id), index))
        .collect();
    let mut strays = Vec::new();
    for (id, text) in &entries {
        match by_id.get(id) {
            Some(&index) => run.tests[index as usize].failure = Some(failure(text, &run.program)),
            None => strays.push(id),
        }
    }
    if let Some(first) = strays.first() {
        let (count, all, file) = (strays.len(), entries.len(), file.display());
        let text = format!(
            "{count} of the {all} traces in {file} belong to no failing test, such as that of {first}"
        );
        run.warnings
            .push(Warning::new(WarningKind::TracesUnmatched, text));
    }
    Ok(())
}

/// GZoltar's spelling of a test's id.
fn key(id: &str) -> String {
    id.replacen("::", "#", 1)
}

/// Each test's id and trace.
fn read(file: &Path) -> Result<Vec<(String, String)>, ReadError> {
    const MAX_BYTES: usize = 256 << 20;
    let mut entries: Vec<(String, String)> = Vec::new();
    let mut bytes = 0;
    lines::each(file, |line| {
        bytes += line.len();
        if bytes > MAX_BYTES {
            return Err("the traces pass the limit of 256 MiB".to_owned());
        }
        let line = String::from_utf8_lossy(line);
        // A message may hold a diff, whose lines start alike.
        let names_a_test = |id: &&str| {
            id.contains("::")
                || id
                    .chars()
                    .all(|c| c.is_alphanumeric() || "._$#".contains(c))
        };
        match (
            line.strip_prefix("--- ")
                .map(str::trim)
                .filter(names_a_test),
            entries.last_mut(),
        ) {
            (Some(id), _) => entries.push((key(id), String::new())),
            (None, Some((_, text))) => text.extend([&line, "\n"]),
            (None, None) => {}
        }
        Ok(())
    })?;
    if entries.is_empty() {
        return Err(ReadError::new(
            file,
            "no test is named here: put `--- package.Class::method` above each trace",
        ));
    }
    Ok(entries)
}

/// The failure that a Java stack trace describes. The frames of its first cause are the innermost.
pub(crate) fn failure(text: &str, program: &Program) -> Failure {
    let message = text.split("\nat ").next().unwrap_or_default().trim();
    let frames = trace::parse(text)
        .into_iter()
        .rev()
        .flat_map(|trace| trace.frames);
    let compared = message
        .split_once("expected:<")
        .and_then(|(_, rest)| rest.strip_suffix('>')?.split_once("> but was:<"));
    Failure {
        message: message.to_owned(),
        frames: frames.map(|frame| measured(frame, program)).collect(),
        compared: compared.map(|(expected, actual)| (expected.to_owned(), actual.to_owned())),
        ..Failure::default()
    }
}

/// Coverage names a file after its class, even where the class shares another's source file.
fn measured(mut frame: Frame, program: &Program) -> Frame {
    let (folder, source) = frame
        .file
        .split_at(frame.file.rfind('/').map_or(0, |slash| slash + 1));
    let class = frame.function.split('.').next().unwrap_or_default();
    if source.strip_suffix(".java") != Some(class) {
        let path = format!("{folder}{class}.java");
        if program.file_named(&path).is_some() {
            frame.file = path;
        }
    }
    frame
}
