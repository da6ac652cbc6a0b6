//! Generated tests, as libtest runs them.

use faultloc_core::Failure;
use faultloc_core::value::Value;

use super::Rust;
use crate::outline::Definition;
use crate::sketch::{
    Dialect, Expectation, HOLE, Places, Sketch, Slot, indented, items, most_computed, quote,
};
use crate::{Language, Node, Source, children};

impl Dialect for Rust {
    fn subject<'t>(&self, source: &'t Source, check: Node<'t>) -> (Node<'t>, Option<String>) {
        let inner = if check.kind() == "expression_statement" {
            children(check)[0]
        } else {
            check
        };
        let arguments = || {
            children(inner)
                .pop()
                .map(items)
                .unwrap_or_default()
                .into_iter()
                .map(|item| &source.text[item])
        };
        let subject = match (
            inner.kind(),
            source.field(inner, "macro").trim_start_matches("debug_"),
        ) {
            (_, "assert_eq" | "assert_ne") => most_computed(arguments().take(2)),
            (_, "assert") => arguments().next(),
            ("let_declaration", _) => Some(source.field(inner, "value")),
            _ => None,
        };
        (
            check,
            subject
                .filter(|_| check.kind() != "match_arm")
                .map(str::to_owned),
        )
    }

    fn observe(&self, expression: &str) -> String {
        format!(
            "assert_eq!(format!(\"{{:?}}\", {expression}), {});",
            quote(HOLE)
        )
    }

    fn collect(&self, expression: &str) -> [String; 2] {
        [
            "let mut seen = Vec::new();".to_owned(),
            format!("seen.push(format!(\"{{:?}}\", {expression}));"),
        ]
    }

    fn evaluate(&self, expression: &str) -> String {
        format!("let _ = &({expression});")
    }

    fn opening(
        &self,
        source: &Source,
        test: &Definition,
        _inputs: &[(String, String)],
    ) -> Option<Sketch> {
        let is_plain = source
            .text_of(test.node)
            .trim_start_matches("pub ")
            .starts_with("fn")
            && test.signature.parameters.is_empty();
        is_plain.then(|| Sketch {
            head: source.field(test.node, "return_type").to_owned(),
            body: String::new(),
        })
    }

    fn call(
        &self,
        source: &Source,
        function: &Definition,
        places: Places,
        seen: &dyn Fn(&str) -> Option<Value>,
    ) -> Option<Sketch> {
        let argument = |parameter: Node| {
            let known = seen(source.field(parameter, "pattern")).and_then(|value| value.text);
            let kind = source.field(parameter, "type");
            Some(match kind.rsplit(' ').next()?.trim_start_matches('&') {
                "str" => quote(known.as_deref().unwrap_or("a")),
                "String" => format!("{}.to_owned()", quote(known.as_deref().unwrap_or("a"))),
                "[u8]" => "b\"a b\"".to_owned(),
                "bool" => known.unwrap_or("true".to_owned()),
                "char" => "'a'".to_owned(),
                "f32" | "f64" => "1.5".to_owned(),
                _ if kind.starts_with(['u', 'i']) && kind.len() <= 5 => {
                    known.unwrap_or("1".to_owned())
                }
                _ => return None,
            })
        };
        let arguments = children(function.node.child_by_field_name("parameters")?)
            .into_iter()
            .map(argument);
        let arguments = arguments
            .collect::<Option<Vec<_>>>()
            .filter(|name| !name.is_empty() && !function.name.contains('<'))?;
        let inside = places
            .path
            .rsplit_once("src/")?
            .1
            .trim_end_matches(".rs")
            .split('/');
        let root = if places.home.contains("src/") {
            "crate".to_owned()
        } else {
            places.host.split("::").next()?.replace('-', "_")
        };
        let modules = String::from_iter(
            inside
                .filter(|name| !matches!(*name, "lib" | "main" | "mod"))
                .map(|name| format!("{name}::")),
        );
        Some(Sketch {
            head: String::new(),
            body: self.observe(&format!(
                "{root}::{modules}{}({})",
                function.name,
                arguments.join(", ")
            )),
        })
    }

    fn frame(&self) -> [&'static str; 2] {
        ["fn f() {\n", "\n}"]
    }

    /// A panic of the test's own, such as that of an `unwrap`, says nothing of the code.
    fn error_kind(&self, failure: &Failure) -> Option<String> {
        let is_tests = ["assertion", "called `", "not yet", "not impl"]
            .iter()
            .any(|start| failure.message.starts_with(start));
        (!is_tests && !Rust.is_test_file(&failure.frames.first()?.file)).then(|| "panic".to_owned())
    }

    fn render(&self, name: &str, sketch: &Sketch, expectation: &Expectation) -> String {
        let (body, attribute) = match expectation {
            Expectation::Completes => (sketch.body.clone(), ""),
            Expectation::Gives(text) => (sketch.body.replace(&quote(HOLE), &quote(text)), ""),
            Expectation::Raises(_) => (
                sketch
                    .body
                    .replace("assert_eq!(format!(\"{:?}\"", "assert_ne!(format!(\"{:?}\"")
                    .replace(&quote(HOLE), "\"\""),
                "#[should_panic]\n",
            ),
        };
        let (result, end) = if sketch.head.is_empty() {
            (String::new(), "")
        } else {
            (format!(" -> {}", sketch.head), "\n    Ok(())")
        };
        format!(
            "#[test]\n{attribute}fn {name}(){result} {{\n{}{end}\n}}",
            indented(&body, "    ")
        )
    }

    /// They need their module's imports and private names, so they are included there.
    fn emit(&self, source: &Source, path: &str, tests: &[(&Slot, &str)]) -> (String, String) {
        let name = format!(
            "{}_generated.rs",
            path.trim_end_matches(".rs").replace('/', "_")
        );
        let line = tests
            .first()
            .map_or(0, |(slot, _)| source.text[..slot.at].lines().count());
        let code = String::from_iter(tests.iter().map(|(_, code)| format!("\n{code}\n")));
        (
            name.clone(),
            format!(
                "// Put this beside {path}, and `include!(\"{name}\");` after its line {line}.\n{code}"
            ),
        )
    }

    fn adopt(&self, mark: &str, tests: &str) -> Option<String> {
        Some(format!(
            "mod {mark} {{\n#![allow(unused_imports)]\n{tests}\nuse super::*;\n}}"
        ))
    }
}
