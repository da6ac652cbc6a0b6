//! What rewritten Rust code calls. faultloc compiles it with the project's own compiler, as the crate `__faultloc`.
//!
//! It never allocates, locks or unwinds, so it may be called from an allocator or a signal handler, and a call costs
//! the caller no landing pad. Outside a job it does nothing.
//! `faultloc_harness::protocol` says what it reads and writes.

#![allow(unexpected_cfgs)]
#![cfg_attr(
    const_probes,
    allow(internal_features),
    feature(core_intrinsics, const_eval_select)
)]

mod config;
mod ending;
mod line;
mod ring;
mod session;
mod system;
mod values;

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use config::Mode;
use session::Session;

/// A statement is about to run.
pub extern "C" fn hit(site: u32) {
    let Some(session) = listening() else { return };
    let is_reported = match session.config.mode {
        Mode::Cover => {
            session.last_statement.store(site, Relaxed);
            session.site(site).is_some_and(|state| state.mark(1))
        }
        Mode::Count | Mode::Sample => false,
        Mode::Trace => true,
    };
    session.count_step();
    if is_reported {
        session.report_hit(site);
    }
}

/// A statement of test code is about to run.
pub extern "C" fn step(site: u32) {
    let Some(session) = listening() else { return };
    session.progress.fetch_add(1, Relaxed);
    session.count_step();
    if session.config.mode == Mode::Trace {
        session.report_hit(site);
    }
}

/// A loop that has no probes goes round.
pub extern "C" fn tick() {
    if let Some(session) = Session::current() {
        session.count_step();
    }
}

/// Reports a condition's outcome, and gives the one to go on with.
pub extern "C" fn condition(site: u32, outcome: bool) -> bool {
    let Some(session) = listening() else {
        return outcome;
    };
    let flip = session.config.flip.filter(|flip| flip.site == site);
    decide(session, site, outcome, flip.map(|flip| flip.evaluation))
}

/// Reports whether a pattern matched, which can't be flipped.
pub extern "C" fn matched(site: u32, outcome: bool) {
    if let Some(session) = listening() {
        decide(session, site, outcome, None);
    }
}

fn decide(session: &Session, site: u32, mut outcome: bool, flipped_at: Option<u64>) -> bool {
    let mode = session.config.mode;
    let matters = flipped_at.is_some() || matches!(mode, Mode::Sample | Mode::Trace);
    let Some(state) = session.site(site).filter(|_| matters) else {
        return outcome;
    };
    let evaluation = state.count.fetch_add(1, Relaxed);
    if flipped_at == Some(evaluation) {
        session.report_reached();
        outcome = !outcome;
    }
    if mode == Mode::Trace || (mode == Mode::Sample && state.mark(1 << u8::from(outcome))) {
        let mut line = session.line("condition");
        session.observe(line.number(site).number(outcome).number(evaluation));
    }
    outcome
}

/// Which of a switch's mutants runs: 0 for the original, and otherwise one more than the mutant's position.
pub extern "C" fn choice(switch: u32) -> u32 {
    let Some(session) = Session::current() else {
        return 0;
    };
    match session.config.mutant {
        Some(mutant) if mutant.switch == switch => {
            session.report_reached();
            mutant.position + 1
        }
        _ => 0,
    }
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

fn listening() -> Option<&'static Session> {
    Session::current().filter(|_| MUTED_THREADS.load(Relaxed) == 0 || !MUTED.get())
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
