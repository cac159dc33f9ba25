//! Recently used sites, so that their state and control files are not parsed for each request.

use quick_cache::Weighter;

use super::LockedSite;

/// The bytes, roughly, that the cache may hold.
const CAPACITY: u64 = 32 << 20;

pub(crate) struct Cache(quick_cache::unsync::Cache<String, Entry, ByBytes>);

struct Entry {
    site: LockedSite,
    version: i64,
    bytes: usize,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, Entry> for ByBytes {
    fn weight(&self, _: &String, entry: &Entry) -> u64 {
        // A heavier entry would not be admitted, and the largest sites cost the most to parse.
        (entry.bytes as u64).min(CAPACITY / 2)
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
        let (_, entry) = self.0.remove(name)?;
        (entry.version == version).then_some(entry.site)
    }

    pub fn put(&mut self, site: LockedSite, version: i64, bytes: usize) {
        self.0.insert(site.name().into(), Entry { site, version, bytes });
    }
}
