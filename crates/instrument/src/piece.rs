//! One addition to a file, which can be withdrawn by itself.

use std::ops::Range;

use faultloc_core::ElementId;
use faultloc_core::mutant::{Mutant, Operator};

use crate::splice::Side;

/// Text around a range of the program's text.
pub struct Piece {
    pub purpose: Purpose,
    pub range: Range<usize>,
    pub before: String,
    pub after: String,
    pub is_withdrawn: bool,
}

pub enum Purpose {
    /// Reports that a statement is about to run.
    Probe(ElementId),
    /// Reports a condition, a value, a step or a turn of a loop.
    Watch,
    Switch(Switch),
    /// What the file's other pieces need: the prologue, or a line directive made harmless.
    /// It goes only together with all of them.
    Setup,
}

/// Chooses at run time between the original code and its mutants.
///
/// On `side` the added text is `lead`, then the alternatives, and then the piece's own text.
pub struct Switch {
    pub side: Side,
    pub lead: String,
    pub alternatives: Vec<Alternative>,
    /// The mutants run in place of the original code, and not before it.
    pub replaces: bool,
}

/// One mutant in a switch.
pub struct Alternative {
    /// Its position in the plan.
    pub mutant: usize,
    pub code: Vec<u8>,
    /// Where its edit begins.
    pub start: usize,
    pub sort: MutantSort,
    pub reach: Reach,
    pub standing: Standing,
}

/// Whether a mutant is still in its switch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Live,
    /// An error was blamed on it, in the build with this number.
    Rejected {
        build: usize,
    },
    /// It is only like others that were rejected, so it may well compile.
    SetAside,
}

/// What a mutant does, wherever it is. Mutants of one sort tend to be rejected for one reason.
#[derive(Clone, PartialEq, Eq)]
pub struct MutantSort {
    pub operator: Operator,
    pub new_text: String,
}

impl MutantSort {
    pub fn of(mutant: &Mutant) -> Self {
        Self {
            operator: mutant.operator,
            new_text: mutant.edit.text.clone(),
        }
    }
}

/// Where the compiler may complain of a mutant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// In the mutant's own code.
    Local,
    /// Also in earlier code of its function: it adds a `continue`, which meets what Rust has moved.
    Earlier,
    /// Anywhere in its function: it goes on where the original leaves, or skips an assignment.
    Function,
}

impl Piece {
    pub fn new(
        purpose: Purpose,
        range: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        Self {
            purpose,
            range,
            before: before.into(),
            after: after.into(),
            is_withdrawn: false,
        }
    }

    /// Text right after the token that ends at a byte, and so before all that is put before the next.
    pub fn after_token(purpose: Purpose, end: usize, text: impl Into<String>) -> Self {
        Self::new(purpose, end.saturating_sub(1)..end, "", text)
    }

    pub fn switch(&self) -> Option<&Switch> {
        match &self.purpose {
            Purpose::Switch(switch) => Some(switch),
            _ => None,
        }
    }

    pub fn is_probe(&self) -> bool {
        matches!(self.purpose, Purpose::Probe(_))
    }

    /// Whether only the deep pass needs it.
    pub fn is_deep(&self) -> bool {
        matches!(self.purpose, Purpose::Watch | Purpose::Switch(_))
    }

    /// Whether it is still to be written. A switch with no mutant left is not.
    pub fn is_live(&self) -> bool {
        let has_mutant = |switch: &Switch| switch.live_alternatives().next().is_some();
        !self.is_withdrawn && self.switch().is_none_or(has_mutant)
    }

    /// Whether the original code ends up inside its brackets, and so may come to mean something else.
    pub fn encloses(&self) -> bool {
        match self.switch() {
            Some(switch) => switch.replaces,
            None => !self.before.is_empty() && !self.after.is_empty(),
        }
    }
}

impl Switch {
    /// Those that are still in it, each with its position.
    pub fn live_alternatives(&self) -> impl Iterator<Item = (usize, &Alternative)> {
        self.alternatives
            .iter()
            .enumerate()
            .filter(|(_, alternative)| alternative.standing == Standing::Live)
    }
}
