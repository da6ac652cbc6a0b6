//! A ranking as people read it in a terminal.

pub mod excerpt;
mod lines;
mod lists;
mod moved;

use std::fmt::Write;

use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::{Confidence, Ranked, Ranking, Way, shown_number};
use faultloc_core::text::{Lines, brief, count};
use faultloc_core::{Run, TestIndex, Verdict};

use crate::ranking::Level;
use crate::terminal::{BOLD, DIM, RED, plain};

/// How many entries are shown of a single ranking, and of each of several.
const SHOWN: usize = 5;
const SHOWN_OF_GROUP: usize = 3;
const NAMED_FAILURES: usize = 3;

pub fn render(
    run: &Run,
    ranking: &Ranking,
    ranker: &Ranker,
    level: Level,
    ways: Option<&[Way]>,
    top: Option<usize>,
) -> String {
    let (mut out, source) = (headline(run), Lines::new(&run.program));
    let groups = if ways.is_none() {
        ranking.shown_groups()
    } else {
        std::slice::from_ref(&ranking.all)
    };
    let top = top.unwrap_or(if groups.len() > 1 {
        SHOWN_OF_GROUP
    } else {
        SHOWN
    });
    for (number, group) in (1..).zip(groups) {
        if groups.len() > 1 {
            let tests = count(group.table.failing.len(), "failing test");
            let _ = writeln!(
                out,
                "\n{BOLD}Likely cause {number} of {}: {tests}{BOLD:#}",
                groups.len()
            );
        }
        failures(&mut out, run, &group.table.failing);
        let page = Page {
            run,
            source: &source,
            ranked: group,
            top,
            of_ways: ways.is_some(),
        };
        match (level, ways) {
            _ if group.lines.is_empty() => {
                out += "\n   None of the ranked code is executed here.\n"
            }
            (_, Some(ways)) => lists::ways(&mut out, &page, ways),
            (Level::Function, _) => lists::functions(&mut out, &page),
            (Level::File, _) => lists::files(&mut out, &page),
            _ => lines::render(&mut out, &page),
        }
    }
    moved::render(&mut out, run, ranking, ranker);
    if let Some(confidence) = ranking.confidence() {
        let _ = writeln!(out, "\n{DIM}{}{DIM:#}", closing(run, confidence));
    }
    out
}

/// One ranking, and how much of it to show.
struct Page<'a> {
    run: &'a Run,
    source: &'a Lines<'a>,
    ranked: &'a Ranked,
    top: usize,
    /// Conditions have a formula's scores, whatever ranks the lines.
    of_ways: bool,
}

impl Page<'_> {
    fn score(&self, score: f64) -> String {
        let text = if self.of_ways {
            shown_number(score)
        } else {
            self.ranked.shown(score)
        };
        format!("{DIM}({text}){DIM:#}")
    }
}

fn headline(run: &Run) -> String {
    let failed = run.count(Verdict::fails);
    let all = run.count(|verdict| verdict != Verdict::Skipped);
    let mut text = format!(
        "{RED}{failed} of {} {}{RED:#}",
        count(all, "test"),
        if failed == 1 { "fails" } else { "fail" }
    );
    let (about, mutants) = (&run.about, run.evidence.mutants.len());
    if !about.runner.is_empty() {
        let more = match mutants {
            0 => String::new(),
            _ => format!(
                ", {} {:.1} s",
                count(mutants, "mutant"),
                about.evidence_seconds
            ),
        };
        let _ = write!(
            text,
            " ({} {:.1} s{more})",
            plain(&about.runner),
            about.survey_seconds
        );
    }
    match run.count(|verdict| verdict == Verdict::Ignored) {
        0 => text + "\n",
        ignored => format!("{text}; {} ignored\n", count(ignored, "other failure")),
    }
}

fn failures(out: &mut String, run: &Run, failing: &[TestIndex]) {
    for test in failing
        .iter()
        .take(NAMED_FAILURES)
        .map(|&test| run.test(test))
    {
        let message = test
            .failure
            .as_ref()
            .map_or("", |failure| failure.headline());
        let line = format!(
            "{}  {DIM}{}",
            plain(&brief(&test.id, 120)),
            plain(&brief(message, 90))
        );
        let _ = writeln!(out, "   {}{DIM:#}", line.trim_end());
    }
    if failing.len() > NAMED_FAILURES {
        let _ = writeln!(out, "   and {} more", failing.len() - NAMED_FAILURES);
    }
}

fn closing(run: &Run, confidence: Confidence) -> String {
    let mut text = match confidence {
        Confidence::High => "Confidence is high: the first line stands well above the rest.",
        Confidence::Medium => {
            "Confidence is medium: the fault is likely among the first few lines."
        }
        Confidence::Low => {
            "Confidence is low: there is little to tell these lines from many others."
        }
    }
    .to_owned();
    let absent = [
        (run.count(Verdict::passes) == 0, "passing tests"),
        (
            run.tests.iter().all(|test| test.failure.is_none()),
            "stack traces",
        ),
        (!run.evidence.has(Kind::Mutants), "mutants"),
        (!run.evidence.has(Kind::History), "history"),
    ];
    let absent = Vec::from_iter(
        absent
            .into_iter()
            .filter(|(is_absent, _)| *is_absent)
            .map(|(_, name)| name),
    );
    if !absent.is_empty() {
        let _ = write!(text, " Ranked without {}.", absent.join(" or "));
    }
    if !run.about.runner.is_empty() {
        text += "\n`faultloc explain FILE:LINE` tells all that is known of a line.";
    }
    text
}
