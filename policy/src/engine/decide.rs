//! The step before a request.

use std::cmp::Reverse;

use super::access::Access;
use super::budget::Visit;
use super::control::{self, Control};
use super::pace::GRACE;
use super::site::{Lease, Site};
use super::task::{Kind, Task};
use super::ticket::Ticket;
use super::{Effects, Engine, admit};
use crate::base::Timestamp;
use crate::log::{Event, Record, Ruling};
use crate::profile::Conduct;
use crate::reason::{Code, Reason};
use crate::usage::Usage;

/// What to do with a task. The enum is exhaustive, since a wildcard arm would ignore a new duty.
#[derive(Debug)]
pub enum Verdict {
    /// Commit the records, then send the request.
    Allow(Ticket),
    /// Ask again later.
    Delay(Wait),
    /// Do not request this. [`Decision::again`] says whether it is worth asking once more.
    Deny,
    /// Ask about this control file, and afterwards about the task again.
    FetchFirst(Task),
}

/// Which tasks a wait holds back, so that a queue can treat one 429 as one delay.
///
/// It only saves work: a queue may treat any reach as [`Task`](Self::Task).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reach {
    /// This task alone.
    Task,
    /// Every task with the same [`Task::lane`].
    Lane,
    /// Every task of the site.
    Site,
}

/// A delay. Any [`Outcome`](super::Outcome) or control file on the task's hostname may end it
/// early, and any on its site may end one of [`Reach::Site`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    until: Timestamp,
    reach: Reach,
}

impl Wait {
    /// When to ask again.
    pub fn until(&self) -> Timestamp {
        self.until
    }

    /// Which other tasks would get the same answer.
    pub fn reach(&self) -> Reach {
        self.reach
    }
}

/// A verdict, its reasons and its records.
#[derive(Debug)]
#[must_use]
pub struct Decision {
    verdict: Verdict,
    again: Option<Timestamp>,
    effects: Effects,
}

impl Decision {
    /// What to do.
    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    /// What to do, as a value. Take the [effects](Self::effects) first, or use
    /// [`into_parts`](Self::into_parts).
    pub fn into_verdict(self) -> Verdict {
        self.verdict
    }

    /// What to do and what to commit, as values.
    pub fn into_parts(self) -> (Verdict, Effects) {
        (self.verdict, self.effects)
    }

    /// Why, with the deciding reason first.
    pub fn reasons(&self) -> &[Reason] {
        self.effects.records.last().map_or(&[], Record::reasons)
    }

    /// After a denial that the site may lift, when to ask again.
    pub fn again(&self) -> Option<Timestamp> {
        self.again
    }

    /// The records to commit, and any new work.
    pub fn effects(&self) -> &Effects {
        &self.effects
    }
}

/// A verdict before the state has changed for it.
enum Plan {
    Request,
    Wait(Wait),
    Refuse { again: Option<Timestamp>, usage: Option<Box<Usage>> },
    Fetch(Kind),
}

const REFUSE: Plan = Plan::Refuse { again: None, usage: None };

impl Engine {
    /// Says whether `task` may be requested at `now`. An allowed request holds a lease on its host
    /// until it is [settled](Self::settle) or its deadline has passed.
    pub fn decide(&self, site: &mut Site, task: &Task, now: Timestamp) -> Decision {
        // Records are large, and there is nearly always just one.
        let mut effects = Effects { records: Vec::with_capacity(1), ..Effects::default() };
        effects.records.extend(self.adopt(site, now));
        let conduct = self.profile().conduct(task.hostname());
        let is_blocked = site.is_blocked(task.hostname());
        let (plan, reasons) = if !site.owns(task) {
            (REFUSE, vec![Reason::new(Code::WrongSite)])
        } else if is_blocked {
            (REFUSE, vec![Reason::new(Code::OptedOut)])
        } else if now < site.clock {
            delay(vec![(Reach::Site, Reason::new(Code::ClockBehind).lasting(site.clock))], now)
        } else {
            self.advance(site, task.hostname(), now);
            self.expire_leases(site, now, &mut effects);
            match &task.delivery {
                Some(fetched) => (REFUSE, self.take_delivery(site, task, fetched, &mut effects)),
                None => match self.answer_from_copy(site, task, conduct, now) {
                    Some(delivery) => {
                        effects.found.extend(delivery);
                        (REFUSE, vec![Reason::new(Code::ControlFileCurrent)])
                    }
                    None => self.plan(site, task, conduct, now),
                },
            }
        };

        let origin = site
            .origin(task.url())
            .filter(|_| !is_blocked && (!task.kind().is_control() || task.delivery.is_some()));
        let copy =
            |kind: Kind| origin.and_then(|origin| origin.control(kind)).map(Control::for_log);
        let (robots, tdmrep) = (copy(Kind::Robots), copy(Kind::Tdmrep));
        let (mut again, mut usage) = (None, None);
        let (verdict, ruling) = match plan {
            Plan::Request => {
                let ticket = self.grant(site, task, conduct, now);
                let ruling = Ruling::Allow { ticket: ticket.number, deadline: ticket.deadline() };
                (Verdict::Allow(ticket), ruling)
            }
            Plan::Wait(wait) => (Verdict::Delay(wait), Ruling::Delay { until: wait.until }),
            Plan::Refuse { again: retry, usage: signals } => {
                (again, usage) = (retry, signals);
                (Verdict::Deny, Ruling::Deny)
            }
            Plan::Fetch(kind) => (
                Verdict::FetchFirst(task.child(control::address(task.url(), kind), kind)),
                Ruling::FetchFirst,
            ),
        };
        // Nothing but the name of a host that opted out enters the log again.
        let logged = if is_blocked { task.root() } else { task.for_log() };
        let file =
            task.delivery.as_ref().filter(|_| !is_blocked).and_then(|fetched| fetched.file());
        let event = Event::Decision {
            task: logged,
            allows_private: self.allows_private,
            verdict: ruling,
            reasons,
            robots,
            tdmrep,
            usage,
        };
        effects.records.push(self.record(site, task.hostname(), event, now).with_file(file));
        Decision { verdict, again, effects }
    }

    fn plan(
        &self,
        site: &Site,
        task: &Task,
        conduct: &Conduct,
        now: Timestamp,
    ) -> (Plan, Vec<Reason>) {
        if let Some(reason) =
            admit::invalidity(task.url()).or_else(|| admit::limit(site, task, conduct))
        {
            return (REFUSE, vec![reason]);
        }
        if now < task.history.not_before && !(task.history.was_private && self.allows_private) {
            let code = match task.history.failures {
                _ if task.history.was_private => Code::PrivateAddress,
                0 if task.hops() > 0 => Code::RetryAfter,
                0 => Code::Revisit,
                _ => Code::Retry,
            };
            return delay(
                vec![(Reach::Task, Reason::new(code).lasting(task.history.not_before))],
                now,
            );
        }
        let origin = site.origin(task.url());
        let access = match task.kind() {
            Kind::Page | Kind::Sitemap => {
                self.access(origin, task.url(), task.kind(), conduct, now)
            }
            // The hops of a redirect belong to a fetch that has been let through.
            _ if task.owner.is_some() => Access::Allowed(vec![Reason::new(Code::ControlFile)]),
            kind => match origin.map(|origin| self.current(origin, kind, conduct, now)) {
                Some(Ok(copy)) if !copy.is_used_up(conduct) => {
                    return (REFUSE, vec![Reason::new(Code::ControlFileCurrent)]);
                }
                Some(Err(postponed @ Access::Postponed(_))) => postponed,
                _ => Access::Allowed(vec![Reason::new(Code::ControlFile)]),
            },
        };
        if let Access::Refused(reasons, usage) = access {
            let again = now + conduct.revisit().max(conduct.robots_max_age());
            return (Plan::Refuse { again: Some(again), usage }, reasons);
        }

        let mut waits = site.waits(task.hostname(), conduct, now);
        let visit = site.hosts.get(task.hostname()).and_then(|host| host.visit.as_ref());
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
            Access::Allowed(reasons) if waits.is_empty() => (Plan::Request, reasons),
            Access::Needs(kind) if waits.is_empty() => {
                let code =
                    if kind == Kind::Robots { Code::RobotsNeeded } else { Code::TdmrepNeeded };
                (Plan::Fetch(kind), vec![Reason::new(code)])
            }
            Access::Postponed(reasons) => {
                // Other control tasks in the lane are redirects on behalf of other origins.
                let reach = if task.kind().is_control() { Reach::Task } else { Reach::Lane };
                delay(reasons.into_iter().map(|reason| (reach, reason)).chain(waits).collect(), now)
            }
            _ => delay(waits, now),
        }
    }

    pub(super) fn grant(
        &self,
        site: &mut Site,
        task: &Task,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Ticket {
        site.tickets = site.tickets.saturating_add(1);
        let deadline = now + conduct.timeout();
        let (hostname, is_for_robots) = (task.hostname().into(), task.opens_origin());
        site.leases.push(Lease {
            ticket: site.tickets,
            hostname,
            start: now,
            deadline,
            is_for_robots,
        });
        Visit::count(&mut site.hosts.get_or_insert(task.hostname()).visit, task, conduct, now);
        if let (Kind::Page, Some(robots)) = (task.kind(), &mut site.origin_mut(task.url()).robots) {
            robots.uses = robots.uses.saturating_add(1);
        }
        Ticket::new(self.shared.clone(), task.clone(), site.tickets, deadline)
    }

    /// A client that crashed never answers. Its request may have run until the deadline, so the gap
    /// starts there.
    fn expire_leases(&self, site: &mut Site, now: Timestamp, effects: &mut Effects) {
        let lapsed: Vec<Lease> =
            site.leases.extract_if(.., |lease| now >= lease.deadline + GRACE).collect();
        for lease in lapsed {
            site.end_lease(&lease, lease.deadline, self.stamp(site).memory);
            let reasons = vec![Reason::new(Code::OutcomeUnknown)];
            let event = Event::Lost { ticket: lease.ticket, deadline: lease.deadline, reasons };
            effects.records.push(self.record(site, &lease.hostname, event, now));
        }
    }
}

/// Of several waits the longest wins.
fn delay(mut waits: Vec<(Reach, Reason)>, now: Timestamp) -> (Plan, Vec<Reason>) {
    waits.sort_by_key(|(_, reason)| Reverse(reason.until()));
    let (reach, until) = waits
        .first()
        .map_or((Reach::Task, now), |(reach, reason)| (*reach, reason.until().unwrap_or(now)));
    (Plan::Wait(Wait { until, reach }), waits.into_iter().map(|(_, reason)| reason).collect())
}
