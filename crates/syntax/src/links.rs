//! The parent and siblings of each node of a tree.
//!
//! tree-sitter finds those by walking down from the root, so asking for every statement's parent
//! takes quadratic time in deeply nested code. Here each answer takes constant time.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Tree};

use crate::Language;

self_cell::self_cell!(
    /// A tree together with its links.
    pub struct LinkedTree {
        owner: Arc<Tree>,
        #[covariant]
        dependent: Links,
    }
);

#[derive(Default)]
pub struct Links<'t> {
    /// In source order.
    entries: Vec<Entry<'t>>,
    /// Each node's position in `entries`, by its id.
    positions: FxHashMap<usize, u32>,
    /// Where each comment starts, by where its last visible character ends.
    comments: FxHashMap<usize, usize>,
}

/// A node, and its relatives as positions among the entries.
pub struct Entry<'t> {
    node: Node<'t>,
    pub parent: Option<u32>,
    pub previous: Option<u32>,
    pub next: Option<u32>,
    /// The nearest ancestor that [`Language::is_enclosure`] accepts.
    pub enclosure: Option<u32>,
}

/// A node whose children are being visited.
#[derive(Clone, Copy, Default)]
struct Level {
    parent: Option<u32>,
    enclosure: Option<u32>,
    last_child: Option<u32>,
}

impl<'t> Links<'t> {
    pub fn new(tree: &'t Tree, language: &dyn Language, text: &str) -> Self {
        let mut links = Self::default();
        let count = tree.root_node().descendant_count();
        links.entries.reserve(count);
        links.positions.reserve(count);
        let mut cursor = tree.walk();
        let mut level = Level::default();
        let mut outer_levels = Vec::new();
        loop {
            let node = cursor.node();
            let position = links.add(node, level, text);
            level.last_child = Some(position);
            if cursor.goto_first_child() {
                outer_levels.push(level);
                level.parent = Some(position);
                level.last_child = None;
                if language.is_enclosure(node) {
                    level.enclosure = Some(position);
                }
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(outer) = outer_levels.pop() else {
                    return links;
                };
                cursor.goto_parent();
                level = outer;
            }
        }
    }

    fn add(&mut self, node: Node<'t>, level: Level, text: &str) -> u32 {
        let position = self.entries.len() as u32;
        if let Some(previous) = level.last_child {
            self.entries[previous as usize].next = Some(position);
        }
        if node.is_extra() && !node.is_error() {
            let comment = text.get(node.byte_range()).unwrap_or_default();
            let end = node.start_byte() + comment.trim_end().len();
            if end > node.start_byte() {
                self.comments.insert(end, node.start_byte());
            }
        }
        self.positions.insert(node.id(), position);
        self.entries.push(Entry {
            node,
            parent: level.parent,
            previous: level.last_child,
            next: None,
            enclosure: level.enclosure,
        });
        position
    }

    /// The relative of a node that `link` picks.
    pub fn follow(&self, node: Node, link: fn(&Entry) -> Option<u32>) -> Option<Node<'t>> {
        let entry = &self.entries[*self.positions.get(&node.id())? as usize];
        Some(self.entries[link(entry)? as usize].node)
    }

    pub fn start_of_comment_ending_at(&self, end: usize) -> Option<usize> {
        self.comments.get(&end).copied()
    }
}
