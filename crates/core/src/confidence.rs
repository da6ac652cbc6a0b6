//! How far the first lines of a ranking can be trusted. `docs/figures.md` has how often each level is right.

use crate::ranking::Ranked;
use crate::set_aside::Reason;
use crate::{Run, TestIndex};

/// The probability that the first line needs for high confidence, and the leading lines together for medium.
const LIKELY: f64 = 0.5;
const LEADING_LINES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    Low,
    Medium,
    High,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }

    /// By a group's probabilities alone.
    pub(crate) fn of_scores(group: &Ranked) -> Option<Self> {
        let leading = group.lines.iter().take(LEADING_LINES);
        Some(if group.lines.first()?.score >= LIKELY {
            Self::High
        } else if leading.map(|line| line.score).sum::<f64>() >= LIKELY {
            Self::Medium
        } else {
            Self::Low
        })
    }

    /// Lost evidence counts for nothing in the scores, although it might have told against the first line.
    pub(crate) fn after_losses(self, run: &Run, group: &Ranked) -> Self {
        if has_lost_its_mutants(run, &group.table.failing) {
            return Self::Low;
        }
        let bears_on_first_line = |&test: &TestIndex| {
            let covered = &run.test(test).covered;
            // Of a test without coverage it is not known.
            covered.is_empty() || covered.contains(group.lines[0].element)
        };
        let set_aside = run.set_aside();
        let mut tests = set_aside.iter().flat_map(|entry| &entry.tests);
        match self {
            _ if !run.about.cut_short && !tests.any(bears_on_first_line) => self,
            Self::High => Self::Medium,
            Self::Medium | Self::Low => Self::Low,
        }
    }
}

/// Whether mutants were sought for these failing tests, and none was run against any.
fn has_lost_its_mutants(run: &Run, failing: &[TestIndex]) -> bool {
    let evidence = &run.evidence;
    let is_lost = |test: &TestIndex| {
        let reason = evidence.set_aside.get(test);
        reason.is_some_and(|reason| *reason != Reason::NotTraced)
    };
    let mut effects = evidence.mutants.iter().flat_map(|tried| &tried.effects);
    failing.iter().any(is_lost) && !effects.any(|(test, _)| failing.contains(test))
}
