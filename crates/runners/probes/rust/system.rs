//! The few calls to the C library that the probe makes. None of them allocates.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn fcntl(file: c_int, command: c_int, ...) -> c_int;
    fn read(file: c_int, bytes: *mut c_void, count: usize) -> isize;
    fn write(file: c_int, bytes: *const c_void, count: usize) -> isize;
    fn close(file: c_int) -> c_int;
    fn mmap(
        at: *mut c_void,
        length: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: c_long,
    ) -> *mut c_void;
    pub safe fn getpid() -> c_int;
    pub safe fn _exit(status: c_int) -> !;
}

const IS_LINUX: bool = cfg!(target_os = "linux");
const O_RDONLY: c_int = 0;
const O_WRONLY: c_int = 1;
const O_APPEND: c_int = if IS_LINUX { 0x400 } else { 0x8 };
const F_DUPFD_CLOEXEC: c_int = if IS_LINUX { 1030 } else { 67 };
const PROT_READ_WRITE: c_int = 3;
const MAP_PRIVATE: c_int = 2;
const MAP_ANONYMOUS: c_int = if IS_LINUX { 0x20 } else { 0x1000 };
const LONGEST_PATH: usize = 1024;
/// The file of events gets a descriptor from here on, so that the project's own keep their numbers.
const OUT_OF_THE_WAY: c_int = 200;

/// An open file. It stays open until [`File::close`].
#[derive(Clone, Copy)]
pub struct File(c_int);

/// The value of an environment variable, for use at once.
pub fn variable(name: &CStr) -> Option<&'static [u8]> {
    // SAFETY: the name ends with a NUL, and so does a value that is found.
    unsafe {
        let value = getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value).to_bytes())
    }
}

/// Zeroed memory that is never given back. Only the pages that are touched take room.
pub fn reserve<T>(count: usize) -> Option<*mut T> {
    let length = count.max(1).checked_mul(size_of::<T>())?;
    let flags = MAP_PRIVATE | MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping overlaps nothing.
    let mapped = unsafe { mmap(std::ptr::null_mut(), length, PROT_READ_WRITE, flags, -1, 0) };
    (mapped as isize != -1).then_some(mapped.cast())
}

impl File {
    pub fn for_reading(folder: &[u8], name: &[u8]) -> Option<Self> {
        Self::open(folder, name, O_RDONLY)
    }

    pub fn for_appending(folder: &[u8], name: &[u8]) -> Option<Self> {
        let low = Self::open(folder, name, O_WRONLY | O_APPEND)?;
        // SAFETY: this command takes one integer.
        let high = unsafe { fcntl(low.0, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY) };
        if high < 0 {
            return Some(low);
        }
        low.close();
        Some(Self(high))
    }

    fn open(folder: &[u8], name: &[u8], flags: c_int) -> Option<Self> {
        let mut path = [0u8; LONGEST_PATH];
        if folder.len() + name.len() + 2 > path.len() {
            return None;
        }
        for (slot, byte) in path.iter_mut().zip(folder.iter().chain(b"/").chain(name)) {
            *slot = *byte;
        }
        // SAFETY: the path is shorter than its zeroed buffer, so it ends with a NUL.
        let file = unsafe { open(path.as_ptr().cast(), flags) };
        (file >= 0).then_some(Self(file))
    }

    /// As much of the file as fits in `buffer`.
    pub fn read(self, buffer: &mut [u8]) -> &[u8] {
        // SAFETY: the pointer and the length describe `buffer`.
        let count = unsafe { read(self.0, buffer.as_mut_ptr().cast(), buffer.len()) };
        buffer.get(..count as usize).unwrap_or_default()
    }

    /// Writes the bytes in one call. `T` is `u8` or its atomic twin.
    pub fn write<T>(self, bytes: &[T]) {
        // SAFETY: the pointer and the length describe `bytes`.
        unsafe { write(self.0, bytes.as_ptr().cast(), size_of_val(bytes)) };
    }

    pub fn close(self) {
        // SAFETY: the descriptor is our own.
        unsafe { close(self.0) };
    }
}
