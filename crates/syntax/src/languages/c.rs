//! C and C++.

mod mask;
pub mod preprocessor;
mod tokens;

use faultloc_core::ElementKind;

use crate::braces::StatementKinds;
use crate::grammar::Child;
use crate::outline::{Signature, Statement};
use crate::{Grammar, Language, Node, Source, braces, children};

pub struct C;

impl Language for C {
    fn name(&self) -> &'static str {
        "C"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["c", "i"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_c::LANGUAGE.into()
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&C_GRAMMAR)
    }

    fn uncover(&self, source: &Source) -> Option<String> {
        mask::plain_code(source.text)
    }

    fn is_enclosure(&self, node: Node) -> bool {
        is_enclosure(node)
    }

    fn statement<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        braces::statement(source, node, &STATEMENTS)
    }

    fn is_test_file(&self, path: &str) -> bool {
        is_test_file(path)
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        function(source, node)
    }
}

pub struct Cpp;

impl Language for Cpp {
    fn name(&self) -> &'static str {
        "C++"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[
            "cc", "cpp", "cxx", "c++", "ii", "h", "hh", "hpp", "hxx", "h++", "ipp", "inl", "tpp",
            "tcc", "txx", "inc",
        ]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_cpp::LANGUAGE.into()
    }

    /// A file that is only included may be C, where `new` is a name and `true` may be unknown.
    fn readings(&self, path: &str, text: &str) -> &'static [&'static dyn Language] {
        let is_included = [".h", ".inc", ".inl"].iter().any(|end| path.ends_with(end));
        if is_included && !tokens::has_cpp_syntax(text) {
            &[&C, &Cpp]
        } else {
            &[]
        }
    }

    fn separator(&self) -> &'static str {
        "::"
    }

    fn scope(&self, source: &Source, node: Node) -> Option<String> {
        let kinds = [
            "namespace_definition",
            "class_specifier",
            "struct_specifier",
            "union_specifier",
        ];
        kinds
            .contains(&node.kind())
            .then(|| without_arguments(source.field(node, "name")))
            .filter(|part| !part.is_empty())
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&CPP_GRAMMAR)
    }

    fn uncover(&self, source: &Source) -> Option<String> {
        mask::plain_code(source.text)
    }

    fn is_enclosure(&self, node: Node) -> bool {
        is_enclosure(node)
    }

    fn statement<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        braces::statement(source, node, &STATEMENTS)
    }

    fn is_test_file(&self, path: &str) -> bool {
        is_test_file(path)
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        function(source, node)
    }
}

fn is_enclosure(node: Node) -> bool {
    match node.kind() {
        // With a macro that it does not know, the grammar may take a class or a namespace for a function.
        "function_definition" => node
            .child_by_field_name("declarator")
            .is_some_and(|declarator| declarator.kind() != "identifier"),
        "lambda_expression" | "field_declaration_list" => true,
        _ => false,
    }
}

/// Whether a name is written as macros are.
pub fn is_macro_name(name: &str) -> bool {
    name.len() > 2
        && name.bytes().any(|letter| letter.is_ascii_uppercase())
        && name
            .bytes()
            .all(|letter| matches!(letter, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        && !name.starts_with(|letter: char| letter.is_ascii_digit())
}

fn is_test_file(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let stem = parts
        .next()
        .and_then(|name| name.split('.').next())
        .unwrap_or_default();
    stem.starts_with("test_")
        || ["_test", "_tests", "-test", "_unittest"]
            .iter()
            .any(|end| stem.ends_with(end))
        || parts.any(|folder| {
            matches!(
                folder,
                "test" | "tests" | "unittest" | "unittests" | "testsuite"
            )
        })
}

fn function<'t>(source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
    if node.kind() != "function_definition" {
        return None;
    }
    // The innermost is the function's own: those around it describe what it returns.
    let declarator = declarators(node)
        .filter(|part| part.kind() == "function_declarator")
        .last()?;
    let name = declarators(declarator).last()?;
    let parameters = children(declarator.child_by_field_name("parameters")?).into_iter();
    let parameters = parameters
        .filter_map(|part| declarators(part).last())
        .filter(|part| part.kind() == "identifier");
    let mut body = node.child_by_field_name("body")?;
    if body.kind() == "try_statement" {
        body = body.child_by_field_name("body")?;
    }
    Some(Signature {
        name: without_arguments(source.text_of(name)),
        parameters: parameters.collect(),
        body,
    })
}

/// The declarators below a node, down to the name that they declare.
pub fn declarators(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let inner = |node: &Node<'_>| {
        matches!(
            node.kind(),
            "reference_declarator" | "parenthesized_declarator"
        )
    };
    std::iter::successors(Some(node), move |node| {
        if inner(node) {
            children(*node).pop()
        } else {
            node.child_by_field_name("declarator")
        }
    })
    .skip(1)
}

/// `Box::get` for `Box<T>::get`. The brackets in an operator's name stay.
fn without_arguments(name: &str) -> String {
    let (path, operator) = name.split_at(name.find("operator").unwrap_or(name.len()));
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>' && !c.is_whitespace()
    };
    path.chars()
        .filter(is_outside)
        .chain(operator.chars())
        .collect()
}

static STATEMENTS: StatementKinds = StatementKinds {
    statements: &[
        ("if_statement", ElementKind::Branch),
        ("switch_statement", ElementKind::Branch),
        ("while_statement", ElementKind::Loop),
        ("for_statement", ElementKind::Loop),
        ("for_range_loop", ElementKind::Loop),
        ("return_statement", ElementKind::Return),
        ("co_return_statement", ElementKind::Return),
        ("throw_statement", ElementKind::Raise),
        ("break_statement", ElementKind::Jump),
        ("continue_statement", ElementKind::Jump),
        ("goto_statement", ElementKind::Jump),
    ],
    assignments: &["assignment_expression", "update_expression"],
    holders: &[
        "else_clause",
        "labeled_statement",
        "attributed_statement",
        "translation_unit",
        "declaration_list",
    ],
    bodies: &[],
};

static C_GRAMMAR: Grammar = Grammar {
    truth: ["0", "1"],
    ..CPP_GRAMMAR
};

const CPP_GRAMMAR: Grammar = Grammar {
    decisions: &[
        ("if_statement", Child::Field("condition")),
        ("while_statement", Child::Field("condition")),
        ("for_statement", Child::Field("condition")),
        ("conditional_expression", Child::Field("condition")),
    ],
    test_brackets: &["parenthesized_expression", "condition_clause"],
    lists: &["compound_statement", "case_statement"],
    declarations: &["declaration"],
    binding_tests: &["declaration"],
    atoms: &[
        "identifier",
        "this",
        "true",
        "false",
        "null",
        "parenthesized_expression",
        "call_expression",
        "field_expression",
        "subscript_expression",
        "number_literal",
        "string_literal",
    ],
    spreads: &["parameter_pack_expansion"],
    member: ["field_expression", "argument", "field"],
    assignments: &[
        ["assignment_expression", "left", "right"],
        ["init_declarator", "declarator", "value"],
    ],
    returns: &["return_statement", "co_return_statement"],
    loops: &[
        "for_statement",
        "while_statement",
        "do_statement",
        "for_range_loop",
    ],
    integer: "number_literal",
    string_content: "string_content",
    opaque: &[
        "template_argument_list",
        "sizeof_expression",
        "parameter_list",
    ],
    ..braces::GRAMMAR
};
