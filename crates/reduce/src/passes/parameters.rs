//! Deleting a parameter of a function or a template, together with its argument in every use.

use super::simplify::simplest_type;
use crate::Edit;
use crate::layout::{cut, cut_items, put};
use crate::moves::{Move, View};
use crate::symbols::Symbol;

const MOST_USES: usize = 100;

pub fn propose(view: &View, moves: &mut Vec<Move>) {
    if view.grain > 8 {
        return;
    }
    for symbol in view
        .symbols
        .symbols
        .iter()
        .filter(|symbol| symbol.mentions.len() + symbol.binders.len() <= MOST_USES)
    {
        for bracket in [b'(', b'<'] {
            let parameters = parameters_of(view, symbol.binders[0], bracket);
            (0..parameters.len().min(16))
                .for_each(|at| propose_one(view, symbol, bracket, &parameters, at, moves));
        }
    }
}

fn propose_one(
    view: &View,
    symbol: &Symbol,
    bracket: u8,
    parameters: &[usize],
    at: usize,
    moves: &mut Vec<Move>,
) {
    let (tree, symbols) = (view.tree, view.symbols);
    let delete = |list: usize, item: usize| {
        if bracket == b'<' && tree.parts(list).count() == 1 {
            let keyword = if tree[list].kind == "template_parameter_list" {
                tree[list].parent()
            } else {
                list
            };
            return cut(view.input, tree[keyword].start()..tree[list].end());
        }
        cut_items(view.input, tree, item, item)
    };
    let mut edits = vec![delete(tree[parameters[at]].parent(), parameters[at])];
    let (mut argument, uses) = (
        None,
        symbol
            .mentions
            .iter()
            .map(|&mention| symbols.mentions[mention].node),
    );
    for list in uses
        .chain(symbol.binders[1..].iter().copied())
        .filter_map(|name| arguments_after(view, name, bracket))
    {
        if let Some(item) = tree.parts(list).nth(at) {
            edits.push(delete(list, item));
            argument = Some(view.text_of(item));
        }
    }
    // The parameter's own uses need something in its place.
    let declares = |other: &&Symbol| {
        other
            .binders
            .iter()
            .any(|id| *id == parameters[at] || tree.below(parameters[at]).contains(id))
    };
    let later = symbols
        .inside(tree[parameters[at]].end()..view.text.len().min(tree[parameters[at]].end() + 4000));
    let own = later
        .iter()
        .map(|mention| &symbols.symbols[mention.symbol])
        .find(declares);
    let Some(own) = own else {
        return moves.push(Move::new(edits, ("unused", bracket), 0.6));
    };
    let simplest = simplest_type(tree[parameters[at]].language)
        .filter(|_| bracket == b'<')
        .unwrap_or("0");
    let neighbour = at
        .checked_sub(1)
        .and_then(|before| tree.parts(parameters[before]).last())
        .map(|id| view.text_of(id));
    for (choice, with) in [argument, Some(simplest.as_bytes()), neighbour]
        .into_iter()
        .enumerate()
    {
        let Some(with) = with else { continue };
        let uses = own
            .mentions
            .iter()
            .map(|&mention| put(view.input, symbols.mentions[mention].range.clone(), with));
        let edits: Vec<Edit> = edits.iter().cloned().chain(uses).collect();
        moves.push(Move::new(
            edits,
            ("used", bracket, choice),
            [0.35, 0.3, 0.15][choice],
        ));
    }
}

/// The parameters, in round or angle brackets, of what a name declares.
pub fn parameters_of(view: &View, binder: usize, bracket: u8) -> Vec<usize> {
    let tree = view.tree;
    let is_outside = |&id: &usize| {
        tree[id].role != crate::tree::Role::Block && !tree[id].kind.contains("parameter")
    };
    let lists = tree
        .ancestors(binder)
        .take(5)
        .take_while(is_outside)
        .flat_map(|id| tree.children(id).take(12));
    let mut lists = lists.filter(|&id| {
        tree[id].field.ends_with("parameters") && view.text_of(id).first() == Some(&bracket)
    });
    lists
        .next()
        .map_or(Vec::new(), |list| tree.parts(list).collect())
}

/// The list, in round or angle brackets, that follows a name.
pub fn arguments_after(view: &View, name: usize, bracket: u8) -> Option<usize> {
    let tree = view.tree;
    let mut following = [name]
        .into_iter()
        .chain(tree.ancestors(name))
        .take(4)
        .filter_map(|id| tree.next(id));
    let list = following.find(|&id| bracket == b'<' || view.text_of(id).first() != Some(&b'<'))?;
    (!tree.is_leaf(list) && view.text_of(list).first() == Some(&bracket)).then_some(list)
}
