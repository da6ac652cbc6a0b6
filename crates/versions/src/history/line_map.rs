//! How the lines of a file today relate to those of its version in a commit.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use faultloc_syntax::languages;
use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

pub(super) struct LineMap(Vec<DiffOp>);

impl LineMap {
    /// Lines that differ only in their spacing are the same, unless indentation has a meaning.
    pub fn new(path: &str, committed: &str, today: &str) -> Self {
        let is_indented = languages::of(path).is_some_and(|found| found.name() == "Python");
        let essentials = |text: &str| -> Vec<String> {
            let lines = text.trim_start_matches('\u{feff}').lines();
            lines.map(|line| essential(line, is_indented)).collect()
        };
        let committed = essentials(committed);
        let today = essentials(today);
        let committed: Vec<&str> = committed.iter().map(String::as_str).collect();
        let today: Vec<&str> = today.iter().map(String::as_str).collect();
        let diff = TextDiff::configure()
            .algorithm(Algorithm::Patience)
            .timeout(Duration::from_secs(2))
            .diff_slices(&committed, &today);
        Self(diff.ops().to_vec())
    }

    /// Today's lines that are new or changed, and those on both sides of a deletion. From 1.
    pub fn changed(&self) -> Vec<RangeInclusive<u32>> {
        let mut changed = Vec::new();
        for step in self.steps() {
            let Range { start, end } = step.today;
            match step.tag {
                DiffTag::Equal => {}
                DiffTag::Delete => changed.push(start..=start + 1),
                DiffTag::Insert | DiffTag::Replace => changed.push(start + 1..=end),
            }
        }
        changed
    }

    /// Where some of today's lines were in the commit. None if they are all new.
    pub fn committed_lines(&self, lines: RangeInclusive<u32>) -> Option<RangeInclusive<u32>> {
        let mut found: Option<RangeInclusive<u32>> = None;
        for step in self.steps() {
            let first = (step.today.start + 1).max(*lines.start());
            let last = step.today.end.min(*lines.end());
            if first > last || step.committed.is_empty() {
                continue;
            }
            let in_commit = |line: u32| {
                (step.committed.start + line - step.today.start).min(step.committed.end)
            };
            let start = found.map_or(in_commit(first), |before| *before.start());
            found = Some(start..=in_commit(last));
        }
        found
    }

    /// Positions are counted from the lengths, since a deletion's or an insertion's own position in
    /// the other text is not reliable.
    fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut committed = 0..0;
        let mut today = 0..0;
        for operation in &self.0 {
            committed = committed.end..committed.end + operation.old_range().len() as u32;
            today = today.end..today.end + operation.new_range().len() as u32;
            steps.push(Step {
                tag: operation.tag(),
                committed: committed.clone(),
                today: today.clone(),
            });
        }
        steps
    }
}

/// A run of lines in both versions, counted from 0.
struct Step {
    tag: DiffTag,
    committed: Range<u32>,
    today: Range<u32>,
}

/// A line without the spacing that means nothing.
fn essential(line: &str, is_indented: bool) -> String {
    let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
    if is_indented && !words.is_empty() {
        let indentation = &line[..line.len() - line.trim_start().len()];
        return format!("{indentation}{words}");
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indentation_is_a_change_only_where_it_has_a_meaning() {
        let changed =
            |path| LineMap::new(path, "a\n  b = 1\nc\n", "a \r\n    b = 1\nc\n").changed();
        assert_eq!(changed("x.py"), [2..=2]);
        assert_eq!(changed("x.rs"), []);
    }

    #[test]
    fn a_deletion_touches_both_neighbours() {
        assert_eq!(
            LineMap::new("x.c", "a\nb\nc\n", "a\nc\n").changed(),
            [1..=2]
        );
    }

    #[test]
    fn lines_are_found_again_below_an_insertion() {
        let map = LineMap::new("x.c", "a\nb\nc\n", "new\nnew\na\nB\nc\n");
        assert_eq!(map.committed_lines(4..=5), Some(2..=3));
        assert_eq!(map.committed_lines(1..=2), None);
    }
}
