//! Markdown for a job's summary or a comment. All of the user's text stands in code, where it is not markup, a link or
//! a mention.

use std::io::{self, Write};

use faultloc_core::ranking::Ranked;
use faultloc_core::text::{Lines, brief, count, plain};

use super::{Report, Suspect, one_line};

const SUSPECTS: usize = 5;
const FAILURES: usize = 5;
const STATEMENT_LINES: usize = 8;
const WIDTH: usize = 200;

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## faultloc: {}", report.headline())?;
    let (groups, source) = (
        report.ranking.shown_groups(),
        Lines::new(&report.run.program),
    );
    for (number, group) in (1..).zip(groups) {
        if groups.len() > 1 {
            writeln!(out, "\n### Likely cause {number} of {}", groups.len())?;
        }
        failures(report, group, out)?;
        report
            .suspects(group, SUSPECTS)
            .try_for_each(|entry| suspect(&entry, &group.shown(entry.score), &source, out))?;
    }
    if let Some(confidence) = report.ranking.confidence(report.run) {
        writeln!(out, "\nConfidence is {}.", confidence.name())?;
    }
    report
        .run
        .warnings
        .iter()
        .try_for_each(|warning| writeln!(out, "\nWarning: {}", span(&warning.text)))
}

fn failures(report: Report, group: &Ranked, out: &mut dyn Write) -> io::Result<()> {
    let failing = &group.table.failing;
    writeln!(out)?;
    for test in failing
        .iter()
        .take(FAILURES)
        .map(|&test| report.run.test(test))
    {
        let message = test
            .failure
            .as_ref()
            .map_or(String::new(), |failure| failure.summary(WIDTH));
        writeln!(
            out,
            "- {} {}",
            span(&brief(&test.id, WIDTH)),
            span(&message)
        )?;
    }
    match failing.len().saturating_sub(FAILURES) {
        0 => Ok(()),
        more => writeln!(out, "- and {}", count(more, "more failing test")),
    }
}

fn suspect(entry: &Suspect, score: &str, source: &Lines, out: &mut dyn Write) -> io::Result<()> {
    let function = entry
        .function
        .map(|name| format!(" in {}", span(name)))
        .unwrap_or_default();
    let (place, score) = (
        span(&format!("{}:{}", entry.file, entry.line)),
        score.replace('<', "&lt;"),
    );
    writeln!(
        out,
        "\n#### {}. {place}{function} ({score})\n",
        entry.standing()
    )?;
    let lines = source.of(entry.element);
    if let Some(first) = lines.first() {
        let indent = &first[..first.len() - first.trim_start().len()];
        let shown = |line: &&str| {
            String::from_iter(
                line.strip_prefix(indent)
                    .unwrap_or(line)
                    .chars()
                    .take(WIDTH),
            )
        };
        let language = entry
            .file
            .rsplit('.')
            .next()
            .filter(|extension| extension.chars().all(char::is_alphanumeric));
        let code = Vec::from_iter(lines.iter().take(STATEMENT_LINES).map(shown)).join("\n");
        writeln!(out, "{}\n", block(language.unwrap_or_default(), &code, ""))?;
    }
    for reason in &entry.reasons {
        writeln!(out, "- {}", sentence(&reason.text))?;
        reason
            .diff
            .iter()
            .try_for_each(|diff| writeln!(out, "{}", block("diff", diff, "  ")))?;
    }
    Ok(())
}

/// More back-ticks than the text has in a row.
fn ticks(text: &str, least: usize) -> String {
    "`".repeat(
        text.split(|c| c != '`')
            .map(|run| run.len() + 1)
            .fold(least, usize::max),
    )
}

fn span(text: &str) -> String {
    let text = one_line(text);
    let (ticks, pad) = (
        ticks(&text, 1),
        if text.starts_with('`') || text.ends_with('`') {
            " "
        } else {
            ""
        },
    );
    if text.is_empty() {
        text
    } else {
        format!("{ticks}{pad}{text}{pad}{ticks}")
    }
}

fn block(language: &str, text: &str, indent: &str) -> String {
    let (text, ticks) = (
        plain(text).replace('\n', &format!("\n{indent}")),
        ticks(text, 3),
    );
    format!("{indent}{ticks}{language}\n{indent}{text}\n{indent}{ticks}")
}

/// A reason quotes code between back-ticks. The code may hold some itself, so nothing outside them is trusted either.
fn sentence(text: &str) -> String {
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 if !part.contains(['@', '#']) && !part.contains("://") && !part.contains("www.") => {
            let is_markup = |c: char| "\\*_[]<>&~|$!".contains(c);
            one_line(part)
                .chars()
                .flat_map(|c| is_markup(c).then_some('\\').into_iter().chain([c]))
                .collect()
        }
        _ => format!(" {} ", span(part.trim())),
    };
    let parts: Vec<&str> = text.split('`').collect();
    let is_regular = parts.len() % 2 == 1 && !text.contains("``");
    if !is_regular {
        return span(text);
    }
    String::from_iter(parts.into_iter().enumerate().map(part))
        .replace("  ", " ")
        .replace("` ,", "`,")
        .replace("` .", "`.")
}
