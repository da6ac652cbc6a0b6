use faultloc_core::Program;
use faultloc_core::runner::{Capabilities, Plan, Progress, Visit, Worker};

use super::*;

/// A suite in which each test's name says when it fails.
struct Suite {
    names: Vec<&'static str>,
    plain_runs: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Survey,
    AloneWithProbes,
    AlonePlain,
    WholePlain,
}

fn verdict(name: &str, setting: Setting) -> Verdict {
    use Setting::*;
    let fails = match name {
        "broken" => true,
        "flaky" => setting == Survey,
        "needs others" => matches!(setting, Survey | WholePlain),
        "reads its source" => matches!(setting, Survey | AloneWithProbes),
        "slow with probes" if setting == Survey => return Verdict::TimedOut,
        "hangs" => return Verdict::TimedOut,
        COMMAND_FAILURE | "hidden by probes" => setting == WholePlain,
        _ => false,
    };
    if fails {
        Verdict::Failed
    } else {
        Verdict::Passed
    }
}

impl Suite {
    fn tests(&self, setting: Setting) -> Vec<Test> {
        let test = |name: &&str| Test {
            id: (*name).into(),
            verdict: verdict(name, setting),
            ..Test::default()
        };
        let tests = self.names.iter().map(test);
        tests
            .filter(|test| test.id != COMMAND_FAILURE || test.verdict.fails())
            .collect()
    }
}

fn outcomes(tests: &[&Test], setting: Setting) -> Result<Vec<Outcome>> {
    let outcome = |test: &&Test| Outcome {
        verdict: verdict(&test.id, setting),
        ..Outcome::default()
    };
    Ok(tests.iter().map(outcome).collect())
}

impl Runner for Suite {
    fn repeat(&mut self, _: &Program, tests: &[&Test], _: &Scope) -> Result<Vec<Outcome>> {
        outcomes(tests, Setting::AlonePlain)
    }

    fn repeat_with_probes(&mut self, _: &Program, tests: &[&Test]) -> Result<Vec<Outcome>> {
        outcomes(tests, Setting::AloneWithProbes)
    }

    fn run_plain(&mut self, _: &Program, _: &Scope) -> Result<Survey> {
        self.plain_runs += 1;
        let tests = self.tests(Setting::WholePlain);
        Ok(Survey {
            exit: exit_of(&tests),
            tests,
            ..Survey::default()
        })
    }

    fn name(&self) -> &'static str {
        "a suite"
    }

    fn survey(&mut self, _: &Program, _: &Scope, _: &dyn Fn(Progress)) -> Result<Survey> {
        unreachable!()
    }

    fn capabilities(&self) -> Capabilities {
        unreachable!()
    }

    fn prepare<'a>(
        &'a mut self,
        _: &'a Program,
        _: &Plan,
        _: &[&Test],
    ) -> Result<Box<dyn Worker + 'a>> {
        unreachable!()
    }

    fn visit(&mut self, _: &Visit) -> Result<Vec<Test>> {
        unreachable!()
    }
}

fn exit_of(tests: &[Test]) -> Exit {
    if tests.iter().any(|test| test.verdict.fails()) {
        Exit::Red
    } else {
        Exit::Green
    }
}

/// The verdicts, the kinds of warning and the number of whole plain runs.
fn confirmed(names: &[&'static str], hides_checks: bool) -> (Vec<Verdict>, Vec<String>, usize) {
    let mut suite = Suite {
        names: names.to_vec(),
        plain_runs: 0,
    };
    let mut run = Run {
        tests: suite.tests(Setting::Survey),
        ..Run::default()
    };
    let surveyed = Surveyed {
        hides_checks,
        scope: &Scope::default(),
    };
    confirm(&mut suite, &mut run, surveyed).unwrap();
    let verdicts = run.tests.iter().map(|test| test.verdict).collect();
    let warnings = run
        .warnings
        .iter()
        .map(|warning| warning.kind.to_string())
        .collect();
    (verdicts, warnings, suite.plain_runs)
}

use Verdict::{Failed, Flaky, Passed, TimedOut};

#[test]
fn a_steady_failure_and_a_faithful_green_run_cost_no_plain_run() {
    assert_eq!(
        confirmed(&["fine", "broken"], true),
        (vec![Passed, Failed], vec![], 0)
    );
    assert_eq!(confirmed(&["fine"], false), (vec![Passed], vec![], 0));
}

#[test]
fn our_own_failures_flaky_ones_and_those_of_order_are_told_apart() {
    let (verdicts, warnings, _) = confirmed(
        &["reads its source", "flaky", "needs others", "broken"],
        false,
    );
    assert_eq!(verdicts, [Passed, Flaky, Failed, Failed]);
    assert_eq!(
        warnings,
        ["order-dependent-test", "flaky-test", "probe-interference"]
    );
}

#[test]
fn a_hang_counts_only_if_it_is_one_without_probes() {
    let (verdicts, warnings, _) = confirmed(&["slow with probes", "hangs"], false);
    assert_eq!(verdicts, [Passed, TimedOut]);
    assert_eq!(warnings, ["probe-interference", "test-timed-out"]);
}

#[test]
fn a_check_that_we_silenced_still_makes_the_run_red() {
    assert_eq!(
        confirmed(&["fine", COMMAND_FAILURE], true).0,
        [Passed, Failed]
    );
    assert_eq!(confirmed(&["hidden by probes"], true).0, [Failed]);
}
