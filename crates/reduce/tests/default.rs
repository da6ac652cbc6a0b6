//! The default algorithm, on each kind of input.

use std::collections::HashSet;

use faultloc_reduce::{Algorithm, Input, Search, Stop, Test, reduce, tree};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn reduced(name: &str, text: &[u8], holds: impl Fn(&Input) -> bool) -> Vec<u8> {
    let mut seen = HashSet::new();
    let mut test = |input: &Input| {
        assert!(
            seen.insert(input.fingerprint()),
            "a candidate was run twice"
        );
        holds(input)
    };
    let mut search = Search::new(Input::new([(name.to_owned(), text.to_vec())]), &mut test);
    reduce(&mut search, Algorithm::Passes, &[]).unwrap();
    search.best().text().to_vec()
}

fn has(input: &Input, part: &[u8]) -> bool {
    input
        .text()
        .windows(part.len())
        .any(|window| window == part)
}

#[test]
fn each_language_shrinks_while_it_must_still_parse() {
    let samples = [
        (
            "a.c",
            "int g;\nint f(int a) { if (a) { return a + 4242; } return g; }\n",
            8,
        ),
        (
            "a.cpp",
            "namespace n { template <class T> struct S { T f() { return T(4242); } }; }\n",
            8,
        ),
        (
            "a.rs",
            "struct S(u8);\nimpl S { fn f(&self) -> u32 { g(1, 4242) } }\n",
            8,
        ),
        (
            "a.py",
            "import os\nclass A:\n    def f(self):\n        return [1, 4242]\n",
            4,
        ),
        (
            "A.java",
            "class A { int g; int f() { return h(1, 4242); } }\n",
            8,
        ),
        (
            "a.js",
            "function f(a) { return a.map(x => x + 4242); }\n",
            4,
        ),
        (
            "a.ts",
            "interface I { a: number }\nconst f = (a: I): number => a.a + 4242;\n",
            4,
        ),
        (
            "a.go",
            "package a\nfunc f(a int) int { return a + 4242 }\n",
            8,
        ),
        (
            "a.json",
            r#"{"a": [1, {"b": 4242, "c": null}], "d": "e"}"#,
            4,
        ),
        ("a.xml", "<top a='1'><b><c>4242</c></b><d/></top>", 12),
        (
            "a.html",
            "<html><body><p class='a'>4242</p><br></body></html>",
            11,
        ),
        (
            "a.css",
            "p { color: red; z-index: 4242; }\nb { top: 0 }\n",
            12,
        ),
        ("a.yaml", "a:\n  - b: 4242\n  - c\nd: e\n", 4),
        ("a.toml", "[a]\nb = 1\nlong = [2, 4242]\n", 6),
        (
            "a.sql",
            "SELECT a, b FROM t WHERE c = 4242 AND d > 1;\n",
            12,
        ),
    ];
    for (name, text, most) in samples {
        let result = reduced(name, text.as_bytes(), |input| {
            has(input, b"4242") && tree::errors(input, 0).is_some()
        });
        assert!(
            faultloc_reduce::solid(&result) <= most,
            "{name}: {}",
            String::from_utf8_lossy(&result)
        );
    }
}

#[test]
fn a_million_nested_brackets_overflow_no_stack() {
    let text = ["[".repeat(1_000_000), "x".to_owned(), "]".repeat(1_000_000)].concat();
    for name in ["a.json", "a.txt"] {
        assert_eq!(
            reduced(name, text.as_bytes(), |input| input.text().contains(&b'x')),
            b"x"
        );
    }
}

type Round = Vec<(HashSet<String>, bool)>;

/// Of 300 numbered lines, every `step`th is needed. Gives the result, and the lines and the verdict of each call.
fn with_jobs(jobs: usize, step: usize) -> (Vec<u8>, Vec<Round>) {
    struct Jobs(usize, usize, Vec<Round>);
    impl Test for Jobs {
        fn width(&self) -> usize {
            self.0
        }

        fn run(&mut self, candidates: &[&Input], _pass: &str) -> Result<Vec<bool>, Stop> {
            let judge = |input: &&Input| {
                let lines = HashSet::from_iter(
                    String::from_utf8_lossy(input.text())
                        .lines()
                        .map(str::to_owned),
                );
                let holds = (self.1..300)
                    .step_by(self.1)
                    .all(|number| lines.contains(&number.to_string()));
                (lines, holds)
            };
            let round = Round::from_iter(candidates.iter().map(judge));
            let verdicts = round.iter().map(|(_, holds)| *holds).collect();
            self.2.push(round);
            Ok(verdicts)
        }
    }
    let (text, mut test) = (
        String::from_iter((1..300).map(|number| format!("{number}\n"))),
        Jobs(jobs, step, vec![]),
    );
    let mut search = Search::new(Input::new([("a.txt".to_owned(), text.into())]), &mut test);
    reduce(&mut search, Algorithm::Passes, &[]).unwrap();
    (search.best().text().to_vec(), test.2)
}

#[test]
fn a_second_job_saves_rounds() {
    let [one, two] = [1, 2].map(|jobs| with_jobs(jobs, 77));
    assert_eq!(one.0, two.0);
    assert!(
        2 * one.1.len() > 3 * two.1.len(),
        "{} and {} rounds",
        one.1.len(),
        two.1.len()
    );
}

#[test]
fn three_successes_of_a_round_are_merged_in_one_call() {
    let merges = |pair: &[Round]| {
        let kept = Vec::from_iter(
            pair[0]
                .iter()
                .filter(|(_, holds)| *holds)
                .map(|(lines, _)| lines),
        );
        let Some((first, others)) = kept.split_first() else {
            return false;
        };
        let steps = Vec::from_iter(others.iter().scan((*first).clone(), |left, lines| {
            *left = &*left & *lines;
            Some(left.clone())
        }));
        let sizes = HashSet::<usize>::from_iter(steps.iter().chain([*first]).map(HashSet::len));
        sizes.len() >= 3 && steps.last() == Some(&pair[1][0].0)
    };
    assert!(with_jobs(8, 7).1.windows(2).any(merges));
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_under_any_name_shrink_to_what_is_needed(
        name in prop::sample::select(&["a.c", "a.py", "a.xml", "a.json", "a.yaml", "a"][..]),
        parts in prop::collection::vec(prop::string::bytes_regex(r#"(?s-u)([(){}<>",;=\n ]|int|a|[\x80-\xfd]){0,40}"#).unwrap(), 3),
    ) {
        let text = [&parts[0][..], b"\xfe", &parts[1], b"\xff", &parts[2]].concat();
        prop_assert_eq!(reduced(name, &text, |input| has(input, b"\xfe") && has(input, b"\xff")), b"\xfe\xff");
    }
}
