//! Recently used sites, kept so that their state and control files need not be parsed for each
//! request.

use std::collections::HashMap;

use super::OpenSite;

/// The bytes, roughly, after which a generation is full.
const GENERATION: usize = 16 << 20;

/// Two generations: when the young one is full, the old one is dropped.
#[derive(Default)]
pub(crate) struct Cache {
    young: HashMap<String, Entry>,
    old: HashMap<String, Entry>,
    young_weight: usize,
}

struct Entry {
    site: OpenSite,
    version: i64,
    weight: usize,
}

impl Cache {
    /// A copy from a transaction that was rolled back, or from before another process's change, has
    /// another version.
    pub fn take(&mut self, name: &str, version: i64) -> Option<OpenSite> {
        let young = self.young.remove(name).inspect(|entry| self.young_weight -= entry.weight);
        young
            .or_else(|| self.old.remove(name))
            .filter(|entry| entry.version == version)
            .map(|entry| entry.site)
    }

    pub fn put(&mut self, site: OpenSite, version: i64, weight: usize) {
        if self.young_weight > GENERATION {
            (self.old, self.young_weight) = (std::mem::take(&mut self.young), 0);
        }
        self.young_weight += weight;
        self.young.insert(site.name().into(), Entry { site, version, weight });
    }
}
