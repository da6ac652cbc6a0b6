//! What to look for: a report's terms, the names and paths that it mentions, and its phrases.

mod lines;

use rustc_hash::{FxHashMap, FxHashSet};

use self::lines::{TRACE_HEADINGS, dotted, file_name, is_message, paths, reads_as_prose};
use crate::Report;
use crate::terms::{Cleaner, parts, whole, words};

pub type TermId = u16;
pub type WordId = u32;
/// Three words in a row.
pub type Phrase = [WordId; 3];

/// Later terms, words and phrases of a huge log are not looked for, which bounds what is kept of each file.
const MAX_TERMS: usize = 4096;
const MAX_WORDS: usize = 20_000;
const MAX_PHRASES: usize = 20_000;

#[derive(Default)]
pub struct Query<'r> {
    pub terms: Vec<Term>,
    pub term_ids: FxHashMap<String, TermId>,
    pub words: Vec<Word<'r>>,
    pub word_ids: FxHashMap<&'r str, WordId>,
    /// `Owner.name` and `Owner::name`.
    pub members: FxHashSet<[WordId; 2]>,
    /// With whether it is part of an error's message.
    pub phrases: FxHashMap<Phrase, bool>,
    /// Paths outside traces, each with its line or 0.
    pub paths: Vec<(&'r str, u32)>,
    /// `a.b.c` and `a::b::c`.
    pub dotted: Vec<&'r str>,
}

#[derive(Default)]
pub struct Term {
    /// As the report first writes it.
    pub shown: String,
    count: u32,
    in_prose: u32,
    in_title: bool,
}

/// A word exactly as written, which may be a name that the code defines.
#[derive(Default)]
pub struct Word<'r> {
    pub text: &'r str,
    /// Its spelling or its setting marks it as code.
    pub is_code: bool,
    pub is_called: bool,
    pub in_title: bool,
    pub in_prose: bool,
    /// It stands somewhere other than in a stack frame.
    pub is_free: bool,
    terms: Vec<TermId>,
}

/// A part of the report that is a query of its own.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Title,
    /// The sentences, without code samples and logs.
    Prose,
}

impl Part {
    pub const ALL: [(Self, &str); 3] = [
        (Self::Whole, "report"),
        (Self::Title, "title"),
        (Self::Prose, "prose"),
    ];
}

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Title,
    Prose,
    Code,
    Frame,
}

impl<'r> Query<'r> {
    pub fn new(report: &'r Report, cleaner: &Cleaner) -> Self {
        let mut query = Self::default();
        query.add_words(&report.title, Setting::Title, cleaner);
        let frames = report.traces.iter().flat_map(|trace| &trace.frames);
        let traced: FxHashSet<&str> = frames.map(|frame| file_name(&frame.file)).collect();
        for trace in &report.traces {
            let ids = query.add_words(&trace.message, Setting::Code, cleaner);
            query.add_phrases(&ids, true);
        }
        // Of a frame only the names count. Its folders are someone else's, and "File" and "line" are in every one.
        for frame in report.traces.iter().flat_map(|trace| &trace.frames) {
            let name = file_name(&frame.file);
            query.add_words(
                name.rsplit_once('.').map_or("", |(stem, _)| stem),
                Setting::Frame,
                cleaner,
            );
            query.add_words(&frame.function, Setting::Frame, cleaner);
        }
        let (mut in_fence, mut after_frame) = (false, false);
        for line in report.text.lines() {
            let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
            in_fence ^= is_fence;
            let is_frame = paths(line).any(|(path, _)| traced.contains(file_name(path)))
                && !reads_as_prose(line)
                && !line.contains("https://");
            let is_frames_code =
                std::mem::replace(&mut after_frame, is_frame) && line.starts_with([' ', '\t']);
            if is_fence || is_frame || TRACE_HEADINGS.iter().any(|heading| line.contains(heading)) {
                continue;
            }
            if is_frames_code {
                query.add_words(line, Setting::Frame, cleaner);
                continue;
            }
            let setting = if !in_fence && reads_as_prose(line) {
                Setting::Prose
            } else {
                Setting::Code
            };
            let ids = query.add_words(line, setting, cleaner);
            query.add_phrases(&ids, is_message(line));
            query.paths.extend(paths(line));
            query.dotted.extend(dotted(line));
        }
        query.paths.sort_unstable();
        query.paths.dedup();
        query.dotted.sort_unstable();
        query.dotted.dedup();
        query
    }

    /// How much each term counts in one part.
    pub fn weights(&self, part: Part) -> Vec<f64> {
        let damped = |count: u32| {
            if count == 0 {
                0.0
            } else {
                1.0 + f64::from(count).ln()
            }
        };
        let weight = |term: &Term| match part {
            Part::Whole => damped(term.count),
            Part::Title => f64::from(term.in_title),
            Part::Prose => damped(term.in_prose),
        };
        self.terms.iter().map(weight).collect()
    }

    pub fn word(&self, text: &str) -> Option<(WordId, &Word<'r>)> {
        self.word_ids
            .get(text)
            .map(|&id| (id, &self.words[id as usize]))
    }

    pub fn text_of(&self, ids: &[WordId], separator: &str) -> String {
        ids.iter()
            .map(|&id| self.words[id as usize].text)
            .collect::<Vec<_>>()
            .join(separator)
    }

    fn add_words(&mut self, line: &'r str, setting: Setting, cleaner: &Cleaner) -> Vec<WordId> {
        let (mut ids, mut end, mut in_ticks) = (Vec::new(), 0, false);
        for (start, text) in words(line) {
            let gap = &line[end..start];
            in_ticks ^= gap.matches('`').count() % 2 == 1;
            end = start + text.len();
            let Some(id) = self.word_id(text, cleaner) else {
                continue;
            };
            let is_member = matches!(gap, "." | "::" | "#" | "->" | "().");
            if let Some(&owner) = ids
                .last()
                .filter(|_| is_member && setting != Setting::Frame)
            {
                self.members.insert([owner, id]);
            }
            ids.push(id);
            let word = &mut self.words[id as usize];
            if setting != Setting::Frame {
                word.is_free = true;
                word.is_called |= line[end..].starts_with('(');
                word.is_code |= word.is_called || in_ticks || is_member;
                word.in_title |= setting == Setting::Title;
                word.in_prose |= setting != Setting::Code;
            }
            for &term in &word.terms {
                let term = &mut self.terms[usize::from(term)];
                term.in_title |= setting == Setting::Title;
                term.count += u32::from(setting != Setting::Title);
                term.in_prose += u32::from(setting == Setting::Prose);
            }
        }
        ids
    }

    fn word_id(&mut self, text: &'r str, cleaner: &Cleaner) -> Option<WordId> {
        if self.words.len() < MAX_WORDS && !self.word_ids.contains_key(text) {
            let parts = parts(text);
            let of_parts = parts
                .iter()
                .filter_map(|part| Some((cleaner.term(part)?, part.to_lowercase())));
            let all = of_parts.chain(whole(&parts).map(|term| (term, text.to_owned())));
            let terms = all
                .filter_map(|(term, shown)| self.term_id(term, shown))
                .collect();
            self.word_ids.insert(text, self.words.len() as WordId);
            self.words.push(Word {
                text,
                terms,
                is_code: parts.len() > 1 || text.contains('_'),
                ..Word::default()
            });
        }
        self.word_ids.get(text).copied()
    }

    fn term_id(&mut self, term: String, shown: String) -> Option<TermId> {
        if self.terms.len() == MAX_TERMS {
            return self.term_ids.get(&term).copied();
        }
        Some(*self.term_ids.entry(term).or_insert_with(|| {
            self.terms.push(Term {
                shown,
                ..Term::default()
            });
            (self.terms.len() - 1) as TermId
        }))
    }

    fn add_phrases(&mut self, ids: &[WordId], is_message: bool) {
        for &phrase in ids.array_windows::<3>() {
            let telling = phrase
                .iter()
                .filter(|&&id| !self.words[id as usize].terms.is_empty())
                .count();
            if telling >= 2 && self.phrases.len() < MAX_PHRASES {
                *self.phrases.entry(phrase).or_default() |= is_message;
            }
        }
    }
}
