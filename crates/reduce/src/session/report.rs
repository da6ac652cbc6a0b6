//! What a reduction achieved.

use std::collections::BTreeMap;
use std::time::Duration;

use faultloc_core::Warning;
use serde::Serialize;

use super::signature::Signature;
use crate::{Input, Size, Tally};

pub struct Report {
    pub ending: Ending,
    pub before: Size,
    pub result: Input,
    pub calls: usize,
    pub time: Duration,
    /// The failure that was kept, where the test is a command.
    pub signature: Option<Signature>,
    /// Where the result is.
    pub paths: Vec<String>,
    /// Where the originals are kept.
    pub originals: Vec<String>,
    pub passes: BTreeMap<&'static str, Tally>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    MaxCalls,
    Budget,
    Flaky,
    Interrupted,
}
