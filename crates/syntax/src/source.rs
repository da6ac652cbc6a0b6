//! A text with its syntax tree.

use std::cell::RefCell;
use std::iter::successors;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tree_sitter::{Node, Parser, Tree};

use crate::Language;
use crate::links::{LinkedTree, Links};

/// A larger source file is skipped with a warning.
pub const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// Its two trees, and the links between nodes, are each made when first asked for.
pub struct Source<'a> {
    pub language: &'static dyn Language,
    pub text: &'a str,
    tree: OnceLock<Tree>,
    code: OnceLock<Arc<Tree>>,
    links: OnceLock<LinkedTree>,
}

impl<'a> Source<'a> {
    /// Any text parses: what the grammar can't place becomes error nodes.
    pub fn parse(language: &'static dyn Language, text: &'a str) -> Self {
        Self {
            language,
            text,
            tree: OnceLock::new(),
            code: OnceLock::new(),
            links: OnceLock::new(),
        }
    }

    /// The root of the tree of the text as it is written.
    pub fn root(&self) -> Node<'_> {
        self.tree().root_node()
    }

    /// The root of the tree that outlines are made from, which sees through macros and the
    /// preprocessor. The methods that find a node's relatives take the nodes of this tree.
    pub fn code(&self) -> Node<'_> {
        self.code_tree().root_node()
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| parse(self.language, self.text))
    }

    fn code_tree(&self) -> &Arc<Tree> {
        self.code.get_or_init(|| match self.language.uncover(self) {
            Some(text) => Arc::new(parse(self.language, &text)),
            None => Arc::new(self.tree().clone()),
        })
    }

    fn links(&self) -> &Links<'_> {
        let link = || {
            LinkedTree::new(Arc::clone(self.code_tree()), |tree| {
                Links::new(tree, self.language, self.text)
            })
        };
        self.links.get_or_init(link).borrow_dependent()
    }

    /// Takes constant time, which [`Node::parent`] does not.
    pub fn parent(&self, node: Node) -> Option<Node<'_>> {
        self.links().follow(node, |entry| entry.parent)
    }

    /// The nodes around a node, nearest first.
    pub fn ancestors<'t>(&'t self, node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        successors(self.parent(node), |inner| self.parent(*inner))
    }

    /// The nearest node around a node that [`Language::is_enclosure`] accepts.
    pub fn enclosure(&self, node: Node) -> Option<Node<'_>> {
        self.links().follow(node, |entry| entry.enclosure)
    }

    /// A node's earlier siblings, nearest first, without comments.
    pub fn siblings_before<'t>(&'t self, node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        let previous = |node: &Node| self.links().follow(*node, |entry| entry.previous);
        successors(previous(&node), previous).filter(|sibling| !is_comment(*sibling))
    }

    /// A node's later siblings, nearest first, without comments.
    pub fn siblings_after<'t>(&'t self, node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        let next = |node: &Node| self.links().follow(*node, |entry| entry.next);
        successors(next(&node), next).filter(|sibling| !is_comment(*sibling))
    }

    /// A node's bytes without the comments at its end, which a statement with no semicolon may hold.
    pub fn code_range(&self, node: Node) -> Range<usize> {
        let start = node.start_byte();
        let trimmed = |end: usize| start + self.text[start..end.max(start)].trim_end().len();
        let mut end = trimmed(node.end_byte());
        while end > start
            && let Some(comment) = self.links().start_of_comment_ending_at(end)
        {
            end = trimmed(comment);
        }
        start..end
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

fn parse(language: &dyn Language, text: &str) -> Tree {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::default());
    PARSER.with_borrow_mut(|parser| {
        parser
            .set_language(&language.grammar())
            .expect("the grammars are built with this tree-sitter");
        parser.parse(text, None).expect("parsing has no time limit")
    })
}

fn is_comment(node: Node) -> bool {
    node.is_extra() && !node.is_error()
}

/// The places below a node that the grammar could not read: error nodes and missing tokens.
pub fn flaws(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants(node, |inner| inner.has_error())
        .filter(|inner| inner.is_error() || inner.is_missing())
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
