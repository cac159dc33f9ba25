//! Many patterns, of which a URL meets only those that start as it does.

use std::collections::{BTreeMap, BTreeSet};

use url::Url;

use super::escape;
use super::pattern::{Budget, matches};

/// A pattern as it is compared, and as it was written.
type Spellings = (Vec<u8>, String);

#[derive(Debug, Default)]
pub(crate) struct PatternSet {
    /// By what stands before the first `*` or `$`.
    by_start: BTreeMap<Vec<u8>, Vec<Spellings>>,
    start_lengths: BTreeSet<usize>,
}

impl PatternSet {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Self {
        let mut set = Self::default();
        for written in patterns {
            let mut pattern = Vec::new();
            escape::push_pattern(written.as_bytes(), &mut pattern);
            let length = memchr::memchr2(b'*', b'$', &pattern).unwrap_or(pattern.len());
            set.start_lengths.insert(length);
            let start = pattern[..length].to_vec();
            set.by_start.entry(start).or_default().push((pattern, written.clone()));
        }
        set
    }

    /// A pattern that matches, or that takes too much work to rule out.
    pub fn find(&self, url: &Url) -> Option<&str> {
        let mut budget = Budget::for_one_check();
        escape::with_target(url, |target| {
            let lengths = self.start_lengths.range(..=target.bytes.len());
            let starts = lengths.filter_map(|length| self.by_start.get(&target.bytes[..*length]));
            let mut candidates = starts.flatten();
            let found = candidates.find(|it| matches(&it.0, target, &mut budget) != Ok(false));
            found.map(|it| it.1.as_str())
        })
    }
}
