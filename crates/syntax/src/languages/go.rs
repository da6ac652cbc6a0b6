//! Go.

use faultloc_core::ElementKind;

use crate::braces::StatementKinds;
use crate::grammar::Child;
use crate::outline::{Signature, Statement};
use crate::{Grammar, Language, Node, Source, braces, children, descendants};

pub struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&GRAMMAR)
    }

    fn is_enclosure(&self, node: Node) -> bool {
        matches!(
            node.kind(),
            "function_declaration" | "method_declaration" | "func_literal"
        )
    }

    fn statement<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        braces::statement(source, node, &STATEMENTS)
    }

    fn is_test_file(&self, path: &str) -> bool {
        path.ends_with("_test.go") || path.split('/').any(|part| part == "testdata")
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        if !matches!(node.kind(), "function_declaration" | "method_declaration") {
            return None;
        }
        let name = source.field(node, "name");
        let receiver = node.child_by_field_name("receiver");
        let owner = receiver.and_then(|list| {
            descendants(list, |_| true).find(|part| part.kind() == "type_identifier")
        });
        let groups = children(node.child_by_field_name("parameters")?).into_iter();
        Some(Signature {
            name: owner.map_or_else(
                || name.to_owned(),
                |owner| format!("{}.{name}", source.text_of(owner)),
            ),
            parameters: groups
                .flat_map(children)
                .filter(|part| part.kind() == "identifier")
                .collect(),
            body: node.child_by_field_name("body")?,
        })
    }
}

static STATEMENTS: StatementKinds = StatementKinds {
    statements: &[
        ("if_statement", ElementKind::Branch),
        ("expression_switch_statement", ElementKind::Branch),
        ("type_switch_statement", ElementKind::Branch),
        ("select_statement", ElementKind::Branch),
        ("for_statement", ElementKind::Loop),
        ("return_statement", ElementKind::Return),
        ("break_statement", ElementKind::Jump),
        ("continue_statement", ElementKind::Jump),
        ("goto_statement", ElementKind::Jump),
        ("go_statement", ElementKind::Call),
        ("defer_statement", ElementKind::Call),
        ("send_statement", ElementKind::Call),
        ("assignment_statement", ElementKind::Assign),
        ("short_var_declaration", ElementKind::Assign),
        ("inc_statement", ElementKind::Assign),
        ("dec_statement", ElementKind::Assign),
    ],
    assignments: &[],
    holders: &["source_file", "labeled_statement"],
    bodies: &[
        "expression_case",
        "type_case",
        "default_case",
        "communication_case",
    ],
};

static GRAMMAR: Grammar = Grammar {
    decisions: &[
        ("if_statement", Child::Field("condition")),
        ("for_clause", Child::Field("condition")),
        ("for_statement", Child::Nth(0)),
    ],
    test_brackets: &[],
    lists: &["block", "statement_list"],
    declarations: &[
        "short_var_declaration",
        "var_declaration",
        "const_declaration",
    ],
    // What else may come first in a `for`.
    binding_tests: &["for_clause", "range_clause", "block"],
    binary: &["binary_expression", "assignment_statement"],
    atoms: &[
        "identifier",
        "true",
        "false",
        "nil",
        "parenthesized_expression",
        "call_expression",
        "selector_expression",
        "index_expression",
        "int_literal",
    ],
    assignments: &[
        ["assignment_statement", "left", "right"],
        ["short_var_declaration", "left", "right"],
    ],
    loops: &["for_statement"],
    opaque: &["type_arguments", "parameter_list"],
    spreads: &["variadic_argument"],
    member: ["selector_expression", "operand", "field"],
    index: "index_expression",
    integer: "int_literal",
    string_content: "interpreted_string_literal_content",
    siblings: &[
        &["min", "max"],
        &["Min", "Max"],
        &["HasPrefix", "HasSuffix"],
        &["Index", "LastIndex"],
        &["ToLower", "ToUpper"],
    ],
    ..braces::GRAMMAR
};
