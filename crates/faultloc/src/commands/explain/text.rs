//! An explanation as people read it.

use std::fmt::Write;

use faultloc_core::Run;
use faultloc_core::features::{MEANINGS, NAMES, Table};
use faultloc_core::text::{Lines, brief};

use super::{Mutant, Statement};
use crate::terminal::{BOLD, DIM, plain};
use crate::view::excerpt;

/// How many tests and mutants are listed.
const LISTED: usize = 8;

pub fn render(run: &Run, table: &Table, statements: &[Statement], top: Option<usize>) -> String {
    let (program, top, mut out) = (&run.program, top.unwrap_or(LISTED), String::new());
    for statement in statements {
        let standing = match statement.rank.zip(statement.line) {
            None if statement.failing.is_empty() => {
                "is not a suspect: no failing test executes it".to_owned()
            }
            None => "is not a suspect: it computes nothing of its own".to_owned(),
            Some(((first, last), line)) => {
                let rank = if first == last {
                    format!("ranks {first}")
                } else {
                    format!("ties for ranks {first} to {last}")
                };
                format!(
                    "{rank} of {}, with a score of {:.4}",
                    table.elements.len(),
                    line.score.min(1e12)
                )
            }
        };
        let _ = writeln!(
            out,
            "{} {standing}",
            excerpt::place(program, statement.element)
        );
        excerpt::source(
            &mut out,
            program,
            &Lines::new(program),
            &[statement.element],
        );
        statement
            .line
            .inspect(|line| excerpt::reasons(&mut out, table.reasons(line.row)));

        for (name, tests) in [
            ("Failing tests", &statement.failing),
            ("Passing tests", &statement.passing),
        ] {
            section(&mut out, name, tests, top, |out, id| {
                _ = writeln!(out, "   {}", plain(id))
            });
        }
        let mut mutants: Vec<&Mutant> = statement.mutants.iter().collect();
        mutants.sort_by_key(|it| it.tried.helpfulness());
        section(&mut out, "Mutants", &mutants, top, |out, mutant| {
            let _ = writeln!(out, "   {}", mutant.tried.summary());
            excerpt::diff(out, &mutant.diff);
        });
        let conditions = run
            .evidence
            .conditions
            .iter()
            .filter(|it| it.condition.element == statement.element);
        section(
            &mut out,
            "Conditions, in the watched tests",
            &Vec::from_iter(conditions),
            top,
            |out, outcomes| {
                let [when_false, when_true] = outcomes.tests.each_ref().map(|tests| {
                    let failing = tests
                        .iter()
                        .filter(|&&test| run.test(test).verdict.fails())
                        .count();
                    format!("{failing} failing and {} passing", tests.len() - failing)
                });
                let _ = writeln!(
                    out,
                    "   `{}` is true in {when_true}, false in {when_false}",
                    plain(&brief(&outcomes.condition.text, 60))
                );
            },
        );
        let row = statement.line.map_or(&[][..], |line| table.row(line.row));
        let features = Vec::from_iter(row.iter().enumerate().filter(|(_, value)| **value != 0.0));
        section(
            &mut out,
            "Features",
            &features,
            usize::MAX,
            |out, &(feature, value)| {
                let _ = writeln!(
                    out,
                    "   {:<15}{value:>6.2}  {DIM}{}{DIM:#}",
                    NAMES[feature], MEANINGS[feature]
                );
            },
        );
        out.push('\n');
    }
    out.trim_end().to_owned() + "\n"
}

fn section<T>(
    out: &mut String,
    name: &str,
    items: &[T],
    top: usize,
    show: impl Fn(&mut String, &T),
) {
    if !items.is_empty() {
        let _ = writeln!(out, "\n{BOLD}{name}{BOLD:#} ({})", items.len());
        items.iter().take(top).for_each(|item| show(out, item));
    }
    if items.len() > top {
        let _ = writeln!(out, "   and {} more; --top shows them", items.len() - top);
    }
}
