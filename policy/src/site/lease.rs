//! The requests that are under way.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::reason::{Code, Reason};

/// A client that times out at the deadline needs a moment to say so. Only after it is the outcome
/// unknown.
const GRACE: Duration = Duration::from_secs(1);

/// A permission that has been given and not yet settled. Its number is the fence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub ticket: u64,
    pub hostname: String,
    pub start: Timestamp,
    pub deadline: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_for_robots: bool,
}

impl Lease {
    pub fn lapses(&self) -> Timestamp {
        self.deadline + GRACE
    }

    fn has_lapsed(&self, now: Timestamp) -> bool {
        now >= self.lapses()
    }

    /// What it does to other requests of its host or site.
    pub fn wait(&self) -> Reason {
        Reason::new(Code::InFlight).lasting(self.lapses())
    }
}

/// The open leases of a site, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Leases(Vec<Lease>);

impl Leases {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Lease> {
        self.0.iter()
    }

    pub fn open(&mut self, lease: Lease) {
        self.0.push(lease);
    }

    pub fn is_open(&self, ticket: u64, hostname: &str) -> bool {
        self.position(ticket, hostname).is_some()
    }

    /// Ends the lease with this number. A late answer finds none, and so releases no newer one.
    pub fn close(&mut self, ticket: u64, hostname: &str) -> Option<Lease> {
        self.position(ticket, hostname).map(|index| self.0.remove(index))
    }

    pub fn any_lapsed(&self, now: Timestamp) -> bool {
        self.0.iter().any(|lease| lease.has_lapsed(now))
    }

    /// Ends those whose answer is overdue, as after a crash.
    pub fn close_lapsed(&mut self, now: Timestamp) -> Vec<Lease> {
        self.0.extract_if(.., |lease| lease.has_lapsed(now)).collect()
    }

    pub fn retain(&mut self, keeps: impl FnMut(&Lease) -> bool) {
        self.0.retain(keeps);
    }

    /// Starts at `now` each that a wrong clock has dated later, with its whole length.
    pub fn rewind(&mut self, now: Timestamp) {
        for lease in self.0.iter_mut().filter(|lease| lease.start > now) {
            (lease.start, lease.deadline) = (now, now + lease.deadline.since(lease.start));
        }
    }

    fn position(&self, ticket: u64, hostname: &str) -> Option<usize> {
        self.0.iter().position(|lease| lease.ticket == ticket && lease.hostname == hostname)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Timestamp {
        Timestamp::from_micros(0) + Duration::from_secs(seconds)
    }

    fn one(ticket: u64, start: u64) -> Leases {
        let (hostname, start, deadline) = ("a.example".into(), at(start), at(start + 30));
        Leases(vec![Lease { ticket, hostname, start, deadline, is_for_robots: false }])
    }

    #[test]
    fn only_its_own_answer_ends_a_lease_and_only_once() {
        let mut leases = one(2, 0);
        assert!(leases.close(1, "a.example").is_none() && leases.close(2, "b.example").is_none());
        assert!(leases.close(2, "a.example").is_some());
        assert!(leases.close(2, "a.example").is_none());
    }

    #[test]
    fn a_lease_lapses_when_the_wait_for_it_ends() {
        let mut leases = one(1, 0);
        assert_eq!(leases.0[0].wait().until(), Some(at(31)));
        assert!(leases.close_lapsed(at(30)).is_empty());
        assert_eq!((leases.close_lapsed(at(31)).len(), leases.is_empty()), (1, true));
    }

    #[test]
    fn a_clock_that_is_set_back_leaves_a_lease_its_length() {
        let mut leases = one(1, 1000);
        leases.rewind(at(5));
        assert_eq!((leases.0[0].start, leases.0[0].deadline), (at(5), at(35)));
    }
}
