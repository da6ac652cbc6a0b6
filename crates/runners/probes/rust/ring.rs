//! The latest lines of a long trace, held back until the process ends.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use crate::system::{self, File};

const BYTES: usize = 16 << 20;
/// faultloc keeps no more of a trace than this.
const MOST_LINES: usize = 200_000;

pub struct Ring {
    bytes: &'static [AtomicU8; BYTES],
    /// How many bytes were ever added, and how many of those have been written out or passed over.
    added: AtomicUsize,
    drained: AtomicUsize,
}

impl Ring {
    pub fn new() -> Option<Self> {
        Some(Self {
            // SAFETY: zeroed memory is a valid array of atomics, and it is never given back.
            bytes: unsafe { &*system::reserve(1)? },
            added: AtomicUsize::new(0),
            drained: AtomicUsize::new(0),
        })
    }

    pub fn add(&self, line: &[u8]) {
        let start = self.added.fetch_add(line.len(), Relaxed);
        for (position, byte) in (start..).zip(line) {
            self.bytes[position % BYTES].store(*byte, Relaxed);
        }
    }

    /// Writes out the latest whole lines that have not been written yet.
    pub fn drain(&self, file: File) {
        let end = self.added.load(Relaxed);
        let start = self.start_of_latest(self.drained.swap(end, Relaxed), end);
        let (before, from_start) = self.bytes.split_at(start % BYTES);
        let length = end - start;
        let until_wrap = length.min(from_start.len());
        file.write(from_start.get(..until_wrap).unwrap_or_default());
        file.write(before.get(..length - until_wrap).unwrap_or_default());
    }

    fn start_of_latest(&self, drained: usize, end: usize) -> usize {
        let oldest = drained.max(end.saturating_sub(BYTES));
        let mut start = end;
        let mut lines = 0;
        for position in (oldest..end).rev() {
            if self.bytes[position % BYTES].load(Relaxed) == b'\n' {
                start = position + 1;
                lines += 1;
                if lines > MOST_LINES {
                    return start;
                }
            }
        }
        // Where the ring has gone round, its oldest line has lost its beginning.
        if oldest == drained {
            drained.min(end)
        } else {
            start
        }
    }
}
