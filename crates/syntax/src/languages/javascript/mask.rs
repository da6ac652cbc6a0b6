//! Rewords the parts of TypeScript that its grammar cannot read. They only concern types, so no code is lost.

use crate::{Node, Source, descendants, flaws};

/// Words that can follow a variable called `out`.
const OPERATOR_WORDS: [&str; 5] = ["as", "extends", "in", "instanceof", "satisfies"];

/// The reworded text, in which every byte keeps its place, if the grammar reads that better.
pub fn without_unknown_syntax(source: &Source) -> Option<String> {
    if !source.root().has_error() {
        return None;
    }
    let is_token = |node: &Node| {
        node.child_count() == 0 && !node.byte_range().is_empty() && node.kind() != "comment"
    };
    let tokens: Vec<Node> = descendants(source.root(), |_| true)
        .filter(is_token)
        .collect();
    let mut text = source.text.to_owned();
    for window in tokens.windows(3) {
        let [before, word, after] = [0, 1, 2].map(|at| source.text_of(window[at]));
        if is_variance(before, word, after) || is_export_of_all_types(before, word, after) {
            text.replace_range(window[1].byte_range(), &" ".repeat(word.len()));
        } else if starts_generic_signature(source, window[0], window[1], window[2]) {
            let start = window[1].start_byte();
            text.replace_range(start - 1..start, ";");
        }
    }
    let is_better = text != source.text
        && flaws(Source::parse(source.language, &text).root()).count()
            < flaws(source.root()).count();
    is_better.then_some(text)
}

/// As in `interface Box<in out T>`.
fn is_variance(before: &str, word: &str, after: &str) -> bool {
    let is_name = after.starts_with(|first: char| first.is_alphabetic() || "_$".contains(first))
        && !OPERATOR_WORDS.contains(&after);
    matches!(word, "in" | "out") && matches!(before, "<" | "," | "const" | "in") && is_name
}

/// As in `export type * from "./shapes"`.
fn is_export_of_all_types(before: &str, word: &str, after: &str) -> bool {
    [before, word, after] == ["export", "type", "*"]
}

/// Whether `bracket` begins an indented line such as `<T>(item: T): T`, after a member that has no semicolon.
fn starts_generic_signature(source: &Source, before: Node, bracket: Node, after: Node) -> bool {
    let is_end_of_type = |last: char| last.is_alphanumeric() || "_$>)]}'\"".contains(last);
    source.text_of(bracket) == "<"
        && before.end_position().row < bracket.start_position().row
        && source.text[..bracket.start_byte()].ends_with([' ', '\t'])
        && source.text_of(before).ends_with(is_end_of_type)
        && !matches!(source.text_of(before), "=>" | "extends")
        && !source.text[bracket.end_byte()..].starts_with(' ')
        && !after
            .parent()
            .is_some_and(|outer| outer.kind().starts_with("jsx"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::languages::javascript::TYPESCRIPT;
    use crate::{Source, flaws};

    const DECLARATIONS: [&str; 9] = [
        "type H<S> = {\n  (): A<S>\n  <U>(pick: (state: S) => U): U\n}\n",
        "interface I {\n  (a: () => void): () => void\n  <\n    U,\n  >(b: U): void\n}\n",
        "interface A<in T = never> { a: T }\n",
        "export interface B<\n  // é\n  out O = unknown,\n  in out I extends A<O> = A<O>,\n> extends A<O> { b: I }\n",
        "class C<const in T, out U> { c() { return 1; } }\n",
        "type D<out T> = () => T;\n",
        "export type * from './e';\n",
        "export type * as f from './f';\n",
        "function g<out>(a: out, out: any) { return [a, out as any, out in a, a < out]; }\n",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn types_that_the_grammar_does_not_know_leave_no_flaw(
            parts in prop::collection::vec(prop::sample::select(&DECLARATIONS[..]), 1..6)
        ) {
            let text = parts.concat();
            let source = Source::parse(&TYPESCRIPT, &text);
            prop_assert_eq!(flaws(source.code()).count(), 0, "{}", text);
        }
    }
}
