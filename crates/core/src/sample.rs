//! Choosing the few tests that are worth a closer look.

use std::collections::HashMap;

use crate::ranking::Ranking;
use crate::{Run, TestIndex};

/// How many failing tests are followed in all, and how many of one group.
const FOLLOWED: usize = 8;
const FOLLOWED_OF_GROUP: usize = 5;

/// A few failing tests of each of the ranking's groups.
pub fn tests_to_follow(run: &Run, ranking: &Ranking) -> Vec<Vec<TestIndex>> {
    let mut groups = failing_by_variety(run, ranking);
    let each = (FOLLOWED / groups.len().max(1)).clamp(1, FOLLOWED_OF_GROUP);
    for group in &mut groups {
        group.truncate(each);
    }
    groups
}

/// All failing tests of each of the ranking's groups. Those that execute least come first, and
/// every parameterized test has one case listed before any has its second.
pub fn failing_by_variety(run: &Run, ranking: &Ranking) -> Vec<Vec<TestIndex>> {
    let mut groups = Vec::new();
    for group in ranking.groups() {
        let mut tests = group.table.failing.clone();
        tests.sort_by_key(|&test| run.test(test).covered.len());
        let mut cases_seen: HashMap<&str, usize> = HashMap::new();
        let mut numbered = Vec::new();
        for test in tests {
            let cases = cases_seen
                .entry(run.test(test).id.without_parameters())
                .or_default();
            *cases += 1;
            numbered.push((*cases, test));
        }
        numbered.sort_by_key(|(case, _)| *case);
        groups.push(numbered.into_iter().map(|(_, test)| test).collect());
    }
    groups
}

/// The passing tests that share code with a followed test, the most alike first.
pub fn nearest_passing(run: &Run, followed: &[TestIndex]) -> Vec<TestIndex> {
    let mut tests = Vec::new();
    for test in run.passing() {
        let covered = &run.test(test).covered;
        let mut likeness: f64 = 0.0;
        for &failing in followed.iter().take(FOLLOWED) {
            let other = &run.test(failing).covered;
            let jaccard =
                covered.intersection_len(other) as f64 / covered.union_len(other).max(1) as f64;
            likeness = likeness.max(jaccard);
        }
        if likeness > 0.0 {
            tests.push((likeness, test));
        }
    }
    tests.sort_by(|first, second| second.0.total_cmp(&first.0));
    tests.into_iter().map(|(_, test)| test).collect()
}
