//! faultloc as a library: find a project, run its tests, and gather the evidence.
//!
//! [`Session::run`], [`Session::isolate`] and [`Session::sharpen`] each take a [`Config`], report
//! through [`Events`], and stop when their [`Cancel`] is cancelled. Nothing here prints, handles a
//! signal or reads the current folder, so one process can run many sessions side by side.
//!
//! They want a runner's own command. [`AnyCommand`] also takes one that leads to a runner, such as `make test`.
//!
//! The program that links this must call [`start_up`] first in `main`.

mod config;
pub mod debloat;
mod disks;
mod error;
mod events;
mod isolate;
mod locate;
mod project;
mod secrets;
pub mod selection;
mod session;
pub mod settings;
pub mod shards;
mod sharpen;
mod sources;
pub mod store;
mod survey;
mod test_code;
mod unparsed;
mod wrapper;

pub use config::{Analysis, Config, Shards, TestCommand};
pub use error::{Error, Result};
pub use events::Events;
pub use faultloc_exec::Cancel;
pub use isolate::Isolation;
pub use locate::add_report;
pub use session::Session;
pub use sharpen::{Sharpened, Sharpening};
pub use wrapper::{AnyCommand, Variables};

/// Call this first in `main`, and keep the result until the end.
///
/// Build tools and the sandbox start this same program as their helper, and so does the watchdog
/// that tidies up after a kill. In those roles the call does not return.
pub fn start_up() -> faultloc_exec::Supervision {
    faultloc_runners::stand_in();
    faultloc_exec::supervise()
}
