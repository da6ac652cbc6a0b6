//! Java.

mod dialect;

use faultloc_core::ElementKind;

use crate::braces::StatementKinds;
use crate::grammar::Child;
use crate::outline::{Signature, Statement};
use crate::{Grammar, Language, Node, Source, braces, children};

pub struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "Java"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&GRAMMAR)
    }

    fn is_enclosure(&self, node: Node) -> bool {
        matches!(
            node.kind(),
            "method_declaration"
                | "constructor_declaration"
                | "compact_constructor_declaration"
                | "lambda_expression"
                | "class_body"
        )
    }

    fn statement<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        let mut statement = braces::statement(source, node, &STATEMENTS)?;
        if is_value_of_arm(source, node) {
            statement.kind = ElementKind::Return;
        }
        Some(statement)
    }

    fn is_test_file(&self, path: &str) -> bool {
        let stem = path.trim_end_matches(".java");
        let in_tests = path
            .split('/')
            .any(|part| matches!(part, "test" | "tests" | "androidTest" | "testFixtures"));
        !path.contains("src/main/")
            && (in_tests || stem.ends_with("Test") || stem.ends_with("Tests"))
    }

    fn dialect(&self) -> Option<&'static dyn crate::sketch::Dialect> {
        Some(&Java)
    }

    fn scope(&self, source: &Source, node: Node) -> Option<String> {
        let kinds = [
            "class_declaration",
            "interface_declaration",
            "enum_declaration",
            "record_declaration",
        ];
        kinds
            .contains(&node.kind())
            .then(|| source.field(node, "name").to_owned())
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        if !matches!(
            node.kind(),
            "method_declaration" | "constructor_declaration" | "compact_constructor_declaration"
        ) {
            return None;
        }
        // The name of `int... rest` is one level further down.
        let name = |node: Node<'t>| {
            node.child_by_field_name("name")
                .or_else(|| children(node).pop()?.child_by_field_name("name"))
        };
        let parameters = node
            .child_by_field_name("parameters")
            .map(children)
            .unwrap_or_default();
        Some(Signature {
            name: source.field(node, "name").to_owned(),
            parameters: parameters.into_iter().filter_map(name).collect(),
            body: node.child_by_field_name("body")?,
        })
    }
}

/// Whether a node is the `value;` of `case 1 -> value;` in a switch that is an expression.
/// The grammar calls that an expression statement, and calls every switch an expression.
pub fn is_value_of_arm(source: &Source, node: Node) -> bool {
    let is_in_rule = |node: Node| {
        source
            .parent(node)
            .is_some_and(|rule| rule.kind() == "switch_rule")
    };
    if node.kind() != "expression_statement" || !is_in_rule(node) {
        return false;
    }
    let Some(switch) = source.ancestors(node).nth(2) else {
        return false;
    };
    match source.parent(switch) {
        // Elsewhere this is a switch statement with a needless semicolon after it.
        Some(outer) if outer.kind() == "expression_statement" => is_in_rule(outer),
        _ => !braces::stands_alone(source, switch, &STATEMENTS),
    }
}

static STATEMENTS: StatementKinds = StatementKinds {
    statements: &[
        ("if_statement", ElementKind::Branch),
        ("switch_expression", ElementKind::Branch),
        ("while_statement", ElementKind::Loop),
        ("for_statement", ElementKind::Loop),
        ("enhanced_for_statement", ElementKind::Loop),
        ("return_statement", ElementKind::Return),
        ("yield_statement", ElementKind::Return),
        ("throw_statement", ElementKind::Raise),
        ("assert_statement", ElementKind::Raise),
        ("break_statement", ElementKind::Jump),
        ("continue_statement", ElementKind::Jump),
        ("explicit_constructor_invocation", ElementKind::Call),
    ],
    assignments: &["assignment_expression", "update_expression"],
    holders: &[
        "labeled_statement",
        "switch_rule",
        "class_body",
        "interface_body",
        "enum_body_declarations",
    ],
    bodies: &["class_body", "switch_block"],
};

static GRAMMAR: Grammar = Grammar {
    decisions: &[
        ("if_statement", Child::Field("condition")),
        ("while_statement", Child::Field("condition")),
        ("for_statement", Child::Field("condition")),
        ("ternary_expression", Child::Field("condition")),
    ],
    lists: &["block", "constructor_body", "switch_block_statement_group"],
    declarations: &[
        "local_variable_declaration",
        "field_declaration",
        "constant_declaration",
    ],
    atoms: &[
        "identifier",
        "this",
        "true",
        "false",
        "parenthesized_expression",
        "method_invocation",
        "field_access",
        "array_access",
        "decimal_integer_literal",
        "string_literal",
    ],
    assignments: &[
        ["assignment_expression", "left", "right"],
        ["variable_declarator", "name", "value"],
    ],
    returns: &["return_statement", "yield_statement"],
    loops: &[
        "for_statement",
        "while_statement",
        "do_statement",
        "enhanced_for_statement",
    ],
    opaque: &["type_arguments", "modifiers", "formal_parameters"],
    call: "method_invocation",
    member: ["field_access", "object", "field"],
    index: "array_access",
    integer: "decimal_integer_literal",
    string_content: "string_fragment",
    ..braces::GRAMMAR
};

/// Whether JUnit runs a method as a test: by its annotation, or in version 3 by its name.
pub fn is_test_method(source: &Source, method: Node) -> bool {
    let modifiers = children(method)
        .into_iter()
        .find(|child| child.kind() == "modifiers");
    let mut annotations = modifiers
        .map(children)
        .unwrap_or_default()
        .into_iter()
        .map(|node| source.field(node, "name"));
    let is_old = source.field(method, "name").starts_with("test")
        && source.field(method, "parameters") == "()";
    method.kind() == "method_declaration"
        && source.field(method, "type") == "void"
        && modifiers.is_some_and(|modifiers| !source.text_of(modifiers).contains("static "))
        && (annotations.any(|name| name.ends_with("Test"))
            || (is_old && modifiers.is_some_and(|node| source.text_of(node).contains("public"))))
}
