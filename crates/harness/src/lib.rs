//! The one driver under every test runner.
//!
//! A [`Backend`] says how to build the tests and start them, and its probe reports in one [`protocol`]. The
//! [`Driver`] does all the rest: it rewrites the source, withdraws what the compiler rejects, supervises the tests,
//! credits their coverage, places their frames, and reconciles their verdicts with the command's exit status.

mod backend;
mod command;
mod config;
mod diagnostics;
mod driver;
mod frames;
mod job;
mod log;
pub mod protocol;
mod record;
mod reuse;
mod supervisor;
mod workspaces;

pub use backend::{Backend, Build, BuildRequest, Invocation, Purpose, Selection};
pub use command::{CommandLine, Output};
pub use config::{Mode, ProbeConfig, Wanted};
pub use diagnostics::{last_lines, rejection};
pub use driver::Driver;
pub use faultloc_instrument::{Emitter, ProbeCalls};
pub use faultloc_sandbox::{Policy, Sandbox, Workspace, Writes};
pub use frames::without_dots;
pub use job::{Job, Running, Start};
pub use record::{KnownTest, Launch, Record, Report, TestKind};
pub use reuse::{ReusedSandboxes, stand_in};
pub use workspaces::Workspaces;
