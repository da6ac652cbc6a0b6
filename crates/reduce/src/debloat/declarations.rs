//! Functions, globals, types and variables that nothing needs.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Cut;
use crate::Edit;
use crate::layout::{cut, cut_items};
use crate::moves::View;
use crate::prune::Graph;
use crate::symbols::{Declaration, is_function};
use crate::tokens::{lines, tokens};
use crate::tree::Role;

/// Those that `main`, and the code outside any declaration, can't reach.
pub fn unused(view: &View, aggressive: bool) -> Vec<Cut> {
    let (tree, symbols) = (view.tree, view.symbols);
    let macros = tree.ids().filter(|&id| tree[id].kind == "preproc_arg");
    let in_macros = FxHashSet::from_iter(
        macros
            .flat_map(|id| tokens(view.text, tree[id].range(), true))
            .map(|word| &view.text[word]),
    );
    let is_root = |&id: &usize| {
        let (declaration, node) = (&symbols.declarations[id], symbols.declarations[id].node);
        let mut names = declaration
            .symbols
            .iter()
            .map(|&symbol| view.text_of(symbols.symbols[symbol].binders[0]));
        // A macro uses the variables of whatever function it is expanded in.
        let is_named = names.any(|name| {
            name == b"main" || (declaration.parent.is_some() && in_macros.contains(name))
        });
        // Outside C, a member may be called without being named, as overrides and operators are.
        let may_be_called = declaration.parent.is_some() && tree[node].language != "C";
        is_named
            || (!aggressive
                && (may_be_called || (!is_function(tree[node].kind) && !is_pure(view, node))))
    };
    let (graph, count) = (Graph::new(view), symbols.declarations.len());
    let live = graph.live(
        &Vec::from_iter((0..count).filter(is_root)),
        &[],
        &vec![true; count],
    );
    let dead = graph
        .outermost_dead(&live)
        .map(|id| symbols.declarations[id].node);
    dead.filter(|&node| is_whole(view, node))
        .map(|node| deletion(view, node))
        .collect()
}

/// Macros that only an `#undef` names, and types that only their members' names seem to use.
pub fn unnamed(view: &View) -> Vec<Cut> {
    let (tree, symbols) = (view.tree, view.symbols);
    let undefines = |node: &usize| {
        tree[*node].kind == "preproc_call" && view.text_of(node + 1).ends_with(b"undef")
    };
    let of_declaration = |declaration: &Declaration| {
        let node = declaration.node;
        let is_type = tree[node].kind == "type_definition"
            && !tree.below(node).any(|it| tree[it].kind == "enumerator");
        if !is_type && !matches!(tree[node].kind, "preproc_def" | "preproc_function_def") {
            return None;
        }
        let uses = declaration
            .symbols
            .iter()
            .flat_map(|&symbol| symbols.outside(symbol, tree[node].range()));
        let undefs = uses.map(|mention| Some(tree[mention.node].parent()).filter(undefines));
        let nodes = undefs
            .chain([Some(node).filter(|&node| is_whole(view, node))])
            .collect::<Option<Vec<_>>>()?;
        Some(Cut::of(
            nodes
                .into_iter()
                .flat_map(|node| deletion(view, node).edits)
                .collect(),
        ))
    };
    symbols
        .declarations
        .iter()
        .filter_map(of_declaration)
        .collect()
}

/// Where a macro misleads C's grammar, a node may be only a part of a declaration.
fn is_whole(view: &View, id: usize) -> bool {
    let before = (0..id)
        .rev()
        .find(|&other| view.tree.is_leaf(other) && view.tree[other].role != Role::Comment);
    let ends = |id: usize| {
        let is_directive = [id]
            .into_iter()
            .chain(view.tree.ancestors(id).take(2))
            .any(|it| view.tree[it].kind.starts_with("preproc"));
        is_directive || matches!(view.text_of(id).last(), Some(b';' | b'{' | b'}' | b':'))
    };
    view.tree[id].language != "C" || (ends(id) && before.is_none_or(ends))
}

/// For each variable that is only ever written, its assignments.
pub fn dead_stores(view: &View) -> Vec<Cut> {
    let (tree, symbols) = (view.tree, view.symbols);
    let store = |&mention: &usize| {
        let name = symbols.mentions[mention].node;
        let (assignment, statement) = (tree[name].parent(), tree[tree[name].parent()].parent());
        let is_plain =
            tree[name].field == "left" && tree[assignment].kind == "assignment_expression";
        let stands_alone = tree[statement].kind == "expression_statement"
            && tree[tree[statement].parent()].role == Role::Block;
        (is_plain && stands_alone && is_pure(view, tree.field(assignment, "right")?))
            .then(|| deletion(view, statement).edits)
    };
    let written = symbols
        .symbols
        .iter()
        .filter(|symbol| !symbol.mentions.is_empty());
    written
        .filter_map(|symbol| {
            Some(Cut::of(
                symbol
                    .mentions
                    .iter()
                    .map(store)
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            ))
        })
        .collect()
}

/// Whether a node calls and changes nothing.
pub fn is_pure(view: &View, id: usize) -> bool {
    let acts = |kind: &str| {
        [
            "call",
            "invocation",
            "update_",
            "assignment_",
            "new_",
            "creation",
        ]
        .iter()
        .any(|it| kind.contains(it))
    };
    !(id..view.tree.below(id).end).any(|inner| acts(view.tree[inner].kind))
}

/// Deletes an item with its comments, and leaves no more empty lines than there were on one side of it.
pub fn deletion(view: &View, id: usize) -> Cut {
    let (text, plain) = (view.text, cut_items(view.input, view.tree, id, id));
    let own = with_comments(view, id);
    if plain.takes_comma || !plain.with.is_empty() {
        return Cut::of(vec![plain]);
    }
    let whole = cut(
        view.input,
        own.start..own.end.max(crate::layout::trimmed(text, plain.range).end),
    );
    let (mut range, file) = (whole.range.clone(), view.input.file_around(own.start));
    if text[..range.start].ends_with(b"\n\n") || text[..range.start].ends_with(b"\n\r\n") {
        let blank = lines(text, range.end.min(file.end)..file.end)
            .take_while(|line| text[line.clone()].trim_ascii().is_empty());
        range.end = blank.last().map_or(range.end, |line| line.end);
    }
    Cut::of(vec![Edit { range, ..whole }])
}

/// A node with the comments on the lines just above it, and the one that ends its last line.
pub fn with_comments(view: &View, id: usize) -> Range<usize> {
    let (tree, text) = (view.tree, view.text);
    let breaks = |gap: Range<usize>| text[gap].iter().filter(|&&byte| byte == b'\n').count();
    let is_comment = |other: usize| {
        tree[other].role == Role::Comment && tree[other].parent() == tree[id].parent()
    };
    let (mut range, mut above) = (tree[id].range(), id - 1);
    // The comment that opens a file is about the file, and often its licence.
    while is_comment(above)
        && tree[above - 1].kind != "file"
        && breaks(tree[above].end()..range.start) <= 1
    {
        let line = &text[text[..tree[above].start()]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .unwrap_or(0)..tree[above].start()];
        if !line.trim_ascii().is_empty() {
            break;
        }
        (range.start, above) = (tree[above].start(), above - 1);
    }
    let after = tree.below(id).end;
    if after < tree.ids().end
        && is_comment(after)
        && breaks(range.end - 1..tree[after].start()) == 0
    {
        range.end = tree[after].end();
    }
    range
}
