//! Java.

mod dialect;

use crate::outline::Signature;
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
        let name = |it: Node<'t>| {
            it.child_by_field_name("name")
                .or_else(|| children(it).pop()?.child_by_field_name("name"))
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

static GRAMMAR: Grammar = Grammar {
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
        .map(|it| source.field(it, "name"));
    let is_old = source.field(method, "name").starts_with("test")
        && source.field(method, "parameters") == "()";
    method.kind() == "method_declaration"
        && source.field(method, "type") == "void"
        && modifiers.is_some_and(|modifiers| !source.text_of(modifiers).contains("static "))
        && (annotations.any(|name| name.ends_with("Test"))
            || (is_old && modifiers.is_some_and(|it| source.text_of(it).contains("public"))))
}
