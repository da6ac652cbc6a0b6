//! The failure itself: its frames, its message, the check that failed and the test's name, matched to the code.

use rustc_hash::FxHashMap;

use super::{Basis, Feature, Table};
use crate::text::{brief, words};
use crate::{ElementId, FunctionId, Test};

/// Words are matched for this many failing tests, spread over them all.
const MATCHED_TESTS: usize = 20;

/// The words of a test's home, and those of its own name.
type Id = (Vec<String>, Vec<String>);

/// In how many functions' names each word occurs.
pub struct Rarity {
    functions: f64,
    named: FxHashMap<String, u32>,
}

pub fn fill(basis: &Basis, table: &mut Table) {
    let (run, failing) = (basis.run, table.failing.clone());
    failing
        .iter()
        .for_each(|&test| fill_frames(basis, table, run.test(test), 1.0 / failing.len() as f64));
    let matched: Vec<&Test> = failing
        .iter()
        .step_by(failing.len().div_ceil(MATCHED_TESTS).max(1))
        .map(|&test| run.test(test))
        .collect();
    fill_names(basis, table, &matched);
    fill_words(basis, table, &matched);
}

fn fill_frames(basis: &Basis, table: &mut Table, test: &Test, share: f64) {
    let (program, Some(failure)) = (&basis.run.program, &test.failure) else {
        return;
    };
    let mut seen: Vec<Vec<ElementId>> = Vec::new();
    for frame in &failure.frames {
        let Some(file) = program.file_named(&frame.file) else {
            continue;
        };
        let mut elements = program.elements_at(file, frame.line);
        elements.retain(|&id| test.covered.contains(id));
        if elements.is_empty() || seen.contains(&elements) {
            continue;
        }
        for &id in &elements {
            table.add(Feature::Frame, id, share / (1 + seen.len()) as f64);
            let text = match seen.len() {
                0 => format!(
                    "The failure arises here: {}",
                    brief(failure.headline(), 100)
                ),
                1 => "It makes the call in which the failure arises.".to_owned(),
                _ => "It is on the stack when the failure arises.".to_owned(),
            };
            table.explain(id, "trace", text);
        }
        seen.push(elements);
    }
}

fn fill_names(basis: &Basis, table: &mut Table, tests: &[&Test]) {
    let program = &basis.run.program;
    let rarity = basis.rarity.get_or_init(|| {
        let mut named = FxHashMap::default();
        program
            .functions
            .iter()
            .flat_map(|function| words(&function.name))
            .for_each(|word| *named.entry(word).or_default() += 1);
        Rarity {
            functions: program.functions.len() as f64,
            named,
        }
    });
    let weight = |word: &String| {
        (1.0 + rarity.functions / f64::from(rarity.named.get(word).copied().unwrap_or(1))).ln()
    };
    // The share of a name that a test's words hold. Words may be run together in either.
    let held = |name: &[String], test: &[String]| {
        let found = |word: &&String| {
            test.iter()
                .any(|own| own == *word || (word.len() > 3 && own.contains(*word)))
        };
        name.iter().filter(found).map(weight).sum::<f64>()
            / name.iter().map(weight).sum::<f64>().max(f64::MIN_POSITIVE)
    };
    let ids: Vec<_> = tests
        .iter()
        .map(|test| (test.id.suite(), test.id.name()))
        .map(|(home, name)| (words(home), words(name)))
        .collect();
    let mean = |score: &dyn Fn(&Id) -> f64| ids.iter().map(score).sum::<f64>() / ids.len() as f64;
    let mut known: FxHashMap<(u32, Option<FunctionId>), (f64, f64)> = FxHashMap::default();
    for id in table.elements.clone() {
        let element = program.element(id);
        let qualified = element
            .function
            .map_or("", |function| &program.function(function).name);
        let (owner, own) = qualified.rsplit_once(['.', ':']).unwrap_or(("", qualified));
        let (name, home) = *known
            .entry((element.file, element.function))
            .or_insert_with(|| {
                let path = &program.file(element.file).path;
                let stem = path
                    .rsplit('/')
                    .next()
                    .and_then(|name| name.split('.').next())
                    .unwrap_or_default();
                let (own, owner, stem) = (words(own), words(owner), words(stem));
                let home = |(home, name): &Id| {
                    let all = [&home[..], name].concat();
                    held(&stem, &all).max(held(&owner, &all))
                };
                (mean(&|(_, name)| held(&own, name)), mean(&home))
            });
        table.raise(Feature::Name, id, name);
        table.raise(Feature::Home, id, home);
        if name > 0.9 {
            table.explain(
                id,
                "name",
                format!("The failing test is named after `{own}`."),
            );
        }
    }
}

fn fill_words(basis: &Basis, table: &mut Table, tests: &[&Test]) {
    let mut holders: FxHashMap<String, Vec<ElementId>> = FxHashMap::default();
    for &id in &table.elements {
        words(&basis.lines.of(id).join("\n"))
            .into_iter()
            .for_each(|word| holders.entry(word).or_default().push(id));
    }
    let suspects = table.elements.len() as f64;
    for test in tests {
        let failure = test.failure.clone().unwrap_or_default();
        let check = format!(
            "{} {}",
            failure.assertion.unwrap_or_default(),
            test.id.name()
        );
        for (feature, text) in [
            (Feature::Assertion, check),
            (Feature::Message, failure.message),
        ] {
            for ids in words(&text).iter().filter_map(|word| holders.get(word)) {
                // A word is worth one line in all, however many share it.
                let weight = (suspects / ids.len() as f64).ln()
                    / (ids.len() as f64).sqrt()
                    / tests.len() as f64;
                ids.iter().for_each(|&id| table.add(feature, id, weight));
            }
        }
    }
    [Feature::Assertion, Feature::Message]
        .into_iter()
        .for_each(|feature| table.scale(feature, suspects.ln_1p()));
}
