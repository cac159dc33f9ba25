//! The checker's own reading of Retry-After (RFC 9110 10.2.3) and of rate limits.

use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::log::Observation;
use sfv::{BareItem, Dictionary, List, ListEntry, Parser};

use super::Step;

/// The spellings of a quota's two headers.
const REMAINING: [&str; 4] = [
    "ratelimit-remaining",
    "rate-limit-remaining",
    "x-ratelimit-remaining",
    "x-rate-limit-remaining",
];
const RESET: [&str; 4] =
    ["ratelimit-reset", "rate-limit-reset", "x-ratelimit-reset", "x-rate-limit-reset"];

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

pub(super) fn demand(seen: &Observation, from: Timestamp) -> Demand {
    seen.all("retry-after").map(|value| read(value, from)).max().unwrap_or(Demand::Nothing)
}

/// The pause until each spent quota is renewed, as far as the headers have a common name and form.
/// Earlier releases logged none of them, so nothing is held against those.
pub(super) fn reset(seen: &Observation, from: Timestamp) -> Option<Duration> {
    let is_overload = matches!(seen.status(), Some(429 | 503));
    let values = |names: [&'static str; 4]| -> Vec<String> {
        names.into_iter().flat_map(|name| seen.all(name)).map(String::from).collect()
    };
    let left = values(REMAINING);
    let is_spent = left.iter().any(|left| left == "0") || left.is_empty() && is_overload;
    let apart = values(RESET).into_iter().filter(|_| is_spent);
    let joined = seen.all("ratelimit").flat_map(spent_in_field);
    let length = |value: String| match value.parse::<u64>() {
        // A number of 10 digits is a Unix time in seconds, and one of 13 in milliseconds.
        Ok(number) => match number.checked_ilog10()? {
            ..9 => Some(Duration::from_secs(number)),
            9 => Some((Timestamp::MIN + Duration::from_secs(number)).since(from)),
            12 => Some((Timestamp::MIN + Duration::from_millis(number)).since(from)),
            _ => None,
        },
        Err(_) => date(&value).map(|until| until.since(from)),
    };
    let unsigned = apart.chain(joined).filter(|value| !value.starts_with('+'));
    unsigned.filter_map(length).max().filter(|length| !length.is_zero())
}

/// The reset of each quota in a `RateLimit` field of which nothing remains.
fn spent_in_field(value: &str) -> Vec<String> {
    let number = |item: &BareItem| item.as_integer().map(i64::from);
    let list = Parser::new(value).parse::<List>().unwrap_or_default();
    let mut quotas = Vec::from_iter(list.iter().filter_map(|entry| match entry {
        ListEntry::Item(item) => Some(["r", "t"].map(|key| number(item.params.get(key)?))),
        ListEntry::InnerList(_) => None,
    }));
    let dictionary = Parser::new(value).parse::<Dictionary>().unwrap_or_default();
    quotas.push(["remaining", "reset"].map(|key| match dictionary.get(key)? {
        ListEntry::Item(item) => number(&item.bare_item),
        ListEntry::InnerList(_) => None,
    }));
    let spent = quotas.into_iter().filter(|[left, _]| *left == Some(0));
    spent.filter_map(|[_, reset]| Some(reset?.to_string())).collect()
}

/// The crawler's clock or the server's, since either may be wrong. The engine promises the longer
/// wait, and anyone else is held to the shorter.
pub(super) fn clock(step: &Step<'_>, seen: &Observation) -> Timestamp {
    let server = seen.all("date").next().and_then(date).unwrap_or(step.at);
    if step.record.is_some() { step.at.min(server) } else { step.at.max(server) }
}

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
