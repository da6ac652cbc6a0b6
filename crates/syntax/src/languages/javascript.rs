//! JavaScript and TypeScript, whose grammars name their functions alike.

mod mask;

use faultloc_core::ElementKind;

use crate::braces::StatementKinds;
use crate::grammar::Child;
use crate::outline::{Signature, Statement};
use crate::{Grammar, Language, Node, Source, braces, children};

pub struct Script {
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
}

pub static JAVASCRIPT: Script = Script {
    name: "JavaScript",
    extensions: &["js", "mjs", "cjs", "jsx"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
};
pub static TYPESCRIPT: Script = Script {
    name: "TypeScript",
    extensions: &["ts", "mts", "cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
};
pub static TSX: Script = Script {
    name: "TSX",
    extensions: &["tsx"],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
};

impl Language for Script {
    fn name(&self) -> &'static str {
        self.name
    }

    fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    fn uncover(&self, source: &Source) -> Option<String> {
        mask::without_unknown_syntax(source)
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&GRAMMAR)
    }

    /// JavaScript with Flow's types reads best as TypeScript.
    fn readings(&self, _path: &str, _text: &str) -> &'static [&'static dyn Language] {
        static UNTYPED_OR_TYPED: [&dyn Language; 2] = [&JAVASCRIPT, &TSX];
        if self.name == JAVASCRIPT.name {
            &UNTYPED_OR_TYPED
        } else {
            &[]
        }
    }

    fn is_enclosure(&self, node: Node) -> bool {
        matches!(
            node.kind(),
            "function_declaration"
                | "generator_function_declaration"
                | "function_expression"
                | "generator_function"
                | "arrow_function"
                | "method_definition"
                | "class_static_block"
                | "ambient_declaration"
        )
    }

    fn statement<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        let statement = braces::statement(source, node, &STATEMENTS)?;
        let is_ambient = source
            .enclosure(node)
            .is_some_and(|outer| outer.kind() == "ambient_declaration");
        let is_namespace = node.kind() == "expression_statement"
            && node
                .named_child(0)
                .is_some_and(|inner| inner.kind() == "internal_module");
        (!is_ambient && !is_namespace && !is_directive(node)).then_some(statement)
    }

    fn is_test_file(&self, path: &str) -> bool {
        let mut parts = path.rsplit('/');
        let stem = parts
            .next()
            .and_then(|name| name.rsplit_once('.'))
            .map_or("", |(stem, _)| stem);
        stem == "test"
            || stem.starts_with("test-")
            || [".test", ".spec", "-test", "_test"]
                .iter()
                .any(|end| stem.ends_with(end))
            || parts.any(|folder| matches!(folder, "test" | "tests" | "__tests__" | "__mocks__"))
    }

    fn scope(&self, source: &Source, node: Node) -> Option<String> {
        let name = match node.kind() {
            "class_declaration" | "abstract_class_declaration" | "class" | "internal_module" => {
                source.field(node, "name")
            }
            _ => {
                let (target, value) = binding(source, node)?;
                let is_nameless_class =
                    value.kind() == "class" && value.child_by_field_name("name").is_none();
                if value.kind() == "object" || is_nameless_class {
                    target
                } else {
                    ""
                }
            }
        };
        Some(name)
            .filter(|name| !name.is_empty())
            .map(plain_name)
            .filter(|name| !name.is_empty())
    }

    /// A function that has no name of its own takes that of the variable or property that it is given to.
    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        let (name, function) = match node.kind() {
            "function_declaration"
            | "generator_function_declaration"
            | "method_definition"
            | "function_expression" => (source.field(node, "name"), node),
            _ => binding(source, node).filter(|(_, value)| is_nameless_function(*value))?,
        };
        let list = function
            .child_by_field_name("parameters")
            .map(children)
            .unwrap_or_default();
        let bound = |node: Node<'t>| {
            node.child_by_field_name("pattern")
                .or(node.child_by_field_name("left"))
                .unwrap_or(node)
        };
        let parameters = list
            .into_iter()
            .map(bound)
            .chain(function.child_by_field_name("parameter"));
        Some(Signature {
            name: Some(plain_name(name)).filter(|name| !name.is_empty())?,
            parameters: parameters
                .filter(|node| node.kind() == "identifier")
                .collect(),
            body: function.child_by_field_name("body")?,
        })
    }
}

/// Whether a statement is only a string, as `"use strict"` is.
pub fn is_directive(node: Node) -> bool {
    node.kind() == "expression_statement"
        && node
            .named_child(0)
            .is_some_and(|inner| inner.kind() == "string")
}

/// The target and the value of a declaration, an assignment, a field or a property.
fn binding<'t>(source: &'t Source, node: Node<'t>) -> Option<(&'t str, Node<'t>)> {
    let (target, value) = match node.kind() {
        "variable_declarator" | "public_field_definition" => ("name", "value"),
        "field_definition" => ("property", "value"),
        "pair" => ("key", "value"),
        "assignment_expression" => ("left", "right"),
        "export_statement" => return Some(("default", node.child_by_field_name("value")?)),
        _ => return None,
    };
    Some((source.field(node, target), node.child_by_field_name(value)?))
}

fn is_nameless_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function" | "function_expression" | "generator_function"
    ) && node.child_by_field_name("name").is_none()
}

/// `Cart.add` for `Cart.prototype.add`, and `add` for `module.exports.add`.
fn plain_name(target: &str) -> String {
    let parts = target.trim_matches(['"', '\'']).split('.').map(str::trim);
    parts
        .filter(|part| !matches!(*part, "prototype" | "this" | "module"))
        .collect::<Vec<_>>()
        .join(".")
        .replace("exports.", "")
}

static STATEMENTS: StatementKinds = StatementKinds {
    statements: &[
        ("if_statement", ElementKind::Branch),
        ("switch_statement", ElementKind::Branch),
        ("while_statement", ElementKind::Loop),
        ("for_statement", ElementKind::Loop),
        ("for_in_statement", ElementKind::Loop),
        ("return_statement", ElementKind::Return),
        ("throw_statement", ElementKind::Raise),
        ("break_statement", ElementKind::Jump),
        ("continue_statement", ElementKind::Jump),
    ],
    assignments: &[
        "assignment_expression",
        "augmented_assignment_expression",
        "update_expression",
    ],
    holders: &["else_clause", "labeled_statement", "export_statement"],
    bodies: &["class_body"],
};

static GRAMMAR: Grammar = Grammar {
    decisions: &[
        ("if_statement", Child::Field("condition")),
        ("while_statement", Child::Field("condition")),
        ("for_statement", Child::Field("condition")),
        ("ternary_expression", Child::Field("condition")),
    ],
    lists: &[
        "program",
        "statement_block",
        "switch_case",
        "switch_default",
    ],
    declarations: &["lexical_declaration", "variable_declaration"],
    binding_tests: &["empty_statement", "expression_statement"],
    binary: &[
        "binary_expression",
        "assignment_expression",
        "augmented_assignment_expression",
    ],
    atoms: &[
        "identifier",
        "this",
        "true",
        "false",
        "null",
        "parenthesized_expression",
        "call_expression",
        "member_expression",
        "subscript_expression",
        "number",
        "string",
    ],
    assignments: &[
        ["assignment_expression", "left", "right"],
        ["augmented_assignment_expression", "left", "right"],
        ["variable_declarator", "name", "value"],
    ],
    loops: &[
        "for_statement",
        "while_statement",
        "do_statement",
        "for_in_statement",
    ],
    opaque: &[
        "type_annotation",
        "type_arguments",
        "type_parameters",
        "formal_parameters",
    ],
    spreads: &["spread_element"],
    member: ["member_expression", "object", "property"],
    integer: "number",
    string_content: "string_fragment",
    stock_values: &["undefined", "false", "true"],
    null_tests: Some(["$ === undefined", "$ !== undefined"]),
    ..braces::GRAMMAR
};
