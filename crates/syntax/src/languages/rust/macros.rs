//! Functions that are written inside macros. The grammar sees only tokens there, so the macro around them is blanked
//! out, byte for byte, and the file is parsed again.

use std::ops::Range;

use super::Rust;
use crate::{Node, Source, descendants};

/// The name of the module that stands for a macro whose attributes keep it for tests.
pub const MODULE: &str = "m";

/// The file with its macros' functions in the open, if it has any.
pub fn uncover(source: &Source) -> Option<String> {
    let mut text = None;
    let holds_items = |node: Node| {
        matches!(
            node.kind(),
            "source_file" | "mod_item" | "impl_item" | "trait_item" | "declaration_list"
        ) || node.kind() == "expression_statement"
    };
    for node in descendants(source.root(), holds_items) {
        if !matches!(node.kind(), "macro_definition" | "macro_invocation") {
            continue;
        }
        let mut masked = Mask {
            source,
            start: node.start_byte(),
            bytes: blank(source.text_of(node)),
        };
        let bodies = descendants(node, |inner| inner == node || inner.kind() == "macro_rule");
        if bodies
            .filter(|inner| inner.kind() == "token_tree")
            .fold(false, |any, body| masked.items(body, 0) | any)
        {
            let text = text.get_or_insert_with(|| source.text.as_bytes().to_vec());
            masked.enclose(node, text);
        }
    }
    String::from_utf8(text?).ok()
}

/// The text of one macro, in which only what is shown is not blank.
struct Mask<'s> {
    source: &'s Source<'s>,
    start: usize,
    bytes: Vec<u8>,
}

/// Deeper nests of tokens stay covered, which bounds the recursion.
const MAX_DEPTH: usize = 16;

impl Mask<'_> {
    /// Shows the functions among a tree's tokens, with the blocks that name them, and says whether there were any.
    fn items(&mut self, tree: Node, depth: usize) -> bool {
        let tokens: Vec<Node> = tree
            .children(&mut tree.walk())
            .filter(|token| !token.is_extra())
            .collect();
        let word = |at: usize| self.source.text_of(tokens[at]);
        let (mut any, mut start) = (false, 1);
        for at in 1..tokens.len() {
            let token = tokens[at];
            let is_tree =
                matches!(token.kind(), "token_tree" | "token_repetition") && depth < MAX_DEPTH;
            let braced = is_tree && word(at).starts_with('{');
            let keyword =
                (start..at).find(|&at| matches!(word(at), "fn" | "impl" | "trait" | "mod"));
            match keyword {
                Some(keyword) if braced => {
                    let for_tests = (start..keyword)
                        .find(|&at| at > 1 && word(at - 1) == "#" && super::marks_tests(word(at)));
                    let first = if word(keyword - 1) == "const" {
                        keyword - 1
                    } else {
                        keyword
                    };
                    let head = tokens[first].start_byte()..token.start_byte();
                    let shown = if word(keyword) == "fn" {
                        self.show(head.start..token.end_byte(), &tokens[first..=at], "")
                    } else {
                        let inner = self.items(token, depth + 1);
                        if inner && self.show(head.start..head.end + 1, &tokens[first..at], "}") {
                            self.bytes[token.end_byte() - 1 - self.start] = b'}';
                        }
                        inner
                    };
                    if let Some(at) = for_tests.filter(|_| shown) {
                        let range = tokens[at - 1].start_byte()..tokens[at].end_byte();
                        self.put(range.start, &self.source.text.as_bytes()[range]);
                    }
                    any |= shown;
                }
                // Another macro's arguments may be anything, as those of `quote!` are.
                None if is_tree
                    && !(at > 1 && word(at - 1) == "!" && word(at - 2).contains("quote")) =>
                {
                    any |= self.items(token, depth + 1);
                }
                _ => {}
            }
            if braced || word(at) == ";" {
                start = at + 1;
            }
        }
        any
    }

    /// Shows a range if it parses, with `rest` after it. Metavariables become names, and so do repetitions, unless it
    /// parses only without them.
    fn show(&mut self, range: Range<usize>, tokens: &[Node], rest: &str) -> bool {
        let repetitions = |token: &Node<'_>| {
            let all = descendants(*token, |inner| inner.kind() != "token_repetition");
            all.filter(|inner| inner.kind() == "token_repetition")
                .map(|inner| inner.byte_range())
                .collect::<Vec<_>>()
        };
        let repetitions: Vec<Range<usize>> = tokens.iter().flat_map(repetitions).collect();
        [b'_', b' '].into_iter().any(|stand_in| {
            let mut bytes = self.source.text[range.clone()]
                .replace('$', "_")
                .into_bytes();
            for repetition in &repetitions {
                let part = &mut bytes[repetition.start - range.start..repetition.end - range.start];
                part.copy_from_slice(&blank(&self.source.text[repetition.clone()]));
                part[..2].fill(stand_in);
            }
            let text = format!("{}{rest}", String::from_utf8_lossy(&bytes));
            let parses = !Source::parse(&Rust, &text).root().has_error();
            if parses {
                self.put(range.start, &bytes);
            }
            parses
        })
    }

    fn put(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at - self.start..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Writes it over the macro, whose attributes must not pass to the first function alone.
    fn enclose(mut self, node: Node, text: &mut [u8]) {
        let before = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
        let mut attributes = before
            .filter(|sibling| !sibling.is_extra())
            .take_while(|sibling| sibling.kind() == "attribute_item");
        let opening = format!("mod {MODULE}{{");
        let has_room = self
            .bytes
            .iter()
            .take(opening.len())
            .all(|byte| *byte == b' ');
        if has_room
            && attributes.any(|attribute| super::marks_tests(self.source.text_of(attribute)))
        {
            self.put(self.start, opening.as_bytes());
            self.put(node.end_byte() - 1, b"}");
        }
        text[node.byte_range()].copy_from_slice(&self.bytes);
    }
}

pub(super) fn blank(text: &str) -> Vec<u8> {
    text.bytes()
        .map(|byte| if byte == b'\n' { byte } else { b' ' })
        .collect()
}
