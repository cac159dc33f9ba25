//! What keeps a state true when something outside it changes: the release, the clock, or the store
//! itself.

use std::time::Duration;

use super::Engine;
use super::site::Site;
use super::task::Task;
use crate::base::clock::Marks;
use crate::base::revision::RULES;
use crate::base::{Revision, Timestamp};
use crate::log::{Event, Record, Recovery, Snapshot};
use crate::profile::{ClientError, Store};

impl Engine {
    /// Records that these rules replace earlier ones. It belongs in the chain
    /// [`PROFILE_CHAIN`](crate::log::PROFILE_CHAIN). Afterwards [carry over](Self::carry_over) each
    /// host that has [moved](Site::successors), and [review](Self::review) each stored page.
    pub fn upgraded(&self, earlier: Revision, now: Timestamp) -> Record {
        Record::new(now, "", self.shared.general.context.clone(), Event::Upgraded { from: earlier })
    }

    /// Takes over a site that earlier rules wrote, and records the state from which a replay under
    /// these goes on. A decision, an answer and a review do this by themselves.
    #[must_use = "the record belongs in the site's chain"]
    pub fn adopt(&self, site: &mut Site, now: Timestamp) -> Option<Record> {
        (site.rules < RULES).then(|| self.snapshot(site, now))
    }

    pub(super) fn snapshot(&self, site: &mut Site, now: Timestamp) -> Record {
        site.rules = RULES;
        self.record(
            site,
            "",
            Event::Snapshot(Snapshot(serde_json::to_value(&*site).unwrap_or_default())),
            now,
        )
    }

    /// Records the operator's word that it is `now`, whatever `marks` suggest.
    ///
    /// What the site holds of a later time is taken to have happened now, so each wait keeps its
    /// whole length. Control files of such a time are fetched again, since their age is unknown.
    #[must_use = "the record belongs in the site's chain"]
    pub fn set_clock(&self, site: &mut Site, marks: Marks, now: Timestamp) -> Record {
        site.rewind(now);
        self.record(site, "", Event::ClockSet(marks), now)
    }

    /// Does for a task what [`set_clock`](Self::set_clock) does for its site. A
    /// [review](Self::review) dates its page.
    pub fn rewind(&self, task: &mut Task, marks: Marks, now: Timestamp) {
        let revisit = self.profile().conduct(task.hostname()).revisit();
        // Only a Retry-After lasts longer than a revisit, and it began at the last step at the
        // latest.
        let left: Duration = task.history.not_before.since(marks.last_step()).max(revisit);
        task.history.not_before = task.history.not_before.min(now + left);
    }

    /// Records that a state was restored from a backup, and has been brought up to date from a
    /// later export.
    #[must_use = "the record belongs in the site's chain"]
    pub fn recovered(&self, site: &Site, recovery: Recovery, now: Timestamp) -> Record {
        self.record(site, "", Event::Recovered(recovery), now)
    }

    /// Brings a task up to date with a record about it that a restore has lost. `known` is the
    /// store's copy, if it has one.
    ///
    /// The page is not requested again before its time. Its stored copy is older than the record,
    /// so a [review](Self::review) then removes it if the record kept nothing, and else heeds the
    /// record's refusals.
    pub fn recall(&self, known: Option<Task>, record: &Record) -> Option<Task> {
        let (logged, seen, kept) = match record.event() {
            Event::Response { task, observed, kept, .. } => (task, Some(observed), *kept),
            Event::Review { task, kept, .. } => (task, None, *kept),
            _ => return None,
        };
        let mut task = known.or_else(|| (!logged.kind().is_control()).then(|| logged.afresh()))?;
        let (history, conduct) = (&mut task.history, self.profile().conduct(logged.hostname()));
        if let Some(held) = history.held.as_mut().filter(|held| held.seen <= record.at()) {
            held.expires =
                if kept == Store::None { held.expires.min(record.at()) } else { held.expires };
            if let Some(seen) = seen.filter(|seen| seen.html_read) {
                history.statements = seen.statements().to_vec();
                // A 304 would confirm the old copy together with the new statements.
                (history.etag, history.last_modified) = (None, None);
            }
        }
        match seen.and_then(|seen| seen.status()) {
            Some(status @ 400..500) if conduct.client_error() == ClientError::Never => {
                history.ended_by = Some(status)
            }
            Some(200..=428 | 430..500) => {
                history.not_before = history.not_before.max(record.at() + conduct.revisit())
            }
            _ => {}
        }
        Some(task)
    }
}
