//! The catalogue of passes. Each proposes moves, and none runs the test.

mod chunks;
mod hoist;
mod inline;
mod names;
mod parameters;
mod simplify;
mod subtrees;
mod text;

use crate::moves::{Move, View};

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    propose: fn(&View, &mut Vec<Move>),
    /// What its gains count for. Those of a pass that opens the way for no other count for less.
    urgency: f64,
}

/// The pass that is a search of its own.
pub(crate) const UNUSED: &str = "unused";
/// Without this pass, no other cuts into a name either.
pub const RENAME: &str = "rename";

const fn pass(
    name: &'static str,
    summary: &'static str,
    propose: fn(&View, &mut Vec<Move>),
) -> Pass {
    Pass {
        name,
        summary,
        propose,
        urgency: 1.0,
    }
}

pub static ALL: &[Pass] = &[
    pass(
        "chunks",
        "Delete runs of bracketed items from an input too large to parse",
        chunks::propose,
    ),
    pass(
        UNUSED,
        "Delete all declarations that nothing live refers to",
        |_, _| {},
    ),
    pass(
        "subtrees",
        "Delete files, statements, list items and optional parts",
        subtrees::propose,
    ),
    pass(
        "hoist",
        "Replace a node by one of its descendants",
        hoist::propose,
    ),
    pass(
        "simplify",
        "Replace expressions, types, literals and bodies by the simplest",
        simplify::propose,
    ),
    pass(
        "inline",
        "Replace the uses of a name by what it stands for",
        inline::propose,
    ),
    pass(
        "parameters",
        "Delete a parameter with its arguments",
        parameters::propose,
    ),
    pass(
        "uses",
        "Delete a declaration with the code that uses it",
        names::delete_with_uses,
    ),
    pass(
        "brackets",
        "Delete and unwrap what is in brackets, whatever the grammar says",
        text::brackets,
    ),
    pass("lines", "Delete lines and indented blocks", text::lines),
    pass(
        "tokens",
        "Delete runs of tokens, and every copy of a token",
        text::tokens,
    ),
    Pass {
        urgency: 0.15,
        ..pass(RENAME, "Shorten names", names::rename)
    },
    pass(
        "spaces",
        "Delete blank lines and idle white space",
        text::spaces,
    ),
    Pass {
        urgency: 0.5,
        ..pass("bytes", "Delete characters or bytes", text::bytes)
    },
];

/// Each move, with its pass's urgency.
pub(crate) fn propose(view: &View, without: &[&str]) -> Vec<(Move, f64)> {
    let (mut all, mut moves) = (Vec::new(), Vec::new());
    for pass in ALL.iter().filter(|pass| !without.contains(&pass.name)) {
        (pass.propose)(view, &mut moves);
        all.extend(moves.drain(..).map(|one| {
            (
                Move {
                    pass: pass.name,
                    ..one
                },
                pass.urgency,
            )
        }));
    }
    all
}
