//! Completes what the probes have said of tests with how their binaries ended.

use std::collections::HashSet;
use std::sync::Arc;

use faultloc_core::{TestId, Verdict};
use faultloc_harness::{Launch, Record, Report};

use super::exec::detail;
use super::packages::package_of;

/// How the runtime reports that `-timeout` has passed.
const TIMED_OUT: &str = "panic: test timed out after ";
/// With a test's id, the key of a detail from the probe: the tests that it may have had a data race with.
const COMPANIONS: &str = "companions of ";
/// Has a binary run one test at a time.
pub const ONE_AT_A_TIME: &str = "-test.parallel=1";
/// The key of a detail that we add to a launch: several tests were running when it crashed, and none is blamed yet.
pub const CULPRIT_UNKNOWN: &str = "culprit-unknown";

pub fn complete(report: &mut Report) {
    keep_failing_tries(&mut report.records);
    for launch in &mut report.launches {
        let Some(package) = launch.details.get(detail::PACKAGE).cloned() else {
            continue;
        };
        let is_own_failure =
            |record: &Record| record.test.verdict.fails() && package_of(&record.test.id) == package;
        let has_succeeded = launch.details.contains_key(detail::FINISHED)
            && !launch.details.contains_key(detail::STATUS);
        for record in report
            .records
            .iter_mut()
            .filter(|record| is_own_failure(record))
        {
            describe(record, launch);
            if let Some(companions) = launch
                .details
                .get(&format!("{COMPANIONS}{}", record.test.id))
            {
                record.locator.clone_from(companions);
            }
            // Its `TestMain` tolerates the failure, and other packages make the command red.
            if has_succeeded && !record.was_cut && !report.output.status.success() {
                record.test.verdict = Verdict::Ignored;
            }
        }

        let has_crashed =
            |record: &Record| is_own_failure(record) && record.test.verdict == Verdict::Crashed;
        let crashed = report
            .records
            .iter()
            .filter(|record| has_crashed(record))
            .count();
        if crashed > 1 && may_crash_alone(launch) {
            report.records.retain(|record| !has_crashed(record));
            Arc::make_mut(launch)
                .details
                .insert(CULPRIT_UNKNOWN.to_owned(), String::new());
        }
    }
}

/// With `-count` or `-cpu` a test runs several times, and fails if it does once.
fn keep_failing_tries(records: &mut Vec<Record>) {
    let failures = records.iter().filter(|record| record.test.verdict.fails());
    let failing: HashSet<TestId> = failures.map(|record| record.test.id.clone()).collect();
    records.retain(|record| record.test.verdict.fails() || !failing.contains(&record.test.id));
}

/// Whether running the tests one at a time may show which of them crashes.
fn may_crash_alone(launch: &Launch) -> bool {
    let last_words = launch
        .details
        .get(detail::LAST_WORDS)
        .map_or("", String::as_str);
    !last_words.starts_with("fatal error: concurrent map")
        && !launch
            .command
            .words
            .iter()
            .any(|word| word == ONE_AT_A_TIME)
}

fn describe(record: &mut Record, launch: &Launch) {
    let failure = record.test.failure.get_or_insert_default();
    if !failure.message.is_empty() {
        failure.message = without_testifys_trace(&failure.message);
        return;
    }
    let (Some(status), Some(last_words)) = (
        launch.details.get(detail::STATUS),
        launch.details.get(detail::LAST_WORDS),
    ) else {
        return;
    };
    failure.message = match last_words.find("\ngoroutine ") {
        Some(goroutines) if record.test.verdict == Verdict::TimedOut => {
            format!("It ran past its limit{}", &last_words[goroutines..])
        }
        None if record.test.verdict == Verdict::TimedOut => "It ran past its limit".to_owned(),
        Some(_) => last_words.clone(),
        None => format!(
            "The test binary ended with {}\n{last_words}",
            status.replacen(':', "", 1)
        ),
    };
    if last_words.starts_with(TIMED_OUT) {
        record.test.verdict = Verdict::TimedOut;
    }
}

/// testify starts its message with the places that the frames have, and indents the rest as a table.
fn without_testifys_trace(message: &str) -> String {
    let error = message
        .split_once("\n\tError:")
        .filter(|(before, _)| before.contains("\tError Trace:"));
    let Some((_, error)) = error else {
        return message.to_owned();
    };
    let lines = error.lines().filter(|line| !line.starts_with("\tTest:"));
    Vec::from_iter(lines.map(str::trim)).join("\n")
}
