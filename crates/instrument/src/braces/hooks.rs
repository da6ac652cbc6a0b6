//! Test code that tells the probe where each test starts and ends, for frameworks that offer no hook of their own.

use faultloc_syntax::languages::java::is_test_method;
use faultloc_syntax::{Node, Source, children, descendants};

use crate::Splices;

/// `probe` is the class to call. No line is added.
pub fn java_tests(source: &Source, probe: &str) -> String {
    let mut splices = Splices::default();
    let methods = descendants(source.root(), |node| node.kind() != "method_declaration");
    for method in methods.filter(|node| is_test_method(source, *node)) {
        let Some(body) = method.child_by_field_name("body") else {
            continue;
        };
        let head: String = source.text[method.start_byte()..body.start_byte()]
            .split_whitespace()
            .collect();
        let expected = head
            .split_once("expected=")
            .and_then(|(_, rest)| rest.split_once(".class"));
        let expected = expected.map_or("null".to_owned(), |(class, _)| format!("{class}.class"));
        let start = format!(
            "{{ Throwable __thrown = null; try {{ {probe}.start(this, \"{}\"); ",
            source.field(method, "name")
        );
        let end = format!(
            " }} catch (Throwable __it) {{ __thrown = __it; throw __it; }} finally {{ {probe}.end(__thrown, {expected}); }} }}"
        );
        splices.wrap(body.byte_range(), start, end);
    }
    splices.apply(source.text)
}

/// Tests, subtests, examples and a fuzz target's seeds run one at a time, so that each has its own coverage. `import`
/// brings in the probe as `__fl`.
pub fn go_tests(source: &Source, import: &str) -> String {
    let mut splices = Splices::default();
    for node in descendants(source.root(), |_| true) {
        match go_entry(source, node).zip(node.child_by_field_name("body")) {
            Some((enter, body)) => {
                splices.wrap(body.start_byte()..body.start_byte() + 1, "", enter)
            }
            _ if node.kind() == "package_clause" => splices.wrap(node.byte_range(), "", import),
            _ if node.kind() == "expression_statement"
                && source.text_of(node) == "t.Parallel()" =>
            {
                splices.wrap(node.byte_range(), "if false { ", " }");
            }
            _ => {}
        }
    }
    splices.apply(source.text)
}

/// What a function that is a test must do first.
fn go_entry(source: &Source, node: Node) -> Option<String> {
    let is_test = match node.kind() {
        "function_declaration" => source.field(node, "name").starts_with("Test"),
        "func_literal" => {
            let callee = source.field(node.parent()?.parent()?, "function");
            callee.ends_with(".Run") || callee.ends_with(".Fuzz")
        }
        _ => return None,
    };
    let Some(&first) = children(node.child_by_field_name("parameters")?).first() else {
        let name = source.field(node, "name");
        let is_example =
            name.starts_with("Example") && source.text_of(node).to_lowercase().contains("output:");
        return is_example.then(|| {
            format!(" if !__fl.EnterExample(\"{name}\") {{ return }}; defer __fl.LeaveExample();")
        });
    };
    let name = source.field(first, "name");
    let is_alone = node.kind() == "func_literal" || first.next_named_sibling().is_none();
    (is_test
        && is_alone
        && source.field(first, "type") == "*testing.T"
        && !matches!(name, "" | "_"))
    .then(|| format!(" defer __fl.Leave(__fl.Enter({name}));"))
}
