//! Generated tests, as pytest runs them.

use faultloc_core::Failure;
use faultloc_core::value::Value;

use super::{Python, parameters};
use crate::outline::Definition;
use crate::sketch::{
    Dialect, Expectation, HOLE, Places, Sketch, Slot, indented, insert, most_computed, quote,
};
use crate::{Language, Node, Outline, Source, children, descendants};

/// They come of a name that a version lacks, or of confinement.
const ILL_FORMED: [&str; 4] = [
    "NameError",
    "ImportError",
    "ModuleNotFoundError",
    "PermissionError",
];
/// They are the code's own answer only if it has been entered.
const MISUSE: [&str; 4] = [
    "AssertionError",
    "TypeError",
    "AttributeError",
    "UnboundLocalError",
];

impl Dialect for Python {
    fn subject<'t>(&self, source: &'t Source, check: Node<'t>) -> (Node<'t>, Option<String>) {
        let texts =
            |nodes: Vec<Node>| Vec::from_iter(nodes.into_iter().map(|node| source.text_of(node)));
        let Some(&first) = children(check).first() else {
            return (check, None);
        };
        let outer = check
            .parent()
            .filter(|block| children(*block).len() == 1)
            .and_then(|block| block.parent());
        let expects_error = |outer: &Node| {
            outer.kind() == "with_statement"
                && source
                    .text_of(children(*outer)[0])
                    .to_lowercase()
                    .contains("raises")
        };
        let callee = source.field(first, "function");
        let arguments = texts(
            first
                .child_by_field_name("arguments")
                .map(children)
                .unwrap_or_default(),
        );
        let subject = match (check.kind(), callee.strip_prefix("self.assert")) {
            ("assert_statement", _) if first.kind() == "comparison_operator" => {
                most_computed(texts(children(first)).into_iter())
            }
            ("assert_statement", _) => Some(source.text_of(first)),
            _ if arguments.len() > 1
                && (callee == "self.assertRaises" || callee == "pytest.raises") =>
            {
                return (
                    check,
                    Some(format!("{}({})", arguments[1], arguments[2..].join(", "))),
                );
            }
            (_, Some("True" | "False" | "IsNone" | "IsNotNone" | "IsInstance")) => {
                arguments.first().copied()
            }
            (_, Some(name))
                if name.ends_with("Equal")
                    || matches!(name, "In" | "NotIn" | "Is" | "Less" | "Greater") =>
            {
                most_computed(arguments.iter().take(2).copied())
            }
            ("expression_statement", _)
                if callee.starts_with("self.")
                    || callee.contains("assert")
                    || callee.contains("check") =>
            {
                None
            }
            ("expression_statement", _) if !first.kind().contains("assignment") => {
                Some(source.text_of(first))
            }
            // Any other kind of assignment runs code of its own.
            _ if first.kind() == "assignment"
                && !source.field(first, "left").contains(['.', '[']) =>
            {
                first
                    .child_by_field_name("right")
                    .map(|value| source.text_of(value))
            }
            _ => None,
        };
        (
            outer
                .filter(|outer| expects_error(outer) && subject.is_some())
                .unwrap_or(check),
            subject.map(str::to_owned),
        )
    }

    fn observe(&self, expression: &str) -> String {
        format!("assert repr({expression}) == {}", quote(HOLE))
    }

    fn collect(&self, expression: &str) -> [String; 2] {
        [
            "seen = []".to_owned(),
            format!("seen.append(repr({expression}))"),
        ]
    }

    fn evaluate(&self, expression: &str) -> String {
        format!("_ = ({expression})")
    }

    fn opening(
        &self,
        source: &Source,
        test: &Definition,
        inputs: &[(String, String)],
    ) -> Option<Sketch> {
        let decorators = test
            .node
            .parent()
            .filter(|outer| outer.kind() == "decorated_definition");
        let has_rows = decorators.is_some_and(|outer| {
            source.text[outer.start_byte()..test.node.start_byte()].contains("parametrize")
        });
        if source.text_of(test.node).starts_with("async") || (has_rows && inputs.is_empty()) {
            return None;
        }
        let names = parameters(source, test.node).map(|(_, name)| source.text_of(name));
        let fixtures = names.filter(|name| inputs.iter().all(|(own, _)| own != name));
        let receiver = source
            .field(test.node, "parameters")
            .starts_with("(self")
            .then_some("self");
        let is_used = |name: &str| source.text_of(test.signature.body).contains(name);
        let bindings = inputs
            .iter()
            .filter(|(name, _)| is_used(name))
            .map(|(name, value)| {
                let imports = [
                    ("datetime.", "import datetime\n"),
                    ("Decimal(", "from decimal import Decimal\n"),
                ];
                let imports = String::from_iter(
                    imports
                        .iter()
                        .filter(|(sign, _)| value.contains(sign))
                        .map(|(_, line)| *line),
                );
                format!("{imports}{name} = {value}\n")
            });
        Some(Sketch {
            head: Vec::from_iter(receiver.into_iter().chain(fixtures)).join(", "),
            body: bindings.collect(),
        })
    }

    fn call(
        &self,
        source: &Source,
        function: &Definition,
        places: Places,
        seen: &dyn Fn(&str) -> Option<Value>,
    ) -> Option<Sketch> {
        let name = Some(&function.name).filter(|name| !name.contains('.'))?;
        let module = places
            .path
            .trim_start_matches("src/")
            .trim_end_matches(".py")
            .trim_end_matches("/__init__")
            .replace('/', ".");
        let mut arguments = Vec::new();
        for (parameter, own) in parameters(source, function.node)
            .filter(|(node, _)| !source.text_of(*node).starts_with('*'))
        {
            let own = source.text_of(own);
            let literal =
                seen(own).and_then(|Value { kind, text, .. }| match (kind.as_str(), text?) {
                    ("str", text) => Some(quote(&text)),
                    (_, text) => Some(text).filter(|text| {
                        !text.contains(['<', 'n']) && !text.contains("...") || text == "None"
                    }),
                });
            let simple = match source.field(parameter, "type") {
                "str" => "\"a\"",
                "float" => "1.5",
                "bool" => "True",
                _ => "1",
            };
            match (literal, parameter.kind().ends_with("default_parameter")) {
                (Some(literal), true) => arguments.push(format!("{own}={literal}")),
                (literal, false) => arguments.push(literal.unwrap_or(simple.to_owned())),
                (None, true) => {}
            }
        }
        let body = format!(
            "from {module} import {name}\n{}",
            self.observe(&format!("{name}({})", arguments.join(", ")))
        );
        Some(Sketch {
            head: if places.head.starts_with("self") {
                "self"
            } else {
                ""
            }
            .to_owned(),
            body,
        })
    }

    fn slot_without_function(&self, source: &Source, id: &str) -> Option<(Slot, Sketch)> {
        let end = Slot {
            at: source.text.trim_end().len(),
            indent: String::new(),
        };
        let [_, class, _] = id.split('[').next()?.split("::").collect::<Vec<_>>()[..] else {
            return Some((end, Sketch::default()));
        };
        let is_it =
            |node: &Node| node.kind() == "class_definition" && source.field(*node, "name") == class;
        let Some(definition) = descendants(source.root(), |_| true).find(is_it) else {
            // The class is made at run time.
            return Some((
                end,
                Sketch {
                    head: String::new(),
                    body: format!("self = {class}()\nself.setUp()\n"),
                },
            ));
        };
        let last = children(definition.child_by_field_name("body")?).pop()?;
        Some((
            Slot::after(source, last),
            Sketch {
                head: "self".to_owned(),
                body: String::new(),
            },
        ))
    }

    fn misfits(&self) -> &'static [&'static str] {
        &["None", "1", "\"a\"", "[]"]
    }

    fn frame(&self) -> [&'static str; 2] {
        ["", "\n"]
    }

    fn error_kind(&self, failure: &Failure) -> Option<String> {
        let kind = failure.message.split([':', '\n']).next()?;
        let is_in_code = failure
            .frames
            .iter()
            .any(|frame| !frame.file.starts_with(['/', '<']) && !Python.is_test_file(&frame.file));
        let is_ill_formed = ILL_FORMED.contains(&kind) || (MISUSE.contains(&kind) && !is_in_code);
        (!is_ill_formed && !kind.contains(' ') && kind != "Failed").then(|| kind.to_owned())
    }

    fn render(&self, name: &str, sketch: &Sketch, expectation: &Expectation) -> String {
        let (hole, body) = (quote(HOLE), &sketch.body);
        let observed = body
            .rsplit_once("assert repr(")
            .and_then(|(before, rest)| Some((before, rest.strip_suffix(&format!(") == {hole}"))?)));
        let is_plain = |text: &str| {
            text.parse::<f64>().is_ok_and(f64::is_finite) || text.starts_with(['\'', '"'])
        };
        let body = match (expectation, observed) {
            (Expectation::Completes, _) => body.clone(),
            (Expectation::Gives(text), Some((before, subject)))
                if is_plain(text)
                    && subject.ends_with(')')
                    && !subject.contains(" if ")
                    && !subject.starts_with("not ") =>
            {
                format!("{before}assert {subject} == {text}")
            }
            (Expectation::Gives(text), _) => body.replace(&hole, &quote(text)),
            (Expectation::Raises(kind), _) => {
                let steps = indented(
                    &observed.map_or(body.clone(), |(before, subject)| {
                        format!("{before}repr({subject})")
                    }),
                    "    ",
                );
                format!(
                    "import pytest\n\nwith pytest.raises(Exception) as caught:\n{steps}\nassert caught.typename == {}",
                    quote(kind)
                )
            }
        };
        format!(
            "def test_{name}({}):\n{}",
            sketch.head,
            indented(&body, "    ")
        )
    }

    /// The file as it is, with its helpers and fixtures, and with the new tests in place of the old.
    fn emit(&self, source: &Source, path: &str, tests: &[(&Slot, &str)]) -> (String, String) {
        let mut text = insert(source.text, tests).0;
        let old: Vec<std::ops::Range<usize>> = {
            let parsed = Source::parse(&Python, &text);
            let outline = Outline::of(&parsed, true);
            let is_old = |name: &str| {
                name.starts_with("test")
                    && tests
                        .iter()
                        .all(|(_, code)| !code.starts_with(&format!("def {name}(")))
            };
            let functions = outline
                .functions
                .iter()
                .filter(|function| function.parent.is_none() && is_old(&function.signature.name));
            let whole = |function: &Definition| {
                function
                    .node
                    .parent()
                    .filter(|outer| outer.kind() == "decorated_definition")
                    .unwrap_or(function.node)
                    .byte_range()
            };
            functions.map(whole).collect()
        };
        for range in old.into_iter().rev() {
            let before = text[..range.start].trim_end();
            let (start, with) = if before.ends_with(':') {
                (range.start, "pass")
            } else {
                (before.len(), "")
            };
            text.replace_range(start..range.end, with);
        }
        (
            format!(
                "{}_generated.py",
                path.rsplit('/')
                    .next()
                    .unwrap_or(path)
                    .trim_end_matches(".py")
            ),
            text,
        )
    }

    fn adopt(&self, _mark: &str, _tests: &str) -> Option<String> {
        None
    }
}
