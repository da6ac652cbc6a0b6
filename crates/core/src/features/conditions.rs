//! How conditions came out, and what happens when one is turned round.

use super::{Basis, Feature, Table, order};
use crate::TestIndex;
use crate::evidence::Effect;
use crate::text::brief;

/// With fewer watched tests, a branch that none takes says nothing.
const TESTS_FOR_ONE_SIDED: usize = 5;

pub fn fill(basis: &Basis, table: &mut Table) {
    let run = basis.run;
    let followed = order::followed(basis, table).len().max(1) as f64;
    for outcomes in &run.evidence.conditions {
        let (condition, text) = (&outcomes.condition, brief(&outcomes.condition.text, 60));
        let split = |tests: &[TestIndex]| {
            let passing = tests
                .iter()
                .filter(|&&test| run.test(test).verdict.passes())
                .count();
            (
                tests.iter().filter(|&&test| table.explains(test)).count() as f64,
                passing as f64,
            )
        };
        let mut either = outcomes.tests.concat();
        either.sort_unstable();
        either.dedup();
        let (sides, (_, passing)) = (
            outcomes.tests.each_ref().map(|tests| split(tests)),
            split(&either),
        );
        for (outcome, (ef, ep)) in [false, true]
            .into_iter()
            .zip(sides)
            .filter(|(_, (ef, _))| *ef > 0.0)
        {
            // The gain over a condition whose outcome says nothing.
            let gain = ef / (followed * (ef + ep)).sqrt() - ef / (followed * (ef + passing)).sqrt();
            table.raise(Feature::Branch, condition.element, gain);
            if ep == 0.0 && passing >= 2.0 && ef >= followed {
                table.explain(
                    condition.element,
                    "branch",
                    format!("`{text}` is {outcome} only in failing tests."),
                );
            }
            if condition.decides
                && outcomes.tests[usize::from(!outcome)].is_empty()
                && either.len() >= TESTS_FOR_ONE_SIDED
            {
                table.raise(Feature::OneSided, condition.element, 1.0);
                let reason = format!(
                    "`{text}` is never {} in the watched tests: a case may be missing from it.",
                    !outcome
                );
                table.explain(condition.element, "one-sided", reason);
            }
        }
    }
}

pub fn fill_flips(basis: &Basis, table: &mut Table) {
    for flip in &basis.run.evidence.flips {
        if table.explains(flip.test) && matches!(flip.effect, Effect::Fixed | Effect::Further) {
            let result = if flip.effect == Effect::Fixed {
                "passes"
            } else {
                "gets further"
            };
            let text = format!(
                "If `{}` is {} just once, a failing test {result}.",
                brief(&flip.condition.text, 60),
                !flip.outcome
            );
            table.raise(Feature::Flip, flip.condition.element, 1.0);
            table.explain(flip.condition.element, "switching", text);
        }
    }
}
