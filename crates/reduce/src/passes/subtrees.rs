//! Deleting nodes: the items of blocks and lists, and the parts that a construct can do without.

use crate::Edit;
use crate::layout::{cut, cut_items};
use crate::moves::{Move, View};
use crate::tokens::{is_word, tokens};
use crate::tree::{Role, Tree};

/// Fields without which a construct is seldom whole.
const ESSENTIAL: [&str; 13] = [
    "type",
    "declarator",
    "name",
    "function",
    "left",
    "right",
    "body",
    "condition",
    "argument",
    "object",
    "key",
    "parameters",
    "consequence",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Use {
    #[default]
    Unused,
    /// What it declares is mentioned elsewhere, and declared elsewhere too.
    Shared,
    Needed,
}

pub fn propose(view: &View, moves: &mut Vec<Move>) {
    let uses = uses(view);
    for parent in [0]
        .into_iter()
        .chain(view.nodes())
        .filter(|&id| !view.tree.is_leaf(id))
    {
        propose_within(view, parent, &|id| uses[id], moves);
    }
}

/// The same for a tree about whose names nothing is known.
pub fn propose_blindly(view: &View, moves: &mut Vec<Move>) {
    view.nodes()
        .for_each(|parent| propose_within(view, parent, &|_| Use::Unused, moves));
}

fn propose_within(
    view: &View,
    parent: usize,
    use_of: &dyn Fn(usize) -> Use,
    moves: &mut Vec<Move>,
) {
    let tree = view.tree;
    let children: Vec<_> = tree
        .children(parent)
        .filter(|&id| tree[id].size() > 0)
        .collect();
    let mut run: Option<usize> = None;
    for (at, &id) in children.iter().enumerate() {
        let (node, before, after) = (
            &tree[id],
            at.checked_sub(1).map(|at| children[at]),
            children.get(at + 1).copied(),
        );
        if node.role == Role::Comment {
            moves.push(Move::of(cut(view.input, node.range()), "comment", 0.9).free());
        } else if is_item(view, id, before, after) {
            let first = run
                .take()
                .filter(|_| node.size() < view.grain)
                .unwrap_or(id);
            if node.end() - tree[first].start() < view.grain {
                run = Some(first);
            } else if first != id {
                moves.push(
                    Move::of(
                        cut_items(view.input, tree, first, id),
                        ("run", tree[parent].kind),
                        0.6,
                    )
                    .gate(),
                );
            } else if !view.text_of(id).trim_ascii().is_empty() {
                let usual =
                    if tree[parent].role == Role::Block || is_data(node.language) || parent == 0 {
                        0.7
                    } else {
                        0.25
                    };
                let prior = [usual, 0.6 * usual, 0.03][use_of(id) as usize];
                let class = (tree[parent].kind, node.kind, use_of(id), label(view, id));
                moves.push(Move::of(cut_items(view.input, tree, id, id), class, prior).gate());
            }
        } else if node.size() >= view.grain && node.size() < tree[parent].size() {
            optional(view, id, before, after, use_of(id), moves);
        }
    }
}

fn is_data(language: &str) -> bool {
    matches!(language, "JSON" | "YAML" | "TOML" | "XML" | "HTML" | "CSS")
}

fn is_item(view: &View, id: usize, before: Option<usize>, after: Option<usize>) -> bool {
    let (tree, node) = (view.tree, &view.tree[id]);
    let kind = |other: Option<usize>| other.map_or("", |other| tree[other].kind);
    let is_head =
        matches!(node.kind, "start_tag" | "end_tag") || matches!(node.field, "name" | "condition");
    let in_block = tree[node.parent()].role == Role::Block && !is_head;
    let is_listed = [kind(before), kind(after)]
        .iter()
        .any(|&other| other == "," || (other == node.kind && node.field.is_empty()));
    let is_alone = matches!(
        (kind(before), kind(after)),
        ("(", ")") | ("[", "]") | ("{", "}") | ("<", ">")
    ) && !tree[node.parent()].kind.starts_with("parenthesized")
        && tree[node.parent()].kind != "condition_clause";
    let is_attribute = matches!(node.kind, "Attribute" | "decorator")
        || (node.kind, node.language) == ("attribute", "HTML");
    node.named && (node.parent() == 0 || in_block || is_listed || is_alone || is_attribute)
}

/// In markup, elements of one name fare alike.
fn label<'a>(view: &View<'a>, id: usize) -> &'a [u8] {
    let mut words = tokens(view.text, view.tree[id].range(), false)
        .filter(|token| is_word(view.text[token.start]));
    if view.tree[id].kind == "element" {
        words.next().map_or(&[], |word| &view.text[word])
    } else {
        &[]
    }
}

/// A part may go alone, as `static` does, or with the mark that brings it in, as in `= 1` and `-> T`.
fn optional(
    view: &View,
    id: usize,
    before: Option<usize>,
    after: Option<usize>,
    used: Use,
    moves: &mut Vec<Move>,
) {
    let (tree, node): (&Tree, _) = (view.tree, &view.tree[id]);
    let is_essential = ESSENTIAL.contains(&node.field);
    let is_keyword = !node.named && is_word(view.text[node.start()]);
    if !(node.named || is_keyword) || ((is_essential || is_keyword) && !view.is_small()) {
        return;
    }
    let is_modifier = [
        "qualifier",
        "specifier",
        "modifier",
        "modifiers",
        "clause",
        "annotation",
        "noexcept",
    ]
    .iter()
    .any(|ending| node.kind.ends_with(ending));
    let prior = match () {
        () if used == Use::Needed => 0.02,
        () if is_essential => 0.06,
        () if is_modifier => 0.55,
        () => 0.2,
    };
    let class = (tree[node.parent()].kind, node.field, node.kind, used);
    moves.push(Move::of(
        cut(view.input, node.range()),
        (class, "alone"),
        prior,
    ));
    let is_link = |&mark: &usize| {
        !tree[mark].named && !b"()[]{}<;\"'".contains(&view.text[tree[mark].start()])
    };
    if let Some(mark) = before.filter(is_link).filter(|_| node.named) {
        let start = view.text[..tree[mark].start()]
            .trim_ascii_end()
            .len()
            .max(tree[node.parent()].start());
        moves.push(Move::of(
            Edit::delete(start..node.end()),
            (class, "after a mark"),
            prior,
        ));
    }
    if let Some(mark) = after
        .filter(is_link)
        .filter(|_| node.named && view.is_small())
    {
        moves.push(Move::of(
            cut(view.input, node.start()..tree[mark].end()),
            (class, "before a mark"),
            prior / 2.0,
        ));
    }
}

/// For each node, whether something outside it mentions what it declares.
fn uses(view: &View) -> Vec<Use> {
    let (tree, symbols) = (view.tree, view.symbols);
    let mut uses = vec![Use::Unused; tree.ids().end];
    for symbol in &symbols.symbols {
        let (Some(&first), Some(&last)) = (symbol.mentions.first(), symbol.mentions.last()) else {
            continue;
        };
        let (first, last) = (
            symbols.mentions[first].range.start,
            symbols.mentions[last].range.end,
        );
        let level = if symbol.binders.len() > 1 {
            Use::Shared
        } else {
            Use::Needed
        };
        for &binder in &symbol.binders {
            for id in [binder].into_iter().chain(tree.ancestors(binder)).take(64) {
                if first < tree[id].start() || last > tree[id].end() {
                    uses[id] = uses[id].max(level);
                }
                if tree[tree[id].parent()].role == Role::Block {
                    break;
                }
            }
        }
    }
    uses
}
