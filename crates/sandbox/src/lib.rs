//! Where tests run: a [`Workspace`] that shows the user's repository without letting it be changed, and a
//! [`Sandbox`] that starts commands in it.
//!
//! There are two ways. With Linux's namespaces, a workspace is an overlay on the repository's own path, so
//! nothing is copied and every path stays right. Elsewhere it is a copy in a scratch folder.

mod confinement;
mod follow;
mod host;
mod layer;
mod mounts;
mod replica;
mod sandbox;
mod setup;
mod tree;
mod workspace;

pub use follow::{Followed, Starting, Variables};
pub use host::Host;
pub use sandbox::{Policy, Sandbox, Writes};
pub use setup::{failure_to_start, stand_in};
pub use workspace::{Files, Workspace, replace_path};
