//! Edits that leave the text around them as someone would have written it.

use std::ops::Range;

use crate::tokens::{is_word, lines};
use crate::tree::Tree;
use crate::{Edit, Input};

/// How far along a line its start is looked for, so that one long line takes linear time.
const WIDEST: usize = 256;

fn is_blank(byte: &&u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

/// Deletes a range with the white space that it leaves idle: its lines if it has them to itself.
pub fn cut(input: &Input, range: Range<usize>) -> Edit {
    let (text, file) = (input.text(), input.file_around(range.start));
    let start = range.start
        - text[file.start..range.start]
            .iter()
            .rev()
            .take_while(is_blank)
            .count();
    let end = range.end
        + text[range.end..file.end.max(range.end)]
            .iter()
            .take_while(is_blank)
            .count();
    let starts_line = start == file.start || text[start - 1] == b'\n';
    if starts_line && text[..range.end].ends_with(b"\n") {
        Edit::delete(start..range.end)
    } else if end >= file.end || text[end] == b'\n' {
        Edit::delete(
            start..if starts_line {
                file.end.min(end + 1).max(end)
            } else {
                range.end
            },
        )
    } else if starts_line || start < range.start || !is_word(text[start - 1]) {
        Edit::delete(range.start..end)
    } else {
        put(input, range, b"")
    }
}

/// Replaces a range, with a space wherever two words would run together.
pub fn put(input: &Input, range: Range<usize>, with: &[u8]) -> Edit {
    let text = input.text();
    let (before, after) = (text[..range.start].last(), text.get(range.end));
    let gap = |left: Option<&u8>, right: Option<&u8>| match left.zip(right) {
        Some((&left, &right)) if is_word(left) && is_word(right) => &b" "[..],
        _ => b"",
    };
    Edit::replace(
        range,
        [
            gap(before, with.first().or(after)),
            with,
            gap(with.last(), after),
        ]
        .concat(),
    )
}

/// Deletes the siblings from `first` to `last`, with a comma if they are items of a list.
pub fn cut_items(input: &Input, tree: &Tree, first: usize, last: usize) -> Edit {
    let range = tree[first].start()..tree[last].end();
    match tree.next(last) {
        Some(comma) if tree[comma].kind == "," => cut(input, range.start..tree[comma].end()),
        Some(end)
            if tree[end].kind == ";"
                && tree[tree[end].parent()].role == crate::tree::Role::Block =>
        {
            cut(input, range.start..tree[end].end())
        }
        _ if input.text()[..range.start].trim_ascii_end().ends_with(b",") => Edit {
            takes_comma: true,
            ..Edit::delete(range)
        },
        _ => cut(input, range),
    }
}

/// Deletes all of `outer` but `inner`, and moves the lines of `inner` left to where `outer` was.
pub fn unwrap(input: &Input, outer: Range<usize>, inner: Range<usize>) -> Vec<Edit> {
    let text = input.text();
    let glued = outer.start > 0 && is_word(text[outer.start - 1]) && is_word(text[inner.start]);
    let mut edits = vec![Edit::replace(
        outer.start..inner.start,
        if glued { " " } else { "" },
    )];
    let glued =
        is_word(text[inner.end - 1]) && text.get(outer.end).is_some_and(|&byte| is_word(byte));
    edits.push(Edit::replace(
        inner.end..outer.end,
        if glued { " " } else { "" },
    ));
    let shift = indentation(text, inner.start).saturating_sub(indentation(text, outer.start));
    if shift > 0 && inner.len() < 1 << 14 {
        let margin = |line: Range<usize>| {
            text[line]
                .iter()
                .take(shift)
                .take_while(|&&b| b == b' ' || b == b'\t')
                .count()
        };
        edits.extend(
            lines(text, inner)
                .skip(1)
                .map(|line| Edit::delete(line.start..line.start + margin(line))),
        );
    }
    edits.retain(|edit| !edit.range.is_empty());
    edits
}

/// The white space at the start of the line that holds a position.
pub fn indentation(text: &[u8], position: usize) -> usize {
    let near = position.saturating_sub(WIDEST);
    match text[near..position].iter().rposition(|&byte| byte == b'\n') {
        Some(end) => text[near + end + 1..position]
            .iter()
            .take_while(is_blank)
            .count(),
        None => 0,
    }
}

/// What is between a node's brackets, without white space at its ends, or all of a node that has none.
pub fn interior(text: &[u8], tree: &Tree, id: usize) -> Range<usize> {
    let mut range = tree[id].range();
    let is_mark = |child: usize| !tree[child].named;
    if !tree.is_leaf(id)
        && is_mark(id + 1)
        && matches!(
            text[range.clone()],
            [b'{', .., b'}'] | [b'(', .., b')'] | [b'[', .., b']'] | [b'<', .., b'>']
        )
    {
        range = range.start + 1..range.end - 1;
    }
    trimmed(text, range)
}

pub fn trimmed(text: &[u8], range: Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_ascii_start().len();
    start..start + text[start..range.end].trim_ascii_end().len()
}
