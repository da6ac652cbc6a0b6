//! Which tests a job's `config` asks for.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use faultloc_harness::protocol;

#[derive(Default)]
pub struct Choice {
    /// Whether the code has probes.
    pub is_measured: bool,
    pub only: Vec<String>,
    pub matching: Vec<String>,
    skipped: HashSet<String>,
}

impl Choice {
    pub fn read(job: &Path) -> io::Result<Self> {
        let mut choice = Self::default();
        for line in fs_err::read_to_string(job.join(protocol::CONFIG_FILE))?.lines() {
            let mut fields = protocol::fields(line).into_iter();
            let (Some(name), Some(value)) = (fields.next(), fields.next()) else {
                continue;
            };
            match name.as_str() {
                "mode" => choice.is_measured = value != "verdicts",
                "only" => choice.only.push(value),
                "matching" => choice.matching.push(value),
                "skip" => _ = choice.skipped.insert(value),
                _ => {}
            }
        }
        Ok(choice)
    }

    /// Whether it names no tests, though it may skip some.
    pub fn is_open(&self) -> bool {
        self.only.is_empty() && self.matching.is_empty()
    }

    pub fn wants(&self, id: &str) -> bool {
        let is_chosen = self.is_open()
            || self.only.iter().any(|own| own == id)
            || self.matching.iter().any(|text| id.contains(text));
        is_chosen && !self.skipped.contains(id)
    }
}
