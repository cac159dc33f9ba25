//! The time that a source covers.

use knigge_policy::Timestamp;

/// The first and the last time that was met, if any.
pub type Period = Option<(Timestamp, Timestamp)>;

pub fn widen(period: &mut Period, at: Timestamp) {
    let (first, last) = period.unwrap_or((at, at));
    *period = Some((first.min(at), last.max(at)));
}
