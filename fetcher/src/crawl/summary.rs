//! The counts of one crawl.

use std::collections::BTreeMap;

use knigge_gate::Counters;
use knigge_policy::Code;
use serde::Serialize;

/// What one call of [`State::crawl`](crate::State::crawl) has committed so far.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Requests that have ended, those for control files included.
    pub requests: u64,
    /// Answers to requests for pages and sitemaps, by what they came to.
    pub answers: BTreeMap<Code, u64>,
    /// URLs that were not requested, by the deciding reason.
    pub refused: BTreeMap<Code, u64>,
    /// Pages that were stored, in full or in part.
    pub stored: u64,
    /// URLs that are done with for now, whether answered or refused.
    pub done: u64,
    /// URLs that were queued at the start or have joined since. Other processes may take some.
    pub known: u64,
    /// Entries added to the log for decisions and their outcomes.
    pub log_entries: u64,
    /// Requests under way.
    #[serde(skip)]
    pub in_flight: u64,
    /// Whether the store is out of reach, so that no request starts.
    #[serde(skip)]
    pub is_stalled: bool,
}

impl Summary {
    pub(super) fn new(counters: Counters, in_flight: usize, is_stalled: bool) -> Self {
        let Counters { requests, answers, refused, stored, done, known, log_entries, .. } =
            counters;
        let in_flight = in_flight as u64;
        Self { requests, answers, refused, stored, done, known, log_entries, in_flight, is_stalled }
    }
}
