//! The lists of suspects that program-repair tools read. They name lines, so a line of several statements stands once.

use std::io::{self, Write};

use faultloc_core::ElementId;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::java::Names;
use super::{Report, csv};

pub fn flacoco_csv(report: Report, out: &mut dyn Write) -> io::Result<()> {
    let names = Names::new(&report.run.program);
    lines(report).try_for_each(|(id, line, score)| {
        csv::row(
            out,
            &[names.class(id), line.to_string(), csv::number(score)],
        )
    })
}

pub fn flacoco_json(report: Report, out: &mut dyn Write) -> io::Result<()> {
    let names = Names::new(&report.run.program);
    let entry = |(id, line, score)| json!({"className": names.class(id), "lineNumber": line, "suspiciousness": score});
    serde_json::to_writer(&mut *out, &Vec::from_iter(lines(report).map(entry)))?;
    writeln!(out)
}

pub fn tbar(report: Report, out: &mut dyn Write) -> io::Result<()> {
    let names = Names::new(&report.run.program);
    lines(report).try_for_each(|(id, line, _)| writeln!(out, "{}@{line}", names.outer_class(id)))
}

fn lines(report: Report<'_>) -> impl Iterator<Item = (ElementId, u32, f64)> {
    let (program, mut seen) = (&report.run.program, FxHashSet::default());
    let lines = report.ranking.all.lines.iter().filter_map(move |line| {
        let element = program.element(line.element);
        seen.insert((element.file, element.line)).then_some((
            line.element,
            element.line,
            line.score,
        ))
    });
    lines.take(report.top.unwrap_or(usize::MAX))
}
