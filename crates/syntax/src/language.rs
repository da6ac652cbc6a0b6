//! What a language's module provides. A language that is only reduced or searched needs few of these.

use crate::outline::{Signature, Statement, Step};
use crate::{Grammar, Node, Source, braces};

pub trait Language: Sync {
    fn name(&self) -> &'static str;

    /// Without the dot.
    fn extensions(&self) -> &'static [&'static str];

    fn grammar(&self) -> tree_sitter::Language;

    /// The languages that a file with one of these extensions may be in, the likeliest first.
    /// None means this language alone.
    fn readings(&self, _path: &str, _text: &str) -> &'static [&'static dyn Language] {
        &[]
    }

    /// The file's text with code laid open that the grammar takes for mere tokens. Every byte keeps its place.
    fn uncover(&self, _source: &Source) -> Option<String> {
        None
    }

    /// With a table, its statements can be mutated and observed.
    fn table(&self) -> Option<&'static Grammar> {
        None
    }

    /// With a dialect, tests can be generated for it.
    fn dialect(&self) -> Option<&'static dyn crate::sketch::Dialect> {
        None
    }

    /// Whether a whole file is test code, by its path from the project's root.
    fn is_test_file(&self, _path: &str) -> bool {
        false
    }

    /// Whether a node starts test code inside a file of ordinary code.
    fn is_test_code(&self, _source: &Source, _node: Node) -> bool {
        false
    }

    /// Whether a node decides when the code inside it runs, as a function, a closure or a constant does.
    fn is_enclosure(&self, _node: Node) -> bool {
        false
    }

    /// What joins the parts of a qualified name.
    fn separator(&self) -> &'static str {
        "."
    }

    /// The name that a class, a module or the like puts before the functions inside it.
    fn scope(&self, _source: &Source, _node: Node) -> Option<String> {
        None
    }

    /// The signature of the named function that a node defines.
    fn function<'t>(&self, _source: &'t Source, _node: Node<'t>) -> Option<Signature<'t>> {
        None
    }

    /// The parameters of a function that have defaults, each with its position in the signature.
    fn optional_parameters(&self, _source: &Source, _function: Node) -> Vec<(usize, String)> {
        Vec::new()
    }

    /// The statement that a node of ordinary code is. For a function's node it is the head.
    fn statement<'t>(&self, _source: &'t Source, _node: Node<'t>) -> Option<Statement<'t>> {
        None
    }

    /// The step that a node of test code is.
    fn step<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Step<'t>> {
        braces::step(source, self.statement(source, node)?)
    }
}
