//! Turns the events of watched tests into what is kept: order, outcomes of conditions, and facts about values.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use faultloc_core::evidence::{Evidence, Execution, Fact, Facts, Moment, Outcomes, Profile};
use faultloc_core::runner::Event;
use faultloc_core::site::{Role, Site, SiteId};
use faultloc_core::value::Value;
use faultloc_core::{ElementId, TestIndex};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many decisions and values of a failing test are kept, and how much text they may hold.
const MOMENTS: usize = 4000;
const MOMENTS_TEXT: usize = 400_000;
/// Of the arguments before it, how many an argument is compared with.
const COMPARED_ARGUMENTS: usize = 4;

pub struct Observer<'a> {
    sites: &'a [Site],
    evidence: &'a mut Evidence,
    /// Positions in the evidence's lists.
    conditions: FxHashMap<SiteId, usize>,
    profiles: FxHashMap<SiteId, usize>,
}

impl<'a> Observer<'a> {
    pub fn new(sites: &'a [Site], evidence: &'a mut Evidence) -> Self {
        Self {
            sites,
            evidence,
            conditions: FxHashMap::default(),
            profiles: FxHashMap::default(),
        }
    }

    pub fn passing(&mut self, test: TestIndex, events: &[Event]) {
        self.evidence.watched.push(test);
        self.note_outcomes(test, events);
        self.note_passing_values(events);
    }

    /// Returns the events of the check that failed.
    pub fn failing<'e>(&mut self, test: TestIndex, events: &'e [Event]) -> &'e [Event] {
        let mut stretches = checks(self.sites, events);
        let last = stretches.pop().unwrap_or_default();
        let mut in_checks: BTreeMap<ElementId, u32> = BTreeMap::new();
        for passed in &stretches {
            self.latest_first(passed)
                .into_iter()
                .for_each(|id| *in_checks.entry(id).or_default() += 1);
            self.note_passing_values(passed);
        }
        self.note_outcomes(test, events);
        for (profile, facts) in self.facts(last) {
            self.evidence.profiles[profile].failing.push((test, facts));
        }
        let execution = Execution {
            test,
            order: self.latest_first(events),
            failing_check: self.latest_first(last).len(),
            checks: stretches.len() as u32,
            in_checks: in_checks.into_iter().collect(),
            moments: self.moments(last),
            origins: None,
        };
        self.evidence.executions.push(execution);
        last
    }

    fn latest_first(&self, events: &[Event]) -> Vec<ElementId> {
        let mut seen = FxHashSet::default();
        let statements = events
            .iter()
            .rev()
            .filter_map(|event| statement(self.sites, event));
        statements.filter(|id| seen.insert(*id)).collect()
    }

    fn moments(&mut self, events: &[Event]) -> Vec<Moment> {
        let (mut moments, mut text) = (Vec::new(), 0);
        for event in events.iter().rev() {
            match (event, self.sites.get(site_of(event) as usize)) {
                (Event::Condition { .. }, Some(Site::Condition(condition)))
                    if condition.decides =>
                {
                    moments.push(Moment::Decided(condition.element));
                }
                (Event::Value(site, value), _) => {
                    text += value.text.as_ref().map_or(0, String::len);
                    moments.extend(
                        self.profile(*site)
                            .map(|profile| Moment::Saw(profile, value.clone())),
                    );
                }
                _ => {}
            }
            if moments.len() >= MOMENTS || text >= MOMENTS_TEXT {
                break;
            }
        }
        moments.reverse();
        moments
    }

    fn note_outcomes(&mut self, test: TestIndex, events: &[Event]) {
        for event in events {
            let (Event::Condition { site, outcome, .. }, Some(Site::Condition(condition))) =
                (event, self.sites.get(site_of(event) as usize))
            else {
                continue;
            };
            let known = &mut self.evidence.conditions;
            let position = *self.conditions.entry(*site).or_insert_with(|| {
                known.push(Outcomes {
                    condition: condition.clone(),
                    tests: Default::default(),
                });
                known.len() - 1
            });
            let tests = &mut known[position].tests[usize::from(*outcome)];
            if tests.last() != Some(&test) {
                tests.push(test);
            }
        }
    }

    fn note_passing_values(&mut self, events: &[Event]) {
        for (profile, facts) in self.facts(events) {
            let profile = &mut self.evidence.profiles[profile];
            profile.passing.seen.extend(facts.seen);
            facts
                .range
                .into_iter()
                .flat_map(|(low, high)| [low, high])
                .for_each(|number| widen(&mut profile.passing, number));
            profile.passing_runs += 1;
        }
    }

    fn profile(&mut self, site: SiteId) -> Option<usize> {
        let Site::Value(observed) = self.sites.get(site as usize)? else {
            return None;
        };
        let known = &mut self.evidence.profiles;
        Some(*self.profiles.entry(site).or_insert_with(|| {
            known.push(Profile {
                observed: observed.clone(),
                failing: Vec::new(),
                passing: Facts::default(),
                passing_runs: 0,
                has_ranks: false,
            });
            known.len() - 1
        }))
    }

    fn facts(&mut self, events: &[Event]) -> BTreeMap<usize, Facts> {
        let mut all: BTreeMap<usize, Facts> = BTreeMap::new();
        // The arguments of the call that is being entered. Their sites are numbered in a row.
        let mut arguments: Vec<(SiteId, &str, &Value)> = Vec::new();
        for event in events {
            let Event::Value(site, value) = event else {
                continue;
            };
            let (Some(profile), Some(Site::Value(observed))) =
                (self.profile(*site), self.sites.get(*site as usize))
            else {
                continue;
            };
            let facts = all.entry(profile).or_default();
            note(facts, value);
            let follows = |(before, ..): &(SiteId, &str, &Value)| {
                before + 1 == *site
                    && matches!(&self.sites[*before as usize], Site::Value(other) if other.element == observed.element)
            };
            if !arguments.last().is_some_and(follows) {
                arguments.clear();
            }
            if observed.role == Role::Argument {
                let earlier = arguments.iter().rev().take(COMPARED_ARGUMENTS);
                facts
                    .seen
                    .extend(earlier.filter_map(|(_, name, other)| relation(value, other, name)));
                arguments.push((*site, &observed.name, value));
            }
        }
        all
    }
}

/// The events of each check in turn, the failing one last. A check's stretch holds all that ran since the one before.
///
/// A check that runs none of the project's code looks at what earlier code left behind, so it is one with the check
/// before it.
fn checks<'e>(sites: &[Site], events: &'e [Event]) -> Vec<&'e [Event]> {
    let (mut starts, mut in_check, mut pending) = (vec![0], false, None);
    for (position, event) in events.iter().enumerate() {
        match (event, sites.get(site_of(event) as usize)) {
            (Event::Hit(_), Some(Site::Step { check, .. })) => {
                pending = (in_check && position > 0).then_some(position).or(pending);
                in_check = *check;
            }
            (Event::Hit(_), Some(Site::Statement(_))) => starts.extend(pending.take()),
            _ => {}
        }
    }
    let ends = starts.iter().copied().skip(1).chain([events.len()]);
    let mut stretches: Vec<&[Event]> = starts
        .iter()
        .zip(ends)
        .map(|(&start, end)| &events[start..end])
        .collect();
    stretches.retain(|stretch| {
        stretch
            .iter()
            .any(|event| statement(sites, event).is_some())
    });
    stretches
}

fn site_of(event: &Event) -> SiteId {
    let (Event::Hit(site) | Event::Condition { site, .. } | Event::Value(site, _)) = event;
    *site
}

fn statement(sites: &[Site], event: &Event) -> Option<ElementId> {
    match (event, sites.get(site_of(event) as usize)?) {
        (Event::Hit(_), Site::Statement(element)) => Some(*element),
        _ => None,
    }
}

fn note(facts: &mut Facts, value: &Value) {
    let kind = Fact::Kind(value.kind.clone());
    let state = match (value.number, value.length, value.text.as_deref()) {
        (Some(number), ..) if number < 0.0 => Some(Fact::Negative),
        (Some(0.0), ..) => Some(Fact::Zero),
        (Some(_), ..) => Some(Fact::Positive),
        (_, Some(0), _) => Some(Fact::Empty),
        (_, Some(_), _) => Some(Fact::Filled),
        (.., Some(text)) if matches!(value.kind.as_str(), "bool" | "float" | "f32" | "f64") => {
            Some(Fact::Is(text.to_owned()))
        }
        _ => None,
    };
    facts.seen.extend([kind].into_iter().chain(state));
    value
        .number
        .into_iter()
        .for_each(|number| widen(facts, number));
}

fn widen(facts: &mut Facts, number: f64) {
    facts.range = Some(facts.range.map_or((number, number), |(low, high)| {
        (low.min(number), high.max(number))
    }));
}

fn relation(value: &Value, other: &Value, name: &str) -> Option<Fact> {
    let equal_texts = value.length.is_some()
        && value.kind == other.kind
        && value.text.is_some()
        && value.text == other.text;
    let order = value
        .number
        .zip(other.number)
        .map(|(a, b)| a.total_cmp(&b))
        .or(equal_texts.then_some(Ordering::Equal));
    Some(match order? {
        Ordering::Less => Fact::Below(name.to_owned()),
        Ordering::Equal => Fact::Equals(name.to_owned()),
        Ordering::Greater => Fact::Above(name.to_owned()),
    })
}
