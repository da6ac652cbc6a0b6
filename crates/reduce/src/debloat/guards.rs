//! Code that the test may never run, and that the wanted features still need: the handling of errors and of rare sizes.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::branches::{Branch, function_around};
use crate::moves::View;
use crate::solid;
use crate::symbols::is_function;
use crate::tokens::{is_word, tokens};
use crate::tree::{Role, Tree};

/// Parts of the names and messages that tell of an error.
const TROUBLE: [&str; 22] = [
    "err",
    "fail",
    "fatal",
    "panic",
    "abort",
    "assert",
    "invalid",
    "illegal",
    "corrupt",
    "incorrect",
    "unexpected",
    "unknown",
    "cannot",
    "can't",
    "memory",
    "overflow",
    "eof",
    "warn",
    "throw",
    "raise",
    "except",
    "die",
];
const EXITS: [&str; 5] = ["return", "goto", "break", "continue", "exit"];
/// A larger branch is a feature, whatever it says.
const LARGEST_HANDLER: usize = 1000;

/// The text that must stay as it is.
pub struct Guards(Vec<Range<usize>>);

impl Guards {
    /// Only a branch that `may_be_idle` needs protection. One that ran stays anyway, and may hold features.
    pub fn new(view: &View, branches: &[Branch], may_be_idle: &dyn Fn(&Branch) -> bool) -> Self {
        let (tree, idle) = (view.tree, || {
            branches.iter().filter(|branch| may_be_idle(branch))
        });
        let is_measured = branches.iter().any(|branch| !may_be_idle(branch));
        // Each with whether all that it calls is part of it.
        let mut open = Vec::from_iter(
            tree.ids()
                .filter(|&id| handles_by_itself(view, id))
                .map(|id| (tree[id].range(), false)),
        );
        let mut kept = Vec::from_iter(open.iter().map(|(range, _)| range.clone()));
        for (branch, test) in idle().filter_map(|branch| Some((branch, branch.test?))) {
            let is_rare = meets_a_size(view, test);
            if is_rare || handles_error(view, branch, test) {
                kept.push(branch.range.clone());
                // A guard inside a feature goes with the feature.
                let is_in_feature = is_measured
                    && branch
                        .outer
                        .is_some_and(|outer| may_be_idle(&branches[outer]));
                open.extend((!is_in_feature).then(|| (branch.range.clone(), is_rare)));
            }
        }
        let mut seen = FxHashSet::default();
        while let Some((range, is_whole)) = open.pop() {
            for function in
                called(view, range).filter(|&function| seen.insert((function, is_whole)))
            {
                for body in idle()
                    .filter(|body| body.test.is_none() && tree[body.node].parent() == function)
                {
                    let is_handler =
                        tells_of_trouble(&view.text[tree[function].start()..body.range.start]);
                    if is_whole
                        || is_handler
                        || solid(&view.text[body.range.clone()]) <= LARGEST_HANDLER
                    {
                        kept.push(body.range.clone());
                        open.push((body.range.clone(), is_whole));
                    }
                }
            }
        }
        Self(kept)
    }

    pub fn protects(&self, branch: &Branch) -> bool {
        self.0
            .iter()
            .any(|kept| kept.start <= branch.range.start && branch.range.end <= kept.end)
    }
}

/// The functions that a text names, also through macros.
pub fn called(view: &View, range: Range<usize>) -> impl Iterator<Item = usize> {
    let (tree, symbols) = (view.tree, view.symbols);
    let declared = move |range| {
        let named = symbols
            .inside(range)
            .iter()
            .flat_map(|mention| &symbols.symbols[mention.symbol].declarations);
        named.map(|&declaration| symbols.declarations[declaration].node)
    };
    let expanded = declared(range).flat_map(move |id| {
        let body = if tree[id].kind.starts_with("preproc") {
            tree[id].range()
        } else {
            0..0
        };
        declared(body).chain([id])
    });
    expanded.filter(move |&id| is_function(tree[id].kind))
}

/// A `catch`, or the statement behind a label such as `fail:`.
fn handles_by_itself(view: &View, id: usize) -> bool {
    match view.tree[id].kind {
        "catch_clause" | "except_clause" => true,
        "labeled_statement" => tells_of_trouble(view.text_of(id + 1)),
        _ => false,
    }
}

fn tells_of_trouble(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text)
        .to_lowercase()
        .replace("stderr", "");
    TROUBLE.iter().any(|word| text.contains(word))
}

/// By its own words, without those of the branches inside it, which speak for themselves.
fn handles_error(view: &View, branch: &Branch, test: usize) -> bool {
    let (tree, mut own, mut id) = (view.tree, Vec::new(), branch.node);
    while id < tree.below(branch.node).end {
        let is_nested = id != branch.node && (tree[id].role == Role::Comment || decides(tree, id));
        if !is_nested && tree.is_leaf(id) {
            own.push(view.text_of(id));
        }
        id = if is_nested {
            tree.below(id).end
        } else {
            id + 1
        };
    }
    let has = |words: &[&str]| {
        own.iter().any(|own| {
            words
                .iter()
                .any(|word| own.eq_ignore_ascii_case(word.as_bytes()))
        })
    };
    let is_wrong = tells_of_trouble(view.text_of(test))
        && tree[tree[branch.node].parent()].kind != "else_clause";
    let succeeds = own.windows(2).any(|pair| pair == [&b"return"[..], b"0"])
        && !own.iter().any(|text| text.contains(&b'%'));
    let leaves_quietly =
        has(&EXITS) && called(view, branch.range.clone()).next().is_none() && own.len() < 20;
    // What loops and then goes on is doing work, whatever its variables are called.
    let works = !has(&EXITS)
        && tree
            .below(branch.node)
            .any(|id| matches!(tree[id].kind, "for_statement" | "while_statement"));
    solid(&view.text[branch.range.clone()]) <= LARGEST_HANDLER
        && (is_wrong
            || leaves_quietly
            || (!works && own.iter().any(|text| tells_of_trouble(text)))
            || (has(&["stderr"]) && has(&EXITS) && !succeeds))
}

fn decides(tree: &Tree, id: usize) -> bool {
    tree.field(id, "condition").is_some() || tree[id].kind == "for_statement"
}

/// A feature is chosen by a flag. A test of a counter, or of one amount against another, waits for a rare size.
fn meets_a_size(view: &View, test: usize) -> bool {
    let tree = view.tree;
    let is_amount = |id: usize| {
        view.text_of(id).iter().any(u8::is_ascii_lowercase) && !tree[id].kind.contains("literal")
    };
    let compares = (test..tree.below(test).end).any(|id| {
        let parts: Vec<usize> = tree.children(id).take(4).collect();
        matches!(parts[..], [left, sign, right]
            if matches!(tree[sign].kind, "<" | ">" | "<=" | ">=") && is_amount(left) && is_amount(right))
    });
    let words = |id: usize| {
        tokens(view.text, tree[id].range(), true)
            .map(|word| &view.text[word])
            .filter(|word| is_word(word[0]))
    };
    let counts = |id: usize| {
        let steps = tree
            .children(id)
            .any(|sign| matches!(tree[sign].kind, "++" | "--" | "+=" | "-="));
        let counter = tree
            .parts(id)
            .next()
            .filter(|_| steps)
            .and_then(|target| words(target).last());
        // The command's arguments are counted off too, but they are what chooses features.
        counter
            .is_some_and(|name| !name.starts_with(b"arg") && words(test).any(|word| word == name))
    };
    let is_equation = !view.text_of(test).contains(&b'"');
    compares
        || (is_equation
            && function_around(tree, test).is_some_and(|function| tree.below(function).any(counts)))
}
