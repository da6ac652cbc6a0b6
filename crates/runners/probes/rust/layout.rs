//! The tape: a file of 64-bit words that faultloc fills in, and that every process of one test maps.
//!
//! After the header come a bit for each statement, two counters for each other site, a ring of events
//! and a ring of the values' texts. This module is compiled into both sides.

/// The variable that names the file.
pub const VARIABLE: &std::ffi::CStr = c"FAULTLOC_TAPE";

pub const MODE: usize = 0;
pub const STATEMENTS: usize = 1;
pub const SITES: usize = 2;
/// The switch that is on, counted from 1, and which of its mutants runs.
pub const SWITCH: usize = 3;
pub const CHOICE: usize = 4;
/// The condition to flip, counted from 1, and at which of its evaluations.
pub const FLIP: usize = 5;
pub const FLIP_AT: usize = 6;
pub const STEP_LIMIT: usize = 7;
pub const STEPS: usize = 8;
pub const PROGRESS: usize = 9;
pub const REACHED: usize = 10;
/// The statement that began last, counted from 1.
pub const LAST: usize = 11;
/// How many events and bytes of text were ever written.
pub const EVENTS: usize = 12;
pub const TEXT: usize = 13;
pub const HEADER: usize = 14;

/// The modes, each of which does more than the one before.
pub const COVER: u64 = 0;
pub const COUNT: u64 = 1;
pub const SAMPLE: u64 = 2;
pub const TRACE: u64 = 3;

/// An event is two words: `tag << 56 | length << 32 | site`, and an evaluation's number or a text's position.
pub const HIT: u64 = 1;
pub const FALSE: u64 = 2;
pub const TRUE: u64 = 3;
/// Its text is the kind, the number, the length and the value's own text, with a NUL between them. The last is
/// absent, with its NUL, where the value has none.
pub const VALUE: u64 = 4;

pub const MAX_EVENTS: usize = 200_000;
pub const TEXT_BYTES: usize = 16 << 20;
pub const SAMPLES_PER_SITE: u64 = 16;
pub const MAX_TEXT: usize = 2000;

/// Where the parts begin, in words.
#[derive(Clone, Copy)]
pub struct Layout {
    pub counters: usize,
    pub events: usize,
    pub text: usize,
    pub end: usize,
}

impl Layout {
    pub fn new(mode: u64, statements: usize, sites: usize) -> Self {
        let counters = HEADER + statements.div_ceil(64);
        let events = counters + 2 * (sites - statements);
        let watching = usize::from(mode >= SAMPLE);
        let text = events + watching * 2 * MAX_EVENTS;
        Self {
            counters,
            events,
            text,
            end: text + watching * TEXT_BYTES / 8,
        }
    }
}
