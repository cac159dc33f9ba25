//! Whether two records state the same facts, and how they differ if not.

use serde_json::Value;

use crate::log::{Event, Record, Ruling};
use crate::reason::STATUS;

/// Verdicts, codes, lines, times and the site's own words must agree. Our own words may be put
/// otherwise.
pub(crate) fn difference(logged: &Record, ours: &Record) -> Option<String> {
    let facts = |record: &Record| serde_json::to_value(record.event()).unwrap_or_default();
    let is_same = logged.event() == ours.event() || agree(&facts(logged), &facts(ours));
    if is_same && logged.hostname() == ours.hostname() && logged.at() == ours.at() {
        return None;
    }
    Some(match (summary(logged), summary(ours)) {
        (logged, replayed) if logged == replayed => {
            format!(
                "the log and the engine both say {logged}, with other details: {}",
                crate::base::json::write(ours.event())
            )
        }
        (logged, replayed) => format!("the log says {logged}; the engine says {replayed}"),
    })
}

fn agree(logged: &Value, ours: &Value) -> bool {
    match (logged, ours) {
        (Value::Array(logged), Value::Array(ours)) => {
            logged.len() == ours.len()
                && logged.iter().zip(ours).all(|(logged, ours)| agree(logged, ours))
        }
        (Value::Object(fields), Value::Object(our_fields)) => {
            let is_our_wording = ours["source"] == "profile"
                || ours["quote"].as_str().is_some_and(|quote| quote.starts_with(STATUS));
            // The owner of a control file is named or not as the suffix list has it, and is no
            // decision.
            let is_fact =
                |name: &&String| !(is_our_wording && *name == "quote" || *name == "owner");
            fields
                .keys()
                .chain(our_fields.keys())
                .filter(is_fact)
                .all(|name| agree(&logged[name], &ours[name]))
        }
        _ => logged == ours,
    }
}

fn summary(record: &Record) -> String {
    let codes: Vec<&str> = record.reasons().iter().map(|reason| reason.code().as_str()).collect();
    let result = match record.event() {
        Event::Decision { verdict: Ruling::Allow { ticket, deadline }, .. } => {
            format!("allow as {ticket} until {deadline}")
        }
        Event::Decision { verdict: Ruling::Delay { until }, .. } => format!("wait until {until}"),
        Event::Decision { verdict: Ruling::Deny, .. } => "deny".into(),
        Event::Decision { verdict: Ruling::FetchFirst, .. } => "fetch a control file first".into(),
        Event::Response { kept, wait, .. } => {
            format!(
                "keep {} and wait until {}",
                kept.as_str(),
                wait.as_ref().and_then(|wait| wait.until()).unwrap_or(record.at())
            )
        }
        Event::Review { kept, .. } => format!("keep {}", kept.as_str()),
        event => crate::base::json::write(event),
    };
    format!("{result} [{}]", codes.join(", "))
}
