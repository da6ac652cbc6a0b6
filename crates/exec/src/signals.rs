//! Ctrl-C and its kin cancel a token.

use std::io;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::Cancel;

/// From now on the first signal only cancels the token, so that finished work can be saved.
/// A second one ends the program at once, and the watchdog tidies up.
pub fn cancel_on_signals(cancel: &Cancel) -> io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let cancel = cancel.clone();
        // SAFETY: the handler uses only atomics and `_exit`, which are async-signal-safe.
        unsafe {
            signal_hook::low_level::register(signal, move || {
                if !cancel.cancel_by(signal) {
                    signal_hook::low_level::exit(128 + signal);
                }
            })?;
        }
    }
    Ok(())
}

/// Sends a signal to a process, or to a group if `target` is negative. One that has already ended is no error.
pub(crate) fn send(target: i32, signal: i32) {
    // 0, 1 and -1 would mean our own group, init and every process.
    if target.unsigned_abs() > 1 {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(target, signal) };
    }
}
