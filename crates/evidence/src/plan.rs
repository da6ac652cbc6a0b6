//! Choosing what the deep pass builds: the functions to watch and the mutants to hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use faultloc_core::evidence::Kind;
use faultloc_core::mutant::{Edit, Mutant, Operator};
use faultloc_core::ranker::Ranker;
use faultloc_core::ranking::Ranking;
use faultloc_core::runner::{Capacity, Plan};
use faultloc_core::shard::Planned;
use faultloc_core::text::{Lines, identifiers};
use faultloc_core::{ElementId, FileId, Run};
use faultloc_syntax::mutate::{Optionals, changes};
use faultloc_syntax::{Outline, Parts};

use crate::Request;

/// How many suspects get mutants, unless all must.
const MUTATED: usize = 150;
/// So many suspects are worth any build.
const LEADING: usize = 5;

pub fn plan(run: &Run, ranking: &Ranking, request: &Request, capacity: Capacity) -> Plan {
    if let Some((shard, planned)) = request.shard.zip(run.evidence.plan.as_ref()) {
        return Plan {
            mutants: shard.part(&planned.mutants),
            ..Plan::default()
        };
    }
    // Changing a header may cost a whole build now and another in the next run, which a minor suspect is not worth.
    let is_thorough = request.every_mutant || request.every_condition || request.budget.is_some();
    let leading = Vec::from_iter(
        ranking
            .all
            .lines
            .iter()
            .take(LEADING)
            .map(|line| run.program.element(line.element).file),
    );
    let is_open = |file: FileId| {
        is_thorough
            || leading.contains(&file)
            || !capacity
                .headers
                .iter()
                .any(|ending| run.program.file(file).path.ends_with(ending))
    };
    let functions = ranking
        .all
        .functions(&run.program)
        .into_iter()
        .map(|(function, _)| function);
    let functions = functions.filter(|&function| is_open(run.program.function(function).file));
    let watched = functions
        .take(if request.every_condition {
            usize::MAX
        } else {
            capacity.functions
        })
        .collect();
    let is_mutated = request.kinds.contains(&Kind::Mutants);
    let mut mutants = if is_mutated {
        choose(run, ranking, request.every_mutant, capacity.mutants)
    } else {
        Vec::new()
    };
    mutants.retain(|mutant| is_open(mutant.edit.file));
    Plan {
        watched,
        mutants,
        ..Plan::default()
    }
}

/// A plan for many machines holds all the mutants of its suspects.
pub fn for_shards(run: &Run, guide: &Ranker, every_mutant: bool) -> Planned {
    let mutants = choose(run, &Ranking::new(run, guide), every_mutant, usize::MAX);
    Planned {
        mutants,
        every_test: every_mutant,
        shard: None,
    }
}

fn choose(run: &Run, ranking: &Ranking, every_mutant: bool, room: usize) -> Vec<Mutant> {
    let (suspects, most) = if every_mutant {
        (usize::MAX, usize::MAX)
    } else {
        (MUTATED, room)
    };
    let all = mutants_of(
        run,
        ranking
            .all
            .lines
            .iter()
            .take(suspects)
            .map(|line| line.element)
            .collect(),
    );
    by_promise(&all, ranking)
        .into_iter()
        .take(most)
        .map(|position| all[position].clone())
        .collect()
}

/// The positions of the mutants, those likeliest to tell something first.
///
/// Every suspect gets its best mutants before any gets its worst, and each further one of a kind is worth less.
pub fn by_promise(mutants: &[Mutant], ranking: &Ranking) -> Vec<usize> {
    let ranks: HashMap<ElementId, usize> = ranking
        .all
        .lines
        .iter()
        .zip(0..)
        .map(|(line, rank)| (line.element, rank))
        .collect();
    let mut earlier: HashMap<(ElementId, Operator), u32> = HashMap::new();
    let promise = |mutant: &Mutant| {
        let alike = *earlier
            .entry((mutant.element, mutant.operator))
            .and_modify(|count| *count += 1)
            .or_insert(0);
        let rank = ranks.get(&mutant.element).copied().unwrap_or(ranks.len());
        yield_of(mutant.operator) / (1.0 + f64::from(alike) / 3.0) / (rank as f64 + 4.0)
    };
    let promises: Vec<f64> = mutants.iter().map(promise).collect();
    let mut order: Vec<usize> = (0..mutants.len()).collect();
    order.sort_by(|&a, &b| promises[b].total_cmp(&promises[a]));
    order
}

/// How often, by and large, a mutant of this kind fixes a fault.
fn yield_of(operator: Operator) -> f64 {
    use Operator::*;
    match operator {
        ForceCondition | Unwrap | Relational | DropOperand | Logical | DeleteStatement => 1.0,
        NegateCondition | Constant | NullCheck | SwapCall | PassArgument => 0.7,
        ReturnValue | Arithmetic | Bitwise | EarlyExit => 0.45,
        OffByOne | EditString | Convert | SwapVariable | SwapArguments => 0.25,
        AssignConstant => 0.15,
    }
}

fn mutants_of(run: &Run, suspects: Vec<ElementId>) -> Vec<Mutant> {
    let program = &run.program;
    let lines = Lines::new(program);
    let named: BTreeSet<&str> = suspects
        .iter()
        .flat_map(|&id| lines.of(id))
        .flat_map(|line| identifiers(line))
        .collect();
    let mut by_file: BTreeMap<FileId, Vec<ElementId>> = BTreeMap::new();
    suspects.iter().for_each(|&id| {
        by_file
            .entry(program.element(id).file)
            .or_default()
            .push(id)
    });

    // The functions that a suspect may have called: it names them, and a failing test ran them.
    let failing = run.tally(&run.failing());
    let ran = (0..)
        .zip(&program.elements)
        .filter(|(id, _)| failing[*id] > 0)
        .filter_map(|(_, element)| element.function);
    let is_named = |name: &str| {
        identifiers(name)
            .last()
            .is_some_and(|own| named.contains(own))
    };
    let callees = ran
        .map(|function| program.function(function))
        .filter(|function| is_named(&function.name));
    let files: BTreeSet<FileId> = callees
        .map(|function| function.file)
        .chain(by_file.keys().copied())
        .collect();

    let sources: Vec<_> = files
        .into_iter()
        .filter_map(|file| Some((file, faultloc_syntax::parse(program.file(file))?)))
        .collect();
    let outlines: Vec<_> = sources
        .iter()
        .map(|(file, source)| (*file, source, Outline::of(source, false)))
        .collect();
    let mut optionals = Optionals::new();
    for (_, source, outline) in &outlines {
        for function in outline
            .functions
            .iter()
            .filter(|function| named.contains(function.signature.name.as_str()))
        {
            let own = || source.language.optional_parameters(source, function.node);
            optionals
                .entry(function.signature.name.clone())
                .or_insert_with(own);
        }
    }
    let mut mutants = Vec::new();
    for (file, source, outline) in &outlines {
        let first = program.elements_of(*file).start;
        for &element in by_file.get(file).into_iter().flatten() {
            let found = Parts::of(source, outline, (element - first) as usize)
                .map(|parts| changes(parts, &optionals));
            mutants.extend(found.into_iter().flatten().map(|change| Mutant {
                element,
                operator: change.operator,
                edit: Edit {
                    file: *file,
                    range: change.range,
                    text: change.text,
                },
            }));
        }
    }
    mutants
}
