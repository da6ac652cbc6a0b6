//! What was observed beyond coverage. It is kept as observed, so that features can be worked out again for any group
//! of failing tests, and by later rankers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::mutant::Mutant;
use crate::set_aside::Reason;
use crate::shard::Planned;
use crate::site::{Condition, Observed};
use crate::text::count;
use crate::value::Value;
use crate::{ElementId, FunctionId, TestIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The failure's frames and words, and the test's name.
    Failure,
    /// What the statement and its function look like.
    Code,
    Order,
    Values,
    Conditions,
    Switching,
    Mutants,
    History,
    Report,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Failure,
        Self::Code,
        Self::Order,
        Self::Values,
        Self::Conditions,
        Self::Switching,
        Self::Mutants,
        Self::History,
        Self::Report,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::Code => "code",
            Self::Order => "order",
            Self::Values => "values",
            Self::Conditions => "conditions",
            Self::Switching => "switching",
            Self::Mutants => "mutants",
            Self::History => "history",
            Self::Report => "report",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The kinds that were sought, also where nothing came of it.
    pub collected: BTreeSet<Kind>,
    /// The passing tests whose conditions and values were watched.
    pub watched: Vec<TestIndex>,
    pub executions: Vec<Execution>,
    pub conditions: Vec<Outcomes>,
    pub profiles: Vec<Profile>,
    pub flips: Vec<Flip>,
    pub mutants: Vec<Tried>,
    /// The tests whose evidence was sought and lost.
    pub set_aside: BTreeMap<TestIndex, Reason>,
    pub history: History,
    pub report: Vec<Mention>,
    pub generated: Option<Generated>,
    /// Present until all its mutants have been tried.
    pub plan: Option<Planned>,
}

/// The selected tests are the last of the run's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generated {
    pub candidates: usize,
    pub selected: usize,
}

impl Evidence {
    /// Any run has the failure and the code, as far as it has them at all.
    pub fn has(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Failure | Kind::Code) || self.collected.contains(&kind)
    }
}

/// One failing test, followed statement by statement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub test: TestIndex,
    /// Each statement once, by when it last ran: the latest first.
    pub order: Vec<ElementId>,
    /// How many at the start of `order` ran for the check that failed.
    pub failing_check: usize,
    /// How many checks passed before it.
    pub checks: u32,
    /// For the statements that ran for any of those, for how many.
    pub in_checks: Vec<(ElementId, u32)>,
    /// The last decisions and values before the failure, in order.
    pub moments: Vec<Moment>,
    /// What the moments showed, where they were not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origins: Option<Origins>,
}

/// Where the wrong one of a failure's two compared values came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    pub wrong: String,
    pub expected: String,
    pub sources: Vec<Origin>,
}

/// The statement that first produced the wrong value, or a piece of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub element: ElementId,
    /// The value that held it, if that is not the wrong value itself.
    pub whole: Option<String>,
    /// The last decisions of the same function, the nearer first.
    pub decisions: Vec<ElementId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Decided(ElementId),
    /// The position of its profile, and the value.
    Saw(usize, Value),
}

/// The tests in which a condition came out false, and those in which it came out true.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcomes {
    pub condition: Condition,
    pub tests: [Vec<TestIndex>; 2],
}

/// The values of one site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub observed: Observed,
    /// In each failing test, during the check that failed.
    pub failing: Vec<(TestIndex, Facts)>,
    /// In passing tests and passed checks together.
    pub passing: Facts,
    pub passing_runs: u32,
    /// The ends of its ranges are not public, so each has been replaced by its rank among them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_ranks: bool,
}

/// What was true of a value at least once. A likely invariant is the absence of a fact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub seen: BTreeSet<Fact>,
    pub range: Option<(f64, f64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    /// Its type, which also tells null.
    Kind(String),
    Negative,
    Zero,
    Positive,
    /// `True`, `False`, or a number that is not finite.
    Is(String),
    Empty,
    Filled,
    /// Beside the earlier argument of this name.
    Below(String),
    Equals(String),
    Above(String),
}

/// One evaluation of a condition was turned round in a failing test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flip {
    pub condition: Condition,
    pub test: TestIndex,
    /// What it had come out as.
    pub outcome: bool,
    pub effect: Effect,
}

/// A mutant, and its effect on each test that reached it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub mutant: Mutant,
    pub effects: Vec<(TestIndex, Effect)>,
    /// It was run on every test that executes its statement.
    pub checked_on_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Same,
    /// A failing test fails in another way.
    Changed,
    /// It still fails, but the values that it compares are more alike.
    Closer,
    /// It gets past the check that failed, and fails later.
    Further,
    Fixed,
    /// A passing test fails.
    Broken,
}

impl Tried {
    pub fn count(&self, effect: Effect) -> usize {
        self.effects
            .iter()
            .filter(|(_, own)| *own == effect)
            .count()
    }

    /// Sorts those that help most, and then those that break least, first.
    pub fn helpfulness(&self) -> impl Ord + use<> {
        (
            std::cmp::Reverse(self.count(Effect::Fixed) + self.count(Effect::Further)),
            self.count(Effect::Broken),
        )
    }

    pub fn summary(&self) -> String {
        let effects = [
            (Effect::Fixed, "now passing"),
            (Effect::Further, "failing later"),
            (Effect::Closer, "closer to passing"),
            (Effect::Changed, "failing in another way"),
            (Effect::Broken, "broken"),
            (Effect::Same, "unchanged"),
        ];
        let told = effects
            .iter()
            .map(|(effect, words)| (self.count(*effect), words))
            .filter(|(tests, _)| *tests > 0);
        let told = Vec::from_iter(told.map(|(tests, words)| format!("{tests} {words}")));
        format!(
            "Of {} tried: {}",
            count(self.effects.len(), "test"),
            told.join(", ")
        )
    }

    /// Whether it makes all of `failing` pass, and is known to break no other test.
    pub fn is_hint(&self, failing: &[TestIndex]) -> bool {
        self.checked_on_all
            && self.count(Effect::Broken) == 0
            && failing
                .iter()
                .all(|&test| self.effects.contains(&(test, Effect::Fixed)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The statements that are not yet committed.
    pub uncommitted: Vec<ElementId>,
    /// The revision that the user named, and the statements that have changed since.
    pub since: Option<(String, Vec<ElementId>)>,
    /// The statements of the fewest edits since a good version whose reversal makes the failing tests pass.
    pub isolated: Vec<ElementId>,
    pub ages: Vec<Age>,
    /// How many commits have changed each function.
    pub churn: Vec<(FunctionId, u32)>,
}

/// The commit that last changed a statement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Age {
    pub element: ElementId,
    /// Before the newest commit.
    pub days: f64,
    pub commit: String,
    pub subject: String,
}

/// How well a statement and its function match a bug report, from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    pub element: ElementId,
    pub score: f64,
    pub words: Vec<String>,
}
