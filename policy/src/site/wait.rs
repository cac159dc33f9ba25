//! Delays, and which tasks they hold back.

use std::cmp::Reverse;
use std::time::Duration;

use crate::base::Timestamp;
use crate::profile::Conduct;
use crate::reason::{Code, Reason};
use crate::request::Kind;
use crate::task::Task;

/// Without a gap, callers that wait for a request under way would ask in a tight loop.
const LEAST_POLL: Duration = Duration::from_millis(50);

/// The operator may end a pause at any time, and nobody tells the caller.
const PAUSE_POLL: Duration = Duration::from_secs(600);

/// Which tasks a wait holds back, so that a queue can treat one 429 as one delay.
///
/// It only saves work: a queue may treat any reach as [`Task`](Self::Task).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reach {
    /// This task alone.
    Task,
    /// Every task with the same [`Task::lane`](crate::Task::lane).
    Lane,
    /// Every task of the site.
    Site,
}

/// A delay. Any [`Outcome`](crate::Outcome) or control file on the task's hostname may end it
/// early, and any on its site may end one of [`Reach::Site`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    until: Timestamp,
    reach: Reach,
}

impl Wait {
    /// When to ask again.
    pub fn until(&self) -> Timestamp {
        self.until
    }

    /// Which other tasks would get the same answer.
    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Whether the other pages of the task's origin must wait as long, given the reasons of this
    /// delay. Sitemaps have a budget of their own.
    #[doc(hidden)]
    pub fn holds_pages(&self, task: &Task, reasons: &[Reason]) -> bool {
        let is_budget = reasons.first().is_some_and(|it| it.code() == Code::VisitBudget);
        self.reach != Reach::Task && !(is_budget && task.kind() == Kind::Sitemap)
    }

    /// Of several waits the longest wins. Its reason comes first.
    pub(crate) fn longest(mut waits: Vec<(Reach, Reason)>, now: Timestamp) -> (Self, Vec<Reason>) {
        waits.sort_by_key(|(_, reason)| Reverse(reason.until()));
        let (reach, until) = waits
            .first()
            .map_or((Reach::Task, now), |(reach, reason)| (*reach, reason.until().unwrap_or(now)));
        (Self { until, reach }, waits.into_iter().map(|(_, reason)| reason).collect())
    }
}

/// The first instant at which all of these waits may be over. A request under way can end at once,
/// and then the gap is still to come.
pub(crate) fn ask_again(reasons: &[Reason], conduct: &Conduct, now: Timestamp) -> Timestamp {
    let soonest = now + conduct.gap().max(LEAST_POLL);
    let end = |reason: &Reason| match reason.code() {
        Code::InFlight | Code::DomainInFlight => reason.until().min(Some(soonest)),
        Code::Paused => reason.until().min(Some(now + PAUSE_POLL)),
        _ => reason.until(),
    };
    reasons.iter().filter_map(end).max().unwrap_or(soonest)
}
