//! Tables for spreadsheets.

use std::io::{self, Write};

use faultloc_core::text::plain;

use super::Report;

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "rank,last_rank,file,line,end_line,function,score,ef,ep,nf,np,reasons"
    )?;
    report.all(usize::MAX).try_for_each(|suspect| {
        let (counts, function) = (suspect.counts, suspect.function.unwrap_or_default());
        let cells: [&dyn ToString; 12] = [
            &suspect.rank.0,
            &suspect.rank.1,
            &suspect.file,
            &suspect.line,
            &suspect.end_line,
            &function,
            &number(suspect.score),
            &counts.ef,
            &counts.ep,
            &counts.nf,
            &counts.np,
            &suspect.why(),
        ];
        row(out, &cells.map(ToString::to_string))
    })
}

/// The shortest text that reads back as the same number.
pub(crate) fn number(score: f64) -> String {
    format!("{score:?}")
}

pub fn row(out: &mut dyn Write, cells: &[String]) -> io::Result<()> {
    let field = |text: &String| {
        let text = inert(&plain(text));
        if text.contains([',', ';', '"', '\n', '\t']) {
            format!("\"{}\"", text.replace('"', "\"\""))
        } else {
            text
        }
    };
    writeln!(out, "{}", Vec::from_iter(cells.iter().map(field)).join(","))
}

/// A spreadsheet would run a cell that starts like a formula.
pub(crate) fn inert(cell: &str) -> String {
    let is_risky = cell
        .trim_start_matches([' ', '"'])
        .starts_with(['=', '+', '-', '@', '\t']);
    if is_risky && cell.parse::<f64>().is_err() {
        format!("'{cell}")
    } else {
        cell.to_owned()
    }
}
