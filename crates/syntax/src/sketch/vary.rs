//! Sketches that differ from one in a single place: a literal, an item of a list, or a step.

use std::ops::Range;

use super::literals::{self, Literal, Stock};
use super::{HOLE, Sketch};
use crate::{Language, Node, Source, children, descendants};

/// How many of the stock's constants are tried for one literal, and at how many places a string is cut.
const FROM_STOCK: usize = 8;
const CUTS: usize = 24;

pub fn variants(language: &'static dyn Language, sketch: &Sketch, stock: &Stock) -> Vec<Sketch> {
    let Some(dialect) = language.dialect() else {
        return Vec::new();
    };
    let [before, after] = dialect.frame();
    let whole = format!("{before}{}{after}", sketch.body);
    let (source, body) = (
        Source::parse(language, &whole),
        before.len()..whole.len() - after.len(),
    );
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    let misfits = || dialect.misfits().iter().map(|misfit| (*misfit).to_owned());
    let found = literals::within(&source, source.root());
    // Such a string tells how the value is shown, or names a file.
    let is_fixed = |text: &str| {
        text == HOLE
            || text == "{:?}"
            || (text.starts_with(['/', '~']) && text.len() > 1)
            || text.starts_with("..")
    };
    for (node, literal) in found
        .iter()
        .filter(|(_, literal)| !matches!(literal, Literal::Text(_, text) if is_fixed(text)))
    {
        let alike = others(language, source.text_of(*node), literal, stock).into_iter();
        edits.extend(alike.chain(misfits()).map(|text| (node.byte_range(), text)));
    }
    let holds_hole = |range: &Range<usize>| {
        whole[range.clone()].contains(HOLE) || whole[range.clone()].contains("{:?}")
    };
    for node in descendants(source.root(), |_| true) {
        let items = items(node);
        for (at, item) in items
            .iter()
            .enumerate()
            .filter(|_| !items.iter().any(holds_hole))
        {
            let next = items.get(at + 1);
            let start = at
                .checked_sub(1)
                .filter(|_| next.is_none())
                .map_or(item.start, |before| items[before].end);
            edits.push((
                start..next.map_or(item.end, |next| next.start),
                String::new(),
            ));
            if !whole[node.byte_range()].starts_with('(') {
                edits.push((item.clone(), format!("{0}, {0}", &whole[item.clone()])));
            } else if !whole[item.clone()].contains(['=', '*']) {
                edits.extend(misfits().map(|misfit| (item.clone(), misfit)));
            }
            edits.extend(
                next.filter(|next| !whole[(*next).clone()].contains(['=', '*']))
                    .map(|next| {
                        (
                            item.start..next.end,
                            format!("{}, {}", &whole[next.clone()], &whole[item.clone()]),
                        )
                    }),
            );
        }
        if matches!(node.kind(), "block" | "module") {
            let steps = children(node);
            let dropped = steps
                .windows(2)
                .map(|pair| pair[0].start_byte()..pair[1].start_byte());
            edits.extend(
                dropped
                    .filter(|range| !holds_hole(range))
                    .map(|range| (range, String::new())),
            );
        }
    }
    let apply = |(range, with): (Range<usize>, String)| Sketch {
        head: sketch.head.clone(),
        body: [
            &whole[body.start..range.start],
            &with,
            &whole[range.end..body.end],
        ]
        .concat(),
    };
    let edits = edits
        .into_iter()
        .filter(|(range, _)| body.start <= range.start && range.end <= body.end);
    edits
        .map(apply)
        .filter(|variant| variant != sketch)
        .collect()
}

/// What stands between a node's brackets and commas.
pub(crate) fn items(node: Node) -> Vec<Range<usize>> {
    let all: Vec<Node> = node
        .children(&mut node.walk())
        .filter(|child| !child.is_extra())
        .collect();
    let [open, inside @ .., _] = &all[..] else {
        return Vec::new();
    };
    let is_list = matches!(open.kind(), "(" | "[" | "{")
        && !matches!(
            node.kind(),
            "block" | "class_body" | "parenthesized_expression"
        );
    let parts = inside
        .split(|child| child.kind() == ",")
        .filter(|_| is_list);
    parts
        .filter_map(|part| Some(part.first()?.start_byte()..part.last()?.end_byte()))
        .collect()
}

fn others(language: &dyn Language, text: &str, literal: &Literal, stock: &Stock) -> Vec<String> {
    match literal {
        Literal::Integer(number) => {
            let suffix = text.find(['u', 'i', 'L']).map_or("", |at| &text[at..]);
            let near = [
                number + 1,
                number - 1,
                0,
                1,
                2,
                -number,
                number / 2,
                number / 10,
            ]
            .into_iter();
            let grown = [number.saturating_mul(2), number.saturating_mul(10)]
                .into_iter()
                .filter(|_| *number < 1 << 40);
            let known = spread(stock.numbers.iter())
                .flat_map(|&other| [other.into(), i128::from(other) + 1]);
            near.chain(grown)
                .chain(known)
                .map(|other| format!("{other}{suffix}"))
                .collect()
        }
        Literal::Float(number) => {
            let not_a_number = match language.name() {
                "Python" => "float(\"nan\")",
                "Rust" => "f64::NAN",
                _ => "Double.NaN",
            };
            let near = [
                0.0,
                1.0,
                0.5,
                -number,
                number + 1.0,
                number / 2.0,
                number * 10.0,
                number.floor(),
            ];
            near.iter()
                .map(|other| format!("{other:?}"))
                .chain([not_a_number.to_owned()])
                .collect()
        }
        Literal::Truth(truth) => Vec::from_iter(
            language
                .table()
                .map(|table| table.truth[usize::from(!truth)].to_owned()),
        ),
        Literal::Letter => ["'a'", "' '", "'0'"].map(str::to_owned).to_vec(),
        Literal::Text(_, own) if matches!(own.as_str(), "nan" | "inf" | "-inf") => {
            vec!["\"1\"".to_owned()]
        }
        Literal::Text(prefix, own) => {
            let is_safe =
                |other: &String| !other.starts_with(['/', '~']) && !other.starts_with("..");
            strings(own, stock)
                .iter()
                .filter(|other| is_safe(other))
                .map(|other| literals::write(prefix, other))
                .collect()
        }
    }
}

fn strings(text: &str, stock: &Stock) -> Vec<String> {
    let mut others = vec![
        String::new(),
        "a".to_owned(),
        text.to_uppercase(),
        text.trim().to_owned(),
        text.repeat(2),
    ];
    others.extend([
        format!("a{text}"),
        format!("{text}a"),
        format!(" {text}"),
        format!("{text}1"),
    ]);
    others.extend(spread(stock.strings.iter()).cloned());
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let words: Vec<&str> = text
        .split_inclusive(|letter: char| !letter.is_alphanumeric())
        .collect();
    let letters: Vec<&str> = text.split_inclusive(|_| true).collect();
    for units in [lines, words, letters]
        .iter()
        .filter(|units| units.len() > 1)
    {
        for at in (0..units.len()).step_by(units.len().div_ceil(CUTS)) {
            let (before, after) = (units[..at].concat(), units[at + 1..].concat());
            let other = if units[at].contains(char::is_numeric) {
                "1"
            } else {
                "a"
            };
            others.extend([
                format!("{before}{after}"),
                format!("{before}{other}{after}"),
            ]);
            others.extend(
                [before, after]
                    .into_iter()
                    .filter(|_| at % 2 == 1 || units.len() < 8),
            );
        }
    }
    others
}

fn spread<T>(all: impl ExactSizeIterator<Item = T>) -> impl Iterator<Item = T> {
    let step = all.len().div_ceil(FROM_STOCK).max(1);
    all.step_by(step)
}
