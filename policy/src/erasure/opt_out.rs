//! An opt-out: whom it covers, and its deadlines.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::clock::Marks;
use crate::base::{Error, Timestamp, host};
use crate::profile::{Conduct, Store};
use crate::reason::Code;
use crate::storage::Removal;

/// How long before the erasure deadline a host's log entries go, so that a daily purge is in time.
const PURGE_MARGIN: Duration = Duration::from_secs(2 * 86_400);

/// An owner's request to be left alone and erased, with its deadlines. It goes by hostname,
/// whichever sites its hosts belong to. Keep it for good, as JSON through serde.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "an opt-out carries the deadlines for delisting and erasure"]
pub struct OptOut {
    hostname: String,
    subdomains: bool,
    received: Timestamp,
    removal: Removal,
    erase_by: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    doubted_clock: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entered: Option<Timestamp>,
}

/// When the last rows go that a deadline bears on.
pub(super) fn purge_from(received: Timestamp, due: Timestamp) -> Timestamp {
    let term = due.since(received);
    received + (term - PURGE_MARGIN.min(term / 10))
}

impl OptOut {
    /// Under a clock in doubt it is dated at the last step, since a deadline may come too early but
    /// never too late.
    pub(crate) fn new(
        hostname: String,
        subdomains: bool,
        conduct: &Conduct,
        marks: Marks,
        now: Timestamp,
    ) -> Result<Self, Error> {
        if subdomains && host::is_registry(&hostname) {
            return Err(Error::new(format!(
                "{hostname} is a public suffix, so its subdomains have other owners; name each"
            )));
        }
        let doubted_clock = marks.doubt(now).map(|_| now);
        let received = doubted_clock.map_or(now, |_| marks.last_step());
        let removal = Removal::new(Store::None, Code::OptedOut, conduct, received);
        let erase_by = received + conduct.erase_within();
        Ok(Self { hostname, subdomains, received, removal, erase_by, doubted_clock, entered: None })
    }

    /// The same for a request that came in before it was entered. Its deadlines run from then.
    pub fn received_at(self, received: Timestamp) -> Self {
        match received < self.received {
            true => Self { entered: Some(self.entered()), ..self.dated(received) },
            false => self,
        }
    }

    /// The host that opted out.
    pub fn hostname(&self) -> &str {
        &self.hostname
    }

    /// Whether it includes the hosts under it.
    pub fn subdomains(&self) -> bool {
        self.subdomains
    }

    /// What a repeat has in common with it.
    pub(super) fn key(&self) -> (&str, bool) {
        (&self.hostname, self.subdomains)
    }

    /// Whether it includes this hostname.
    pub fn covers(&self, hostname: &str) -> bool {
        host::covers(&self.hostname, self.subdomains, hostname)
    }

    /// Whether it erases the records of which
    /// [`Record::erased_with`](crate::log::Record::erased_with) says this.
    #[doc(hidden)]
    pub fn erases(&self, erased_with: &str) -> bool {
        erased_with.is_empty() || self.covers(erased_with)
    }

    /// When it came in, and its deadlines began to run.
    pub fn received(&self) -> Timestamp {
        self.received
    }

    /// When it took effect. That is when it came in, unless it was [entered later](Self::received_at).
    pub fn entered(&self) -> Timestamp {
        self.entered.unwrap_or(self.received)
    }

    /// What the clock read then, if it contradicted the times that the state had recorded.
    pub fn doubted_clock(&self) -> Option<Timestamp> {
        self.doubted_clock
    }

    /// The notice to a search index for each of its stored pages.
    pub fn removal(&self) -> &Removal {
        &self.removal
    }

    /// When its content and log entries must be gone.
    pub fn erase_by(&self) -> Timestamp {
        self.erase_by
    }

    /// When to erase its log entries. Until then they can answer a complaint.
    pub fn purge_from(&self) -> Timestamp {
        purge_from(self.received, self.erase_by)
    }

    /// The same, with no later deadlines than this conduct gives.
    pub(crate) fn within(&self, conduct: &Conduct) -> Self {
        let removal =
            self.removal.due(self.removal.by().min(self.received + conduct.delist_within()));
        Self {
            removal,
            erase_by: self.erase_by.min(self.received + conduct.erase_within()),
            ..self.clone()
        }
    }

    /// The same with its true dates, if the operator's word that it is `now` shows them to be
    /// others.
    pub(super) fn redated(&self, marks: Marks, now: Timestamp) -> Option<Self> {
        // A step since then was made by a clock that was believed, so the doubted one was wrong.
        let confirmed =
            self.doubted_clock.filter(|read| *read <= now && self.received >= marks.last_step());
        let received = confirmed.unwrap_or(self.received.min(now));
        let entered = self.entered.min(Some(now));
        (received != self.received).then(|| Self { entered, ..self.dated(received) })
    }

    fn dated(&self, received: Timestamp) -> Self {
        let moved = |deadline: Timestamp| received + deadline.since(self.received);
        Self {
            received,
            removal: self.removal.due(moved(self.removal.by())),
            erase_by: moved(self.erase_by),
            doubted_clock: None,
            ..self.clone()
        }
    }
}
