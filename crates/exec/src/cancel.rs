//! A token that stops one piece of work, and the children that it started.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use crate::marker::Marker;

/// Asks long work to stop. Clones share one state, and separate tokens know nothing of each other.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_cancelled: AtomicBool,
    /// The signal that cancelled it, or 0.
    signal: AtomicI32,
    marker: Marker,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// Whoever waits for a child that was started with this token now ends it.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::SeqCst)
    }

    /// The number of the signal that cancelled it, if one did.
    pub fn signal(&self) -> Option<i32> {
        let signal = self.0.signal.load(Ordering::SeqCst);
        (signal != 0).then_some(signal)
    }

    /// Kills every process that descends from a child started with this token, such as a daemon
    /// that left its process group. Children that are still running are killed too.
    pub fn end_strays(&self) {
        self.0.marker.kill_all();
    }

    /// Cancels because of a signal. Safe in a signal handler.
    pub(crate) fn cancel_by(&self, signal: i32) {
        self.0.signal.store(signal, Ordering::SeqCst);
        self.cancel();
    }

    pub(crate) fn mark(&self, command: &mut Command) {
        self.0.marker.mark(command);
    }
}
