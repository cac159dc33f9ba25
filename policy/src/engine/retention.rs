//! The engine's steps for `erasure.log`.

use std::time::Duration;

use super::Engine;
use crate::base::{Timestamp, host};
use crate::erasure::Hold;
use crate::log::{Checkpoint, Cut, Event, Expiry, Record, is_site};
use crate::profile::Retention;
use crate::site::Site;

/// A chain gets a snapshot this often at most, and an entry outlasts its time by no more.
const SLACK: Duration = Duration::from_secs(86_400);

/// What a store must do to cut a chain. See [`Engine::expire`].
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "the records belong in the site's chain"]
pub struct Expired {
    /// To append to the chain, in the same commit.
    pub records: Vec<Record>,
    /// The chain's new start, if it has one. Delete the entries through it, apart from those with
    /// these numbers, and then the control files that no entry came with.
    pub start: Option<(Expiry, Vec<u64>)>,
    /// The entry whose [age](Engine::expires_before) calls for the next cut. Without one, that is
    /// the next to be written.
    pub next: Option<u64>,
}

impl Engine {
    /// A chain is worth a [cut](Self::cut) once its [next](Expired::next) entry is older than this.
    /// `None` if the profile keeps the log for good.
    #[doc(hidden)]
    pub fn expires_before(&self, now: Timestamp) -> Option<Timestamp> {
        let shortest = self.profile().conducts().map(|conduct| conduct.keep_log()).min()?;
        shortest.duration().map(|term| now.earlier_by(term + slack(term)))
    }

    /// The snapshot that a chain needs about once a day, before a step, so that what remains after a
    /// cut can be replayed.
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn bookmark(&self, site: &mut Site, now: Timestamp) -> Option<Record> {
        let term = self.retention(site).duration()?;
        if now.since(site.bookmarked) < slack(term) {
            return None;
        }
        let last = std::mem::replace(&mut site.bookmarked, now);
        (site.clock >= last && site.clock > Timestamp::MIN).then(|| self.setup.snapshot(site, now))
    }

    /// Starts to drop the entries of a site that are older than `erasure.log`. `earlier` is the
    /// present start of its chain. `None` if they are kept for good, or under a hold on any host.
    #[doc(hidden)]
    pub fn cut(
        &self,
        site: &Site,
        earlier: Option<Expiry>,
        holds: &[Hold],
        now: Timestamp,
    ) -> Option<Cut> {
        let term = self.retention(site).duration()?;
        let is_held = holds.iter().any(|hold| host::is_within(&hold.hostname, site.name()));
        (is_site(site.name()) && !is_held)
            .then(|| Cut::new(now.earlier_by(term), slack(term), earlier))
    }

    /// Ends a [cut](Self::cut) that has seen the site's stored tasks and its entries.
    #[doc(hidden)]
    pub fn expire(&self, site: &mut Site, cut: Cut, now: Timestamp) -> Expired {
        let (needs_snapshot, next) = (cut.needs_snapshot(), cut.next());
        let start = cut.finish(site.file_digests());
        let mut records = Vec::new();
        if let Some((expiry, _)) = &start {
            records.extend(needs_snapshot.then(|| self.setup.snapshot(site, now)));
            records.push(self.setup.record(site, "", Event::LogExpired(Box::new(*expiry)), now));
        }
        Expired { records, start, next }
    }

    /// Before when checkpoints may go, given the oldest one. They go in twelve lots a term, since
    /// each lot leaves a [record](Self::checkpoints_expired) for good.
    #[doc(hidden)]
    pub fn checkpoints_expire_before(
        &self,
        oldest: &Checkpoint,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let term = self.profile().conducts().map(|it| it.keep_log()).max()?.duration()?;
        let before = now.earlier_by(term + slack(term));
        (oldest.at() + term / 12 < before).then_some(before)
    }

    /// Records that the checkpoints before this one are dropped. It belongs in the chain
    /// [`PROFILE_CHAIN`](crate::log::PROFILE_CHAIN).
    #[doc(hidden)]
    pub fn checkpoints_expired(&self, first: &Checkpoint, now: Timestamp) -> Record {
        self.setup.general_record(Event::CheckpointsExpired { first: first.number() }, now)
    }

    /// A chain is cut as a whole, so the longest term of its hosts counts.
    fn retention(&self, site: &Site) -> Retention {
        self.setup.context(site).keep_log
    }
}

fn slack(term: Duration) -> Duration {
    SLACK.min(term / 10)
}
