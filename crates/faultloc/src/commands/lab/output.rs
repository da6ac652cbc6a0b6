//! What the lab's commands print with: tables as text and CSV, and the JSON's outer object.

use std::fmt::Write;

use faultloc_formats::report::csv;
use serde_json::{Value, json};

use crate::options::Common;
use crate::outcome::{SCHEMA, Status};
use crate::terminal::{self, BOLD};

/// The word for a value of one of the JSON's enumerations.
pub fn word(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

pub fn emit_json(common: &Common, status: Status, fields: Value) -> anyhow::Result<()> {
    #[derive(serde::Serialize)]
    struct Answer {
        schema: u32,
        status: &'static str,
        complete: bool,
        #[serde(flatten)]
        fields: Value,
    }
    terminal::emit_json(
        common,
        &Answer {
            schema: SCHEMA,
            status: status.name(),
            complete: true,
            fields,
        },
    )
}

/// The first row is the header. The first `left` columns are aligned left, and the others right.
pub fn table(rows: &[Vec<String>], left: usize) -> String {
    let cell =
        |row: &Vec<String>, column: usize| terminal::plain(&row[column]).replace(['\n', '\t'], " ");
    let width = |column| {
        rows.iter()
            .map(|row| cell(row, column).chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let mut out = String::new();
    for (number, row) in rows.iter().enumerate() {
        let mut line = String::new();
        for (column, &width) in widths.iter().enumerate() {
            let cell = cell(row, column);
            let padding = " ".repeat(width - cell.chars().count());
            _ = if column < left {
                write!(line, "{cell}{padding}  ")
            } else {
                write!(line, "{padding}{cell}  ")
            };
        }
        let line = line.trim_end();
        _ = if number == 0 {
            writeln!(out, "{BOLD}{line}{BOLD:#}")
        } else {
            writeln!(out, "{line}")
        };
    }
    out
}

pub fn emit_csv(common: &Common, rows: &[Vec<String>]) -> anyhow::Result<()> {
    terminal::write(common, |out| {
        rows.iter().try_for_each(|row| csv::row(out, row))
    })
}

pub fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).to_vec()
}
