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

        all("functions", &program.functions, |function| {
            is_file(function.file)
                && function.line <= function.end_line
                && function.end_line < u32::MAX
        })?;
        let mut previous = (0, 0);
        all("elements", &program.elements, |element| {
            let in_order = std::mem::replace(&mut previous, (element.file, element.line))
                <= (element.file, element.line);
            in_order
                && is_file(element.file)
                && element.function.is_none_or(is_function)
                && element.line <= element.end_line
        })?;
        all("tests", &self.tests, |test| {
            test.covered.max().iter().all(is_element)
        })?;
        all(
            "generated tests",
            evidence.generated.as_slice(),
            |generated| generated.selected <= self.tests.len(),
        )?;
        all("watched tests", &evidence.watched, is_test)?;
        all("executions", &evidence.executions, |execution| {
            let is_sound = |moment: &Moment| match moment {
                Moment::Decided(id) => is_element(id),
                Moment::Saw(profile, _) => *profile < evidence.profiles.len(),
            };
            let mut elements = execution
                .order
                .iter()
                .chain(execution.in_checks.iter().map(|(id, _)| id));
            is_test(&execution.test)
                && elements.all(is_element)
                && execution.moments.iter().all(is_sound)
        })?;
        all("origins", &evidence.executions, |execution| {
            let origins = execution.origins.iter();
            let mut sources = origins.flat_map(|origins| &origins.sources);
            sources.all(|source| {
                source
                    .decisions
                    .iter()
                    .chain([&source.element])
                    .all(is_element)
            })
        })?;
        all(
            "tests set aside",
            &Vec::from_iter(evidence.set_aside.keys().copied()),
            is_test,
        )?;
        all("conditions", &evidence.conditions, |outcomes| {
            is_element(&outcomes.condition.element) && outcomes.tests.iter().flatten().all(is_test)
        })?;
        all("profiles", &evidence.profiles, |profile| {
            is_element(&profile.observed.element)
                && profile.failing.iter().all(|(test, _)| is_test(test))
        })?;
        all("flips", &evidence.flips, |flip| {
            is_element(&flip.condition.element) && is_test(&flip.test)
        })?;
        let is_mutant = |mutant: &Mutant| {
            let text = program
                .files
                .get(mutant.edit.file as usize)
                .and_then(|file| file.text.as_deref());
            is_element(&mutant.element)
                && text.is_some_and(|text| text.get(mutant.edit.range.clone()).is_some())
        };
        all("plan", evidence.plan.as_slice(), |plan| {
            plan.mutants.iter().all(is_mutant)
                && plan
                    .shard
                    .is_none_or(|shard| (1..=shard.of).contains(&shard.number))
        })?;
        all("mutants", &evidence.mutants, |tried| {
            is_mutant(&tried.mutant) && tried.effects.iter().all(|(test, _)| is_test(test))
        })
    }
}

fn all<T>(name: &str, rows: &[T], mut is_sound: impl FnMut(&T) -> bool) -> Result<(), String> {
    match rows.iter().position(|row| !is_sound(row)) {
        Some(row) => Err(format!("row {row} of its {name} does not fit the rest")),
        None => Ok(()),
    }
}
