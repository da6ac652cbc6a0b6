//! The signals about each file.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::bm25::Bm25;
use crate::index::Index;
use crate::mentions::Named;
use crate::query::{Part, Word};
use crate::scan::{Bag, Digest};
use crate::signals::{Table, heaviest};
use crate::sources::{is_auxiliary, language_shares};

/// How many of the files that match best pass score to those that they import.
const IMPORTERS: usize = 5;

pub fn signals(index: &Index) -> Table {
    let mut table = Table::new(index.digests.len());
    add_frames(index, &mut table);
    add_named(&mut table, "path_named", "path", &index.mentions.paths);
    add_named(
        &mut table,
        "module_named",
        "module",
        &index.mentions.modules,
    );
    index.add_phrases(
        &mut table,
        &index
            .digests
            .iter()
            .map(|digest| &digest.phrases[..])
            .collect::<Vec<_>>(),
    );
    add_definitions(index, &mut table);
    add_words(index, &mut table);
    add_imports(index, &mut table);
    let paths = index.corpus.paths;
    table.add(
        "auxiliary",
        paths.iter().map(|path| f64::from(is_auxiliary(path))),
    );
    table.add(
        "minor_language",
        language_shares(paths)
            .iter()
            .map(|share| 1.0 - share.sqrt()),
    );
    table.add(
        "size",
        index
            .digests
            .iter()
            .map(|digest| f64::from(digest.text.length).ln_1p() / 4.0),
    );
    table.add(
        "no_functions",
        index
            .digests
            .iter()
            .map(|digest| f64::from(digest.functions == 0)),
    );
    table
}

fn add_words(index: &Index, table: &mut Table) {
    let (digests, terms) = (&index.digests, index.query.terms.len());
    let names: Vec<&Bag> = digests.iter().map(|digest| &digest.names).collect();
    index.add_field(
        table,
        "names",
        &Bm25::new(names.iter().copied(), terms),
        &names,
    );
    for (part, name) in Part::ALL {
        let weights = index.query.weights(part);
        let texts: Vec<f64> = digests
            .iter()
            .map(|it| index.files.score(&it.text, &weights))
            .collect();
        table.add_scaled(
            format!("folder_{name}"),
            best_of_folder(index.corpus.paths, &texts),
        );
        table.add_scaled(format!("text_{name}"), texts);
        let best = |it: &Digest| {
            it.chunks
                .iter()
                .map(|chunk| index.chunks.score(chunk, &weights))
                .fold(0.0, f64::max)
        };
        table.add_scaled(
            format!("chunk_{name}"),
            digests.par_iter().map(best).collect::<Vec<_>>(),
        );
        // A word of a path tells most when the code seldom uses it, like the name of a command.
        let rare = index.files.sharpened(&weights);
        table.add_scaled(
            format!("path_{name}"),
            digests
                .iter()
                .map(|it| index.files.overlap(&it.path, &rare)),
        );
    }
    let title = index.query.weights(Part::Title);
    table.add_scaled(
        "title_covered",
        digests
            .iter()
            .map(|it| index.files.overlap(&it.text, &title)),
    );
}

/// For each file, the best score in its folder: a report often finds the right component and the wrong file.
fn best_of_folder(paths: &[&str], scores: &[f64]) -> Vec<f64> {
    let folders: Vec<&str> = paths
        .iter()
        .map(|path| path.rsplit_once('/').map_or("", |(folder, _)| folder))
        .collect();
    let mut best = FxHashMap::<&str, f64>::default();
    for (folder, &score) in folders.iter().zip(scores) {
        best.entry(folder)
            .and_modify(|best| *best = best.max(score))
            .or_insert(score);
    }
    folders.iter().map(|folder| best[folder]).collect()
}

fn add_frames(index: &Index, table: &mut Table) {
    let (mut traced, mut innermost) = (
        vec![0.0; index.digests.len()],
        vec![0.0; index.digests.len()],
    );
    for (&file, frames) in &index.mentions.frames {
        traced[file] = frames
            .iter()
            .map(|it| it.share / (it.file_depth as f64).sqrt())
            .fold(0.0, f64::max);
        innermost[file] = if frames[0].depth == 1 {
            frames[0].share
        } else {
            0.0
        };
        table.explain(file, "frame", || frames[0].describe());
    }
    table.add("frame", traced);
    table.add("innermost_frame", innermost);
}

fn add_named(table: &mut Table, signal: &str, kind: &'static str, mentions: &[Named]) {
    let mut values = vec![0.0_f64; table.reasons.len()];
    for named in mentions {
        values[named.file] = values[named.file].max(named.share);
        table.explain(named.file, kind, || {
            format!("The report names it: {}.", named.text)
        });
    }
    table.add(signal, values);
}

fn add_definitions(index: &Index, table: &mut Table) {
    type Weight = fn(&Word) -> f64;
    fn as_name(word: &Word) -> f64 {
        f64::from(word.is_free) * if word.is_code { 1.0 } else { 0.2 }
    }
    let signals: [(&str, Weight); 3] = [
        ("defines", as_name),
        ("defines_prose", |word| {
            f64::from(word.in_prose) * as_name(word)
        }),
        ("defines_called", |word| f64::from(word.is_called)),
    ];
    let word = |id: u32| &index.query.words[id as usize];
    for (name, weight) in signals {
        let sum = |it: &Digest| {
            it.defined
                .iter()
                .fold(0.0, |sum, &id| sum + weight(word(id)) * index.rarity(id))
        };
        table.add(name, index.digests.iter().map(|digest| sum(digest).ln_1p()));
    }
    table.add(
        "defines_member",
        index
            .digests
            .iter()
            .map(|digest| (digest.members.len() as f64).ln_1p()),
    );
    for (file, digest) in index.digests.iter().enumerate() {
        let members = digest
            .members
            .iter()
            .map(|member| (index.query.text_of(member, "."), 2.0));
        let is_told = |&&id: &&u32| {
            word(id).is_free
                && word(id).is_code
                && !digest.members.iter().any(|it| it.contains(&id))
        };
        let names = digest
            .defined
            .iter()
            .filter(is_told)
            .map(|&id| (word(id).text.to_owned(), index.rarity(id)));
        let names = heaviest(members.chain(names).filter(|(_, weight)| *weight >= 0.2), 4);
        if !names.is_empty() {
            table.explain(file, "name", || {
                format!("Defines what the report names: {}.", names.join(", "))
            });
        }
    }
}

fn add_imports(index: &Index, table: &mut Table) {
    let mut values = vec![0.0; index.digests.len()];
    let scores = index
        .digests
        .iter()
        .map(|digest| index.files.score(&digest.text, &index.weights));
    for (rank, importer) in heaviest(scores.enumerate(), IMPORTERS)
        .into_iter()
        .enumerate()
    {
        let files = &index.digests[importer].imports;
        for &file in files.iter().filter(|&&file| file != importer) {
            values[file] += 1.0 / ((rank + 1) as f64 * files.len() as f64).sqrt();
        }
    }
    table.add("imported", values);
    let mut importers = vec![0.0_f64; index.digests.len()];
    index
        .digests
        .iter()
        .flat_map(|digest| &digest.imports)
        .for_each(|&file| importers[file] += 1.0);
    table.add_scaled("importers", importers.into_iter().map(f64::ln_1p));
}
