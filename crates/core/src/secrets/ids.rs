//! The ids of tests that are named after their parameters.

use std::collections::{HashMap, HashSet, VecDeque};

use super::PublicText;
use crate::{Test, TestId};

const OPENING: &str = "<text of length ";

/// The new id of each test whose id is not public. No two tests get the same.
pub fn conceal_ids(tests: &[Test], public: &PublicText) -> HashMap<TestId, TestId> {
    let mut new_ids = HashMap::new();
    let mut alike: HashMap<String, usize> = HashMap::new();
    for id in tests.iter().map(|test| &test.id) {
        let Some(secret) = public.first_secret_in_id(id) else {
            continue;
        };
        let parameters = id.without_parameters().len();
        let kept = if parameters < secret {
            parameters + 1
        } else {
            let joint = id[..secret].rfind([' ', '/', ':', '#']);
            joint.map_or(0, |joint| joint + 1)
        };
        let (start, closing) = outline(id, kept);
        let number = alike.entry(start.clone()).or_default();
        *number += 1;
        let new_id = format!("{start}, no. {number}>{closing}");
        new_ids.insert(id.clone(), new_id.into());
    }
    new_ids
}

/// Gives the tests of a saved run their real ids again, from another run of the same suite.
pub fn restore_ids(saved: &mut [Test], real: &[Test]) {
    let known: HashSet<TestId> = saved.iter().map(|test| test.id.clone()).collect();
    let ids = real.iter().map(|test| &test.id);
    let mut unclaimed: VecDeque<&TestId> = ids.filter(|id| !known.contains(*id)).collect();
    for test in saved {
        let Some(kept) = test.id.rfind(OPENING) else {
            continue;
        };
        let fits = |id: &&TestId| {
            id.starts_with(&test.id[..kept]) && test.id.starts_with(&(outline(id, kept).0 + ","))
        };
        let found = unclaimed.iter().position(fits);
        if let Some(id) = found.and_then(|position| unclaimed.remove(position)) {
            test.id = id.clone();
        }
    }
}

/// The first `kept` bytes of an id with the length of the rest, and the bracket that closes it.
fn outline(id: &str, kept: usize) -> (String, &'static str) {
    let (start, rest) = id.split_at(kept);
    let (rest, closing) = match rest.strip_suffix(']') {
        Some(inside) if start.ends_with('[') => (inside, "]"),
        _ => (rest, ""),
    };
    (format!("{start}{OPENING}{}", rest.chars().count()), closing)
}
