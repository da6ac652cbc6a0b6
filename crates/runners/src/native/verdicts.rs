//! Brings what the launcher and the listeners have reported into line with CTest's verdicts, and describes failures.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use faultloc_core::{Failure, Frame, Verdict};
use faultloc_exec::Status;
use faultloc_harness::{Record, Report, last_lines};
use roaring::RoaringBitmap;

use super::ctest::{self, Ended};
use super::jobs::{Part, TestBuild};
use super::{backtrace, failure, frameworks, launcher};

/// One of CTest's tests, or the test program, after it has run.
struct Finished<'a> {
    build: &'a TestBuild,
    name: &'a str,
    ended: Ended,
    ending: Ending,
    job_folder: &'a Path,
}

/// What became of a test's process.
#[derive(Default)]
enum Ending {
    #[default]
    NeverStarted,
    /// CTest kills a test that is past its TIMEOUT, and the launcher with it.
    Killed,
    /// With a text such as "exit status 1" or "signal SIGSEGV".
    Reported(String),
}

pub fn settle(build: &TestBuild, part: &Part, report: &mut Report) {
    let mut endings: BTreeMap<String, Ending> = BTreeMap::new();
    for launch in &report.launches {
        let ending = launcher::ending_of(launch).map(str::to_owned);
        let name = launcher::test_of(launch).unwrap_or_default();
        endings.insert(
            name.to_owned(),
            ending.map_or(Ending::Killed, Ending::Reported),
        );
    }
    let mut ended = match part {
        Part::One {
            test,
            is_through_ctest: false,
            ..
        } => {
            endings.insert(
                test.clone(),
                Ending::Reported(report.output.status.to_string()),
            );
            BTreeMap::from([(test.clone(), ended_by_status(report))])
        }
        _ if build.has_ctest() => ctest::read_report(&report.folder),
        _ => {
            let names = build.tests.iter().map(|test| test.name.clone());
            names.map(|name| (name, ended_by_status(report))).collect()
        }
    };
    if matches!(report.output.status, Status::TimedOut | Status::Interrupted) {
        // We ended the job, so its status says nothing of any test.
        ended.clear();
    }
    let job_folder = report.folder.clone();
    let mut finish = |name, ended| Finished {
        build,
        name,
        ended,
        ending: endings.remove(name).unwrap_or_default(),
        job_folder: &job_folder,
    };

    if let Part::One { test, .. } = part {
        for record in &mut report.records {
            match ended.get(test) {
                Some(ended) => finish(test, ended.clone()).settle_one(record),
                // This version of the project has no such test.
                None if record.test.verdict != Verdict::TimedOut => {
                    record.set_verdict(Verdict::Skipped, "")
                }
                None => {}
            }
        }
        return;
    }
    let mut by_test: BTreeMap<String, Vec<Record>> = BTreeMap::new();
    for record in std::mem::take(&mut report.records) {
        let name = record.launch.as_deref().and_then(launcher::test_of);
        by_test
            .entry(name.unwrap_or_default().to_owned())
            .or_default()
            .push(record);
    }
    for (name, ended) in &ended {
        finish(name, ended.clone()).settle_all(by_test.entry(name.clone()).or_default());
    }
    credit_fixtures(build, &mut by_test);
    for test in build.tests.iter() {
        report
            .records
            .extend(by_test.remove(&test.name).unwrap_or_default());
    }
    report.records.extend(by_test.into_values().flatten());
}

fn ended_by_status(report: &Report) -> Ended {
    let has_passed = report.output.status.success();
    Ended {
        verdict: if has_passed {
            Verdict::Passed
        } else {
            Verdict::Failed
        },
        output: report.output.text(),
    }
}

/// A test is credited with what has set up its fixtures.
fn credit_fixtures(build: &TestBuild, by_test: &mut BTreeMap<String, Vec<Record>>) {
    for test in build.tests.iter().filter(|test| test.needs_fixtures()) {
        let mut shared = RoaringBitmap::new();
        for other in ctest::with_fixtures(&build.tests, &BTreeSet::from([test.name.as_str()])) {
            if other.sets_up_fixtures() && other.name != test.name {
                shared |= coverage_of(by_test.get(&other.name).map_or(&[], Vec::as_slice));
            }
        }
        for record in by_test.get_mut(&test.name).into_iter().flatten() {
            record.test.covered |= &shared;
        }
    }
}

fn coverage_of(records: &[Record]) -> RoaringBitmap {
    let mut covered = RoaringBitmap::new();
    for record in records {
        covered |= &record.test.covered;
    }
    covered
}

impl Finished<'_> {
    /// For a job that is one test, one suite or one case.
    fn settle_one(&self, record: &mut Record) {
        let suspects = self.build.leak_suspects.lock();
        if let Some(known) = suspects.iter().find(|known| known.id == record.test.id) {
            record.locator = known.locator.clone();
            record.launch = known.launch.clone();
        }
        drop(suspects);
        self.judge_whole(record);
        let is_one_case = self.build.listed(self.name).is_some_and(|test| {
            frameworks::has_selection(&test.words)
                || (test.framework.is_some() && record.test.id != self.name)
        });
        let has_skipped = frameworks::ALL
            .iter()
            .any(|framework| framework.has_skipped(&self.ended.output));
        if is_one_case && has_skipped && record.test.verdict == Verdict::Passed {
            record.set_verdict(Verdict::Skipped, "");
        }
    }

    /// `records` are those of the test itself, and of the suites and cases in it.
    fn settle_all(&self, records: &mut Vec<Record>) {
        let is_whole = |record: &mut Record| record.locator.is_empty();
        let mut wholes: Vec<Record> = records.extract_if(.., is_whole).collect();
        for case in records.iter_mut().filter(|case| case.test.verdict.fails()) {
            self.judge_failed_case(case);
        }
        if records.iter().any(|case| case.test.verdict.fails()) {
            return;
        }
        let is_explained = if records.is_empty() {
            // A program in which no case was wanted has nothing to report.
            self.ended.verdict == Verdict::Passed
        } else {
            !self.ended.verdict.fails()
        };
        if is_explained && (wholes.is_empty() || !records.is_empty()) {
            return;
        }
        if wholes.is_empty() {
            let mut whole = Record::new(self.name, self.ended.verdict, "");
            whole.launch = records.first().and_then(|case| case.launch.clone());
            wholes.push(whole);
        }
        for whole in &mut wholes {
            self.judge_whole(whole);
            whole.test.covered |= coverage_of(records);
        }
        let has_leaked = wholes
            .iter()
            .filter_map(|whole| whole.test.failure.as_ref())
            .any(failure::is_leak);
        if has_leaked && !records.is_empty() {
            let cases = records.drain(..).map(|case| case.known());
            self.build.leak_suspects.lock().extend(cases);
        } else {
            records.append(&mut wholes);
        }
    }

    /// Gives a record the verdict of the test as a whole.
    fn judge_whole(&self, record: &mut Record) {
        let verdict = match (record.test.verdict, self.ended.verdict) {
            (Verdict::TimedOut, _) => Verdict::TimedOut,
            (_, Verdict::Failed) => self.kind_of_failure(),
            (_, verdict) => verdict,
        };
        record.test.verdict = verdict;
        record.test.failure = verdict
            .fails()
            .then(|| self.describe(record, &self.ended.output));
    }

    fn judge_failed_case(&self, case: &mut Record) {
        if !self.ended.verdict.fails() && case.test.verdict != Verdict::TimedOut {
            case.set_verdict(self.ended.verdict, "");
            return;
        }
        let reported = case.test.failure.take().unwrap_or_default().message;
        if case.test.verdict == Verdict::Failed && !reported.is_empty() {
            case.test.failure = Some(self.describe(case, &reported));
            return;
        }
        // The listener did not see its end, so the program ended inside it.
        if case.test.verdict != Verdict::TimedOut {
            case.test.verdict = match self.kind_of_failure() {
                Verdict::Failed => Verdict::Crashed,
                verdict => verdict,
            };
        }
        let mut output = self.ended.output.as_str();
        if let Some(framework) = self.build.listed(self.name).and_then(|test| test.framework) {
            output = framework.output_of_last_case(output);
        }
        case.test.failure = Some(self.describe(case, output));
    }

    fn kind_of_failure(&self) -> Verdict {
        match &self.ending {
            Ending::Reported(ending) if ending.starts_with("signal") => Verdict::Crashed,
            Ending::Killed => Verdict::TimedOut,
            Ending::Reported(_) | Ending::NeverStarted => Verdict::Failed,
        }
    }

    fn describe(&self, record: &Record, output: &str) -> Failure {
        let output = anstream::adapter::strip_str(output).to_string();
        let output = self.build.tree.without_link(&output);
        let verdict = record.test.verdict;
        let checked = failure::of_framework(&output).filter(|_| verdict == Verdict::Failed);
        if let Some(failure) = checked {
            return failure;
        }
        let printed = match verdict {
            // What aborts inside a script, or under a sanitizer, ends with an exit status like any other failure.
            Verdict::Failed => {
                failure::of_abort(&output).or_else(|| failure::of_printed_check(&output))
            }
            Verdict::Crashed => failure::of_abort(&output),
            _ => None,
        };
        let mut failure = printed.unwrap_or_else(|| self.last_words(verdict, &output));

        // A sanitizer's own stack is better than ours, which is of its abort.
        if failure.frames.len() <= 1
            && let Some(saved) = backtrace::saved_in(self.job_folder, &record.writer)
        {
            let mut frames = self.build.symbolizer.frames(&saved);
            frames.retain(|frame| !Path::new(&frame.file).starts_with(&self.build.probe_folder));
            let has_place = |place: &Frame| frames.iter().any(|frame| frame.line == place.line);
            if failure.frames.iter().all(has_place) {
                failure.frames = frames;
            }
        }
        failure
    }

    fn last_words(&self, verdict: Verdict, output: &str) -> Failure {
        let said = last_lines(output);
        let message = match (verdict, &self.ending) {
            (Verdict::TimedOut, _) => format!("The test ran past its limit\n{said}"),
            (Verdict::Crashed, Ending::Reported(ending)) => {
                format!("The test ended with {ending}\n{said}")
            }
            (_, Ending::Reported(ending)) if said.is_empty() => {
                format!("The test ended with {ending}")
            }
            _ => said,
        };
        Failure {
            message,
            ..Failure::default()
        }
    }
}
