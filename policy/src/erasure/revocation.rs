//! Taking back an opt-out that was entered by mistake.

use serde::{Deserialize, Serialize};

use super::OptOut;
use crate::base::json::is_default;
use crate::base::{Timestamp, host};

/// The end of one opt-out. What it has erased stays erased, and every wait of its hosts runs on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revocation {
    hostname: String,
    subdomains: bool,
    received: Timestamp,
    revoked: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) host_stays_blocked: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    not_before: Option<Timestamp>,
}

impl Revocation {
    pub(crate) fn new(opt_out: &OptOut, not_before: Option<Timestamp>, now: Timestamp) -> Self {
        Self {
            hostname: opt_out.hostname().into(),
            subdomains: opt_out.subdomains(),
            received: opt_out.received(),
            revoked: now,
            host_stays_blocked: false,
            not_before: not_before.filter(|until| *until > now),
        }
    }

    /// The host that had opted out.
    pub fn hostname(&self) -> &str {
        &self.hostname
    }

    /// Whether the opt-out included the hosts under it.
    pub fn subdomains(&self) -> bool {
        self.subdomains
    }

    /// Whether the opt-out included this hostname.
    pub fn covers(&self, hostname: &str) -> bool {
        host::covers(&self.hostname, self.subdomains, hostname)
    }

    /// When the opt-out took effect. That tells it from an earlier or a later one of the same host.
    pub fn received(&self) -> Timestamp {
        self.received
    }

    /// When it ended.
    pub fn revoked(&self) -> Timestamp {
        self.revoked
    }

    /// Whether it lifts the block of an opt-out with this hostname and breadth. One with subdomains
    /// also lifts that of its hostname alone, unless that has an opt-out of its own.
    pub fn lifts(&self, opt_out: &OptOut) -> bool {
        opt_out.hostname() == self.hostname
            && if opt_out.subdomains() { self.subdomains } else { !self.host_stays_blocked }
    }

    pub(crate) fn host_stays_blocked(&self) -> bool {
        self.host_stays_blocked
    }

    /// Until when its hosts rest for waits of which their present sites know nothing.
    pub fn not_before(&self) -> Option<Timestamp> {
        self.not_before
    }

    /// Dated no later than `now`, with a rest of the same length.
    pub(super) fn rewind(&mut self, now: Timestamp) {
        if self.revoked > now {
            self.not_before = self.not_before.map(|until| now + until.since(self.revoked));
            self.revoked = now;
        }
    }
}
