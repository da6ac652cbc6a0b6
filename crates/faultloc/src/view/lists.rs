//! The ranked functions, files, branches and predicates.

use std::fmt::Write;

use faultloc_core::features::coverage_reason;
use faultloc_core::ranking::{Line, Way};
use faultloc_core::text::brief;

use super::{Page, excerpt};
use crate::terminal::{BOLD, plain};

pub fn functions(out: &mut String, page: &Page) {
    let program = &page.run.program;
    let functions = page.ranked.functions(program);
    if functions.is_empty() {
        *out += "\n   The failing tests execute no function; --level line shows what they do execute.\n";
    }
    list(
        out,
        page,
        &functions,
        |(_, best)| best.score,
        |out, (id, best), score| {
            let function = program.function(*id);
            let path = plain(&program.file(function.file).path);
            let _ = writeln!(
                out,
                "{BOLD}{path}:{}{BOLD:#} {} {score}",
                function.line,
                plain(&function.name)
            );
            best_line(out, page, best);
        },
    );
}

pub fn files(out: &mut String, page: &Page) {
    let program = &page.run.program;
    list(
        out,
        page,
        &page.ranked.files(program),
        |(_, best)| best.score,
        |out, (id, best), score| {
            let _ = writeln!(
                out,
                "{BOLD}{}{BOLD:#} {score}",
                plain(&program.file(*id).path)
            );
            best_line(out, page, best);
        },
    );
}

pub fn ways(out: &mut String, page: &Page, ways: &[Way]) {
    if ways.is_empty() {
        *out += "\n   The failing tests evaluate no condition; --level line shows what they do execute.\n";
    }
    list(
        out,
        page,
        ways,
        |way| way.score,
        |out, way, score| {
            let (program, id) = (&page.run.program, way.condition.element);
            let condition = brief(&way.condition.text, 80);
            let _ = writeln!(
                out,
                "{}, when `{}` is {} {score}",
                excerpt::place(program, id),
                plain(&condition),
                way.outcome
            );
            excerpt::source(out, program, page.source, &[id]);
            let _ = writeln!(out, "   {}", coverage_reason(way.counts));
        },
    );
}

fn best_line(out: &mut String, page: &Page, best: &Line) {
    let program = &page.run.program;
    let _ = writeln!(
        out,
        "   Its likeliest line is {}:",
        program.element(best.element).line
    );
    excerpt::source(out, program, page.source, &[best.element]);
    excerpt::reasons(out, page.ranked.table.reasons(best.row).take(2));
}

/// Entries of a tie share its range of ranks.
fn list<T>(
    out: &mut String,
    page: &Page,
    entries: &[T],
    score: impl Fn(&T) -> f64,
    show: impl Fn(&mut String, &T, String),
) {
    let mut before = 0;
    for tie in entries.chunk_by(|a, b| score(a) == score(b)) {
        let room = page.top.saturating_sub(before);
        let rank = if tie.len() == 1 {
            format!("{}", before + 1)
        } else {
            format!("{}-{}", before + 1, before + tie.len())
        };
        for entry in tie.iter().take(room) {
            let _ = write!(out, "\n{rank}. ");
            show(out, entry, page.score(score(entry)));
        }
        if (1..tie.len()).contains(&room) {
            let _ = writeln!(
                out,
                "\n   The tie has {} more; --top shows them.",
                tie.len() - room
            );
        }
        before += tie.len();
    }
}
