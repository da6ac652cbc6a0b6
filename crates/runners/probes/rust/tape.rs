//! The mapped file. All state is in it, so it survives a crash and is shared by threads and child processes.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64};

use crate::layout::*;

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn lseek(file: c_int, offset: c_long, whence: c_int) -> c_long;
    fn mmap(
        at: *mut c_void,
        length: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: c_long,
    ) -> *mut c_void;
    fn close(file: c_int) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

// These are the same on Linux and macOS.
const O_RDWR: c_int = 2;
const SEEK_END: c_int = 2;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const MAP_FAILED: *mut AtomicU64 = usize::MAX as *mut AtomicU64;

static MAPPED: AtomicPtr<AtomicU64> = AtomicPtr::new(std::ptr::null_mut());

#[derive(Clone, Copy)]
pub struct Tape(*const AtomicU64);

impl Tape {
    #[inline]
    pub fn open() -> Option<Self> {
        let mapped = MAPPED.load(Relaxed);
        let mapped = if mapped.is_null() { map() } else { mapped };
        (mapped != MAP_FAILED).then_some(Self(mapped))
    }

    pub fn word(self, at: usize) -> &'static AtomicU64 {
        // SAFETY: the mapping is never undone, and callers stay inside the layout that sized the file.
        unsafe { &*self.0.add(at) }
    }

    pub fn get(self, at: usize) -> u64 {
        self.word(at).load(Relaxed)
    }

    pub fn set(self, at: usize, value: u64) {
        self.word(at).store(value, Relaxed);
    }

    fn layout(self) -> Layout {
        Layout::new(
            self.get(MODE),
            self.get(STATEMENTS) as usize,
            self.get(SITES) as usize,
        )
    }

    pub fn cover(self, site: u32) {
        let (at, bit) = (HEADER + site as usize / 64, 1 << (site % 64));
        if u64::from(site) < self.get(STATEMENTS) && self.get(at) & bit == 0 {
            self.word(at).fetch_or(bit, Relaxed);
        }
    }

    /// Threads may lose a count, which is cheaper than sharing one exactly.
    pub fn count_step(self) {
        let steps = self.get(STEPS) + 1;
        self.set(STEPS, steps);
        if steps > self.get(STEP_LIMIT) {
            _exit(1);
        }
    }

    /// How often a site was reached, and a bit for each shape of what it saw.
    pub fn counters(self, site: u32) -> Option<(&'static AtomicU64, &'static AtomicU64)> {
        let position = u64::from(site).checked_sub(self.get(STATEMENTS))? as usize;
        let at = self.layout().counters + 2 * position;
        (u64::from(site) < self.get(SITES)).then(|| (self.word(at), self.word(at + 1)))
    }

    /// Only a tape that watches has the rings.
    pub fn append(self, tag: u64, length: usize, site: u32, payload: u64) {
        let at = self.layout().events
            + 2 * (self.word(EVENTS).fetch_add(1, Relaxed) as usize % MAX_EVENTS);
        self.set(at + 1, payload);
        self.set(at, (tag << 56) | ((length as u64) << 32) | u64::from(site));
    }

    pub fn append_value(self, site: u32, text: &[u8]) {
        let start = self.word(TEXT).fetch_add(text.len() as u64, Relaxed);
        let ring = self.0.wrapping_add(self.layout().text).cast::<AtomicU8>();
        for (at, byte) in (start as usize..).zip(text) {
            // SAFETY: the ring has `TEXT_BYTES` bytes.
            unsafe { &*ring.add(at % TEXT_BYTES) }.store(*byte, Relaxed);
        }
        self.append(VALUE, text.len(), site, start);
    }
}

/// Threads that race here each map the same file, which does no harm.
#[cold]
fn map() -> *mut AtomicU64 {
    // SAFETY: the strings end with a NUL, and the new mapping overlaps nothing.
    let mapped = unsafe {
        let path = getenv(VARIABLE.as_ptr());
        let file = if path.is_null() {
            -1
        } else {
            open(path, O_RDWR)
        };
        if file < 0 {
            MAP_FAILED
        } else {
            let length = lseek(file, 0, SEEK_END) as usize;
            let mapped = mmap(
                std::ptr::null_mut(),
                length,
                PROT_READ_WRITE,
                MAP_SHARED,
                file,
                0,
            );
            close(file);
            mapped.cast()
        }
    };
    MAPPED.store(mapped, Relaxed);
    mapped
}
