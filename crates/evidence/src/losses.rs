//! Finding out why tests were set aside in the deep pass, and saying so.

use std::collections::BTreeMap;
use std::time::Duration;

use faultloc_core::runner::{Error, Isolation, Plan, Result, Runner, Watch};
use faultloc_core::set_aside::{Reason, by_reason};
use faultloc_core::text::count;
use faultloc_core::{Run, Test, TestIndex, Warning, WarningKind};

use crate::budget::Budget;
use crate::trials::{Controls, Trials};

pub type Losses = BTreeMap<TestIndex, Reason>;

/// The most time that tests get to show what they do outside the sandbox.
pub const TIME_OUTSIDE: Duration = Duration::from_secs(20);

/// Runs the controls of `suspects` outside the sandbox, which tells whether it is the cause.
///
/// That is safe, since their plan holds no mutant, and so is the user's own code.
pub fn try_outside_sandbox(
    runner: &mut dyn Runner,
    run: &Run,
    mut suspects: Vec<TestIndex>,
    time: Duration,
    losses: &mut Losses,
) -> Result<()> {
    if suspects.is_empty() || time.is_zero() {
        return Ok(());
    }
    suspects.sort_by_key(|&test| run.test(test).verdict.passes());
    let tests: Vec<&Test> = suspects.iter().map(|&test| run.test(test)).collect();
    let plan = Plan {
        isolation: Isolation::Unconfined,
        ..Plan::default()
    };
    let worker = runner.prepare(&run.program, &plan, &tests)?;
    let trials = Trials {
        worker: &*worker,
        tests: &run.tests,
        controls: &Controls::default(),
        budget: &Budget::new(run, Some(time), true),
    };
    for (test, outcome) in trials.observe(&suspects, Watch::Nothing)? {
        if trials.agrees(test, &outcome) {
            losses.insert(test, Reason::Sandbox);
        } else if losses[&test] == Reason::Unexplained && !trials.was_cut_off(&outcome) {
            losses.insert(test, Reason::Alone);
        }
    }
    Ok(())
}

/// Adds the losses to the run, with a warning for each reason. `error` is what ended the deep pass.
pub fn report(run: &mut Run, losses: Losses, error: Option<&Error>) {
    let has_lost_all = run.evidence.mutants.is_empty() && run.evidence.executions.is_empty();
    for (reason, tests) in by_reason(&losses) {
        let kind = match reason {
            // The budget has a warning of its own.
            Reason::Budget => continue,
            Reason::NoSandbox | Reason::BuildFailed | Reason::TrialsFailed => {
                WarningKind::EvidenceMissing
            }
            Reason::NoMutant | Reason::NotTraced => WarningKind::TestsSetAside,
            _ if has_lost_all => WarningKind::EvidenceMissing,
            _ => WarningKind::TestsSetAside,
        };
        let first = &run.test(tests[0]).id;
        let mut text = match tests.len() {
            1 => format!("1 test is set aside, {first}"),
            many => format!("{} are set aside, such as {first}", count(many, "test")),
        };
        text += &format!(": {}", cause(reason));
        if let (Reason::NoSandbox | Reason::BuildFailed | Reason::TrialsFailed, Some(error)) =
            (reason, error)
        {
            text += &format!(": {error}");
        }
        if matches!(reason, Reason::Sandbox | Reason::NoSandbox) {
            text += "; --unconfined runs changed code without a sandbox";
        }
        run.warnings.push(Warning::new(kind, text));
    }
    run.evidence.set_aside.extend(losses);
}

fn cause(reason: Reason) -> &'static str {
    match reason {
        Reason::Flaky => "the verdict changes from one run to the next",
        Reason::Probes => "the probes cause a failure",
        Reason::Sandbox => {
            "no mutants or traces, since the unchanged code ends differently in the sandbox, \
             where nothing outside can be reached"
        }
        Reason::NoSandbox => "no mutants or traces, since changed code cannot be confined",
        Reason::Alone => {
            "no mutants or traces, since the unchanged code ends differently apart from the rest \
             of the suite, with or without the sandbox"
        }
        Reason::TooSlow => {
            "no mutants or traces, since the unchanged code runs ten times as long in a trial"
        }
        Reason::Budget => "the budget ran out",
        Reason::BuildFailed => "no mutants or traces, since their build failed",
        Reason::TrialsFailed => "mutants and traces ended early",
        Reason::NoMutant => "no mutant could be both built and reached",
        Reason::NotTraced => "no trace, since tracing changed the verdict or passed its limit",
        Reason::Unexplained => {
            "no mutants or traces, since the unchanged code ends differently in a trial"
        }
    }
}
