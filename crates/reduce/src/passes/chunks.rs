//! Runs of whole items in an input that is too large for a tree, found in one scan.

use crate::Edit;
use crate::moves::{Move, View};
use crate::tokens::tokens;

/// Brackets nested deeper than this are only counted.
const DEEPEST: usize = 64;

pub fn propose(view: &View, moves: &mut Vec<Move>) {
    if !view.tree.ids().is_empty() {
        return;
    }
    let text = view.text;
    for (name, span) in view.input.spans().filter(|(_, span)| !span.is_empty()) {
        moves.push(Move::of(Edit::delete(span.clone()), "file", 0.7).gate());
        let has_tags =
            faultloc_syntax::languages::of(name).is_some_and(|language| language.name() == "XML");
        // At each depth, where the current run and the current item began.
        let (mut starts, mut depth) = ([(span.start, span.start); DEEPEST + 1], 0);
        let mut tag_opens = false;
        for token in tokens(text, span.clone(), !has_tags) {
            let (mark, next) = (text[token.start], text.get(token.end).copied());
            let (mut opens, mut closes, mut ends) = (false, false, false);
            match (has_tags, mark) {
                (true, b'<') => {
                    (tag_opens, closes) = (
                        !matches!(next, Some(b'/' | b'?' | b'!')),
                        next == Some(b'/'),
                    )
                }
                (true, b'>') if std::mem::take(&mut tag_opens) && text[token.start - 1] != b'/' => {
                    opens = true
                }
                (true, b'>') | (false, b',' | b';') => ends = true,
                (false, b'(' | b'[' | b'{') => opens = true,
                (false, b')' | b']' | b'}') => closes = true,
                _ => {}
            }
            let mut emit = |range: std::ops::Range<usize>, takes_comma, depth: usize| {
                moves.push(
                    Move::of(
                        Edit {
                            takes_comma,
                            ..Edit::delete(range)
                        },
                        ("run", depth),
                        0.9,
                    )
                    .gate(),
                );
            };
            if closes && depth > 0 {
                if let Some(&(run, _)) = starts
                    .get(depth)
                    .filter(|(run, _)| token.start - run >= view.grain)
                {
                    emit(run..token.start, true, depth);
                }
                depth -= 1;
            }
            if opens {
                depth += 1;
                starts
                    .get_mut(depth)
                    .into_iter()
                    .for_each(|start| *start = (token.end, token.end));
            } else if let Some((run, item)) = starts.get_mut(depth)
                && (ends || (!has_tags && depth == 0 && matches!(next, Some(b'\n' | b'\r'))))
            {
                if token.end - *run >= view.grain {
                    // A large item goes alone, since what is needed is likelier to be in it.
                    let split = if token.end - *item >= view.grain {
                        *item
                    } else {
                        *run
                    };
                    [*run..split, split..token.end]
                        .into_iter()
                        .for_each(|range| emit(range, false, depth));
                    *run = token.end;
                }
                *item = token.end;
            }
        }
    }
}
