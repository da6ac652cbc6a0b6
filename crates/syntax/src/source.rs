//! A text with its syntax tree.

use std::cell::RefCell;
use std::sync::OnceLock;

use tree_sitter::{Node, Parser, Tree};

use crate::Language;

/// A larger source file is skipped with a warning.
pub const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub struct Source<'a> {
    pub language: &'static dyn Language,
    pub text: &'a str,
    tree: Tree,
    uncovered: OnceLock<Option<Tree>>,
}

impl<'a> Source<'a> {
    /// Any text parses: what the grammar can't place becomes error nodes.
    pub fn parse(language: &'static dyn Language, text: &'a str) -> Self {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::default());
        let tree = PARSER.with_borrow_mut(|parser| {
            parser
                .set_language(&language.grammar())
                .expect("the grammars are built with this tree-sitter");
            parser.parse(text, None).expect("parsing has no time limit")
        });
        Self {
            language,
            text,
            tree,
            uncovered: OnceLock::new(),
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// The root of the tree that outlines are made from, in which functions inside macros are functions too.
    pub fn code(&self) -> Node<'_> {
        let parse = || {
            self.language
                .uncover(self)
                .map(|text| Source::parse(self.language, &text).tree)
        };
        self.uncovered
            .get_or_init(parse)
            .as_ref()
            .unwrap_or(&self.tree)
            .root_node()
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// The text of a node's field, or nothing.
    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name)
            .map_or("", |child| self.text_of(child))
    }
}

/// A node's named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra())
        .collect()
}

/// A node and all below it, in source order, but not below those that `enter` refuses. It does not recurse, so any
/// nesting is safe.
pub fn descendants<'t>(
    node: Node<'t>,
    mut enter: impl FnMut(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let (mut cursor, mut done) = (node.walk(), false);
    std::iter::from_fn(move || {
        if done {
            return None;
        }
        let current = cursor.node();
        if !(enter(current) && cursor.goto_first_child()) {
            while !done && !cursor.goto_next_sibling() {
                done = !cursor.goto_parent();
            }
        }
        Some(current)
    })
}
