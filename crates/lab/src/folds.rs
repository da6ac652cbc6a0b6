//! Leaves whole projects out, since bugs of one project share code and tests.

use std::collections::BTreeMap;

use crate::Bug;

/// With more projects than this, several are left out at a time.
const MAX_FOLDS: usize = 20;

/// Positions in a list of bugs.
#[derive(Clone, Debug, PartialEq)]
pub struct Fold {
    pub projects: Vec<String>,
    pub held_out: Vec<usize>,
    pub training: Vec<usize>,
}

impl Fold {
    pub fn holding_out(projects: Vec<String>, bugs: &[Bug]) -> Self {
        let (held_out, training) =
            (0..bugs.len()).partition(|&at| projects.contains(&bugs[at].project));
        Self {
            projects,
            held_out,
            training,
        }
    }
}

/// Folds that hold every bug out once. There are none for a single project.
pub fn by_project(bugs: &[Bug]) -> Vec<Fold> {
    let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
    for bug in bugs {
        *sizes.entry(&bug.project).or_default() += 1;
    }
    if sizes.len() < 2 {
        return Vec::new();
    }
    let mut projects: Vec<&str> = sizes.keys().copied().collect();
    projects.sort_by_key(|project| std::cmp::Reverse(sizes[project]));
    let count = projects.len().min(MAX_FOLDS);
    let dealt = |first| {
        projects
            .iter()
            .skip(first)
            .step_by(count)
            .map(|&project| project.to_owned())
            .collect()
    };
    (0..count)
        .map(|first| Fold::holding_out(dealt(first), bugs))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_bug_is_held_out_once_and_never_beside_its_project(projects in prop::collection::vec(2..40_u8, 0..80)) {
            let bugs: Vec<Bug> = [0, 1].iter().chain(&projects).map(|project| Bug::unread("", &project.to_string())).collect();
            let folds = by_project(&bugs);
            let mut held_out: Vec<usize> = folds.iter().flat_map(|fold| fold.held_out.clone()).collect();
            held_out.sort_unstable();
            prop_assert!(held_out.into_iter().eq(0..bugs.len()));
            for Fold { held_out, training, .. } in folds {
                prop_assert!(held_out.iter().all(|&a| training.iter().all(|&b| bugs[a].project != bugs[b].project)));
            }
        }
    }
}
