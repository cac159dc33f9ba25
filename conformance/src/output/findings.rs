//! A list that no input can make too long to read.

use serde::Serialize;

/// How many findings of one kind are kept in full. The rest are counted.
pub const MAX_LISTED: usize = 100;

/// Findings of one kind: all are counted, and the first 100 are listed.
#[derive(Debug, Clone, Serialize)]
pub struct Findings<T> {
    /// How many there are.
    pub count: u64,
    /// The first of them, in the order of the log.
    pub listed: Vec<T>,
}

impl<T> Default for Findings<T> {
    fn default() -> Self {
        Self { count: 0, listed: Vec::new() }
    }
}

impl<T> Findings<T> {
    pub(crate) fn add(&mut self, finding: impl FnOnce() -> T) {
        self.count += 1;
        if self.listed.len() < MAX_LISTED {
            self.listed.push(finding());
        }
    }
}
