//! Strips a program to what its test needs (Heo, Lee, Pashakhanloo and Naik, CCS 2018).
//!
//! Unlike a reduced input, the result will be run and read. So nothing is renamed or rewritten, and by default code goes
//! only where a stop can stand in for it or nothing refers to it.

mod branches;
mod coverage;
mod declarations;
mod guards;
mod needs;
mod statements;
mod stops;

use std::ops::Range;

pub use self::coverage::Coverage;
use self::needs::Needs;
use crate::lists::Minimizer;
use crate::moves::{Effort, View};
use crate::symbols::{Symbols, is_function};
use crate::tree::{Role, Tree};
use crate::{Edit, Input, Search, Stop, minimize_edits};

pub struct Debloater {
    pub minimizer: Minimizer,
    /// Checks, error handling and initializations may go too, and removed paths get no stop.
    pub aggressive: bool,
    /// Of the input as it first is.
    pub coverage: Option<Coverage>,
}

/// One thing that may go.
struct Cut {
    edits: Vec<Edit>,
    /// The text that it takes away.
    removed: Vec<Range<usize>>,
}

/// Whether a step's cuts are all expected to work.
#[derive(Clone, Copy, PartialEq)]
enum Hope {
    All,
    Some,
}

impl Debloater {
    pub fn run(&self, search: &mut Search) -> Result<(), Stop> {
        if let Some(coverage) = &self.coverage {
            self.step(search, "unexecuted", Hope::All, |view| {
                match self.aggressive {
                    true => statements::unexecuted(view, coverage),
                    false => branches::unexecuted(view, coverage),
                }
            })?;
        }
        self.prune(search)?;
        if self.coverage.is_none() && !self.aggressive {
            // A stop passes the test just where the code never ran, so the search learns what coverage would have told.
            self.by_depth(search, "branches", branches::at_depth)?;
        }
        loop {
            let before = search.size();
            self.prune(search)?;
            self.step(search, "declarations", Hope::All, declarations::unnamed)?;
            self.step(search, "stores", Hope::All, declarations::dead_stores)?;
            if self.aggressive {
                self.by_depth(search, "statements", statements::at_depth)?;
                self.by_depth(search, "branches", statements::unwrapped_at_depth)?;
            }
            if search.size() == before {
                return Ok(());
            }
        }
    }

    fn prune(&self, search: &mut Search) -> Result<(), Stop> {
        while self.step(search, "declarations", Hope::All, |view| {
            declarations::unused(view, self.aggressive)
        })? {}
        Ok(())
    }

    /// `cuts` gives nothing once there is nothing so deep.
    fn by_depth(
        &self,
        search: &mut Search,
        pass: &'static str,
        cuts: fn(&View, usize) -> Option<Vec<Cut>>,
    ) -> Result<(), Stop> {
        let (mut depth, mut is_over) = (0, false);
        while !is_over {
            let found = |view: &View| {
                let found = cuts(view, depth);
                is_over = found.is_none();
                found.unwrap_or_default()
            };
            if self.step(search, pass, Hope::Some, found)? {
                self.prune(search)?;
            }
            depth += 1;
        }
        Ok(())
    }

    /// Makes as many of the cuts as the test allows, and says whether it made any.
    fn step(
        &self,
        search: &mut Search,
        pass: &'static str,
        hope: Hope,
        cuts: impl FnOnce(&View) -> Vec<Cut>,
    ) -> Result<bool, Stop> {
        let input = search.best().clone();
        let (tree, text) = (Tree::parse(&input), input.text());
        let symbols = Symbols::of(&tree, text);
        let view = View {
            input: &input,
            text,
            tree: &tree,
            symbols: &symbols,
            grain: 1,
            effort: Effort::Fine,
            keeps_names: true,
        };
        let (cuts, needs) = (cuts(&view), Needs::new(&view));
        let cuts = needs.affordable(cuts);
        let all = || vec![input.edited(cuts.iter().flat_map(|cut| &cut.edits))];
        if !cuts.is_empty() && (hope == Hope::Some || !search.offer(all(), pass)?[0]) {
            let edits: Vec<Vec<Edit>> = cuts.iter().map(|cut| cut.edits.clone()).collect();
            let plausible = |kept: &[usize]| {
                needs.are_met(
                    (0..cuts.len())
                        .filter(|at| kept.binary_search(at).is_err())
                        .map(|at| &cuts[at]),
                )
            };
            minimize_edits(search, self.minimizer, &edits, pass, &plausible)?;
        }
        Ok(*search.best() != input)
    }
}

impl Cut {
    fn of(edits: Vec<Edit>) -> Self {
        Self {
            removed: edits.iter().map(|edit| edit.range.clone()).collect(),
            edits,
        }
    }
}

/// How many functions and statements a program has.
pub fn census(input: &Input) -> (usize, usize) {
    let tree = Tree::parse(input);
    let is_statement =
        |&id: &usize| tree[id].role == Role::Statement && !is_function(tree[id].kind);
    (
        tree.ids().filter(|&id| is_function(tree[id].kind)).count(),
        tree.ids().filter(is_statement).count(),
    )
}

#[cfg(test)]
mod tests;
