//! The deep pass, against a fake runner. Tests whose names start with `fails` fail in the survey.

mod fake;
mod losses;

use std::time::Duration;

use faultloc_core::evidence::{Effect, Kind, Tried};
use faultloc_core::ranker::Ranker;
use faultloc_core::runner::{Event, Isolation, Outcome, Support, Switch, Watch};
use faultloc_core::site::{Condition, Site};
use faultloc_core::{Failure, Run, SourceFile, Test, Verdict, WarningKind};
use faultloc_evidence::{DEEP, Request, deepen};

use crate::fake::{Attempt, FakeRunner};

const GATE: &str = "def allowed(paid, adult):\n    return paid or adult\n";
const FIX: &str = "return paid and adult";

/// A run in which every test executes all of a Python module.
fn survey(source: &str, tests: &[&str]) -> Run {
    let (program, _) = faultloc_syntax::program(vec![SourceFile {
        path: "gate.py".to_owned(),
        text: Some(source.to_owned()),
        is_test: false,
    }]);
    let test = |id: &&str| {
        let Outcome {
            verdict, failure, ..
        } = as_surveyed(id);
        Test {
            id: (*id).into(),
            verdict,
            failure,
            covered: program.elements_of(0).collect(),
            ..Test::default()
        }
    };
    Run {
        tests: tests.iter().map(test).collect(),
        program,
        ..Run::default()
    }
}

fn passed() -> Outcome {
    Outcome {
        reached: true,
        ..Outcome::default()
    }
}

fn failed(message: &str) -> Outcome {
    Outcome {
        verdict: Verdict::Failed,
        failure: Some(Failure {
            message: message.to_owned(),
            ..Failure::default()
        }),
        ..passed()
    }
}

fn as_surveyed(test: &str) -> Outcome {
    if test.starts_with("fails") {
        failed("AssertionError")
    } else {
        passed()
    }
}

/// Only the right change to the gate helps.
fn only_the_fix_helps(attempt: &Attempt) -> Outcome {
    match attempt.changed_line.as_deref() {
        Some(FIX) => passed(),
        _ => as_surveyed(&attempt.test),
    }
}

fn deepen_within(budget: Option<Duration>, runner: &mut FakeRunner, run: &mut Run) {
    let request = Request {
        kinds: DEEP.into(),
        guide: &Ranker::default(),
        every_mutant: false,
        every_condition: false,
        shard: None,
        budget,
        jobs: 1,
        parallel: false,
        unconfined: false,
        progress: &|_| {},
    };
    deepen(runner, run, &request).unwrap();
    run.check().unwrap();
}

fn hints(run: &Run) -> Vec<&Tried> {
    let failing = run.failing();
    let tried = run.evidence.mutants.iter();
    tried.filter(|tried| tried.is_hint(&failing)).collect()
}

fn warnings(run: &Run) -> Vec<WarningKind> {
    run.warnings
        .iter()
        .map(|warning| warning.kind.clone())
        .collect()
}

#[test]
fn a_mutant_that_fixes_is_a_hint_and_one_that_also_breaks_is_not() {
    let mut run = survey(GATE, &["fails", "passes"]);
    let mut runner = FakeRunner::new(|attempt| match attempt.changed_line.as_deref() {
        Some("return paid") if attempt.test == "fails" => passed(),
        Some("return paid") => failed("AssertionError"),
        _ => only_the_fix_helps(attempt),
    });
    deepen_within(None, &mut runner, &mut run);

    let [hint] = hints(&run)[..] else {
        panic!("{:?}", run.evidence.mutants);
    };
    assert!(hint.mutant.edit.text.contains("and"));
    let mixed = [(0, Effect::Fixed), (1, Effect::Broken)];
    assert!(
        run.evidence
            .mutants
            .iter()
            .any(|tried| tried.effects == mixed)
    );
    assert_eq!(run.warnings, []);
}

#[test]
fn a_mutant_that_does_not_help_is_run_against_no_passing_test() {
    let mut run = survey(GATE, &["fails", "passes"]);
    let mut runner = FakeRunner::new(only_the_fix_helps);
    deepen_within(None, &mut runner, &mut run);

    let mut on_passing = runner.attempts();
    on_passing.retain(|attempt| attempt.test == "passes" && attempt.changed_line.is_some());
    assert!(run.evidence.mutants.len() > 3);
    assert_eq!(on_passing.len(), 1, "{on_passing:?}");
}

#[test]
fn a_mutant_that_fixes_half_of_the_failures_does_not_hide_one_that_fixes_all() {
    let names: Vec<String> = (0..24)
        .map(|case| format!("fails_{}[{case}]", case / 12))
        .collect();
    let mut run = survey(GATE, &Vec::from_iter(names.iter().map(String::as_str)));
    let mut runner = FakeRunner::new(|attempt| {
        if attempt.changed_line.is_some() && attempt.test.starts_with("fails_0") {
            return passed();
        }
        only_the_fix_helps(attempt)
    });
    deepen_within(None, &mut runner, &mut run);
    assert_eq!(hints(&run).len(), 1);
}

#[test]
fn a_mutant_that_is_not_reached_is_no_evidence() {
    let mut run = survey(GATE, &["fails"]);
    let mut runner = FakeRunner::new(|attempt| match attempt.changed_line {
        Some(_) => Outcome::default(),
        None => as_surveyed(&attempt.test),
    });
    deepen_within(None, &mut runner, &mut run);
    assert!(
        runner
            .attempts()
            .iter()
            .any(|attempt| attempt.changed_line.is_some())
    );
    assert_eq!(run.evidence.mutants, []);
}

#[test]
fn a_passing_test_whose_control_fails_is_not_held_against_a_mutant() {
    let mut run = survey(GATE, &["fails", "needs_network"]);
    let mut runner = FakeRunner::new(|attempt| match attempt.test.as_str() {
        "needs_network" => failed("ConnectionError"),
        _ => only_the_fix_helps(attempt),
    });
    deepen_within(None, &mut runner, &mut run);

    let mut tried = run.evidence.mutants.iter();
    let fix = tried.find(|tried| tried.count(Effect::Fixed) == 1).unwrap();
    assert_eq!(fix.effects, [(0, Effect::Fixed)]);
    assert!(!fix.checked_on_all);
}

#[test]
fn a_control_that_disagrees_side_by_side_is_tried_again_with_leave_to_write() {
    let mut run = survey(GATE, &["fails"]);
    let mut runner = FakeRunner::new(|attempt| match attempt.isolation {
        Isolation::SideBySide => failed("PermissionError"),
        _ => only_the_fix_helps(attempt),
    });
    deepen_within(None, &mut runner, &mut run);
    assert_eq!((hints(&run).len(), runner.builds), (1, 2));
}

#[test]
fn controls_that_always_disagree_give_a_warning_and_no_mutant() {
    let mut run = survey(GATE, &["fails"]);
    let mut runner = FakeRunner::new(|_| passed());
    deepen_within(None, &mut runner, &mut run);
    assert_eq!(warnings(&run), [WarningKind::EvidenceMissing]);
    assert!(!run.evidence.has(Kind::Mutants));
    assert!(
        runner
            .attempts()
            .iter()
            .all(|attempt| attempt.switch == Switch::None)
    );
}

#[test]
fn mutants_that_need_a_build_get_no_more_builds_than_the_runner_allows() {
    let mut run = survey(GATE, &["fails"]);
    let mut runner = FakeRunner::new(only_the_fix_helps);
    runner.support = Support::EditOnly;
    deepen_within(None, &mut runner, &mut run);
    assert_eq!((run.evidence.mutants.len(), runner.builds), (3, 4));
}

/// The failing test evaluates 30 conditions, and passes if the last is negated.
fn with_conditions(is_trace_cut: bool) -> FakeRunner {
    let mut runner = FakeRunner::new(move |attempt| {
        let evaluated = |site| Event::Condition {
            site,
            outcome: true,
            evaluation: 0,
        };
        match (attempt.switch, attempt.watch) {
            (Switch::Flip { site: 29, .. }, _) => passed(),
            (_, Watch::Trace) => Outcome {
                events: [Event::Hit(30)]
                    .into_iter()
                    .chain((0..30).map(evaluated))
                    .collect(),
                is_trace_cut,
                ..as_surveyed(&attempt.test)
            },
            _ => as_surveyed(&attempt.test),
        }
    });
    for number in 0..30 {
        runner.sites.push(Site::Condition(Condition {
            element: 1,
            text: format!("condition {number}"),
            decides: true,
            atomic: true,
        }));
    }
    runner.sites.push(Site::Statement(1));
    runner
}

#[test]
fn the_nearest_conditions_are_flipped_however_slow_a_trial_is_to_start() {
    for (start_cost, flips) in [(1, 24), (25, 3), (1000, 3)] {
        let mut run = survey(GATE, &["fails"]);
        let mut runner = with_conditions(false);
        runner.start_cost = start_cost;
        deepen_within(None, &mut runner, &mut run);

        let nearest = &run.evidence.flips[0];
        assert_eq!(run.evidence.flips.len(), flips);
        assert_eq!(
            (nearest.condition.text.as_str(), nearest.effect),
            ("condition 29", Effect::Fixed)
        );
        assert_eq!(run.evidence.executions[0].order, [1]);
    }
}

#[test]
fn a_trace_that_was_cut_names_no_line_as_the_last_to_run() {
    let mut run = survey(GATE, &["fails"]);
    deepen_within(None, &mut with_conditions(true), &mut run);
    assert_eq!(run.evidence.executions, []);
    assert_eq!(run.evidence.flips, []);
    assert!(!run.evidence.mutants.is_empty());
}

#[test]
fn the_default_budget_buys_fewer_mutants_where_trials_cost_more() {
    let source = format!(
        "def f(a, b):\n{}    return a\n",
        "    a = a * 2 + b - 1\n".repeat(30)
    );
    let tried = |start_cost| {
        let mut run = survey(&source, &["fails"]);
        let mut runner = FakeRunner::new(only_the_fix_helps);
        runner.start_cost = start_cost;
        deepen_within(None, &mut runner, &mut run);
        assert!(!run.about.cut_short);
        run.evidence.mutants.len()
    };
    assert!(0 < tried(25) && tried(25) * 3 < tried(1));
}

#[test]
fn a_spent_budget_starts_no_trial() {
    let mut run = survey(GATE, &["fails"]);
    let mut runner = FakeRunner::new(only_the_fix_helps);
    deepen_within(Some(Duration::ZERO), &mut runner, &mut run);
    assert_eq!(runner.attempts().len(), 0);
    assert!(run.about.cut_short);
    assert_eq!(warnings(&run), [WarningKind::BudgetSpent]);
}

#[test]
fn no_trial_is_given_more_time_than_the_budget_has_left() {
    let budget = Duration::from_secs(250);
    let names: Vec<String> = (0..20).map(|number| format!("passes_{number}")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).chain(["fails"]).collect();
    let mut run = survey(GATE, &names);
    for test in &mut run.tests {
        test.duration = Duration::from_secs(100);
    }
    let mut runner = FakeRunner::new(only_the_fix_helps);
    deepen_within(Some(budget), &mut runner, &mut run);

    assert_eq!(hints(&run).len(), 1);
    assert!(
        runner
            .attempts()
            .iter()
            .all(|attempt| attempt.limit.time <= budget)
    );
    assert!(
        runner
            .trials
            .lock()
            .unwrap()
            .iter()
            .all(|trial| trial.len() <= 3)
    );
}

#[test]
fn a_test_that_the_end_of_the_budget_stops_is_no_evidence() {
    let mut run = survey(GATE, &["fails"]);
    run.tests[0].duration = Duration::from_secs(100);
    let mut runner = FakeRunner::new(|attempt| {
        if attempt.changed_line.is_none() {
            return as_surveyed(&attempt.test);
        }
        std::thread::sleep(attempt.limit.time);
        Outcome {
            verdict: Verdict::TimedOut,
            ..passed()
        }
    });
    deepen_within(Some(Duration::from_millis(500)), &mut runner, &mut run);
    assert_eq!(run.evidence.mutants, []);
}

#[test]
fn slow_traces_leave_time_for_mutants() {
    let mut run = survey(
        GATE,
        &["fails_1", "fails_2", "fails_3", "fails_4", "fails_5"],
    );
    let mut runner = FakeRunner::new(|attempt| {
        if attempt.watch == Watch::Trace {
            std::thread::sleep(Duration::from_millis(550));
        }
        only_the_fix_helps(attempt)
    });
    deepen_within(Some(Duration::from_secs(2)), &mut runner, &mut run);
    assert_eq!(hints(&run).len(), 1);
    assert!(run.about.cut_short);
}

#[test]
fn one_long_trace_is_cut_to_leave_time_for_mutants() {
    let mut run = survey(GATE, &["fails"]);
    let mut runner = FakeRunner::new(|attempt| {
        if attempt.watch == Watch::Trace {
            std::thread::sleep(attempt.limit.time);
        }
        only_the_fix_helps(attempt)
    });
    deepen_within(Some(Duration::from_secs(1)), &mut runner, &mut run);
    assert_eq!(hints(&run).len(), 1);
}

#[test]
fn the_default_budget_has_room_for_mutants_of_a_slow_test() {
    let mut run = survey(GATE, &["fails"]);
    run.tests[0].duration = Duration::from_secs(30);
    let mut runner = FakeRunner::new(only_the_fix_helps);
    deepen_within(None, &mut runner, &mut run);
    let attempts = runner.attempts();
    let mutant = attempts.iter().find(|own| own.changed_line.is_some());
    assert!(mutant.unwrap().limit.time > 4 * run.tests[0].duration);
}

#[test]
fn a_hint_is_checked_before_the_clock_ends_the_search() {
    let lines = (2..40).map(|factor| format!("    a = a * {factor} + b - 1\n"));
    let source = format!("def f(a, b):\n{}    return a\n", String::from_iter(lines));
    let mut run = survey(&source, &["fails", "passes"]);
    let first_mutant = std::sync::OnceLock::new();
    let mut runner = FakeRunner::new(move |attempt| match attempt.switch {
        Switch::Mutant(mutant) if mutant == *first_mutant.get_or_init(|| mutant) => passed(),
        _ => {
            std::thread::sleep(Duration::from_millis(5));
            as_surveyed(&attempt.test)
        }
    });
    deepen_within(Some(Duration::from_millis(1500)), &mut runner, &mut run);
    assert_eq!(warnings(&run), [WarningKind::BudgetSpent]);
    assert_eq!(hints(&run).len(), 1);
}
