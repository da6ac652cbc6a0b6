//! What generated tests did to a ranking.

use std::fmt::Write;

use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::{Line, Ranking};
use faultloc_core::text::count;
use faultloc_core::{ElementId, Run};

use crate::terminal::plain;

const COMPARED: usize = 5;

pub fn render(out: &mut String, run: &Run, ranking: &Ranking, ranker: &Ranker) {
    let Some(generated) = run.evidence.generated else {
        return;
    };
    let mut original = run.clone();
    let added = original
        .tests
        .split_off(run.tests.len() - generated.selected);
    let (failing, candidates) = (
        added.iter().filter(|test| test.verdict.fails()).count(),
        count(generated.candidates, "new test"),
    );
    let _ = writeln!(
        out,
        "\nOf {candidates}, {} kept: {failing} failing and {} passing.",
        added.len(),
        added.len() - failing
    );
    let before = Ranking::new(&original, ranker).all.lines;
    let mut leading: Vec<ElementId> = ranking
        .all
        .lines
        .iter()
        .take(COMPARED)
        .map(|line| line.element)
        .collect();
    leading.extend(Vec::from_iter(
        before
            .iter()
            .take(COMPARED)
            .map(|line| line.element)
            .filter(|id| !leading.contains(id)),
    ));
    for id in leading {
        let (then, now) = (place(&before, id), place(&ranking.all.lines, id));
        if then != now {
            let _ = writeln!(
                out,
                "   {}: from {then} to {now}",
                plain(&run.program.place(id))
            );
        }
    }
}

fn place(lines: &[Line], element: ElementId) -> String {
    let Some(own) = lines.iter().find(|line| line.element == element) else {
        return "no rank".to_owned();
    };
    match (
        lines.partition_point(|line| line.score > own.score) + 1,
        lines.partition_point(|line| line.score >= own.score),
    ) {
        (first, last) if first == last => format!("rank {first}"),
        (first, last) => format!("a tie for {first} to {last}"),
    }
}
