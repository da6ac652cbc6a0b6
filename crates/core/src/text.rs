//! The text of statements and the words in it, for any language.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use crate::{ElementId, FileId, Program};

/// A program's files, split into lines on first use.
pub struct Lines<'a> {
    program: &'a Program,
    files: Vec<OnceCell<Vec<&'a str>>>,
}

impl<'a> Lines<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            files: vec![OnceCell::new(); program.files.len()],
        }
    }

    /// Empty if the file's text is not known.
    pub fn of_file(&self, file: FileId) -> &[&'a str] {
        self.files[file as usize].get_or_init(|| {
            self.program
                .file(file)
                .text
                .iter()
                .flat_map(|text| text.lines())
                .collect()
        })
    }

    /// The lines that a statement spans.
    pub fn of(&self, id: ElementId) -> &[&'a str] {
        let element = self.program.element(id);
        self.of_file(element.file)
            .get((element.line as usize).saturating_sub(1)..element.end_line as usize)
            .unwrap_or_default()
    }
}

/// Whether a function's signature gives a parameter a default value. A type's default, as in
/// `<T = string>`, does not count, since types do not run.
pub fn has_default_value(signature: &str) -> bool {
    let bytes = signature.as_bytes();
    let mut parentheses = 0_usize;
    let mut angle_brackets = 0_usize;
    for (at, byte) in bytes.iter().enumerate() {
        let before = bytes[..at].last().copied().unwrap_or(b' ');
        let after = bytes.get(at + 1).copied().unwrap_or(b' ');
        match byte {
            b'(' => parentheses += 1,
            b')' => parentheses = parentheses.saturating_sub(1),
            b'<' if !matches!(after, b'(' | b'<' | b'=') && before != b'<' => angle_brackets += 1,
            b'>' if !matches!(before, b'=' | b'-') => {
                angle_brackets = angle_brackets.saturating_sub(1)
            }
            b'=' if matches!(before, b'=' | b'!' | b'<') || matches!(after, b'=' | b'>') => {}
            b'=' if parentheses > 0 && angle_brackets == 0 => return true,
            _ => {}
        }
    }
    false
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

/// The parts of the identifiers, in lower case and without a plural's `s`: `getFileNames` gives get, file, name.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphabetic()) {
        let letters: Vec<char> = run.chars().collect();
        let starts = |at: usize| {
            letters[at].is_uppercase()
                && (letters[at - 1].is_lowercase()
                    || letters.get(at + 1).is_some_and(|next| next.is_lowercase()))
        };
        let mut start = 0;
        for end in (1..=letters.len()).filter(|&at| at == letters.len() || starts(at)) {
            let mut word: String = letters[start..end]
                .iter()
                .flat_map(|letter| letter.to_lowercase())
                .collect();
            if word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") {
                word.pop();
            }
            words.extend((word.len() > 1).then_some(word));
            start = end;
        }
    }
    words.sort_unstable();
    words.dedup();
    words
}

/// The characters of `text` that are left when what it shares with `other` at both ends is taken away.
pub fn difference(text: &[char], other: &[char]) -> Range<usize> {
    let start = text.iter().zip(other).take_while(|(a, b)| a == b).count();
    let shared_end = text[start..]
        .iter()
        .rev()
        .zip(other[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    start..text.len() - shared_end
}

/// Text on one line and of at most `width` characters, for a sentence.
pub fn brief(text: &str, width: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(width) {
        Some(_) => line.chars().take(width - 1).chain(['…']).collect(),
        None => line,
    }
}

/// A command as one would type it.
pub fn as_typed(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

/// The end of a text, such as a command's output.
pub fn last_lines(text: &str, lines: usize) -> &str {
    let text = text.trim_end();
    match text.rmatch_indices('\n').nth(lines.saturating_sub(1)) {
        Some((newline, _)) => &text[newline + 1..],
        None => text,
    }
}

/// `1 test`, `2 tests`.
pub fn count(number: impl TryInto<usize>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(usize::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Makes users' text safe to show: control characters other than newline and tab become visible escapes.
pub fn plain(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if steers(c) {
                c.escape_default().collect()
            } else {
                c.to_string()
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_parameter_has_a_default_value() {
        for signature in [
            "def f(a, b=1):",
            "function f<T = A>(a: Set<T> = new Set())",
            "bool operator<(int a = 0)",
        ] {
            assert!(has_default_value(signature), "{signature}");
        }
        for signature in [
            "function f<T extends A = A>(a: T)",
            "const f = (g: () => void) =>",
            "fn f(a: impl Iterator<Item = u8>)",
        ] {
            assert!(!has_default_value(signature), "{signature}");
        }
    }
}
