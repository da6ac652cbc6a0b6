//! From offsets in the program's text to offsets in the file's real bytes.
//!
//! The program's text is the file without its byte order mark, and with U+FFFD in place of whatever
//! is not UTF-8. Writing that text back would change a Latin-1 string, so we write the real bytes.

use std::ops::Range;

use faultloc_core::mutant::Edit;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A file's real bytes, addressed by offsets in the program's text.
pub struct Original {
    bytes: Vec<u8>,
    /// Where each run of valid UTF-8 starts, in order.
    runs: Vec<Run>,
}

struct Run {
    in_text: usize,
    in_bytes: usize,
}

impl Original {
    /// Falls back on `text` if there are no bytes, or if they are not those that `text` came from.
    pub fn new(text: &str, bytes: Option<Vec<u8>>) -> Self {
        bytes
            .and_then(|bytes| Self::aligned(text, bytes))
            .unwrap_or_else(|| Self {
                bytes: text.as_bytes().to_vec(),
                runs: vec![Run {
                    in_text: 0,
                    in_bytes: 0,
                }],
            })
    }

    fn aligned(text: &str, bytes: Vec<u8>) -> Option<Self> {
        let mut in_text = 0;
        let mut in_bytes = 0;
        if bytes.starts_with(BYTE_ORDER_MARK) && String::from_utf8_lossy(&bytes) != text {
            in_bytes = BYTE_ORDER_MARK.len();
        }
        if String::from_utf8_lossy(&bytes[in_bytes..]) != text {
            return None;
        }
        let mut runs = vec![Run { in_text, in_bytes }];
        for chunk in bytes[in_bytes..].utf8_chunks() {
            if !chunk.invalid().is_empty() {
                in_text += chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
                in_bytes += chunk.valid().len() + chunk.invalid().len();
                runs.push(Run { in_text, in_bytes });
            }
        }
        Some(Self { bytes, runs })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where one of the real bytes is in the text.
    pub fn offset_in_text(&self, in_bytes: usize) -> usize {
        let runs_before = self.runs.partition_point(|run| run.in_bytes <= in_bytes);
        let run = &self.runs[runs_before.saturating_sub(1)];
        run.in_text + in_bytes.saturating_sub(run.in_bytes)
    }

    /// The bytes before the text: a byte order mark, or nothing.
    pub fn mark(&self) -> &[u8] {
        &self.bytes[..self.offset(0)]
    }

    /// The real bytes of a range of the text.
    pub fn slice(&self, range: Range<usize>) -> &[u8] {
        &self.bytes[self.offset(range.start)..self.offset(range.end)]
    }

    /// Where a byte of the text is among the real bytes.
    pub fn offset(&self, in_text: usize) -> usize {
        let run = &self.runs[self.runs.partition_point(|run| run.in_text <= in_text) - 1];
        run.in_bytes + in_text - run.in_text
    }
}

/// A file's bytes with edits made to it. The edits' offsets are in `text`, which is the program's.
/// An edit that overlaps an earlier one is left out.
pub fn apply_edits(text: &str, original: Option<&[u8]>, edits: &[&Edit]) -> Vec<u8> {
    let original = Original::new(text, original.map(<[u8]>::to_vec));
    let mut edits = edits.to_vec();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut edited = original.mark().to_vec();
    let mut copied = 0;
    for edit in edits {
        if edit.range.start < copied {
            continue;
        }
        edited.extend(original.slice(copied..edit.range.start));
        edited.extend(edit.text.as_bytes());
        copied = edit.range.end;
    }
    edited.extend(original.slice(copied..text.len()));
    edited
}
