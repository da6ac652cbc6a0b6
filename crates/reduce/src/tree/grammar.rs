//! Trees from tree-sitter, which is given bytes, since an input need not be UTF-8.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::{ControlFlow, Range};

use faultloc_syntax::tree_sitter::{self, ParseOptions, ParseState, Parser};
use faultloc_syntax::{Language, descendants, languages};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::{Builder, Role};
use crate::Input;

/// A parser, and its grammar's names by number.
struct Grammar {
    parser: Parser,
    kinds: Vec<(&'static str, Role)>,
    fields: Vec<&'static str>,
}

thread_local!(static GRAMMARS: RefCell<FxHashMap<&'static str, Grammar>> = RefCell::default());

fn with_grammar<R>(language: &dyn Language, work: impl FnOnce(&mut Grammar) -> R) -> R {
    GRAMMARS.with_borrow_mut(|all| {
        work(
            all.entry(language.name())
                .or_insert_with(|| Grammar::new(language)),
        )
    })
}

impl Grammar {
    fn new(language: &dyn Language) -> Self {
        let (mut parser, grammar) = (Parser::new(), language.grammar());
        parser
            .set_language(&grammar)
            .expect("the grammars are built with this tree-sitter");
        let lasting = |name: Option<&str>| &*name.unwrap_or("").to_owned().leak();
        let kind = |id| {
            let kind = lasting(grammar.node_kind_for_id(id));
            (
                kind,
                if grammar.node_kind_is_named(id) {
                    Role::of(language.name(), kind)
                } else {
                    Role::Other
                },
            )
        };
        let kinds = (0..grammar.node_kind_count() as u16).map(kind).collect();
        let fields = (0..=grammar.field_count() as u16)
            .map(|id| lasting(grammar.field_name_for_id(id)))
            .collect();
        Self {
            parser,
            kinds,
            fields,
        }
    }

    /// Recovery from errors can take quadratic time, so the parser's steps are counted.
    fn parse(&mut self, text: &[u8], stop_at_error: bool) -> Option<tree_sitter::Tree> {
        let mut rounds_left = 200 + text.len() / 8;
        let mut progress = |state: &ParseState| {
            rounds_left = rounds_left.saturating_sub(if state.has_error() { 4 } else { 1 });
            let stop = rounds_left == 0 || (stop_at_error && state.has_error());
            if stop {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        self.parser.reset();
        let options = ParseOptions::new().progress_callback(&mut progress);
        self.parser.parse_with_options(
            &mut |at, _| text.get(at..).unwrap_or(&[]),
            None,
            Some(options),
        )
    }
}

/// Adds a file's nodes, unless its grammar can make nothing of it.
pub(super) fn add(
    builder: &mut Builder,
    language: &dyn Language,
    text: &[u8],
    span: Range<usize>,
) -> bool {
    with_grammar(language, |grammar| {
        let own = if language.name().starts_with('C') {
            without_comments_in_macros(&text[span.clone()])
        } else {
            text[span.clone()].into()
        };
        let Some(tree) = grammar.parse(&own, false) else {
            return false;
        };
        builder.language = language.name();
        let mut cursor = tree.walk();
        builder.open("file", "", Role::Block, true, span.start);
        let mut more = cursor.goto_first_child();
        let mut depth = 0;
        while more {
            let node = cursor.node();
            let (kind, role) = grammar
                .kinds
                .get(usize::from(node.kind_id()))
                .copied()
                .unwrap_or(("ERROR", Role::Block));
            let field = cursor
                .field_id()
                .map_or("", |id| grammar.fields[usize::from(id.get())]);
            builder.open(
                kind,
                field,
                role,
                node.is_named(),
                span.start + node.start_byte(),
            );
            if role != Role::Comment && cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            builder.close(span.start + node.end_byte());
            while more && !cursor.goto_next_sibling() {
                more = depth > 0 && cursor.goto_parent();
                if more {
                    depth -= 1;
                    builder.close(span.start + cursor.node().end_byte());
                }
            }
        }
        builder.close(span.end);
        true
    })
}

/// C's grammar takes a comment for the end of a macro, and the rest of the macro for code.
fn without_comments_in_macros(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut plain, mut goes_on) = (Cow::from(text), false);
    for line in crate::tokens::lines(text, 0..text.len()) {
        let own = &text[line.clone()];
        goes_on = own.trim_ascii_end().ends_with(b"\\")
            && (goes_on || own.trim_ascii_start().starts_with(b"#"));
        if let (true, Some(start), Some(end)) =
            (goes_on, memmem::find(own, b"/*"), memmem::rfind(own, b"*/"))
        {
            plain.to_mut()[line.start + start..line.start + (end + 2).max(start)].fill(b' ');
        }
    }
    plain
}

/// The number of syntax errors in the files that have a grammar, or nothing if there are more than `most`.
pub fn errors(input: &Input, most: usize) -> Option<usize> {
    let mut count = 0;
    for (name, text) in input.files().filter(|(_, text)| !text.is_empty()) {
        if let Some(language) = languages::of(name) {
            let tree = with_grammar(language, |grammar| grammar.parse(text, most == 0))?;
            let nodes = descendants(tree.root_node(), |node| node.has_error());
            let own = nodes
                .filter(|node| node.is_error() || node.is_missing())
                .count();
            count += own.max(usize::from(tree.root_node().has_error()));
        }
    }
    (count <= most).then_some(count)
}
