//! GitHub's workflow commands, which become annotations on a pull request.

use std::io::{self, Write};

use faultloc_core::text::plain;

use super::Report;

/// GitHub shows no more than this of one step's warnings.
const ANNOTATIONS: usize = 10;

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    report.all(ANNOTATIONS).try_for_each(|it| {
        let (file, title) = (
            property(&report.hosted(it.file)),
            property(&report.title(&it)),
        );
        let (line, end_line, message) = (it.line, it.end_line, data(&it.why_in_full()));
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
