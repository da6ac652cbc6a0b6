//! What stands in for removed code that can still be reached.

use std::ops::Range;

use super::Cut;
use crate::Edit;
use crate::moves::View;
use crate::symbols::is_function;

const C_STOP: &str = "FEATURE_REMOVED();";
const C_DEFINITION: &str = "#define FEATURE_REMOVED() \\
    (fprintf(stderr, \"%s: this feature was removed\\n\", __func__), exit(EXIT_FAILURE))\n\n";

pub fn text(language: &str) -> Option<&'static str> {
    Some(match language {
        "C" | "C++" => C_STOP,
        "Python" => "raise SystemExit(\"this feature was removed\")",
        "Rust" => "panic!(\"this feature was removed\")",
        "Go" => "panic(\"this feature was removed\")",
        "Java" => "throw new Error(\"this feature was removed\");",
        "JavaScript" | "TypeScript" | "TSX" => "throw new Error(\"this feature was removed\");",
        _ => return None,
    })
}

/// Puts a stop in place of a range of a node's text.
pub fn cut(view: &View, id: usize, range: Range<usize>) -> Option<Cut> {
    let stop = text(view.tree[id].language)?;
    let mut cut = Cut::of(vec![Edit::replace(range, stop)]);
    cut.edits
        .extend((stop == C_STOP).then(|| definition(view, id)).flatten());
    Some(cut)
}

/// It goes before the file's first function, by when the macros that choose the headers' features have been set.
fn definition(view: &View, id: usize) -> Option<Edit> {
    let (tree, text) = (view.tree, view.text);
    let file = tree.ancestors(id).last()?;
    let function = tree
        .below(file)
        .find(|&node| is_function(tree[node].kind))?;
    let item = tree
        .children(file)
        .find(|&item| tree[item].end() > tree[function].start())?;
    let start = super::declarations::with_comments(view, item).start;
    let includes = |line: &str| {
        let mut before = tree.children(file).take_while(|&other| other != item);
        before.any(|other| view.text_of(other).starts_with(line.trim_end().as_bytes()))
    };
    let is_defined =
        memchr::memmem::find(&text[tree[file].start()..start], b"#define FEATURE_REMOVED")
            .is_some();
    let headers = ["#include <stdio.h>\n", "#include <stdlib.h>\n"]
        .into_iter()
        .filter(|line| !includes(line));
    let mut added = String::from_iter(headers.chain([C_DEFINITION]));
    if memchr::memmem::find(view.text_of(file), b"\r\n").is_some() {
        added = added.replace('\n', "\r\n");
    }
    // An edit of one byte, unlike an insertion, is made once however many cuts bring it.
    (!is_defined).then(|| {
        Edit::replace(
            start..start + 1,
            [added.as_bytes(), &text[start..=start]].concat(),
        )
    })
}
