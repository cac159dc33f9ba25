//! How long a stored page outlasts what its server says: a 304 that may hide a refusal, or a 404.

use std::collections::HashMap;
use std::hash::BuildHasher;

use knigge_policy::log::Observation;
use knigge_policy::profile::{ClientError, Field};
use knigge_policy::{Code, Kind, Store, Task, Timestamp};

use super::{Measure, Promise, Step, has_problem};

/// A site may have millions of pages, so each is known by a 64-bit hash of its URL.
#[derive(Default)]
pub(super) struct Copies {
    /// When each page with a validator last came in full.
    fetched: HashMap<u64, Timestamp>,
    /// On how many visits in a row each stored page was missing or closed.
    gone: HashMap<u64, u32>,
}

impl Copies {
    pub fn rewind(&mut self, now: Timestamp) {
        self.fetched.values_mut().for_each(|at| *at = now.min(*at));
    }

    /// Takes the answer to a request that began at `start`, after which `kept` was stored. A 304
    /// must come within `fetch.full_after` and `erasure.unreachable` of the last full response. A
    /// temporary redirect counts as a visit without the page, unless the profile stores
    /// `redirect_target`.
    pub fn on_response(
        &mut self,
        step: &Step<'_>,
        seen: &Observation,
        start: Timestamp,
        kept: Store,
    ) -> Option<Measure> {
        let &Step { at, conduct, .. } = step;
        let status = seen.status().filter(|_| step.kind == Kind::Page)?;
        let key = self.fetched.hasher().hash_one(step.url.as_str());
        let missed = self.gone.remove(&key);
        match status {
            // The status of an answer that broke off says nothing of the page.
            _ if has_problem(seen, Code::NoAnswer) => {
                self.gone.extend(missed.filter(|_| kept != Store::None).map(|it| (key, it)))
            }
            200..300 if seen.all("etag").chain(seen.all("last-modified")).next().is_some() => {
                self.fetched.insert(key, at);
            }
            200..300 => drop(self.fetched.remove(&key)),
            304 if conduct.conditional() && step.task().is_some_and(has_validators) => {
                // The full response may stand in another chain, and then came no later than this.
                let age = start.since(*self.fetched.entry(key).or_insert(start));
                let limit = Promise::FullFetch.stated(conduct)?;
                return Some(Measure::new(Promise::FullFetch, limit, age));
            }
            302 | 303 | 307 if conduct.fields().contains(&Field::RedirectTarget) => {}
            302 | 303 | 307 | 401 | 403 | 404 if seen.problem().is_none() => {
                let is_last = status >= 400 && conduct.client_error() == ClientError::Never;
                let limit = conduct.gone_visits().map(|limit| if is_last { 1 } else { limit })?;
                let visits = missed.unwrap_or(0).saturating_add(1);
                if kept == Store::None {
                    // A limit that was lowered since the last visit could not have been met sooner.
                    let removal = Measure::new(Promise::GoneVisits, limit, visits.min(limit));
                    return step.has_reason(Code::PageGone).then_some(removal);
                }
                self.gone.insert(key, visits);
                // It stays until the next visit at least.
                return Some(Measure::new(Promise::GoneVisits, limit, visits.saturating_add(1)));
            }
            400.. => self.gone.extend(missed.filter(|_| kept != Store::None).map(|it| (key, it))),
            _ => {}
        }
        None
    }
}

/// A server that answers 304 unasked is not the crawler's fault.
fn has_validators(task: &Task) -> bool {
    let task = serde_json::to_value(task).unwrap_or_default();
    ["etag", "last_modified"].iter().any(|name| task["history"][name].is_string())
}
