//! Python.

mod dialect;

use faultloc_core::ElementKind;
use faultloc_core::mutant::Operator::{Arithmetic, Bitwise, Logical, Relational};

use crate::grammar::{Child, Grammar};
use crate::outline::{Signature, Statement, Step};
use crate::{Language, Node, Source, children};

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyw"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn table(&self) -> Option<&'static Grammar> {
        Some(&GRAMMAR)
    }

    fn dialect(&self) -> Option<&'static dyn crate::sketch::Dialect> {
        Some(&Python)
    }

    fn is_test_file(&self, path: &str) -> bool {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        name.starts_with("test_")
            || name.ends_with("_test.py")
            || matches!(name, "conftest.py" | "tests.py")
            || folders
                .split('/')
                .any(|folder| matches!(folder, "test" | "tests"))
            || folders.split('/').next() == Some("testing")
    }

    fn scope(&self, source: &Source, node: Node) -> Option<String> {
        (node.kind() == "class_definition").then(|| source.field(node, "name").to_owned())
    }

    fn function<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Signature<'t>> {
        if node.kind() != "function_definition" {
            return None;
        }
        let parameters = parameters(source, node).map(|(_, name)| name).collect();
        Some(Signature {
            name: source.field(node, "name").to_owned(),
            parameters,
            body: node.child_by_field_name("body")?,
        })
    }

    fn optional_parameters(&self, source: &Source, function: Node) -> Vec<(usize, String)> {
        let optional = parameters(source, function)
            .enumerate()
            .filter(|(_, (node, _))| node.kind().ends_with("default_parameter"));
        optional
            .map(|(position, (_, name))| (position, source.text_of(name).to_owned()))
            .collect()
    }

    fn statement<'t>(&self, _source: &'t Source, node: Node<'t>) -> Option<Statement<'t>> {
        let simple = |kind| Some(Statement::simple(node, kind));
        let compound = |kind| {
            let colon = node
                .children(&mut node.walk())
                .find(|child| child.kind() == ":")?;
            Some(Statement::compound(node, kind, colon.end_byte()))
        };
        match node.kind() {
            "function_definition" => compound(ElementKind::Head),
            "if_statement" | "elif_clause" | "match_statement" => compound(ElementKind::Branch),
            "case_clause" | "except_clause" => compound(ElementKind::Arm),
            "for_statement" | "while_statement" => compound(ElementKind::Loop),
            "with_statement" => compound(ElementKind::Other),
            "class_definition" => compound(ElementKind::Declaration),
            "return_statement" => simple(ElementKind::Return),
            "raise_statement" | "assert_statement" => simple(ElementKind::Raise),
            "break_statement" | "continue_statement" => simple(ElementKind::Jump),
            "delete_statement" | "print_statement" => simple(ElementKind::Call),
            "import_statement" | "import_from_statement" | "pass_statement" => {
                simple(ElementKind::Declaration)
            }
            "expression_statement" => {
                let inner = node.named_child(0)?;
                match inner.kind() {
                    // Docstrings and bare annotations leave no code.
                    "string" | "concatenated_string" | "ellipsis" => None,
                    "assignment" if inner.child_by_field_name("right").is_none() => None,
                    "assignment" | "augmented_assignment" => simple(ElementKind::Assign),
                    "yield" => simple(ElementKind::Return),
                    _ => simple(ElementKind::Call),
                }
            }
            _ => None,
        }
    }

    fn step<'t>(&self, source: &'t Source, node: Node<'t>) -> Option<Step<'t>> {
        let statement = self
            .statement(source, node)
            .filter(|statement| statement.kind != ElementKind::Head)?;
        let checks = |text: &str| {
            let callee = text.split('(').next().unwrap_or_default();
            callee.contains("assert") || callee.ends_with("raises") || callee.ends_with("warns")
        };
        // A `with` that expects an error checks its body, so the body's last statement stands for it.
        let check = node.kind() != "with_statement" && checks(&source.text[statement.span])
            || !source.siblings_after(node).any(|next| next.is_named())
                && source.ancestors(node).nth(1).is_some_and(|outer| {
                    outer.kind() == "with_statement" && checks(source.text_of(outer))
                });
        Some(Step { node, check })
    }
}

/// Each parameter but the receiver, with its name.
fn parameters<'t>(
    source: &Source,
    function: Node<'t>,
) -> impl Iterator<Item = (Node<'t>, Node<'t>)> {
    let name = |parameter| {
        crate::descendants(parameter, |_| true).find(|inner| inner.kind() == "identifier")
    };
    (function
        .child_by_field_name("parameters")
        .into_iter()
        .flat_map(children))
    .filter_map(move |parameter| Some((parameter, name(parameter)?)))
    .filter(|(_, name)| !matches!(source.text_of(*name), "self" | "cls"))
}

static GRAMMAR: Grammar = Grammar {
    decisions: &[
        ("if_statement", Child::Field("condition")),
        ("elif_clause", Child::Field("condition")),
        ("while_statement", Child::Field("condition")),
        ("conditional_expression", Child::Nth(1)),
        ("if_clause", Child::Nth(0)),
    ],
    test_brackets: &[],
    lists: &["block"],
    declarations: &[],
    binding_tests: &[],
    binary: &[
        "binary_operator",
        "boolean_operator",
        "comparison_operator",
        "augmented_assignment",
    ],
    unary: &["not_operator", "unary_operator"],
    logical: ["and", "or"],
    swaps: &[
        ("<", Relational, &["<=", ">", ">="]),
        ("<=", Relational, &["<", ">=", ">"]),
        (">", Relational, &[">=", "<", "<="]),
        (">=", Relational, &[">", "<=", "<"]),
        ("==", Relational, &["!=", ">=", "<="]),
        ("!=", Relational, &["==", ">", "<"]),
        ("is", Relational, &["is not"]),
        ("is not", Relational, &["is"]),
        ("in", Relational, &["not in"]),
        ("not in", Relational, &["in"]),
        ("and", Logical, &["or"]),
        ("or", Logical, &["and"]),
        ("+", Arithmetic, &["-"]),
        ("-", Arithmetic, &["+"]),
        ("*", Arithmetic, &["/", "+"]),
        ("/", Arithmetic, &["//", "*"]),
        ("//", Arithmetic, &["/", "%"]),
        ("%", Arithmetic, &["//"]),
        ("**", Arithmetic, &["*"]),
        ("+=", Arithmetic, &["-=", "="]),
        ("-=", Arithmetic, &["+=", "="]),
        ("*=", Arithmetic, &["/=", "="]),
        ("/=", Arithmetic, &["*=", "//="]),
        ("&", Bitwise, &["|"]),
        ("|", Bitwise, &["&"]),
        ("^", Bitwise, &["|", "&"]),
        ("<<", Bitwise, &[">>"]),
        (">>", Bitwise, &["<<"]),
        ("|=", Bitwise, &["&=", "="]),
        ("&=", Bitwise, &["|=", "="]),
    ],
    truth: ["False", "True"],
    negation: "not $",
    nothing: "pass",
    terminator: "",
    parenthesized: "parenthesized_expression",
    atoms: &[
        "identifier",
        "attribute",
        "call",
        "subscript",
        "string",
        "integer",
        "float",
        "true",
        "false",
        "none",
        "list",
        "tuple",
        "dictionary",
        "set",
        "parenthesized_expression",
        "list_comprehension",
    ],
    call: "call",
    spreads: &["list_splat", "dictionary_splat"],
    member: ["attribute", "object", "attribute"],
    index: "subscript",
    bounds: &["slice"],
    assignments: &[
        ["assignment", "left", "right"],
        ["augmented_assignment", "left", "right"],
    ],
    returns: &["return_statement", "yield"],
    loops: &["for_statement", "while_statement"],
    variable: "identifier",
    integer: "integer",
    string_content: "string_content",
    opaque: &[
        "type",
        "case_pattern",
        "format_specifier",
        "as_pattern_target",
    ],
    siblings: &[
        &["min", "max"],
        &["any", "all"],
        &["floor", "ceil"],
        &["int", "round", "float"],
        &["str", "repr"],
        &["sorted", "reversed", "list"],
        &["startswith", "endswith"],
        &["strip", "lstrip", "rstrip"],
        &["lower", "upper"],
        &["find", "rfind"],
        &["split", "rsplit"],
        &["partition", "rpartition"],
        &["ljust", "rjust"],
        &["append", "extend"],
        &["add", "update"],
        &["match", "search", "fullmatch"],
        &["keys", "values", "items"],
        &["get", "pop", "setdefault"],
        &["copy", "deepcopy"],
        &["issubset", "issuperset"],
    ],
    stock_values: &["None", "False", "True"],
    conversions: &["int($)", "abs($)", "bool($)", "list($)", "str($)"],
    null_tests: Some(["$ is None", "$ is not None"]),
    named_argument: Some(["keyword_argument", "="]),
};
