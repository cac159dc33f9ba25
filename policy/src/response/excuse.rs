//! Requests that failed for an outage of our own, and are not charged to their site.

use serde::{Deserialize, Serialize};

/// How far a request got that is put down to an [outage of our own](crate::reason::Code::OwnOutage).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Excuse {
    /// It never left, and the client knew the fault to be ours.
    Unsent,
    /// No connection came about, and the fault is presumed to be ours.
    Unreached,
    /// The same, while other sites showed that the outage was ours.
    InOutage,
    /// It was cut off. The site may have seen it, so it counts against the domain's budget.
    InFlight,
}
