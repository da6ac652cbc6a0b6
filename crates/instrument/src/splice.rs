//! Text put around ranges of a source. Nothing is removed, so line numbers stay if no newline is added.

use std::cmp::Reverse;
use std::ops::Range;

/// Ranges must nest or be disjoint, as nodes do. Of equal ranges, the one wrapped first is outermost.
#[derive(Default)]
pub struct Splices(Vec<(Range<usize>, String, String)>);

impl Splices {
    pub fn wrap(
        &mut self,
        range: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) {
        self.0.push((range, before.into(), after.into()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(self, source: &str) -> String {
        self.apply_and_locate(source).0
    }

    /// Also says where each wrap's two texts are in the result, in the order that they were given.
    pub fn apply_and_locate(self, source: &str) -> (String, Vec<[Range<usize>; 2]>) {
        let mut order: Vec<usize> = (0..self.0.len()).collect();
        order.sort_by_key(|&wrap| (self.0[wrap].0.start, Reverse(self.0[wrap].0.end)));
        let (mut text, mut places) = (
            String::with_capacity(source.len()),
            vec![[0..0, 0..0]; order.len()],
        );
        let mut copied = 0;
        let mut put = |at: usize, added: &str| {
            text.extend([&source[copied..at], added]);
            copied = at;
            text.len() - added.len()..text.len()
        };
        let mut open: Vec<usize> = Vec::new();
        for wrap in order.into_iter().map(Some).chain([None]) {
            let start = wrap.map_or(source.len(), |wrap| self.0[wrap].0.start);
            while let Some(ended) = open.pop_if(|outer| self.0[*outer].0.end <= start) {
                places[ended][1] = put(self.0[ended].0.end, &self.0[ended].2);
            }
            let before = put(start, wrap.map_or("", |wrap| &self.0[wrap].1));
            if let Some(wrap) = wrap {
                places[wrap][0] = before;
                open.push(wrap);
            }
        }
        (text, places)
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
