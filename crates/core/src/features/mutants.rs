//! Changing a faulty statement tends to make failing tests pass. Changing a sound one tends to break passing tests.

use std::collections::BTreeMap;

use super::{Basis, Feature, Reason, Table};
use crate::evidence::{Effect, Tried};
use crate::mutant::{Edit, Operator};
use crate::text::{brief, count};
use crate::{ElementId, Program};

/// A statement is idle only if at least this many of its mutants changed nothing.
const MUTANTS_FOR_IDLE: usize = 3;

/// What one mutant does to the failing tests that are being explained, and to the passing ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub fixed: u32,
    pub further: u32,
    pub closer: u32,
    /// The failing tests whose outcome differs in any way.
    pub changed: u32,
    pub failing: u32,
    pub broken: u32,
    pub passing: u32,
}

/// MUSE's score of each statement that has a mutant which changes a verdict (Moon et al., ICST 2014).
pub fn muse(
    tallies: &[(ElementId, Tally)],
    failing: f64,
    passing: f64,
) -> BTreeMap<ElementId, f64> {
    let total = |part: fn(&Tally) -> u32| {
        tallies
            .iter()
            .map(|(_, tally)| f64::from(part(tally)))
            .sum::<f64>()
    };
    let alpha =
        total(|tally| tally.fixed) / failing * passing / total(|tally| tally.broken).max(1.0);
    let mut terms: BTreeMap<ElementId, Vec<f64>> = BTreeMap::new();
    for (element, tally) in tallies
        .iter()
        .filter(|(_, tally)| tally.fixed + tally.broken > 0)
    {
        let term =
            f64::from(tally.fixed) / failing - alpha * f64::from(tally.broken) / passing.max(1.0);
        terms.entry(*element).or_default().push(term);
    }
    terms
        .into_iter()
        .map(|(element, terms)| (element, terms.iter().sum::<f64>() / terms.len() as f64))
        .collect()
}

/// Metallaxis's score of one mutant (Papadakis and Le Traon): Ochiai over the tests that kill it.
pub fn metallaxis(tally: Tally, failing: f64) -> f64 {
    f64::from(tally.changed) / (failing * f64::from((tally.changed + tally.broken).max(1))).sqrt()
}

pub(super) fn fill(basis: &Basis, table: &mut Table) {
    let (run, failing) = (basis.run, table.failing.len() as f64);
    let tried: Vec<&Tried> = run
        .evidence
        .mutants
        .iter()
        .filter(|tried| table.row_of(tried.mutant.element).is_some())
        .collect();
    let tallies: Vec<(ElementId, Tally)> = tried
        .iter()
        .map(|tried| (tried.mutant.element, tally(basis, table, tried)))
        .collect();
    let mut statements: BTreeMap<ElementId, Vec<(&Tried, Tally)>> = BTreeMap::new();
    tried
        .iter()
        .zip(&tallies)
        .for_each(|(tried, (id, tally))| statements.entry(*id).or_default().push((tried, *tally)));

    let scores = muse(&tallies, failing, f64::from(basis.passing));
    // Below every other score, as the paper has it.
    let lowest = scores
        .values()
        .copied()
        .reduce(f64::min)
        .map_or(0.0, |score| score.min(0.0) - 1.0);
    table.set_each(Feature::Muse, |id, _| {
        scores.get(&id).copied().unwrap_or(lowest)
    });

    let helps = |mutants: &&Vec<(&Tried, Tally)>| {
        mutants
            .iter()
            .any(|(_, tally)| tally.fixed + tally.further > 0)
    };
    let helping = (statements.values().filter(helps).count() as f64).sqrt();
    for (&id, mutants) in &statements {
        let reach = table
            .row_of(id)
            .map_or(0.0, |row| f64::from(table.counts[row].ef))
            / failing;
        for (tried, tally) in mutants {
            // Failing tests that execute the statement and were not tried are taken to be like those that were.
            let share = |tests: u32| reach * f64::from(tests) / f64::from(tally.failing.max(1));
            let (progress, spared) = (share(tally.fixed + tally.further), tally.spared());
            table.raise(Feature::Metallaxis, id, metallaxis(*tally, failing));
            table.raise(Feature::RareFix, id, progress / helping.max(1.0));
            table.raise(Feature::Fix, id, share(tally.fixed) * spared);
            table.raise(
                Feature::CleanFix,
                id,
                share(tally.fixed) * f64::from(tally.broken == 0),
            );
            table.raise(Feature::Progress, id, progress * spared);
            table.raise(
                Feature::Closer,
                id,
                share(tally.closer + tally.fixed + tally.further),
            );
            table.raise(Feature::Impact, id, share(tally.changed));
            if tried.mutant.operator == Operator::EarlyExit {
                let same = |other: &ElementId| {
                    run.program.element(*other).function == run.program.element(id).function
                };
                id.checked_sub(1)
                    .filter(same)
                    .into_iter()
                    .chain([id])
                    .for_each(|id| table.raise(Feature::Exit, id, progress * spared));
            }
        }
        let reached = mutants
            .iter()
            .filter(|(_, tally)| tally.failing > 0)
            .count();
        table.raise(
            Feature::Idle,
            id,
            f64::from(
                reached >= MUTANTS_FOR_IDLE && mutants.iter().all(|(_, tally)| tally.changed == 0),
            ),
        );
        let worth = |(tried, tally): &&(&Tried, Tally)| {
            (
                tried.is_hint(&table.failing),
                tally.broken == 0,
                tally.fixed,
                tally.further,
                (tally.spared() * 1000.0) as u32,
            )
        };
        // Of equals the first stands, as the mildest operators are tried first.
        let best = mutants
            .iter()
            .rev()
            .filter(|(_, tally)| tally.fixed + tally.further > 0)
            .max_by_key(worth);
        if let Some(reason) =
            best.and_then(|(tried, tally)| reason(&run.program, table, tried, *tally))
        {
            table.give(id, reason);
        }
    }
}

impl Tally {
    fn spared(self) -> f64 {
        1.0 - f64::from(self.broken) / f64::from(self.passing.max(1))
    }
}

fn tally(basis: &Basis, table: &Table, tried: &Tried) -> Tally {
    let mut tally = Tally::default();
    for &(test, effect) in &tried.effects {
        if basis.run.test(test).verdict.passes() {
            tally.passing += 1;
            tally.broken += u32::from(effect == Effect::Broken);
        } else if table.explains(test) {
            tally.failing += 1;
            tally.changed += u32::from(effect != Effect::Same);
            tally.fixed += u32::from(effect == Effect::Fixed);
            tally.further += u32::from(effect == Effect::Further);
            tally.closer += u32::from(effect == Effect::Closer);
        }
    }
    tally
}

fn reason(program: &Program, table: &Table, tried: &Tried, tally: Tally) -> Option<Reason> {
    let (mutant, all) = (&tried.mutant, table.failing.len() as u32);
    let source = program.file(mutant.edit.file).text.as_deref()?;
    let is_hint = tried.is_hint(&table.failing);
    let failing = match (tally.fixed, all) {
        (0, 1) => "the failing test gets further".to_owned(),
        (0, _) => "a failing test gets further".to_owned(),
        (1, 1) => "the failing test passes".to_owned(),
        (2, 2) => "both failing tests pass".to_owned(),
        (some, _) if some == all => format!("all {all} failing tests pass"),
        (some, _) => format!(
            "{some} of {all} failing tests {}",
            if some == 1 { "passes" } else { "pass" }
        ),
    };
    let passing = match (tally.broken, tally.passing) {
        (0, _) if tried.checked_on_all => " and no other test breaks".to_owned(),
        (0, 0) => String::new(),
        (0, tried) => format!(", and nothing breaks in {} tried", count(tried, "other")),
        (some, tried) => {
            format!(
                ", but {some} of {} tried {}",
                count(tried, "other"),
                if some == 1 { "breaks" } else { "break" }
            )
        }
    };
    let (old, new) = (
        brief(source.get(mutant.edit.range.clone())?, 40),
        brief(&mutant.edit.text, 50),
    );
    let change = match mutant.operator {
        Operator::EarlyExit => format!(
            "Something may be missing here: with `{}` before it",
            new.trim_end_matches(';')
        ),
        _ if is_hint => "Hint, not a fix: with this change".to_owned(),
        Operator::DeleteStatement => "Without it".to_owned(),
        _ => format!("With `{new}` for `{old}`"),
    };
    let kind = match mutant.operator {
        _ if is_hint => "hint",
        Operator::EarlyExit => "missing",
        _ => "mutant",
    };
    Some(Reason {
        kind,
        text: format!("{change}, {failing}{passing}."),
        diff: diff(source, &mutant.edit).filter(|_| is_hint),
    })
}

/// The lines that an edit touches, before and after, without their common indentation.
pub fn diff(source: &str, edit: &Edit) -> Option<String> {
    let start = source
        .get(..edit.range.start)?
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let end = source
        .get(edit.range.end..)?
        .find('\n')
        .map_or(source.len(), |newline| edit.range.end + newline);
    let old = source.get(start..end)?;
    let new = [
        &source[start..edit.range.start],
        &edit.text,
        &source[edit.range.end..end],
    ]
    .concat();
    let indent = &old[..old.len() - old.trim_start().len()];
    let only_in = |sign: char, text: &str, other: &str| {
        let own = text
            .lines()
            .filter(|line| other.lines().all(|kept| kept != *line));
        own.map(|line| {
            format!(
                "{sign} {}",
                line.strip_prefix(indent).unwrap_or(line).trim_end()
            )
        })
        .collect::<Vec<_>>()
    };
    Some(
        [only_in('-', old, &new), only_in('+', &new, old)]
            .concat()
            .join("\n"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Figure 1 of Moon et al.
    #[test]
    fn muse_scores_the_papers_example() {
        let pairs = [
            (0, 1),
            (2, 0),
            (0, 3),
            (1, 1),
            (0, 2),
            (0, 2),
            (0, 2),
            (0, 1),
            (0, 1),
            (0, 1),
            (0, 2),
            (0, 3),
        ];
        let tally = |(at, (fixed, broken)): (u32, (u32, u32))| {
            (
                at / 2,
                Tally {
                    fixed,
                    broken,
                    ..Tally::default()
                },
            )
        };
        let scores = muse(&Vec::from_iter((0..).zip(pairs).map(tally)), 2.0, 3.0);
        let rounded = Vec::from_iter(scores.values().map(|score| format!("{score:.2}")));
        assert_eq!(
            rounded,
            ["0.46", "0.09", "-0.16", "-0.12", "-0.08", "-0.20"]
        );
    }

    #[test]
    fn metallaxis_counts_any_change_as_a_kill() {
        assert_eq!(
            metallaxis(
                Tally {
                    changed: 2,
                    broken: 2,
                    ..Tally::default()
                },
                4.0
            ),
            0.5
        );
        assert_eq!(metallaxis(Tally::default(), 4.0), 0.0);
    }
}
