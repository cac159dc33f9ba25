//! The deadlines that an opt-out, or the erasure of a page, sets.

use knigge_policy::erasure::Order;
use knigge_policy::{OptOut, Timestamp};
use serde::Serialize;

use crate::source::Place;

/// An opt-out, and how far its erasure has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Erasure {
    /// Its entry.
    #[serde(flatten)]
    pub place: Place,
    /// What that entry says.
    pub opt_out: OptOut,
    /// When the content must be gone, by the profile.
    pub content_due: Timestamp,
    /// When it was.
    pub content_erased: Option<Timestamp>,
    /// When no byte of it was left in any file. That is due at the same time.
    pub bytes_erased: Option<Timestamp>,
    /// When the log entries must be gone: with the content, or two days after a hold has ended.
    pub log_due: Timestamp,
    /// When they were.
    pub log_erased: Option<Timestamp>,
    /// Whether a hold keeps them, so that `log_due` does not apply.
    pub held: bool,
    /// When the opt-out was revoked. If that was by `log_due`, the entries may stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<Timestamp>,
}

impl Erasure {
    /// When the content counts as gone, as of `now`. Its first erasure counts until its last bytes
    /// are late.
    pub fn content_done(&self, now: Timestamp) -> Option<Timestamp> {
        content_done([self.content_erased, self.bytes_erased], self.content_due, now)
    }
}

/// An erasure or restriction of single pages, and how far it has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Ordered {
    /// Its first entry.
    #[serde(flatten)]
    pub place: Place,
    /// What its last one says.
    pub order: Order,
    /// When the content of an erasure must be gone, by the profile.
    pub content_due: Timestamp,
    /// When its log entries must: with the content, or two days after a hold has ended.
    pub log_due: Timestamp,
    /// Whether a hold keeps them, so that `log_due` does not apply.
    pub held: bool,
}

impl Ordered {
    /// When its addresses must have left the removals feed. However late it is entered, an index
    /// gets a day to read them, and a daily purge another.
    pub fn feed_due(&self) -> Timestamp {
        self.content_due.max(self.order.entered + std::time::Duration::from_secs(2 * 86_400))
    }

    /// As [`Erasure::content_done`].
    pub fn content_done(&self, now: Timestamp) -> Option<Timestamp> {
        content_done([self.order.content_erased, self.order.bytes_erased], self.content_due, now)
    }
}

fn content_done(
    [content, bytes]: [Option<Timestamp>; 2],
    due: Timestamp,
    now: Timestamp,
) -> Option<Timestamp> {
    if bytes.unwrap_or(now) > due { bytes } else { content }
}
