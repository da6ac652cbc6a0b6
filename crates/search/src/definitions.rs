//! Tells from one line whether it defines a name, in any language.
//!
//! Parsing a whole tree takes seconds. This guess decides only which files are worth parsing.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Function,
    Type,
    Constant,
}

/// The name that a line defines. `line` has no indentation, and `is_outermost` says that it had none.
pub fn defined_on(line: &str, is_outermost: bool, bare_functions: bool) -> Option<(&str, Kind)> {
    let mut rest = line;
    loop {
        let (word, after) = leading_name(rest);
        let kind = match word {
            "def" | "fn" | "func" | "function" | "fun" | "sub" | "macro_rules" => Kind::Function,
            "class" | "struct" | "enum" | "trait" | "interface" | "type" | "impl" | "record"
            | "object" => Kind::Type,
            "pub" | "async" | "export" | "default" | "public" | "private" | "protected"
            | "static" | "final" | "abstract" | "unsafe" | "const" | "let" | "var" | "override"
            | "data" | "sealed" | "cdef" | "typedef"
                if after.starts_with([' ', '(']) =>
            {
                rest = past_group(after, '(', ')');
                continue;
            }
            // Java has a method's type parameters after its modifiers.
            "" if rest.len() < line.len() && rest.starts_with('<') && bare_functions => {
                return bare_function(rest, true);
            }
            "" => return None,
            _ if is_outermost
                && (after.starts_with(" = ")
                    || after.starts_with(": ") && after.contains(" = ")) =>
            {
                return Some((
                    word,
                    if is_function_value(after) {
                        Kind::Function
                    } else {
                        Kind::Constant
                    },
                ));
            }
            _ => {
                return bare_functions
                    .then(|| bare_function(rest, rest.len() < line.len()))
                    .flatten();
            }
        };
        return named_after(word, after, kind)
            .or_else(|| bare_functions.then(|| bare_function(rest, false)).flatten());
    }
}

fn named_after<'a>(keyword: &str, rest: &'a str, kind: Kind) -> Option<(&'a str, Kind)> {
    let rest = match keyword {
        "impl" => rest
            .split_once(" for ")
            .map_or_else(|| past_group(rest, '<', '>'), |(_, rest)| rest),
        "func" => past_group(rest.strip_prefix(' ')?, '(', ')'),
        _ => rest.trim_start_matches(['!', '*']).strip_prefix(' ')?,
    };
    let (name, after) = leading_name(rest);
    // A sentence in a docstring may start with "class" or "function" too.
    let goes_on = ["struct", "interface", "extends", "implements", "func"]
        .contains(&leading_name(after.trim_start()).0);
    let ends = after
        .trim_start()
        .chars()
        .next()
        .is_none_or(|next| "(<[{:=;".contains(next));
    (!name.is_empty() && (ends || goes_on)).then_some((name, kind))
}

/// `int add(int a) {`, `add(a) {` or `add = (a) => {`.
fn bare_function(line: &str, has_modifier: bool) -> Option<(&str, Kind)> {
    let line = line.trim_end();
    let (head, arguments) = line.split_once('(')?;
    let (head, is_value) = match head.split_once(" = ").or_else(|| head.split_once(": ")) {
        Some((target, _)) => (target, is_function_value(&line[target.len()..])),
        None => (head.trim_end(), false),
    };
    let (before, name) = head.split_at(head.trim_end_matches(is_name_part).len());
    let is_control = |word| {
        [
            "if", "for", "while", "switch", "catch", "return", "new", "else", "throw", "await",
            "function", "case", "try",
        ]
        .contains(&word)
    };
    let is_head = line[head.len()..].trim_start().starts_with('(')
        && !before.contains(['.', '"', '\'', '=', '-', '+'])
        && !line.ends_with(';')
        && !arguments.contains(['"', '\'', '('])
        && (has_modifier || !before.is_empty() || line.ends_with('{') && arguments.contains(')'));
    let is_named = !name.is_empty() && !is_control(name) && !is_control(leading_name(before).0);
    (is_named && (is_value || is_head)).then_some((name, Kind::Function))
}

fn is_function_value(assignment: &str) -> bool {
    let value = assignment
        .trim_start_matches([' ', '=', ':'])
        .trim_start_matches("async ");
    value.starts_with("function") || value.starts_with('(') && value.contains("=>")
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn leading_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len()))
}

/// What follows a bracketed group at the start of a text, or the text if it has none.
fn past_group(text: &str, open: char, close: char) -> &str {
    text.strip_prefix(open)
        .and_then(|inside| inside.split_once(close))
        .map_or(text, |(_, rest)| rest)
        .trim_start()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn definitions_are_found_in_every_language() {
        let functions = [
            "async def add(self):",
            "pub(crate) const fn add<T>(a: T) {",
            "func (c *Cart) add(a int) error {",
            "export default function* add() {",
            "const add = async (a) => {",
            "add: function (a) {",
            "add(a, b) {",
            "public static <T> List<T> add(T a) throws Oops {",
            "static char *Cart::add(int a,",
            "struct item *add(void)",
        ];
        for line in functions {
            assert_eq!(
                defined_on(line, false, true),
                Some(("add", Kind::Function)),
                "{line}"
            );
        }
        for line in [
            "class Cart(Base):",
            "impl<T> Show for Cart<T> {",
            "type Cart struct {",
            "public class Cart extends A {",
        ] {
            assert_eq!(
                defined_on(line, false, true),
                Some(("Cart", Kind::Type)),
                "{line}"
            );
        }
        assert_eq!(
            defined_on("LIMIT = 3", true, false),
            Some(("LIMIT", Kind::Constant))
        );
    }

    #[test]
    fn calls_and_sentences_define_nothing() {
        let lines = [
            "add(a);",
            "if (a) {",
            "else if (a) {",
            "return add(a)",
            "x = add(a)",
            "cart.add(a) {",
            "class that is used",
        ];
        for line in lines {
            assert_eq!(defined_on(line, false, true), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_name_is_a_word_of_its_line(line in "(def |impl|pub|func | for | = |: |function|[aé(){<>*!;]| ){0,12}", outermost: bool) {
            if let Some((name, _)) = defined_on(&line, outermost, true) {
                prop_assert!(crate::terms::words(&line).any(|(_, word)| word == name));
            }
        }
    }
}
