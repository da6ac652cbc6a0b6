//! What a ranking lists.

use clap::ValueEnum;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Level {
    #[default]
    Line,
    Function,
    File,
    Branch,
    Predicate,
}
