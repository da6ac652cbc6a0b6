//! Source and a plan in; rewritten source and its table of sites out. This is the only place that numbers sites.

mod braces;
mod decoding;
pub mod python;
mod rewriting;
mod rust;
mod splice;
mod table;

pub use decoding::apply_edits;
pub use rewriting::{Emitter, ProbeCalls, Request, Rewriting};
pub use splice::Splices;
pub use table::Table;
