//! Questions that several readers put to a record.

use std::time::Duration;

use knigge_policy::log::{Event, Record, Ruling};
use knigge_policy::{Code, Reason, Timestamp};

/// In a fleet, a step that began before a checkpoint may commit after it, and a lock is awaited for
/// minutes at most.
const SLACK: Duration = Duration::from_secs(600);

/// Whether an entry is dated too early to have been under way at the checkpoint.
pub fn is_before(entry: Timestamp, checkpoint: Timestamp) -> bool {
    entry + SLACK < checkpoint
}

pub fn is_permission(record: &Record) -> bool {
    matches!(record.event(), Event::Decision { verdict: Ruling::Allow { .. }, .. })
}

pub fn has_reason(record: &Record, code: Code) -> bool {
    record.reasons().iter().any(|reason| reason.code() == code)
}

/// The code of the reason that decided.
pub fn first_code(record: &Record) -> Option<Code> {
    record.reasons().first().map(Reason::code)
}
