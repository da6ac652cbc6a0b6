//! Operators on conditions, operators, literals and variables.

use faultloc_core::mutant::Operator;

use super::{Mutator, fill};
use crate::{Node, children};

/// How many other variables are tried in place of one.
const OTHER_VARIABLES: usize = 3;

impl<'t> Mutator<'t> {
    pub(super) fn change_conditions(&mut self) {
        let grammar = self.parts.grammar;
        for condition in self.parts.conditions() {
            let node = condition.node;
            if condition.decides {
                grammar
                    .truth
                    .iter()
                    .for_each(|truth| self.replace(Operator::ForceCondition, node, *truth));
            }
            // Dropping the `not` or swapping the operator already negates the others.
            if !condition.atomic
                || (self.parts.binary(node).is_none() && !grammar.unary.contains(&node.kind()))
            {
                self.replace(
                    Operator::NegateCondition,
                    node,
                    fill(grammar.negation, &self.operand(node)),
                );
            }
            if let Some([null, not_null]) = grammar.null_tests.filter(|_| condition.atomic) {
                let text = self.parts.text(node);
                let subject = |template: &str| text.strip_suffix(template.trim_start_matches('$'));
                let negated = grammar
                    .unary
                    .contains(&node.kind())
                    .then(|| children(node).pop())
                    .flatten();
                let other = match (subject(null), subject(not_null), negated) {
                    (Some(value), ..) => fill(grammar.negation, value),
                    (_, Some(value), _) => value.to_owned(),
                    (.., Some(value)) if self.is_place(value) => fill(null, self.parts.text(value)),
                    _ if self.is_place(node) => fill(not_null, text),
                    _ => continue,
                };
                self.replace(Operator::NullCheck, node, other);
            }
        }
    }

    pub(super) fn change_expression(&mut self, node: Node<'t>) {
        let (grammar, text) = (self.parts.grammar, self.parts.text(node));
        if node.end_byte() > self.parts.statement.span.end || self.is_bound(node) {
            return;
        }
        if let Some((left, operator, right)) = self.parts.binary(node) {
            self.change_binary(node, left, operator, right);
        } else if grammar.unary.contains(&node.kind()) && !text.starts_with('*') {
            children(node).into_iter().for_each(|operand| {
                self.replace(Operator::DropOperand, node, self.operand(operand))
            });
        } else if grammar.bounds.contains(&node.kind()) {
            children(node)
                .into_iter()
                .for_each(|bound| self.nudge(bound));
        } else if node.kind() == grammar.index {
            if let [value, index] = children(node)[..] {
                if grammar.bounds.contains(&index.kind()) {
                    self.replace(Operator::Unwrap, node, self.operand(value));
                } else if index.kind() == grammar.variable || self.parts.binary(index).is_some() {
                    self.nudge(index);
                }
            }
        } else if node.kind() == grammar.integer {
            if let Ok(number) = text.replace('_', "").parse::<u64>() {
                let others = [number.checked_add(1), number.checked_sub(1), Some(0)];
                others
                    .into_iter()
                    .flatten()
                    .for_each(|other| self.replace(Operator::Constant, node, other.to_string()));
            }
        } else if node.kind() == grammar.string_content {
            self.change_string(node);
        } else if node.kind() == "interpolation" {
            children(node)
                .first()
                .into_iter()
                .for_each(|value| self.convert(*value));
        } else if node.named_child_count() == 0 && grammar.truth.contains(&text) {
            self.replace(
                Operator::Constant,
                node,
                grammar.truth[usize::from(text == grammar.truth[0])],
            );
        } else if node.kind() == grammar.variable {
            self.swap_variable(node);
        }
    }

    fn change_binary(
        &mut self,
        node: Node,
        left: Node,
        operator: std::ops::Range<usize>,
        right: Node,
    ) {
        let symbol = &self.parts.source.text[operator.clone()];
        let Some((_, family, others)) = self
            .parts
            .grammar
            .swaps
            .iter()
            .find(|(own, ..)| *own == symbol)
        else {
            return;
        };
        others
            .iter()
            .for_each(|other| self.edit(*family, operator.clone(), *other));
        if *family != Operator::Relational && !node.kind().contains("assignment") {
            [left, right]
                .into_iter()
                .for_each(|kept| self.replace(Operator::DropOperand, node, self.operand(kept)));
        }
    }

    /// Empties or trims the text.
    fn change_string(&mut self, node: Node) {
        let text = self.parts.text(node);
        self.replace(Operator::EditString, node, "");
        if !text.contains(['\\', '"', '\'']) {
            self.replace(Operator::EditString, node, text.trim());
        }
    }

    fn swap_variable(&mut self, node: Node<'t>) {
        let name = self.parts.text(node);
        let is_member = self
            .parts
            .source
            .parent(node)
            .and_then(|parent| self.parts.member(parent))
            .is_some_and(|(_, own)| own == node);
        if is_member || !self.variables.contains(&name) {
            return;
        }
        // Names that share a word tend to share a type, and to be mistaken for each other.
        let mut others: Vec<&str> = self
            .variables
            .iter()
            .copied()
            .filter(|other| *other != name)
            .collect();
        others.sort_by_key(|other| {
            !other
                .split('_')
                .any(|word| name.split('_').any(|own| own == word))
        });
        others
            .into_iter()
            .take(OTHER_VARIABLES)
            .for_each(|other| self.replace(Operator::SwapVariable, node, other));
    }

    /// Literals are nudged as constants.
    pub(super) fn nudge(&mut self, node: Node) {
        if node.kind() != self.parts.grammar.integer {
            for step in ["+ 1", "- 1"] {
                self.replace(
                    Operator::OffByOne,
                    node,
                    format!("({} {step})", self.operand(node)),
                );
            }
        }
    }

    fn is_place(&self, node: Node) -> bool {
        node.kind() == self.parts.grammar.variable || node.kind() == self.parts.grammar.member[0]
    }
}
