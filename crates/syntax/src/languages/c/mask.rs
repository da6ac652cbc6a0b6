//! A file as plain code, which the grammar can read. Every byte keeps its place.
//!
//! The grammar accepts `#if` only between whole statements, and knows no macros. So we blank the
//! directives, the branches that would not parse one after another, and macros that decorate declarations.
//! A macro that stands for a statement, or for the head of a loop, gets a semicolon.

use super::is_macro_name;
use super::tokens::{Token, tokens};

/// The text with all of that blanked.
pub fn plain_code(text: &str) -> Option<String> {
    let all = tokens(text);
    let shown = without_decorating_macros(&without_conditionals(&all));
    let mut bytes = text.as_bytes().to_vec();
    for at in missing_semicolons(text, &shown) {
        bytes[at] = b';';
    }
    let mut shown = shown.iter().peekable();
    for token in &all {
        if shown.next_if(|next| next.range == token.range).is_some() {
            continue;
        }
        for byte in &mut bytes[token.range.clone()] {
            if *byte != b'\n' {
                *byte = b' ';
            }
        }
    }
    String::from_utf8(bytes).ok()
}

/// An `#if` whose `#endif` has not come yet.
struct Conditional {
    /// Where each branch starts among the tokens that are kept.
    starts: Vec<usize>,
    /// The current branch is under `#if 0`.
    is_disabled: bool,
}

/// The tokens that are not directives, with one branch alone of each `#if` that cuts through a statement.
fn without_conditionals<'a>(all: &'a [Token<'a>]) -> Vec<&'a Token<'a>> {
    let mut kept: Vec<&Token> = Vec::new();
    let mut open: Vec<Conditional> = Vec::new();
    for (position, token) in all.iter().enumerate() {
        let Some(directive) = token.directive else {
            kept.push(token);
            continue;
        };
        if matches!(directive, "if" | "ifdef" | "ifndef") {
            open.push(Conditional {
                starts: vec![kept.len()],
                is_disabled: token.argument() == "0",
            });
            continue;
        }
        let ends_branch = matches!(directive, "else" | "endif") || directive.starts_with("elif");
        let Some(conditional) = open.last_mut().filter(|_| ends_branch) else {
            continue;
        };
        let start = conditional.starts[conditional.starts.len() - 1];
        if conditional.is_disabled {
            kept.truncate(start);
        }
        conditional.is_disabled = token.argument() == "0";
        if kept.len() > start {
            conditional.starts.push(kept.len());
        }
        if directive == "endif" {
            let next = all.get(position + 1).map_or("", |next| next.text);
            let bounds = &conditional.starts;
            if bounds.len() > 2 && !can_follow_each_other(&kept, bounds, next) {
                kept.truncate(bounds[1]);
            }
            open.pop();
        }
    }
    kept
}

/// Whether the branches between `bounds`, none of them empty, parse when all of them are shown.
fn can_follow_each_other(kept: &[&Token], bounds: &[usize], next: &str) -> bool {
    let branches: Vec<&[&Token]> = bounds
        .windows(2)
        .map(|pair| &kept[pair[0]..pair[1]])
        .collect();
    if !branches.iter().all(|branch| is_balanced(branch)) || next == "else" {
        return false;
    }
    let before = kept[..bounds[0]].last();
    if before.is_some_and(|token| matches!(token.text, "=" | "return" | "(" | ",")) {
        return false;
    }
    // A branch with a block in it may hold whole functions, which are worth a small error between them.
    let is_large = |branch: &&[&Token]| branch.iter().any(|token| token.text == "{");
    let is_whole = |branch: &&[&Token]| {
        branch
            .last()
            .is_some_and(|last| last.ends_statement() || last.text == "else")
    };
    let starts_whole =
        before.is_none_or(|token| token.ends_statement() || matches!(token.text, ")" | "else"));
    branches.iter().any(is_large) || (starts_whole && branches.iter().all(is_whole))
}

fn is_balanced(branch: &[&Token]) -> bool {
    let mut depth = 0;
    for token in branch {
        match token.text {
            "{" | "(" => depth += 1,
            "}" | ")" if depth == 0 => return false,
            "}" | ")" => depth -= 1,
            _ => {}
        }
    }
    depth == 0
}

/// For each `MACRO(...)` that the next line's statement follows, a byte of that line's indentation.
fn missing_semicolons(text: &str, tokens: &[&Token]) -> Vec<usize> {
    let mut places = Vec::new();
    // For each bracket that is open, whether it follows a macro at the start of a statement.
    let mut open: Vec<bool> = Vec::new();
    let mut starts_statement = true;
    let mut follows_macro = false;
    for (position, token) in tokens.iter().enumerate() {
        let mut ends_statement = token.ends_statement();
        if token.text == "(" {
            open.push(follows_macro);
        } else if token.text == ")"
            && open.pop() == Some(true)
            && let [next, second, ..] = tokens[position + 1..]
            && text[token.range.end..next.range.start].contains('\n')
            && text[..next.range.start].ends_with([' ', '\t'])
            && is_start_of_statement(next, second)
        {
            places.push(next.range.start - 1);
            ends_statement = true;
        }
        follows_macro = starts_statement && is_macro_name(token.text);
        starts_statement = ends_statement;
    }
    places
}

/// Whether two tokens begin a statement, and not a declaration that a macro may be a part of.
fn is_start_of_statement(first: &Token, second: &Token) -> bool {
    let is_keyword = matches!(
        first.text,
        "return" | "break" | "continue" | "goto" | "case" | "default" | "do"
    );
    is_keyword
        || (first.is_word() && matches!(second.text, "(" | "=" | "." | "[" | "+" | "-" | "|"))
}

fn without_decorating_macros<'a>(tokens: &[&'a Token<'a>]) -> Vec<&'a Token<'a>> {
    let mut kept: Vec<&Token> = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        let is_decoration = is_macro_name(token.text)
            && match tokens[position + 1..] {
                [next, second, third, ..] => decorates(kept.last().copied(), [next, second, third]),
                _ => false,
            };
        if !is_decoration && !is_calling_convention(tokens, position) {
            kept.push(token);
        }
    }
    kept
}

/// Whether a token is the macro in `(CALLING_CONVENTION *name)(`.
fn is_calling_convention(tokens: &[&Token], position: usize) -> bool {
    match tokens[position.saturating_sub(1)..] {
        [open, word, star, name, close, parameters, ..] => {
            position > 0
                && is_macro_name(word.text)
                && name.is_word()
                && [open.text, star.text, close.text, parameters.text] == ["(", "*", ")", "("]
        }
        _ => false,
    }
}

/// Whether a macro's name between these tokens can be neither a type nor a value.
fn decorates(before: Option<&Token>, [next, second, third]: [&Token; 3]) -> bool {
    const OPENING_KEYWORDS: [&str; 22] = [
        "if",
        "for",
        "while",
        "do",
        "switch",
        "case",
        "return",
        "break",
        "continue",
        "goto",
        "namespace",
        "template",
        "class",
        "struct",
        "enum",
        "typedef",
        "using",
        "static",
        "extern",
        "public",
        "protected",
        "private",
    ];
    const QUALIFIERS: [&str; 12] = [
        "static",
        "inline",
        "extern",
        "const",
        "volatile",
        "virtual",
        "friend",
        "constexpr",
        "struct",
        "enum",
        "union",
        "operator",
    ];
    let previous = before.map_or(";", |token| token.text);
    // class EXPORT Name {
    if matches!(previous, "class" | "struct" | "union") {
        return next.is_word()
            && next.text != "final"
            && matches!(second.text, "{" | ":" | "final");
    }
    // void f() NOEXCEPT {
    if next.text == "{" {
        return matches!(previous, ")" | "const");
    }
    // BEGIN_NAMESPACE template <
    if OPENING_KEYWORDS.contains(&next.text) {
        return true;
    }
    // f(); END_NAMESPACE }
    if next.text == "}" {
        return previous == ";";
    }
    if !next.is_word() || next.text == "operator" {
        return false;
    }
    // int CALLING_CONVENTION f(
    if second.text == "(" {
        return previous == "*"
            || (before.is_some_and(Token::is_word) && !QUALIFIERS.contains(&previous));
    }
    // EXPORT int f(
    let continues_type = |token: &Token| token.is_word() || matches!(token.text, "*" | "&" | "<");
    if matches!(next.text, "const" | "volatile") {
        return second.is_word() && (continues_type(third) || second.text == "std");
    }
    (continues_type(second) || next.text == "std") && previous != "enum"
}
