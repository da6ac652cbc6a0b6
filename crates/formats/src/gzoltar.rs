//! GZoltar's coverage folders: `matrix.txt`, `spectra.csv` and `tests.csv`, or the older `matrix` and `spectra`.
//!
//! The `.csv` files are not CSV: names and traces hold commas without quotes.

mod matrix;
mod spectra;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};
use std::time::Duration;

use faultloc_core::test::MAX_TESTS;
use faultloc_core::{Program, Run, Test, Verdict};

pub use self::write::write;
use crate::lines::{self, ReadError};
use crate::traces;

/// Whether `folder` holds a GZoltar matrix.
pub fn is_in(folder: &Path) -> bool {
    locate(folder).is_some()
}

pub fn read(folder: &Path) -> Result<Run, ReadError> {
    let missing =
        "no GZoltar coverage is here: expected matrix.txt and spectra.csv, or matrix and spectra";
    let (matrix, spectra) = locate(folder).ok_or_else(|| ReadError::new(folder, missing))?;
    let (program, columns) = spectra::read(&spectra)?;
    let mut tests = matrix::read(&matrix, &columns)?;
    let names = matrix.with_file_name("tests.csv");
    if names.exists() {
        describe(&mut tests, &names, &program)?;
    }
    Ok(Run {
        program,
        tests,
        ..Run::default()
    })
}

/// The matrix and its list of elements. GZoltar writes them to `sfl/txt` inside its output folder.
fn locate(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let folders = [
        folder.to_owned(),
        folder.join("sfl/txt"),
        folder.join("txt"),
    ];
    let layouts = [("matrix.txt", "spectra.csv"), ("matrix", "spectra")];
    let mut choices = folders.iter().flat_map(|folder| {
        layouts.map(|(matrix, spectra)| (folder.join(matrix), folder.join(spectra)))
    });
    choices.find(|(matrix, _)| matrix.is_file())
}

/// The id of a test that has only its place in the matrix, counted from 0.
pub(crate) fn unnamed(row: usize) -> String {
    format!("row {}", row + 1)
}

/// Gives the matrix's rows their names, times and failures.
fn describe(tests: &mut [Test], path: &Path, program: &Program) -> Result<(), ReadError> {
    let mut rows = 0;
    lines::each(path, |line| {
        let line = String::from_utf8_lossy(line);
        if rows == 0
            && line
                .to_ascii_lowercase()
                .replace(' ', "")
                .starts_with("name,outcome")
        {
            return Ok(());
        }
        let (name, verdict, rest) = split_at_outcome(&line).ok_or_else(|| {
            format!(
                "expected name,PASS or FAIL,runtime,stacktrace but found {}",
                lines::excerpt(&line)
            )
        })?;
        rows += 1;
        if rows > MAX_TESTS {
            return Err(format!(
                "there are more tests than the limit of {MAX_TESTS}"
            ));
        }
        let Some(test) = tests.get_mut(rows - 1) else {
            return Ok(());
        };
        if test.verdict != verdict {
            return Err(format!(
                "the outcome differs from that in row {rows} of the matrix; are both from one run?"
            ));
        }
        let (nanoseconds, trace) = rest.split_once(',').unwrap_or((rest, ""));
        test.id = name.into();
        test.duration = Duration::from_nanos(nanoseconds.trim().parse().unwrap_or(0));
        if verdict.fails() && !trace.is_empty() {
            test.failure = Some(traces::failure(&unflattened(trace), program));
        }
        Ok(())
    })?;
    if rows != tests.len() {
        let problem = format!(
            "it lists {rows} tests but the matrix has {} rows; one of them is cut short or from another run",
            tests.len()
        );
        return Err(ReadError::new(path, problem));
    }
    Ok(())
}

/// The name, the verdict and what follows them.
fn split_at_outcome(line: &str) -> Option<(&str, Verdict, &str)> {
    line.match_indices(',').find_map(|(comma, _)| {
        let after = &line[comma + 1..];
        let (outcome, rest) = after.split_once(',').unwrap_or((after, ""));
        let outcomes = [("PASS", Verdict::Passed), ("FAIL", Verdict::Failed)];
        let (_, verdict) = outcomes
            .into_iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(outcome.trim()))?;
        Some((line[..comma].trim_end(), verdict, rest))
    })
}

/// Puts back the line breaks that GZoltar turned into spaces.
fn unflattened(trace: &str) -> String {
    let trace = trace.replace(" Caused by: ", "\nCaused by: ");
    let mut parts = trace.split(" at ");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_frame = part
            .split_once('(')
            .is_some_and(|(name, _)| name.contains('.') && !name.contains(' '));
        text += if is_frame { "\nat " } else { " at " };
        text += part;
    }
    text
}
