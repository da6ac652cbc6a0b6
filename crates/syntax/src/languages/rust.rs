//! Rust.

mod blocks;
mod dialect;
mod grammar;
mod macros;
pub mod position;
mod statements;

use crate::outline::{Signature, Statement, Step};
use crate::{Language, Node, Source, children, descendants};

pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn table(&self) -> Option<&'static crate::Grammar> {
        Some(&grammar::GRAMMAR)
    }

    fn dialect(&self) -> Option<&'static dyn crate::sketch::Dialect> {
        Some(&Rust)
    }

    fn uncover(&self, source: &Source) -> Option<String> {
        match macros::uncover(source) {
            Some(text) => blocks::uncover(&Source::parse(&Rust, &text)).or(Some(text.clone())),
            None => blocks::uncover(source),
        }
    }

    fn is_enclosure(&self, node: Node) -> bool {
        position::is_enclosure(node)
    }

    fn is_test_file(&self, path: &str) -> bool {
        let parts: Vec<&str> = path.split('/').collect();
        let Some((name, folders)) = parts.split_last() else {
            return false;
        };
        // Below `src`, a module may well be called `build` or `examples`.
        let package = folders.iter().position(|folder| *folder == "src");
        let beside_src = |folder: &&str| matches!(*folder, "benches" | "examples");
        folders.contains(&"tests")
            || (package.is_none() && (*name == "build.rs" || folders.iter().any(beside_src)))
            || *name == "tests.rs"
            || name.ends_with("_tests.rs")
    }

    fn is_test_code(&self, source: &Source, node: Node) -> bool {
        let marks_tests = |attribute: &Node| marks_tests(source.text_of(*attribute));
        match node.kind() {
            "source_file" => children(node)
                .iter()
                .filter(|child| child.kind() == "inner_attribute_item")
                .any(marks_tests),
            "function_item" | "mod_item" | "impl_item" | "trait_item" | "const_item"
            | "static_item" => position::attributes(source, node).iter().any(marks_tests),
            _ => false,
        }
    }

    fn separator(&self) -> &'static str {
        "::"
    }

    fn scope(&self, source: &Source, node: Node) -> Option<String> {
        match node.kind() {
            "mod_item" | "trait_item" => Some(source.field(node, "name").to_owned()),
            "impl_item" => {
                let name = |field| {
                    node.child_by_field_name(field)
                        .map(|found| type_name(source, found))
                };
                let own = name("type")?;
                Some(name("trait").map_or(own.clone(), |implemented| {
                    format!("<{own} as {implemented}>")
                }))
            }
            _ => None,
        }
        .filter(|name| !name.is_empty() && name != macros::MODULE)
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        if node.kind() != "function_item" {
            return None;
        }
        let patterns = children(node.child_by_field_name("parameters")?).into_iter();
        let parameters = patterns.filter_map(|parameter| parameter.child_by_field_name("pattern"));
        Some(Signature {
            name: source.field(node, "name").to_owned(),
            parameters: parameters
                .flat_map(|pattern| bindings(source, pattern))
                .collect(),
            body: node.child_by_field_name("body")?,
        })
    }

    fn statement<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        statements::statement(source, node)
    }

    fn step<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Step<'t>> {
        statements::step(source, node)
    }
}

/// The names that a pattern binds. Variants and constants are told from them by their capital letter.
pub fn bindings<'t>(source: &Source, pattern: Node<'t>) -> Vec<Node<'t>> {
    descendants(pattern, |node| node.kind() != "scoped_identifier")
        .filter(|node| matches!(node.kind(), "identifier" | "shorthand_field_identifier"))
        .filter(|node| !source.text_of(*node).starts_with(char::is_uppercase))
        .collect()
}

/// Whether an attribute makes a test, as `#[test]` and `#[tokio::test]` do, or keeps its item for test builds.
pub fn marks_tests(attribute: &str) -> bool {
    let text: String = attribute
        .chars()
        .filter(|letter| !letter.is_whitespace() && !"#![]".contains(*letter))
        .collect();
    let (path, arguments) = text.split_once('(').unwrap_or((&text, ""));
    match path.rsplit("::").next() {
        Some("cfg") => {
            let all = arguments
                .strip_prefix("all(")
                .filter(|all| !all.contains("any("));
            arguments == "test)"
                || all.is_some_and(|all| {
                    all.split(',')
                        .any(|part| part.trim_end_matches(')') == "test")
                })
        }
        Some("test" | "bench" | "rstest" | "test_case" | "quickcheck" | "proptest") => true,
        Some(name) => name.ends_with("_test"),
        None => false,
    }
}

/// A type as people name it: without its arguments.
fn type_name(source: &Source, node: Node) -> String {
    let plain = if node.kind() == "generic_type" {
        source.field(node, "type")
    } else {
        source.text_of(node)
    };
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests;
