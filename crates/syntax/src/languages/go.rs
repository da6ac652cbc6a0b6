//! Go.

use crate::outline::Signature;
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

    fn is_test_file(&self, path: &str) -> bool {
        path.ends_with("_test.go") || path.split('/').any(|part| part == "testdata")
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        if !matches!(node.kind(), "function_declaration" | "method_declaration") {
            return None;
        }
        let name = source.field(node, "name");
        let receiver = node.child_by_field_name("receiver");
        let owner = receiver
            .and_then(|it| descendants(it, |_| true).find(|part| part.kind() == "type_identifier"));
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

static GRAMMAR: Grammar = Grammar {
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
