//! A run as the folder that GZoltar 1.7 writes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use faultloc_core::{ElementId, ElementKind, Failure, Test};

use crate::report::java::Names;
use crate::report::{Report, csv, one_line};

/// The ranking's file is named after `ranker`.
pub fn write(report: Report, ranker: &str, folder: &Path) -> io::Result<()> {
    let (run, ranked, names) = (
        report.run,
        &report.ranking.all,
        Names::new(&report.run.program),
    );
    // Bytecode has no line for a function's head.
    let is_column = |id: &ElementId| {
        run.program.element(*id).kind != ElementKind::Head || ranked.table.row_of(*id).is_some()
    };
    let columns: Vec<ElementId> = (0..run.program.elements.len() as ElementId)
        .filter(is_column)
        .collect();
    let tests = || {
        run.tests
            .iter()
            .filter(|test| test.verdict.fails() || test.verdict.passes())
    };
    fs::create_dir_all(folder)?;
    let file = |name: &str, header: &str, lines: &mut dyn Iterator<Item = String>| {
        let mut out = BufWriter::new(File::create(folder.join(name))?);
        out.write_all(header.as_bytes())?;
        for line in lines {
            writeln!(out, "{line}")?;
        }
        out.flush()
    };
    file(
        "spectra.csv",
        "name\n",
        &mut columns.iter().map(|&id| names.element(id)),
    )?;
    file(
        "matrix.txt",
        "",
        &mut tests().map(|test| row(test, &columns)),
    )?;
    file(
        "tests.csv",
        "name,outcome,runtime,stacktrace\n",
        &mut tests().map(described),
    )?;
    let lines = ranked.lines.iter().take(report.top.unwrap_or(usize::MAX));
    let mut lines = lines.map(|line| {
        format!(
            "{};{}",
            names.element(line.element),
            csv::number(line.score)
        )
    });
    file(
        &format!("{ranker}.ranking.csv"),
        "name;suspiciousness_value\n",
        &mut lines,
    )
}

fn row(test: &Test, columns: &[ElementId]) -> String {
    let cells = columns.iter().map(|&id| {
        if test.covered.contains(id) {
            "1 "
        } else {
            "0 "
        }
    });
    cells
        .chain([if test.verdict.passes() { "+" } else { "-" }])
        .collect()
}

fn described(test: &Test) -> String {
    let outcome = if test.verdict.passes() {
        "PASS"
    } else {
        "FAIL"
    };
    let trace = test.failure.as_ref().map(flattened).unwrap_or_default();
    format!(
        "{},{outcome},{},{}",
        unquoted(&test.id),
        test.duration.as_nanos(),
        unquoted(&trace)
    )
}

fn flattened(failure: &Failure) -> String {
    let frames = failure
        .frames
        .iter()
        .map(|frame| format!(" at {}({}:{})", frame.function, frame.file, frame.line));
    [failure.message.clone()]
        .into_iter()
        .chain(frames)
        .collect()
}

/// The format has no quotes, so each comma starts a cell that must be neither a formula nor an outcome.
fn unquoted(text: &str) -> String {
    let cell = |cell: &str| match cell.trim().to_ascii_uppercase().as_str() {
        "PASS" | "FAIL" => format!("'{cell}"),
        _ => csv::inert(cell),
    };
    Vec::from_iter(one_line(text).split(',').map(cell)).join(",")
}
