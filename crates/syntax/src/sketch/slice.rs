//! From a test with many checks to sketches with one each.

use std::ops::Range;

use faultloc_core::Failure;

use super::literals::{self, Literal};
use super::{Dialect, HOLE, Sketch, quote};
use crate::outline::Definition;
use crate::{Node, Outline, Source, children};

/// How many of a test's checks get sketches.
const CHECKS: usize = 6;

/// Those of the check that failed come first, and then those of the checks nearest to it.
pub fn slices(
    source: &Source,
    outline: &Outline,
    test: &Definition,
    failure: Option<&Failure>,
) -> Vec<Sketch> {
    let Some(dialect) = source.language.dialect() else {
        return Vec::new();
    };
    let Some(opening) =
        dialect.opening(source, test, failure.map_or(&[], |failure| &failure.inputs))
    else {
        return Vec::new();
    };
    let (body, line) = (test.signature.body, |node: Node| {
        node.start_position().row as u32 + 1
    });
    let is_inner = |node: Node| {
        let inner = outline
            .functions
            .iter()
            .filter(|other| body.byte_range().contains(&other.node.start_byte()));
        inner
            .into_iter()
            .any(|other| other.node.byte_range().contains(&node.start_byte()))
    };
    let steps = outline
        .steps
        .iter()
        .filter(|step| body.byte_range().contains(&step.node.start_byte()) && !is_inner(step.node));
    let steps = Vec::from_iter(steps);
    let lines = line(body)..=body.end_position().row as u32 + 1;
    let frames = failure.iter().flat_map(|failure| &failure.frames);
    let failed_at = frames
        .filter(|frame| frame.function.ends_with(&test.signature.name))
        .map(|frame| frame.line)
        .find(|line| lines.contains(line));
    let failed = failed_at
        .and_then(|at| steps.iter().rfind(|step| line(step.node) <= at))
        .or(steps.last());
    let is_check = |step: &&&crate::outline::Step| {
        step.check || failed.is_some_and(|failed| failed.node == step.node)
    };
    let checks = Vec::from_iter(
        steps
            .iter()
            .filter(is_check)
            .map(|step| dialect.subject(source, step.node)),
    );
    let mut chosen = Vec::from_iter(0..checks.len());
    chosen.sort_by_key(|&at| {
        failed.map(|failed| checks[at].0.start_byte().abs_diff(failed.node.start_byte()))
    });
    let needed = failed.filter(|step| !step.check).map(|step| step.node);
    let slicer = Slicer {
        source,
        dialect,
        body,
        checks: &checks,
        needed,
    };
    let bodies = chosen
        .into_iter()
        .take(CHECKS)
        .flat_map(|at| [false, true].map(|keeps| slicer.slice(at, keeps)));
    let sketch = |body: String| Sketch {
        head: opening.head.clone(),
        body: opening.body.clone() + &body,
    };
    let mut sketches: Vec<Sketch> = bodies
        .flatten()
        .map(sketch)
        .map(|statement| statement.with_hole(source, failure))
        .collect();
    sketches.dedup();
    sketches
}

struct Slicer<'a, 't> {
    source: &'a Source<'t>,
    dialect: &'a dyn Dialect,
    body: Node<'t>,
    checks: &'a [(Node<'t>, Option<String>)],
    /// The step that failed, if it is no check of the test's own. The later checks depend on it.
    needed: Option<Node<'t>>,
}

impl Slicer<'_, '_> {
    /// The test as far as one check. The earlier checks go, or with `keeps_effects` leave what they evaluate.
    fn slice(&self, at: usize, keeps_effects: bool) -> Option<String> {
        let (check, subject) = &self.checks[at];
        let statements = children(self.body);
        let last = statements
            .iter()
            .find(|statement| statement.end_byte() >= check.end_byte())?;
        let range = statements[0].start_byte()..last.end_byte();
        let is_nested = |node: Node| {
            statements
                .iter()
                .all(|statement| statement.start_byte() != node.start_byte())
        };
        let (mut edits, mut before, mut after): (Vec<(Range<usize>, String)>, _, _) =
            (Vec::new(), String::new(), String::new());
        let goes = |node: &Node| {
            node != check && Some(*node) != self.needed && node.end_byte() <= range.end
        };
        for (node, other) in self.checks.iter().filter(|(node, _)| goes(node)) {
            let stays = keeps_effects || is_nested(*node);
            let left = other
                .as_deref()
                .filter(|_| stays)
                .map(|other| self.dialect.evaluate(other));
            edits.extend(
                (left.is_some() || !is_nested(*node))
                    .then(|| (node.byte_range(), left.unwrap_or_default())),
            );
        }
        if let Some(subject) = subject {
            let [start, add] = self.dialect.collect(subject);
            if is_nested(*check) {
                (before, after) = (start + "\n", format!("\n{}", self.dialect.observe("seen")));
            }
            edits.push((
                check.byte_range(),
                if is_nested(*check) {
                    add
                } else {
                    self.dialect.observe(subject)
                },
            ));
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied) = (
            " ".repeat(statements[0].start_position().column),
            range.start,
        );
        for (own, with) in edits {
            if own.start >= copied {
                text.extend([&self.source.text[copied..own.start], &with]);
                copied = own.end;
            }
        }
        text += &self.source.text[copied..range.end];
        Some(
            before
                + &dedented(
                    self.source,
                    self.dialect,
                    &text,
                    statements[0].start_position().column,
                )
                + &after,
        )
    }
}

/// Strings are put on one line first, as their own indentation is part of them.
fn dedented(source: &Source, dialect: &dyn Dialect, text: &str, columns: usize) -> String {
    let [before, after] = dialect.frame();
    let mut whole = format!("{before}{text}{after}");
    let spanning: Vec<(Range<usize>, String)> = {
        let parsed = Source::parse(source.language, &whole);
        let flat = |(node, literal): (Node, Literal)| match literal {
            Literal::Text(prefix, text) if parsed.text_of(node).contains('\n') => {
                Some((node.byte_range(), literals::write(prefix, &text)))
            }
            _ => None,
        };
        literals::within(&parsed, parsed.root())
            .into_iter()
            .filter_map(flat)
            .collect()
    };
    spanning
        .into_iter()
        .rev()
        .for_each(|(range, flat)| whole.replace_range(range, &flat));
    let lines = whole[before.len()..whole.len() - after.len()]
        .lines()
        .filter(|line| !line.trim().is_empty());
    let margin =
        |line: &str| (line.len() - line.trim_start_matches([' ', '\t']).len()).min(columns);
    Vec::from_iter(lines.map(|line| &line[margin(line)..])).join("\n")
}

impl Sketch {
    /// Where a helper does the comparing, the hole is the string that the failure shows to be the expected one.
    pub fn with_hole(mut self, source: &Source, failure: Option<&Failure>) -> Self {
        let (Some(dialect), Some((left, right))) = (
            source.language.dialect(),
            failure.and_then(|failure| failure.compared.as_ref()),
        ) else {
            return self;
        };
        let [before, after] = dialect.frame();
        let whole = format!("{before}{}{after}", self.body);
        let parsed = Source::parse(source.language, &whole);
        let solid = |text: &str| {
            text.split_whitespace()
                .collect::<String>()
                .replace("/>", ">")
        };
        let is_expected = |(_, literal): &(Node, Literal)| matches!(literal, Literal::Text("", text) if !text.is_empty() && [left, right].iter().any(|side| solid(side) == solid(text)));
        if let Some((node, _)) = literals::within(&parsed, parsed.root())
            .into_iter()
            .rfind(is_expected)
            && !self.body.contains(HOLE)
        {
            self.body.replace_range(
                node.start_byte() - before.len()..node.end_byte() - before.len(),
                &quote(HOLE),
            );
        }
        self
    }
}
