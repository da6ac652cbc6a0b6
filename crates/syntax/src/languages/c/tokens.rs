//! C and C++ as the preprocessor first sees them: tokens and directives, with no grammar.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    /// Of a directive, from `#` to the end of its last token.
    pub range: Range<usize>,
    pub text: &'a str,
    /// For a directive, the word after `#`.
    pub directive: Option<&'a str>,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.directive.is_none()
            && self
                .text
                .starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !self.text.ends_with('"')
    }

    /// Whether a new statement can follow it.
    pub fn ends_statement(&self) -> bool {
        matches!(self.text, ";" | "{" | "}" | ":")
    }

    /// What follows a directive's name.
    pub fn argument(&self) -> &str {
        let name = self.directive.unwrap_or_default();
        self.text
            .split_once(name)
            .map_or("", |(_, rest)| rest.trim())
    }
}

/// A file's tokens without its comments. Each directive is one token.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = 0;
    let mut starts_line = true;
    let mut is_in_directive = false;
    while at < text.len() {
        let rest = &text[at..];
        if rest.starts_with('\n') {
            starts_line = true;
            is_in_directive = false;
            at += 1;
            continue;
        }
        if let Some(length) = space_length(rest) {
            at += length;
            continue;
        }
        let range = at..at + token_length(rest);
        let word = &text[range.clone()];
        at = range.end;
        if is_in_directive && let Some(directive) = tokens.last_mut() {
            directive.range.end = range.end;
            directive.text = &text[directive.range.clone()];
            if directive.directive == Some("") {
                directive.directive = Some(word);
            }
            continue;
        }
        is_in_directive = starts_line && word == "#";
        starts_line = false;
        tokens.push(Token {
            range,
            text: word,
            directive: is_in_directive.then_some(""),
        });
    }
    tokens
}

/// Whether a file holds something that only C++ allows.
pub fn has_cpp_syntax(text: &str) -> bool {
    tokens(text).windows(2).any(|pair| match pair[0].text {
        "::" => true,
        "template" => pair[1].text == "<",
        "namespace" | "class" | "constexpr" | "typename" => pair[1].is_word(),
        _ => false,
    })
}

/// The length of the white space, comment or line continuation that a text starts with.
fn space_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c', ..] => Some(1),
        [b'\\', b'\n', ..] => Some(2),
        [b'\\', b'\r', b'\n', ..] => Some(3),
        [b'/', b'*', ..] => Some(text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        [b'/', b'/', ..] => {
            let mut ends = text.match_indices('\n').map(|(end, _)| end);
            let end = ends.find(|end| !text[..*end].trim_end_matches('\r').ends_with('\\'));
            Some(end.unwrap_or(text.len()))
        }
        _ => None,
    }
}

fn token_length(text: &str) -> usize {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let run = |is_part: &dyn Fn(u8) -> bool| text.bytes().take_while(|byte| is_part(*byte)).count();
    match text.as_bytes() {
        [b'"' | b'\'', ..] => quoted_length(text),
        [b':', b':', ..] => 2,
        // An apostrophe may separate digits.
        [b'0'..=b'9', ..] => run(&|byte| is_letter(byte) || byte == b'\''),
        [first, ..] if is_letter(*first) => {
            let length = run(&is_letter);
            let is_raw = matches!(&text[..length], "R" | "LR" | "uR" | "UR" | "u8R");
            let literal = if is_raw {
                raw_length(&text[length..])
            } else {
                None
            };
            length + literal.unwrap_or(0)
        }
        _ => 1,
    }
}

/// A quote that is not closed, as in prose under `#if 0`, ends with its line.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        match &bytes[at..] {
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', ..] => at += 2,
            [b'\n', ..] => return at,
            [byte, ..] if *byte == bytes[0] => return at + 1,
            _ => at += 1,
        }
    }
    bytes.len()
}

/// The length of `"tag(...)tag"`.
fn raw_length(text: &str) -> Option<usize> {
    let (tag, _) = text.strip_prefix('"')?.split_once('(')?;
    let closing = format!("){tag}\"");
    Some(text.find(&closing)? + closing.len())
}
