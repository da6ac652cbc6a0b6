use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::Outline;

fn elements(text: &str) -> Vec<String> {
    let source = Source::parse(&Rust, text);
    let outline = Outline::of(&source, false);
    outline
        .statements
        .iter()
        .map(|found| format!("{:?} {}", found.kind, &text[found.span.clone()]))
        .collect()
}

fn functions(text: &str) -> Vec<String> {
    let source = Source::parse(&Rust, text);
    Outline::of(&source, false)
        .functions
        .into_iter()
        .filter(|function| !function.is_test)
        .map(|function| function.name)
        .collect()
}

#[test]
fn one_thing_is_one_element() {
    let text = "const N: usize = { 1 + 2 };
        fn f(a: u8) -> u8 where u8: Copy {
            let b = match a {
                0 => 1,
                1 if a > 0 => {
                    g();
                    2
                }
                _ => {
                    return 3;
                }
            };
            let c = unsafe { h(|x| x + 1) };
            if b > c { panic!() } else if b == c { g() }
            loop { break; }
            c
        }";
    let expected = [
        "Assign const N: usize = { 1 + 2 };",
        "Head fn f(a: u8) -> u8",
        "Assign let b = match a",
        "Return 0 => 1",
        "Arm 1 if a > 0",
        "Call g();",
        "Return 2",
        "Return return 3;",
        "Assign let c = unsafe { h(|x| x + 1) };",
        "Branch if b > c",
        "Raise panic!()",
        "Branch if b == c",
        "Call g()",
        "Jump break;",
        "Return c",
    ];
    assert_eq!(elements(text), expected);
}

#[test]
fn a_statement_that_goes_on_after_a_closure_keeps_its_end() {
    let found = elements("fn f() {\n a.map(|x| {\n x\n }).sum();\n b(|| {\n y\n });\n}");
    assert_eq!(
        found[1..],
        [
            "Call a.map(|x| {\n x\n }).sum();",
            "Return x",
            "Call b(||",
            "Return y"
        ]
    );
}

#[test]
fn functions_are_named_as_rust_names_them() {
    let text = "impl<T> Stack<T> { fn pop(&self) { fn inner() {} } }
        impl fmt::Display for Stack<u8> { fn fmt() {} }
        mod a { trait B { fn c() {} fn d(); } }
        #[cfg(all(test, unix))] mod tests { fn helper() {} }
        #[cfg(not(test))] fn real() {}
        #[tokio::test] /* why */ #[ignore] async fn case() {}";
    assert_eq!(
        functions(text),
        [
            "Stack::pop",
            "Stack::pop::inner",
            "<Stack as fmt::Display>::fmt",
            "a::B::c",
            "real"
        ]
    );
}

#[test]
fn functions_inside_macros_have_elements() {
    let text = "macro_rules! add { ($($t:ty),*) => { $(
            impl Add for $t { type Output = $t; #[inline] fn add(self, b: $t) -> $t { let c = <$t>::from(b); c } }
        )* } }
        cfg_if! { if #[cfg(unix)] { pub fn one() -> u8 { 1 } } else { fn two() { 1 2 => } } }
        proptest! { #[test] fn holds(a: u8) { assert!(a > 0); } }
        #[cfg(test)] macro_rules! helpers { () => { fn first() {} fn second() {} } }";
    assert_eq!(functions(text), ["<$t as Add>::add", "one"]);
    assert_eq!(
        elements(text)[1..3],
        ["Assign let c = <$t>::from(b);", "Return c"]
    );
}

#[test]
fn steps_that_assert_are_checks() {
    let source = Source::parse(
        &Rust,
        "#[test] fn t() { let a = f(); for b in a { assert_eq!(b, 1); } check_all(a) }",
    );
    let checks: Vec<bool> = Outline::of(&source, false)
        .steps
        .iter()
        .map(|step| step.check)
        .collect();
    assert_eq!(checks, [false, false, true, true]);
}

#[test]
fn test_files_are_told_by_their_place() {
    for path in [
        "tests/a.rs",
        "a/benches/b.rs",
        "examples/c.rs",
        "a/build.rs",
        "src/a/tests.rs",
        "src/tests/a.rs",
    ] {
        assert!(Rust.is_test_file(path), "{path}");
    }
    for path in [
        "src/build.rs",
        "src/examples/a.rs",
        "examples/stats/src/lib.rs",
        "src/contests.rs",
    ] {
        assert!(!Rust.is_test_file(path), "{path}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_tokens_in_a_macro_give_ordered_elements(
        body in r"(fn f\(\) \{ é; \$a \}|impl A \{ fn g\(\) \{ \$\(b;\)\* \} \}|[{}()$*;\n]|fn |mod |#\[test\]){0,12}"
    ) {
        let text = format!("macro_rules! m {{ () => {{ {body} }} }} fn last() {{ 1 }}");
        let source = Source::parse(&Rust, &text);
        let spans: Vec<_> = Outline::of(&source, false).statements.into_iter().map(|found| found.span).collect();
        prop_assert!(spans.is_sorted_by_key(|span| span.start));
        prop_assert!(spans.into_iter().all(|span| text.get(span).is_some()));
    }
}
