//! Checks that a rewritten file parses no worse than the original, for languages whose files no
//! compiler reads before the tests do.

use std::collections::HashSet;

use faultloc_syntax::{Source, flaws};

use crate::blame::{self, Error, Span};
use crate::decoding::Original;
use crate::file::File;

/// Withdraws the pieces that the grammar stumbles over.
pub fn withdraw_unparsable(file: &mut File, source: &Source) {
    let flaw_count = flaws(source.code()).count();
    let flawed_lines: HashSet<u32> = flaws(source.code())
        .map(|flaw| flaw.start_position().row as u32 + 1)
        .collect();
    let mut readings = 0;
    while let Some(bytes) = file.render() {
        readings += 1;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let rewritten = Source::parse(source.language, &text);
        if flaws(rewritten.code()).count() <= flaw_count {
            return;
        }
        let real = Original::new(&text, Some(bytes));
        let mut errors: Vec<Error> = Vec::new();
        for flaw in flaws(rewritten.code()) {
            let line = file.map.original_line(flaw.start_position().row as u32 + 1);
            if !flawed_lines.contains(&line) {
                let bytes = real.offset(flaw.start_byte())..real.offset(flaw.end_byte());
                errors.push(vec![Span { file: 0, bytes }]);
            }
        }
        if !blame::withdraw(std::slice::from_mut(file), &errors, readings) {
            return;
        }
    }
}
