//! Text put around ranges of a source. Nothing is removed, so line numbers stay if no newline is added.

use std::cmp::Reverse;
use std::ops::Range;

/// Which end of a range a text goes at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

/// One end of one of several ranges.
#[derive(Clone, Copy)]
pub struct Insertion {
    pub at: usize,
    /// The range's position among them.
    pub owner: usize,
    pub side: Side,
}

/// The ends of some ranges, in the order in which texts must be put there so that they nest.
/// Of equal ranges, the first is outermost.
pub fn insertions(ranges: &[Range<usize>]) -> Vec<Insertion> {
    let mut outermost_first: Vec<usize> = (0..ranges.len()).collect();
    outermost_first.sort_by_key(|&owner| (ranges[owner].start, Reverse(ranges[owner].end)));
    let mut insertions = Vec::with_capacity(2 * ranges.len());
    // The last sort is stable, so at one place the ends come first, innermost first, and then the starts.
    for &owner in outermost_first.iter().rev() {
        if !ranges[owner].is_empty() {
            insertions.push(Insertion {
                at: ranges[owner].end,
                owner,
                side: Side::After,
            });
        }
    }
    for &owner in &outermost_first {
        let at = ranges[owner].start;
        insertions.push(Insertion {
            at,
            owner,
            side: Side::Before,
        });
        if ranges[owner].is_empty() {
            insertions.push(Insertion {
                at,
                owner,
                side: Side::After,
            });
        }
    }
    insertions.sort_by_key(|insertion| insertion.at);
    insertions
}

/// Ranges must nest or be disjoint, as nodes do. Of equal ranges, the one wrapped first is outermost.
#[derive(Default)]
pub struct Splices {
    ranges: Vec<Range<usize>>,
    before: Vec<String>,
    after: Vec<String>,
}

impl Splices {
    pub fn wrap(
        &mut self,
        range: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) {
        self.ranges.push(range);
        self.before.push(before.into());
        self.after.push(after.into());
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn apply(self, source: &str) -> String {
        let mut text = String::with_capacity(source.len());
        let mut copied = 0;
        for insertion in insertions(&self.ranges) {
            let added = match insertion.side {
                Side::Before => &self.before[insertion.owner],
                Side::After => &self.after[insertion.owner],
            };
            if !added.is_empty() {
                text.extend([&source[copied..insertion.at], added]);
                copied = insertion.at;
            }
        }
        text + &source[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_nest_whatever_order_they_come_in() {
        let mut splices = Splices::default();
        splices.wrap(2..3, "<", ">");
        splices.wrap(0..1, "(", ")");
        splices.wrap(0..3, "[", "]");
        splices.wrap(0..3, "{", "}");
        assert_eq!(splices.apply("a+b;"), "[{(a)+<b>}];");
    }
}
