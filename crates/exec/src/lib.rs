//! Child processes, limits, cancellation, signals and scratch space. All that is particular to Unix is here.
//!
//! Every child leads a process group that ends with it, and a watchdog ends them all if we are killed first.

mod cache;
mod cancel;
mod capture;
mod channel;
mod child;
mod disk;
mod files;
mod foreground;
mod marker;
mod pool;
mod processes;
mod removals;
mod repository;
mod scratch;
mod signals;
mod staging;
mod watchdog;

pub use cache::Cache;
pub use cancel::Cancel;
pub use channel::{Channel, Listener};
pub use child::{Child, Finished, Launch, Status, abort_process, is_alive};
pub use disk::check_room;
pub use files::{copy_tree, remove_tree, symlink, walk_project, write_atomically, write_script};
pub use foreground::{exit_as, run_in_foreground};
pub use pool::map_in_order;
pub use processes::{all_processes, parent_of};
pub use removals::Removals;
pub use repository::{project_around, repository_of, upward};
pub use scratch::Scratch;
pub use signals::cancel_on_signals;
pub use staging::{STAGED, staged_file, staged_folder};
pub use watchdog::{Supervision, start_watchdog, supervise};
