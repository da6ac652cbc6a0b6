//! The numbering of sites. A statement's site has its element's id, and all other sites follow those.

use faultloc_core::site::{Site, SiteId};
use faultloc_core::{ElementId, Program};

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
