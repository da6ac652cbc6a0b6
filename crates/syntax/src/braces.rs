//! What the languages with C's braces share: their statements, and most of their table.

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator::{Arithmetic, Bitwise, Logical, Relational};

use crate::grammar::{Child, Grammar};
use crate::outline::{Statement, Step};
use crate::{Node, Source, children, descendants};

/// The nodes that hold a list of statements.
pub fn is_list(kind: &str) -> bool {
    matches!(
        kind,
        "block"
            | "statement_block"
            | "compound_statement"
            | "statement_list"
            | "constructor_body"
            | "program"
    ) || matches!(
        kind,
        "case_statement" | "switch_case" | "switch_default" | "switch_block_statement_group"
    ) || matches!(
        kind,
        "preproc_if" | "preproc_ifdef" | "preproc_else" | "preproc_elif"
    )
}

pub fn is_declaration(node: Node) -> bool {
    node.kind().ends_with("declaration")
}

/// A named function's head, or a statement that stands by itself and not in the head of another.
pub fn statement<'t>(source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
    if let Some(signature) = source.language.function(source, node) {
        let (kind, body) = (ElementKind::Head, signature.body);
        let end = source.text[..body.start_byte()].trim_end().len();
        return Some(if is_list(body.kind()) {
            Statement::compound(node, kind, end)
        } else {
            Statement::simple(node, ElementKind::Return)
        });
    }
    let is_test_of_do = node.parent().is_some_and(|parent| {
        parent.kind() == "do_statement" && parent.child_by_field_name("condition") == Some(node)
    });
    if is_test_of_do {
        return Some(Statement::simple(node, ElementKind::Loop));
    }
    let first = || children(node).first().map_or("", Node::kind);
    let kind = match node.kind() {
        "if_statement"
        | "switch_statement"
        | "switch_expression"
        | "expression_switch_statement"
        | "type_switch_statement" => ElementKind::Branch,
        "while_statement"
        | "for_statement"
        | "for_in_statement"
        | "enhanced_for_statement"
        | "for_range_loop" => ElementKind::Loop,
        "return_statement" | "co_return_statement" | "yield_statement" => ElementKind::Return,
        "throw_statement" | "assert_statement" => ElementKind::Raise,
        "break_statement" | "continue_statement" | "goto_statement" => ElementKind::Jump,
        "expression_statement" if matches!(first(), "" | "string") => return None,
        "expression_statement"
            if first().contains("assignment") || first() == "update_expression" =>
        {
            ElementKind::Assign
        }
        "expression_statement"
        | "go_statement"
        | "defer_statement"
        | "send_statement"
        | "explicit_constructor_invocation" => ElementKind::Call,
        "assignment_statement" | "short_var_declaration" | "inc_statement" | "dec_statement" => {
            ElementKind::Assign
        }
        "declaration"
        | "local_variable_declaration"
        | "lexical_declaration"
        | "variable_declaration"
        | "var_declaration"
        | "const_declaration"
        | "field_declaration"
        | "constant_declaration"
            if has_value(source, node) =>
        {
            ElementKind::Assign
        }
        _ => return None,
    };
    let defines = |inner: &Node| source.language.function(source, *inner).is_some();
    if !stands_alone(node) || children(node).iter().any(defines) {
        return None;
    }
    // A function that is passed as an argument has statements of its own.
    let is_body = |inner: Node| {
        let is_branch = ["consequence", "body"]
            .iter()
            .any(|field| node.child_by_field_name(field) == Some(inner));
        inner != node
            && (is_branch
                || is_list(inner.kind())
                || inner.kind().ends_with("_case")
                || inner.kind() == "class_body")
    };
    let body = descendants(node, |inner| !is_body(inner)).find(|inner| is_body(*inner));
    let end = body.map_or(node.end_byte(), |body| {
        source.text[..body.start_byte()].trim_end().len()
    });
    Some(Statement::compound(node, kind, end))
}

fn has_value(source: &Source, declaration: Node) -> bool {
    let has = |part: &Node| {
        part.child_by_field_name("value").is_some()
            || source.field(*part, "declarator").contains('=')
    };
    descendants(declaration, |inner| {
        inner == declaration || inner.kind().ends_with("_list")
    })
    .any(|part| has(&part))
}

fn stands_alone(node: Node) -> bool {
    let Some(parent) = node.parent() else {
        return false;
    };
    let is = |field| parent.child_by_field_name(field) == Some(node);
    (is_list(parent.kind()) && !is("value") && !is("condition"))
        || matches!(
            parent.kind(),
            "else_clause" | "labeled_statement" | "export_statement" | "switch_rule"
        )
        || matches!(
            parent.kind(),
            "translation_unit"
                | "source_file"
                | "declaration_list"
                | "class_body"
                | "interface_body"
                | "enum_body_declarations"
        )
        || ["consequence", "alternative", "body"].into_iter().any(is)
            && (node.kind().ends_with("statement")
                || node.kind() == "switch_expression" && parent.kind().ends_with("statement"))
}

pub fn step<'t>(source: &'t Source, node: Node<'t>) -> Option<Step<'t>> {
    let statement = statement(source, node).filter(|found| found.kind != ElementKind::Head)?;
    let callee = source.text[statement.span]
        .split('(')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let checks = [
        "assert", "expect", "require", "check", "verify", "t.error", "t.fatal",
    ]
    .iter()
    .any(|word| callee.contains(word));
    Some(Step {
        node,
        check: checks && statement.kind != ElementKind::Assign,
    })
}

/// Each language overrides what it names otherwise.
pub const GRAMMAR: Grammar = Grammar {
    decisions: &[
        ("if_statement", Child::Field("condition")),
        ("while_statement", Child::Field("condition")),
        ("for_statement", Child::Field("condition")),
        ("for_clause", Child::Field("condition")),
        ("conditional_expression", Child::Field("condition")),
        ("ternary_expression", Child::Field("condition")),
    ],
    binding_tests: &["declaration", "empty_statement", "expression_statement"],
    binary: &[
        "binary_expression",
        "assignment_expression",
        "augmented_assignment_expression",
        "assignment_statement",
    ],
    unary: &["unary_expression"],
    logical: ["&&", "||"],
    swaps: &[
        ("<", Relational, &["<=", ">", ">="]),
        ("<=", Relational, &["<", ">=", ">"]),
        (">", Relational, &[">=", "<", "<="]),
        (">=", Relational, &[">", "<=", "<"]),
        ("==", Relational, &["!="]),
        ("!=", Relational, &["=="]),
        ("===", Relational, &["!=="]),
        ("!==", Relational, &["==="]),
        ("&&", Logical, &["||"]),
        ("||", Logical, &["&&"]),
        ("+", Arithmetic, &["-"]),
        ("-", Arithmetic, &["+"]),
        ("*", Arithmetic, &["/", "+"]),
        ("/", Arithmetic, &["*", "%"]),
        ("%", Arithmetic, &["/"]),
        ("+=", Arithmetic, &["-=", "="]),
        ("-=", Arithmetic, &["+=", "="]),
        ("*=", Arithmetic, &["/=", "="]),
        ("/=", Arithmetic, &["*="]),
        ("&", Bitwise, &["|"]),
        ("|", Bitwise, &["&"]),
        ("^", Bitwise, &["|", "&"]),
        ("<<", Bitwise, &[">>"]),
        (">>", Bitwise, &["<<"]),
        ("|=", Bitwise, &["&=", "="]),
        ("&=", Bitwise, &["|=", "="]),
    ],
    truth: ["false", "true"],
    negation: "!$",
    nothing: "{}",
    terminator: "; ",
    parenthesized: "parenthesized_expression",
    atoms: &[
        "identifier",
        "this",
        "true",
        "false",
        "null",
        "nil",
        "parenthesized_expression",
        "call_expression",
        "method_invocation",
        "field_expression",
        "field_access",
        "member_expression",
        "selector_expression",
        "subscript_expression",
        "array_access",
        "index_expression",
        "number",
        "number_literal",
        "int_literal",
        "decimal_integer_literal",
        "string",
        "string_literal",
    ],
    call: "call_expression",
    member: ["field_expression", "argument", "field"],
    index: "subscript_expression",
    bounds: &[],
    assignments: &[
        ["assignment_expression", "left", "right"],
        ["augmented_assignment_expression", "left", "right"],
        ["assignment_statement", "left", "right"],
        ["short_var_declaration", "left", "right"],
        ["variable_declarator", "name", "value"],
        ["init_declarator", "declarator", "value"],
    ],
    returns: &["return_statement"],
    loops: &[
        "for_statement",
        "while_statement",
        "do_statement",
        "for_in_statement",
        "enhanced_for_statement",
        "for_range_loop",
    ],
    variable: "identifier",
    integer: "number_literal",
    string_content: "string_content",
    opaque: &[
        "type_annotation",
        "type_arguments",
        "template_argument_list",
        "modifiers",
        "sizeof_expression",
        "formal_parameters",
        "parameter_list",
    ],
    siblings: &[
        &["min", "max"],
        &["floor", "ceil", "round"],
        &["startsWith", "endsWith"],
        &["indexOf", "lastIndexOf"],
        &["toLowerCase", "toUpperCase"],
    ],
    stock_values: &[],
    conversions: &[],
    null_tests: None,
    named_argument: None,
};
