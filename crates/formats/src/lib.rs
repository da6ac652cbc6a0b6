//! The files that faultloc reads and writes: its own, and those of other tools.

pub mod answer;
pub mod coverage;
pub mod gcov;
pub mod gzoltar;
mod lines;
pub mod manifest;
pub mod phrases;
pub mod report;
pub mod saved;
pub mod settings;
pub mod test_list;
pub mod trace;
pub mod traces;

pub use lines::ReadError;
