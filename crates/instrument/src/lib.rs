//! Source and a plan in; rewritten source and its table of sites out. This is the only place that numbers sites.
//!
//! Text is only ever added. Each addition is a *piece*, which a language's emitter in `emit` makes.
//! We know no types, so the compiler rejects some pieces. The source map leads from its errors back
//! to pieces, and `blame` withdraws them.

mod blame;
mod decoding;
mod emit;
mod file;
mod piece;
pub mod python;
mod reparse;
mod request;
mod rewriting;
mod source_map;
mod splice;
mod table;

pub use decoding::apply_edits;
pub use request::{Emitter, ProbeCalls, Request};
pub use rewriting::Rewriting;
pub use splice::Splices;
pub use table::{FILE_NUMBERS, Table, file_numbers};
