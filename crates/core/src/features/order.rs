//! When a statement ran. The checks that a failing test passed before it failed are passing runs, and very alike.

use rustc_hash::FxHashMap;

use super::{Basis, Feature, Table};
use crate::ElementId;
use crate::evidence::Execution;
use crate::text::count;

/// What a failing check is worth as a run of a statement that only came before it, and so may have set it up.
const SET_UP: f64 = 0.5;

pub(super) fn followed<'a>(basis: &Basis<'a>, table: &Table) -> Vec<&'a Execution> {
    basis
        .run
        .evidence
        .executions
        .iter()
        .filter(|execution| table.explains(execution.test))
        .collect()
}

pub fn fill(basis: &Basis, table: &mut Table) {
    let executions = followed(basis, table);
    let share = 1.0 / executions.len() as f64;
    // For each statement: the followed tests that ran it, those that ran it for the failing check, and passed checks.
    let mut runs: FxHashMap<ElementId, (f64, f64, f64)> = FxHashMap::default();
    for execution in &executions {
        for (since, &id) in execution.order.iter().enumerate() {
            let in_check = since < execution.failing_check;
            table.add(Feature::Recency, id, share / (1.0 + (since as f64).ln_1p()));
            table.add(Feature::LastCheck, id, share * f64::from(in_check));
            let entry = runs.entry(id).or_default();
            (entry.0, entry.1) = (entry.0 + 1.0, entry.1 + f64::from(in_check));
        }
        execution
            .in_checks
            .iter()
            .for_each(|&(id, checks)| runs.entry(id).or_default().2 += f64::from(checks));
    }
    table.set_each(Feature::CheckSpectrum, |id, counts| {
        let (tests, in_check, passed) = runs.get(&id).copied().unwrap_or_default();
        let weight = if tests > 0.0 {
            SET_UP + (1.0 - SET_UP) * in_check / tests
        } else {
            SET_UP
        };
        weight * f64::from(counts.ef) / (f64::from(counts.ef + counts.ep) + passed).sqrt()
    });
    table.scale(Feature::CheckSpectrum, f64::MIN_POSITIVE);
    let checks: u32 = executions.iter().map(|execution| execution.checks).sum();
    for (&id, _) in runs
        .iter()
        .filter(|(_, (_, in_check, passed))| checks > 0 && *in_check > 0.0 && *passed == 0.0)
    {
        table.explain(
            id,
            "checks",
            format!(
                "It runs for the check that fails, and not for the {} passed before.",
                count(checks, "check")
            ),
        );
    }
    if let Some(&last) = executions
        .first()
        .and_then(|execution| execution.order.first())
    {
        table.explain(
            last,
            "order",
            "It is the last statement to run before the failure.",
        );
    }
}
