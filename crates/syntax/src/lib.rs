//! What faultloc knows about source code, through tree-sitter. Each language is one module of [`languages`].

mod assertion;
mod braces;
pub mod grammar;
mod language;
pub mod languages;
mod links;
pub mod mutate;
pub mod outline;
pub mod parts;
mod program;
pub mod sketch;
mod source;

pub use assertion::name_assertions;
pub use grammar::Grammar;
pub use language::Language;
pub use outline::Outline;
pub use parts::Parts;
pub use program::{parse, program};
pub use source::{MAX_SOURCE_BYTES, Source, children, descendants, flaws};
pub use tree_sitter::{self, Node};
