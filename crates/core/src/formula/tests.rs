use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::tree::{Binary, Count, Unary};
use super::*;

fn score(text: &str, [ef, ep, nf, np]: [u32; 4]) -> f64 {
    Formula::parse(text, &[])
        .unwrap()
        .score(Counts { ef, ep, nf, np }, &[])
}

fn problem(text: &str) -> (String, usize) {
    let error = Formula::parse(text, &["trace"]).unwrap_err();
    (error.problem, error.column)
}

#[test]
fn named_formulas_give_the_values_worked_out_by_hand() {
    let cases = [
        ("Tarantula", 0.75),
        ("Ochiai", 3.0 / 24_f64.sqrt()),
        ("Op1", -1.0),
        ("Op2", 3.0 - 3.0 / 13.0),
        ("DStar2", 2.25),
        ("DStar3", 6.75),
        ("Barinel", 0.5),
        ("Wong3", 0.9),
        ("Zoltar", 3.0 / 10_007.0),
        ("Overlap", 3.0),
        ("GP13", 3.0 + 1.0 / 3.0),
        ("GP19", 3.0 * 8_f64.sqrt()),
    ];
    for (name, expected) in cases {
        assert_eq!(score(name, [3, 3, 1, 9]), round(expected), "{name}");
    }
}

#[test]
fn every_name_finds_its_own_entry_whatever_its_case_and_dashes() {
    for entry in catalogue::ENTRIES {
        for name in entry.names() {
            assert_eq!(
                Formula::parse(&name.to_uppercase(), &[])
                    .unwrap()
                    .to_string(),
                entry.name
            );
        }
    }
    assert_eq!(
        Formula::parse("sorensen-dice", &[]).unwrap().to_string(),
        "SorensenDice"
    );
    assert_eq!(
        Formula::parse("russell_rao", &[]).unwrap().to_string(),
        "RussellRao"
    );
    assert_eq!(score("-wong1", [3, 0, 0, 0]), -3.0);
}

#[test]
fn zero_denominators_follow_the_stated_rules() {
    assert_eq!(score("dstar2", [2, 0, 0, 5]), f64::MAX);
    assert_eq!(score("-ef/ep", [2, 0, 0, 5]), f64::MIN);
    assert_eq!(score("ef/-ep", [2, 0, 0, 5]), f64::MAX);
    assert_eq!(score("zoltar", [0, 3, 2, 5]), 0.0);
    assert_eq!(score("barinel", [0, 0, 2, 5]), 0.0);
    assert_eq!(score("tarantula", [1, 0, 1, 0]), 1.0);
    assert_eq!(score("pdiv(7, ep) + psqrt(-4)", [1, 0, 1, 0]), 3.0);
}

#[test]
fn operators_bind_as_in_python() {
    let cases = [
        ("-2^2", -4.0),
        ("2**3**2", 512.0),
        ("2^-1", 0.5),
        ("8/4/2 - 1 - 1", -1.0),
        ("1 + 2*3 >= 7", 1.0),
        ("1 if 0 else 2 if 3 != 3 else 4", 4.0),
        ("max(1, 5, 2) + 1e-1", 5.1),
    ];
    for (text, expected) in cases {
        assert_eq!(score(text, [0; 4]), expected, "{text}");
    }
}

#[test]
fn an_expression_mixes_named_formulas_and_features() {
    let formula = Formula::parse("ochiai * (1 + trace) + trace", &["name", "trace"]).unwrap();
    assert_eq!(formula.features(), [1]);
    assert_eq!(formula.score(Counts::new(1, 3, 1, 9), &[9.0, 1.0]), 2.0);
}

#[test]
fn errors_point_at_the_column_and_suggest_a_name() {
    assert_eq!(
        problem("ef * tarce"),
        ("unknown name `tarce` (did you mean `trace`?)".to_owned(), 6)
    );
    assert_eq!(
        problem("ochai").0,
        "unknown name `ochai` (did you mean `Ochiai`?)"
    );
    assert_eq!(problem("(ef + 1"), ("expected `)`".to_owned(), 8));
    assert_eq!(problem("pdiv(1, 2, 3)"), ("expected `)`".to_owned(), 10));
    assert_eq!(problem("ef ep").1, 4);
    assert_eq!(problem("").1, 1);
    assert!(
        Formula::parse("ef + * 2", &[])
            .unwrap_err()
            .to_string()
            .ends_with("\n  ef + * 2\n       ^")
    );
}

#[test]
fn size_and_depth_are_limited() {
    let nest = |depth| format!("{}ef{}", "(1+".repeat(depth), ")".repeat(depth));
    assert_eq!(score(&nest(MAX_DEPTH), [1, 0, 0, 0]), 201.0);
    assert!(problem(&nest(MAX_DEPTH + 1)).0.contains("200"));
    assert!(problem(&"-".repeat(100_000)).0.contains("200"));
    assert_eq!(score(&vec!["ef"; 5000].join("+"), [1, 0, 0, 0]), 5000.0);
    assert!(problem(&vec!["ef"; 5001].join("+")).0.contains("10000"));
}

#[test]
fn mathematically_equal_scores_tie() {
    for k in 1..200 {
        assert_eq!(
            score("ochiai", [1, 2, 5, 9]),
            score("ochiai", [k, 2 * k, 5 * k, 9])
        );
    }
    assert_eq!(score("0.1 + 0.2 - 0.3", [0; 4]), 0.0);
    assert!(round(1e-13) > round(0.9e-13));
}

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    use Binary::*;
    let leaf = prop_oneof![
        (-4..9).prop_map(|n| Node::Number(f64::from(n) / 3.0)),
        prop::sample::select(&Count::ALL).prop_map(Node::Count),
        Just(Node::Feature(0)),
    ];
    leaf.prop_map(|node| vec![node])
        .prop_recursive(5, 40, 3, |inner| {
            let unary = &[
                Unary::Negate,
                Unary::Abs,
                Unary::Sqrt,
                Unary::ProtectedSqrt,
                Unary::Log,
            ];
            let binary = &[
                Add,
                Subtract,
                Multiply,
                Divide,
                ProtectedDivide,
                Power,
                Min,
                Max,
                Less,
                AtLeast,
                Unequal,
            ];
            let operator = prop_oneof![
                2 => prop::sample::select(unary).prop_map(Node::Unary),
                6 => prop::sample::select(binary).prop_map(Node::Binary),
                1 => Just(Node::Conditional),
            ];
            (prop::collection::vec(inner, 3), operator).prop_map(|(operands, operator)| {
                [operands[..operator.arity()].concat(), vec![operator]].concat()
            })
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_printed_tree_parses_to_the_same_finite_scores(nodes in nodes(), [ef, ep, nf, np] in [0..4_u32, 0..4, 0..4, 0..4]) {
        let (tree, counts) = (Tree::new(nodes), Counts { ef, ep, nf, np });
        let score = Formula::parse(&tree.print(&["x"]), &["x"]).unwrap().score(counts, &[0.3]);
        prop_assert!(score.is_finite());
        prop_assert_eq!(score, round(tree.evaluate(counts, &[0.3])));
    }

    #[test]
    fn any_text_is_parsed_or_refused_at_a_column_inside_it(text in "(ef|if|else|min|[-+*/^(),.<=1eé ]){0,12}") {
        if let Err(error) = Formula::parse(&text, &[]) {
            prop_assert!(error.column <= text.chars().count() + 1);
        }
    }

    #[test]
    fn rounding_keeps_the_order(a in any::<f64>(), step in 0.0..1e-8) {
        prop_assert!(round(a) <= round(a + a.abs() * step));
    }
}
