//! What redirects within a site mean for their targets on one hostname.
//!
//! The site keeps this, and not the target's task, so that it holds however the target reaches the
//! queue: by the redirect, by a link, or long before.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::reason::Reason;
use crate::task::address_mark;

/// Beyond this, a new target has only what its own task carries.
const MAX_TARGETS: usize = 1000;

/// A place in the visit of the page whose redirects lead here.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pass {
    /// When that visit ends.
    pub until: Timestamp,
    /// How many redirects have led here.
    pub hops: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Target {
    address: u32,
    /// When the last redirect to it came.
    at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    retry_after: Option<Reason>,
    #[serde(default, skip_serializing_if = "is_default")]
    pass: Option<Pass>,
    /// Whether the pass has served its one request. It stays for the answer, which may redirect on.
    #[serde(default, skip_serializing_if = "is_default")]
    is_used: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Redirects(Vec<Target>);

impl Redirects {
    pub fn note(
        &mut self,
        url: &Url,
        retry_after: Option<Reason>,
        pass: Option<Pass>,
        now: Timestamp,
    ) {
        self.drop_lapsed(now);
        let address = address_mark(url);
        let mut target = Target { address, at: now, retry_after, pass, is_used: false };
        if let Some(earlier) = self.position(url).map(|index| self.0.remove(index)) {
            let waits = earlier.retry_after.into_iter().chain(target.retry_after);
            target.retry_after = waits.max_by_key(Reason::until);
            if pass.is_none() {
                (target.pass, target.is_used) = (earlier.pass, earlier.is_used);
            }
        }
        if self.0.len() < MAX_TARGETS {
            self.0.push(target);
        }
    }

    /// The Retry-After that holds back a request for this address (RFC 9110 10.2.3).
    pub fn wait(&self, url: &Url, now: Timestamp) -> Option<Reason> {
        self.0[self.position(url)?].retry_after.clone().filter(|wait| wait.until() > Some(now))
    }

    /// The end of the longest Retry-After for any address.
    pub fn last_wait(&self) -> Option<Timestamp> {
        self.0.iter().filter_map(|target| target.retry_after.as_ref()?.until()).max()
    }

    pub fn has_pass(&self, url: &Url, now: Timestamp) -> bool {
        let target = self.position(url).map(|index| &self.0[index]);
        target.is_some_and(|it| !it.is_used && it.pass.is_some_and(|pass| now < pass.until))
    }

    /// Takes in the request for a page. Returns whether it had a pass.
    pub fn on_request(&mut self, url: &Url, now: Timestamp) -> bool {
        let has_pass = self.has_pass(url, now);
        match self.position(url).map(|index| &mut self.0[index]) {
            Some(target) if has_pass => target.is_used = true,
            Some(target) => target.pass = None,
            None => {}
        }
        has_pass
    }

    /// Takes in that the request does not count.
    pub fn return_pass(&mut self, url: &Url) {
        if let Some(index) = self.position(url) {
            self.0[index].is_used = false;
        }
    }

    /// Takes in its answer. Returns the pass on which it was requested.
    pub fn on_response(&mut self, url: &Url, now: Timestamp) -> Option<Pass> {
        let target = self.position(url).map(|index| &mut self.0[index]);
        let pass = target.filter(|target| target.is_used).and_then(|target| target.pass.take());
        self.drop_lapsed(now);
        pass
    }

    /// Dates at `now` each that a wrong clock has dated later, with its whole length.
    pub fn rewind(&mut self, now: Timestamp) {
        for target in &mut self.0 {
            let ahead = target.at.since(now);
            target.at = target.at.min(now);
            target.retry_after = target.retry_after.take().map(|wait| wait.earlier_by(ahead));
            target.pass.iter_mut().for_each(|pass| pass.until = pass.until.earlier_by(ahead));
        }
    }

    fn drop_lapsed(&mut self, now: Timestamp) {
        self.0.retain(|target| {
            let wait = target.retry_after.as_ref().and_then(Reason::until);
            wait.max(target.pass.map(|pass| pass.until)) > Some(now)
        });
    }

    fn position(&self, url: &Url) -> Option<usize> {
        // Nearly every host has none, and is spared the digest.
        let address = (!self.0.is_empty()).then(|| address_mark(url))?;
        self.0.iter().position(|target| target.address == address)
    }
}
