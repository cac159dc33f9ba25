//! What an opt-out leaves behind in a site, so that revoking it shortens no wait and stores no
//! answer that it had refused.

use serde::{Deserialize, Serialize};

use super::host_state::Host;
use crate::base::json::is_default;
use crate::base::{Timestamp, host};
use crate::profile::Conduct;
use crate::reason::{Code, Reason};

/// The end of the last wait of an opt-out's hosts. It stands for all that is forgotten of them, and
/// names no host but the one that opted out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rest {
    pub hostname: String,
    pub subdomains: bool,
    /// When the wait began, by which a clock that is set back moves its end.
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Rest {
    fn covers(&self, hostname: &str) -> bool {
        host::covers(&self.hostname, self.subdomains, hostname)
    }

    fn includes(&self, other: &Self) -> bool {
        (&self.hostname, self.subdomains) == (&other.hostname, other.subdomains)
            && self.until >= other.until
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Remnants {
    #[serde(skip_serializing_if = "is_default")]
    rests: Vec<Rest>,
    /// The tickets that were under way when their host's opt-out was revoked. Their tasks are gone.
    #[serde(skip_serializing_if = "is_default")]
    pub void: Vec<u64>,
}

impl Remnants {
    pub fn rests(&self) -> &[Rest] {
        &self.rests
    }

    pub fn lacks(&self, rest: &Rest) -> bool {
        !self.rests.iter().any(|known| known.includes(rest))
    }

    pub fn add(&mut self, rest: Rest) {
        if self.lacks(&rest) {
            self.rests.retain(|known| !rest.includes(known));
            self.rests.push(rest);
        }
    }

    pub fn wait(&self, hostname: &str, now: Timestamp) -> Option<Reason> {
        let ends = self.rests.iter().filter(|rest| rest.covers(hostname)).map(|rest| rest.until);
        let until = ends.max().filter(|until| *until > now)?;
        Some(Reason::new(Code::ErasedWait).lasting(until))
    }

    pub fn rewind(&mut self, now: Timestamp) {
        for rest in self.rests.iter_mut().filter(|rest| rest.since > now) {
            (rest.since, rest.until) = (now, now + rest.until.since(rest.since));
        }
    }
}

/// Until when a host's visit, redirects and control files bear on a request. A visit counts to its
/// end, since nobody will know how much of it is spent.
pub(super) fn binds_until(host: &Host, conduct: &Conduct, now: Timestamp) -> Option<Timestamp> {
    let copies = host.origins.iter().flat_map(|origin| [&origin.robots, &origin.tdmrep]).flatten();
    let files = copies.map(|copy| match copy.outage(now) {
        Some(cause) => cause.until(),
        None => (copy.is_current(conduct, false, now) && !copy.is_used_up(conduct))
            .then(|| copy.fetched.at + conduct.robots_max_age()),
    });
    let visit = host.visit.as_ref().map(|visit| visit.end(conduct));
    files.chain([visit, host.redirects.last_wait()]).max().flatten()
}
