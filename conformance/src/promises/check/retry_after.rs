//! The checker's own reading of Retry-After (RFC 9110 10.2.3).

use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::log::Observation;

/// Ordered by which of several headers counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    /// No header, or one that asks for no pause, so that the profile's back-off applies.
    Nothing,
    /// A number in a form that the RFC does not have. A crawler may or may not read it, so neither
    /// wait is held against it.
    Unclear,
    Pause(Duration),
}

pub(super) fn demand(seen: &Observation, now: Timestamp) -> Demand {
    let sent = seen.all("date").next().and_then(date).unwrap_or(now);
    seen.all("retry-after").map(|value| read(value, now.min(sent))).max().unwrap_or(Demand::Nothing)
}

/// `from` is the earlier of our clock and the server's, since either may be wrong.
fn read(value: &str, from: Timestamp) -> Demand {
    let is_number = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit());
    let length = match date(value) {
        Some(until) => until.since(from),
        None if is_number => Duration::from_secs(value.parse().unwrap_or(u64::MAX)),
        None if value.contains(|c: char| c.is_ascii_digit()) => return Demand::Unclear,
        None => Duration::ZERO,
    };
    if length.is_zero() { Demand::Nothing } else { Demand::Pause(length) }
}

fn date(text: &str) -> Option<Timestamp> {
    httpdate::parse_http_date(text).ok().map(Timestamp::from)
}
