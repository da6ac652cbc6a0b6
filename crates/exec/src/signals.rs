//! Ctrl-C and its kin cancel a token.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use rustix::time::{ClockId, clock_gettime};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::Cancel;

/// `timeout` and some CI services signal a process and then its group. So a signal this soon is the same one again.
const ECHO_MILLISECONDS: i64 = 250;

/// From now on the first signal only cancels the token, so that finished work can be saved.
/// A second one ends the program at once, and the watchdog tidies up.
pub fn cancel_on_signals(cancel: &Cancel) -> io::Result<()> {
    let first_time = Arc::new(AtomicI64::new(0));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let cancel = cancel.clone();
        let first_time = first_time.clone();
        let handle = move || {
            let now = clock_gettime(ClockId::Monotonic);
            let now = now.tv_sec * 1000 + now.tv_nsec / 1_000_000;
            let earlier = first_time.compare_exchange(0, now, SeqCst, SeqCst);
            match earlier {
                Ok(_) => cancel.cancel_by(signal),
                Err(first) if now - first < ECHO_MILLISECONDS => {}
                Err(_) => signal_hook::low_level::exit(128 + signal),
            }
        };
        // SAFETY: the handler uses only atomics, `clock_gettime` and `_exit`, which are async-signal-safe.
        unsafe { signal_hook::low_level::register(signal, handle)? };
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
