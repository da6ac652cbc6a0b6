//! What became of each test that was asked for.

use faultloc_core::runner::{Exit, Outcome};
use faultloc_core::{Frame, Program, Test, Verdict};

use crate::supervisor::Results;
use crate::{Record, TestKind};

/// One for each of `tests`. A test that did not run is skipped, unless a failing set-up kept it from running.
pub fn of(tests: &[&Test], results: &Results, program: &Program) -> Vec<Outcome> {
    let is_asked_for = |record: &Record| tests.iter().any(|test| test.id == record.test.id);
    let obstacles: Vec<&Record> = results
        .records
        .iter()
        .filter(|record| {
            record.kind == TestKind::Group && record.test.verdict.fails() && !is_asked_for(record)
        })
        .collect();
    let outcome = |test: &&Test| {
        let own = results.get(&test.id);
        if own.is_none() && results.passed_groups.contains(test.id.as_str()) {
            return Outcome {
                reached: results.reached,
                ..Outcome::default()
            };
        }
        let around = obstacles
            .iter()
            .find(|group| test.id.starts_with(group.test.id.as_str()));
        let only_one = obstacles.first().filter(|_| tests.len() == 1);
        match own
            .filter(|own| own.test.verdict != Verdict::Skipped)
            .or(around.or(only_one).copied())
        {
            Some(record) => from_record(record, program),
            // A process that dies before its first scope opens leaves nothing else to go by.
            None if results.records.is_empty()
                && results.reached
                && results.exit != Some(Exit::Green) =>
            {
                Outcome {
                    verdict: Verdict::Crashed,
                    reached: true,
                    ..Outcome::default()
                }
            }
            None => Outcome {
                verdict: Verdict::Skipped,
                ..Outcome::default()
            },
        }
    };
    tests.iter().map(outcome).collect()
}

pub fn from_record(record: &Record, program: &Program) -> Outcome {
    let is_in_test = |frame: &&Frame| {
        program
            .file_named(&frame.file)
            .is_some_and(|file| program.file(file).is_test)
    };
    let line_in_test = || {
        let mut frames = record
            .test
            .failure
            .iter()
            .flat_map(|failure| &failure.frames);
        frames
            .rfind(is_in_test)
            .map_or(0, |frame| frame.line.into())
    };
    Outcome {
        verdict: record.test.verdict,
        failure: record.test.failure.clone(),
        reached: record.reached,
        progress: record.progress.unwrap_or_else(line_in_test),
        steps: record.steps,
        duration: record.test.duration,
        events: record.events.iter().cloned().collect(),
        is_trace_cut: record.is_trace_cut,
    }
}

/// Whether a confined repeat can be believed, which it cannot if the sandbox could have caused its failure.
pub fn is_trusted(test: &Test, repeated: &Outcome) -> bool {
    match (&test.failure, &repeated.failure) {
        (Some(before), Some(now)) if test.verdict == Verdict::Failed => before.is_like(now),
        _ => repeated.verdict.passes() || repeated.verdict == test.verdict,
    }
}
