//! The cleaning that reports and code share: words, their parts, stop words and stems.

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashSet;

/// Anything longer is encoded data, not a name.
const LONGEST_WORD: usize = 120;

pub struct Cleaner {
    stop_words: FxHashSet<&'static str>,
    stemmer: Stemmer,
}

impl Cleaner {
    pub fn new(keywords: impl IntoIterator<Item = &'static str>) -> Self {
        let english = stop_words::get(stop_words::Language::English)
            .iter()
            .copied();
        Self {
            stop_words: english.chain(keywords).collect(),
            stemmer: Stemmer::create(Algorithm::English),
        }
    }

    /// The term that one part of a word is, unless it is a stop word, a number or a single letter.
    pub fn term(&self, part: &str) -> Option<String> {
        let lower = part.to_lowercase();
        let is_slight = !lower.starts_with(is_unspaced) && lower.chars().nth(1).is_none();
        let is_dropped = is_slight
            || !lower.contains(char::is_alphabetic)
            || self.stop_words.contains(lower.as_str());
        (!is_dropped).then(|| self.stemmer.stem(&lower).into_owned())
    }

    /// The terms of a word's parts.
    pub fn terms(&self, word: &str) -> impl Iterator<Item = String> {
        parts(word).into_iter().filter_map(|part| self.term(part))
    }
}

/// One more term for an identifier of several parts, the same however they are joined.
pub fn whole(parts: &[&str]) -> Option<String> {
    (parts.len() > 1 && !parts.iter().any(|part| part.starts_with(is_unspaced)))
        .then(|| parts.concat().to_lowercase())
}

/// The runs of letters, digits and underscores, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = skip(text, at, false);
            at = skip(text, start, true);
            let word = &text[start..at];
            if word.len() <= LONGEST_WORD || !word.is_ascii() {
                return (!word.is_empty()).then_some((start, word));
            }
        }
    })
}

/// The end of the run of characters that are, or are not, those of a word. Nearly all time is spent here, so ASCII
/// is not decoded.
#[inline(always)]
fn skip(text: &str, mut at: usize, in_word: bool) -> usize {
    while let Some(&byte) = text.as_bytes().get(at) {
        let (is_word, width) = if byte.is_ascii() {
            (byte.is_ascii_alphanumeric() | (byte == b'_'), 1)
        } else {
            text[at..]
                .chars()
                .next()
                .map_or((false, 1), |c| (c.is_alphanumeric(), c.len_utf8()))
        };
        if is_word != in_word {
            break;
        }
        at += width;
    }
    at
}

/// Splits `getHTTPName` and `get_http_name` alike. Scripts that have no spaces give overlapping pairs of characters.
pub fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let mut characters = piece.char_indices().peekable();
        let (mut start, mut previous) = (0, None::<(usize, char)>);
        while let Some((at, current)) = characters.next() {
            let next = characters.peek().map(|&(_, next)| next);
            match previous.replace((at, current)) {
                Some((before, last)) if is_unspaced(last) && is_unspaced(current) => {
                    if start < before {
                        parts.push(&piece[start..at]);
                    }
                    start = before;
                }
                Some((_, last)) if starts_part(last, current, next) => {
                    parts.push(&piece[start..at]);
                    start = at;
                }
                _ => {}
            }
        }
        parts.push(&piece[start..]);
    }
    parts
}

fn starts_part(last: char, current: char, next: Option<char>) -> bool {
    is_unspaced(last) != is_unspaced(current)
        || current.is_uppercase() && (!last.is_uppercase() || next.is_some_and(char::is_lowercase))
}

/// Thai, Lao, Myanmar, Khmer, kana, Chinese characters, and Hangul, whose words carry their particles.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn clean(text: &str) -> Vec<String> {
        let cleaner = Cleaner::new(["return"]);
        words(text)
            .flat_map(|(_, word)| cleaner.terms(word).collect::<Vec<_>>())
            .collect()
    }

    #[test]
    fn identifiers_split_alike_however_they_are_joined() {
        for name in [
            "getFileName",
            "get_file_name",
            "GET_FILE_NAME",
            "GetFILEName",
            "get-file.name",
        ] {
            assert_eq!(clean(name), ["get", "file", "name"], "{name}");
        }
    }

    #[test]
    fn stop_words_keywords_and_numbers_go_and_the_rest_is_stemmed() {
        assert_eq!(
            clean("Return the 12 running connections, x!"),
            ["run", "connect"]
        );
    }

    #[test]
    fn other_scripts_give_terms() {
        assert_eq!(
            clean("Ошибка «Größe» 文件名x空"),
            ["ошибка", "größe", "文件", "件名", "空"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn words_are_what_splitting_at_other_characters_gives(text in "\\PC{0,60}") {
            let split = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            prop_assert_eq!(words(&text).map(|(_, word)| word).collect::<Vec<_>>(), split.collect::<Vec<_>>());
        }

        #[test]
        fn parts_lose_nothing_but_underscores(word in "[a-cA-C0-9_éÉ]{1,20}") {
            prop_assert_eq!(parts(&word).concat(), word.replace('_', ""));
        }
    }
}
