//! The ranked lines. A tie is one entry, and its lines are grouped by function.

use std::fmt::Write;

use faultloc_core::ranking::Line;
use faultloc_core::text::count;

use super::{Page, excerpt};

/// The most reasons for one line, and the most tied statements of one function.
const REASONS: usize = 4;
const TIED_STATEMENTS: usize = 8;

pub fn render(out: &mut String, page: &Page) {
    let program = &page.run.program;
    let owner = |line: &Line| {
        (
            program.element(line.element).file,
            program.element(line.element).function,
        )
    };
    let (mut rank, mut room) = (1, page.top);
    for tie in page.ranked.lines.chunk_by(|a, b| a.score == b.score) {
        if room == 0 {
            break;
        }
        let score = page.score(tie[0].score);
        if let [line] = tie {
            let _ = writeln!(
                out,
                "\n{rank}. {} {score}",
                excerpt::place(program, line.element)
            );
            entry(out, page, tie);
            (rank, room) = (rank + 1, room - 1);
            continue;
        }
        let _ = writeln!(
            out,
            "\n{rank}-{}. A tie of {} {score}",
            rank + tie.len() - 1,
            count(tie.len(), "statement")
        );
        let mut shown = 0;
        for function in tie.chunk_by(|a, b| owner(a) == owner(b)).take(room) {
            let function = &function[..function.len().min(TIED_STATEMENTS.max(page.top))];
            let _ = writeln!(out, "   {}", excerpt::place(program, function[0].element));
            entry(out, page, function);
            (shown, room) = (shown + function.len(), room - 1);
        }
        if shown < tie.len() {
            let _ = writeln!(
                out,
                "   The tie has {} more; --top shows them.",
                tie.len() - shown
            );
        }
        rank += tie.len();
    }
}

/// Several statements are shown with the reasons that they share.
fn entry(out: &mut String, page: &Page, lines: &[Line]) {
    let table = &page.ranked.table;
    excerpt::source(
        out,
        &page.run.program,
        page.source,
        &Vec::from_iter(lines.iter().map(|line| line.element)),
    );
    let is_shared = |reason: &_| {
        lines[1..]
            .iter()
            .all(|other| table.reasons(other.row).any(|own| own == *reason))
    };
    excerpt::reasons(
        out,
        table.reasons(lines[0].row).filter(is_shared).take(REASONS),
    );
}
