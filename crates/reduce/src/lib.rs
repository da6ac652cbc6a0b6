//! Shrinks an input while a [`Test`] finds it interesting. Only [`session`] knows of
//! files and processes: it is the test that runs the user's script or command.
//!
//! [`lists`] holds the published algorithms. The default instead puts the moves of many [`passes`] into one pool, and
//! always tries what it expects to gain the most.

pub mod debloat;
mod draft;
mod input;
pub mod layout;
pub mod lists;
mod moves;
mod odds;
pub mod passes;
mod pool;
mod prune;
mod published;
mod schedule;
mod screen;
mod search;
pub mod session;
pub mod symbols;
pub mod tokens;
pub mod tree;

use std::hash::{BuildHasher, Hash};

pub use input::{Edit, Input, Size, solid};
use lists::Minimizer;
pub use published::{minimize_edits, remove_empty_files};
pub use search::{Search, Stop, Tally, Test};

/// A larger input is refused.
pub const MAX_INPUT_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// All the passes, interleaved.
    Passes,
    /// A published algorithm, on lines and then characters.
    Flat(Minimizer),
    /// A published algorithm, on each level of the syntax tree.
    Hierarchical(Minimizer),
}

/// Reduces until nothing more can go, or the test stops. Either way the search holds the best input.
///
/// `without` names passes to leave out.
pub fn reduce(search: &mut Search, algorithm: Algorithm, without: &[&str]) -> Result<(), Stop> {
    match algorithm {
        Algorithm::Passes => schedule::run(search, without),
        Algorithm::Flat(minimizer) => published::flat(search, minimizer, without),
        Algorithm::Hierarchical(minimizer) => published::hierarchical(search, minimizer),
    }
}

fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}
