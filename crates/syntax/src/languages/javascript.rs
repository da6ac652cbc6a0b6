//! JavaScript and TypeScript, whose grammars name their functions alike.

use crate::outline::Signature;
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

    fn table(&self) -> Option<&'static Grammar> {
        Some(&GRAMMAR)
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
        let bound = |it: Node<'t>| {
            it.child_by_field_name("pattern")
                .or(it.child_by_field_name("left"))
                .unwrap_or(it)
        };
        let parameters = list
            .into_iter()
            .map(bound)
            .chain(function.child_by_field_name("parameter"));
        Some(Signature {
            name: Some(plain_name(name)).filter(|name| !name.is_empty())?,
            parameters: parameters.filter(|it| it.kind() == "identifier").collect(),
            body: function.child_by_field_name("body")?,
        })
    }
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

static GRAMMAR: Grammar = Grammar {
    member: ["member_expression", "object", "property"],
    integer: "number",
    string_content: "string_fragment",
    stock_values: &["undefined", "false", "true"],
    null_tests: Some(["$ === undefined", "$ !== undefined"]),
    ..braces::GRAMMAR
};
