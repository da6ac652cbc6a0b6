use super::*;

fn debloated(
    name: &str,
    source: &str,
    aggressive: bool,
    mut test: impl FnMut(&str) -> bool,
) -> String {
    let mut test = |input: &Input| test(str::from_utf8(input.text()).unwrap());
    let mut search = Search::new(Input::new([(name.to_owned(), source.into())]), &mut test);
    Debloater {
        minimizer: Minimizer::Chisel,
        aggressive,
        coverage: None,
    }
    .run(&mut search)
    .unwrap();
    String::from_utf8(search.best().text().to_vec()).unwrap()
}

/// The example of Heo et al.
#[test]
fn of_eight_functions_two_remain_and_no_candidate_uses_what_it_lacks() {
    let source = String::from_iter(
        (1..=7).map(|number| format!("/* {number} */\nvoid f{number}() {{}}\n\n")),
    );
    let result = debloated(
        "a.c",
        &format!("int x;\n\n{source}int main() {{ f1(); }}\n"),
        true,
        |text| {
            assert!(
                !text.contains("f1();") || text.contains("void f1"),
                "{text}"
            );
            text.contains("f1();")
        },
    );
    assert_eq!(
        result.trim_start(),
        "/* 1 */\nvoid f1() {}\n\nint main() { f1(); }\n"
    );
}

#[test]
fn a_name_inside_a_macro_is_the_functions_own() {
    let source = "#define API(f) f\nint API(a)(int x) { return x; }\nint API(b)(int x) { return x; }\nint main() { return a(1); }\n";
    let result = debloated("a.c", source, false, |text| {
        text.contains("API(a)") && text.contains("#define")
    });
    assert_eq!(
        result,
        source.replace("int API(b)(int x) { return x; }\n", "")
    );
}

#[test]
fn another_language_gets_its_own_stop_and_keeps_its_checks() {
    let long = "print('a feature that the test never uses')\n        ".repeat(3);
    let source = format!(
        "def run(a, b):\n    if a:\n        {long}pass\n    if b:\n        {long}raise ValueError\n    wanted()\nrun(0, 0)\n"
    );
    let result = debloated("a.py", &source, false, |text| text.contains("wanted()"));
    assert!(
        result.contains("if a:\n        raise SystemExit(") && result.contains("raise ValueError"),
        "{result}"
    );
}

#[test]
fn a_macro_that_is_only_undefined_goes_with_its_undef() {
    let source = "#define A 1\n#define B 2\nint main() { return B; }\n#undef A\n#undef B\n";
    assert_eq!(
        debloated("a.c", source, false, |_| true),
        "#define B 2\nint main() { return B; }\n#undef B\n"
    );
}
