use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// What remains, and the number of calls. No candidate may come twice.
fn minimized(
    by: Minimizer,
    length: usize,
    holds: impl Fn(&[usize]) -> bool,
) -> (Vec<usize>, usize) {
    let mut seen = HashSet::new();
    let mut oracle = |kept: &[usize]| {
        assert!(seen.insert(kept.to_vec()), "{kept:?} was run twice");
        Verdict::from(holds(kept))
    };
    let Ok(kept) = by.run(length, &mut oracle);
    (kept, seen.len())
}

#[test]
fn ddmin_shrinks_the_form_to_its_tag() {
    let form = r#"<td align=left valign=top><SELECT NAME="priority" MULTIPLE SIZE=7><OPTION VALUE="P1">P1"#.as_bytes();
    let text = |kept: &[usize]| String::from_iter(kept.iter().map(|&at| char::from(form[at])));
    let crashes = |kept: &[usize]| {
        text(kept)
            .split_once("<SELECT")
            .is_some_and(|(_, rest)| rest.contains('>'))
    };
    assert_eq!(
        text(&minimized(Minimizer::Ddmin, form.len(), crashes).0),
        "<SELECT>"
    );
}

#[test]
fn probdd_follows_the_papers_example() {
    // Ties go by position, so the elements stand in the order in which the paper happens to take them.
    let names = ["s1", "s8", "s2", "s3", "s4", "s5", "s6", "s7"];
    let mut trials = Vec::new();
    let mut oracle = |kept: &[usize]| {
        trials.push(kept.len());
        Verdict::from(kept.contains(&1) && kept.contains(&3))
    };
    let Ok(kept) = probdd(&[0.25; 8], &mut oracle);
    assert_eq!(
        Vec::from_iter(kept.iter().map(|&at| names[at])),
        ["s8", "s3"]
    );
    // The paper's run has eight tests, of which one repeats the third.
    assert_eq!((&trials[..4], trials.len()), (&[4, 4, 2, 2][..], 7));
}

#[test]
fn chisel_needs_fewer_trials_than_ddmin_on_the_papers_example() {
    let calls_only_f1 = |kept: &[usize]| kept.contains(&0) && kept.contains(&7);
    let [plain, learned] =
        [Minimizer::Ddmin, Minimizer::Chisel].map(|by| minimized(by, 8, calls_only_f1));
    assert!(
        plain.0 == [0, 7] && learned.0 == [0, 7] && learned.1 <= 10 && learned.1 < plain.1,
        "{plain:?} {learned:?}"
    );
}

#[test]
fn hdd_keeps_one_function_and_empties_its_loops_head() {
    let source = "int a() { return 1; }\nint b(int n) { for (j = 0; j < n; j++) crash(); return 2; }\nint c() { return 3; }\n";
    let mut test = |input: &crate::Input| {
        let text = String::from_utf8_lossy(input.text());
        text.contains("int b(")
            && text.contains("for")
            && text.contains("crash()")
            && crate::tree::errors(input, 0).is_some()
    };
    let mut search = crate::Search::new(
        crate::Input::new([("a.c".to_owned(), source.into())]),
        &mut test,
    );
    crate::reduce(
        &mut search,
        crate::Algorithm::Hierarchical(Minimizer::Ddmin),
        &[],
    )
    .unwrap();
    assert_eq!(
        String::from_utf8_lossy(search.best().text()).replace([' ', '\n'], ""),
        "intb(){for(;;)crash();}"
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_finds_distant_parts(length in 1..200_usize, picks in prop::collection::vec(0..200_usize, 0..5)) {
        let needed = Vec::from_iter(BTreeSet::from_iter(picks.iter().map(|pick| pick % length)));
        for by in [Minimizer::Ddmin, Minimizer::ProbDd, Minimizer::Chisel] {
            prop_assert_eq!(&minimized(by, length, |kept| needed.iter().all(|at| kept.contains(at))).0, &needed);
        }
        let mut calls = 0;
        let found = bisect(length, &mut |kept: &[usize]| {
            calls += 1;
            Verdict::from(needed.iter().all(|at| kept.contains(at)))
        });
        prop_assert!(calls <= 9 * needed.len().max(1) + 1 && found == Ok(needed));
    }

    #[test]
    fn under_any_test_the_result_is_interesting_and_but_for_probdd_1_minimal(length in 1..40_usize, seed: u64) {
        let holds = |kept: &[usize]| kept.len() == length || crate::hash((seed, kept)).is_multiple_of(3);
        for by in [Minimizer::Ddmin, Minimizer::ProbDd, Minimizer::Chisel] {
            let (kept, _) = minimized(by, length, holds);
            let can_go = |at: usize| holds(&[&kept[..at], &kept[at + 1..]].concat());
            prop_assert!(holds(&kept) && (by == Minimizer::ProbDd || !(0..kept.len()).any(can_go)));
        }
    }
}
