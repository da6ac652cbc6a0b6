//! Blocks of statements among a macro's arguments, such as the arms of `tokio::select!`.
//!
//! The grammar sees only tokens there. So the call is overwritten, byte for byte, with a tuple of
//! its blocks, and the file is parsed again.

use super::Rust;
use super::macros::blank;
use crate::{Node, Source, children, descendants, flaws};

/// How many macro calls deep blocks are found. Each level parses the file once more.
const MAX_LEVELS: usize = 3;

/// Parts of the names of macros that turn their arguments into text or data, where a probe would show.
const QUOTING_MACROS: [&str; 6] = ["quote", "stringify", "assert", "dbg", "expect", "tokens"];

/// The file with the blocks of its macro calls in the open, if it has any.
pub fn uncover(source: &Source) -> Option<String> {
    let mut text = uncover_level(source)?;
    for _ in 1..MAX_LEVELS {
        match uncover_level(&Source::parse(&Rust, &text)) {
            Some(deeper) => text = deeper,
            None => break,
        }
    }
    Some(text)
}

fn uncover_level(source: &Source) -> Option<String> {
    let mut text = None;
    let mut function_end = 0;
    for node in descendants(source.root(), |node| node.kind() != "token_tree") {
        if node.kind() == "function_item" {
            function_end = function_end.max(node.end_byte());
        }
        if node.kind() == "macro_invocation"
            && node.start_byte() < function_end
            && let Some(code) = as_plain_code(source, node)
        {
            let text = text.get_or_insert_with(|| source.text.as_bytes().to_vec());
            text[node.byte_range()].copy_from_slice(&code);
        }
    }
    let text = String::from_utf8(text?).ok()?;
    let flaws_after = flaws(Source::parse(&Rust, &text).root()).count();
    (flaws_after <= flaws(source.root()).count()).then_some(text)
}

/// An expression of the call's length that holds its blocks in their places.
fn as_plain_code(source: &Source, call: Node) -> Option<Vec<u8>> {
    let name = source.field(call, "macro").rsplit(':').next()?;
    if is_quoting(name) {
        return None;
    }
    let arguments = children(call).pop()?;
    let is_one_block = matches!(name, "stream" | "try_stream") && is_block(source, arguments);
    let blocks = if is_one_block {
        vec![arguments]
    } else {
        blocks_among(source, arguments)
    };
    let last = *blocks.last()?;
    let start = call.start_byte();
    let mut code = blank(source.text_of(call));
    for block in &blocks {
        code[block.start_byte() - start..block.end_byte() - start]
            .copy_from_slice(source.text_of(*block).as_bytes());
    }
    if is_one_block {
        code[.."async".len()].copy_from_slice(b"async");
        return Some(code);
    }
    code[0] = b'(';
    for pair in blocks.windows(2) {
        *first_space(&mut code[pair[0].end_byte() - start..pair[1].start_byte() - start])? = b',';
    }
    let (end, gap) = code[last.end_byte() - start..].split_last_mut()?;
    if lacks_semicolon(source, call) {
        *first_space(gap)? = b')';
        *end = b';';
    } else {
        *end = b')';
    }
    Some(code)
}

fn is_quoting(name: &str) -> bool {
    QUOTING_MACROS.iter().any(|part| name.contains(part))
}

fn first_space(gap: &mut [u8]) -> Option<&mut u8> {
    gap.iter_mut().find(|byte| **byte == b' ')
}

/// A call with braces needs no semicolon before the next statement, but a tuple does.
fn lacks_semicolon(source: &Source, call: Node) -> bool {
    let is_statement = call.parent().is_some_and(|parent| parent.kind() == "block");
    let mut later = std::iter::successors(call.next_sibling(), Node::next_sibling);
    let next = later.find(|sibling| !sibling.is_extra());
    is_statement && next.is_some_and(|next| !matches!(source.text_of(next), "}" | ";"))
}

/// The outermost blocks that are the body of an arm, a closure, an `async` block or a `cfg_if!` branch.
fn blocks_among<'t>(source: &Source, arguments: Node<'t>) -> Vec<Node<'t>> {
    let mut blocks: Vec<Node> = Vec::new();
    let is_quoted = |tree: Node| {
        let callee = source.text[..tree.start_byte()]
            .trim_end()
            .strip_suffix('!');
        let mut words = callee
            .unwrap_or_default()
            .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.next().is_some_and(is_quoting)
    };
    for token in descendants(arguments, |tree| !is_quoted(tree)).skip(1) {
        let is_outermost = blocks
            .last()
            .is_none_or(|last| last.end_byte() <= token.start_byte());
        if token.kind() != "token_tree" || !is_outermost {
            continue;
        }
        let before = source.text[..token.start_byte()].trim_end();
        let is_body = ["=>", "|", "async", "move", "else", ")]"]
            .iter()
            .any(|end| before.ends_with(end));
        if is_body && is_block(source, token) {
            blocks.push(token);
        }
    }
    blocks
}

/// Whether tokens in braces parse as statements. One expression on one line is part of the call.
fn is_block(source: &Source, tree: Node) -> bool {
    let text = source.text_of(tree);
    text.starts_with('{')
        && text.contains([';', '\n'])
        && !Source::parse(&Rust, &format!("fn f() {text}"))
            .root()
            .has_error()
}
