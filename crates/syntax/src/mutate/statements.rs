//! Operators on a whole statement: delete it, leave before it, or give it another value.

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator;
use faultloc_core::site::Role;

use super::{Mutator, fill};
use crate::parts::Product;

/// How many of a function's other results are tried in a statement.
const OTHER_RESULTS: usize = 3;

impl Mutator<'_> {
    pub(super) fn change_statement(&mut self) {
        let (statement, grammar) = (self.parts.statement, self.parts.grammar);
        let product = self.parts.product();
        if self.is_deletable(product.as_ref()) {
            self.edit(
                Operator::DeleteStatement,
                statement.span.clone(),
                grammar.nothing,
            );
        }
        if let Some(Product { node, role, .. }) =
            product.filter(|product| product.node.end_byte() <= statement.span.end)
        {
            let is_result = role == Role::Result;
            if is_result || statement.kind == ElementKind::Assign {
                let operator = if is_result {
                    Operator::ReturnValue
                } else {
                    Operator::AssignConstant
                };
                let others = if is_result {
                    self.other_results()
                } else {
                    Vec::new()
                };
                for value in others
                    .iter()
                    .map(String::as_str)
                    .chain(grammar.stock_values.iter().copied())
                {
                    self.replace(operator, node, value);
                }
            }
            self.convert(node);
        }
        self.exit_early();
    }

    pub(super) fn convert(&mut self, node: crate::Node) {
        for template in self.parts.grammar.conversions {
            self.replace(Operator::Convert, node, fill(template, &self.operand(node)));
        }
    }

    /// Without its first binding a name is undefined, and without its last result a function has none.
    fn is_deletable(&self, product: Option<&Product>) -> bool {
        let statement = self.parts.statement;
        let whole = statement.span.end >= self.parts.source.code_range(statement.node).end;
        let declares = self.parts.is_declaration();
        match statement.kind {
            _ if !whole || declares || self.function.is_none() => false,
            ElementKind::Assign => {
                product
                    .and_then(|product| product.target)
                    .is_some_and(|target| {
                        target.kind() != self.parts.grammar.variable
                            || self.variables.contains(&self.parts.text(target))
                    })
            }
            ElementKind::Return => {
                let explicit = self.parts.text(statement.node).starts_with("return")
                    || self.parts.text(statement.node).starts_with("yield");
                explicit
                    && self.parts.source.parent(statement.node)
                        != self.function.map(|function| function.signature.body)
            }
            ElementKind::Call | ElementKind::Raise | ElementKind::Jump => true,
            _ => false,
        }
    }

    /// What the function returns elsewhere, where that needs no name that is not yet bound.
    fn other_results(&self) -> Vec<String> {
        let later: Vec<&str> = (self.neighbours())
            .filter(|other| other.statement.kind == ElementKind::Assign)
            .filter_map(|other| other.product()?.target.map(|target| other.text(target)))
            .filter(|name| !self.variables.contains(name))
            .collect();
        // A closure's results are not those of the function around it.
        let source = self.parts.source;
        let enclosure = source.enclosure(self.parts.statement.node);
        let mut results: Vec<(usize, String)> = Vec::new();
        for other in self
            .neighbours()
            .filter(|other| other.statement.node != self.parts.statement.node)
            .filter(|other| source.enclosure(other.statement.node) == enclosure)
        {
            let leaves = other.text(other.statement.node).starts_with("return")
                || source.parent(other.statement.node)
                    == self.function.map(|function| function.signature.body);
            let Some(Product {
                node,
                role: Role::Result,
                ..
            }) = other.product().filter(|_| leaves)
            else {
                continue;
            };
            let text = other.text(node);
            let unbound = text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| later.contains(&word));
            if !unbound && !text.contains('\n') && !results.iter().any(|(_, known)| known == text) {
                results.push((
                    node.start_byte().abs_diff(self.parts.statement.span.start),
                    text.to_owned(),
                ));
            }
        }
        results.sort();
        results
            .into_iter()
            .take(OTHER_RESULTS)
            .map(|(_, text)| text)
            .collect()
    }

    /// A missing guard leaves the function or the loop's turn, usually as the function does elsewhere.
    fn exit_early(&mut self) {
        let (statement, grammar) = (self.parts.statement, self.parts.grammar);
        let Some(function) = self.function else {
            return;
        };
        let acts = matches!(
            statement.kind,
            ElementKind::Assign | ElementKind::Call | ElementKind::Branch | ElementKind::Loop
        );
        if !self.parts.is_in_list() || !acts {
            return;
        }
        let mut exits: Vec<String> = self
            .other_results()
            .iter()
            .map(|result| format!("return {result}"))
            .collect();
        if exits.is_empty() {
            exits.push("return".to_owned());
        }
        let source = self.parts.source;
        let enclosure = source.enclosure(statement.node).unwrap_or(function.node);
        if source
            .ancestors(statement.node)
            .take_while(|node| *node != enclosure)
            .any(|node| grammar.loops.contains(&node.kind()))
        {
            exits.extend(["continue".to_owned(), "break".to_owned()]);
        }
        let start = statement.span.start;
        let before = self.parts.source.text[..start]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        let ending = if grammar.terminator.is_empty() {
            format!("\n{before}")
        } else {
            grammar.terminator.to_owned()
        };
        if !grammar.terminator.is_empty() || before.trim().is_empty() {
            for exit in exits {
                self.edit(Operator::EarlyExit, start..start, exit + &ending);
            }
        }
    }
}
