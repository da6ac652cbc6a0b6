//! The memory that a test binary's probe shares with its stand-in: `probeShared` in the probe's `events.go`.

use std::io;
use std::path::Path;

use fs_err as fs;
use fs_err::os::unix::fs::FileExt;

/// Five counters of four bytes each come first.
const HEADER: usize = 20;
const BUFFER: usize = 128 << 10;

pub struct SharedFile {
    file: fs::File,
}

/// How far a test binary has got.
pub struct State {
    /// Whole lines of events that it has not written yet. Writing them twice does no harm.
    pub held_hits: String,
    pub open_tests: u32,
    pub failed_tests: u32,
    pub has_panicked: bool,
}

impl SharedFile {
    pub fn create(job: &Path, writer: &str) -> io::Result<Self> {
        let path = job.join(format!("shared-{writer}"));
        let file = fs::OpenOptions::new()
            .read(true)
            .write(true)
            .create_new(true)
            .open(path)?;
        file.set_len((HEADER + BUFFER) as u64)?;
        Ok(Self { file })
    }

    pub fn read(&self) -> io::Result<State> {
        let mut header = [0; HEADER];
        self.file.read_exact_at(&mut header, 0)?;
        let counter = |position: usize| u32::from_ne_bytes(header.as_chunks().0[position]);
        let mut held = vec![0; BUFFER.min(counter(0) as usize)];
        self.file.read_exact_at(&mut held, HEADER as u64)?;
        // The probe may have been adding to its last line, in place of the line break.
        if let Some(last) = held.last_mut() {
            *last = b'\n';
        }
        Ok(State {
            held_hits: String::from_utf8_lossy(&held).into_owned(),
            open_tests: counter(1),
            failed_tests: counter(2),
            has_panicked: counter(3) != 0,
        })
    }
}
