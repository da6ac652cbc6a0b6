//! Generated tests, for the version of JUnit that their class uses.

use faultloc_core::Failure;
use faultloc_core::value::Value;

use super::{Java, is_test_method};
use crate::outline::Definition;
use crate::sketch::{
    Dialect, Expectation, HOLE, Places, Sketch, Slot, indented, insert, most_computed, quote,
};
use crate::{Node, Source, children, descendants};

impl Dialect for Java {
    fn subject<'t>(&self, source: &'t Source, check: Node<'t>) -> (Node<'t>, Option<String>) {
        let Some(&call) = children(check).last() else {
            return (check, None);
        };
        let arguments = call
            .child_by_field_name("arguments")
            .map(children)
            .unwrap_or_default();
        let texts = || {
            arguments
                .iter()
                .map(|argument| source.text_of(*argument))
                .filter(|text| !text.starts_with('"'))
        };
        let subject = match source.field(call, "name") {
            _ if call.kind() == "variable_declarator" => Some(source.field(call, "value")),
            "assertThrows" => arguments
                .get(1)
                .map(|lambda| source.field(*lambda, "body"))
                .filter(|body| !body.starts_with('{')),
            // The value that is expected comes first.
            "assertEquals" | "assertArrayEquals" | "assertSame" | "assertNotEquals" => {
                most_computed(texts().rev())
            }
            "assertTrue" | "assertFalse" | "assertNull" | "assertNotNull" => most_computed(texts()),
            _ => None,
        };
        (
            check,
            subject
                .filter(|subject| !subject.is_empty())
                .map(str::to_owned),
        )
    }

    fn observe(&self, expression: &str) -> String {
        format!("EQUALS({}, {});", quote(HOLE), shown(expression))
    }

    fn collect(&self, expression: &str) -> [String; 2] {
        [
            "final StringBuilder seen = new StringBuilder();".to_owned(),
            format!("seen.append({});", shown(expression)),
        ]
    }

    fn evaluate(&self, expression: &str) -> String {
        format!("{};", shown(expression))
    }

    /// The head is JUnit's package.
    fn opening(
        &self,
        source: &Source,
        test: &Definition,
        _inputs: &[(String, String)],
    ) -> Option<Sketch> {
        let packages = ["org.junit.jupiter.api", "junit.framework", "org.junit"];
        let package = packages
            .into_iter()
            .find(|package| source.text.contains(&format!("{package}.Test")))
            .unwrap_or(packages[1]);
        test.signature.parameters.is_empty().then(|| Sketch {
            head: package.to_owned(),
            body: String::new(),
        })
    }

    fn call(
        &self,
        source: &Source,
        function: &Definition,
        places: Places,
        _seen: &dyn Fn(&str) -> Option<Value>,
    ) -> Option<Sketch> {
        let simple = |parameter: Node| match source.field(parameter, "type") {
            "int" | "long" => Some("1"),
            "double" => Some("1.5"),
            "boolean" => Some("true"),
            "char" => Some("'a'"),
            "String" | "CharSequence" => Some("\"a b\""),
            _ => None,
        };
        let arguments = children(function.node.child_by_field_name("parameters")?)
            .into_iter()
            .map(simple)
            .collect::<Option<Vec<_>>>()?;
        let is_static = source.text
            [function.node.start_byte()..function.signature.body.start_byte()]
            .contains("static ");
        let package = places
            .path
            .rsplit_once("/java/")?
            .1
            .rsplit_once('/')?
            .0
            .replace('/', ".");
        is_static.then(|| Sketch {
            head: places.head.to_owned(),
            body: self.observe(&format!(
                "{package}.{}({})",
                function.name,
                arguments.join(", ")
            )),
        })
    }

    fn frame(&self) -> [&'static str; 2] {
        ["class A { void f() {\n", "\n} }"]
    }

    fn error_kind(&self, failure: &Failure) -> Option<String> {
        let kind = failure.message.split([':', '\n']).next()?;
        (kind.ends_with("Exception") && !kind.contains([' ', '$'])).then(|| kind.to_owned())
    }

    fn render(&self, name: &str, sketch: &Sketch, expectation: &Expectation) -> String {
        let (annotation, checks) = match sketch.head.as_str() {
            "junit.framework" => (String::new(), "junit.framework.Assert".to_owned()),
            "org.junit" => (
                "@org.junit.Test\n".to_owned(),
                "org.junit.Assert".to_owned(),
            ),
            package => (
                format!("@{package}.Test\n"),
                format!("{package}.Assertions"),
            ),
        };
        let body = sketch
            .body
            .replace("EQUALS(", &format!("{checks}.assertEquals("));
        let body = match expectation {
            Expectation::Completes => body,
            Expectation::Gives(text) => body.replace(&quote(HOLE), &quote(text)),
            Expectation::Raises(kind) => {
                let steps = indented(&body.replace(&quote(HOLE), "\"an exception\""), "    ");
                let check = format!(
                    "{checks}.assertEquals({}, thrown.getClass().getName());",
                    quote(kind)
                );
                format!(
                    "try {{\n{steps}\n}} catch (Exception thrown) {{\n    {check}\n    return;\n}}\n{checks}.fail();"
                )
            }
        };
        format!(
            "{annotation}public void test_{name}() throws Throwable {{\n{}\n}}",
            indented(&body.replace("\\x", "\\u00"), "    ")
        )
    }

    /// The class as it is, with its helpers, and with the new tests in place of the old.
    fn emit(&self, source: &Source, path: &str, tests: &[(&Slot, &str)]) -> (String, String) {
        let mut text = insert(source.text, tests).0;
        let old: Vec<std::ops::Range<usize>> = {
            let parsed = Source::parse(&Java, &text);
            let is_old = |node: &Node| {
                let name = format!(" {}(", parsed.field(*node, "name"));
                is_test_method(&parsed, *node)
                    && tests.iter().all(|(_, code)| !code.contains(&name))
            };
            descendants(parsed.root(), |node| node.kind() != "method_declaration")
                .filter(is_old)
                .map(|node| node.byte_range())
                .collect()
        };
        old.into_iter().rev().for_each(|range| {
            text.replace_range(text[..range.start].trim_end().len()..range.end, "")
        });
        let class = path
            .rsplit('/')
            .next()
            .unwrap_or(path)
            .trim_end_matches(".java");
        let name = format!("Test{}Generated", class.replace("Test", ""));
        let renamed = text
            .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
            .map(|part| match part.strip_prefix(class) {
                Some(rest) if !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_') => {
                    format!("{name}{rest}")
                }
                _ => part.to_owned(),
            });
        (format!("{name}.java"), renamed.collect())
    }

    fn adopt(&self, _mark: &str, _tests: &str) -> Option<String> {
        None
    }
}

/// It shows arrays by their content, and takes any type.
fn shown(expression: &str) -> String {
    format!("java.util.Arrays.deepToString(new Object[] {{{expression}}})")
}
