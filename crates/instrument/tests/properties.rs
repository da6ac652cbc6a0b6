//! What holds of every rewriting, and how errors lead back to pieces.

mod support;

use std::time::{Duration, Instant};

use faultloc_core::Program;
use faultloc_core::mutant::Edit;
use faultloc_core::runner::{Diagnostic, Place, Plan, Support};
use faultloc_instrument::{Rewriting, apply_edits};
use faultloc_syntax::{Source, flaws, languages};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// How one language writes a function around statements, and ends a simple statement.
#[derive(Clone, Debug)]
struct Language {
    path: &'static str,
    opening: &'static str,
    closing: &'static str,
    declaration: &'static str,
    terminator: &'static str,
    has_bare_bodies: bool,
}

const C: Language = Language {
    path: "a.c",
    opening: "int f(int a, int b) {\n",
    closing: "}\n",
    declaration: "int c = a + 1",
    terminator: ";",
    has_bare_bodies: true,
};
const LANGUAGES: [Language; 5] = [
    C,
    Language {
        path: "A.java",
        opening: "class A { int f(int a, int b) {\n",
        closing: "} }",
        ..C
    },
    Language {
        path: "a.js",
        opening: "function f(a, b) {\n",
        declaration: "let c = a + 1",
        terminator: "",
        ..C
    },
    Language {
        path: "a.go",
        opening: "package a\nfunc f(a, b int) int {\n",
        declaration: "c := a + 1",
        terminator: "",
        has_bare_bodies: false,
        ..C
    },
    Language {
        path: "a.rs",
        opening: "fn f(a: u8, b: u8) -> u8 {\n",
        declaration: "let c = a + 1",
        has_bare_bodies: false,
        ..C
    },
];

/// A file's path and text. Its lines end in comments that hold their numbers.
fn file() -> impl Strategy<Value = (&'static str, String)> {
    prop::sample::select(&LANGUAGES[..]).prop_flat_map(|language| {
        let Language {
            declaration,
            terminator,
            has_bare_bodies,
            ..
        } = language;
        let simple =
            prop::sample::select(vec!["a = b - 1", "g(a, \"é\")", "return a * 2", "g(a,\nb)"]);
        let simple = simple.prop_map(move |code| format!("{code}{terminator}\n"));
        let statement = simple.prop_recursive(3, 12, 3, move |inner| {
            let bare = inner
                .clone()
                .prop_filter("a body with no braces", move |_| has_bare_bodies);
            let block = prop::collection::vec(inner, 0..3).prop_map(move |body| {
                format!("{{\n{declaration}{terminator}\n{}}}", body.concat())
            });
            let braced = prop_oneof![
                block
                    .clone()
                    .prop_map(|body| format!("if (a < b && b > 1) {body}\n")),
                (block.clone(), block)
                    .prop_map(|(yes, no)| format!("if (a == 1) {yes} else if (b > a) {no}\n")),
            ];
            if has_bare_bodies {
                prop_oneof![
                    braced,
                    bare.prop_map(|body| format!("while (a > b) {body}"))
                ]
                .boxed()
            } else {
                braced.boxed()
            }
        });
        (
            prop::collection::vec(statement, 1..4),
            prop::sample::select(vec!["\n", "\r\n"]),
        )
            .prop_map(move |(body, ending)| {
                let text = [language.opening, &body.concat(), language.closing].concat();
                let numbered = text
                    .lines()
                    .zip(1..)
                    .map(|(line, number)| format!("{line} // @{number}{ending}"));
                (language.path, numbered.collect())
            })
    })
}

/// In Latin-1, after a byte order mark.
fn encode(text: &str) -> Vec<u8> {
    let mut bytes = "\u{feff}".as_bytes().to_vec();
    bytes.extend(text.chars().map(|letter| letter as u8));
    bytes
}

fn error_at(path: &str, line: u32) -> Diagnostic {
    Diagnostic {
        places: vec![Place {
            file: path.to_owned(),
            line,
            bytes: None,
        }],
    }
}

fn rewritten_text(rewriting: &mut Rewriting, program: &Program) -> String {
    String::from_utf8_lossy(&rewriting.files(program)[0].1).into_owned()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 100, ..Config::default() })]

    #[test]
    fn rewritten_source_parses((path, text) in file()) {
        let program = support::program(&[(path, text.as_bytes())]);
        let mut rewriting = support::rewrite(&program, &support::full_plan(&program, 3), &|_| None);
        let rewritten = rewritten_text(&mut rewriting, &program);
        // The grammar lacks these extensions of C.
        let rewritten = rewritten.replace("__typeof__(c)", "int").replace("__extension__", "").replace("__attribute__((unused))", "");
        let source = Source::parse(languages::of(path).unwrap(), &rewritten);
        prop_assert_eq!(flaws(source.root()).count(), 0, "{}", &rewritten);
        prop_assert_eq!(rewriting.probed().len(), program.elements.len());
    }

    /// A byte is ours if an error at it is explained.
    #[test]
    fn without_our_pieces_the_original_bytes_are_left((path, text) in file()) {
        let original = encode(&text);
        let program = support::program(&[(path, &original)]);
        let mut rewriting = support::rewrite(&program, &support::full_plan(&program, 1), &|_| Some(original.clone()));
        let (_, rewritten) = rewriting.files(&program).remove(0);
        let mut left = Vec::new();
        for (at, byte) in rewritten.iter().enumerate() {
            let mut error = error_at(path, 0);
            error.places[0].bytes = Some(at..at + 1);
            if !rewriting.explains(&program, &[error]) {
                left.push(*byte);
            }
        }
        prop_assert_eq!(left, original);
    }

    #[test]
    fn each_line_leads_back_to_the_original((path, text) in file()) {
        let program = support::program(&[(path, text.as_bytes())]);
        let mut rewriting = support::rewrite(&program, &support::full_plan(&program, 3), &|_| None);
        let rewritten = rewritten_text(&mut rewriting, &program);
        let mut checked = 0;
        for (line, number) in rewritten.lines().zip(1..) {
            let is_added = rewriting.explains(&program, &[error_at(path, number)]);
            if let Some((_, original)) = line.rsplit_once('@').filter(|_| !is_added) {
                prop_assert_eq!(rewriting.original_line(0, number).to_string(), original);
                checked += 1;
            }
        }
        prop_assert_eq!(checked, text.lines().count());
    }
}

const TWO_FUNCTIONS: &str = "#define STEP(n) ((n)->next)
int f(int a) {
    a = STEP(a + 1);
    return a;
}
int g(int b) {
    return b - 1;
}
";

#[test]
fn an_error_in_a_macro_costs_only_the_mutant_that_calls_it() {
    let program = support::program(&[("a.c", TWO_FUNCTIONS.as_bytes())]);
    let plan = support::full_plan(&program, 50);
    let mut rewriting = support::rewrite(&program, &plan, &|_| None);
    for (round, changed) in ["STEP(a - 1)", "STEP(a + 2)"].into_iter().enumerate() {
        let text = rewritten_text(&mut rewriting, &program);
        let line = text
            .lines()
            .position(|line| line.contains(changed))
            .unwrap() as u32
            + 1;
        let errors = [Diagnostic {
            places: [error_at("a.c", 2).places, error_at("a.c", line).places].concat(),
        }];
        assert!(rewriting.explains(&program, &errors));
        assert!(rewriting.withdraw(&program, &errors));
        assert!(!rewritten_text(&mut rewriting, &program).contains(changed));
        let lost = (0..plan.mutants.len())
            .filter(|mutant| rewriting.support(*mutant) != Support::Switched);
        assert_eq!(lost.count(), round + 1);
    }
}

#[test]
fn mutants_are_set_aside_only_when_their_sort_fails_again_and_again() {
    let steps: String = (1..=6)
        .map(|step| format!("    a = a + {step}00;\n"))
        .collect();
    let text = format!("int f(int a) {{\n{steps}    return a;\n}}\n");
    let program = support::program(&[("a.c", text.as_bytes())]);
    let plan = support::full_plan(&program, 50);
    let mut rewriting = support::rewrite(&program, &plan, &|_| None);
    // Gives how many mutants are rejected by then, and how many need a build of their own.
    let mut reject = |changed: &str| {
        let text = rewritten_text(&mut rewriting, &program);
        let row = text
            .lines()
            .position(|line| line.contains(changed))
            .unwrap();
        assert!(rewriting.withdraw(&program, &[error_at("a.c", row as u32 + 1)]));
        [Support::Rejected, Support::EditOnly].map(|support| {
            let mutants = 0..plan.mutants.len();
            mutants
                .filter(|mutant| rewriting.support(*mutant) == support)
                .count()
        })
    };
    let [rejected, edited] = reject("a + 101");
    reject("a + 201");
    reject("a - 100");
    assert_eq!(reject("a - 200"), [rejected + 3, edited]);
    assert_eq!(reject("a - 300"), [rejected + 4, edited + 3]);
}

#[test]
fn a_rejected_probe_costs_only_itself_and_is_remembered() {
    let program = support::program(&[("a.c", TWO_FUNCTIONS.as_bytes())]);
    let mut rewriting = support::rewrite(&program, &Plan::default(), &|_| None);
    rewriting.files(&program);
    // The prologue takes one line.
    assert!(rewriting.withdraw(&program, &[error_at("a.c", 4)]));
    assert_eq!(rewriting.unprobed(), program.elements_at(0, 3));

    let mut next = support::rewrite(&program, &support::full_plan(&program, 1), &|_| None);
    next.withdraw_known(&rewriting.withdrawn());
    assert_eq!(next.unprobed(), rewriting.unprobed());
}

#[test]
fn an_error_that_nothing_cures_ends_with_the_original() {
    let program = support::program(&[("a.c", TWO_FUNCTIONS.as_bytes())]);
    let mut rewriting = support::rewrite(&program, &support::full_plan(&program, 3), &|_| None);
    let mut builds = 0;
    while !rewriting.files(&program).is_empty() {
        assert!(rewriting.withdraw(&program, &[error_at("a.c", 2)]));
        builds += 1;
    }
    assert!(builds < 5);
    assert!(!rewriting.withdraw(&program, &[error_at("a.c", 2)]));
}

#[test]
fn a_piece_that_breaks_javascript_is_withdrawn_at_once() {
    let text = "function f(a) {\n  g(a)\n  return a\n}\n";
    let program = support::program(&[("a.js", text.as_bytes())]);
    let emitter = |_| {
        let calls = faultloc_instrument::ProbeCalls {
            hit: "hit($)".to_owned(),
            is_chosen: "not an expression".to_owned(),
            ..Default::default()
        };
        Some(faultloc_instrument::Emitter::Braces(calls))
    };
    let plan = support::full_plan(&program, 1);
    let request = faultloc_instrument::Request {
        program: &program,
        plan: &plan,
        stepped: &[],
        emitter: &emitter,
        original: &|_| None,
    };
    let rewritten = rewritten_text(&mut Rewriting::new(&request), &program);
    assert_eq!(
        rewritten,
        "function f(a) { hit(0);\n  hit(1); g(a)\n  hit(2); return a\n}\n"
    );
}

#[test]
fn edits_keep_the_bytes_that_are_not_utf8() {
    let original = encode("f(\"été\", 1);\r\n");
    let program = support::program(&[("a.c", &original)]);
    let text = program.file(0).text.as_deref().unwrap();
    let at = text.find('1').unwrap();
    let edit = Edit {
        file: 0,
        range: at..at + 1,
        text: "22".to_owned(),
    };
    assert_eq!(
        apply_edits(text, Some(&original), &[&edit]),
        encode("f(\"été\", 22);\r\n")
    );
}

/// In quadratic time each of these takes minutes.
#[test]
fn deep_nesting_takes_linear_time() {
    for language in LANGUAGES {
        let depth = 20_000;
        let text = [
            language.opening,
            &"if (a) {".repeat(depth),
            &"}".repeat(depth),
            language.closing,
        ]
        .concat();
        let start = Instant::now();
        let program = support::program(&[(language.path, text.as_bytes())]);
        let plan = Plan {
            watched: vec![0],
            ..Plan::default()
        };
        let mut rewriting = support::rewrite(&program, &plan, &|_| None);
        assert_eq!(rewriting.files(&program).len(), 1);
        assert_eq!(rewriting.probed().len(), depth + 1);
        assert!(
            start.elapsed() < Duration::from_secs(20),
            "{}: {:?}",
            language.path,
            start.elapsed()
        );
    }
}
