//! Where the wrong value came from: the statement that first produced it, and the conditions that led there.

use super::{Basis, Feature, Table, order};
use crate::evidence::{Execution, Moment, Origin, Origins};
use crate::site::{Observed, Role};
use crate::text::{brief, difference};
use crate::{ElementId, Run};

/// How many characters on each side go with the wrong part. Each width is one vote, and the whole value another.
const CONTEXTS: [usize; 3] = [1, 3, 8];
/// Shorter texts, and these, turn up by chance.
const TELLING: usize = 3;
const COMMON: [&str; 5] = ["None", "True", "False", "true", "false"];

struct Seen<'a> {
    moment: usize,
    observed: &'a Observed,
    text: &'a str,
}

pub fn fill(basis: &Basis, table: &mut Table) {
    let executions = order::followed(basis, table);
    for execution in &executions {
        let Some(origins) = origins(basis.run, execution) else {
            continue;
        };
        let share = 1.0 / (origins.sources.len() * executions.len()) as f64;
        for origin in &origins.sources {
            let element = origin.element;
            table.add(Feature::Origin, element, share);
            let text = match &origin.whole {
                None => format!(
                    "It first produces `{}`, where the test wants `{}`.",
                    shown(&origins.wrong),
                    shown(&origins.expected)
                ),
                Some(whole) => format!(
                    "The wrong part of the result first appears here, in `{}`.",
                    shown(whole)
                ),
            };
            table.explain(element, "origin", text);
            for (nearness, &decision) in origin.decisions.iter().enumerate() {
                table.add(Feature::Chose, decision, share / (1 + nearness) as f64);
                if nearness == 0 {
                    let line = basis.run.program.element(element).line;
                    table.explain(
                        decision,
                        "choice",
                        format!("It leads to line {line}, where the wrong value first appears."),
                    );
                }
            }
        }
    }
}

/// Those that an execution has kept, or else those that its moments show.
pub fn origins(run: &Run, execution: &Execution) -> Option<Origins> {
    if execution.moments.is_empty() {
        return execution.origins.clone();
    }
    let failure = run.test(execution.test).failure.as_ref()?;
    let seen = seen(run, execution);
    let (wrong, expected) = orient(failure.compared.as_ref()?, &seen);
    let origin = |first: &Seen| Origin {
        element: first.observed.element,
        whole: (first.text != wrong).then(|| first.text.to_owned()),
        decisions: decisions_before(run, execution, first).collect(),
    };
    let firsts = first_appearances(wrong, expected, &seen);
    Some(Origins {
        wrong: wrong.to_owned(),
        expected: expected.to_owned(),
        sources: firsts.into_iter().map(origin).collect(),
    })
}

fn shown(text: &str) -> String {
    brief(&text.replace('\n', "\\n").replace('\t', "\\t"), 50)
}

fn seen<'a>(run: &'a Run, execution: &'a Execution) -> Vec<Seen<'a>> {
    let value = |(moment, what): (usize, &'a Moment)| match what {
        Moment::Saw(profile, value) => Some(Seen {
            moment,
            observed: &run.evidence.profiles.get(*profile)?.observed,
            text: value.text.as_deref()?,
        }),
        Moment::Decided(_) => None,
    };
    execution
        .moments
        .iter()
        .enumerate()
        .filter_map(value)
        .collect()
}

/// Tests put the expected value on either side. The wrong one is that which the code made last, or else the one that
/// is more like what it made.
fn orient<'a>((left, right): &'a (String, String), seen: &[Seen]) -> (&'a str, &'a str) {
    let made = || {
        seen.iter()
            .filter(|seen| seen.observed.role != Role::Argument)
    };
    let last = |text: &str| {
        made()
            .filter(|seen| seen.text.trim() == text.trim())
            .map(|seen| seen.moment)
            .max()
    };
    let holds = |text: &str| made().any(|seen| seen.text.contains(text));
    if (last(right), holds(right)) > (last(left), holds(left)) {
        (right, left)
    } else {
        (left, right)
    }
}

fn first_appearances<'a>(wrong: &str, expected: &str, seen: &'a [Seen<'a>]) -> Vec<&'a Seen<'a>> {
    if wrong.len() < TELLING || COMMON.contains(&wrong) {
        // Such a value is followed only while it is handed up from one result to the next.
        let results = seen
            .iter()
            .rev()
            .filter(|seen| seen.observed.role == Role::Result);
        return results
            .take_while(|seen| seen.text == wrong)
            .last()
            .into_iter()
            .collect();
    }
    let letters: Vec<char> = wrong.chars().collect();
    let part = difference(&letters, &expected.chars().collect::<Vec<_>>());
    let around = |width: usize| {
        letters[part.start.saturating_sub(width)..letters.len().min(part.end + width)]
            .iter()
            .collect()
    };
    let pieces: Vec<String> = CONTEXTS
        .into_iter()
        .map(around)
        .chain([wrong.to_owned()])
        .collect();
    let first = |piece: &String| seen.iter().find(|seen| seen.text.contains(piece.as_str()));
    // A piece that first appears as an argument was made elsewhere, perhaps by the test.
    (pieces.iter().filter(|piece| {
        piece.len() >= TELLING && (*piece == wrong || !expected.contains(piece.as_str()))
    }))
    .filter_map(first)
    .filter(|seen| seen.observed.role != Role::Argument)
    .collect()
}

/// The last two decisions of the same function, the nearer first.
fn decisions_before(
    run: &Run,
    execution: &Execution,
    origin: &Seen,
) -> impl Iterator<Item = ElementId> {
    let function = |id: ElementId| run.program.element(id).function;
    let mut found: Vec<ElementId> = Vec::new();
    for moment in execution.moments[..origin.moment].iter().rev() {
        match moment {
            Moment::Decided(id)
                if function(*id) == function(origin.observed.element) && !found.contains(id) =>
            {
                found.push(*id)
            }
            _ if found.len() >= 2 => break,
            _ => {}
        }
    }
    found.into_iter().take(2)
}
