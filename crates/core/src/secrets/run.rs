//! The one step that every run takes before it is shown or saved.

use std::collections::HashMap;

use super::ids::conceal_ids;
use super::{PublicText, conceal_command, hidden, placeholder};
use crate::evidence::{Evidence, Moment, Profile};
use crate::features::origin;
use crate::runner::COMMAND_FAILURE;
use crate::text::as_typed;
use crate::value::Value;
use crate::{ElementId, Failure, Run};

/// Leaves in a run only the text that is public. What the ranking needs of the rest is worked out first.
pub fn conceal(run: &mut Run, public: &PublicText) {
    if public.is_everything() {
        return;
    }
    conceal_values(run, public);
    for profile in &mut run.evidence.profiles {
        conceal_ranges(profile, public);
    }
    conceal_ignored_files(run, public);

    let typed = as_typed(&run.about.command);
    run.about.command = conceal_command(&run.about.command, |word| public.holds(word));
    let shown = as_typed(&run.about.command);
    let without_command = |text: &str| text.replace(&format!("`{typed}`"), &format!("`{shown}`"));
    let new_ids = conceal_ids(&run.tests, public);
    for test in &mut run.tests {
        match &mut test.failure {
            // Its message is what the user's command has printed.
            Some(failure) if test.id == COMMAND_FAILURE => {
                failure.message = without_command(&failure.message);
            }
            Some(failure) => conceal_failure(failure, public),
            None => {}
        }
        if let Some(id) = new_ids.get(&test.id) {
            test.id = id.clone();
        }
    }
    for warning in &mut run.warnings {
        let mut text = without_command(&warning.text);
        let mut named: Vec<_> = new_ids
            .keys()
            .filter(|id| text.contains(id.as_str()))
            .collect();
        // One id may be the start of another.
        named.sort_by_key(|id| std::cmp::Reverse(id.len()));
        for id in named {
            text = text.replace(id.as_str(), &new_ids[id]);
        }
        warning.text = public.prose(&text);
    }
}

/// No watched value is kept: even short and public ones can spell a secret, as in a loop over its letters.
fn conceal_values(run: &mut Run, public: &PublicText) {
    for position in 0..run.evidence.executions.len() {
        let mut origins = origin::origins(run, &run.evidence.executions[position]);
        let execution = &mut run.evidence.executions[position];
        let moments = std::mem::take(&mut execution.moments);
        let mut values: HashMap<&str, &Value> = HashMap::new();
        for moment in &moments {
            if let Moment::Saw(_, value) = moment
                && let Some(text) = &value.text
            {
                values.insert(text, value);
            }
        }
        if let Some(origins) = &mut origins {
            let wholes = origins
                .sources
                .iter_mut()
                .flat_map(|source| &mut source.whole);
            for text in wholes.chain([&mut origins.wrong, &mut origins.expected]) {
                if !public.holds(text) {
                    *text = describe(text, values.get(text.as_str()).copied());
                }
            }
        }
        execution.origins = origins;
    }
}

fn describe(text: &str, watched: Option<&Value>) -> String {
    match watched {
        Some(Value {
            kind,
            length: Some(length),
            ..
        }) => placeholder(kind, *length as usize),
        _ => hidden(text),
    }
}

/// The ranking only compares the ends of the ranges, so their ranks serve it as well.
fn conceal_ranges(profile: &mut Profile, public: &PublicText) {
    let failing = profile.failing.iter_mut().map(|(_, facts)| facts);
    let all = failing.chain([&mut profile.passing]);
    let ranges = all.flat_map(|facts| &mut facts.range);
    let ends: Vec<&mut f64> = ranges.flat_map(|(low, high)| [low, high]).collect();
    if ends.iter().all(|end| public.holds(&end.abs().to_string())) {
        return;
    }
    let numbers: Vec<f64> = ends.iter().map(|end| **end).collect();
    for end in ends {
        *end = numbers.iter().filter(|number| **number < *end).count() as f64;
    }
    profile.has_ranks = true;
}

fn conceal_failure(failure: &mut Failure, public: &PublicText) {
    failure.message = public.message(&failure.message);
    for source in failure.assertion.iter_mut().chain(&mut failure.call) {
        *source = public.message(source);
    }
    let compared = failure.compared.iter_mut();
    let compared = compared.flat_map(|(left, right)| [left, right]);
    for text in compared.chain(failure.inputs.iter_mut().map(|(_, value)| value)) {
        *text = public.value(text);
    }
}

/// Code that git ignores may be a file of local settings. The evidence quotes it too.
fn conceal_ignored_files(run: &mut Run, public: &PublicText) {
    let ignored = &run.about.ignored_files;
    let program = &mut run.program;
    for file in &mut program.files {
        if ignored.contains(&file.path) {
            file.text = file.text.as_deref().map(|text| public.source(text));
        }
    }
    for (element, text) in quotations(&mut run.evidence) {
        if ignored.contains(&program.file(program.element(element).file).path) {
            *text = public.source(text);
        }
    }
}

/// Each piece of source in the evidence, with its statement.
fn quotations(evidence: &mut Evidence) -> Vec<(ElementId, &mut String)> {
    let tried = evidence.mutants.iter_mut().map(|tried| &mut tried.mutant);
    let planned = evidence.plan.iter_mut().flat_map(|plan| &mut plan.mutants);
    let watched = evidence
        .conditions
        .iter_mut()
        .map(|outcomes| &mut outcomes.condition);
    let flipped = evidence.flips.iter_mut().map(|flip| &mut flip.condition);
    let mut quotations = Vec::new();
    for mutant in tried.chain(planned) {
        quotations.push((mutant.element, &mut mutant.edit.text));
    }
    for condition in watched.chain(flipped) {
        quotations.push((condition.element, &mut condition.text));
    }
    for profile in &mut evidence.profiles {
        quotations.push((profile.observed.element, &mut profile.observed.name));
    }
    quotations
}
