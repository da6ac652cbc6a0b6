use faultloc_core::{Element, Function, Program, SourceFile};
use faultloc_search::{Report, relevance};

const CODE: &str = "def weigh(a):\n    grams = a\n    return grams\ndef price(a):\n    discount = a\n    return 1\n";

/// The line, the score and the words of each statement that matches.
fn matches(report: &str, text: Option<&str>) -> Vec<(u32, f64, String)> {
    let function = |name: &str, line| Function {
        name: name.into(),
        line,
        end_line: line + 2,
        ..Function::default()
    };
    let element = |line| Element {
        line,
        end_line: line,
        function: Some((line - 1) / 3),
        ..Element::default()
    };
    let program = Program {
        files: vec![SourceFile {
            path: "shop/cart.py".into(),
            text: text.map(str::to_owned),
            is_test: false,
        }],
        functions: vec![function("weigh", 1), function("price", 4)],
        elements: (1..=6).map(element).collect(),
    };
    let found = relevance(&Report::parse(report).unwrap(), &program);
    found
        .into_iter()
        .map(|it| (it.element + 1, it.score, it.words.join(" ")))
        .collect()
}

#[test]
fn a_statement_scores_by_its_own_words_and_by_its_function() {
    let expected = [
        (4, 0.5, String::new()),
        (5, 1.0, "discounts".into()),
        (6, 0.5, String::new()),
    ];
    assert_eq!(matches("Discounts are lost", Some(CODE)), expected);
    assert_eq!(matches("Penguins cannot fly", Some(CODE)), []);
}

#[test]
fn frames_and_names_count_even_where_there_is_no_source() {
    let found = matches(
        "Crash\n  File \"/x/shop/cart.py\", line 3, in weigh\nOSError",
        None,
    );
    assert_eq!(
        found[1..],
        [(2, 0.5, String::new()), (3, 1.0, "shop/cart.py:3".into())]
    );
    assert_eq!(
        matches("Prices are wrong", None)[0],
        (4, 0.5, String::new())
    );
}
