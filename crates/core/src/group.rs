//! Splits the failing tests by likely cause, so that many failures of one fault don't bury another.

use crate::features::Basis;
use crate::{Counts, ElementId, TestIndex};

/// The failures that are left over after this many groups share the last one.
const MAX_GROUPS: usize = 8;
/// A statement that all failures of two groups execute joins them if it explains them this well, beside their own best.
const JOINING: f64 = 0.6;

/// The largest group first. Each is in the suite's order.
///
/// The statement that best explains the failures claims those that execute it, and so on for the rest. That alone
/// would split one fault's failures wherever they take different paths, so groups with a good common suspect are joined.
pub fn groups(basis: &Basis, failing: &[TestIndex]) -> Vec<Vec<TestIndex>> {
    let mut groups: Vec<Vec<TestIndex>> = Vec::new();
    let mut rest = failing.to_vec();
    while !rest.is_empty() {
        let claimant = best(basis, &rest, false).filter(|_| groups.len() + 1 < MAX_GROUPS);
        let claims = |test: &TestIndex| {
            claimant.is_none_or(|(id, _)| basis.run.test(*test).covered.contains(id))
        };
        let (group, others) = rest.iter().copied().partition(claims);
        groups.push(group);
        rest = others;
    }
    let mut joined: Vec<(Vec<TestIndex>, f64)> = Vec::new();
    for group in groups {
        let own = best(basis, &group, true).map_or(0.0, |(_, score)| score);
        let fits = |(other, score): &(Vec<TestIndex>, f64)| {
            let both = [&other[..], &group].concat();
            shares_a_fix(basis, other, &group)
                || best(basis, &both, true)
                    .is_some_and(|(_, common)| common >= JOINING * own.max(*score))
        };
        match joined.iter().position(fits) {
            Some(at) => joined[at].0.extend(group),
            None => joined.push((group, own)),
        }
    }
    let mut groups: Vec<Vec<TestIndex>> = joined.into_iter().map(|(group, _)| group).collect();
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups.sort_by_key(|group| (std::cmp::Reverse(group.len()), group[0]));
    groups
}

/// The statement with the highest Ochiai score for these failures; with `common`, of those that they all execute.
fn best(basis: &Basis, failing: &[TestIndex], common: bool) -> Option<(ElementId, f64)> {
    let all = failing.len() as u32;
    let executed = (0..)
        .zip(basis.run.tally(failing))
        .filter(|(_, ef)| *ef >= if common { all } else { 1 });
    let scored = executed.map(|(id, ef): (ElementId, u32)| {
        (
            id,
            Counts::new(ef, basis.ep[id as usize], all, basis.passing).ochiai(),
        )
    });
    scored.max_by(|a, b| a.1.total_cmp(&b.1))
}

fn shares_a_fix(basis: &Basis, one: &[TestIndex], other: &[TestIndex]) -> bool {
    use crate::evidence::Effect;
    basis
        .run
        .evidence
        .mutants
        .iter()
        .filter(|tried| tried.count(Effect::Broken) == 0)
        .any(|tried| {
            let fixes = |group: &[TestIndex]| {
                tried
                    .effects
                    .iter()
                    .any(|(test, effect)| *effect == Effect::Fixed && group.contains(test))
            };
            fixes(one) && fixes(other)
        })
}
