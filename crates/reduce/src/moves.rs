//! What a pass sees, and what it proposes.

use std::hash::Hash;
use std::ops::Range;

use crate::symbols::Symbols;
use crate::tree::Tree;
use crate::{Edit, Input};

/// An input of at most this many bytes can afford moves that seldom work.
pub const SMALL: usize = 2000;
/// Only nodes this near the root get moves of their own. Deeper ones come up as those above them are hoisted away.
const DEEPEST: usize = 200;

/// An input and what is known about it.
pub struct View<'a> {
    pub input: &'a Input,
    pub text: &'a [u8],
    pub tree: &'a Tree,
    pub symbols: &'a Symbols,
    /// Moves of fewer bytes are not worth proposing yet.
    pub grain: usize,
    pub effort: Effort,
    pub keeps_names: bool,
}

/// How hard the search is trying. It tries harder each time that it runs out of moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Coarse,
    Fine,
    /// Moves may break the syntax.
    Last,
}

impl View<'_> {
    pub fn is_small(&self) -> bool {
        self.text.len() <= SMALL
    }

    pub fn text_of(&self, id: usize) -> &[u8] {
        &self.text[self.tree[id].range()]
    }

    /// The nodes that are worth a move.
    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.tree
            .ids()
            .filter(|&id| self.tree[id].size() >= self.grain && self.tree[id].depth() <= DEEPEST)
    }

    /// The files to which moves that ignore the grammar apply at this effort.
    pub fn plain_files(&self) -> impl Iterator<Item = Range<usize>> {
        let is_plain =
            |name| self.effort > Effort::Coarse || faultloc_syntax::languages::of(name).is_none();
        self.input
            .spans()
            .filter(move |(name, span)| !span.is_empty() && is_plain(name))
            .map(|(_, span)| span)
    }
}

/// Edits that are tried together.
pub struct Move {
    /// The first is what the move is about, and the others follow from it.
    pub edits: Vec<Edit>,
    pub pass: &'static str,
    /// Moves of one class are expected to fare alike.
    pub class: u64,
    /// The chance of success before anything is learned about the class.
    pub prior: f32,
    /// Scales the class's chance for this move alone.
    pub fit: f32,
    /// The text that it means to keep. Once that is gone, so is the move.
    pub keeps: Option<Range<usize>>,
    pub order: Order,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// It deletes one whole thing, and the moves inside wait until it has failed.
    Gate,
    /// It waits for the gate around it.
    Gated,
    Free,
}

impl Move {
    pub fn new(edits: Vec<Edit>, class: impl Hash, prior: f32) -> Self {
        Self {
            edits,
            pass: "",
            class: crate::hash(class),
            prior,
            fit: 1.0,
            keeps: None,
            order: Order::Gated,
        }
    }

    pub fn of(edit: Edit, class: impl Hash, prior: f32) -> Self {
        Self::new(vec![edit], class, prior)
    }

    pub fn gate(self) -> Self {
        Self {
            order: Order::Gate,
            ..self
        }
    }

    pub fn free(self) -> Self {
        Self {
            order: Order::Free,
            ..self
        }
    }

    pub fn keeping(self, range: Range<usize>) -> Self {
        Self {
            keeps: Some(range),
            ..self
        }
    }

    pub fn fitting(self, fit: f32) -> Self {
        Self { fit, ..self }
    }
}
