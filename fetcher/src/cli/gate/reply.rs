//! The lines that `knigge gate` writes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::Error;
use crate::gate::{Outcome, Permit, Wait};
use crate::policy::Reason;

pub fn go(number: u64, permit: &Permit) -> Value {
    json!({
        "verdict": "go",
        "permit": number,
        "url": permit.url(),
        "headers": Vec::from_iter(permit.headers()),
        "timeout_ms": permit.timeout().as_millis() as u64,
    })
}

pub fn wait(wait: &Wait) -> Value {
    json!({
        "verdict": "wait",
        "wait_ms": milliseconds(wait.duration()),
        "holds_origin": wait.holds_origin(),
        "reasons": explained(wait.reasons()),
    })
}

pub fn no(reasons: &[Reason]) -> Value {
    json!({"verdict": "no", "reasons": explained(reasons)})
}

pub fn outcome(outcome: &Outcome) -> Value {
    json!({
        "done": outcome.is_done(),
        "reasons": explained(outcome.reasons()),
        "page": outcome.page(),
        "removal": outcome.removal(),
        "found": outcome.found(),
        "links": outcome.links(),
    })
}

pub fn error(error: &Error, line: u64) -> Value {
    json!({"error": {
        "kind": error.kind().as_str(),
        "message": error.to_string(),
        "line": line,
        "transient": error.is_transient(),
    }})
}

fn explained(reasons: &[Reason]) -> Value {
    json!(Vec::from_iter(reasons.iter().map(Reason::with_text)))
}

/// Rounded up, so that the caller does not come too early.
fn milliseconds(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
}
