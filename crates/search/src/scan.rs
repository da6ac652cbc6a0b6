//! One pass over a text, which keeps only what the query asks about.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::definitions::{Kind, defined_on};
use crate::imports::imported;
use crate::mentions::Modules;
use crate::query::{Phrase, Query, TermId, WordId};
use crate::sources::has_bare_functions;
use crate::terms::{Cleaner, parts, whole, words};

/// A scanner forgets the words that it has cleaned once it knows this many.
const MAX_REMEMBERED: usize = 400_000;

/// A document: how many terms it has, and how often it has each of the query's.
#[derive(Clone, Debug, Default)]
pub struct Bag {
    pub length: u32,
    pub counts: Box<[(TermId, u16)]>,
}

/// What a file has to do with the query.
#[derive(Default)]
pub struct Digest {
    pub text: Bag,
    /// Each function, and each stretch between functions.
    pub chunks: Vec<Bag>,
    pub path: Bag,
    /// The names that it defines.
    pub names: Bag,
    /// The report's words that it defines.
    pub defined: Vec<WordId>,
    /// The report's `Owner.name` pairs that it defines.
    pub members: Vec<[WordId; 2]>,
    pub phrases: Vec<Phrase>,
    pub functions: u32,
    /// The files that it imports.
    pub imports: Vec<usize>,
}

/// What a word comes to.
#[derive(Clone)]
struct Meaning {
    length: u32,
    /// In [`Scanner::term_lists`].
    terms: Range<u32>,
    word: Option<WordId>,
}

/// A bag being filled.
struct Tally {
    length: u32,
    counts: Vec<u16>,
    seen: Vec<TermId>,
}

impl Tally {
    fn add(&mut self, term: TermId, times: u16) {
        let count = &mut self.counts[usize::from(term)];
        if *count == 0 {
            self.seen.push(term);
        }
        *count = count.saturating_add(times);
    }

    fn take(&mut self) -> Bag {
        // A fixed order makes equal documents tie exactly.
        self.seen.sort_unstable();
        let counts = self
            .seen
            .drain(..)
            .map(|term| (term, std::mem::take(&mut self.counts[usize::from(term)])));
        Bag {
            counts: counts.collect(),
            length: std::mem::take(&mut self.length),
        }
    }
}

pub struct Scanner<'q> {
    query: &'q Query<'q>,
    cleaner: &'q Cleaner,
    meanings: FxHashMap<Box<str>, Meaning>,
    /// For each part of a word: whether it is a term at all, and then which of the query's.
    parts: FxHashMap<Box<str>, Option<Option<TermId>>>,
    term_lists: Vec<TermId>,
    tally: Tally,
}

impl<'q> Scanner<'q> {
    pub fn new(query: &'q Query<'q>, cleaner: &'q Cleaner) -> Self {
        let tally = Tally {
            length: 0,
            counts: vec![0; query.terms.len()],
            seen: Vec::new(),
        };
        Self {
            query,
            cleaner,
            meanings: FxHashMap::default(),
            parts: FxHashMap::default(),
            term_lists: vec![],
            tally,
        }
    }

    pub fn digest(&mut self, path: &str, text: &str, modules: &Modules) -> Digest {
        let bare_functions = has_bare_functions(path);
        let mut digest = Digest::default();
        let mut names = Vec::new();
        // The indentation of the open function, and that and the name of the open type.
        let (mut function, mut owner) = (None, None::<(usize, &str)>);
        for line in text.lines() {
            let code = line.trim_ascii_start();
            let depth = line.len() - code.len();
            if let Some((name, kind)) = defined_on(code, depth == 0, bare_functions) {
                if function.is_none_or(|outer| depth <= outer) {
                    if function.is_some() || kind != Kind::Constant {
                        digest.chunks.push(self.tally.take());
                    }
                    function = (kind == Kind::Function).then_some(depth);
                    owner = if kind == Kind::Type {
                        Some((depth, name))
                    } else {
                        owner.filter(|it| it.0 < depth)
                    };
                }
                digest.functions += u32::from(kind == Kind::Function);
                names.push(name);
                if let Some((id, _)) = self.query.word(name) {
                    digest.defined.push(id);
                    let member = owner.and_then(|(_, owner)| Some([self.query.word(owner)?.0, id]));
                    digest
                        .members
                        .extend(member.filter(|member| self.query.members.contains(member)));
                }
            }
            digest.imports.extend(imported(path, code, modules));
            self.count(code, &mut digest.phrases);
        }
        digest.chunks.push(self.tally.take());
        digest.chunks.retain(|chunk| chunk.length > 0);
        digest.chunks.shrink_to_fit();
        digest.text = self.sum(&digest.chunks);
        digest.names = self.bag(&names.join(" "));
        let path = path
            .rsplit_once('.')
            .map_or(path, |(path, _extension)| path);
        digest.path = self.bag(path);
        distinct(&mut digest.imports);
        distinct(&mut digest.defined);
        distinct(&mut digest.members);
        distinct(&mut digest.phrases);
        digest
    }

    pub fn bag(&mut self, text: &str) -> Bag {
        self.bag_and_phrases(text).0
    }

    pub fn bag_and_phrases(&mut self, text: &str) -> (Bag, Vec<Phrase>) {
        let mut phrases = Vec::new();
        text.lines().for_each(|line| self.count(line, &mut phrases));
        distinct(&mut phrases);
        (self.tally.take(), phrases)
    }

    fn sum(&mut self, bags: &[Bag]) -> Bag {
        for bag in bags {
            self.tally.length += bag.length;
            bag.counts
                .iter()
                .for_each(|&(term, times)| self.tally.add(term, times));
        }
        self.tally.take()
    }

    fn count(&mut self, line: &str, phrases: &mut Vec<Phrase>) {
        let mut last = [None; 2];
        for (_, word) in words(line) {
            let meaning = self
                .meanings
                .get(word)
                .cloned()
                .unwrap_or_else(|| self.learn(word));
            self.tally.length += meaning.length;
            meaning
                .terms
                .for_each(|at| self.tally.add(self.term_lists[at as usize], 1));
            if let ([Some(first), Some(second)], Some(third)) = (last, meaning.word)
                && let Some(&is_message) = self.query.phrases.get(&[first, second, third])
                // A message comes from a string literal, not from a comment that happens to use its words.
                && (!is_message || line.contains(['"', '\'', '`']))
            {
                phrases.push([first, second, third]);
            }
            last = [last[1], meaning.word];
        }
    }

    #[cold]
    fn learn(&mut self, word: &str) -> Meaning {
        if self.meanings.len() >= MAX_REMEMBERED {
            self.meanings.clear();
            self.parts.clear();
            self.term_lists.clear();
        }
        let (parts, start, mut length) = (parts(word), self.term_lists.len() as u32, 0);
        let find = |term: String| self.query.term_ids.get(&term).copied();
        for &part in &parts {
            let known = self.parts.get(part).copied();
            let term = known.unwrap_or_else(|| {
                *self
                    .parts
                    .entry(part.into())
                    .or_insert(self.cleaner.term(part).map(find))
            });
            length += u32::from(term.is_some());
            self.term_lists.extend(term.flatten());
        }
        if let Some(term) = whole(&parts) {
            length += 1;
            self.term_lists.extend(find(term));
        }
        let terms = start..self.term_lists.len() as u32;
        let meaning = Meaning {
            length,
            terms,
            word: self.query.word_ids.get(word).copied(),
        };
        self.meanings.insert(word.into(), meaning.clone());
        meaning
    }
}

fn distinct<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
    items.shrink_to_fit();
}

/// A worker for each thread, kept from job to job for the sake of what it remembers.
pub struct Crew<W>(Vec<Mutex<W>>);

impl<W: Send> Crew<W> {
    pub fn new(hire: impl Fn() -> W) -> Self {
        Self(
            (0..rayon::current_num_threads())
                .map(|_| Mutex::new(hire()))
                .collect(),
        )
    }

    /// Does jobs `0..count`, and gives their results in order.
    pub fn map<T: Send>(&self, count: usize, job: impl Fn(&mut W, usize) -> T + Sync) -> Vec<T> {
        let work = |at| {
            let worker = &self.0[rayon::current_thread_index().unwrap_or(0)];
            job(&mut worker.lock().expect("a panic ends the search"), at)
        };
        (0..count)
            .into_par_iter()
            .with_max_len(1)
            .map(work)
            .collect()
    }
}
