//! The table through which operators and probes that are written once read a language's trees.

use faultloc_core::mutant::Operator;

/// Node kinds and field names are tree-sitter's. In a template, `$` stands for the code that is replaced.
pub struct Grammar {
    /// The nodes that test a condition, each with the condition's position among its named children.
    pub decisions: &'static [(&'static str, Child)],
    /// The brackets that a statement's syntax puts around its test, and that are no part of the test.
    pub test_brackets: &'static [&'static str],
    /// The nodes that hold a list of statements.
    pub lists: &'static [&'static str],
    /// The statements that declare names.
    pub declarations: &'static [&'static str],
    /// Tests that bind names, such as `if let`. They can't stand as plain expressions.
    pub binding_tests: &'static [&'static str],
    /// Nodes of an operand, an operator and an operand, compound assignments included.
    pub binary: &'static [&'static str],
    /// Nodes of an operator and an operand.
    pub unary: &'static [&'static str],
    /// `and`, then `or`.
    pub logical: [&'static str; 2],
    /// What each operator may become.
    pub swaps: &'static [(&'static str, Operator, &'static [&'static str])],
    /// False, then true.
    pub truth: [&'static str; 2],
    pub negation: &'static str,
    /// What stands in for a deleted statement.
    pub nothing: &'static str,
    /// What ends a simple statement that another follows on its line.
    pub terminator: &'static str,
    pub parenthesized: &'static str,
    /// Expressions that never need parentheses.
    pub atoms: &'static [&'static str],
    /// A node with the fields `function` and `arguments`.
    pub call: &'static str,
    /// The arguments that stand for any number of values, and are no expressions.
    pub spreads: &'static [&'static str],
    /// A member access: its kind, and the fields of the object and of the name.
    pub member: [&'static str; 3],
    /// Indexing: the indexed value is its first named child.
    pub index: &'static str,
    /// Slices and ranges, whose named children are bounds.
    pub bounds: &'static [&'static str],
    /// The nodes that assign: the kind, and the fields of the target and of the value.
    pub assignments: &'static [[&'static str; 3]],
    /// The nodes whose first named child leaves the function as a result.
    pub returns: &'static [&'static str],
    pub loops: &'static [&'static str],
    pub variable: &'static str,
    pub integer: &'static str,
    /// The characters between a string's quotes.
    pub string_content: &'static str,
    /// Never changed or observed: types, patterns, attributes.
    pub opaque: &'static [&'static str],
    /// Functions and methods that are mistaken for each other.
    pub siblings: &'static [&'static [&'static str]],
    /// Values to return or assign instead.
    pub stock_values: &'static [&'static str],
    /// Templates of the conversions that fixes add.
    pub conversions: &'static [&'static str],
    /// The tests for the null value and against it, as templates, where truthiness can be mistaken for them.
    pub null_tests: Option<[&'static str; 2]>,
    /// The node of an argument passed by name, and what stands between the name and the value.
    pub named_argument: Option<[&'static str; 2]>,
}

#[derive(Clone, Copy)]
pub enum Child {
    Field(&'static str),
    Nth(usize),
}
