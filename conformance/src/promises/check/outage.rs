//! Requests that the crawler puts down to an outage of its own (`backoff.own_outage`).
//!
//! A log cannot prove such an outage. But the excuse is worth nothing beside a status, and every
//! gap and pause binds before and after it.

use knigge_policy::Timestamp;
use knigge_policy::log::{Excuse, Observation};

use super::{Checker, Step};

impl Checker {
    /// Ends a request if it is excused, and returns whether it is. `start` is unknown for a late
    /// answer, which gets nothing back.
    pub(super) fn excuse(
        &mut self,
        step: &Step<'_>,
        seen: &Observation,
        start: Option<Timestamp>,
    ) -> bool {
        let is_allowed = step.conduct.own_outage().is_some() && seen.status().is_none();
        let Some(excuse) = seen.excuse().filter(|_| is_allowed) else { return false };
        let host = self.end(step.task.hostname(), step.at.max(start.unwrap_or_default()), start);
        let Some(start) = start else { return true };
        host.visit = host.earlier_visit;
        host.visit.rewind(step.at);
        self.redirects.refund(step);
        if matches!(excuse, Excuse::Unsent | Excuse::Unreached) {
            self.window.refund(start);
        }
        true
    }
}
