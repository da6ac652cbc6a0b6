//! What the preprocessor may do around a statement, whichever way its conditions come out.
//!
//! The syntax tree shows one reading of a file. A rewriter needs to know what holds in all of them.

use std::ops::Range;

use super::tokens::{Token, tokens};

/// What may stand just before a token. Where that depends on `#if`, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Predecessor {
    /// The end of a statement, a brace or a label.
    Boundary,
    /// Something that may take the next statement as its body: `else`, a loop's head, a macro.
    Open,
    /// A pragma that applies to the next statement, such as OpenMP's.
    Pragma,
}

#[derive(Default)]
pub struct Preprocessing {
    /// For each token, where it starts and what may precede it.
    predecessors: Vec<(usize, Predecessor)>,
    /// Where each directive starts.
    directives: Vec<usize>,
    /// Each branch of each `#if`, in the order of their starts.
    branches: Vec<Range<usize>>,
    /// The directives that make a compiler report other files and lines.
    pub line_directives: Vec<Range<usize>>,
}

/// An `#if` whose `#endif` has not come yet.
struct Conditional {
    /// What preceded the `#if`, and so precedes each branch.
    at_start: Predecessor,
    /// What the finished branches end with.
    at_end: Predecessor,
    has_else: bool,
    /// Where its current branch starts.
    branch_start: usize,
}

impl Preprocessing {
    pub fn of(text: &str) -> Self {
        let mut found = Self::default();
        let mut open: Vec<Conditional> = Vec::new();
        let mut last = Predecessor::Boundary;
        for token in tokens(text) {
            let Some(directive) = token.directive else {
                found.predecessors.push((token.range.start, last));
                last = if token.ends_statement() {
                    Predecessor::Boundary
                } else {
                    Predecessor::Open
                };
                continue;
            };
            found.directives.push(token.range.start);
            match directive {
                "if" | "ifdef" | "ifndef" => open.push(Conditional {
                    at_start: last,
                    at_end: Predecessor::Boundary,
                    has_else: false,
                    branch_start: token.range.start,
                }),
                "else" | "elif" | "elifdef" | "elifndef" => {
                    if let Some(conditional) = open.last_mut() {
                        conditional.at_end = conditional.at_end.max(last);
                        found
                            .branches
                            .push(conditional.branch_start..token.range.start);
                        conditional.branch_start = token.range.start;
                        conditional.has_else |= directive == "else";
                        last = conditional.at_start;
                    }
                }
                "endif" => {
                    if let Some(conditional) = open.pop() {
                        found
                            .branches
                            .push(conditional.branch_start..token.range.start);
                        last = last.max(conditional.at_end);
                        if !conditional.has_else {
                            last = last.max(conditional.at_start);
                        }
                    }
                }
                "pragma" if applies_to_next_statement(&token) => last = Predecessor::Pragma,
                _ if directive == "line" || directive.parse::<u32>().is_ok() => {
                    found.line_directives.push(token.range);
                }
                _ => {}
            }
        }
        found.branches.sort_by_key(|branch| branch.start);
        found
    }

    /// What may precede the token that starts at a byte.
    pub fn predecessor(&self, start: usize) -> Predecessor {
        match self
            .predecessors
            .binary_search_by_key(&start, |(own, _)| *own)
        {
            Ok(position) => self.predecessors[position].1,
            Err(_) => Predecessor::Open,
        }
    }

    /// Whether the byte at `other` is compiled whenever the one at `at` is.
    pub fn is_compiled_with(&self, other: usize, at: usize) -> bool {
        let begun = &self.branches[..self
            .branches
            .partition_point(|branch| branch.start <= other)];
        let innermost = begun.iter().rfind(|branch| branch.contains(&other));
        innermost.is_none_or(|branch| branch.contains(&at))
    }

    pub fn has_directive_in(&self, range: &Range<usize>) -> bool {
        let first = self
            .directives
            .partition_point(|start| *start < range.start);
        self.directives
            .get(first)
            .is_some_and(|start| *start < range.end)
    }
}

fn applies_to_next_statement(pragma: &Token) -> bool {
    let mut words = pragma
        .argument()
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty());
    match words.next() {
        Some("omp" | "acc" | "unroll" | "nounroll" | "ivdep" | "simd") => true,
        Some("GCC" | "clang") => {
            matches!(words.next(), Some("ivdep" | "unroll" | "novector" | "loop"))
        }
        _ => false,
    }
}
