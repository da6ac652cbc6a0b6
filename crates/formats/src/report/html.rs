//! One page that stands alone. The run goes into it as JSON, and its script puts the user's text only into text nodes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use faultloc_core::evidence::Effect;
use faultloc_core::features::mutants;
use faultloc_core::ranking::Ranked;
use faultloc_core::text::Lines;
use faultloc_core::{ElementId, Frame, Run, Test, TestIndex};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Report;

/// How many suspects of each ranking are listed with their reasons.
const SUSPECTS: usize = 100;
/// How many of a statement's passing tests are named.
const NAMED_TESTS: usize = 20;

pub fn write(report: Report, out: &mut dyn Write) -> io::Result<()> {
    // Only `<` could end the element that holds the data.
    let data = data(report).to_string().replace('<', "\\u003c");
    let script = [
        include_str!("html/model.js"),
        include_str!("html/map.js"),
        include_str!("html/panels.js"),
        include_str!("html/page.js"),
    ];
    write!(
        out,
        include_str!("html/page.html"),
        style = include_str!("html/page.css"),
        data = data,
        script = script.concat()
    )
}

fn data(report: Report) -> Value {
    let (run, program, groups) = (report.run, &report.run.program, report.ranking.groups());
    let (source, (crowds, crowd_of)) = (Lines::new(program), passing_tests(run));
    let elements = (program
        .elements
        .iter()
        .zip(run.tally(&run.passing()))
        .zip(crowd_of))
    .flat_map(|((element, ep), crowd)| {
        [
            element.file,
            element.line,
            element.end_line,
            element.function.map_or(0, |id| id + 1),
            ep,
            crowd,
        ]
    });
    let files = program.files.iter().map(
        |file| json!({"path": file.path, "text": file.text.as_ref().filter(|_| !file.is_test)}),
    );
    let rankings = [&report.ranking.all]
        .into_iter()
        .chain(groups.iter().filter(|_| groups.len() > 1));
    json!({
        "headline": report.headline(),
        "confidence": report.ranking.confidence(run).map(|confidence| confidence.name()),
        "warnings": Vec::from_iter(run.warnings.iter().map(|warning| &warning.text)),
        "files": Vec::from_iter(files),
        "functions": Vec::from_iter(program.functions.iter().map(|function| &function.name)),
        "elements": Vec::from_iter(elements),
        "tests": Vec::from_iter(run.tests.iter().map(|test| &test.id)),
        "passing": run.passing().len(),
        "crowds": crowds,
        "failures": BTreeMap::from_iter(run.failing().into_iter().map(|test| (test, failure(run, &source, run.test(test))))),
        "rankings": Vec::from_iter(rankings.map(|ranked| ranking(ranked, report.top.unwrap_or(SUSPECTS)))),
        "mutants": mutants(run),
    })
}

/// Lists of passing tests, and the position of each statement's. Neighbours mostly share one.
fn passing_tests(run: &Run) -> (Vec<Vec<TestIndex>>, Vec<u32>) {
    let mut own = vec![Vec::new(); run.program.elements.len()];
    for test in run.passing() {
        for element in &run.test(test).covered {
            let tests = &mut own[element as usize];
            tests.extend((tests.len() < NAMED_TESTS).then_some(test));
        }
    }
    let (mut lists, mut known) = (Vec::new(), FxHashMap::default());
    let position = |tests: Vec<TestIndex>| {
        *known.entry(tests).or_insert_with_key(|tests| {
            lists.push(tests.clone());
            lists.len() as u32 - 1
        })
    };
    let positions = own.into_iter().map(position).collect();
    (lists, positions)
}

fn failure(run: &Run, source: &Lines, test: &Test) -> Value {
    let frame = |frame: &Frame| {
        let file = run.program.file_named(&frame.file);
        let code = file.and_then(|file| {
            source
                .of_file(file)
                .get((frame.line as usize).checked_sub(1)?)
        });
        json!({"file": frame.file, "line": frame.line, "function": frame.function, "code": code.map(|code| code.trim())})
    };
    let covered = Vec::from_iter(&test.covered);
    let ranges = covered
        .chunk_by(|a, b| a + 1 == *b)
        .flat_map(|range| [range[0], range.len() as u32]);
    json!({
        "message": test.failure.as_ref().map_or("", |failure| &failure.message),
        "frames": Vec::from_iter(test.failure.iter().flat_map(|failure| &failure.frames).map(frame)),
        "ranges": Vec::from_iter(ranges),
    })
}

fn ranking(ranked: &Ranked, listed: usize) -> Value {
    let reasons = ranked
        .lines
        .iter()
        .take(listed)
        .map(|line| Vec::from_iter(ranked.table.reasons(line.row)));
    let ties = ranked
        .lines
        .chunk_by(|a, b| a.score == b.score)
        .map(|tie| (tie.len(), ranked.shown(tie[0].score)));
    json!({
        "failing": ranked.table.failing,
        "order": Vec::from_iter(ranked.lines.iter().map(|line| line.element)),
        "ties": Vec::from_iter(ties),
        "reasons": Vec::from_iter(reasons),
    })
}

/// Those of each statement, the most helpful first.
fn mutants(run: &Run) -> BTreeMap<ElementId, Vec<Value>> {
    let mut sorted = Vec::from_iter(&run.evidence.mutants);
    sorted.sort_by_key(|tried| tried.helpfulness());
    let mut all: BTreeMap<ElementId, Vec<Value>> = BTreeMap::new();
    for tried in sorted {
        let edit = &tried.mutant.edit;
        let diff = run
            .program
            .file(edit.file)
            .text
            .as_deref()
            .and_then(|text| mutants::diff(text, edit));
        let entry = |diff| json!({"diff": diff, "summary": tried.summary(), "helps": tried.count(Effect::Fixed) > 0});
        all.entry(tried.mutant.element)
            .or_default()
            .extend(diff.map(entry));
    }
    all
}
