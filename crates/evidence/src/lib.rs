//! Evidence beyond coverage. Cheap evidence picks the suspects, and costly evidence is spent on them, likeliest first,
//! until the budget ends. Tests are run only through `core`'s `Runner`.

mod budget;
mod confirm;
mod deep;
mod losses;
mod mutation;
mod observe;
mod plan;
mod screening;
mod steps;
mod switching;
mod trials;

use std::collections::BTreeSet;
use std::time::Duration;

use faultloc_core::evidence::Kind;
use faultloc_core::ranker::Ranker;
use faultloc_core::shard::Shard;

pub use confirm::{Surveyed, confirm};
pub use deep::{DEEP, deepen};
pub use plan::for_shards;

/// What the deep pass is asked for.
pub struct Request<'a> {
    pub kinds: BTreeSet<Kind>,
    /// Its ranking decides what is tried first.
    pub guide: &'a Ranker,
    /// Every mutant on every test that executes it, as MUSE and Metallaxis are defined.
    pub every_mutant: bool,
    /// Every condition in every test, for spectra of branches and predicates.
    pub every_condition: bool,
    /// This part of the run's plan, in place of a plan made now.
    pub shard: Option<Shard>,
    /// The user's. Without one, the budget is counted in work.
    pub budget: Option<Duration>,
    pub jobs: usize,
    /// Whether the user's command runs tests side by side.
    pub parallel: bool,
    pub unconfined: bool,
    pub progress: &'a (dyn Fn(String) + Sync),
}
