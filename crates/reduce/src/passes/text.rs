//! Moves for any text: brackets, lines, tokens, white space and bytes.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Edit;
use crate::layout::{cut, put, trimmed, unwrap};
use crate::moves::{Effort, Move, View};
use crate::tokens::{self, characters, closer_of, is_word, runs};
use crate::tree::{Node, Role, Tree};

/// With at most this many bytes, every run of tokens or characters is worth a try.
const TINY: usize = 48;

/// A second opinion on files with a grammar, whose trees may be wrong or too fine.
pub fn brackets(view: &View, moves: &mut Vec<Move>) {
    let has_grammar = view
        .tree
        .children(0)
        .any(|file| !view.tree[file].language.is_empty());
    if has_grammar && (view.effort > Effort::Coarse || view.tree.has_errors()) {
        let (tree, first) = (Tree::of_brackets(view.input), moves.len());
        super::subtrees::propose_blindly(
            &View {
                tree: &tree,
                ..*view
            },
            moves,
        );
        let is_long = |one: &Move| {
            tokens::tokens(view.text, one.edits[0].range.clone(), true)
                .nth(1)
                .is_some()
        };
        let found = moves.split_off(first).into_iter().filter(is_long);
        moves.extend(found.map(|one| Move {
            prior: 0.1,
            order: crate::moves::Order::Gated,
            ..one
        }));
    }
    for span in view.plain_files().filter(|_| view.grain == 1) {
        let mut open = Vec::new();
        for token in tokens::tokens(view.text, span, false) {
            let mark = view.text[token.start];
            if let Some(closer) = closer_of(mark).or((mark == b'<').then_some(b'>')) {
                open.push((token.start, closer));
            } else if let Some((start, _)) = open.pop_if(|(_, closer)| *closer == mark) {
                let inside = trimmed(view.text, start + 1..token.start);
                moves.push(Move::of(
                    put(view.input, start..token.end, b""),
                    ("pair", mark),
                    0.08,
                ));
                if !inside.is_empty() && open.len() < 64 {
                    let edits = unwrap(view.input, start..token.end, inside.clone());
                    moves.push(Move::new(edits, ("unwrap", mark), 0.1).keeping(inside));
                }
            }
        }
    }
}

pub fn lines(view: &View, moves: &mut Vec<Move>) {
    let text = view.text;
    let has_grammar = view
        .tree
        .children(0)
        .any(|file| !view.tree[file].language.is_empty());
    let delete = |range, class| match has_grammar {
        true => Move::of(Edit::delete(range), class, 0.08),
        false => Move::of(Edit::delete(range), class, 0.7).gate(),
    };
    for span in view.plain_files() {
        moves.extend(
            runs(tokens::lines(text, span.clone()), view.grain).map(|run| delete(run, "line")),
        );
        // The lines that head the blocks which are still open, each with its indentation.
        let mut heads: Vec<(Range<usize>, usize)> = Vec::new();
        for line in tokens::lines(text, span.clone())
            .filter(|line| !text[line.clone()].trim_ascii().is_empty())
        {
            let depth = trimmed(text, line.clone()).start - line.start;
            while let Some((head, own)) = heads.pop_if(|(_, own)| *own >= depth) {
                if line.start - head.end >= view.grain.max(3) {
                    // A short line at the head's depth, such as `end`, closes the block.
                    let closes = own == depth && text[line.clone()].trim_ascii().len() <= 5;
                    moves.push(delete(
                        head.start..if closes { line.end } else { line.start },
                        "block",
                    ));
                }
            }
            heads.push((line, depth));
        }
    }
}

pub fn tokens(view: &View, moves: &mut Vec<Move>) {
    let text = view.text;
    let mut copies: BTreeMap<&[u8], Vec<Range<usize>>> = BTreeMap::new();
    for span in view.plain_files() {
        let is_plain = view
            .tree
            .children(0)
            .all(|file| view.tree[file].language.is_empty());
        let units: Vec<_> = runs(tokens::tokens(text, span, false), view.grain).collect();
        for (at, unit) in units.iter().enumerate() {
            let class = if is_word(text[unit.start]) || unit.len() > 1 {
                b'a'
            } else {
                text[unit.start]
            };
            let one = Move::of(
                cut(view.input, unit.clone()),
                (class, 1),
                if is_plain { 0.6 } else { 0.1 },
            );
            moves.push(if is_plain { one.gate() } else { one });
            if view.grain > 1 || view.effort == Effort::Coarse {
                continue;
            }
            let widest = match view.effort {
                _ if text.len() <= TINY => TINY,
                Effort::Last => 2,
                _ if view.is_small() => 6,
                _ => 2,
            };
            for (more, last) in units[at + 1..].iter().take(widest - 1).enumerate() {
                moves.push(Move::of(
                    cut(view.input, unit.start..last.end),
                    (b'a', more + 2),
                    0.04,
                ));
            }
            copies
                .entry(&text[unit.clone()])
                .or_default()
                .push(unit.clone());
        }
    }
    for (token, places) in copies.into_iter().filter(|(_, places)| places.len() > 1) {
        let edits = places
            .into_iter()
            .map(|place| cut(view.input, place))
            .collect();
        moves.push(Move::new(edits, ("copies", is_word(token[0])), 0.04));
    }
}

pub fn spaces(view: &View, moves: &mut Vec<Move>) {
    let text = view.text;
    for (_, span) in view
        .input
        .spans()
        .filter(|_| view.grain <= 8 || view.effort > Effort::Coarse)
    {
        let (mut blank, mut idle) = (Vec::new(), Vec::new());
        for line in tokens::lines(text, span).take(100_000) {
            let solid = trimmed(text, line.clone());
            if solid.is_empty() {
                blank.push(Edit::delete(line));
                continue;
            }
            let trailing = text[solid.end..line.end]
                .iter()
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count();
            idle.extend((trailing > 0).then(|| Edit::delete(solid.end..solid.end + trailing)));
            let is_idle =
                |at: &usize| text[*at] == b' ' && matches!(text[at + 1], b' ' | b',' | b';' | b')');
            idle.extend(
                solid
                    .take(1000)
                    .filter(is_idle)
                    .map(|at| Edit::delete(at..at + 1)),
            );
        }
        moves.extend([
            Move::new(blank, "blank", 0.8).free(),
            Move::new(idle, "idle", 0.8).free(),
        ]);
    }
}

pub fn bytes(view: &View, moves: &mut Vec<Move>) {
    let text = view.text;
    let is_program = view
        .tree
        .children(0)
        .all(|file| !view.tree[file].language.is_empty())
        && !view.tree.has_errors();
    // Someone will read the result, so a program that is more than a line or two keeps its layout.
    let keeps_layout = is_program && !view.tree.ids().is_empty() && view.input.size().solid > TINY;
    let is_whole = |node: &Node| {
        if node.named {
            view.keeps_names && node.role == Role::Name
        } else {
            keeps_layout
        }
    };
    let keywords: Vec<_> = view
        .tree
        .ids()
        .filter(|&id| is_whole(&view.tree[id]))
        .map(|id| view.tree[id].range())
        .collect();
    let is_in_keyword = |at: usize| {
        keywords
            .get(keywords.partition_point(|own| own.end <= at))
            .is_some_and(|own| own.start <= at)
    };
    for span in view.plain_files() {
        let units: Vec<_> = match view.grain {
            1 => characters(text, span).collect(),
            grain => runs(characters(text, span), grain).collect(),
        };
        for (at, unit) in units.iter().enumerate() {
            let first = text[unit.start];
            if (keeps_layout && first.is_ascii_whitespace()) || is_in_keyword(unit.start) {
                continue;
            }
            let class = (
                first.is_ascii_whitespace(),
                first.is_ascii_digit(),
                is_word(first),
            );
            moves.push(Move::of(
                Edit::delete(unit.clone()),
                class,
                if is_program { 0.15 } else { 0.55 },
            ));
            // Two at a time keep UTF-16, escapes and CRLF whole.
            let widest = if text.len() <= TINY / 2 {
                6
            } else if is_program || view.effort == Effort::Coarse {
                1
            } else {
                2
            };
            for (more, last) in units[at + 1..]
                .iter()
                .take(widest - 1)
                .take_while(|next| !is_in_keyword(next.start))
                .enumerate()
            {
                moves.push(Move::of(
                    Edit::delete(unit.start..last.end),
                    ("run", more),
                    0.03,
                ));
            }
        }
    }
}
