//! One file that is being rewritten.

use std::collections::HashSet;
use std::ops::Range;

use faultloc_core::ElementId;
use faultloc_core::runner::Support;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::decoding::Original;
use crate::piece::{Piece, Purpose, Standing};
use crate::source_map::{SourceMap, render};

pub struct File {
    pub original: Original,
    /// Of two with the same range, the earlier is outermost.
    pub pieces: Vec<Piece>,
    /// The functions that are not inside another, in order.
    pub functions: Vec<Range<usize>>,
    /// The statements that run, and that have no safe place for a probe.
    pub unsafe_to_probe: Vec<ElementId>,
    /// The plan's mutants that got no switch since they can't be valid code.
    pub invalid_mutants: Vec<usize>,
    /// Of the bytes as they were last written.
    pub map: SourceMap,
    /// The places in the user's own text at which an error has been reported before.
    pub earlier_errors: HashSet<usize>,
}

impl File {
    /// A file with no pieces.
    pub fn new(original: Original) -> Self {
        Self {
            original,
            pieces: Vec::new(),
            functions: Vec::new(),
            unsafe_to_probe: Vec::new(),
            invalid_mutants: Vec::new(),
            map: SourceMap::default(),
            earlier_errors: HashSet::new(),
        }
    }

    /// The rewritten bytes, unless there is nothing to add.
    pub fn render(&mut self) -> Option<Vec<u8>> {
        let is_wanted = |piece: &Piece| piece.is_live() && !matches!(piece.purpose, Purpose::Setup);
        if !self.pieces.iter().any(is_wanted) {
            self.map = SourceMap::default();
            return None;
        }
        let (bytes, map) = render(&self.original, &self.pieces);
        self.map = map;
        Some(bytes)
    }

    /// Where a byte of the rewritten file is in the program's text.
    pub fn offset_in_text(&self, rewritten: usize) -> usize {
        self.original
            .offset_in_text(self.map.original_offset(rewritten))
    }

    /// The function that holds a byte of the text.
    pub fn function_at(&self, at: usize) -> Option<Range<usize>> {
        let position = self
            .functions
            .partition_point(|function| function.end <= at);
        self.functions
            .get(position)
            .filter(|function| function.start <= at)
            .cloned()
    }

    /// The function that holds a byte of the text, or else all between the two nearest.
    pub fn region_at(&self, at: usize) -> Range<usize> {
        self.function_at(at).unwrap_or_else(|| {
            let next = self
                .functions
                .partition_point(|function| function.end <= at);
            let start = self.functions[..next]
                .last()
                .map_or(0, |function| function.end);
            start
                ..self
                    .functions
                    .get(next)
                    .map_or(usize::MAX, |function| function.start)
        })
    }

    pub fn withdraw(&mut self, piece: usize) {
        if matches!(self.pieces[piece].purpose, Purpose::Setup) {
            for other in &mut self.pieces {
                other.is_withdrawn = true;
            }
        }
        self.pieces[piece].is_withdrawn = true;
    }

    pub fn take_out(&mut self, piece: usize, alternative: usize, standing: Standing) {
        if let Purpose::Switch(switch) = &mut self.pieces[piece].purpose {
            switch.alternatives[alternative].standing = standing;
        }
    }

    /// How the mutant at a position in a switch can be run.
    pub fn support(&self, piece: usize, alternative: usize) -> Support {
        let piece = &self.pieces[piece];
        let mutant = piece
            .switch()
            .map(|switch| &switch.alternatives[alternative]);
        match mutant.map_or(Standing::Live, |mutant| mutant.standing) {
            Standing::Rejected { .. } => Support::Rejected,
            Standing::SetAside => Support::EditOnly,
            // It was the switch that failed, and its mutants may well compile without it.
            Standing::Live if piece.is_withdrawn => Support::EditOnly,
            Standing::Live => Support::Switched,
        }
    }

    /// For each probe, its position among the pieces and a key that lasts until the file changes.
    pub fn probe_keys(&self) -> Vec<(usize, u64)> {
        let digest = xxh3_64(self.original.bytes());
        let probes = self
            .pieces
            .iter()
            .enumerate()
            .filter(|(_, piece)| piece.is_probe());
        let key = |position: usize, piece: &Piece| {
            let place = [position, piece.range.start, piece.range.end]
                .map(|part| (part as u64).to_le_bytes());
            xxh3_64_with_seed(place.as_flattened(), digest)
        };
        probes
            .map(|(position, piece)| (position, key(position, piece)))
            .collect()
    }
}
