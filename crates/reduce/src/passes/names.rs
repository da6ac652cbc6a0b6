//! Moves that follow a name through the whole input.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::inline::owner_of;
use crate::Edit;
use crate::layout::cut_items;
use crate::moves::{Effort, Move, View};
use crate::tokens::{is_word, tokens};
use crate::tree::Role;

/// Renaming waits until the input is this small, since most names go altogether before then.
const LARGEST_RENAMED: usize = 20_000;

pub fn delete_with_uses(view: &View, moves: &mut Vec<Move>) {
    let (tree, symbols) = (view.tree, view.symbols);
    let is_statement = |&id: &usize| tree[tree[id].parent()].role == Role::Block;
    let is_listed = |&id: &usize| {
        is_statement(&id)
            || tree
                .next(id)
                .is_some_and(|next| matches!(tree[next].kind, "," | ")"))
    };
    for symbol in symbols
        .symbols
        .iter()
        .filter(|symbol| symbol.mentions.len() + symbol.binders.len() <= 100)
    {
        let owners: Vec<_> = symbol
            .binders
            .iter()
            .filter_map(|&binder| owner_of(view, binder))
            .collect();
        if owners
            .iter()
            .map(|&owner| tree[owner].size())
            .sum::<usize>()
            < view.grain
        {
            continue;
        }
        for (class, holds) in [
            ("statements", &is_statement as &dyn Fn(&usize) -> bool),
            ("items", &is_listed),
        ] {
            let uses = symbol
                .mentions
                .iter()
                .map(|&mention| symbols.mentions[mention].node);
            let mut holders: Vec<_> = uses
                .filter_map(|id| {
                    [id].into_iter()
                        .chain(tree.ancestors(id))
                        .take(64)
                        .find(holds)
                })
                .collect();
            holders.extend(&owners);
            holders.sort_unstable();
            holders.dedup_by(|inner, outer| inner == outer || tree.below(*outer).contains(inner));
            if holders.len() > 1 {
                let edits = holders
                    .iter()
                    .map(|&id| cut_items(view.input, tree, id, id))
                    .collect();
                moves.push(
                    Move::new(edits, (class, tree[owners[0]].kind), 0.15)
                        .fitting(2.0 / holders.len() as f32),
                );
            }
        }
    }
}

pub fn rename(view: &View, moves: &mut Vec<Move>) {
    let (tree, text) = (view.tree, view.text);
    if text.len() > LARGEST_RENAMED && view.effort == Effort::Coarse {
        return;
    }
    let mut words: BTreeMap<&[u8], Vec<Range<usize>>> = BTreeMap::new();
    for (_, span) in view.input.spans() {
        for word in tokens(text, span, false)
            .filter(|word| is_word(text[word.start]) && !text[word.start].is_ascii_digit())
        {
            words.entry(&text[word.clone()]).or_default().push(word);
        }
    }
    let declared: FxHashSet<_> = view
        .symbols
        .symbols
        .iter()
        .map(|symbol| view.text_of(symbol.binders[0]))
        .collect();
    let is_keyword = |&id: &usize| !tree[id].named || tree[id].kind == "primitive_type";
    let keywords: FxHashSet<_> = tree
        .ids()
        .filter(is_keyword)
        .map(|id| view.text_of(id))
        .collect();
    let mut longest: Vec<_> = words
        .iter()
        .filter(|(word, _)| word.len() > 1 && !keywords.contains(**word))
        .collect();
    longest.sort_by_key(|(word, places)| {
        (
            !declared.contains(**word),
            std::cmp::Reverse(places.len()),
            places[0].start,
        )
    });
    // Some languages give a name's first letter a meaning, so its case is kept.
    let mut fresh =
        [b'a', b'A'].map(|first| short_names(first).filter(|name| !words.contains_key(&name[..])));
    for (word, places) in longest.into_iter().take(2000) {
        let name = fresh[usize::from(word[0].is_ascii_uppercase())]
            .next()
            .expect("there is no end of names");
        let edits = places
            .iter()
            .map(|place| Edit::replace(place.clone(), name.clone()))
            .collect();
        let is_declared = declared.contains(*word);
        moves.push(Move::new(edits, is_declared, if is_declared { 0.85 } else { 0.3 }).free());
    }
}

/// The letters, and then each letter with a number, which no language has as a keyword.
fn short_names(first: u8) -> impl Iterator<Item = Vec<u8>> {
    (0usize..).map(move |at| {
        let number = (at / 26)
            .checked_sub(1)
            .map_or(String::new(), |number| number.to_string());
        [&[first + (at % 26) as u8], number.as_bytes()].concat()
    })
}
