//! A search's findings, for a person.

use std::fmt::Write;

use faultloc_search::{Finding, Findings};

use super::Level;
use crate::terminal::{BOLD, DIM, plain};

pub fn render(findings: &Findings, level: Option<Level>) -> String {
    let mut sections = Vec::new();
    if level != Some(Level::Function) || findings.functions.is_empty() {
        sections.push(section("Files", &findings.files));
    }
    if level != Some(Level::File) && !findings.functions.is_empty() {
        sections.push(section("Functions", &findings.functions));
    }
    sections.join("\n")
}

fn section(heading: &str, findings: &[Finding]) -> String {
    let mut out = format!("{BOLD}{heading}{BOLD:#}\n");
    for (rank, finding) in (1..).zip(findings) {
        entry(&mut out, rank, finding).expect("writing to a string cannot fail");
    }
    out
}

fn entry(out: &mut String, rank: usize, finding: &Finding) -> std::fmt::Result {
    let place = match &finding.function {
        Some(function) => format!("{}:{} in {}", finding.file, function.line, function.name),
        None => finding.file.clone(),
    };
    writeln!(
        out,
        "\n{rank}. {BOLD}{}{BOLD:#}  {DIM}{:.2}{DIM:#}",
        plain(&place),
        finding.score
    )?;
    let width = finding
        .best_lines
        .last()
        .map_or(0, |last| last.line.to_string().len());
    for line in &finding.best_lines {
        writeln!(
            out,
            "     {DIM}{:width$} |{DIM:#} {}",
            line.line,
            plain(line.text.trim_start())
        )?;
    }
    finding
        .reasons
        .iter()
        .try_for_each(|reason| writeln!(out, "   {}", plain(&reason.text)))
}
