//! What a site's state says to a request: go, wait, never, or fetch a control file first.

use super::Site;
use super::robots_check::{Access, RobotsCheck};
use super::wait::{Reach, Wait};
use crate::base::Timestamp;
use crate::reason::{Code, Reason};
use crate::request::Kind;
use crate::task::{Task, url_filter};
use crate::usage::Usage;

/// A verdict before the state has changed for it.
pub(crate) enum Plan {
    Request,
    Wait(Wait),
    Refuse { again: Option<Timestamp>, usage: Option<Box<Usage>> },
    Fetch(Kind),
}

impl Plan {
    pub const REFUSE: Self = Self::Refuse { again: None, usage: None };

    /// Returns the reasons too, with the deciding one first.
    pub fn of(site: &Site, task: &Task, check: RobotsCheck<'_>) -> (Self, Vec<Reason>) {
        let RobotsCheck { conduct, allows_private, now, .. } = check;
        let host = site.hosts.get(task.hostname());
        let origin = host.and_then(|host| host.origin(task.url()));
        let has_room = origin.is_some() || site.has_room_for(task.url());
        if let Some(reason) = url_filter::invalidity(task.url())
            .or_else(|| url_filter::limit(task, has_room, conduct))
        {
            return (Self::REFUSE, vec![reason]);
        }
        if now < task.history.not_before && !(task.history.was_private && allows_private) {
            let code = match task.history.failures {
                _ if task.history.was_private => Code::PrivateAddress,
                0 if task.hops() > 0 => Code::RetryAfter,
                0 => Code::Revisit,
                _ => Code::Retry,
            };
            return Self::delay(
                vec![(Reach::Task, Reason::new(code).lasting(task.history.not_before))],
                now,
            );
        }
        let access = match task.kind() {
            Kind::Page | Kind::Sitemap => check.check(origin, task.url(), task.kind()),
            // The hops of a redirect belong to a fetch that has been let through.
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
            return (Self::Refuse { again: Some(again), usage }, reasons);
        }

        let mut waits = site.waits_of(task.hostname(), host, conduct, now);
        let visit = host.and_then(|host| host.visit.as_ref());
        waits.extend(
            visit
                .and_then(|visit| visit.wait(task.kind(), conduct, now))
                .map(|reason| (Reach::Lane, reason)),
        );
        if matches!(access, Access::Needs(Kind::Robots)) || task.opens_origin() {
            let reach = if task.kind().is_control() { Reach::Task } else { Reach::Lane };
            waits.extend(site.robots_wait(conduct, now).map(|reason| (reach, reason)));
        }
        match access {
            Access::Allowed(reasons) if waits.is_empty() => (Self::Request, reasons),
            Access::Needs(kind) if waits.is_empty() => {
                let code =
                    if kind == Kind::Robots { Code::RobotsNeeded } else { Code::TdmrepNeeded };
                (Self::Fetch(kind), vec![Reason::new(code)])
            }
            Access::Postponed(reasons) => {
                // Other control tasks in the lane are redirects on behalf of other origins.
                let reach = if task.kind().is_control() { Reach::Task } else { Reach::Lane };
                Self::delay(
                    reasons.into_iter().map(|reason| (reach, reason)).chain(waits).collect(),
                    now,
                )
            }
            _ => Self::delay(waits, now),
        }
    }

    pub fn delay(waits: Vec<(Reach, Reason)>, now: Timestamp) -> (Self, Vec<Reason>) {
        let (wait, reasons) = Wait::longest(waits, now);
        (Self::Wait(wait), reasons)
    }
}
