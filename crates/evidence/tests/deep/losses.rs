//! Each test that is set aside has its true reason, and lowers the confidence.

use std::sync::atomic::{AtomicBool, Ordering};

use faultloc_core::confidence::Confidence;
use faultloc_core::ranking::Ranking;
use faultloc_core::set_aside::Reason;

use super::*;

/// The run of a failing and a passing test, where `odd` may say how an unchanged test ends.
fn run_with(odd: impl Fn(&Attempt) -> Option<Outcome> + Sync + 'static) -> Run {
    let mut run = survey(GATE, &["fails", "passes"]);
    let mut runner =
        FakeRunner::new(move |attempt| odd(attempt).unwrap_or_else(|| only_the_fix_helps(attempt)));
    deepen_within(None, &mut runner, &mut run);
    let mut outside = runner.attempts();
    outside.retain(|attempt| attempt.isolation == Isolation::Unconfined);
    assert!(outside.iter().all(|attempt| attempt.changed_line.is_none()));
    run
}

fn reasons(run: &Run) -> Vec<(u32, Reason)> {
    run.evidence.set_aside.clone().into_iter().collect()
}

fn advises_unconfined(run: &Run) -> bool {
    let mut warnings = run.warnings.iter();
    warnings.any(|warning| warning.text.contains("--unconfined"))
}

fn confidence(run: &Run) -> Option<Confidence> {
    Ranking::new(run, &Ranker::default()).confidence(run)
}

#[test]
fn a_test_that_needs_the_outside_is_blamed_on_the_sandbox() {
    assert_eq!(confidence(&run_with(|_| None)), Some(Confidence::High));
    for (test, position, lowered) in [
        ("fails", 0, Confidence::Low),
        ("passes", 1, Confidence::Medium),
    ] {
        let run = run_with(move |attempt| {
            let is_refused = attempt.test == test && attempt.isolation != Isolation::Unconfined;
            is_refused.then(|| failed("ConnectionError"))
        });
        assert_eq!(reasons(&run), [(position, Reason::Sandbox)]);
        assert!(advises_unconfined(&run));
        assert_eq!(confidence(&run), Some(lowered));
    }
}

#[test]
fn unconfined_is_not_advised_where_it_would_not_help() {
    let of_passing = |verdict| {
        run_with(move |attempt| {
            (attempt.test == "passes").then(|| Outcome {
                verdict,
                ..passed()
            })
        })
    };
    let has_failed = AtomicBool::new(false);
    let flaky = run_with(move |attempt| {
        let is_control = attempt.test == "passes" && attempt.watch == Watch::Nothing;
        (is_control && !has_failed.swap(true, Ordering::Relaxed)).then(|| failed("KeyError"))
    });
    for (run, reason) in [
        (of_passing(Verdict::Failed), Reason::Alone),
        (of_passing(Verdict::TimedOut), Reason::TooSlow),
        (flaky, Reason::Flaky),
    ] {
        assert_eq!(reasons(&run), [(1, reason)]);
        assert_eq!(warnings(&run), [WarningKind::TestsSetAside]);
        assert!(!advises_unconfined(&run));
    }
}

#[test]
fn mutants_that_are_never_reached_are_not_lost_in_silence() {
    let run = run_with(|attempt| attempt.changed_line.as_ref().map(|_| Outcome::default()));
    assert_eq!(reasons(&run), [(0, Reason::NoMutant)]);
    assert_eq!(warnings(&run), [WarningKind::TestsSetAside]);
    assert_eq!(confidence(&run), Some(Confidence::Low));
}
