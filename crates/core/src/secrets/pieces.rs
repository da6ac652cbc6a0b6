//! Splits a line into the pieces that are shown or hidden whole.

use std::ops::Range;

/// Each string in quotes, each list in brackets or braces, and each word outside those.
///
/// A list is one piece since its items can spell a secret, as the bytes of a key do.
pub fn pieces(line: &str) -> Vec<Range<usize>> {
    let mut pieces: Vec<Range<usize>> = Vec::new();
    let mut is_in_word = false;
    let mut at = 0;
    while let Some(letter) = line[at..].chars().next() {
        let enclosed = match letter {
            '[' | '{' => Some(end_of_list(line, at)),
            _ => end_of_string(line, at),
        };
        let end = enclosed.unwrap_or(at + letter.len_utf8());
        match pieces.last_mut() {
            _ if letter.is_whitespace() => {}
            Some(word) if is_in_word && enclosed.is_none() => word.end = end,
            _ => pieces.push(at..end),
        }
        is_in_word = enclosed.is_none() && !letter.is_whitespace();
        at = end;
    }
    pieces
}

/// Each string in quotes.
pub fn strings(line: &str) -> Vec<Range<usize>> {
    let mut strings: Vec<Range<usize>> = Vec::new();
    for (at, _) in line.char_indices() {
        if strings.last().is_none_or(|last| last.end <= at)
            && let Some(end) = end_of_string(line, at)
        {
            strings.push(at..end);
        }
    }
    strings
}

/// Where the string that starts at `start` ends, if one starts there. It may have been cut short.
fn end_of_string(line: &str, start: usize) -> Option<usize> {
    let quote = line[start..]
        .chars()
        .next()
        .filter(|c| "'\"`".contains(*c))?;
    // An apostrophe follows a word, and a string of bytes follows only a `b`.
    let before = line[..start].strip_suffix('b').unwrap_or(&line[..start]);
    if before.ends_with(char::is_alphanumeric) {
        return None;
    }
    let mut is_escaped = false;
    for (offset, letter) in line[start..].char_indices().skip(1) {
        if letter == quote && !is_escaped {
            return Some(start + offset + 1);
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    Some(line.len())
}

fn end_of_list(line: &str, start: usize) -> usize {
    let mut depth = 0;
    let mut at = start;
    while let Some(letter) = line[at..].chars().next() {
        match letter {
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            _ => {}
        }
        at = end_of_string(line, at).unwrap_or(at + letter.len_utf8());
        if depth == 0 {
            break;
        }
    }
    at
}
