//! Statements in their source, and the reasons against them.

use std::collections::BTreeMap;
use std::fmt::Write;

use faultloc_core::features::Reason;
use faultloc_core::text::Lines;
use faultloc_core::{ElementId, Program};

use crate::terminal::{BOLD, DIM, GREEN, RED, plain};

/// Of a long statement only the start is shown, and of a long line.
const STATEMENT_LINES: u32 = 4;
const WIDTH: usize = 130;

/// `FILE:LINE in function`.
pub fn place(program: &Program, id: ElementId) -> String {
    let function = program
        .element(id)
        .function
        .map(|function| format!(" in {}", plain(&program.function(function).name)));
    format!(
        "{BOLD}{}{BOLD:#}{}",
        plain(&program.place(id)),
        function.unwrap_or_default()
    )
}

/// Statements of one file, marked, with a line on each side. Without the source, it lists any but the first.
pub fn source(out: &mut String, program: &Program, lines: &Lines, ids: &[ElementId]) {
    let text = lines.of_file(program.element(ids[0]).file);
    if text.is_empty() && ids.len() > 1 {
        let numbers = Vec::from_iter(ids.iter().map(|&id| program.element(id).line.to_string()));
        let _ = writeln!(out, "   Lines {}.", numbers.join(", "));
    }
    let mut shown: BTreeMap<u32, bool> = BTreeMap::new();
    for element in ids.iter().map(|&id| program.element(id)) {
        let last = element
            .end_line
            .min(element.line.saturating_add(STATEMENT_LINES - 1));
        for line in element.line.saturating_sub(1)..=last.saturating_add(1) {
            *shown.entry(line).or_default() |= (element.line..=element.end_line).contains(&line);
        }
    }
    let row = |(line, marked): (u32, bool)| {
        Some((
            line,
            marked,
            text.get((line as usize).checked_sub(1)?)?
                .replace('\t', "    "),
        ))
    };
    let rows: Vec<_> = shown
        .into_iter()
        .filter_map(row)
        .filter(|(.., text)| !text.trim().is_empty())
        .collect();
    let indent = rows
        .iter()
        .map(|(.., text)| text.len() - text.trim_start_matches(' ').len())
        .min()
        .unwrap_or(0);
    let width = rows.last().map_or(0, |(line, ..)| line.to_string().len());
    for (line, marked, text) in rows {
        let mut kept: String = text[indent..].trim_end().chars().take(WIDTH).collect();
        kept.extend((kept.len() < text[indent..].trim_end().len()).then_some('…'));
        let _ = match marked {
            true => writeln!(out, "   {RED}>{RED:#} {line:>width$} | {}", plain(&kept)),
            false => writeln!(out, "     {DIM}{line:>width$} | {}{DIM:#}", plain(&kept)),
        };
    }
}

pub fn reasons(out: &mut String, reasons: impl Iterator<Item = Reason>) {
    for reason in reasons {
        let _ = writeln!(out, "   {}", plain(&reason.text));
        reason.diff.inspect(|text| diff(out, text));
    }
}

pub fn diff(out: &mut String, text: &str) {
    for line in text.lines() {
        let style = if line.starts_with('+') { GREEN } else { RED };
        let _ = writeln!(out, "     {style}{}{style:#}", plain(line));
    }
}
