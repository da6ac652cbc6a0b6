//! Writes a file with its pieces, and leads from the result back to the pieces and to the original.

use std::ops::Range;

use crate::decoding::Original;
use crate::piece::Piece;
use crate::splice::{Side, insertions};

/// The default is the map of a file that was left as it is. Offsets are in real bytes.
#[derive(Default)]
pub struct SourceMap {
    /// In the order of the rewritten file.
    additions: Vec<Addition>,
    rewritten_lines: LineStarts,
    original_lines: LineStarts,
}

/// One stretch of added text.
pub struct Addition {
    /// In the rewritten file.
    pub range: Range<usize>,
    /// Where it stands in the original.
    origin: usize,
    pub piece: usize,
    /// Which of a switch's alternatives it is, if any.
    pub alternative: Option<usize>,
}

#[derive(Default)]
struct LineStarts(Vec<usize>);

/// A file's bytes with its live pieces in them.
pub fn render(original: &Original, pieces: &[Piece]) -> (Vec<u8>, SourceMap) {
    let ranges: Vec<Range<usize>> = pieces.iter().map(|piece| piece.range.clone()).collect();
    let mut bytes = Vec::with_capacity(2 * original.bytes().len());
    let mut additions = Vec::new();
    let mut copied = 0;
    for insertion in insertions(&ranges) {
        let piece = &pieces[insertion.owner];
        if !piece.is_live() {
            continue;
        }
        let mut add = |text: &[u8], alternative: Option<usize>| {
            if text.is_empty() {
                return;
            }
            let origin = original.offset(insertion.at);
            bytes.extend(&original.bytes()[copied..origin]);
            copied = origin;
            let range = bytes.len()..bytes.len() + text.len();
            bytes.extend(text);
            additions.push(Addition {
                range,
                origin,
                piece: insertion.owner,
                alternative,
            });
        };
        if let Some(switch) = piece
            .switch()
            .filter(|switch| switch.side == insertion.side)
        {
            add(switch.lead.as_bytes(), None);
            for (position, alternative) in switch.live_alternatives() {
                add(&alternative.code, Some(position));
            }
        }
        match insertion.side {
            Side::Before => add(piece.before.as_bytes(), None),
            Side::After => add(piece.after.as_bytes(), None),
        }
    }
    bytes.extend(&original.bytes()[copied..]);
    let map = SourceMap {
        additions,
        rewritten_lines: LineStarts::of(&bytes),
        original_lines: LineStarts::of(original.bytes()),
    };
    (bytes, map)
}

impl SourceMap {
    /// The additions that share a byte with a range of the rewritten file.
    pub fn additions_in(&self, range: &Range<usize>) -> &[Addition] {
        let end = range.end.max(range.start + 1);
        let first = self
            .additions
            .partition_point(|added| added.range.end <= range.start);
        let last = self
            .additions
            .partition_point(|added| added.range.start < end);
        &self.additions[first..last]
    }

    /// The addition that holds all of a range of the rewritten file.
    pub fn addition_around(&self, range: &Range<usize>) -> Option<&Addition> {
        let first = self.additions_in(range).first()?;
        (first.range.start <= range.start && range.end <= first.range.end).then_some(first)
    }

    /// Where a byte of the rewritten file is in the original. Added text is where it was put.
    pub fn original_offset(&self, at: usize) -> usize {
        let begun = self
            .additions
            .partition_point(|added| added.range.start <= at);
        match self.additions[..begun].last() {
            Some(added) => added.origin + at.saturating_sub(added.range.end),
            None => at,
        }
    }

    /// The original's line for a line of the rewritten file. Both count from 1.
    pub fn original_line(&self, line: u32) -> u32 {
        match self.bytes_of_line(line) {
            Some(bytes) => self
                .original_lines
                .line_at(self.original_offset(bytes.start)),
            None => line,
        }
    }

    /// A line of the rewritten file, without its line break.
    pub fn bytes_of_line(&self, line: u32) -> Option<Range<usize>> {
        let starts = &self.rewritten_lines.0;
        let start = *starts.get((line as usize).checked_sub(1)?)?;
        Some(start..*starts.get(line as usize)? - 1)
    }

    /// The line of the rewritten file that holds a byte.
    pub fn line_around(&self, at: usize) -> Option<Range<usize>> {
        self.bytes_of_line(self.rewritten_lines.line_at(at))
    }
}

impl LineStarts {
    /// One more start follows the last line, as if that ended with a line break too.
    fn of(bytes: &[u8]) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', bytes).map(|at| at + 1));
        starts.push(bytes.len() + 1);
        Self(starts)
    }

    fn line_at(&self, at: usize) -> u32 {
        self.0.partition_point(|start| *start <= at) as u32
    }
}
