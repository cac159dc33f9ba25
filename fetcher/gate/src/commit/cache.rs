//! Recently used sites, so that their state and control files are not parsed for each request.

use quick_cache::Weighter;

use super::LockedSite;

/// The bytes, roughly, that the cache may hold.
const CAPACITY: u64 = 64 << 20;

pub(crate) struct Cache(quick_cache::unsync::Cache<String, LockedSite, ByBytes>);

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, LockedSite> for ByBytes {
    fn weight(&self, _: &String, site: &LockedSite) -> u64 {
        // A heavier entry would not be admitted, and the largest sites cost the most to parse.
        (site.weight() as u64).min(CAPACITY / 2)
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self(quick_cache::unsync::Cache::with_weighter(4096, CAPACITY, ByBytes))
    }
}

impl Cache {
    /// A copy from a transaction that was rolled back, or from before another process's change, has
    /// another version.
    pub fn take(&mut self, name: &str, version: i64) -> Option<LockedSite> {
        let (_, site) = self.0.remove(name)?;
        (site.saved.version == version).then_some(site)
    }

    /// A copy that may be out of date.
    pub fn peek(&self, name: &str) -> Option<&LockedSite> {
        self.0.peek(name)
    }

    pub fn put(&mut self, site: LockedSite) {
        self.0.insert(site.name().into(), site);
    }
}
