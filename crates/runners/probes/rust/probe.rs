//! What rewritten Rust code calls. faultloc compiles it with the project's own compiler, as the crate `__faultloc`.
//!
//! It never allocates, locks or unwinds, so it may be called from an allocator or a signal handler, and a call costs
//! the caller no landing pad. Without a tape it does nothing.

#![allow(unexpected_cfgs)]
#![cfg_attr(
    const_probes,
    allow(internal_features),
    feature(core_intrinsics, const_eval_select)
)]

pub mod layout;
mod tape;
mod values;

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use layout::*;
use tape::Tape;

/// A statement is about to run.
pub extern "C" fn hit(site: u32) {
    let Some(tape) = listening() else { return };
    tape.set(LAST, u64::from(site) + 1);
    match tape.get(MODE) {
        COVER => tape.cover(site),
        mode => {
            tape.count_step();
            if mode == TRACE {
                tape.append(HIT, 0, site, 0);
            }
        }
    }
}

/// A statement of test code is about to run.
pub extern "C" fn step(site: u32) {
    let Some(tape) = listening() else { return };
    tape.word(PROGRESS).fetch_add(1, Relaxed);
    tape.count_step();
    if tape.get(MODE) == TRACE {
        tape.append(HIT, 0, site, 0);
    }
}

/// A loop that has no probes goes round.
pub extern "C" fn tick() {
    if let Some(tape) = Tape::open() {
        tape.count_step();
    }
}

/// Reports a condition's outcome, and gives the one to go on with.
pub extern "C" fn condition(site: u32, outcome: bool) -> bool {
    decide(site, outcome, true)
}

/// Reports whether a pattern matched, which can't be flipped.
pub extern "C" fn matched(site: u32, outcome: bool) {
    decide(site, outcome, false);
}

fn decide(site: u32, outcome: bool, can_flip: bool) -> bool {
    let Some(tape) = listening() else {
        return outcome;
    };
    let flips = can_flip && tape.get(FLIP) == u64::from(site) + 1;
    if !flips && tape.get(MODE) < SAMPLE {
        return outcome;
    }
    let Some((evaluations, seen)) = tape.counters(site) else {
        return outcome;
    };
    let evaluation = evaluations.fetch_add(1, Relaxed);
    let flips = flips && evaluation == tape.get(FLIP_AT);
    if flips {
        tape.set(REACHED, 1);
    }
    let tag = if outcome != flips { TRUE } else { FALSE };
    let is_new = seen.fetch_or(1 << tag, Relaxed) & (1 << tag) == 0;
    if tape.get(MODE) == TRACE || (tape.get(MODE) == SAMPLE && is_new) {
        tape.append(tag, 0, site, evaluation);
    }
    tag == TRUE
}

/// Which of a switch's mutants runs: 0 for the original.
pub extern "C" fn choice(switch: u32) -> u32 {
    let Some(tape) = Tape::open().filter(|tape| tape.get(SWITCH) == u64::from(switch) + 1) else {
        return 0;
    };
    tape.set(REACHED, 1);
    tape.get(CHOICE) as u32
}

/// Gives a switch's mutants the original's type. If they were plain arms of a `match`, the compiler would report only
/// the first one that doesn't fit, and we would need a build for each.
pub struct Same<T>(PhantomData<fn(T) -> T>);

impl<T> Same<T> {
    pub const TYPE: Self = Self(PhantomData);

    #[inline(always)]
    pub const fn of(self, value: T) -> T {
        value
    }
}

/// Reports a value. It asks for no trait, so it can't run the project's code.
pub fn value<T>(site: u32, value: &T) {
    let variant = std::mem::discriminant(value);
    // SAFETY: the name is that of the type behind the first pointer, and the second leads to its discriminant.
    unsafe {
        values::report(
            site,
            std::any::type_name::<T>(),
            (&raw const *value).cast(),
            (&raw const variant).cast(),
        )
    }
}

/// Reports a value and hands it on.
pub fn result<T>(site: u32, result: T) -> T {
    value(site, &result);
    result
}

/// Held by a `fmt` method. What it runs to describe a panic is not the test's doing.
pub struct Formatting(bool);

thread_local!(static MUTED: Cell<bool> = const { Cell::new(false) });
/// Spares every probe the look at its thread.
static MUTED_THREADS: AtomicUsize = AtomicUsize::new(0);

pub fn formatting() -> Formatting {
    let mutes = std::thread::panicking() && !MUTED.replace(true);
    MUTED_THREADS.fetch_add(usize::from(mutes), Relaxed);
    Formatting(mutes)
}

impl Drop for Formatting {
    fn drop(&mut self) {
        if self.0 {
            MUTED.set(false);
            MUTED_THREADS.fetch_sub(1, Relaxed);
        }
    }
}

fn listening() -> Option<Tape> {
    Tape::open().filter(|_| MUTED_THREADS.load(Relaxed) == 0 || !MUTED.get())
}

/// The same for a `const fn`: nothing while the compiler evaluates it. That takes an intrinsic, and without
/// `const_probes` they do nothing at run time either.
pub mod constant {
    macro_rules! at_run_time {
        ($($name:ident $(<$t:ident>)? ($($argument:ident: $kind:ty),*) -> $result:ty = $idle:expr;)*) => {$(
            #[allow(unused_variables, clippy::unused_unit)]
            pub const fn $name $(<$t>)? ($($argument: $kind),*) -> $result {
                const fn idle $(<$t>)? ($($argument: $kind),*) -> $result {
                    $idle
                }
                #[cfg(const_probes)]
                {
                    fn active $(<$t>)? ($($argument: $kind),*) -> $result {
                        super::$name($($argument),*)
                    }
                    std::intrinsics::const_eval_select(($($argument,)*), idle, active)
                }
                #[cfg(not(const_probes))]
                idle($($argument),*)
            }
        )*};
    }

    at_run_time! {
        hit(site: u32) -> () = ();
        step(site: u32) -> () = ();
        tick() -> () = ();
        condition(site: u32, outcome: bool) -> bool = outcome;
        matched(site: u32, outcome: bool) -> () = ();
        choice(switch: u32) -> u32 = 0;
        value<T>(site: u32, value: &T) -> () = ();
        result<T>(site: u32, result: T) -> T = result;
    }
}
