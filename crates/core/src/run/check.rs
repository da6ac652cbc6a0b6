//! A run read from a file may refer to things that it doesn't hold. Everything else relies on this check.

use crate::evidence::Moment;
use crate::mutant::Mutant;
use crate::{Run, TestIndex};

impl Run {
    /// Says which part is unsound, if one is.
    pub fn check(&self) -> Result<(), String> {
        let (program, evidence) = (&self.program, &self.evidence);
        let is_file = |id: u32| (id as usize) < program.files.len();
        let is_function = |id: u32| (id as usize) < program.functions.len();
        let is_element = |id: &u32| (*id as usize) < program.elements.len();
        let is_test = |id: &TestIndex| (*id as usize) < self.tests.len();

        all("functions", &program.functions, |it| {
            is_file(it.file) && it.line <= it.end_line && it.end_line < u32::MAX
        })?;
        let mut previous = (0, 0);
        all("elements", &program.elements, |it| {
            let in_order =
                std::mem::replace(&mut previous, (it.file, it.line)) <= (it.file, it.line);
            in_order
                && is_file(it.file)
                && it.function.is_none_or(is_function)
                && it.line <= it.end_line
        })?;
        all("tests", &self.tests, |it| {
            it.covered.max().iter().all(is_element)
        })?;
        all("generated tests", evidence.generated.as_slice(), |it| {
            it.selected <= self.tests.len()
        })?;
        all("watched tests", &evidence.watched, is_test)?;
        all("executions", &evidence.executions, |it| {
            let is_sound = |moment: &Moment| match moment {
                Moment::Decided(id) => is_element(id),
                Moment::Saw(profile, _) => *profile < evidence.profiles.len(),
            };
            let mut elements = it.order.iter().chain(it.in_checks.iter().map(|(id, _)| id));
            is_test(&it.test) && elements.all(is_element) && it.moments.iter().all(is_sound)
        })?;
        all("conditions", &evidence.conditions, |it| {
            is_element(&it.condition.element) && it.tests.iter().flatten().all(is_test)
        })?;
        all("profiles", &evidence.profiles, |it| {
            is_element(&it.observed.element) && it.failing.iter().all(|(test, _)| is_test(test))
        })?;
        all("flips", &evidence.flips, |it| {
            is_element(&it.condition.element) && is_test(&it.test)
        })?;
        let is_mutant = |it: &Mutant| {
            let text = program
                .files
                .get(it.edit.file as usize)
                .and_then(|file| file.text.as_deref());
            is_element(&it.element)
                && text.is_some_and(|text| text.get(it.edit.range.clone()).is_some())
        };
        all("plan", evidence.plan.as_slice(), |it| {
            it.mutants.iter().all(is_mutant)
                && it
                    .shard
                    .is_none_or(|shard| (1..=shard.of).contains(&shard.number))
        })?;
        all("mutants", &evidence.mutants, |it| {
            is_mutant(&it.mutant) && it.effects.iter().all(|(test, _)| is_test(test))
        })
    }
}

fn all<T>(name: &str, rows: &[T], mut is_sound: impl FnMut(&T) -> bool) -> Result<(), String> {
    match rows.iter().position(|row| !is_sound(row)) {
        Some(row) => Err(format!("row {row} of its {name} does not fit the rest")),
        None => Ok(()),
    }
}
