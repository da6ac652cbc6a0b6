//! `faultloc lab compare`

use std::cmp::Ordering;
use std::fmt::Write;

use faultloc_core::Formula;
use faultloc_core::formula::catalogue::ENTRIES;
use faultloc_core::text;
use faultloc_lab::compare::{self, Comparison, Counterexample, Relation};
use serde_json::{Value, json};

use super::output::{self, row};
use crate::options::{Common, Format};
use crate::outcome::Status;
use crate::terminal::{self, BOLD, DIM, plain};

const MAX_FORMULAS: usize = 500;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  faultloc lab compare op2 ochiai
  faultloc lab compare jaccard 'ef / (ep + nf)' --tests 50
  faultloc lab compare --format dot | dot -Tsvg > order.svg")]
pub struct Arguments {
    /// Names, or expressions in ef, ep, nf and np [default: every named formula]
    #[arg(value_name = "FORMULA")]
    formulas: Vec<String>,
    /// Check every suite of up to this many tests
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(2..=i64::from(compare::MAX_TESTS)))]
    tests: u32,
}

pub fn run(arguments: Arguments, common: &Common) -> anyhow::Result<Status> {
    common.offer(&[Format::Dot])?;
    let texts: Vec<&str> = match arguments.formulas.len() {
        0 => ENTRIES.iter().map(|entry| entry.name).collect(),
        2..=MAX_FORMULAS => arguments.formulas.iter().map(String::as_str).collect(),
        _ => {
            return Err(Status::Usage.because(format!(
                "give 2 to {MAX_FORMULAS} formulas, or none to compare all"
            )));
        }
    };
    let parsed: Result<Vec<_>, _> = texts.iter().map(|text| Formula::parse(text, &[])).collect();
    let formulas = parsed.map_err(|error| Status::Usage.because(error.to_string()))?;

    let progress = terminal::progress(common);
    let watch = |size| super::go_on(&progress, format!("checking suites of {size} tests"));
    let comparison =
        compare::compare(&formulas, arguments.tests, watch).ok_or_else(super::interrupted)?;
    drop(progress);

    let report = Report::new(&formulas, &comparison, arguments.tests);
    let status = Status::Done("compared");
    match common.format {
        Format::Json => output::emit_json(common, status, report.json())?,
        Format::Dot => terminal::emit(common, &report.dot())?,
        _ if formulas.len() == 2 => terminal::emit(common, &report.pair())?,
        _ => terminal::emit(common, &report.many())?,
    }
    Ok(status)
}

struct Report<'a> {
    formulas: &'a [Formula],
    comparison: &'a Comparison,
    tests: u32,
    groups: Vec<Vec<String>>,
    order: Vec<(usize, usize)>,
}

impl<'a> Report<'a> {
    fn new(formulas: &'a [Formula], comparison: &'a Comparison, tests: u32) -> Self {
        let groups = comparison.groups();
        let order = comparison.order(&groups);
        let groups = groups
            .iter()
            .map(|group| group.iter().map(|&at| formulas[at].to_string()).collect())
            .collect();
        Self {
            formulas,
            comparison,
            tests,
            groups,
            order,
        }
    }

    fn bound(&self) -> String {
        format!(
            "This is a bounded check of every suite of up to {} tests with one fault, not a proof.",
            self.tests
        )
    }

    /// Each counterexample between two formulas, after the one that loses and the one that wins.
    fn losses(&self) -> impl Iterator<Item = ([&Formula; 2], Counterexample)> {
        let loss = |(a, b)| {
            Some((
                [&self.formulas[a], &self.formulas[b]],
                self.comparison.loss(a, b)?,
            ))
        };
        [(0, 1), (1, 0)].into_iter().filter_map(loss)
    }

    fn pair(&self) -> String {
        let (a, b, relation) = (
            &self.formulas[0],
            &self.formulas[1],
            self.comparison.relation(0, 1),
        );
        let verdict = match relation {
            Relation::Equivalent => {
                format!("{a} and {b} are equivalent: they always give the fault the same rank.")
            }
            Relation::Dominates => format!("{a} dominates {b}: it never ranks the fault lower."),
            Relation::Dominated => format!("{b} dominates {a}: it never ranks the fault lower."),
            Relation::Neither => format!("Neither of {a} and {b} dominates the other."),
        };
        let mut out = format!("{BOLD}{}{BOLD:#}\n", plain(&verdict));
        if relation != Relation::Neither {
            _ = writeln!(out, "{}", self.bound());
        }
        for (pair @ [loser, winner], case) in self.losses() {
            let (failing, passing) = (case.faulty.failing(), case.faulty.passing());
            let heading = format!(
                "{loser} does worse with {failing} failing and {passing} passing, the fewest tests possible:"
            );
            let mut rows = vec![row([
                "element",
                "ef",
                "ep",
                &loser.to_string(),
                &winner.to_string(),
            ])];
            for (name, counts) in [("faulty", case.faulty), ("innocent", case.innocent)] {
                let [a, b] = pair.map(|formula| shown(formula.score(counts, &[])));
                rows.push(row([
                    name,
                    &counts.ef.to_string(),
                    &counts.ep.to_string(),
                    &a,
                    &b,
                ]));
            }
            let [a, b] = pair.map(|formula| side(case, formula));
            rows.push(row(["the innocent is", "", "", a, b]));
            _ = write!(out, "\n{}\n{}", plain(&heading), output::table(&rows, 1));
        }
        out
    }

    fn many(&self) -> String {
        let mut out = format!(
            "{BOLD}{} of equivalent formulas{BOLD:#}\n",
            text::count(self.groups.len(), "group")
        );
        _ = writeln!(out, "{}\n", self.bound());
        for (at, group) in self.groups.iter().enumerate() {
            let is_maximal = self.order.iter().all(|&(_, lower)| lower != at);
            let mark = if is_maximal { " (maximal)" } else { "" };
            _ = writeln!(
                out,
                "{:>3}. {}{DIM}{mark}{DIM:#}",
                at + 1,
                plain(&group.join(" = "))
            );
            let below = self.order.iter().filter(|&&(higher, _)| higher == at);
            let below: Vec<String> = below
                .map(|&(_, lower)| format!("{} ({})", self.groups[lower][0], lower + 1))
                .collect();
            if !below.is_empty() {
                _ = writeln!(out, "     dominates {}", plain(&below.join(", ")));
            }
        }
        out
    }

    fn dot(&self) -> String {
        let mut out = format!(
            "digraph dominance {{\n  label=\"{}\"\n  rankdir=LR\n  node [shape=box]\n",
            self.bound()
        );
        for (at, group) in self.groups.iter().enumerate() {
            // A formula that parses holds no quote or backslash.
            _ = writeln!(out, "  g{at} [label=\"{}\"]", plain(&group.join("\\n")));
        }
        for (higher, lower) in &self.order {
            _ = writeln!(out, "  g{higher} -> g{lower}");
        }
        out + "}\n"
    }

    fn json(&self) -> Value {
        let names: Vec<String> = self.formulas.iter().map(Formula::to_string).collect();
        let mut fields = json!({
            "formulas": names, "bounded": true, "max_tests": self.tests, "groups": self.groups, "order": self.order,
        });
        if self.formulas.len() == 2 {
            let losses = self.losses().map(|([loser, winner], case)| {
                json!({"worse": loser.to_string(), "better": winner.to_string(), "faulty": case.faulty, "innocent": case.innocent})
            });
            fields["relation"] = json!(self.comparison.relation(0, 1));
            fields["counterexamples"] = losses.collect();
        }
        fields
    }
}

fn side(case: Counterexample, formula: &Formula) -> &'static str {
    match case.side(formula) {
        Ordering::Greater => "above",
        Ordering::Equal => "tied",
        Ordering::Less => "below",
    }
}

fn shown(score: f64) -> String {
    if score.abs() == f64::MAX {
        score * f64::INFINITY
    } else {
        score
    }
    .to_string()
}
