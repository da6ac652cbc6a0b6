//! One addition to a file, and where it lands in the rewritten text.

use std::ops::Range;

use faultloc_core::ElementId;
use faultloc_core::runner::Support;
use faultloc_syntax::Node;
use faultloc_syntax::languages::rust::position::{Phase, phase};

use crate::Splices;

pub struct Piece {
    pub range: Range<usize>,
    pub before: String,
    pub after: String,
    pub purpose: Purpose,
    pub withdrawn: bool,
}

pub enum Purpose {
    Hit(ElementId),
    /// A step, a condition or a value.
    Watch,
    Switch(Switch),
}

/// A `match` with an arm for each mutant. They go just before the piece's `after`.
pub struct Switch {
    pub number: u32,
    /// What ends the first arm, which is the original code. Without it, the whole `match` comes before that code.
    pub closing: Option<&'static str>,
    pub mutants: Vec<Alternative>,
}

pub struct Alternative {
    /// In the plan.
    pub position: usize,
    pub arm: String,
    /// Where its edit begins.
    pub start: usize,
    /// It goes on where the original leaves, so the compiler may complain of code far from it.
    pub falls_through: bool,
    /// It adds a `continue`, so the compiler may complain of what was moved before it.
    pub repeats: bool,
}

/// The added texts, in the order of the rewritten file.
#[derive(Default)]
pub struct Rendered(Vec<Added>);

pub struct Added {
    pub range: Range<usize>,
    /// Where it stands in the original.
    origin: usize,
    pub piece: usize,
    pub mutant: Option<usize>,
}

impl Piece {
    pub fn new(
        purpose: Purpose,
        range: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        Self {
            range,
            before: before.into(),
            after: after.into(),
            purpose,
            withdrawn: false,
        }
    }

    pub fn mutants(&self) -> &[Alternative] {
        if let Purpose::Switch(switch) = &self.purpose {
            &switch.mutants
        } else {
            &[]
        }
    }

    /// Whether the original code ends up inside its brackets.
    pub fn encloses(&self) -> bool {
        match &self.purpose {
            Purpose::Switch(switch) => switch.closing.is_some(),
            _ => !self.before.is_empty() && !self.after.is_empty(),
        }
    }
}

/// The path of the probe's functions for code at a node.
pub fn probe_at(node: Node) -> &'static str {
    if phase(node) == Phase::Either {
        "__faultloc::constant"
    } else {
        "__faultloc"
    }
}

/// The original is choice 0.
pub fn choice(mutant: usize) -> u32 {
    mutant as u32 + 1
}

pub fn render(source: &str, pieces: &[Piece], support: &[Support]) -> (String, Rendered) {
    let (mut splices, mut wraps) = (Splices::default(), Vec::new());
    for (position, piece) in pieces
        .iter()
        .enumerate()
        .filter(|(_, piece)| !piece.withdrawn)
    {
        let mut sides = [
            vec![(piece.before.as_str(), None)],
            vec![(piece.after.as_str(), None)],
        ];
        if let Purpose::Switch(switch) = &piece.purpose {
            let live = switch
                .mutants
                .iter()
                .filter(|mutant| support[mutant.position] == Support::Switched);
            let arms: Vec<_> = live
                .map(|mutant| (mutant.arm.as_str(), Some(mutant.position)))
                .collect();
            if arms.is_empty() {
                continue;
            }
            let rest = arms.into_iter().chain(sides[1].pop());
            match switch.closing {
                Some(closing) => sides[1].extend([(closing, None)].into_iter().chain(rest)),
                None => sides[0].extend(rest),
            }
        }
        let [before, after] = sides
            .each_ref()
            .map(|parts| parts.iter().map(|(text, _)| *text).collect::<String>());
        splices.wrap(piece.range.clone(), before, after);
        wraps.push((position, sides));
    }
    let (text, places) = splices.apply_and_locate(source);
    let mut added = Vec::new();
    for ((piece, sides), places) in wraps.into_iter().zip(places) {
        let origins = [pieces[piece].range.start, pieces[piece].range.end];
        for ((parts, place), origin) in sides.into_iter().zip(places).zip(origins) {
            let mut start = place.start;
            for (part, mutant) in parts {
                added.push(Added {
                    range: start..start + part.len(),
                    origin,
                    piece,
                    mutant,
                });
                start += part.len();
            }
        }
    }
    added.retain(|added| !added.range.is_empty());
    added.sort_by_key(|added| added.range.start);
    (text, Rendered(added))
}

impl Rendered {
    /// The added text that holds a byte of the rewritten file, if any, and the byte's place in the original.
    pub fn locate(&self, at: usize) -> (Option<&Added>, usize) {
        match self.0[..self.0.partition_point(|added| added.range.start <= at)].last() {
            Some(added) if at < added.range.end => (Some(added), added.origin),
            Some(added) => (None, added.origin + at - added.range.end),
            None => (None, at),
        }
    }
}
