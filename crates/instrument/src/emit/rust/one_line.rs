//! A mutant's copy of some code, made fit to be added to a line.

use faultloc_syntax::languages::rust::Rust;
use faultloc_syntax::{Source, descendants};

const OPENING: &str = "fn f() { ";

/// The same code without newlines, and with `tick` at the top of each loop. Nothing, if it doesn't parse.
pub fn one_line(code: &str, tick: &str) -> Option<String> {
    let wrapped = format!("{OPENING}{code}\n}}");
    let parsed = wrapped.replace('$', "_");
    let source = Source::parse(&Rust, &parsed);
    if source.root().has_error() {
        return None;
    }
    let (mut line, mut copied) = (String::new(), OPENING.len());
    let is_leaf = |kind: &str| kind.ends_with("comment") || kind.ends_with("string_literal");
    for node in descendants(source.root(), |node| !is_leaf(node.kind())) {
        let text = &wrapped[node.byte_range()];
        let opens_loop = || {
            let owner = node
                .parent()
                .filter(|block| block.kind() == "block")
                .and_then(|block| block.parent());
            owner.is_some_and(|owner| {
                matches!(
                    owner.kind(),
                    "for_expression" | "while_expression" | "loop_expression"
                )
            })
        };
        let replacement = match node.kind() {
            "line_comment" | "block_comment" => " ".to_owned(),
            "string_literal" if text.contains('\n') => escape_newlines(text),
            "raw_string_literal" if text.contains('\n') => cook(text)?,
            "{" if opens_loop() => format!("{{ {tick}"),
            _ => continue,
        };
        line.extend([&wrapped[copied..node.start_byte()], &replacement]);
        copied = node.end_byte();
    }
    line.push_str(wrapped.get(copied..wrapped.len() - 1)?);
    Some(line.replace(['\r', '\n'], " "))
}

fn escape_newlines(literal: &str) -> String {
    let (mut escaped, mut letters) = (
        String::new(),
        literal.chars().filter(|letter| *letter != '\r').peekable(),
    );
    while let Some(letter) = letters.next() {
        match letter {
            '\n' => escaped.push_str("\\n"),
            '\\' if letters.peek() == Some(&'\n') => {
                while letters.next_if(char::is_ascii_whitespace).is_some() {}
            }
            '\\' => escaped.extend([letter].into_iter().chain(letters.next())),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// The ordinary literal for a raw one.
fn cook(literal: &str) -> Option<String> {
    let (prefix, rest) = literal.split_once('"')?;
    let content = rest.rsplit_once('"')?.0.replace("\r\n", "\n");
    Some(format!("{}{content:?}", prefix.replace(['r', '#'], "")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn comments_go_and_strings_keep_their_meaning() {
        let code = "while a { // why\n f(\"x\\\n   y\nz\\\\\n\", br#\"\"\n\"#) }";
        assert_eq!(
            one_line(code, "t();").unwrap(),
            r#"while a { t();    f("xy\nz\\\n", b"\"\n") } "#
        );
        assert_eq!(one_line("a +", ""), None);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_parses_still_parses_on_one_line(
            code in "(a;|\r?\n|// b\n|/\\* \n \\*/|\"(é|\n|\\\\\n|//)*\";|r\"\\\\\n\";|loop \\{\n\\}){0,8}"
        ) {
            let line = one_line(&code, "").unwrap();
            prop_assert!(!line.contains('\n') && one_line(&line, "").is_some());
        }
    }
}
