//! A test, a group or a process, with all that has been credited to it so far.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use faultloc_core::runner::{Event, MAX_EVENTS};
use faultloc_core::{ElementId, Failure, Test, Verdict};
use roaring::RoaringBitmap;

use crate::protocol::{Description, Measure, Opening};
use crate::{Record, TestKind};

/// A position in the log's list of scopes.
pub type ScopeId = usize;

pub struct Scope {
    pub name: String,
    locator: String,
    pub kind: TestKind,
    /// Only a process has none.
    pub parent: Option<ScopeId>,
    /// The groups that it is credited with, besides those around it.
    pub uses: Vec<ScopeId>,
    pub is_open: bool,
    pub is_paused: bool,
    /// How many scopes directly inside it are open and not paused.
    pub open_children: usize,
    /// What the tests inside it have executed until its first error, if it has had any tests.
    inner_coverage: Option<RoaringBitmap>,
    has_failed_child: bool,
    started: Instant,
    failure: Failure,
    measured: Measured,
}

/// What the code did in one scope.
#[derive(Default)]
struct Measured {
    covered: RoaringBitmap,
    events: VecDeque<Event>,
    is_trace_cut: bool,
    reached: bool,
    steps: u64,
    progress: Option<u64>,
    is_runaway: bool,
    last_statement: Option<ElementId>,
}

impl Scope {
    pub fn of_process() -> Self {
        Self {
            name: String::new(),
            locator: String::new(),
            kind: TestKind::Group,
            parent: None,
            uses: Vec::new(),
            is_open: false,
            is_paused: false,
            open_children: 0,
            inner_coverage: None,
            has_failed_child: false,
            started: Instant::now(),
            failure: Failure::default(),
            measured: Measured::default(),
        }
    }

    pub fn new(opening: Opening, parent: ScopeId) -> Self {
        Self {
            name: opening.name,
            locator: opening.locator,
            kind: if opening.is_group {
                TestKind::Group
            } else {
                TestKind::Test
            },
            parent: Some(parent),
            is_open: true,
            ..Self::of_process()
        }
    }

    pub fn covered(&self) -> &RoaringBitmap {
        &self.measured.covered
    }

    /// The time that it has waited is not its own.
    pub fn resume(&mut self) {
        self.is_paused = false;
        self.started = Instant::now();
    }

    /// A number from `sites` on names no site, and is passed over.
    pub fn measure(&mut self, measure: &Measure, sites: u32, keeps_order: bool) {
        let measured = &mut self.measured;
        match measure {
            Measure::Hits(stretches) => {
                for stretch in stretches {
                    let stretch = stretch.start..stretch.end.min(sites);
                    measured.covered.insert_range(stretch.clone());
                    if keeps_order {
                        stretch.for_each(|site| measured.note(Event::Hit(site)));
                    }
                }
            }
            Measure::Observed(event) => measured.note(event.clone()),
            Measure::Reached => measured.reached = true,
            Measure::Steps(steps) => measured.steps = measured.steps.max(*steps),
            Measure::Progress(progress) => measured.progress = Some(*progress),
            Measure::Runaway => measured.is_runaway = true,
            Measure::Cut => measured.is_trace_cut = true,
            Measure::Uncut => measured.is_trace_cut = false,
            Measure::Last(site) => measured.last_statement = Some(*site),
        }
    }

    pub fn describe(&mut self, description: Description) {
        let failure = &mut self.failure;
        match description {
            // A first error is the cause of later ones.
            Description::Message(_) if !failure.message.is_empty() => {}
            Description::Message(text) => failure.message = text,
            Description::Frame(frame) => failure.frames.push(frame),
            Description::Compared { left, right } => failure.compared = Some((left, right)),
            Description::Assertion(source) => failure.assertion = Some(source),
            Description::Call(source) => failure.call = Some(source),
            Description::Input { name, source } => failure.inputs.push((name, source)),
        }
    }
}

impl Measured {
    fn note(&mut self, event: Event) {
        if self.events.len() >= MAX_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
    }

    /// Adds what a scope around this one did, which came before.
    fn inherit(&mut self, outer: &Self) {
        self.covered |= &outer.covered;
        self.reached |= outer.reached;
        let room = MAX_EVENTS - self.events.len();
        for event in outer.events.iter().rev().take(room) {
            self.events.push_front(event.clone());
        }
    }
}

/// The record of a scope that has ended. One with tests inside it has none unless it fails by itself.
pub fn conclude(
    scopes: &mut [Scope],
    id: ScopeId,
    verdict: Verdict,
    duration: Option<Duration>,
) -> Option<Record> {
    let around: Vec<ScopeId> =
        std::iter::successors(scopes[id].parent, |&outer| scopes[outer].parent).collect();
    let scope = &mut scopes[id];
    let verdict = if scope.measured.is_runaway {
        Verdict::TimedOut
    } else {
        verdict
    };
    let is_container = scope.kind == TestKind::Group || scope.inner_coverage.is_some();
    // A framework fails a test whose subtest fails, but a group that it fails has an error of its own.
    let only_passes_it_on = scope.kind == TestKind::Test
        && scope.has_failed_child
        && verdict == Verdict::Failed
        && scope.failure.message.is_empty();
    if is_container && (!verdict.fails() || only_passes_it_on) {
        return None;
    }

    let mut measured = Measured::default();
    if is_container {
        // Later tests may still use it, so it keeps what it has.
        measured.inherit(&scope.measured);
        // It may have judged what its tests did, as a check for leaks does.
        measured.covered |= scope.inner_coverage.clone().unwrap_or_default();
    } else {
        measured = std::mem::take(&mut scope.measured);
    }
    let failure = std::mem::take(&mut scope.failure);
    let duration = duration.unwrap_or(scope.started.elapsed());
    for outer in std::mem::take(&mut scope.uses).iter().chain(&around) {
        measured.inherit(&scopes[*outer].measured);
    }
    for &outer in &around {
        let outer = &mut scopes[outer];
        outer.has_failed_child |= verdict.fails();
        if outer.is_open {
            let inner_coverage = outer.inner_coverage.get_or_insert_default();
            if outer.failure.message.is_empty() {
                *inner_coverage |= &measured.covered;
            }
        }
    }

    // The last of those around it is its process.
    let outermost = around.iter().rev().nth(1).unwrap_or(&id);
    Some(Record {
        test: Test {
            id: scopes[id].name.as_str().into(),
            verdict,
            failure: verdict.fails().then_some(failure),
            duration,
            covered: measured.covered,
        },
        kind: if is_container {
            TestKind::Group
        } else {
            TestKind::Test
        },
        locator: scopes[id].locator.clone(),
        outermost: scopes[*outermost].name.clone(),
        reached: measured.reached,
        steps: measured.steps,
        progress: measured.progress,
        last_statement: measured.last_statement,
        events: measured.events,
        is_trace_cut: measured.is_trace_cut,
        ..Record::default()
    })
}
