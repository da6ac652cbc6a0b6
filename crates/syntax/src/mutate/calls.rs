//! Operators on calls: leave one out, call a sibling, or change what is passed.

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator;

use super::Mutator;
use crate::{Node, children};

/// How many variables are tried for an optional parameter that a call leaves out.
const PASSED_VARIABLES: usize = 4;

impl<'t> Mutator<'t> {
    pub(super) fn change_call(&mut self, call: Node<'t>) {
        let Some(callee) = self
            .parts
            .callee(call)
            .filter(|_| call.end_byte() <= self.parts.statement.span.end)
        else {
            return;
        };
        let (member, arguments) = (self.parts.member(callee), self.parts.arguments(call));
        let name_node = member
            .map(|(_, name)| name)
            .or(callee.child_by_field_name("name"))
            .unwrap_or(callee);
        let name = self.parts.text(name_node);
        let for_effect = matches!(
            self.parts.statement.kind,
            ElementKind::Call | ElementKind::Raise
        ) && self.parts.source.parent(call) == Some(self.parts.statement.node);
        if !for_effect && !name.starts_with(char::is_uppercase) {
            let receiver = member
                .map(|(object, _)| object)
                .or(call.child_by_field_name("object"))
                .filter(|object| !matches!(self.parts.text(*object), "self" | "super"));
            for kept in receiver
                .into_iter()
                .chain(arguments.iter().copied().take(2))
            {
                self.replace(Operator::Unwrap, call, self.operand(kept));
            }
        }
        for siblings in self
            .parts
            .grammar
            .siblings
            .iter()
            .filter(|siblings| siblings.contains(&name))
        {
            siblings
                .iter()
                .for_each(|sibling| self.replace(Operator::SwapCall, name_node, *sibling));
        }
        match name {
            "len" => self.nudge(call),
            "range" => arguments.iter().for_each(|bound| self.nudge(*bound)),
            _ => {}
        }
        if let [first, second, ..] = arguments[..] {
            let between = &self.parts.source.text[first.end_byte()..second.start_byte()];
            let swapped = [self.parts.text(second), between, self.parts.text(first)].concat();
            self.edit(
                Operator::SwapArguments,
                first.start_byte()..second.end_byte(),
                swapped,
            );
        }
        self.pass_optional(call, name, arguments.len());
    }

    fn pass_optional(&mut self, call: Node<'t>, name: &str, positional: usize) {
        let (Some([kind, joint]), Some(optionals)) =
            (self.parts.grammar.named_argument, self.optionals.get(name))
        else {
            return;
        };
        let Some(list) = call
            .child_by_field_name("arguments")
            .filter(|list| list.kind().starts_with("argument"))
        else {
            return;
        };
        let given = children(list);
        let at = given.last().map_or(list.start_byte() + 1, Node::end_byte);
        let passed = |text: &str| {
            given
                .iter()
                .any(|argument| self.parts.text(*argument) == text)
        };
        let named = |name: &str| {
            given.iter().any(|argument| {
                argument.kind() == kind && self.parts.source.field(*argument, "name") == name
            })
        };
        let mut additions = Vec::new();
        for (_, parameter) in optionals
            .iter()
            .filter(|(position, name)| *position >= positional && !named(name))
        {
            let mut variables: Vec<&str> = self
                .variables
                .iter()
                .copied()
                .filter(|name| !passed(name))
                .collect();
            // Of the others, the caller's own parameters are the ones that get forgotten.
            variables.reverse();
            variables.sort_by_key(|variable| variable != parameter);
            let comma = if given.is_empty() { "" } else { ", " };
            additions.extend(
                variables
                    .iter()
                    .take(PASSED_VARIABLES)
                    .map(|variable| format!("{comma}{parameter}{joint}{variable}")),
            );
        }
        let (before, after) = self.parts.text(list).split_at(at - list.start_byte());
        for addition in additions {
            self.replace(
                Operator::PassArgument,
                list,
                format!("{before}{addition}{after}"),
            );
        }
    }
}
