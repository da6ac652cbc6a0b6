//! How many failing and passing tests execute each element.

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

/// `ef` and `ep` count the failing and passing tests that execute an element, `nf` and `np` those that don't.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Counts {
    pub ef: u32,
    pub ep: u32,
    pub nf: u32,
    pub np: u32,
}

impl Counts {
    pub fn new(ef: u32, ep: u32, failing: u32, passing: u32) -> Self {
        Self {
            ef,
            ep,
            nf: failing - ef,
            np: passing - ep,
        }
    }

    pub fn failing(self) -> u32 {
        self.ef + self.nf
    }

    pub fn passing(self) -> u32 {
        self.ep + self.np
    }

    pub fn ochiai(self) -> f64 {
        if self.ef == 0 {
            return 0.0;
        }
        f64::from(self.ef) / (f64::from(self.failing()) * f64::from(self.ef + self.ep)).sqrt()
    }
}

/// For each of `elements` elements, how many of the sets hold it.
///
/// Tests execute code in stretches, so this adds up the stretches' ends and never visits the hits between them.
pub fn tally<'a>(elements: usize, sets: impl IntoIterator<Item = &'a RoaringBitmap>) -> Vec<u32> {
    let mut steps = vec![0_u32; elements + 1];
    for set in sets {
        let mut members = set.iter();
        while let Some(stretch) = members.next_range() {
            let (start, end) = (*stretch.start() as usize, *stretch.end() as usize + 1);
            steps[start] = steps[start].wrapping_add(1);
            steps[end] = steps[end].wrapping_sub(1);
        }
    }
    steps.pop();
    let mut count = 0_u32;
    for step in &mut steps {
        count = count.wrapping_add(*step);
        *step = count;
    }
    steps
}
