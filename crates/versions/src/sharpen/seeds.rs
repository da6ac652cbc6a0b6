//! Where generation starts: the failing tests, their neighbours, and direct calls of the suspect functions.

use std::cell::Cell;

use faultloc_core::evidence::Moment;
use faultloc_core::ranking::Ranking;
use faultloc_core::sample;
use faultloc_core::secrets::PublicText;
use faultloc_core::site::Role;
use faultloc_core::text::words;
use faultloc_core::value::Value;
use faultloc_core::{FileId, FunctionId, Run, Test, TestIndex};
use faultloc_syntax::Outline;
use faultloc_syntax::sketch::{Expectation, Places, Sketch, Slot, Stock, slices};

use super::{Candidate, select};

const NEIGHBOURS: usize = 3;
const CALLED_FUNCTIONS: usize = 4;

/// The most promising first. Their constants, and those of the suspects, go into the stock.
pub fn seeds(
    run: &Run,
    ranking: &Ranking,
    public: &PublicText,
    stock: &mut Stock,
) -> Vec<Candidate> {
    let failing = sample::tests_to_follow(run, ranking).concat();
    let neighbours = sample::nearest_passing(run, &failing)
        .into_iter()
        .take(4 * NEIGHBOURS);
    let mut families: Vec<Vec<Candidate>> = failing
        .iter()
        .map(|&test| of_test(run, test, public, stock))
        .collect();
    for tests in [
        select::telling(run, ranking, 2 * NEIGHBOURS),
        neighbours.collect(),
    ] {
        families.extend(
            tests
                .into_iter()
                .map(|test| of_test(run, test, public, stock))
                .filter(|family| !family.is_empty())
                .take(NEIGHBOURS),
        );
    }
    if let Some(host) = families.iter().flatten().next().cloned() {
        let suspects = ranking
            .all
            .functions(&run.program)
            .into_iter()
            .take(CALLED_FUNCTIONS);
        let calls =
            suspects.filter_map(|(function, _)| direct(run, function, &host, public, stock));
        families.insert(failing.len(), calls.collect());
    }
    let longest = families.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest)
        .flat_map(|at| {
            families
                .iter()
                .filter_map(move |family| family.get(at).cloned())
        })
        .collect()
}

/// The file that a test stands in: one of its failure's, or else the one with most of the words of its id.
pub fn home_of(run: &Run, test: &Test) -> Option<FileId> {
    let (name, own) = (format!(" {}(", test.id.name()), words(&test.id));
    let has_it = |(_, file): &(FileId, &faultloc_core::SourceFile)| {
        test.id.starts_with(&format!("{}::", file.path)) && file.is_test
            || (file.is_test || file.path.ends_with(".rs"))
                && file.text.as_ref().is_some_and(|text| text.contains(&name))
    };
    let fit = |(_, file): &(FileId, &faultloc_core::SourceFile)| {
        let is_on_stack = test
            .failure
            .iter()
            .flat_map(|failure| &failure.frames)
            .any(|frame| frame.file == file.path);
        (
            test.id.starts_with(&file.path),
            is_on_stack,
            words(&file.path)
                .iter()
                .filter(|word| own.contains(word))
                .count(),
        )
    };
    (0..)
        .zip(&run.program.files)
        .filter(has_it)
        .max_by_key(fit)
        .map(|(id, _)| id)
}

fn of_test(run: &Run, host: TestIndex, public: &PublicText, stock: &mut Stock) -> Vec<Candidate> {
    let test = run.test(host);
    let Some((file, source)) =
        home_of(run, test).and_then(|id| Some((id, faultloc_syntax::parse(run.program.file(id))?)))
    else {
        return Vec::new();
    };
    let (outline, failure) = (
        Outline::of(&source, run.program.file(file).is_test),
        test.failure.as_ref(),
    );
    let functions = outline
        .functions
        .iter()
        .filter(|function| function.is_test && function.signature.name == test.id.name());
    let function =
        functions.max_by_key(|function| test.id.contains(&function.name.replace('.', "::")));
    let (slot, sketches) = match (function, source.language.dialect()) {
        (Some(function), _) => {
            stock.add(&source, function.node);
            (
                Slot::after(&source, function.node),
                slices(&source, &outline, function, failure),
            )
        }
        (None, Some(dialect)) => {
            let Some((slot, opening)) = dialect.slot_without_function(&source, &test.id) else {
                return Vec::new();
            };
            let call = failure.and_then(|failure| failure.call.clone());
            (
                slot,
                Vec::from_iter(call.map(|call| {
                    Sketch {
                        body: opening.body + &call,
                        ..opening
                    }
                    .with_hole(&source, failure)
                })),
            )
        }
        (None, None) => return Vec::new(),
    };
    let inputs = failure.iter().flat_map(|failure| &failure.inputs);
    // The call of a helper is used only where the test has no function of its own.
    let call = failure
        .and_then(|failure| failure.call.as_ref())
        .filter(|_| function.is_none());
    let has_secret_input = inputs.into_iter().any(|(_, source)| !public.holds(source))
        || call.is_some_and(|call| public.message(call) != *call);
    let candidate = |sketch| Candidate {
        has_secret_input,
        number: 0,
        host,
        file,
        slot: slot.clone(),
        sketch,
        expectation: Expectation::Completes,
    };
    sketches.into_iter().map(candidate).collect()
}

fn direct(
    run: &Run,
    id: FunctionId,
    host: &Candidate,
    public: &PublicText,
    stock: &mut Stock,
) -> Option<Candidate> {
    let (program, function) = (&run.program, run.program.function(id));
    let source = faultloc_syntax::parse(program.file(function.file))?;
    let outline = Outline::of(&source, false);
    let definition = outline
        .functions
        .iter()
        .find(|definition| definition.node.start_position().row as u32 + 1 == function.line)?;
    stock.add(&source, definition.signature.body);
    let seen = |name: &str| -> Option<Value> {
        run.evidence
            .executions
            .iter()
            .flat_map(|execution| execution.moments.iter().rev())
            .find_map(|moment| {
                let Moment::Saw(profile, value) = moment else {
                    return None;
                };
                let observed = &run.evidence.profiles[*profile].observed;
                let is_argument = observed.role == Role::Argument && observed.name == name;
                (is_argument && program.element(observed.element).function == Some(id))
                    .then(|| value.clone())
            })
    };
    let has_secret_input = Cell::new(host.has_secret_input);
    let noted = |name: &str| {
        let value = seen(name)?;
        if value.text.as_ref().is_some_and(|text| !public.holds(text)) {
            has_secret_input.set(true);
        }
        Some(value)
    };
    let (path, home) = (
        &program.file(function.file).path,
        &program.file(host.file).path,
    );
    let sketch = source.language.dialect()?.call(
        &source,
        definition,
        Places {
            path,
            home,
            host: &run.test(host.host).id,
            head: &host.sketch.head,
        },
        &noted,
    )?;
    Some(Candidate {
        sketch,
        has_secret_input: has_secret_input.get(),
        ..host.clone()
    })
}
