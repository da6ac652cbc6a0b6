//! One flat syntax tree for all the files of an input, from their grammars or from their brackets.
//!
//! Nothing here recurses, so any nesting is safe.

mod brackets;
mod grammar;
mod roles;

use std::ops::Range;

use faultloc_syntax::{Language, languages};

use crate::Input;
pub use grammar::errors;
pub use roles::Role;

/// A syntax tree takes about 44 times its text, so a larger input gets none.
pub const MAX_PARSED_BYTES: usize = 8 << 20;

/// Nodes are numbered in source order, parents first. Node 0 is the whole input, and its children are the files.
pub struct Tree {
    nodes: Vec<Node>,
}

#[derive(Clone)]
pub struct Node {
    pub kind: &'static str,
    /// What it is to its parent, or nothing.
    pub field: &'static str,
    pub role: Role,
    /// The name of its file's language, or nothing if the tree is of brackets.
    pub language: &'static str,
    /// False for keywords and punctuation.
    pub named: bool,
    start: u32,
    end: u32,
    parent: u32,
    /// The first node that is not below it.
    after: u32,
    depth: u32,
}

impl Node {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn start(&self) -> usize {
        self.start as usize
    }

    pub fn end(&self) -> usize {
        self.end as usize
    }

    pub fn size(&self) -> usize {
        self.range().len()
    }

    pub fn parent(&self) -> usize {
        self.parent as usize
    }

    pub fn depth(&self) -> usize {
        self.depth as usize
    }
}

impl std::ops::Index<usize> for Tree {
    type Output = Node;

    fn index(&self, id: usize) -> &Node {
        &self.nodes[id]
    }
}

impl Tree {
    /// Each file by its grammar, or by its brackets if it has none.
    pub fn parse(input: &Input) -> Self {
        Self::build(input, languages::of)
    }

    pub fn of_brackets(input: &Input) -> Self {
        Self::build(input, |_| None)
    }

    fn build(input: &Input, language_of: impl Fn(&str) -> Option<&'static dyn Language>) -> Self {
        let mut builder = Builder {
            nodes: Vec::new(),
            open: Vec::new(),
            language: "",
        };
        builder.open("input", "", Role::Other, true, 0);
        for (name, span) in input.spans().filter(|(_, span)| !span.is_empty()) {
            let parsed =
                |language| grammar::add(&mut builder, language, input.text(), span.clone());
            if input.text().len() <= MAX_PARSED_BYTES && !language_of(name).is_some_and(parsed) {
                brackets::add(&mut builder, input.text(), span);
            }
        }
        builder.close(input.text().len());
        Self {
            nodes: builder.nodes,
        }
    }

    /// Every node but the whole input's.
    pub fn ids(&self) -> Range<usize> {
        self.below(0)
    }

    pub fn below(&self, id: usize) -> Range<usize> {
        id + 1..self[id].after as usize
    }

    pub fn is_leaf(&self, id: usize) -> bool {
        self.below(id).is_empty()
    }

    pub fn children(&self, id: usize) -> impl Iterator<Item = usize> {
        let below = self.below(id);
        let within = move |child: usize| (child < below.end).then_some(child);
        std::iter::successors(within(id + 1), move |&child| {
            within(self[child].after as usize)
        })
    }

    /// The children that are neither punctuation nor comments.
    pub fn parts(&self, id: usize) -> impl Iterator<Item = usize> {
        self.children(id)
            .filter(|&child| self[child].named && self[child].role != Role::Comment)
    }

    pub fn field(&self, id: usize, name: &str) -> Option<usize> {
        self.children(id).find(|&child| self[child].field == name)
    }

    /// The next child of the same parent that is no comment.
    pub fn next(&self, id: usize) -> Option<usize> {
        let end = self[self[id].parent()].after as usize;
        let step = |&node: &usize| Some(self[node].after as usize).filter(|&next| next < end);
        std::iter::successors(step(&id), step).find(|&next| self[next].role != Role::Comment)
    }

    /// From the parent up to the file.
    pub fn ancestors(&self, id: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self[id].parent()), |&node| Some(self[node].parent()))
            .take_while(|&node| node != 0)
    }

    pub fn has_errors(&self) -> bool {
        self.nodes.iter().any(|node| node.kind == "ERROR")
    }
}

struct Builder {
    nodes: Vec<Node>,
    open: Vec<u32>,
    language: &'static str,
}

impl Builder {
    fn open(
        &mut self,
        kind: &'static str,
        field: &'static str,
        role: Role,
        named: bool,
        start: usize,
    ) {
        let (start, parent, depth) = (
            start as u32,
            self.open.last().copied().unwrap_or(0),
            self.open.len() as u32,
        );
        self.open.push(self.nodes.len() as u32);
        let language = self.language;
        self.nodes.push(Node {
            kind,
            field,
            role,
            language,
            named,
            start,
            end: start,
            parent,
            after: 0,
            depth,
        });
    }

    fn close(&mut self, end: usize) {
        let (id, after) = (
            self.open.pop().expect("a node is open"),
            self.nodes.len() as u32,
        );
        let node = &mut self.nodes[id as usize];
        (node.end, node.after) = (end as u32, after);
    }
}
