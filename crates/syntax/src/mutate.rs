//! Mutation operators, written once over syntax trees. A language takes part through its [`Grammar`](crate::Grammar).

mod calls;
mod expressions;
mod statements;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator;

use crate::outline::Definition;
use crate::{Node, Parts, descendants};

/// A statement with more nodes, such as a table of data, has only its first ones changed.
const MAX_NODES: usize = 200;

/// An empty range is an insertion before the statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub operator: Operator,
    pub range: Range<usize>,
    pub text: String,
}

/// For the project's functions, by their own name: each optional parameter, with its position.
pub type Optionals = HashMap<String, Vec<(usize, String)>>;

/// The changes to one statement, in the order of their operators.
pub fn changes(parts: Parts, optionals: &Optionals) -> Vec<Change> {
    let function = parts
        .statement
        .function
        .map(|position| &parts.outline.functions[position]);
    let mut mutator = Mutator {
        parts,
        function,
        variables: Vec::new(),
        optionals,
        changes: Vec::new(),
    };
    mutator.variables = mutator.variables_in_scope();
    if parts.statement.kind != ElementKind::Declaration {
        mutator.change_statement();
        mutator.change_conditions();
        for node in parts.nodes().into_iter().take(MAX_NODES) {
            mutator.change_expression(node);
            mutator.change_call(node);
        }
    }
    let (mut changes, mut seen) = (mutator.changes, HashSet::new());
    changes.sort_by_key(|change| change.operator);
    changes.retain(|change| {
        parts.source.text[change.range.clone()] != change.text
            && seen.insert((change.range.clone(), change.text.clone()))
    });
    changes
}

struct Mutator<'t> {
    parts: Parts<'t>,
    function: Option<&'t Definition<'t>>,
    /// Bound before the statement, the latest first.
    variables: Vec<&'t str>,
    optionals: &'t Optionals,
    changes: Vec<Change>,
}

impl<'t> Mutator<'t> {
    fn edit(&mut self, operator: Operator, range: Range<usize>, text: impl Into<String>) {
        self.changes.push(Change {
            operator,
            range,
            text: text.into(),
        });
    }

    fn replace(&mut self, operator: Operator, node: Node, text: impl Into<String>) {
        self.edit(operator, node.byte_range(), text);
    }

    /// A node's text, fit to stand anywhere that an expression can.
    fn operand(&self, node: Node) -> String {
        let text = self.parts.text(node);
        let atomic = self.parts.grammar.atoms.contains(&node.kind());
        if atomic && !text.contains('\n') {
            text.to_owned()
        } else {
            format!("({text})")
        }
    }

    /// The statements of the same function, in order.
    fn neighbours(&self) -> impl Iterator<Item = Parts<'t>> + use<'t> {
        let parts = self.parts;
        let extent = self
            .function
            .map_or(0..0, |function| function.node.byte_range());
        let first = parts
            .outline
            .statements
            .partition_point(|statement| statement.span.start < extent.start);
        (parts.outline.statements[first..].iter())
            .take_while(move |statement| statement.span.start < extent.end)
            .filter(move |statement| statement.function == parts.statement.function)
            .map(move |statement| Parts { statement, ..parts })
    }

    fn variables_in_scope(&self) -> Vec<&'t str> {
        let (parts, grammar) = (self.parts, self.parts.grammar);
        let here = parts.statement.span.start;
        let mut bound: Vec<Node> = self
            .function
            .map_or(Vec::new(), |function| function.signature.parameters.clone());
        for earlier in self
            .neighbours()
            .filter(|other| other.statement.span.end <= here)
        {
            let node = earlier.statement.node;
            // Where types are checked, a name is out of scope once its block has ended.
            if grammar.null_tests.is_none()
                && parts
                    .source
                    .parent(node)
                    .is_some_and(|block| block.end_byte() <= here)
            {
                continue;
            }
            let target = match earlier.statement.kind {
                ElementKind::Assign => earlier.product().and_then(|product| product.target),
                ElementKind::Loop if here < node.end_byte() => node
                    .child_by_field_name("left")
                    .or(node.child_by_field_name("pattern")),
                _ => None,
            };
            let binds =
                |node: Node| node.kind() != grammar.member[0] && node.kind() != grammar.index;
            bound.extend(
                target
                    .into_iter()
                    .flat_map(|target| descendants(target, binds))
                    .filter(|node| node.kind() == grammar.variable),
            );
        }
        let mut seen = HashSet::new();
        let names = bound.into_iter().rev().map(|node| parts.text(node));
        names
            .filter(|name| {
                !name.starts_with(char::is_uppercase) && *name != "_" && seen.insert(*name)
            })
            .collect()
    }

    /// Whether a node is, or is part of, what an assignment, a loop or a named argument binds.
    fn is_bound(&self, node: Node) -> bool {
        let mut inner = node;
        while let Some(parent) = self
            .parts
            .source
            .parent(inner)
            .filter(|_| inner != self.parts.statement.node)
        {
            let binds = parent.kind().contains("assignment") || parent.kind().starts_with("for");
            let field = |name| parent.child_by_field_name(name) == Some(inner);
            if (binds && field("left"))
                || field("pattern")
                || field("name")
                || field("parameters")
                || field("alias")
            {
                return true;
            }
            if !parent.kind().contains("pattern") && !parent.kind().ends_with("target") {
                break;
            }
            inner = parent;
        }
        false
    }
}

fn fill(template: &str, code: &str) -> String {
    template.replace('$', code)
}
