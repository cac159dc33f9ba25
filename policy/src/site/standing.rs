//! What a site's state says of a host when no request is at hand, for a person who asks.

use url::Url;

use super::Site;
use super::robots_check::{Access, RobotsCheck, unreachable_code};
use crate::base::Timestamp;
use crate::profile::Conduct;
use crate::reason::{Code, Reason};
use crate::request::{Kind, control_address};
use crate::response::Finding;
use crate::task::Task;

/// The last answer for an address.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastAnswer {
    /// What was requested.
    pub url: Url,
    /// When the request ended.
    pub at: Timestamp,
    /// The HTTP status, if a head arrived.
    pub status: Option<u16>,
    /// What it came to, with the network's error if there was one. Of a control file, only why it
    /// is unreachable.
    pub reasons: Vec<Reason>,
}

impl LastAnswer {
    pub(crate) fn new(url: Url, at: Timestamp, status: Option<u16>, reasons: Vec<Reason>) -> Self {
        Self { url, at, status, reasons }
    }
}

/// Every wait that holds back the host's pages now, in no order.
pub(crate) fn waits(site: &Site, hostname: &str, conduct: &Conduct, now: Timestamp) -> Vec<Reason> {
    let mut waits = Vec::from_iter(site.waits(hostname, conduct, now).into_iter().map(|it| it.1));
    let Some(host) = site.hosts.get(hostname) else { return waits };
    waits.extend(host.visit.as_ref().and_then(|visit| visit.wait(Kind::Page, conduct, now)));
    for kind in files_before(Kind::Page, conduct) {
        // Each origin has its own, so the host's pages wait only as long as all are unreachable.
        let ends = host.origins.iter().map(|origin| origin.control(kind)?.outage(now)?.until());
        waits.extend(
            ends.min().flatten().map(|end| Reason::new(unreachable_code(kind)).lasting(end)),
        );
    }
    waits
}

/// The last answers for the control files that come before a task.
pub(crate) fn files(site: &Site, task: &Task, conduct: &Conduct) -> Vec<LastAnswer> {
    let answer = |kind| {
        let fetched = &site.origin(task.url())?.control(kind)?.fetched;
        let reasons = match &fetched.finding {
            Finding::Unreachable(cause) => {
                // The file's own address was in scope, or it would not have been asked for.
                let is_barred = matches!(cause.code(), Code::Excluded | Code::OutsideTlds);
                let codes = [Some(unreachable_code(kind)), is_barred.then_some(Code::Redirect)];
                let reasons = codes.into_iter().flatten().map(Reason::new);
                reasons.chain([cause.clone().timeless()]).collect()
            }
            _ => Vec::new(),
        };
        let url = control_address(task.url(), kind);
        Some(LastAnswer::new(url, fetched.at, fetched.status, reasons))
    };
    files_before(task.kind(), conduct).filter_map(answer).collect()
}

/// Whether the last copies of the control files allow a task, whatever their age, and why.
pub(crate) fn rule(
    site: &Site,
    task: &Task,
    check: RobotsCheck<'_>,
) -> (Option<bool>, Vec<Reason>) {
    let access = site.origin(task.url()).map(|origin| {
        let access = check.by_last_copy(origin, task.url());
        let is_open_page = task.kind() == Kind::Page && matches!(access, Access::Allowed(_));
        is_open_page.then(|| check.by_reservations(origin, task.url())).flatten().unwrap_or(access)
    });
    let outage = files(site, task, check.conduct).into_iter().find(|it| !it.reasons.is_empty());
    match (access, outage) {
        (Some(Access::Refused(reasons, _)), _) => (Some(false), reasons),
        (_, Some(file)) => (None, file.reasons),
        (Some(Access::Allowed(reasons)), _) => (Some(true), reasons),
        _ => (None, vec![Reason::new(Code::RobotsNeeded)]),
    }
}

fn files_before(kind: Kind, conduct: &Conduct) -> impl Iterator<Item = Kind> {
    let tdmrep = (kind == Kind::Page && conduct.tdmrep_file()).then_some(Kind::Tdmrep);
    [Kind::Robots].into_iter().chain(tdmrep)
}
