//! What a back end asks of the rewriter.

use faultloc_core::runner::Plan;
use faultloc_core::{FileId, Program};

/// How rewritten code calls the probe. In each template, `$` is a site's number or a mutant's position.
#[derive(Clone, Default)]
pub struct ProbeCalls {
    /// An expression which reports that a statement is about to run. It starts with a letter.
    ///
    /// In place of `$` it may have `{file}`, from [`file_numbers`](crate::file_numbers), and `{statement}`, which
    /// counts from 0 in each file. An edit to one file then leaves the rewritten text of the others as it was.
    pub hit: String,
    /// For Java: the same, as a boolean expression that is false.
    pub hit_as_false: String,
    /// Whether a mutant is switched on.
    pub is_chosen: String,
    pub before_condition: String,
    pub after_condition: String,
    /// Goes at the top of the file, or in Go after the package clause. It may hold line breaks.
    pub prologue: String,
    pub epilogue: String,
}

/// How one file is rewritten.
pub enum Emitter {
    Rust,
    /// C, C++, Go, Java, JavaScript or TypeScript.
    Braces(ProbeCalls),
}

/// What to rewrite, and how.
pub struct Request<'a> {
    pub program: &'a Program,
    /// The default plan asks for statement probes only. A plan's edits are ignored here.
    pub plan: &'a Plan,
    /// The ids of the failing tests, whose bodies get steps in Rust.
    pub stepped: &'a [&'a str],
    /// A file without an emitter stays as it is.
    pub emitter: &'a (dyn Fn(FileId) -> Option<Emitter> + Sync),
    /// A file's real bytes, by its path from the root. Without them, the program's text is used.
    pub original: &'a (dyn Fn(&str) -> Option<Vec<u8>> + Sync),
}
