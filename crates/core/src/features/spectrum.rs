//! Features of coverage alone.

use super::{Feature, Table};
use crate::Counts;
use crate::formula::round;

pub fn fill(table: &mut Table) {
    let mut scores: Vec<f64> = table
        .counts
        .iter()
        .map(|counts| round(counts.ochiai()))
        .collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    table.set_each(Feature::Spectrum, |_, counts| {
        round(counts.ochiai()) / scores[0]
    });
    table.set_each(Feature::Standing, |_, counts| {
        let own = round(counts.ochiai());
        let worst_rank = scores.partition_point(|&score| score >= own);
        (1.0 - (worst_rank as f64).ln() / 8.0).max(0.0)
    });
    table.set_each(Feature::Reach, |_, counts| {
        f64::from(counts.ef) / f64::from(counts.failing())
    });
}

pub fn reason(counts: Counts) -> String {
    let failing = match (counts.ef, counts.failing()) {
        (1, 1) => "the failing test".to_owned(),
        (2, 2) => "both failing tests".to_owned(),
        (some, all) if some == all => format!("all {all} failing tests"),
        (some, all) => format!("{some} of {all} failing tests"),
    };
    match (counts.ep, counts.passing()) {
        (_, 0) => format!("Run by {failing}; no test passes."),
        (0, _) => format!("Run by {failing} and by no passing one."),
        (1, 1) => format!("Run by {failing} and by the passing one."),
        (some, all) => format!("Run by {failing} and by {some} of {all} passing ones."),
    }
}
