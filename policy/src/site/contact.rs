//! Whether a hostname answered last time, and the requests to it that our own outage has excused.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Site;
use super::budget::{Visit, WindowLimits};
use super::lease::Lease;
use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source};
use crate::response::{Excuse, Finding, Observation};
use crate::task::{Task, TaskUpdate};

/// The wait after the first excused request. It doubles up to `backoff.own_outage`.
const FIRST_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Contact {
    /// The client's words, if the last request brought no status.
    #[serde(skip_serializing_if = "is_default")]
    error: Option<String>,
    /// Whether the last request that was not excused brought none.
    #[serde(skip_serializing_if = "is_default")]
    is_silent: bool,
    /// Excused requests in a row.
    #[serde(skip_serializing_if = "is_default")]
    excused: u32,
    /// Requests excused in doubt since a page answered or a failure was charged. A control file
    /// ends no run, or a host that lets in only every other connection would be asked for ever.
    #[serde(skip_serializing_if = "is_default")]
    doubts: u32,
    #[serde(skip_serializing_if = "is_default")]
    refund: Option<Refund>,
}

/// What the request under way gives back if it is excused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Refund {
    visit: Option<Visit>,
}

impl Contact {
    /// `visit` is the host's, before this request counts towards it.
    pub fn on_request(&mut self, task: &Task, visit: &Option<Visit>) {
        self.refund = (!task.kind().is_control()).then(|| Refund { visit: visit.clone() });
    }

    /// For a visit that has changed since, and must not be put back.
    pub fn forfeit(&mut self) {
        self.refund = None;
    }

    /// Keeps a caller from spinning while its network is down.
    pub fn wait(&self, last_end: Option<Timestamp>, conduct: &Conduct) -> Option<Reason> {
        let doublings = self.excused.checked_sub(1)?.min(16);
        let length = (FIRST_WAIT * (1 << doublings)).min(conduct.own_outage()?);
        Some(Reason::new(Code::OwnOutage).lasting(last_end? + length))
    }
}

/// How a hostname has answered so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    New,
    Answering,
    Silent,
}

/// What a site knows that bears on whose fault a failed request is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Attempt {
    pub start: Timestamp,
    pub standing: Standing,
    pub doubts: u32,
    /// When the host's request before this one ended.
    pub last_end: Option<Timestamp>,
}

pub(super) fn network_error<'a>(site: &'a Site, hostname: &str) -> Option<&'a str> {
    let host = site.hosts.get(hostname)?;
    let mut files = host.origins.iter().flat_map(|it| [&it.robots, &it.tdmrep]).flatten();
    let of_file = files.find_map(|file| match &file.fetched.finding {
        Finding::Unreachable(cause) if cause.source() == Some(Source::Network) => cause.quote(),
        _ => None,
    });
    host.contact.error.as_deref().or(of_file)
}

/// `None` unless the request is still under way.
pub(crate) fn attempt(site: &Site, ticket: u64, hostname: &str) -> Option<Attempt> {
    let lease = site.leases.iter().find(|it| it.ticket == ticket && it.hostname == hostname)?;
    let host = site.hosts.get(hostname)?;
    let copies = || host.origins.iter().filter_map(|origin| origin.robots.as_ref());
    let standing = match copies().map(|copy| copy.fetched.status.is_some()).max() {
        _ if host.contact.is_silent => Standing::Silent,
        Some(true) => Standing::Answering,
        Some(false) => Standing::Silent,
        None => Standing::New,
    };
    let (doubts, last_end) = (host.contact.doubts, host.pace.last_end());
    Some(Attempt { start: lease.start, standing, doubts, last_end })
}

/// Takes in a request that ended in time and is not excused.
pub(crate) fn on_response(site: &mut Site, task: &Task, seen: &Observation) {
    let contact = &mut site.host_mut(task.hostname()).contact;
    let error = seen.network_error().map(String::from);
    let doubts = if task.kind().is_control() && error.is_none() { contact.doubts } else { 0 };
    *contact = Contact { is_silent: error.is_some(), error, doubts, ..Contact::default() };
}

/// Ends an excused request: the gap runs from it, and nothing else is charged. Returns its
/// lease, unless it is late.
pub(crate) fn on_outage(
    site: &mut Site,
    task: &Task,
    ticket: u64,
    excuse: Excuse,
    limits: WindowLimits,
    conduct: &Conduct,
    now: Timestamp,
) -> Option<Lease> {
    let lease = site.leases.close(ticket, task.hostname());
    match &lease {
        Some(lease) if excuse == Excuse::InFlight => site.end_lease(lease, now, limits),
        Some(lease) => site.end_request(task.hostname(), now, now.since(lease.start)),
        None => site.end_request(task.hostname(), now, conduct.timeout()),
    }
    lease
}

/// Gives back what an excused request has taken from the visit, and leaves its task as it was.
pub(crate) fn refund(
    site: &mut Site,
    task: &Task,
    seen: &Observation,
    conduct: &Conduct,
    now: Timestamp,
) -> TaskUpdate {
    let host = site.host_mut(task.hostname());
    let contact = &mut host.contact;
    if let Some(Refund { visit }) = contact.refund.take() {
        host.visit = visit;
        host.visit.iter_mut().for_each(|visit| visit.rewind(now));
        host.redirects.return_pass(task.url());
    }
    contact.error = seen.network_error().map(String::from);
    contact.excused = contact.excused.saturating_add(1);
    contact.doubts = match seen.excuse() {
        Some(Excuse::Unsent) => contact.doubts,
        // Else a process that starts during the outage would charge the first hosts that it tries.
        Some(Excuse::InOutage) => 0,
        _ => contact.doubts.saturating_add(1),
    };

    let retry = contact.wait(Some(now), conduct).map(|wait| wait.recoded(Code::Retry));
    TaskUpdate {
        task: (!task.kind().is_control()).then(|| task.clone()),
        reasons: seen.problem().cloned().into_iter().chain(retry).collect(),
        // A page asks for its control file again, but not for a redirect on the way to it.
        found: Vec::from_iter(task.owner().map(|_| task.clone())),
        ..TaskUpdate::default()
    }
}
