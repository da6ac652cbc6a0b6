//! What other versions of a project tell about today's failure.
//!
//! [`history`] reads git. [`isolate`] finds the edits since a good version that cause the failure,
//! and [`sharpen`] generates tests whose expected values come from that version. Tests are run only
//! through `core`'s `Runner`.

pub mod changes;
pub mod git;
pub mod history;
pub mod isolate;
mod newer_tests;
pub mod regressions;
pub mod sharpen;
pub mod snapshot;

use std::time::Instant;

use faultloc_core::secrets::PublicText;

/// What the searches of `isolate` and `sharpen` may do, and where they report.
#[derive(Clone, Copy)]
pub struct SearchOptions<'a> {
    pub deadline: Option<Instant>,
    pub unconfined: bool,
    pub seed: u64,
    /// What may be shown of the text that other versions and generated tests give.
    pub public: &'a PublicText,
    pub progress: &'a dyn Fn(String),
}

impl SearchOptions<'_> {
    pub fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }
}
