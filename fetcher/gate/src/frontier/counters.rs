//! The counts of one crawl.

use std::collections::BTreeMap;

use knigge_policy::{Code, Outage};
use serde::Serialize;

use crate::commit::Events;
use crate::store::tasks::Phase;

/// What one crawl on a [`Frontier`](super::Frontier) has committed so far.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Counters {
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
    /// Attempts that are put down to our own network or proxy. No other count includes them.
    pub excused: u64,
    /// The outage of our own network or proxy that lasts, so that only probes are sent.
    pub outage: Option<Outage>,
    /// Requests under way: permits of the gate that are not finished.
    #[serde(skip)]
    pub in_flight: u64,
    /// Whether the store is out of reach, so that no request starts.
    #[serde(skip)]
    pub is_stalled: bool,
}

impl Counters {
    pub(super) fn add(&mut self, committed: Events) {
        self.known += committed.queued;
        self.stored += committed.stored;
        self.log_entries += committed.entries;
        for event in committed.events {
            let kind = if event.is_answer { "answer" } else { "refusal" };
            let (url, reason) = (event.url.as_str(), event.reason.as_str());
            tracing::info!(url, reason, cause = event.cause.as_deref(), "{kind}");
            if event.reason == Code::OwnOutage {
                self.excused += 1;
                continue;
            }
            // The guard stops such a request before it connects.
            self.requests += u64::from(event.is_answer && event.reason != Code::PrivateAddress);
            if !event.is_control {
                self.done += u64::from(event.phase != Phase::Queued);
                let counts = if event.is_answer { &mut self.answers } else { &mut self.refused };
                *counts.entry(event.reason).or_default() += 1;
            }
        }
        self.known = self.known.max(self.done);
    }
}
