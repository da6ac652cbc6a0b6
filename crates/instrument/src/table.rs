//! The numbering of sites. A statement's site has its element's id, and all other sites follow those.

use std::collections::HashSet;

use faultloc_core::site::{Site, SiteId};
use faultloc_core::{ElementId, Program};
use xxhash_rust::xxh3::xxh3_64;

/// Every file's number is below this.
pub const FILE_NUMBERS: usize = 1 << 18;

/// A number for each file, by its id. It comes from the file's path, so it stays when other files come and go.
///
/// Of two paths with one hash, the later takes the next free number. Files beyond [`FILE_NUMBERS`] get none.
pub fn file_numbers(program: &Program) -> Vec<usize> {
    let mut taken = HashSet::new();
    let mut numbers = Vec::new();
    for file in program.files.iter().take(FILE_NUMBERS) {
        let mut number = xxh3_64(file.path.as_bytes()) as usize % FILE_NUMBERS;
        while !taken.insert(number) {
            number = (number + 1) % FILE_NUMBERS;
        }
        numbers.push(number);
    }
    numbers
}

#[derive(Default)]
pub struct Table(Vec<Site>);

impl Table {
    pub fn new(program: &Program) -> Self {
        Self(
            (0..program.elements.len() as ElementId)
                .map(Site::Statement)
                .collect(),
        )
    }

    pub fn add(&mut self, site: Site) -> SiteId {
        self.0.push(site);
        (self.0.len() - 1) as SiteId
    }

    pub fn into_sites(self) -> Vec<Site> {
        self.0
    }
}
