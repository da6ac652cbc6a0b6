//! C and C++.

use crate::outline::Signature;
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
        &["cc", "cpp", "cxx", "c++", "ii", "h", "hh", "hpp", "hxx"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_cpp::LANGUAGE.into()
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
            .filter(|it| !it.is_empty())
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&braces::GRAMMAR)
    }

    fn is_test_file(&self, path: &str) -> bool {
        is_test_file(path)
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        function(source, node)
    }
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
        .filter(|it| it.kind() == "function_declarator")
        .last()?;
    let name = declarators(declarator).last()?;
    let parameters = children(declarator.child_by_field_name("parameters")?).into_iter();
    let parameters = parameters
        .filter_map(|it| declarators(it).last())
        .filter(|it| it.kind() == "identifier");
    Some(Signature {
        name: without_arguments(source.text_of(name)),
        parameters: parameters.collect(),
        body: node.child_by_field_name("body")?,
    })
}

/// The declarators below a node, down to the name that they declare.
fn declarators(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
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

static C_GRAMMAR: Grammar = Grammar {
    truth: ["0", "1"],
    ..braces::GRAMMAR
};
