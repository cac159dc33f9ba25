//! Delays, and which tasks they hold back.

use std::cmp::Reverse;

use crate::base::Timestamp;
use crate::reason::Reason;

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

    /// Of several waits the longest wins. Its reason comes first.
    pub(crate) fn longest(mut waits: Vec<(Reach, Reason)>, now: Timestamp) -> (Self, Vec<Reason>) {
        waits.sort_by_key(|(_, reason)| Reverse(reason.until()));
        let (reach, until) = waits
            .first()
            .map_or((Reach::Task, now), |(reach, reason)| (*reach, reason.until().unwrap_or(now)));
        (Self { until, reach }, waits.into_iter().map(|(_, reason)| reason).collect())
    }
}
