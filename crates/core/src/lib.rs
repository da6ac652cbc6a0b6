//! The nouns of fault localization and the arithmetic over them. Nothing here touches a file or a process, or
//! knows a language.

pub mod confidence;
pub mod evidence;
pub mod features;
pub mod formula;
pub mod group;
pub mod learn;
pub mod loading;
pub mod model;
pub mod mutant;
pub mod program;
pub mod ranker;
pub mod ranking;
pub mod run;
pub mod runner;
pub mod sample;
pub mod secrets;
pub mod set_aside;
pub mod shard;
pub mod site;
pub mod spectrum;
pub mod test;
mod test_id;
pub mod text;
pub mod value;
mod warning;

pub use formula::Formula;
pub use program::{
    Element, ElementId, ElementKind, FileId, Function, FunctionId, Program, SourceFile,
};
pub use run::Run;
pub use spectrum::Counts;
pub use test::{Failure, Frame, Test, TestIndex, Verdict};
pub use test_id::TestId;
pub use warning::{Warning, WarningKind};
