//! Our side of the file that a test's probes write to.

#[allow(dead_code)]
#[path = "../../probes/rust/layout.rs"]
pub mod layout;

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;

use faultloc_core::runner::Event;
use faultloc_core::value::Value;
use roaring::RoaringBitmap;
use tempfile::NamedTempFile;

use self::layout::*;

const _: () = {
    assert!(
        MAX_EVENTS == faultloc_core::runner::MAX_EVENTS
            && MAX_TEXT == faultloc_core::value::MAX_TEXT
    );
    assert!(SAMPLES_PER_SITE as usize == faultloc_core::runner::SAMPLES_PER_SITE);
};

pub type Header = [u64; HEADER];

pub struct Tape {
    file: NamedTempFile,
    layout: Layout,
}

/// A header with nothing switched on and no limit.
pub fn header(mode: u64, statements: usize, sites: usize) -> Header {
    let mut header = [0; HEADER];
    (header[MODE], header[STATEMENTS], header[SITES]) = (mode, statements as u64, sites as u64);
    header[STEP_LIMIT] = u64::MAX;
    header
}

impl Tape {
    /// The file is sparse, so only what a test writes takes room.
    pub fn new(folder: &Path, header: Header) -> io::Result<Self> {
        let layout = Layout::new(
            header[MODE],
            header[STATEMENTS] as usize,
            header[SITES] as usize,
        );
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(header.map(u64::to_ne_bytes).as_flattened())?;
        file.as_file().set_len(8 * layout.end as u64)?;
        Ok(Self { file, layout })
    }

    pub fn offer(&self, command: &mut Command) {
        command.env(&*VARIABLE.to_string_lossy(), self.file.path());
    }

    /// What a test cut off reads as zeros.
    fn bytes(&self, word: usize, count: usize) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.file.as_file(), Vec::with_capacity(count));
        file.seek(SeekFrom::Start(8 * word as u64))?;
        file.take(count as u64).read_to_end(&mut bytes)?;
        bytes.resize(count, 0);
        Ok(bytes)
    }

    fn words(&self, start: usize, count: usize) -> io::Result<Vec<u64>> {
        Ok(self
            .bytes(start, 8 * count)?
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_ne_bytes(*word))
            .collect())
    }

    pub fn header(&self) -> io::Result<Vec<u64>> {
        self.words(0, HEADER)
    }

    pub fn covered(&self) -> io::Result<RoaringBitmap> {
        let words = self.words(HEADER, self.layout.counters - HEADER)?;
        let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        Ok(RoaringBitmap::from_lsb0_bytes(0, &bytes))
    }

    /// The last events, oldest first. A mutant may write anywhere, so one that names no site is passed over.
    pub fn events(&self, header: &[u64], sites: usize) -> io::Result<Vec<Event>> {
        let (written, text_written) = (header[EVENTS] as usize, header[TEXT] as usize);
        let ring = self.words(self.layout.events, 2 * written.min(MAX_EVENTS))?;
        let text = self.bytes(self.layout.text, text_written.min(TEXT_BYTES))?;
        let event = |number: usize| {
            let (head, payload) = (
                ring[2 * (number % MAX_EVENTS)],
                ring[2 * (number % MAX_EVENTS) + 1],
            );
            let site = Some(head as u32).filter(|site| (*site as usize) < sites)?;
            match head >> 56 {
                HIT => Some(Event::Hit(site)),
                tag @ (FALSE | TRUE) => Some(Event::Condition {
                    site,
                    outcome: tag == TRUE,
                    evaluation: payload,
                }),
                VALUE if text_written.checked_sub(payload as usize)? <= TEXT_BYTES => {
                    let places = (payload as usize..).take((head >> 32) as usize & 0xffff);
                    let bytes: Option<Vec<u8>> = places
                        .map(|at| text.get(at % TEXT_BYTES).copied())
                        .collect();
                    Some(Event::Value(site, value(&String::from_utf8_lossy(&bytes?))))
                }
                _ => None,
            }
        };
        Ok((written.saturating_sub(MAX_EVENTS)..written)
            .filter_map(event)
            .collect())
    }
}

fn value(record: &str) -> Value {
    let mut fields = record.splitn(4, '\0');
    Value {
        kind: fields.next().unwrap_or_default().to_owned(),
        number: fields
            .next()
            .and_then(|number| number.parse().ok())
            .filter(|number: &f64| number.is_finite()),
        length: fields.next().and_then(|length| length.parse().ok()),
        text: fields.next().map(str::to_owned),
    }
}
