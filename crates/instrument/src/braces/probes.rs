//! The calls that say that a statement is about to run, and how a condition came out.

use faultloc_core::site::{Condition, Site};
use faultloc_core::{ElementId, ElementKind};
use faultloc_syntax::braces::is_list;
use faultloc_syntax::{Node, Outline, Parts, Source, children, descendants};

use super::{Piece, Purpose, Spelling, fill, lines};
use crate::Table;

pub fn statements(
    source: &Source,
    outline: &Outline,
    first: ElementId,
    spelling: &Spelling,
) -> Vec<Piece> {
    let is_script = source
        .language
        .extensions()
        .iter()
        .any(|it| it.contains("js") || it.contains("ts"));
    let probe = |(element, statement): (ElementId, &faultloc_syntax::outline::Statement)| {
        let (node, hit) = (statement.node, fill(&spelling.hit, element));
        let piece = |node, before: String, after| {
            Some(Piece::around(node, before, after, Purpose::Hit(element)))
        };
        if let Some(signature) = source.language.function(source, node) {
            return match is_list(signature.body.kind()) {
                true => at_start(source, signature.body, &hit, element),
                false => piece(signature.body, format!("({hit}, "), ")"),
            };
        } else if source.text_of(node) == "(true)" {
            // The compiler must still see that this loop never ends.
            return None;
        } else if node.kind() == "parenthesized_expression" {
            return piece(
                node,
                if source.language.name() == "Java" {
                    format!("({} || ", fill(&spelling.hit_as_false, element))
                } else {
                    format!("({hit}, ")
                },
                ")",
            );
        } else if !is_reachable(statement.function.is_some() || is_script, node) {
            return None;
        }
        // `continue` needs its label right before the loop, but C's `goto` must meet the probe.
        let is_outer = |parent: &Node| {
            parent.kind() == "export_statement"
                || (parent.kind() == "labeled_statement"
                    && !source.language.name().starts_with('C'))
        };
        let node =
            std::iter::successors(Some(node), |node| node.parent().filter(is_outer)).last()?;
        match node.parent()?.kind() {
            kind if is_list(kind) => piece(node, format!("{hit}; "), ""),
            _ => piece(node, format!("{{ {hit}; "), " }"),
        }
    };
    (first..)
        .zip(&outline.statements)
        .filter_map(probe)
        .collect()
}

/// Whether a statement can have another before it. After a macro that the grammar misreads, it may be a loop's body.
pub fn is_reachable(runs: bool, node: Node) -> bool {
    let is_arm_with_value = |rule: Node| {
        let switch = rule.parent().and_then(|block| block.parent()?.parent());
        rule.kind() == "switch_rule" && switch.is_none_or(|outer| !is_list(outer.kind()))
    };
    let ends_badly = |before: Node| {
        descendants(before, |_| true)
            .last()
            .is_some_and(|last| last.is_missing())
            || before.is_error()
    };
    let before = std::iter::successors(node.prev_sibling(), Node::prev_sibling)
        .find(|before| before.kind() != "comment");
    runs && !matches!(
        node.kind(),
        "explicit_constructor_invocation" | "field_declaration"
    ) && !node.parent().is_some_and(is_arm_with_value)
        && !before.is_some_and(|before| before.has_error() && ends_badly(before))
}

/// After the brace, and after what must come first: `"use strict"`, or a call of another constructor.
fn at_start(source: &Source, body: Node, hit: &str, element: ElementId) -> Option<Piece> {
    let must_lead = |first: &Node| {
        first.kind() == "explicit_constructor_invocation"
            || source.text_of(*first).starts_with(['"', '\''])
    };
    let anchor = children(body).into_iter().take_while(must_lead).last();
    let (end, before) = (
        anchor.or(body.child(0))?.end_byte(),
        if anchor.is_some() { ";" } else { "" },
    );
    let piece = Piece::around(
        body,
        String::new(),
        &format!("{before} {hit};"),
        Purpose::Hit(element),
    );
    Some(Piece {
        range: end - 1..end,
        ..piece
    })
}

pub fn conditions(
    source: &Source,
    outline: &Outline,
    position: usize,
    element: ElementId,
    spelling: &Spelling,
    table: &mut Table,
) -> Vec<Piece> {
    let Some(parts) = Parts::of(source, outline, position)
        .filter(|parts| parts.statement.kind != ElementKind::Head)
    else {
        return Vec::new();
    };
    // A constant test says that what follows is never reached, and a type test tells the compiler a variable's type.
    let is_telling = |text: &str| matches!(text, "true" | "1") || text.contains("instanceof");
    let watched = parts
        .conditions()
        .into_iter()
        .filter(|found| !is_telling(parts.text(found.node)));
    let piece = |found: faultloc_syntax::parts::Condition| {
        let text = parts
            .text(found.node)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let site = table.add(Site::Condition(Condition {
            element,
            text,
            decides: found.decides,
            atomic: found.atomic,
        }));
        Piece::around(
            found.node,
            fill(&spelling.before_condition, site),
            &spelling.after_condition,
            Purpose::Condition,
        )
    };
    watched.map(piece).collect()
}

pub fn frame(source: &Source, spelling: &Spelling) -> Piece {
    let clause = children(source.root())
        .into_iter()
        .find(|node| node.kind() == "package_clause");
    let start = clause.map_or(
        if source.text.starts_with("#!") {
            source.text.find('\n').map_or(0, |end| end + 1)
        } else {
            0
        },
        |it| it.end_byte(),
    );
    let piece = Piece::around(
        source.root(),
        lines::added(None, &spelling.prologue),
        &spelling.epilogue,
        Purpose::Frame,
    );
    Piece {
        range: start..source.text.len(),
        ..piece
    }
}
