//! A tree for any text: groups in matching brackets hold items, and items hold tokens and groups.

use std::ops::Range;

use super::{Builder, Role};
use crate::tokens::{closer_of, is_word, tokens};

pub(super) fn add(builder: &mut Builder, text: &[u8], span: Range<usize>) {
    let paired = paired(text, span.clone());
    builder.language = "";
    builder.open("file", "", Role::Block, true, span.start);
    let has_semicolons = text[span.clone()]
        .windows(2)
        .any(|pair| pair == b";\n" || pair == b";\r");
    // For the file and each open group: its bracket, and whether one of its items is open.
    let mut levels = vec![(b'{', false)];
    let mut last = span.start..span.start;
    for (token, paired) in tokens(text, span.clone(), true).zip(paired) {
        let (first, opens) = (text[token.start], closer_of(text[token.start]).is_some());
        let (bracket, in_item) = levels.last_mut().expect("the file's level stays");
        let separates = first == b',' && (*bracket != b'{' || !has_semicolons);
        let new_line = text[last.end..token.start].contains(&b'\n');
        let ended = match text[last.start] {
            b';' => true,
            b'}' => new_line,
            _ => new_line && first != b'{' && !has_semicolons,
        };
        if *in_item && (ended || separates || (paired && !opens)) {
            builder.close(last.end);
            *in_item = false;
        }
        if !*in_item && !separates && (opens || !paired) {
            builder.open("item", "", Role::Statement, true, token.start);
            *in_item = true;
        }
        if paired && opens {
            builder.open("group", "", Role::Block, true, token.start);
            levels.push((first, false));
        }
        let (kind, role) = match first {
            b',' => (",", Role::Other),
            b'0'..=b'9' => ("number", Role::Expression),
            b'"' | b'\'' if token.len() > 1 => ("string", Role::Text),
            _ if is_word(first) => ("word", Role::Name),
            _ => ("mark", Role::Other),
        };
        builder.open(kind, "", role, role != Role::Other, token.start);
        builder.close(token.end);
        if paired && !opens {
            builder.close(token.end);
            levels.pop();
        }
        last = token;
    }
    if levels[0].1 {
        builder.close(last.end);
    }
    builder.close(span.end);
}

/// For each token, whether it is a bracket that has a partner.
fn paired(text: &[u8], span: Range<usize>) -> Vec<bool> {
    let (mut paired, mut open) = (Vec::new(), Vec::new());
    for (at, token) in tokens(text, span, true).enumerate() {
        paired.push(false);
        if let Some(closer) = closer_of(text[token.start]) {
            open.push((at, closer));
        } else if let Some((opener, _)) = open.pop_if(|(_, closer)| *closer == text[token.start]) {
            (paired[opener], paired[at]) = (true, true);
        }
    }
    paired
}
