//! A report as evidence about a program that is in memory.

use faultloc_core::evidence::Mention;
use faultloc_core::{ElementId, FileId, Program};

use crate::candidates::{self, Lines, Span};
use crate::index::Index;
use crate::query::Query;
use crate::scan::Scanner;
use crate::terms::Cleaner;
use crate::{Corpus, Report, Weights, files, functions, sources};

/// Odds span many powers of ten, and a feature should not. A function's score is this root of its odds against the best.
const ROOT: f64 = 4.0;

/// The statements that match a report, in order. Half of a score, which is at most 1, is the statement's own, and half
/// is its function's: a report seldom quotes the very line.
pub fn relevance(report: &Report, program: &Program) -> Vec<Mention> {
    let paths: Vec<&str> = program
        .files
        .iter()
        .map(|file| file.path.as_str())
        .collect();
    let text = |file: usize| program.files[file].text.as_deref().unwrap_or_default();
    let corpus = Corpus {
        paths: &paths,
        read: &|file| Some(text(file).into()),
    };
    let cleaner = Cleaner::new(sources::keywords(&paths));
    let query = Query::new(report, &cleaner);
    let index = Index::new(report, &query, &cleaner, &corpus);
    let lines: Vec<Lines> = (0..paths.len())
        .map(|file| Lines::new(text(file)))
        .collect();
    let (functions, mut mentions) = (
        of_functions(&index, program, &lines),
        of_elements(&index, program, &lines),
    );
    for it in &mut mentions {
        let function = program.element(it.element).function;
        it.score = f64::midpoint(
            it.score,
            function.map_or(0.0, |function| functions[function as usize]),
        );
    }
    mentions.retain(|it| it.score > 0.0);
    mentions
}

/// 1 for the function that a search would list first, and 0 for those that it would not list.
fn of_functions(index: &Index, program: &Program, lines: &[Lines]) -> Vec<f64> {
    let mut spans = vec![Vec::new(); program.files.len()];
    for (id, it) in program.functions.iter().enumerate() {
        let span = Span {
            id,
            name: it.name.clone(),
            line: it.line,
            end_line: it.end_line,
            is_test: false,
        };
        spans[it.file as usize].push(span);
    }
    spans
        .iter_mut()
        .for_each(|spans| spans.sort_by_key(|span| span.line));
    let of_file = |scanner: &mut _, file: usize| {
        candidates::candidates(scanner, file, &lines[file], spans[file].clone())
    };
    let candidates: Vec<_> = index
        .scanners
        .map(spans.len(), of_file)
        .into_iter()
        .flatten()
        .collect();
    let weights = Weights::default();
    let table = functions::signals(
        index,
        &candidates,
        &files::signals(index).sums(&weights.files),
    );
    let mut sums = vec![f64::NEG_INFINITY; program.functions.len()];
    for ((candidate, reasons), sum) in candidates
        .iter()
        .zip(&table.reasons)
        .zip(table.sums(&weights.functions))
    {
        // Imported coverage has no text, but it has names.
        if !(reasons.is_empty()
            && candidate.text.counts.is_empty()
            && candidate.name.counts.is_empty())
        {
            sums[candidate.span.id] = sum;
        }
    }
    let best = sums.iter().copied().fold(f64::MIN, f64::max);
    sums.iter().map(|sum| ((sum - best) / ROOT).exp()).collect()
}

/// One for each statement: by its words, or by a frame or a link that points at it.
fn of_elements(index: &Index, program: &Program, lines: &[Lines]) -> Vec<Mention> {
    let of_file = |scanner: &mut Scanner, file: usize| {
        let of_element = |element: ElementId| {
            let it = program.element(element);
            let bag = scanner.bag(lines[file].get(it.line, it.end_line));
            Mention {
                element,
                score: index.chunks.score(&bag, &index.weights),
                words: index.words_in(&index.chunks, &bag),
            }
        };
        program
            .elements_of(file as FileId)
            .map(of_element)
            .collect::<Vec<_>>()
    };
    let mut mentions: Vec<Mention> = index
        .scanners
        .map(lines.len(), of_file)
        .into_iter()
        .flatten()
        .collect();
    let best = mentions
        .iter()
        .map(|it| it.score)
        .fold(f64::MIN_POSITIVE, f64::max);
    mentions.iter_mut().for_each(|it| it.score /= best);

    let frames = index.mentions.frames.iter().flat_map(|(&file, frames)| {
        frames
            .iter()
            .map(move |it| (file, it.frame.line, it.share / (it.depth as f64).sqrt()))
    });
    for (file, line, score) in frames.chain(
        index
            .mentions
            .paths
            .iter()
            .map(|it| (it.file, it.line, it.share)),
    ) {
        for id in program.elements_at(file as FileId, line) {
            let (it, place) = (&mut mentions[id as usize], program.place(id));
            it.score = it.score.max(score);
            if it.words.first() != Some(&place) {
                it.words.insert(0, place);
            }
        }
    }
    mentions
}
