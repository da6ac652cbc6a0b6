//! The signals about each function of the files that match best.

use rustc_hash::FxHashMap;

use crate::bm25::Bm25;
use crate::candidates::{Candidate, Span, hash, split_name};
use crate::index::Index;
use crate::mentions::Traced;
use crate::query::{Part, Word};
use crate::scan::Bag;
use crate::signals::{Table, scaled};

/// The candidates of one file are neighbours, and `file_sums` has the weighted sum of each file's signals.
pub fn signals(index: &Index, candidates: &[Candidate], file_sums: &[f64]) -> Table {
    let mut table = Table::new(candidates.len());
    let best = candidates
        .iter()
        .map(|it| file_sums[it.file])
        .fold(f64::MIN, f64::max);
    table.add(
        "file",
        candidates.iter().map(|it| file_sums[it.file] - best),
    );
    add_places(index, candidates, &mut table);
    index.add_phrases(
        &mut table,
        &candidates
            .iter()
            .map(|it| &it.phrases[..])
            .collect::<Vec<_>>(),
    );
    add_names(index, candidates, &mut table);
    add_words(index, candidates, &mut table);
    add_callers(index, candidates, &mut table);
    add_shape(candidates, &mut table);
    table
}

pub fn by_file(candidates: &[Candidate]) -> impl Iterator<Item = &[Candidate]> {
    candidates.chunk_by(|a, b| a.file == b.file)
}

fn add_words(index: &Index, candidates: &[Candidate], table: &mut Table) {
    type Field = fn(&Candidate) -> &Bag;
    let fields: [(&str, Field); 3] = [
        ("text", |it| &it.text),
        ("name", |it| &it.name),
        ("owner", |it| &it.owner),
    ];
    for (name, field) in fields {
        let bags: Vec<&Bag> = candidates.iter().map(field).collect();
        index.add_field(
            table,
            name,
            &Bm25::new(bags.iter().copied(), index.query.terms.len()),
            &bags,
        );
    }
    for (part, name) in Part::ALL {
        let weights = index.query.weights(part);
        let within =
            |own: &[Candidate]| scaled(own.iter().map(|it| index.chunks.score(&it.text, &weights)));
        table.add(
            format!("within_file_{name}"),
            by_file(candidates).flat_map(within),
        );
    }
}

/// What makes a function likely to be at fault, whatever the report says.
fn add_shape(candidates: &[Candidate], table: &mut Table) {
    let damped = |count: usize| (count as f64).ln_1p() / 2.0;
    table.add(
        "neighbours",
        by_file(candidates).flat_map(|own| own.iter().map(move |_| damped(own.len()))),
    );
    table.add("branches", candidates.iter().map(|it| damped(it.branches)));
    table.add("calls", candidates.iter().map(|it| damped(it.calls.len())));
    table.add(
        "nested",
        candidates.iter().map(|it| f64::from(it.is_nested)),
    );
    table.add(
        "constructor",
        candidates
            .iter()
            .map(|it| f64::from(is_constructor(&it.span.name))),
    );
    table.add(
        "underscore",
        candidates
            .iter()
            .map(|it| f64::from(split_name(&it.span.name).1.starts_with('_'))),
    );
    table.add(
        "test",
        candidates.iter().map(|it| f64::from(it.span.is_test)),
    );
}

fn is_constructor(qualified: &str) -> bool {
    let (owner, name) = split_name(qualified);
    name == owner || ["__init__", "__new__", "new", "constructor"].contains(&name)
}

/// Frames, and lines that the report points at.
fn add_places(index: &Index, candidates: &[Candidate], table: &mut Table) {
    let (mut traced, mut innermost, mut pointed) = (Vec::new(), Vec::new(), Vec::new());
    let mut namesakes = FxHashMap::<(usize, &str), Vec<&Span>>::default();
    candidates.iter().for_each(|it| {
        namesakes
            .entry((it.file, split_name(&it.span.name).1))
            .or_default()
            .push(&it.span)
    });
    let links: Vec<_> = index
        .mentions
        .paths
        .iter()
        .filter(|named| named.line > 0)
        .collect();
    for (row, Candidate { file, span, .. }) in candidates.iter().enumerate() {
        // The trace may come from another version, so a name counts for more than a line.
        let is_own = |it: &&Traced| match namesakes.get(&(*file, split_name(&it.frame.function).1))
        {
            Some(spans) => {
                let distance = |span: &Span| {
                    it.frame
                        .line
                        .abs_diff(it.frame.line.max(span.line).min(span.end_line))
                };
                spans
                    .iter()
                    .min_by_key(|span| distance(span))
                    .is_some_and(|nearest| *nearest == span)
            }
            None => it.frame.function != "<module>" && span.holds(it.frame.line),
        };
        let frame = index
            .mentions
            .frames
            .get(file)
            .and_then(|frames| frames.iter().find(is_own));
        traced.push(frame.map_or(0.0, |it| it.share / (it.depth as f64).sqrt()));
        innermost.push(frame.filter(|it| it.depth == 1).map_or(0.0, |it| it.share));
        frame
            .into_iter()
            .for_each(|frame| table.explain(row, "frame", || frame.describe()));
        let link = links
            .iter()
            .find(|named| named.file == *file && span.holds(named.line));
        pointed.push(link.map_or(0.0, |named| named.share));
        link.into_iter().for_each(|it| {
            table.explain(row, "path", || {
                format!("The report points at line {}.", it.line)
            })
        });
    }
    table.add("frame", traced);
    table.add("innermost_frame", innermost);
    table.add("line_named", pointed);
}

fn add_names(index: &Index, candidates: &[Candidate], table: &mut Table) {
    let words: Vec<_> = candidates
        .iter()
        .map(|it| split_name(&it.span.name))
        .collect();
    let named = |name: &str, holds: fn(&Word) -> bool| {
        index
            .query
            .word(name)
            .filter(|(_, word)| word.is_free && holds(word))
            .map_or(0.0, |(id, word)| {
                index.rarity(id).sqrt() * if word.is_code { 1.0 } else { 0.5 }
            })
    };
    table.add("named", words.iter().map(|(_, name)| named(name, |_| true)));
    table.add(
        "named_title",
        words
            .iter()
            .map(|(_, name)| named(name, |word| word.in_title)),
    );
    table.add(
        "called",
        words
            .iter()
            .map(|(_, name)| named(name, |word| word.is_called)),
    );
    table.add(
        "owner_named",
        words.iter().map(|(owner, _)| named(owner, |_| true)),
    );
    let is_member =
        |&(owner, name): &(&str, &str)| match (index.query.word(owner), index.query.word(name)) {
            (Some((owner, _)), Some((name, _))) => index.query.members.contains(&[owner, name]),
            _ => false,
        };
    table.add(
        "member_named",
        words.iter().map(|pair| f64::from(is_member(pair))),
    );
    for (row, pair @ (owner, name)) in words.iter().enumerate() {
        if is_member(pair) || named(name, |word| word.is_code) > 0.0 {
            let verb = if named(name, |word| word.is_called) > 0.0 {
                "calls"
            } else {
                "names"
            };
            let name = if is_member(pair) {
                &candidates[row].span.name
            } else {
                *name
            };
            table.explain(row, "name", || format!("The report {verb} {name}."));
        } else if named(owner, |word| word.is_code) > 0.0 {
            table.explain(row, "name", || format!("The report names {owner}."));
        }
    }
}

/// A report describes what it sees from outside, and the fault is often one call further in.
fn add_callers(index: &Index, candidates: &[Candidate], table: &mut Table) {
    let title = index.query.weights(Part::Title);
    let mut passed = FxHashMap::<(usize, u64), f64>::default();
    for caller in candidates {
        let score =
            index.chunks.score(&caller.text, &title) + index.chunks.score(&caller.name, &title);
        for &name in &caller.calls {
            let best = passed.entry((caller.file, name)).or_default();
            *best = best.max(score);
        }
    }
    let of = |it: &Candidate| {
        passed
            .get(&(it.file, hash(split_name(&it.span.name).1)))
            .copied()
            .unwrap_or(0.0)
    };
    table.add_scaled("caller", candidates.iter().map(of));
}
