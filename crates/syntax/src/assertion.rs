//! The source of the check that a failure comes from.

use std::collections::HashMap;

use faultloc_core::value::MAX_TEXT;
use faultloc_core::{Failure, Program};

use crate::Outline;

/// Gives each failure that has none the text of the innermost statement of test code on its stack.
pub fn name_assertions<'a>(program: &Program, failures: impl Iterator<Item = &'a mut Failure>) {
    let mut steps: HashMap<String, Vec<(u32, u32, String)>> = HashMap::new();
    for failure in failures.filter(|failure| failure.assertion.is_none()) {
        failure.assertion = failure.frames.iter().find_map(|frame| {
            let steps = steps
                .entry(frame.file.clone())
                .or_insert_with(|| steps_of(program, &frame.file));
            let around = steps
                .iter()
                .filter(|(first, last, _)| (*first..=*last).contains(&frame.line));
            around
                .min_by_key(|(first, last, _)| last - first)
                .map(|(.., text)| text.clone())
        });
    }
}

/// Each step's first and last line, and its text.
fn steps_of(program: &Program, path: &str) -> Vec<(u32, u32, String)> {
    let Some(file) = program.file_named(path).map(|id| program.file(id)) else {
        return Vec::new();
    };
    let Some(source) = crate::parse(file) else {
        return Vec::new();
    };
    let described = Outline::of(&source, file.is_test)
        .steps
        .into_iter()
        .map(|step| {
            let text = source.text_of(step.node).chars().take(MAX_TEXT).collect();
            (
                step.node.start_position().row as u32 + 1,
                step.node.end_position().row as u32 + 1,
                text,
            )
        });
    described.collect()
}
