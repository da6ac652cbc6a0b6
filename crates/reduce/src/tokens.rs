//! Tokens, lines and characters of any text, in any encoding.

use std::ops::Range;

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

pub fn closer_of(opener: u8) -> Option<u8> {
    match opener {
        b'(' => Some(b')'),
        b'[' => Some(b']'),
        b'{' => Some(b'}'),
        _ => None,
    }
}

/// Words and single marks, without white space. With `quoted`, a string that ends on its line is one token.
pub fn tokens(
    text: &[u8],
    within: Range<usize>,
    quoted: bool,
) -> impl Iterator<Item = Range<usize>> {
    let (mut at, text) = (within.start, &text[..within.end]);
    // Where the search for a closing quote last gave up, so that a line of lone quotes is read only once.
    let mut unclosed = [0; 2];
    std::iter::from_fn(move || {
        let start = at
            + text[at..]
                .iter()
                .position(|byte| !byte.is_ascii_whitespace())?;
        at = start + 1;
        let (first, after_word) = (text[start], start > 0 && is_word(text[start - 1]));
        if is_word(first) {
            at += text[at..].iter().take_while(|&&byte| is_word(byte)).count();
        } else if quoted && (first == b'"' || (first == b'\'' && !after_word)) {
            let given_up = &mut unclosed[usize::from(first == b'"')];
            let mut end = at;
            while start >= *given_up && end < text.len() && text[end] != first && text[end] != b'\n'
            {
                end += 1 + usize::from(text[end] == b'\\');
            }
            if start >= *given_up && text.get(end) == Some(&first) {
                at = end + 1;
            } else {
                *given_up = end.max(*given_up);
            }
        }
        Some(start..at)
    })
}

/// Lines, each with its end.
pub fn lines(text: &[u8], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    ranges(
        within.start,
        text[within].split_inclusive(|&byte| byte == b'\n'),
    )
}

/// Whole characters if the text is UTF-8, and otherwise bytes.
pub fn characters(text: &[u8], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let unicode = str::from_utf8(&text[within.clone()]).is_ok();
    ranges(
        within.start,
        text[within].chunk_by(move |_, next| unicode && next & 0xc0 == 0x80),
    )
}

fn ranges<'a>(
    start: usize,
    parts: impl Iterator<Item = &'a [u8]>,
) -> impl Iterator<Item = Range<usize>> {
    parts.scan(start, |at, part| {
        *at += part.len();
        Some(*at - part.len()..*at)
    })
}

/// Joins neighbours until each run spans at least `grain` bytes.
pub fn runs(
    mut units: impl Iterator<Item = Range<usize>>,
    grain: usize,
) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let mut run = units.next()?;
        while run.len() < grain
            && let Some(unit) = units.next()
        {
            run.end = unit.end;
        }
        Some(run)
    })
}
