//! Tells whether a failing test may have used a result that an earlier test computed.
//!
//! Finding out for certain costs another start of the tests, so that is done only where the source suggests it.

use faultloc_core::text::{Lines, identifiers};
use faultloc_core::{ElementId, ElementKind, Function, Program, Verdict};
use faultloc_harness::Record;
use roaring::RoaringBitmap;

use super::request::Locator;

/// Failures with one cause rely on the same results, so a few stand for all.
const MOST_TESTS: usize = 8;

pub fn may_have_used_a_memo(program: &Program, records: &[Record]) -> bool {
    let source = Source {
        program,
        lines: Lines::new(program),
    };
    let mut earlier = RoaringBitmap::new();
    let mut examined = 0;
    for record in records {
        if record.test.verdict == Verdict::Failed && examined < MOST_TESTS {
            examined += 1;
            let skipped = &earlier - &record.test.covered;
            if source.suggests_memo(record, &skipped) {
                return true;
            }
        }
        earlier |= &record.test.covered;
    }
    false
}

struct Source<'a> {
    program: &'a Program,
    lines: Lines<'a>,
}

impl Source<'_> {
    /// `skipped` has the statements that earlier tests ran, and this one did not.
    fn suggests_memo(&self, record: &Record, skipped: &RoaringBitmap) -> bool {
        let elements = record.test.covered.iter();
        let entered: RoaringBitmap = elements
            .filter_map(|id| self.program.element(id).function)
            .collect();
        let mut checked = RoaringBitmap::new();
        for id in skipped {
            let element = self.program.element(id);
            let Some(function_id) = element.function else {
                continue;
            };
            let function = self.program.function(function_id);
            if entered.contains(function_id) && self.fills_a_memo(id, function) {
                return true;
            }
            if checked.insert(function_id)
                && self.has_caching_decorator(function)
                && self.is_named_by(record, function)
            {
                return true;
            }
        }
        false
    }

    /// Whether a statement assigns to something that outlasts a test.
    fn fills_a_memo(&self, id: ElementId, function: &Function) -> bool {
        if self.program.element(id).kind != ElementKind::Assign {
            return false;
        }
        let line = self.lines.of(id).first().unwrap_or(&"");
        let targets = line.rsplit_once(" = ").map_or("", |(targets, _)| targets);
        let is_declared_global = |name: &str| {
            let lines = self.lines.of_file(function.file);
            let body = lines.iter().take(function.end_line as usize);
            body.skip(function.line as usize).any(|line| {
                let mut words = identifiers(line);
                matches!(words.next(), Some("global" | "nonlocal"))
                    && words.any(|word| word == name)
            })
        };
        let is_part_of_shared = |target: &str, name: &str| {
            target.contains(['[', '.']) && (name == "cls" || self.is_top_level(name, function))
        };
        suggests_caching(targets)
            || targets.split(" = ").any(|target| {
                identifiers(target)
                    .next()
                    .is_some_and(|name| is_declared_global(name) || is_part_of_shared(target, name))
            })
    }

    /// Whether a line at the top level of a function's file assigns a name, or defines a class of that name.
    fn is_top_level(&self, name: &str, function: &Function) -> bool {
        self.lines.of_file(function.file).iter().any(|line| {
            let line = line.strip_prefix("class ").unwrap_or(line);
            line.starts_with(name) && identifiers(line).next() == Some(name)
        })
    }

    fn has_caching_decorator(&self, function: &Function) -> bool {
        let lines = self.lines.of_file(function.file);
        let above = lines.iter().take(function.line as usize).rev().skip(1);
        let mut decorators = above.take_while(|line| line.trim_start().starts_with('@'));
        decorators.any(|decorator| suggests_caching(decorator))
    }

    /// Whether a function's name is in what a test has executed, or in its file.
    fn is_named_by(&self, record: &Record, function: &Function) -> bool {
        let name = identifiers(&function.name).last().unwrap_or_default();
        let names_it = |lines: &[&str]| {
            let mut lines = lines.iter().filter(|line| line.contains(name));
            lines.any(|line| identifiers(line).any(|word| word == name))
        };
        let file = self
            .program
            .file_named(&Locator::parse(&record.locator).file);
        let mut executed = record.test.covered.iter();
        file.is_some_and(|file| names_it(self.lines.of_file(file)))
            || executed.any(|id| names_it(self.lines.of(id)))
    }
}

fn suggests_caching(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains("cache") || text.contains("memo")
}
