//! `FILE:LINE:COLUMN: text`, as compilers write it and editors read it.

use std::io::{self, Write};

use super::{Report, one_line};

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    report.all(usize::MAX).try_for_each(|suspect| {
        let line = format!(
            "{}:{}:{}: note: {}. {}",
            suspect.file,
            suspect.line,
            suspect.column,
            report.title(&suspect),
            suspect.why()
        );
        writeln!(out, "{}", one_line(&line))
    })
}
