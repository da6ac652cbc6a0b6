//! JavaScript and TypeScript. One syntax error stops a whole module from loading, and no compiler
//! tells us of it first, so each mutant is checked here.

use std::ops::Range;

use faultloc_syntax::languages::javascript::is_directive;
use faultloc_syntax::parts::Condition;
use faultloc_syntax::{Node, Parts, Source, children, descendants};

use super::braces::{
    BracesEmitter, Brackets, Candidate, Hit, Host, Probe, body_of_head, is_in_list, is_test_of_do,
    with_wrappers,
};

/// Test frameworks move these calls to the top of their file, and limit what their arguments may name.
const HOISTED_CALLS: [&str; 5] = [
    "jest.mock",
    "jest.unmock",
    "vi.mock",
    "vi.unmock",
    "vi.hoisted",
];

pub struct JavaScript {
    is_typescript: bool,
    /// A `.d.ts` file holds no code.
    is_declaration_file: bool,
    hoisted_calls: Vec<Range<usize>>,
}

impl JavaScript {
    pub fn new(source: &Source, path: &str) -> Self {
        let mut hoisted_calls = Vec::new();
        if HOISTED_CALLS.iter().any(|name| source.text.contains(name)) {
            for node in descendants(source.code(), |_| true) {
                if HOISTED_CALLS.contains(&source.field(node, "function")) {
                    hoisted_calls.push(node.byte_range());
                }
            }
        }
        let (stem, extension) = path.rsplit_once('.').unwrap_or_default();
        let is_typescript = extension.contains("ts");
        Self {
            is_typescript,
            is_declaration_file: is_typescript && stem.ends_with(".d"),
            hoisted_calls,
        }
    }

    fn is_in_hoisted_call(&self, node: Node) -> bool {
        self.hoisted_calls
            .iter()
            .any(|call| call.start < node.start_byte() && node.start_byte() < call.end)
    }

    fn holds_hoisted_call(&self, node: Node) -> bool {
        self.hoisted_calls
            .iter()
            .any(|call| node.byte_range().contains(&call.start))
    }

    /// TypeScript sets a class's properties after `super(...)`, if that is its constructor's first statement.
    fn is_leading_super_call(&self, source: &Source, node: Node) -> bool {
        self.is_typescript
            && node.kind() == "expression_statement"
            && node
                .named_child(0)
                .is_some_and(|call| source.field(call, "function") == "super")
            && source
                .siblings_before(node)
                .all(|before| before.kind() == "{" || is_directive(before))
            && source
                .ancestors(node)
                .nth(1)
                .is_some_and(|outer| outer.kind() == "method_definition")
    }

    fn probe_head(&self, source: &Source, body: Node, hit: &Hit) -> Probe {
        if body.kind() != "statement_block" {
            return hit.with_comma(source.code_range(body));
        }
        let must_lead =
            |first: &Node| is_directive(*first) || self.is_leading_super_call(source, *first);
        match children(body).into_iter().take_while(must_lead).last() {
            Some(leader) => {
                hit.after_token(source.code_range(leader).end, format!("; {};", hit.call))
            }
            None => hit.at_start_of(body),
        }
    }
}

impl BracesEmitter for JavaScript {
    fn probe(&self, parts: Parts, hit: &Hit) -> Probe {
        let source = parts.source;
        let node = parts.statement.node;
        if self.is_declaration_file {
            return Probe::Impossible;
        }
        if self.is_in_hoisted_call(node) {
            return Probe::Unsafe;
        }
        if let Some(body) = body_of_head(parts) {
            return self.probe_head(source, body, hit);
        }
        if is_test_of_do(parts) {
            return hit.with_comma(node.byte_range());
        }
        if self.is_leading_super_call(source, node) {
            return hit.around(source.code_range(node), "", format!("; {};", hit.call));
        }
        let whole = with_wrappers(parts, &["labeled_statement", "export_statement"]);
        if may_be_misread(source, whole) {
            Probe::Unsafe
        } else if is_in_list(parts, whole) {
            hit.before(source.code_range(whole))
        } else {
            hit.in_block(source.code_range(whole))
        }
    }

    fn watch(&self, parts: Parts, condition: Condition) -> Option<Brackets> {
        let statement = parts.statement.node;
        if self.is_in_hoisted_call(condition.node) || may_be_misread(parts.source, statement) {
            return None;
        }
        let mut brackets = Brackets::default();
        if condition.node.kind() == "sequence_expression" {
            brackets = Brackets {
                open: "(",
                close: ")",
                ..brackets
            };
        }
        // The call may start with a bracket, which would continue a line that has no semicolon.
        if condition.node.start_byte() == statement.start_byte()
            && condition.decides
            && parts.is_in_list()
        {
            brackets.before_call = ";";
        }
        Some(brackets)
    }

    fn host(&self, candidate: &Candidate) -> Option<Host> {
        let parts = candidate.parts;
        let source = parts.source;
        let node = parts.statement.node;
        let arrow_body = body_of_head(parts);
        // A module's own statements have run before the first mutant is switched on.
        let is_in_function = source
            .enclosure(node)
            .is_some_and(|outer| outer.kind() != "class_static_block");
        let is_fixed = self.is_in_hoisted_call(node)
            || self.holds_hoisted_call(node)
            || self.is_leading_super_call(source, node);
        if (!is_in_function && arrow_body.is_none()) || is_fixed || may_be_misread(source, node) {
            return None;
        }
        if candidate.is_insertion() {
            return Some(candidate.insertion_host());
        }
        // A bracket at a statement's start would continue the line before, if that has no semicolon.
        if let Some(test) = candidate
            .test()
            .filter(|test| test.start_byte() > node.start_byte())
        {
            return Some(candidate.test_host(test));
        }
        if let Some(statement) = candidate.simple_statement() {
            return Some(candidate.statement_host(statement));
        }
        let value = match arrow_body {
            Some(body) => Some(body).filter(|body| candidate.is_inside(*body))?,
            None => candidate.declarator()?.1,
        };
        // It takes its name from the variable only if it is the whole value.
        let is_named_by_variable = matches!(
            value.kind(),
            "class" | "arrow_function" | "function_expression"
        );
        (!is_named_by_variable || arrow_body.is_some()).then(|| candidate.value_host(value, ""))
    }

    fn is_invalid(&self, candidate: &Candidate, host: &Host) -> bool {
        let code = candidate.changed(&host.copied);
        let is_expression = !host.frame.lead.is_empty();
        let body = if is_expression {
            format!("({code}\n)")
        } else {
            code
        };
        let text = format!("async function* f() {{ {body}\n}}");
        let source = Source::parse(candidate.parts.source.language, &text);
        source.root().has_error()
            || descendants(source.root(), |_| true).any(|node| is_early_error(&source, node))
    }

    /// After `#!`. Code also goes after `"use strict"`, but a comment such as `@ts-nocheck` counts only before it.
    fn prologue_start(&self, source: &Source, prologue: &str) -> usize {
        let first_line = source.text.split_inclusive('\n').next().unwrap_or_default();
        let top = if first_line.starts_with("#!") {
            first_line.len()
        } else {
            0
        };
        if prologue.starts_with('/') {
            return top;
        }
        let mut statements = children(source.code());
        statements.retain(|node| node.kind() != "hash_bang_line");
        let leading = statements
            .iter()
            .take_while(|node| is_directive(**node))
            .count();
        match statements.get(leading) {
            Some(first) if leading > 0 => first.start_byte(),
            _ => top,
        }
    }
}

/// Whether the grammar has stumbled just before a statement, which may then be the rest of something else.
fn may_be_misread(source: &Source, statement: Node) -> bool {
    let Some(before) = source.siblings_before(statement).next() else {
        return false;
    };
    let ends_unseen =
        before.has_error() && !source.text[source.code_range(before)].ends_with([';', '}']);
    before.is_error() || ends_unseen
}

/// Whether the grammar accepts a node that engines refuse when they load it.
fn is_early_error(source: &Source, node: Node) -> bool {
    let is_mixed = |field| {
        let operand = node
            .child_by_field_name(field)
            .filter(|operand| operand.kind() == "binary_expression");
        let pair = [
            source.field(node, "operator"),
            operand.map_or("", |operand| source.field(operand, "operator")),
        ];
        pair.contains(&"??") && (pair.contains(&"&&") || pair.contains(&"||"))
    };
    match node.kind() {
        "update_expression" => !node
            .child_by_field_name("argument")
            .is_some_and(is_assignable),
        "assignment_expression" | "augmented_assignment_expression" => {
            !node.child_by_field_name("left").is_some_and(is_assignable)
        }
        "unary_expression" if source.field(node, "operator") == "delete" => node
            .child_by_field_name("argument")
            .is_some_and(|operand| without_parentheses(operand).kind() == "identifier"),
        "binary_expression" if source.field(node, "operator") == "**" => node
            .child_by_field_name("left")
            .is_some_and(|base| base.kind() == "unary_expression"),
        "binary_expression" => is_mixed("left") || is_mixed("right"),
        _ => false,
    }
}

fn is_assignable(target: Node) -> bool {
    matches!(
        without_parentheses(target).kind(),
        "identifier"
            | "member_expression"
            | "subscript_expression"
            | "array_pattern"
            | "object_pattern"
            | "non_null_expression"
            | "as_expression"
    )
}

fn without_parentheses(mut node: Node) -> Node {
    while node.kind() == "parenthesized_expression"
        && let Some(inner) = children(node).pop()
    {
        node = inner;
    }
    node
}
