//! What a site's state says to a request: go, wait, never, or fetch a control file first.

use url::Url;

use super::robots_check::{Access, RobotsCheck};
use super::wait::{Reach, Wait};
use super::{Site, tdmrep_hop};
use crate::base::Timestamp;
use crate::reason::{Code, Reason};
use crate::request::{Kind, control_address};
use crate::task::{Task, url_filter};
use crate::usage::Usage;

/// A verdict before the state has changed for it.
pub(crate) enum Plan {
    /// `is_in_full` if it must go without the task's validators.
    Request {
        is_in_full: bool,
    },
    Wait(Wait),
    /// With `again` if it is the site's control files that refuse, since they may change.
    Refuse {
        again: Option<Timestamp>,
        usage: Option<Box<Usage>>,
    },
    Fetch(Kind),
}

impl Plan {
    pub const REFUSE: Self = Self::Refuse { again: None, usage: None };

    /// Returns the reasons too, with the deciding one first.
    pub fn of(site: &Site, task: &Task, check: RobotsCheck<'_>) -> (Self, Vec<Reason>) {
        let RobotsCheck { conduct, now, .. } = check;
        let host = site.hosts.get(task.hostname());
        let origin = host.and_then(|host| host.origin(task.url()));
        let has_room = origin.is_some() || site.has_room_for(task.url());
        if let Some(reason) = url_filter::invalidity(task.url())
            .or_else(|| check.exclusions.of_task(task))
            .or_else(|| url_filter::limit(task, has_room, conduct))
        {
            return (Self::REFUSE, vec![reason]);
        }
        let retry_after = |url: &Url| host.and_then(|host| host.redirects.wait(url, now));
        let has_pass = task.kind() == Kind::Page
            && host.is_some_and(|host| host.redirects.has_pass(task.url(), now));
        let spent = host.and_then(|host| host.visit.as_ref()?.wait(task.kind(), conduct, now));
        let own_waits = own_wait(task, check).into_iter().chain(retry_after(task.url()));
        if let Some(reason) = own_waits.max_by_key(Reason::until) {
            // No other page can go before it, and one that tried would shut the lane on this one
            // for the rest of the visit.
            let is_next = has_pass && spent.is_some_and(|spent| reason.until() < spent.until());
            return Self::delay(
                vec![(if is_next { Reach::Lane } else { Reach::Task }, reason)],
                now,
            );
        }
        let access = match task.kind() {
            Kind::Page | Kind::Sitemap => check.check(origin, task.url(), task.kind()),
            Kind::Tdmrep if task.owner.is_some() => tdmrep_hop::access(origin, task, check),
            // Nothing can disallow the way to robots.txt itself (RFC 9309 2.3.1.2).
            _ if task.owner.is_some() => Access::Allowed(vec![Reason::new(Code::ControlFile)]),
            kind => match origin.map(|origin| check.current(origin, kind)) {
                Some(Ok(copy)) if !copy.is_used_up(conduct) => {
                    return (Self::REFUSE, vec![Reason::new(Code::ControlFileCurrent)]);
                }
                Some(Err(postponed @ Access::Postponed(_))) => postponed,
                _ => Access::Allowed(vec![Reason::new(Code::ControlFile)]),
            },
        };
        if let Access::Refused(reasons, usage) = access {
            let again = now + conduct.revisit().max(conduct.robots_max_age());
            // The owner may have lifted the refusal and asked for the recrawl.
            let copy = origin.and_then(|origin| Some(origin.robots.as_ref()?.fetched.at));
            let older = copy.filter(|read| *read <= task.history.recrawled);
            let again = older.map_or(again, |read| read + conduct.robots_max_age());
            return (Self::Refuse { again: Some(again), usage }, reasons);
        }

        let mut waits = site.waits_of(task.hostname(), host, conduct, now);
        waits.extend(spent.filter(|_| !has_pass).map(|reason| (Reach::Lane, reason)));
        // Other control tasks in the lane are redirects on behalf of other origins.
        let reach = if task.kind().is_control() { Reach::Task } else { Reach::Lane };
        if matches!(access, Access::Needs(Kind::Robots)) || task.opens_origin() {
            waits.extend(site.robots_wait(conduct, now).map(|reason| (reach, reason)));
        }
        if let Access::Needs(kind) = access {
            waits.extend(retry_after(&control_address(task.url(), kind)).map(|it| (reach, it)));
        }
        match access {
            Access::Allowed(mut reasons) if waits.is_empty() => {
                let closed = host.and_then(|host| host.pace.forbidden.wait(task, conduct, now));
                if let Some(reason) = closed {
                    return Self::delay(vec![(Reach::Task, reason)], now);
                }
                reasons.extend(has_pass.then(|| Reason::new(Code::Redirect)));
                let is_in_full = task.kind() == Kind::Page
                    && conduct.conditional()
                    && task.history.has_validators()
                    && task.history.needs_full_fetch(conduct, now);
                reasons.extend(is_in_full.then(|| Reason::new(Code::FullFetch)));
                (Self::Request { is_in_full }, reasons)
            }
            Access::Needs(kind) if waits.is_empty() => {
                let code =
                    if kind == Kind::Robots { Code::RobotsNeeded } else { Code::TdmrepNeeded };
                (Self::Fetch(kind), vec![Reason::new(code)])
            }
            Access::Postponed(reasons) => Self::delay(
                reasons.into_iter().map(|reason| (reach, reason)).chain(waits).collect(),
                now,
            ),
            _ => Self::delay(waits, now),
        }
    }

    pub fn delay(waits: Vec<(Reach, Reason)>, now: Timestamp) -> (Self, Vec<Reason>) {
        let (wait, reasons) = Wait::longest(waits, now);
        (Self::Wait(wait), reasons)
    }
}

/// The wait that the task's own history demands.
fn own_wait(task: &Task, check: RobotsCheck<'_>) -> Option<Reason> {
    let history = &task.history;
    let code = match history.failures {
        _ if history.was_private => Code::PrivateAddress,
        0 if task.hops() > 0 => Code::RetryAfter,
        0 if history.broken > 1 => Code::BrokenUrl,
        0 => Code::Revisit,
        _ => Code::Retry,
    };
    (check.now < history.not_before && !(history.was_private && check.allows_private))
        .then(|| Reason::new(code).lasting(history.not_before))
}
