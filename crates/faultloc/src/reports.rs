//! A ranking in the formats beyond text and JSON.

use std::io::{self, Write};

use anyhow::Context;
use faultloc_core::Run;
use faultloc_core::ranking::Ranking;
use faultloc_formats::gzoltar;
use faultloc_formats::report::{Report, Unit, csv, editor, github, html, markdown, repair, sarif};

use crate::level::Level;
use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::terminal;

type Writer = fn(Report, &mut dyn Write) -> io::Result<()>;

const WRITERS: [(Format, Writer); 9] = [
    (Format::Html, html::write),
    (Format::Markdown, markdown::write),
    (Format::Sarif, sarif::write),
    (Format::Github, github::write),
    (Format::Editor, editor::write),
    (Format::Csv, csv::write),
    (Format::FlacocoCsv, repair::flacoco_csv),
    (Format::FlacocoJson, repair::flacoco_json),
    (Format::Tbar, repair::tbar),
];

/// Refuses what can't be written before the tests are run.
pub fn offer(common: &Common) -> anyhow::Result<()> {
    if common.format == Format::Gzoltar && common.output.is_none() {
        return Err(
            Status::Usage.because("--format gzoltar writes a folder; name it with --output")
        );
    }
    common.offer(&[&WRITERS.map(|(format, _)| format)[..], &[Format::Gzoltar]].concat())
}

pub fn write(
    run: &Run,
    ranking: &Ranking,
    level: Level,
    by: Option<&str>,
    common: &Common,
) -> anyhow::Result<()> {
    let unit = match level {
        Level::Line => Unit::Line,
        Level::Function => Unit::Function,
        Level::File => Unit::File,
        Level::Branch | Level::Predicate => {
            terminal::warn(
                common,
                "only text and JSON list conditions, so this report has lines",
            );
            Unit::Line
        }
    };
    let report = Report {
        run,
        ranking,
        unit,
        top: common.top.map(usize::from),
    };
    if let Some((_, writer)) = WRITERS.iter().find(|(format, _)| *format == common.format) {
        return terminal::write(common, |out| writer(report, out));
    }
    let folder = common
        .output
        .as_deref()
        .context("--output names no folder")?;
    let name =
        by.filter(|name| *name != "default" && name.chars().all(|c| c.is_ascii_alphanumeric()));
    gzoltar::write(report, &name.unwrap_or("faultloc").to_lowercase(), folder)
        .with_context(|| format!("cannot write the folder {}", folder.display()))
}
