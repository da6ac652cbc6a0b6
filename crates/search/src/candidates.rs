//! The functions of a file, each with what it has to do with the query.

use faultloc_syntax::{Outline, Source, languages};

use crate::query::Phrase;
use crate::scan::{Bag, Scanner};
use crate::sources::is_markup;
use crate::terms::words;

/// Where a function is.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Its position in the list that it came from.
    pub id: usize,
    /// Qualified inside its file.
    pub name: String,
    pub line: u32,
    pub end_line: u32,
    pub is_test: bool,
}

impl Span {
    pub fn holds(&self, line: u32) -> bool {
        (self.line..=self.end_line).contains(&line)
    }
}

/// Markup and style sheets have grammars too, but no functions.
pub fn can_parse(path: &str) -> bool {
    languages::of(path).is_some() && !is_markup(path)
}

pub fn parse(path: &str, text: &str) -> Vec<Span> {
    let Some(language) = languages::of(path) else {
        return Vec::new();
    };
    let source = Source::parse(language, text);
    let functions = Outline::of(&source, false).functions.into_iter();
    let line = |row: usize| row as u32 + 1;
    functions
        .enumerate()
        .map(|(id, it)| Span {
            id,
            name: it.name,
            line: line(it.node.start_position().row),
            end_line: line(it.node.end_position().row),
            is_test: it.is_test,
        })
        .collect()
}

/// A text whose lines can be looked up.
pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        Self {
            text,
            starts: std::iter::once(0).chain(ends).collect(),
        }
    }

    /// Lines count from 1, and the last is included. Those past the end are empty.
    pub fn get(&self, first: u32, last: u32) -> &'t str {
        let start = |line: u32| {
            self.starts
                .get(line as usize)
                .copied()
                .unwrap_or(self.text.len())
        };
        self.text
            .get(start(first.saturating_sub(1))..start(last))
            .unwrap_or("")
    }
}

pub struct Candidate {
    pub file: usize,
    pub span: Span,
    pub text: Bag,
    pub name: Bag,
    pub owner: Bag,
    pub phrases: Vec<Phrase>,
    pub is_nested: bool,
    pub branches: usize,
    /// The hashes of the names that it calls.
    pub calls: Vec<u64>,
}

/// Functions inside more than this many others are not candidates, so that no line is read more often.
const MAX_NESTING: usize = 8;

/// The spans are in source order.
pub fn candidates(
    scanner: &mut Scanner,
    file: usize,
    lines: &Lines,
    spans: Vec<Span>,
) -> Vec<Candidate> {
    let mut around = Vec::new();
    let candidate = |span: Span| {
        around.retain(|&end_line| end_line >= span.end_line);
        let is_nested = !around.is_empty();
        (around.len() < MAX_NESTING).then(|| around.push(span.end_line))?;
        let body = lines.get(span.line, span.end_line);
        let (text, phrases) = scanner.bag_and_phrases(body);
        let (owner, name) = split_name(&span.name);
        let called = words(body)
            .filter(|&(at, word)| body[at + word.len()..].starts_with('(') && word != name);
        let mut calls: Vec<u64> = called.map(|(_, word)| hash(word)).collect();
        let branches = words(body)
            .filter(|(_, word)| matches!(*word, "if" | "elif" | "case" | "match"))
            .count();
        calls.sort_unstable();
        calls.dedup();
        Some(Candidate {
            file,
            name: scanner.bag(name),
            owner: scanner.bag(owner),
            span,
            text,
            phrases,
            is_nested,
            branches,
            calls,
        })
    };
    spans.into_iter().filter_map(candidate).collect()
}

pub fn hash(name: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes())
}

/// The last two parts of a qualified name.
pub fn split_name(qualified: &str) -> (&str, &str) {
    let mut parts = qualified.rsplit(['.', ':']).filter(|part| !part.is_empty());
    let name = parts.next().unwrap_or_default();
    // Rust has `<Type as Trait>::name`.
    (
        parts
            .next()
            .and_then(|owner| words(owner).next())
            .map_or("", |(_, owner)| owner),
        name,
    )
}
