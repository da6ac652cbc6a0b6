//! The parts of a statement that the deep pass looks at: its own nodes, its conditions and the value that it makes.

use faultloc_core::ElementKind;
use faultloc_core::site::Role;

use crate::grammar::{Child, Grammar};
use crate::outline::Statement;
use crate::{Node, Outline, Source, children, descendants};

/// One statement of an outline, in a language that has a [`Grammar`].
#[derive(Clone, Copy)]
pub struct Parts<'t> {
    pub source: &'t Source<'t>,
    pub outline: &'t Outline<'t>,
    pub statement: &'t Statement<'t>,
    pub grammar: &'static Grammar,
}

#[derive(Clone, Copy)]
pub struct Condition<'t> {
    pub node: Node<'t>,
    /// It is the whole test of a decision.
    pub decides: bool,
    /// It holds no `and` or `or`.
    pub atomic: bool,
}

pub struct Product<'t> {
    pub node: Node<'t>,
    pub role: Role,
    /// What receives the value, if it is not a result.
    pub target: Option<Node<'t>>,
}

impl<'t> Parts<'t> {
    pub fn of(source: &'t Source<'t>, outline: &'t Outline<'t>, statement: usize) -> Option<Self> {
        Some(Self {
            source,
            outline,
            statement: &outline.statements[statement],
            grammar: source.language.table()?,
        })
    }

    /// The named nodes that lie in the statement's span, without opaque ones and those of statements inside it.
    pub fn nodes(&self) -> Vec<Node<'t>> {
        let (root, span) = (self.statement.node, &self.statement.span);
        let own = |node: Node| {
            node == root
                || (node.start_byte() < span.end
                    && !self.grammar.opaque.contains(&node.kind())
                    && !self.outline.is_statement(node))
        };
        descendants(root, own)
            .filter(|&node| node.is_named() && !node.is_extra() && own(node))
            .collect()
    }

    /// Each decision's test, followed by its operands if it has `and` or `or`.
    pub fn conditions(&self) -> Vec<Condition<'t>> {
        let mut found = Vec::new();
        for test in self
            .nodes()
            .into_iter()
            .filter_map(|node| self.test_of(node))
        {
            let mut open = vec![test];
            while let Some(node) = open.pop() {
                let operands = self.logical_operands(node);
                if node == test || operands.is_none() {
                    found.push(Condition {
                        node,
                        decides: node == test,
                        atomic: operands.is_none(),
                    });
                }
                open.extend(operands.into_iter().flatten().rev());
            }
        }
        found
    }

    /// The value that the statement returns, assigns, or hands to a method such as `append`.
    pub fn product(&self) -> Option<Product<'t>> {
        let root = self.statement.node;
        let node = match root.kind() {
            "expression_statement" => *children(root).first()?,
            "match_arm" => root.child_by_field_name("value")?,
            kind if self.is_declaration()
                && !self
                    .grammar
                    .assignments
                    .iter()
                    .any(|[own, ..]| *own == kind) =>
            {
                *children(root).last()?
            }
            // A function whose body is one expression.
            _ if self.statement.kind == ElementKind::Return
                && let Some(own) = self.source.language.function(self.source, root) =>
            {
                own.body
            }
            _ => root,
        };
        if let Some([_, target, value]) = self
            .grammar
            .assignments
            .iter()
            .find(|[kind, ..]| *kind == node.kind())
        {
            let target = node.child_by_field_name(target);
            return Some(Product {
                node: node.child_by_field_name(value)?,
                role: Role::Assigned,
                target,
            });
        }
        let result = |node| Product {
            node,
            role: Role::Result,
            target: None,
        };
        match self.statement.kind {
            ElementKind::Return if self.grammar.returns.contains(&node.kind()) => {
                children(node).pop().map(result)
            }
            ElementKind::Return => Some(result(node)),
            ElementKind::Call => {
                let (receiver, _) = self.member(self.callee(node)?)?;
                let node = self.arguments(node).pop()?;
                Some(Product {
                    node,
                    role: Role::Assigned,
                    target: Some(receiver),
                })
            }
            _ => None,
        }
    }

    /// Whether the statement declares names.
    pub fn is_declaration(&self) -> bool {
        self.grammar
            .declarations
            .contains(&self.statement.node.kind())
    }

    /// Whether the statement is one of a list, and not the only body of another statement.
    pub fn is_in_list(&self) -> bool {
        let parent = self.source.parent(self.statement.node);
        parent.is_some_and(|parent| self.grammar.lists.contains(&parent.kind()))
    }

    pub fn text(&self, node: Node) -> &'t str {
        self.source.text_of(node)
    }

    pub(crate) fn test_of(&self, node: Node<'t>) -> Option<Node<'t>> {
        if node == self.statement.node
            && node.kind() == "parenthesized_expression"
            && self.statement.kind == ElementKind::Loop
        {
            // The test of a `do` loop is an element of its own.
            return children(node).pop();
        }
        let test = match self
            .grammar
            .decisions
            .iter()
            .find(|(kind, _)| *kind == node.kind())?
            .1
        {
            Child::Field(name) => node.child_by_field_name(name)?,
            Child::Nth(position) => *children(node).get(position)?,
        };
        let is_wrapped =
            self.grammar.test_brackets.contains(&test.kind()) && node.kind().ends_with("statement");
        let test = if is_wrapped {
            children(test).pop()?
        } else {
            test
        };
        Some(test).filter(|test| !self.grammar.binding_tests.contains(&test.kind()))
    }

    /// The operands, and the operator's bytes between them.
    pub(crate) fn binary(
        &self,
        node: Node<'t>,
    ) -> Option<(Node<'t>, std::ops::Range<usize>, Node<'t>)> {
        if !self.grammar.binary.contains(&node.kind()) {
            return None;
        }
        let [left, right, ..] = children(node)[..] else {
            return None;
        };
        let operator = self.source.siblings_after(left).next()?;
        Some((left, operator.byte_range(), right))
    }

    pub(crate) fn callee(&self, node: Node<'t>) -> Option<Node<'t>> {
        node.child_by_field_name("function")
            .or(node.child_by_field_name("name"))
            .filter(|_| node.kind() == self.grammar.call)
    }

    /// The positional arguments of a call.
    pub(crate) fn arguments(&self, call: Node<'t>) -> Vec<Node<'t>> {
        let Some(list) = call
            .child_by_field_name("arguments")
            .filter(|list| list.kind().starts_with("argument"))
        else {
            return Vec::new();
        };
        let named = self.grammar.named_argument.map(|[kind, _]| kind);
        children(list)
            .into_iter()
            .filter(|node| {
                Some(node.kind()) != named && !self.grammar.spreads.contains(&node.kind())
            })
            .collect()
    }

    /// The object and the name of a member access.
    pub(crate) fn member(&self, node: Node<'t>) -> Option<(Node<'t>, Node<'t>)> {
        let [kind, object, name] = self.grammar.member;
        node.child_by_field_name(object)
            .zip(node.child_by_field_name(name))
            .filter(|_| node.kind() == kind)
    }

    fn logical_operands(&self, mut node: Node<'t>) -> Option<[Node<'t>; 2]> {
        while node.kind() == self.grammar.parenthesized {
            node = *children(node).first()?;
        }
        let (left, operator, right) = self.binary(node)?;
        self.grammar
            .logical
            .contains(&&self.source.text[operator])
            .then_some([left, right])
    }
}
