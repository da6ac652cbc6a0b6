//! A ranking as people read it in a terminal.

pub mod excerpt;
mod lines;
mod lists;
mod moved;
pub mod reduction;

use std::fmt::Write;

use faultloc_core::confidence::Confidence;
use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::{Ranked, Ranking, Way, shown_number};
use faultloc_core::runner::COMMAND_FAILURE;
use faultloc_core::text::{Lines, brief, count, last_lines};
use faultloc_core::{Run, Test, TestIndex, Verdict};

use crate::level::Level;
use crate::terminal::{BOLD, DIM, RED, plain};

/// How many entries are shown of a single ranking, and of each of several.
const SHOWN: usize = 5;
const SHOWN_OF_GROUP: usize = 3;
const NAMED_FAILURES: usize = 3;
/// How many lines are shown of the output of a command that fails although no test does.
const OUTPUT_LINES: usize = 30;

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
    if let Some(confidence) = ranking.confidence(run) {
        let _ = writeln!(out, "\n{DIM}{}{DIM:#}", closing(run, ranking, confidence));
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
    let mut text = if run.command_failure().is_some() {
        format!("{RED}The command fails although no test does{RED:#}")
    } else {
        let verb = if failed == 1 { "fails" } else { "fail" };
        format!("{RED}{failed} of {} {verb}{RED:#}", count(all, "test"))
    };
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

/// The end of what a red command printed, which the failure that stands for it holds.
pub fn command_output(test: &Test) -> String {
    let output = test.failure.as_ref().map_or("", |failure| &failure.message);
    let output = anstream::adapter::strip_str(last_lines(output, OUTPUT_LINES)).to_string();
    output.replace("\r\n", "\n")
}

fn failures(out: &mut String, run: &Run, failing: &[TestIndex]) {
    for test in failing
        .iter()
        .take(NAMED_FAILURES)
        .map(|&test| run.test(test))
    {
        if test.id == COMMAND_FAILURE {
            for line in plain(&command_output(test)).lines() {
                let _ = writeln!(out, "   {DIM}{line}{DIM:#}");
            }
            continue;
        }
        let failure = test.failure.as_ref();
        let summary = failure.map_or(String::new(), |failure| failure.summary(90));
        let line = format!("{}  {DIM}{}", plain(&brief(&test.id, 120)), plain(&summary));
        let _ = writeln!(out, "   {}{DIM:#}", line.trim_end());
    }
    if failing.len() > NAMED_FAILURES {
        let _ = writeln!(out, "   and {} more", failing.len() - NAMED_FAILURES);
    }
}

fn closing(run: &Run, ranking: &Ranking, confidence: Confidence) -> String {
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
    if ranking.has_lost_confidence(run) {
        text = format!(
            "Confidence is {}, since evidence was lost.",
            confidence.name()
        );
    }
    let set_aside: usize = run.set_aside().iter().map(|entry| entry.count).sum();
    if set_aside > 0 {
        let _ = write!(text, " {} set aside.", count(set_aside, "test"));
    }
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
