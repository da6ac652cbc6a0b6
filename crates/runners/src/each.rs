//! Any other kind of test.

use faultloc_core::runner::{Error, Result};
use faultloc_harness::{Backend, Invocation};

pub fn backend(_invocation: &Invocation, _tests: Vec<String>) -> Result<Box<dyn Backend>> {
    Err(Error::CannotRun("--each is not yet on the harness".to_owned()))
}
