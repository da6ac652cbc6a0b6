//! Drops what an issue template wrote: comments, checklists, headings, and lists of versions.

use crate::terms::words;

/// A heading made of these alone says nothing about the bug.
const HEADING_WORDS: &str = "a about actual actually additional and any are behavior behaviour bug checklist code \
    context current describe description details did do does else environment error example expect expected for \
    happen happened happens how i in info information instead is issue it log logs minimal more no observed of operating \
    or os other outcome output platform please possible problem proposed relevant report reproduce reproducible \
    reproducing reproduction response result results screenshots see should solution stack steps summary system the \
    to trace traceback use used using version versions what which you your";

pub(super) fn strip(text: &str) -> String {
    let (mut kept, mut in_fence, mut in_comment) = (String::new(), false, false);
    let last_close = text.rfind("-->").unwrap_or(0);
    let mut offset = 0;
    for mut line in text.split_inclusive('\n') {
        // Only a comment that opens its line is the template's; one inside a sentence may be what the bug is about.
        in_comment |= !in_fence && offset < last_close && line.trim_start().starts_with("<!--");
        offset += line.len();
        if in_comment {
            let Some((_, rest)) = line.split_once("-->") else {
                continue;
            };
            (line, in_comment) = (rest, false);
        }
        in_fence ^= line.trim_start().starts_with("```");
        // A title may well end in a version.
        let is_listed = !kept.trim_start().is_empty() && is_version(line.trim());
        if !is_listed && (in_fence || !is_boilerplate(line.trim())) {
            kept.push_str(line);
        }
    }
    kept
}

fn is_boilerplate(line: &str) -> bool {
    let is_checkbox = line.strip_prefix(['-', '*']).is_some_and(|rest| {
        [" [ ]", " [x]", " [X]"]
            .iter()
            .filter_map(|mark| rest.strip_prefix(mark))
            .any(|item| {
                let item = item.trim_start();
                ["I ", "I'", "This ", "My "]
                    .iter()
                    .any(|start| item.starts_with(start))
            })
    });
    let is_stock = |word: &str| {
        HEADING_WORDS
            .split(' ')
            .any(|own| own.eq_ignore_ascii_case(word))
    };
    let is_heading =
        line.starts_with(['#', '*', '_']) || line.ends_with(':') && !line.starts_with("Traceback");
    let mut words = words(line.trim_matches('_'))
        .map(|(_, word)| word)
        .peekable();
    is_checkbox
        || (is_heading || line == "Description") && words.peek().is_some() && words.all(is_stock)
}

/// `numpy: 1.21.0`, `Python version 3.9.1` and the like.
fn is_version(line: &str) -> bool {
    let Some((name, version)) = line.rsplit_once([' ', '=', '\t']) else {
        return false;
    };
    let numbers = version.trim_start_matches('v').split('.');
    let is_short = name
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphabetic))
        .count()
        <= 2;
    is_short
        && !name.contains('(')
        && numbers
            .take_while(|it| it.starts_with(|c: char| c.is_ascii_digit()))
            .count()
            == 3
}
