//! Reading and writing literals. The languages agree on enough for one way of writing a string.

use std::collections::BTreeSet;

use crate::{Node, Source, descendants};

/// Constants to try in tests: those of the suspect code, and of the tests near it.
#[derive(Default)]
pub struct Stock {
    pub numbers: BTreeSet<i64>,
    pub strings: BTreeSet<String>,
}

pub enum Literal {
    Integer(i128),
    Float(f64),
    Truth(bool),
    /// With the prefix that makes it bytes, if any.
    Text(&'static str, String),
    Letter,
}

impl Stock {
    pub fn add(&mut self, source: &Source, node: Node) {
        for (_, literal) in within(source, node) {
            match literal {
                Literal::Integer(number) => self.numbers.extend(i64::try_from(number)),
                Literal::Text(_, text) if text.len() <= 200 && !text.contains("\n\n ") => {
                    _ = self.strings.insert(text)
                }
                _ => {}
            }
        }
    }
}

pub fn within<'t>(source: &Source, root: Node<'t>) -> Vec<(Node<'t>, Literal)> {
    let nodes = descendants(root, |node| {
        !is_string(node) && node.kind() != "attribute_item"
    });
    nodes
        .filter_map(|node| Some((node, read(source, node)?)))
        .collect()
}

fn is_string(node: Node) -> bool {
    node.kind() == "string" || node.kind().ends_with("string_literal")
}

fn read(source: &Source, node: Node) -> Option<Literal> {
    let text = source.text_of(node);
    Some(match node.kind() {
        "integer" | "integer_literal" | "decimal_integer_literal" | "hex_integer_literal" => {
            let digits = text.replace('_', "");
            let hex = digits
                .strip_prefix("0x")
                .and_then(|hex| i128::from_str_radix(hex, 16).ok());
            Literal::Integer(hex.or(digits.split(['u', 'i', 'L', 'l']).next()?.parse().ok())?)
        }
        "float" | "float_literal" | "decimal_floating_point_literal" => Literal::Float(
            text.replace('_', "")
                .split(['f', 'd', 'F', 'D'])
                .next()?
                .parse()
                .ok()?,
        ),
        "true" | "false" => Literal::Truth(text.eq_ignore_ascii_case("true")),
        "char_literal" | "character_literal" if text.starts_with('\'') => Literal::Letter,
        _ if is_string(node) => {
            let (prefix, quoted) = text.split_at(text.find(['"', '\''])?);
            let (prefix, quoted) = (prefix.to_lowercase(), quoted.trim_end_matches('#'));
            let width = if quoted.len() >= 6
                && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"))
                && !prefix.contains('#')
            {
                3
            } else {
                1
            };
            let inside = quoted
                .get(width..quoted.len().checked_sub(width)?)
                .filter(|_| !prefix.contains('f'))?
                .replace("\r\n", "\n");
            let skips_indent = source.language.name() == "Rust";
            let text = if prefix.contains('r') {
                inside
            } else {
                unescape(&inside, skips_indent)?
            };
            Literal::Text(if prefix.contains('b') { "b" } else { "" }, text)
        }
        _ => return None,
    })
}

/// `skips_indent` says whether an escaped line end also takes the white space after it.
fn unescape(text: &str, skips_indent: bool) -> Option<String> {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        let escape = if letter == '\\' { letters.next() } else { None };
        let digits: String = match (escape, letters.peek()) {
            (Some('u'), Some('{')) => letters
                .by_ref()
                .skip(1)
                .take_while(|digit| *digit != '}')
                .collect(),
            (Some(kind @ ('x' | 'u' | 'U')), _) => {
                letters.by_ref().take(2 << "xuU".find(kind)?).collect()
            }
            _ => String::new(),
        };
        match escape {
            None => plain.push(letter),
            Some('\n') => {
                while skips_indent && letters.next_if(|next| next.is_whitespace()).is_some() {}
            }
            Some('x' | 'u' | 'U') => {
                plain.push(char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?)
            }
            Some(own @ ('\\' | '"' | '\'')) => plain.push(own),
            Some(name) => plain.push(['\n', '\r', '\t', '\0']["nrt0".find(name)?]),
        }
    }
    Some(plain)
}

pub fn quote(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if letter.is_ascii_control() => format!("\\x{:02x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

/// Bytes are held as the characters of the same numbers.
pub fn write(prefix: &str, text: &str) -> String {
    let narrow = |letter: char| {
        if letter.is_ascii() {
            letter.to_string()
        } else {
            format!("\\x{:02x}", letter as u8)
        }
    };
    if prefix.is_empty() {
        quote(text)
    } else {
        format!(
            "{prefix}{}",
            String::from_iter(quote(text).chars().map(narrow))
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::languages;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_quoted_string_reads_back_in_each_language(text in "[a\"'\\\\\n\t\0é{x ]{0,12}") {
            for (name, before, after) in [("a.py", "a = ", ""), ("a.rs", "const A: &str = ", ";")] {
                let code = format!("{before}{}{after}", quote(&text));
                let source = Source::parse(languages::of(name).unwrap(), &code);
                prop_assert!(matches!(&within(&source, source.root())[..], [(_, Literal::Text("", read))] if *read == text));
            }
        }
    }
}
