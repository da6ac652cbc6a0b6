//! Likely invariants, as in Savant: what holds of a value in the passing runs, and is broken in the failing ones.

use super::{Basis, Feature, Table};
use crate::evidence::{Fact, Profile};
use crate::site::Role;
use crate::text::{brief, count, identifiers};
use crate::{ElementId, FunctionId};

/// Among few passing runs, most values leave the range by chance.
const RUNS_FOR_RANGE: u32 = 8;

struct Breach {
    feature: Feature,
    /// What the value is in the failing runs: "negative".
    state: String,
    strength: f64,
}

pub fn fill(basis: &Basis, table: &mut Table) {
    let program = &basis.run.program;
    let followed = super::order::followed(basis, table).len() as f64;
    for profile in &basis.run.evidence.profiles {
        let observed = &profile.observed;
        let Some(function) = program.element(observed.element).function else {
            continue;
        };
        let members = members(basis, table, function);
        let breaches = breaches(profile, table, followed);
        for breach in breaches.iter().filter(|_| observed.role != Role::Assigned) {
            members
                .iter()
                .for_each(|&id| table.raise(breach.feature, id, breach.strength));
        }
        let Some(Breach {
            state, strength, ..
        }) = breaches
            .into_iter()
            .max_by(|a, b| a.strength.total_cmp(&b.strength))
        else {
            continue;
        };
        let subject = match observed.role {
            Role::Result => "Its result".to_owned(),
            Role::Argument => format!("`{}`", observed.name),
            Role::Assigned => format!("The value for `{}`", brief(&observed.name, 40)),
        };
        let text = format!(
            "{subject} is {state} only in failing tests ({} watched).",
            count(profile.passing_runs, "passing run")
        );
        let reads = |id: &&ElementId| {
            **id > observed.element
                && basis
                    .lines
                    .of(**id)
                    .iter()
                    .any(|line| identifiers(line).any(|name| name == observed.name))
        };
        let readers = members
            .iter()
            .filter(reads)
            .map(|&id| (Feature::OddInput, id));
        let maker =
            (observed.role != Role::Argument).then_some((Feature::OddOutput, observed.element));
        for (feature, id) in readers.chain(maker) {
            table.raise(feature, id, strength);
            if strength >= 0.6 {
                table.explain(id, "value", text.clone());
            }
        }
    }
}

/// The suspects in a function.
fn members(basis: &Basis, table: &Table, function: FunctionId) -> Vec<ElementId> {
    let program = &basis.run.program;
    let own = program.function(function);
    let before = |line: u32| {
        table.elements.partition_point(|&id| {
            (program.element(id).file, program.element(id).line) < (own.file, line)
        })
    };
    let inside = &table.elements[before(own.line)..before(own.end_line + 1)];
    inside
        .iter()
        .copied()
        .filter(|&id| program.element(id).function == Some(function))
        .collect()
}

/// A breach is the stronger the more failing tests show it, and the more passing runs don't.
fn breaches(profile: &Profile, table: &Table, followed: f64) -> Vec<Breach> {
    let failing: Vec<_> = profile
        .failing
        .iter()
        .filter(|(test, _)| table.explains(*test))
        .map(|(_, facts)| facts)
        .collect();
    let runs = f64::from(profile.passing_runs);
    let strength = |tests: usize| tests as f64 / followed * runs / (runs + 2.0);
    let new: std::collections::BTreeSet<&Fact> = failing
        .iter()
        .flat_map(|facts| facts.seen.difference(&profile.passing.seen))
        .collect();
    let mut breaches: Vec<Breach> = (new.into_iter().rev())
        .map(|fact| {
            let (feature, state) = describe(fact);
            Breach {
                feature,
                state,
                strength: strength(
                    failing
                        .iter()
                        .filter(|facts| facts.seen.contains(fact))
                        .count(),
                ),
            }
        })
        .collect();
    if let Some((low, high)) = profile
        .passing
        .range
        .filter(|_| profile.passing_runs >= RUNS_FOR_RANGE)
    {
        let ranges = || failing.iter().filter_map(|facts| facts.range);
        let shown = |end: f64| match profile.has_ranks {
            true => "its usual range".to_owned(),
            false => format!("{end:?}"),
        };
        let sides = [
            (
                ranges().filter(|range| range.0 < low).count(),
                format!("below {}", shown(low)),
            ),
            (
                ranges().filter(|range| range.1 > high).count(),
                format!("above {}", shown(high)),
            ),
        ];
        let breach = |(tests, state): (usize, String)| Breach {
            feature: Feature::OddRange,
            state: state.trim_end_matches(".0").to_owned(),
            strength: 0.7 * strength(tests),
        };
        breaches.extend(sides.into_iter().map(breach));
    }
    breaches.retain(|breach| breach.strength > 0.0);
    breaches
}

fn describe(fact: &Fact) -> (Feature, String) {
    match fact {
        Fact::Kind(kind) if matches!(kind.as_str(), "None" | "Some" | "Ok" | "Err") => {
            (Feature::OddKind, format!("`{kind}`"))
        }
        Fact::Kind(kind) => (Feature::OddKind, format!("of type `{kind}`")),
        Fact::Negative => (Feature::OddSign, "negative".to_owned()),
        Fact::Zero => (Feature::OddSign, "zero".to_owned()),
        Fact::Positive => (Feature::OddSign, "positive".to_owned()),
        Fact::Is(text) => (Feature::OddSign, format!("`{text}`")),
        Fact::Empty => (Feature::OddSign, "empty".to_owned()),
        Fact::Filled => (Feature::OddSign, "not empty".to_owned()),
        Fact::Below(other) => (Feature::OddOrder, format!("less than `{other}`")),
        Fact::Equals(other) => (Feature::OddOrder, format!("equal to `{other}`")),
        Fact::Above(other) => (Feature::OddOrder, format!("greater than `{other}`")),
    }
}
