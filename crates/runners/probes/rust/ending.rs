//! Has the session say its last words when the process exits or crashes.
//!
//! Signals that a program may want for itself, such as SIGTERM, are left alone.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::session::Session;

/// Room for any system's `struct sigaction`. Its first word is the handler, and we need no other.
type Action = [usize; 32];
type Handler = extern "C" fn(c_int, *mut c_void, *mut c_void);

unsafe extern "C" {
    fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
    safe fn atexit(function: extern "C" fn()) -> c_int;
    safe fn raise(signal: c_int) -> c_int;
}

const SIG_DFL: usize = 0;
const SIG_IGN: usize = 1;
const SIGILL: c_int = 4;
const SIGTRAP: c_int = 5;
const SIGABRT: c_int = 6;
const SIGFPE: c_int = 8;
const SIGBUS: c_int = if cfg!(target_os = "linux") { 7 } else { 10 };
const SIGSEGV: c_int = 11;

/// The handlers that Rust's runtime has for bad addresses, to tell a stack overflow.
static RUNTIME_HANDLERS: [(c_int, AtomicUsize); 2] = [
    (SIGSEGV, AtomicUsize::new(SIG_DFL)),
    (SIGBUS, AtomicUsize::new(SIG_DFL)),
];

pub fn watch() {
    atexit(on_exit);
    for signal in [SIGILL, SIGTRAP, SIGABRT, SIGFPE] {
        if action_of(signal)[0] == SIG_DFL {
            set_handler(signal, on_crash as Handler as usize);
        }
    }
    // The runtime sets its handlers only where it finds none, so we must not get there first.
    for (signal, kept) in &RUNTIME_HANDLERS {
        let handler = action_of(*signal)[0];
        if handler > SIG_IGN {
            kept.store(handler, Relaxed);
            set_handler(*signal, on_bad_address as Handler as usize);
        }
    }
}

extern "C" fn on_exit() {
    if let Some(session) = Session::current() {
        session.conclude();
    }
}

extern "C" fn on_crash(signal: c_int, _: *mut c_void, _: *mut c_void) {
    on_exit();
    // A handler that the project has set since may be calling ours, and then the signal is its to deal with.
    if action_of(signal)[0] == on_crash as Handler as usize {
        set_handler(signal, SIG_DFL);
        raise(signal);
    }
}

extern "C" fn on_bad_address(signal: c_int, details: *mut c_void, context: *mut c_void) {
    on_exit();
    for (own, kept) in &RUNTIME_HANDLERS {
        if *own == signal {
            // SAFETY: `watch` took this address from the signal's action before it set ours.
            let handler = unsafe { std::mem::transmute::<usize, Handler>(kept.load(Relaxed)) };
            handler(signal, details, context);
        }
    }
}

fn action_of(signal: c_int) -> Action {
    let mut action = [0; 32];
    // SAFETY: the array is larger than the structure that is written to it.
    unsafe { sigaction(signal, std::ptr::null(), &mut action) };
    action
}

/// Keeps the action's flags, such as the one for running on a stack of its own.
fn set_handler(signal: c_int, handler: usize) {
    let mut action = action_of(signal);
    action[0] = handler;
    // SAFETY: the action is the system's own but for the handler, which is ours or the default.
    unsafe { sigaction(signal, &action, std::ptr::null_mut()) };
}
