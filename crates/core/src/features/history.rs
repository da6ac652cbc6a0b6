//! What people have done to the code and said about it: its history, and a bug report.

use super::{Basis, Feature, Table};
use crate::text::brief;

/// A commit this much older than the newest is worth no mention.
const RECENT_DAYS: f64 = 3.0;

pub fn fill(basis: &Basis, table: &mut Table) {
    let (program, history) = (&basis.run.program, &basis.run.evidence.history);
    for &id in &history.isolated {
        table.raise(Feature::Isolated, id, 1.0);
        table.explain(
            id,
            "isolated",
            "It is among the fewest edits since the good version that cause the failure.",
        );
    }
    let since = history
        .since
        .iter()
        .map(|(revision, ids)| (ids, format!("It has changed since `{revision}`.")));
    for (ids, text) in [(
        &history.uncommitted,
        "It has changes that are not yet committed.".to_owned(),
    )]
    .into_iter()
    .chain(since)
    {
        for &id in ids {
            table.raise(Feature::Changed, id, 1.0);
            table.raise(Feature::Age, id, 1.0);
            table.explain(id, "history", text.clone());
        }
    }
    // In a young repository every line is recent, which says nothing.
    let recent = history
        .ages
        .iter()
        .filter(|age| age.days <= RECENT_DAYS)
        .count();
    for age in &history.ages {
        table.raise(Feature::Age, age.element, 1.0 / (1.0 + age.days / 30.0));
        if age.days <= RECENT_DAYS && recent * 2 < history.ages.len() {
            table.explain(
                age.element,
                "history",
                format!(
                    "It was changed lately, in {} \"{}\".",
                    age.commit,
                    brief(&age.subject, 60)
                ),
            );
        }
    }
    table.set_each(Feature::Churn, |id, _| {
        let commits = history
            .churn
            .iter()
            .find(|(function, _)| Some(*function) == program.element(id).function);
        commits.map_or(0.0, |(_, commits)| {
            (f64::from(*commits).ln_1p() / 50_f64.ln()).min(1.0)
        })
    });
}

pub fn fill_report(basis: &Basis, table: &mut Table) {
    for mention in &basis.run.evidence.report {
        table.raise(Feature::Report, mention.element, mention.score);
        if mention.score >= 0.5 {
            let text = match &mention.words[..] {
                [] => "Its function matches the report.".to_owned(),
                words => format!("It matches the report: {}.", brief(&words.join(", "), 70)),
            };
            table.explain(mention.element, "report", text);
        }
    }
}
