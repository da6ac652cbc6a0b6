//! Which parts of the input ran under the test.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Input;
use crate::layout::trimmed;
use crate::tokens::lines;

/// For each line that has code, where it starts and whether it ran.
pub struct Coverage(BTreeMap<usize, bool>);

impl Coverage {
    /// `ran` is asked about a file's name and a line's number. It says nothing of a line without code.
    pub fn new(input: &Input, ran: impl Fn(&str, u32) -> Option<bool>) -> Self {
        let mut starts = BTreeMap::new();
        for (name, span) in input.spans() {
            for (number, line) in (1..).zip(lines(input.text(), span)) {
                starts
                    .extend(ran(name, number).map(|ran| (trimmed(input.text(), line).start, ran)));
            }
        }
        Self(starts)
    }

    pub fn is_empty(&self) -> bool {
        !self.0.values().any(|ran| *ran)
    }

    /// Whether any line that starts in a range ran. Nothing, if none of them has code.
    pub(super) fn ran(&self, range: Range<usize>) -> Option<bool> {
        self.0.range(range).map(|(_, ran)| *ran).max()
    }
}
