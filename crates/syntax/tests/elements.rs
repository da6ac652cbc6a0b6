//! Which statements are elements, in the languages whose grammars need help.

use faultloc_core::SourceFile;
use faultloc_syntax::Outline;

fn file(path: &str, text: &str) -> SourceFile {
    SourceFile {
        path: path.to_owned(),
        text: Some(text.to_owned()),
        is_test: false,
    }
}

/// Each element as its kind and its own text.
fn elements(path: &str, text: &str) -> Vec<String> {
    let file = file(path, text);
    let source = faultloc_syntax::parse(&file).unwrap();
    let statements = Outline::of(&source, false).statements;
    statements
        .into_iter()
        .map(|statement| format!("{:?} {}", statement.kind, &text[statement.span]))
        .collect()
}

#[test]
fn a_header_is_c_unless_it_holds_cpp() {
    let language = |text| {
        faultloc_syntax::parse(&file("a.h", text))
            .unwrap()
            .language
            .name()
    };
    assert_eq!(
        language("static int f(int new) { int class = new; return class; }"),
        "C"
    );
    assert_eq!(language("inline int f() { return std::min(1, 2); }"), "C++");
    assert_eq!(language("inline void f(int &n) { n++; }"), "C++");
}

#[test]
fn both_branches_of_an_if_directive_count_unless_they_cut_a_statement() {
    let text = "void f() {\n#if A\n a();\n#else\n b();\n#endif\n#if A\n if (c) {\n#else\n if (d) {\n#endif\n e(); }\n}";
    assert_eq!(
        elements("a.c", text)[1..],
        ["Call a();", "Call b();", "Branch if (c)", "Call e();"]
    );
}

#[test]
fn the_body_of_a_loop_macro_is_an_element() {
    let text = "void f() {\n  EACH(i)\n    g(i);\n}";
    assert_eq!(elements("a.c", text)[1..], ["Call EACH(i)", "Call g(i);"]);
}

#[test]
fn each_arm_of_a_switch_expression_is_an_element() {
    let text = "class A { int f(int n) { return switch (n) { case 0 -> g(); default -> { yield 1; } }; } }";
    assert_eq!(
        elements("A.java", text)[1..],
        ["Return return switch (n)", "Return g();", "Return yield 1;"]
    );
}

#[test]
fn a_statement_with_no_semicolon_ends_before_its_comment() {
    assert_eq!(
        elements("a.js", "if (a) b() // why\nelse c()"),
        ["Branch if (a)", "Call b()", "Call c()"]
    );
}

#[test]
fn blocks_in_macro_calls_hold_elements_unless_they_are_quoted() {
    let text = "fn f() {\n select! { a = b => { c(); } d = e => {\n g! { h => { i(); } } }\n }\n quote! { j => { k(); } };\n}";
    let expected = [
        "Call select! { a = b =>",
        "Call c();",
        "Return g! { h =>",
        "Call i();",
        "Call quote! { j => { k(); } };",
    ];
    assert_eq!(elements("a.rs", text)[1..], expected);
}
