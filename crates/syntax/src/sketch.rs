//! Tests to generate. A sketch is a test with one check, whose expected value is still to be learned.

mod literals;
mod slice;
mod vary;

use faultloc_core::Failure;
use faultloc_core::value::Value;

pub use self::literals::{Stock, quote};
pub use self::slice::slices;
pub(crate) use self::vary::items;
pub use self::vary::variants;
use crate::outline::Definition;
use crate::{Node, Source};

/// The text of the string literal that stands for the expected value. No check is taken to give it.
pub const HOLE: &str = "<expected>";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sketch {
    /// What follows the test's name in its signature.
    pub head: String,
    /// Without indentation of its own. No literal in it spans lines.
    pub body: String,
}

/// What the good version does with a sketch.
#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    /// It runs to its end as it stands.
    Completes,
    /// This belongs in its hole.
    Gives(String),
    /// An error of this kind ends it.
    Raises(String),
}

/// Where tests go in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub at: usize,
    pub indent: String,
}

/// How a language writes tests.
pub trait Dialect: Sync {
    /// The statement that a check is, and the expression that it looks at. A helper's call has none.
    fn subject<'t>(&self, source: &'t Source, check: Node<'t>) -> (Node<'t>, Option<String>);

    /// The statement that compares an expression with the hole.
    fn observe(&self, expression: &str) -> String;

    /// For a check in a loop: the statement that starts the list `seen`, and the one that adds an expression to it.
    fn collect(&self, expression: &str) -> [String; 2];

    /// The statement that only evaluates an expression.
    fn evaluate(&self, expression: &str) -> String;

    /// A test's head, and the statements that bind its parameters to `inputs`. Nothing, if it can't be varied.
    fn opening(
        &self,
        source: &Source,
        test: &Definition,
        inputs: &[(String, String)],
    ) -> Option<Sketch>;

    /// A call of a function of the file at `path`, with the arguments that were `seen` or else simple ones. It must
    /// work beside the test `host`, which is in the file at `home`.
    fn call(
        &self,
        source: &Source,
        function: &Definition,
        places: Places,
        seen: &dyn Fn(&str) -> Option<Value>,
    ) -> Option<Sketch>;

    /// For a test that has no function of its own: where those like it can go, and their opening.
    fn slot_without_function(&self, _source: &Source, _id: &str) -> Option<(Slot, Sketch)> {
        None
    }

    /// Arguments that the compiler takes for any other. They make code leave a run of statements halfway.
    fn misfits(&self) -> &'static [&'static str] {
        &[]
    }

    /// What stands before and after a body to make it parse.
    fn frame(&self) -> [&'static str; 2];

    /// The kind of error that a test may expect, unless this one only shows that the test is ill-formed.
    fn error_kind(&self, failure: &Failure) -> Option<String>;

    fn render(&self, name: &str, sketch: &Sketch, expectation: &Expectation) -> String;

    /// The name and the text of a file that holds `tests`, which were made for these slots of the file at `path`.
    fn emit(&self, source: &Source, path: &str, tests: &[(&Slot, &str)]) -> (String, String);

    /// The text that brings a file of tests into another, with `mark` in their ids. Nothing, if it stands alone.
    fn adopt(&self, mark: &str, tests: &str) -> Option<String>;
}

#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub path: &'a str,
    pub home: &'a str,
    pub host: &'a str,
    /// That of the host's own sketches.
    pub head: &'a str,
}

impl Slot {
    /// After a function, as its sibling.
    pub fn after(source: &Source, function: Node) -> Self {
        let start = source.text[..function.start_byte()]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let line = &source.text[start..];
        Self {
            at: function.end_byte(),
            indent: line[..line.len() - line.trim_start().len()].to_owned(),
        }
    }
}

/// A text with tests in their slots, and the lines of each test in it.
pub fn insert(text: &str, tests: &[(&Slot, &str)]) -> (String, Vec<std::ops::RangeInclusive<u32>>) {
    let mut order: Vec<usize> = (0..tests.len()).collect();
    order.sort_by_key(|&test| tests[test].0.at);
    let (mut result, mut places, mut copied, mut line) =
        (String::new(), vec![0..=0; tests.len()], 0, 1);
    for test in order {
        let (slot, code) = tests[test];
        let added = format!("\n\n{}", indented(code, &slot.indent));
        line += text[copied..slot.at].matches('\n').count() as u32;
        places[test] = line + 2..=line + added.matches('\n').count() as u32;
        line = *places[test].end();
        result.extend([&text[copied..slot.at], &added]);
        copied = slot.at;
    }
    (result + &text[copied..], places)
}

pub fn indented(code: &str, indent: &str) -> String {
    Vec::from_iter(code.lines().map(|line| {
        if line.is_empty() {
            String::new()
        } else {
            format!("{indent}{line}")
        }
    }))
    .join("\n")
}

/// Of the things that a check compares, the one that the code under test made.
pub(crate) fn most_computed<'a>(
    operands: impl DoubleEndedIterator<Item = &'a str>,
) -> Option<&'a str> {
    let worth = |text: &&str| {
        let is_wanted = ["expect", "want", "approx"]
            .iter()
            .any(|word| text.to_lowercase().contains(word));
        let is_made = [
            "Some(", "Ok(", "Err(", "vec!", "None", "True", "False", "true", "false",
        ];
        let is_literal = !text
            .trim_start_matches(['&', '*'])
            .starts_with(char::is_alphabetic)
            || is_made.iter().any(|prefix| text.starts_with(prefix));
        (!is_wanted && !is_literal, text.contains('('))
    };
    operands.rev().max_by_key(worth)
}
