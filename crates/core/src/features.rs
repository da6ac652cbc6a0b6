//! The table that rankers read: named features of each statement that a failing test executes, and the reasons for
//! them in words. Each kind of evidence has a module that fills its own columns.

mod code;
mod conditions;
mod failure;
mod history;
pub mod mutants;
mod order;
pub(crate) mod origin;
mod spectrum;
mod values;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::evidence::Kind;
use crate::text::Lines;
use crate::{Counts, ElementId, ElementKind, Run, TestIndex};

pub use spectrum::reason as coverage_reason;

macro_rules! features {
    ($($variant:ident $name:literal $kind:expr, $meaning:literal;)*) => {
        /// Each is 0 where its evidence is absent, and lies between 0 and 1 unless its meaning says otherwise.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($variant),* }

        /// A row's columns, in order.
        pub const NAMES: &[&str] = &[$($name),*];
        /// The kind of evidence that each needs, beyond coverage.
        pub const KINDS: &[Option<Kind>] = &[$($kind),*];
        pub const MEANINGS: &[&str] = &[$($meaning),*];
    };
}

features! {
    Spectrum "spectrum" None, "Ochiai's score over the run's highest";
    Standing "standing" None, "How few statements have as high an Ochiai score, on a log scale";
    Reach "reach" None, "The share of the failing tests that execute it";
    Frame "frame" Some(Kind::Failure), "1 for the innermost frame in the project's code, 1/2 for the next, and so on";
    Name "name" Some(Kind::Failure), "The failing test's name matches its function's";
    Home "home" Some(Kind::Failure), "The failing test's file or class is named after its own";
    Assertion "assertion" Some(Kind::Failure), "It shares rare words with the failing check and the test's name";
    Message "message" Some(Kind::Failure), "It shares rare words with the failure's message";
    Size "size" Some(Kind::Code), "How much it computes, on a log scale";
    Inert "inert" Some(Kind::Code), "It is a head, a declaration or a jump, or stands outside any function";
    Decides "decides" Some(Kind::Code), "It is the head of a branch or a loop";
    Parameters "parameters" Some(Kind::Code), "Its function's parameters, on a log scale";
    Locals "locals" Some(Kind::Code), "Its function's local variables, on a log scale";
    Length "length" Some(Kind::Code), "Its function's lines, on a log scale";
    Recency "recency" Some(Kind::Order), "How few other statements ran between it and the failure";
    LastCheck "last_check" Some(Kind::Order), "It ran for the check that failed";
    CheckSpectrum "check_spectrum" Some(Kind::Order), "`spectrum`, with each passed check of a failing test as a passing run";
    Origin "origin" Some(Kind::Values), "It first produced the wrong value, or the part of it that is wrong";
    Chose "chose" Some(Kind::Values), "It is a condition that led to that statement";
    OddInput "odd_input" Some(Kind::Values), "It reads a value that breaks an invariant of the passing runs";
    OddOutput "odd_output" Some(Kind::Values), "It makes such a value";
    OddKind "odd_kind" Some(Kind::Values), "Its function's arguments or result break an invariant on type or null";
    OddSign "odd_sign" Some(Kind::Values), "They break one on sign, truth or emptiness";
    OddRange "odd_range" Some(Kind::Values), "They leave the range of the passing runs";
    OddOrder "odd_order" Some(Kind::Values), "They break one on the order or equality of arguments";
    Branch "branch" Some(Kind::Conditions), "Its best branch or predicate has a higher Ochiai score than it has itself";
    OneSided "one_sided" Some(Kind::Conditions), "It has a branch that no watched test takes";
    Flip "flip" Some(Kind::Switching), "Turning round one evaluation of its condition makes a failing test pass";
    Fix "fix" Some(Kind::Mutants), "The failing tests that its best mutant makes pass, times the passing ones that it spares";
    CleanFix "clean_fix" Some(Kind::Mutants), "The same, for a mutant that breaks no test that was tried";
    Progress "progress" Some(Kind::Mutants), "`fix`, also counting a test that gets past its failing check";
    RareFix "rare_fix" Some(Kind::Mutants), "`progress` without the passing tests, over the root of the statements that have any";
    Closer "closer" Some(Kind::Mutants), "A mutant brings the compared values closer";
    Impact "impact" Some(Kind::Mutants), "A mutant changes the failure in any way";
    Idle "idle" Some(Kind::Mutants), "Several mutants were reached, and none changed the failure";
    Exit "exit" Some(Kind::Mutants), "`progress` of leaving early, just before it or after it";
    Muse "muse" Some(Kind::Mutants), "MUSE's score, which may be negative";
    Metallaxis "metallaxis" Some(Kind::Mutants), "Metallaxis's score";
    Changed "changed" Some(Kind::History), "It is not yet committed, or has changed since the revision given";
    Isolated "isolated" Some(Kind::History), "It is among the fewest edits since a good version that cause the failure";
    Age "age" Some(Kind::History), "How lately it was changed: 1 for the newest commit, 1/2 for a month before";
    Churn "churn" Some(Kind::History), "The commits that changed its function, on a log scale";
    Report "report" Some(Kind::Report), "It and its function match the bug report";
}

type Fill = fn(&Basis, &mut Table);

/// The positions of all features.
pub fn all() -> Vec<usize> {
    (0..NAMES.len()).collect()
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reason {
    /// Stable and in kebab case, for programs.
    pub kind: &'static str,
    pub text: String,
    /// For a hint: the lines as they are, each behind `-`, and as they would be, behind `+`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// A run's passing tests, counted once for all the groups of its failing ones.
pub struct Basis<'a> {
    pub run: &'a Run,
    pub passing: u32,
    pub ep: Vec<u32>,
    lines: Lines<'a>,
    rarity: OnceCell<failure::Rarity>,
}

impl<'a> Basis<'a> {
    pub fn new(run: &'a Run) -> Self {
        let passing = run.passing();
        let (lines, rarity) = (Lines::new(&run.program), OnceCell::new());
        Self {
            run,
            passing: passing.len() as u32,
            ep: run.tally(&passing),
            lines,
            rarity,
        }
    }

    /// A function's head with no default value computes nothing, and would only lengthen its first statement's tie.
    fn is_plain_head(&self, id: ElementId, tally: &[u32]) -> bool {
        let (elements, next) = (&self.run.program.elements, id as usize + 1);
        let head = &elements[id as usize];
        head.kind == ElementKind::Head
            && elements
                .get(next)
                .is_some_and(|first| first.function == head.function && tally[next] > 0)
            && !crate::text::has_default_value(&self.lines.of(id).concat())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The failing tests that it explains.
    pub failing: Vec<TestIndex>,
    /// One for each row, ascending.
    pub elements: Vec<ElementId>,
    pub counts: Vec<Counts>,
    values: Vec<f64>,
    reasons: FxHashMap<ElementId, Vec<Reason>>,
}

impl Table {
    /// All features, for all failing tests.
    pub fn of(run: &Run) -> Self {
        Self::build(&Basis::new(run), &run.failing(), &all())
    }

    /// Only the kinds of evidence that the `wanted` features need are looked at, and give reasons.
    pub fn build(basis: &Basis, failing: &[TestIndex], wanted: &[usize]) -> Self {
        let mut table = Self {
            failing: failing.to_vec(),
            ..Self::default()
        };
        let tally = basis.run.tally(failing);
        for (id, &ef) in (0..)
            .zip(&tally)
            .filter(|&(id, &ef)| ef > 0 && !basis.is_plain_head(id, &tally))
        {
            table.elements.push(id);
            table.counts.push(Counts::new(
                ef,
                basis.ep[id as usize],
                failing.len() as u32,
                basis.passing,
            ));
        }
        if wanted.is_empty() {
            return table;
        }
        table.values = vec![0.0; table.elements.len() * NAMES.len()];
        spectrum::fill(&mut table);
        // The most telling reasons come first.
        let families: [(Kind, Fill); 10] = [
            (Kind::Mutants, mutants::fill),
            (Kind::Failure, failure::fill),
            (Kind::Values, origin::fill),
            (Kind::Values, values::fill),
            (Kind::Switching, conditions::fill_flips),
            (Kind::Conditions, conditions::fill),
            (Kind::Order, order::fill),
            (Kind::History, history::fill),
            (Kind::Report, history::fill_report),
            (Kind::Code, code::fill),
        ];
        for (kind, fill) in families {
            if basis.run.evidence.has(kind)
                && wanted.iter().any(|&feature| KINDS[feature] == Some(kind))
            {
                fill(basis, &mut table);
            }
        }
        table
    }

    /// In the order of [`NAMES`]. Empty if no feature was wanted.
    pub fn row(&self, row: usize) -> &[f64] {
        self.values
            .get(row * NAMES.len()..(row + 1) * NAMES.len())
            .unwrap_or_default()
    }

    pub fn row_of(&self, element: ElementId) -> Option<usize> {
        self.elements.binary_search(&element).ok()
    }

    /// Its coverage first, and then whatever else speaks against it.
    pub fn reasons(&self, row: usize) -> impl Iterator<Item = Reason> {
        let others = self
            .reasons
            .get(&self.elements[row])
            .into_iter()
            .flatten()
            .cloned();
        std::iter::once(Reason {
            kind: "coverage",
            text: spectrum::reason(self.counts[row]),
            diff: None,
        })
        .chain(others)
    }

    fn cell(&mut self, feature: Feature, element: ElementId) -> Option<&mut f64> {
        self.row_of(element)
            .map(|row| &mut self.values[row * NAMES.len() + feature as usize])
    }

    fn raise(&mut self, feature: Feature, element: ElementId, value: f64) {
        self.cell(feature, element)
            .into_iter()
            .for_each(|cell| *cell = cell.max(value));
    }

    fn add(&mut self, feature: Feature, element: ElementId, value: f64) {
        self.cell(feature, element)
            .into_iter()
            .for_each(|cell| *cell += value);
    }

    fn set_each(&mut self, feature: Feature, mut value: impl FnMut(ElementId, Counts) -> f64) {
        for (row, (&element, &counts)) in self.elements.iter().zip(&self.counts).enumerate() {
            self.values[row * NAMES.len() + feature as usize] = value(element, counts);
        }
    }

    /// Divides a column by its highest value, or by `floor` if that is higher.
    fn scale(&mut self, feature: Feature, floor: f64) {
        let highest = self
            .values
            .iter()
            .skip(feature as usize)
            .step_by(NAMES.len())
            .fold(floor, |a, &b| a.max(b));
        self.values
            .iter_mut()
            .skip(feature as usize)
            .step_by(NAMES.len())
            .for_each(|value| *value /= highest);
    }

    /// The first reason of each kind stands.
    fn explain(&mut self, element: ElementId, kind: &'static str, text: impl Into<String>) {
        self.give(
            element,
            Reason {
                kind,
                text: text.into(),
                diff: None,
            },
        );
    }

    fn give(&mut self, element: ElementId, reason: Reason) {
        let reasons = self.reasons.entry(element).or_default();
        if reasons.iter().all(|known| known.kind != reason.kind) {
            reasons.push(reason);
        }
    }

    fn explains(&self, test: TestIndex) -> bool {
        self.failing.binary_search(&test).is_ok()
    }
}
