//! A run of 401 and 403 answers, which shows that the owner has blocked the crawler.
//!
//! Under `search-index`, a host that blocks everything gets 20 requests for pages a week. A page is
//! removed only for its own answers, so such a host loses just 20 stored pages in three weeks. An
//! opt-out removes all at once, and none outlasts `erasure.unreachable`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::profile::Conduct;
use crate::reason::{Code, Reason, status_reason};
use crate::request::Kind;
use crate::response::Observation;
use crate::task::Task;

/// The head start of open pages lasts this part of a rest at most: two hours after a week.
const HEAD_START: u32 = 84;

/// What a hostname has refused since it last let the crawler in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ForbiddenRun {
    /// Since the last rest. Each rest is followed by a whole new run, so that the open pages behind
    /// a long row of closed ones are reached in the end.
    #[serde(skip_serializing_if = "is_default")]
    answers: u32,
    /// When the last rest ended, and once the host has been asked again, when it first answered.
    #[serde(skip_serializing_if = "is_default")]
    resumed: Option<Timestamp>,
    /// Whether that answer has yet to come. A crawl need not be running when a rest ends.
    #[serde(skip_serializing_if = "is_default")]
    is_resting: bool,
}

impl ForbiddenRun {
    /// Takes in an answer, and returns the rest that it starts.
    pub fn on_response(
        &mut self,
        task: &Task,
        seen: &Observation,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        if std::mem::take(&mut self.is_resting) {
            self.resumed = Some(now);
        }
        // A block often spares robots.txt and redirects, and trouble shows nothing either way.
        let is_silent = task.kind().is_control()
            || seen.is_redirect()
            || seen.is_failure()
            || seen.challenge().is_some();
        let status = seen.status().filter(|status| !is_silent && *status != 429)?;
        if !matches!(status, 401 | 403) {
            self.answers = 0;
            return None;
        }
        let limit = conduct.forbidden_run()?;
        self.answers = self.answers.saturating_add(1);
        (self.answers >= limit).then(|| {
            let end = now + conduct.after_forbidden_run();
            *self = Self { answers: 0, resumed: Some(end), is_resting: true };
            status_reason(Code::ForbiddenRun, status).lasting(end)
        })
    }

    /// After a rest, new and closed pages let the others go first. Else a long row of them would
    /// start the next rest before an open page has had its visit.
    pub fn wait(&self, task: &Task, conduct: &Conduct, now: Timestamp) -> Option<Reason> {
        let history = &task.history;
        let may_be_closed = history.is_closed || history.is_new() && task.hops() == 0;
        let resumed = self.resumed.filter(|_| may_be_closed && task.kind() == Kind::Page)?;
        let length = conduct.after_forbidden_run() / HEAD_START;
        // They keep their order, or the same few would have every turn.
        let lead = (resumed.since(history.not_before) / 10_000).min(length / 2);
        let until = resumed + (length - lead);
        (now < until).then(|| Reason::new(Code::ForbiddenRun).lasting(until))
    }

    pub fn rewind(&mut self, ahead: Duration) {
        self.resumed = self.resumed.map(|at| at.earlier_by(ahead));
    }

    pub fn longer(self, other: Self) -> Self {
        let later = if self.resumed < other.resumed { other } else { self };
        Self { answers: self.answers.max(other.answers), ..later }
    }
}
