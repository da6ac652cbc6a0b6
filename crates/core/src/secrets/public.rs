//! The text that is no secret, and hiding all else in a value, a message or a file.

use std::ops::Range;
use std::sync::LazyLock;

use super::index::Index;
use super::pieces::{pieces, strings};
use super::{Variables, hidden};

/// Shorter texts can be no secret.
const SHORTEST_SECRET: usize = 4;
/// A word of this length with a digit in it may be a key, whatever sentence it stands in.
const SHORTEST_KEY: usize = 6;
/// More words than this could spell a secret, a letter or a byte at a time.
const MOST_PARTS: usize = 6;

type Lazy = LazyLock<Index, Box<dyn FnOnce() -> Index + Send>>;

/// What the tests have printed, and what the project's tracked files hold.
#[derive(Default)]
pub struct PublicText {
    /// Each is read only when those before it do not hold a text. If there is none, all is public.
    sources: Vec<Lazy>,
    variables: Variables,
}

impl PublicText {
    /// Hides nothing.
    pub fn everything() -> Self {
        Self::default()
    }

    /// Only `phrases` are public until sources are added.
    pub fn new(variables: Variables, phrases: &'static [&str]) -> Self {
        let mut public = Self {
            sources: Vec::new(),
            variables,
        };
        public.add(|| phrases.iter().map(|&phrase| phrase.to_owned()).collect());
        public
    }

    pub fn add(&mut self, read: impl FnOnce() -> Vec<String> + Send + 'static) {
        self.sources.push(LazyLock::new(Box::new(|| {
            let mut index = Index::default();
            for text in read() {
                index.add(&text);
            }
            index
        })));
    }

    pub fn is_everything(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether a value may be shown: it is public as a whole, or line by line.
    pub fn holds(&self, text: &str) -> bool {
        // A framework may put a mark before each line that it prints.
        let lines = text.lines().count();
        let has_long_lines = lines > 1 && text.len() > lines * SHORTEST_SECRET;
        self.holds_whole(text) || has_long_lines && text.lines().all(|line| self.holds_whole(line))
    }

    fn holds_whole(&self, text: &str) -> bool {
        self.is_everything()
            || text.chars().count() < SHORTEST_SECRET
            || self.sources.iter().any(|source| source.holds(text))
    }

    /// Whether a value is public, or is made of a few words that are public or stand in `given`.
    pub fn holds_parts(&self, text: &str, given: &str) -> bool {
        let is_known = |word: &str| self.holds_whole(word) || given.contains(word);
        self.holds(text)
            || given.contains(text)
            || (words(text).count() <= MOST_PARTS
                && self.secret_variables(text).is_empty()
                && words(text).all(is_known))
    }

    /// A value, or else its type and length.
    pub fn value(&self, text: &str) -> String {
        if self.holds(text) {
            text.to_owned()
        } else {
            hidden(text)
        }
    }

    /// A failure's message with only its public lines, and the public pieces of the others.
    pub fn message(&self, text: &str) -> String {
        if self.holds_whole(text) {
            return text.to_owned();
        }
        let secrets = self.secret_variables(text);
        let mut hidden_pieces = Vec::new();
        for (start, line) in lines(text).filter(|(_, line)| !self.holds_whole(line)) {
            for piece in pieces(line) {
                let piece = start + piece.start..start + piece.end;
                let overlaps =
                    |secret: &Range<usize>| secret.start < piece.end && piece.start < secret.end;
                if secrets.iter().any(overlaps) || !self.holds_piece(&text[piece.clone()]) {
                    hidden_pieces.push(piece);
                }
            }
        }
        replace(text, hidden_pieces, hidden)
    }

    fn holds_piece(&self, piece: &str) -> bool {
        if piece.starts_with(['\'', '"', '`', '[', '{']) {
            let mut inside = piece[1..].chars();
            inside.next_back();
            return self.holds_whole(piece) || inside.count() < SHORTEST_SECRET;
        }
        let is_kind_of_error = |word: &str| word.ends_with("Error") || word.ends_with("Exception");
        let mut parts = piece
            .trim_end_matches('.')
            .split(['(', ')', '<', '>', ',', ':']);
        self.holds_whole(piece)
            || (parts.clone().count() <= MOST_PARTS
                && parts.all(|part| is_kind_of_error(part) || self.holds_whole(part)))
    }

    /// A warning or an error of faultloc's own, which may quote a tool. Its sentences are not in the
    /// public text, so only what looks like a secret is hidden.
    pub fn prose(&self, text: &str) -> String {
        let mut secrets = self.secret_variables(text);
        for word in text.split_whitespace() {
            let word = word.trim_matches(|c: char| "'\"`()[]{},;:.".contains(c));
            let has_password = word.contains("://") && word.contains('@');
            let has_key = !word.starts_with('/') && self.keys(word).next().is_some();
            if (has_password || has_key) && !self.holds_whole(word) {
                secrets.push(range_in(text, word));
            }
        }
        replace(text, secrets, hidden)
    }

    /// Source that git ignores, with stars in its strings and keys that are not public. All keeps its place.
    pub fn source(&self, text: &str) -> String {
        let mut secrets = self.secret_variables(text);
        secrets.extend(self.keys(text).map(|key| range_in(text, key)));
        for (start, line) in lines(text) {
            for string in strings(line) {
                let quoted = &line[string];
                let inside = quoted[1..].trim_end_matches(['\'', '"', '`']);
                if !self.holds_whole(inside) {
                    let inside = range_in(line, inside);
                    secrets.push(start + inside.start..start + inside.end);
                }
            }
        }
        replace(text, secrets, |secret| {
            let star = |byte| if byte == b'\n' { '\n' } else { '*' };
            secret.bytes().map(star).collect()
        })
    }

    /// Where the first thing that is not public starts in a test's id. A number may follow a name, as in `case12`.
    pub(super) fn first_secret_in_id(&self, id: &str) -> Option<usize> {
        let is_numbered = |word: &str| {
            let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
            !name.is_empty() && word.len() - name.len() < SHORTEST_SECRET && self.holds_whole(name)
        };
        let word = words(id).find(|word| !self.holds_whole(word) && !is_numbered(word));
        let variables = self.secret_variables(id).into_iter();
        let secrets = variables.chain(word.map(|word| range_in(id, word)));
        secrets.map(|secret| secret.start).min()
    }

    /// The words of a text that look like keys, and are not public.
    fn keys<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        words(text).filter(|word| {
            word.len() >= SHORTEST_KEY && word.contains(char::is_numeric) && !self.holds_whole(word)
        })
    }

    /// Where a text holds the value of a variable that is not public. Each of its words may well be.
    fn secret_variables(&self, text: &str) -> Vec<Range<usize>> {
        let values = self.variables.within(text);
        let secret = values.filter(|value| !self.holds_whole(value));
        let found = secret.flat_map(|value| text.match_indices(value));
        found.map(|(at, value)| at..at + value.len()).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric());
    parts.filter(|part| !part.is_empty())
}

/// Each with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines().map(|line| (range_in(text, line).start, line))
}

/// `part` is a slice of `text`.
fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Ranges that overlap, or have only spaces between them, are replaced as one.
fn replace(text: &str, mut ranges: Vec<Range<usize>>, by: impl Fn(&str) -> String) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last)
                if text[last.end.min(range.start)..range.start]
                    .trim_matches(' ')
                    .is_empty() =>
            {
                last.end = last.end.max(range.end);
            }
            _ => joined.push(range),
        }
    }
    let mut replaced = String::new();
    let mut done = 0;
    for range in joined {
        replaced += &text[done..range.start];
        done = range.end;
        replaced += &by(&text[range]);
    }
    replaced + &text[done..]
}
