//! Several rankers' figures on the same bugs, each also contrasted with the first.

use faultloc_lab::Bug;
use faultloc_lab::evaluate::{CUTS, Contrast, Figures};
use faultloc_lab::rank::{Placement, Ties};
use faultloc_lab::statistics::Estimate;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{self, row};

/// With more rankers, intervals would bury the text's figures.
const MAX_WITH_INTERVALS: usize = 6;

/// A ranker's name, and where it puts the faults of each bug.
pub type Ranked = (String, Vec<Placement>);

#[derive(Serialize)]
pub struct Score {
    ranker: String,
    ties: Ties,
    #[serde(flatten)]
    figures: Figures,
    against_first: Option<Contrast>,
}

pub fn measure(bugs: &[&Bug], rankers: &[Ranked], ties: Ties, seed: u64) -> Vec<Score> {
    let score = |(at, (name, placements)): (usize, &Ranked)| Score {
        ranker: name.clone(),
        ties,
        figures: Figures::new(bugs, placements, ties, seed),
        against_first: (at > 0).then(|| Contrast::new(placements, &rankers[0].1, ties, seed)),
    };
    rankers.par_iter().enumerate().map(score).collect()
}

pub fn text(scores: &[Score]) -> String {
    let header = ["ranker".to_owned()]
        .into_iter()
        .chain(CUTS.map(|k| format!("top {k}")));
    let mut rows = vec![
        header
            .chain(row(["MRR", "MAP", "EXAM %", "wasted", "median"]))
            .collect::<Vec<_>>(),
    ];
    for Score {
        ranker, figures, ..
    } in scores
    {
        let tops = figures.top.map(|top| (top.share, figures.bugs as f64, 0));
        let others = [
            (figures.mrr, 1.0, 3),
            (figures.map, 1.0, 3),
            (figures.exam, 100.0, 1),
            (figures.wasted_effort, 1.0, 1),
        ];
        let (mut means, mut intervals) = (vec![ranker.clone()], row(["  95% interval"]));
        for (Estimate { mean, low, high }, unit, decimals) in tops.into_iter().chain(others) {
            means.push(format!("{:.decimals$}", mean * unit));
            intervals.push(format!(
                "{:.decimals$}-{:.decimals$}",
                low * unit,
                high * unit
            ));
        }
        means.push(figures.median_rank.map_or("missed".to_owned(), rank));
        intervals.push(String::new());
        rows.push(means);
        rows.extend((scores.len() <= MAX_WITH_INTERVALS).then_some(intervals));
    }
    let mut out = output::table(&rows, 1);
    if let [first, others @ ..] = scores
        && !others.is_empty()
    {
        let against = format!("against {}", first.ranker);
        let mut rows = vec![row([
            &against,
            "better",
            "same",
            "worse",
            "sign test p",
            "MRR gain",
            "95% interval",
        ])];
        for (ranker, contrast) in others
            .iter()
            .filter_map(|score| Some((&score.ranker, score.against_first?)))
        {
            let Estimate { mean, low, high } = contrast.mrr_gain;
            let [better, same, worse] =
                [contrast.better, contrast.same, contrast.worse].map(|bugs| bugs.to_string());
            let p = if contrast.p < 0.001 {
                "<0.001".to_owned()
            } else {
                format!("{:.3}", contrast.p)
            };
            rows.push(row([
                ranker,
                &better,
                &same,
                &worse,
                &p,
                &format!("{mean:+.3}"),
                &format!("{low:+.3} to {high:+.3}"),
            ]));
        }
        out = out + "\n" + &output::table(&rows, 1);
    }
    out
}

/// A header, and a row for each score.
pub fn csv(scores: &[Score]) -> Vec<Vec<String>> {
    let cells = |score: &Score| {
        let (figures, contrast) = (&score.figures, score.against_first);
        let number = |value: Option<f64>| value.map_or(String::new(), |value| value.to_string());
        let mut cells = vec![
            ("ranker".to_owned(), score.ranker.clone()),
            ("ties".to_owned(), output::word(score.ties)),
        ];
        let mut push = |name: &str, value| cells.push((name.to_owned(), number(value)));
        push("bugs", Some(figures.bugs as f64));
        figures
            .top
            .iter()
            .for_each(|top| push(&format!("top{}", top.k), Some(top.bugs as f64)));
        push("median_rank", figures.median_rank);
        let shares = figures
            .top
            .map(|top| (format!("top{}_share", top.k), Some(top.share)));
        let means = [
            ("mrr", figures.mrr),
            ("map", figures.map),
            ("exam", figures.exam),
            ("wasted_effort", figures.wasted_effort),
        ];
        let means = means.map(|(name, estimate)| (name.to_owned(), Some(estimate)));
        let gain = (
            "mrr_gain".to_owned(),
            contrast.map(|contrast| contrast.mrr_gain),
        );
        for (name, estimate) in shares.into_iter().chain(means).chain([gain]) {
            push(&name, estimate.map(|estimate| estimate.mean));
            push(
                &format!("{name}_low"),
                estimate.map(|estimate| estimate.low),
            );
            push(
                &format!("{name}_high"),
                estimate.map(|estimate| estimate.high),
            );
        }
        push("better", contrast.map(|contrast| contrast.better as f64));
        push("same", contrast.map(|contrast| contrast.same as f64));
        push("worse", contrast.map(|contrast| contrast.worse as f64));
        push("p", contrast.map(|contrast| contrast.p));
        cells.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let header = scores.first().map(|score| cells(score).0);
    header
        .into_iter()
        .chain(scores.iter().map(|score| cells(score).1))
        .collect()
}

/// Each bug, with its first faulty tie under each ranker.
pub fn bugs_json(bugs: &[&Bug], ranked: &[Ranked]) -> Value {
    let bugs = bugs.iter().enumerate().map(|(at, bug)| {
        let places: Vec<_> = ranked
            .iter()
            .map(|(_, placements)| placements[at].first())
            .collect();
        json!({
            "name": bug.name, "project": bug.project, "size": bug.size, "places": places,
            "unexecuted": bug.unexecuted, "unknown": bug.unknown,
        })
    });
    bugs.collect()
}

pub fn rank(rank: f64) -> String {
    if rank.is_finite() {
        ((rank * 100.0).round() / 100.0).to_string()
    } else {
        "missed".to_owned()
    }
}
