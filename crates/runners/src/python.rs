//! Python, under pytest, unittest or Django.
//!
//! The survey runs the user's command in their own tree, since the probe changes code only as it is imported. Trials
//! run in a [fork server](server): a second process that has collected the same tests without probes.

mod build;
mod command;
mod crashes;
mod memoizing;
mod plan;
mod probe;
mod request;
mod server;

use std::sync::Arc;

use faultloc_core::runner::{Capabilities, Capacity, Result};
use faultloc_harness::{Backend, Build, BuildRequest};

use self::build::{PythonBuild, Session};
pub use self::command::PythonTests;

const CAPABILITIES: Capabilities = Capabilities {
    trials: true,
    values: true,
    capacity: Capacity {
        functions: 100,
        mutants: 6000,
        builds: usize::MAX,
        headers: &[],
    },
};

struct PythonBackend {
    name: &'static str,
    session: Arc<Session>,
}

impl Backend for PythonBackend {
    fn name(&self) -> &'static str {
        self.name
    }

    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn build(&mut self, request: &BuildRequest) -> Result<Box<dyn Build>> {
        Ok(Box::new(PythonBuild::new(&self.session, request)?))
    }

    fn confirms_confined(&self) -> bool {
        true
    }
}
