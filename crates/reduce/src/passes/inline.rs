//! Deleting a declaration, and putting something else wherever its name was used.

use std::ops::Range;

use super::parameters::{arguments_after, parameters_of};
use super::simplify::{is_type, simplest_type};
use crate::Edit;
use crate::layout::{cut, cut_items, interior, put, trimmed, unwrap};
use crate::moves::{Move, View};
use crate::symbols::{Mention, is_function};
use crate::tree::Role;

/// A name that is used more often than this is left to other passes.
const MOST_USES: usize = 200;

pub fn propose(view: &View, moves: &mut Vec<Move>) {
    let (tree, symbols) = (view.tree, view.symbols);
    for (id, symbol) in symbols
        .symbols
        .iter()
        .enumerate()
        .filter(|(_, symbol)| symbol.mentions.len() <= MOST_USES)
    {
        for &binder in symbol.binders.iter().take(4) {
            let Some(owner) = owner_of(view, binder) else {
                continue;
            };
            let uses: Vec<_> = symbols.outside(id, tree[owner].range()).collect();
            if uses.is_empty() || tree[owner].size() < view.grain {
                continue;
            }
            let mut substitute = |with: &[u8], class, prior| {
                let mut edits = vec![cut_items(view.input, tree, owner, owner)];
                edits.extend(
                    uses.iter()
                        .map(|mention| put(view.input, extent(view, mention), with)),
                );
                moves.push(Move::new(
                    edits,
                    (class, tree[owner].kind, symbol.binders.len() > 1),
                    prior,
                ));
            };
            if let Some(value) = meaning(view, binder) {
                substitute(&view.text[value.clone()], "meaning", 0.6);
                if view.text[value.clone()].contains(&b' ') && !is_type(tree, uses[0].node) {
                    substitute(
                        &[b"(", &view.text[value][..], b")"].concat(),
                        "bracketed",
                        0.15,
                    );
                }
            }
            let names_type = is_type(tree, uses[0].node) || tree[binder].kind == "type_identifier";
            match simplest_type(tree[binder].language).filter(|_| names_type) {
                Some(simplest) => substitute(simplest.as_bytes(), "type", 0.25),
                None => substitute(b"0", "value", 0.12),
            }
            if view.is_small() {
                let alike = |other: &&crate::symbols::Symbol| {
                    let first = other.binders[0];
                    first != symbol.binders[0]
                        && tree[first].kind == tree[binder].kind
                        && !tree.below(owner).contains(&first)
                };
                let mut others: Vec<_> = symbols
                    .symbols
                    .iter()
                    .filter(alike)
                    .map(|other| other.binders[0])
                    .collect();
                others.sort_by_key(|&other| other.abs_diff(binder));
                others
                    .iter()
                    .take(4)
                    .for_each(|&other| substitute(view.text_of(other), "other name", 0.08));
            }
            if let [call] = uses[..] {
                moves.extend(inline_function(view, binder, owner, call));
            }
        }
    }
    moves.extend(view.nodes().filter_map(|id| dissolve(view, id)));
}

/// The smallest item of a block or list that holds a declared name.
pub fn owner_of(view: &View, binder: usize) -> Option<usize> {
    let tree = view.tree;
    let is_item =
        |&id: &usize| tree[tree[id].parent()].role == Role::Block || tree[id].kind == "enumerator";
    let owner = tree
        .ancestors(binder)
        .take(64)
        .find(|id| is_item(id) || tree[*id].kind.contains("parameter"))?;
    is_item(&owner).then_some(owner)
}

/// A use, with its qualifier and its template arguments.
fn extent(view: &View, mention: &Mention) -> Range<usize> {
    let (tree, mut id) = (view.tree, mention.node);
    while tree[id].field == "name"
        && matches!(
            tree[tree[id].parent()].kind,
            "template_type" | "qualified_identifier"
        )
    {
        id = tree[id].parent();
    }
    if tree[tree[id].parent()].kind == "dependent_type" {
        id = tree[id].parent();
    }
    if id == mention.node {
        mention.range.clone()
    } else {
        tree[id].range()
    }
}

/// What a variable, constant, macro or type alias stands for.
fn meaning(view: &View, binder: usize) -> Option<Range<usize>> {
    let tree = view.tree;
    let parent = tree
        .ancestors(binder)
        .find(|&id| !matches!(tree[id].kind, "pointer_declarator" | "expression_list"))?;
    let is_alias = matches!(
        tree[parent].kind,
        "type_definition" | "alias_declaration" | "type_item" | "type_spec"
    );
    let fields: &[_] = if is_alias {
        &["type"]
    } else {
        &["value", "right", "default_value"]
    };
    let value = fields.iter().find_map(|field| tree.field(parent, field))?;
    Some(trimmed(view.text, tree[value].range())).filter(|range| !range.is_empty())
}

/// Puts a function's body in place of its only call, with the arguments in place of the parameters.
fn inline_function(view: &View, binder: usize, owner: usize, call: &Mention) -> Vec<Move> {
    let tree = view.tree;
    let Some(function) = tree
        .ancestors(binder)
        .take(4)
        .find(|&id| is_function(tree[id].kind))
    else {
        return Vec::new();
    };
    let (Some(body), Some(list)) = (
        tree.field(function, "body"),
        arguments_after(view, call.node, b'('),
    ) else {
        return Vec::new();
    };
    let arguments: Vec<_> = tree.parts(list).collect();
    let parameters = parameters_of(view, binder, b'(');
    let with_arguments = |range: Range<usize>| {
        let (mut text, mut done) = (Vec::new(), range.start);
        for mention in view.symbols.inside(range.clone()) {
            let declared = view.symbols.symbols[mention.symbol].binders[0];
            let position = parameters
                .iter()
                .position(|&id| id == declared || tree.below(id).contains(&declared));
            // A method's first parameter may have no argument, so they are matched from the end.
            let at = position.and_then(|at| (at + arguments.len()).checked_sub(parameters.len()));
            if let Some(&argument) = at.and_then(|at| arguments.get(at)) {
                text.extend(
                    [
                        &view.text[done..mention.range.start],
                        view.text_of(argument),
                    ]
                    .concat(),
                );
                done = mention.range.end;
            }
        }
        [&text[..], &view.text[done..range.end]].concat()
    };
    let expression = tree[list].parent();
    let statement = tree
        .ancestors(expression)
        .take(64)
        .find(|&id| tree[id].role == Role::Statement);
    let result = tree
        .parts(body)
        .last()
        .filter(|&id| tree[id].kind == "return_statement")
        .and_then(|id| tree.parts(id).next());
    let places = [
        result.map(|id| (expression, tree[id].range())),
        statement.map(|id| (id, interior(view.text, tree, body))),
    ];
    let propose = |(place, code): (usize, Range<usize>)| {
        let edits = vec![
            cut_items(view.input, tree, owner, owner),
            put(view.input, tree[place].range(), &with_arguments(code)),
        ];
        Move::new(edits, ("function", place == expression), 0.35).keeping(call.range.clone())
    };
    places.into_iter().flatten().map(propose).collect()
}

/// Moves the members of a namespace, module or class out of it, and drops its name from before theirs.
fn dissolve(view: &View, id: usize) -> Option<Move> {
    let tree = view.tree;
    let is_scope = matches!(
        tree[id].kind,
        "namespace_definition" | "mod_item" | "struct_specifier" | "class_specifier"
    );
    if !is_scope || view.text.len() > 20_000 {
        return None;
    }
    let (name, inside) = (
        view.text_of(tree.field(id, "name")?),
        interior(view.text, tree, tree.field(id, "body")?),
    );
    let is_qualifier = |&other: &usize| {
        matches!(tree[other].field, "scope" | "path") && view.text_of(other) == name
    };
    let mut edits = unwrap(
        view.input,
        tree[id].range(),
        Some(inside.clone()).filter(|inside| !inside.is_empty())?,
    );
    let qualifiers = tree
        .ids()
        .filter(is_qualifier)
        .filter_map(|other| Some(tree[other].start()..tree[tree.next(other)?].end()));
    edits.extend(qualifiers.map(|range| -> Edit { cut(view.input, range) }));
    Some(Move::new(edits, ("dissolve", tree[id].kind), 0.4).keeping(inside))
}
