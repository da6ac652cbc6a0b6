//! GitHub's workflow commands, which become annotations on a pull request.

use std::io::{self, Write};

use faultloc_core::text::plain;

use super::Report;

/// GitHub shows no more than this of one step's warnings.
const ANNOTATIONS: usize = 10;

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    report.all(ANNOTATIONS).try_for_each(|suspect| {
        let (file, title) = (
            property(&report.hosted(suspect.file)),
            property(&report.title(&suspect)),
        );
        let (line, end_line, message) =
            (suspect.line, suspect.end_line, data(&suspect.why_in_full()));
        writeln!(
            out,
            "::warning file={file},line={line},endLine={end_line},title={title}::{message}"
        )
    })
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
