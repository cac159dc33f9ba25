//! What the answer to a request for a control file means for the origin that it governs (RFC 9309
//! 2.3.1).

use std::time::Duration;

use url::Url;

use super::robots_check::{RobotsCheck, unreachable_code};
use super::{Site, sitemaps, tdmrep_hop};
use crate::base::Timestamp;
use crate::profile::Forbidden;
use crate::reason::{Code, Reason};
use crate::request::{Kind, back_off, control_address};
use crate::response::{Body, Fetched, Finding};
use crate::task::{Exchange, Task};

/// How long an origin waits for the end of its file's redirects before it starts over.
const REDIRECT_PATIENCE: Duration = Duration::from_secs(600);

/// An unreachable file is asked for at least daily, unless the site asks for a longer pause.
const MAX_OUTAGE_WAIT: Duration = Duration::from_secs(86_400);

/// Takes control files into a site, and notes what follows for the queue and the stored pages.
pub(crate) struct ControlUpdate<'a> {
    check: RobotsCheck<'a>,
    /// Redirects to follow, sitemaps, and files on their way to another host.
    pub found: Vec<Task>,
    pub rules_changed: bool,
}

impl<'a> ControlUpdate<'a> {
    pub fn new(check: RobotsCheck<'a>) -> Self {
        Self { check, found: Vec::new(), rules_changed: false }
    }

    pub fn on_control_response(&mut self, site: &mut Site, exchange: &Exchange<'_>) -> Vec<Reason> {
        let (task, seen, now) = (exchange.task, exchange.seen, self.check.now);
        let mut cause = seen.describe(task.kind());
        let mut ask_again = exchange.pause.and_then(Reason::until);
        if seen.problem().is_none() && seen.is_redirect() {
            match task.next_hop(seen, now) {
                Ok(hop) => {
                    ask_again = Some(hop.due().max(now) + REDIRECT_PATIENCE);
                    self.found.push(hop);
                }
                Err(reason) => cause = reason,
            }
        }
        let finding = Finding::of(seen, task.kind(), || {
            ask_again.map_or_else(|| cause.clone(), |until| cause.clone().lasting(until))
        });
        let bytes = match exchange.body {
            Body::Control(bytes) => Some(bytes.clone()),
            _ => None,
        };
        let fetched = Fetched { at: now, status: seen.status(), finding, bytes };

        // A redirect is no result yet, but the first one marks the origin: until the end arrives,
        // no rules are known.
        let is_on_its_way = !self.found.is_empty();
        let reasons = if is_on_its_way { vec![cause] } else { self.explain(task, &fetched) };
        // A redirect that ends at another origin's own file has read that one too, so it is not
        // requested twice.
        if task.owner().is_some()
            && is_at_own_address(task)
            && !matches!(fetched.finding, Finding::Unreachable(_))
        {
            self.found.push(delivery(task.child(task.url().clone(), task.kind()), fetched.clone()));
        }
        match governed(task) {
            _ if is_on_its_way && task.owner().is_some() => {}
            Some(file) if file.hostname() == task.hostname() => self.accept(site, &file, fetched),
            file => self.found.extend(file.map(|file| delivery(file, fetched))),
        }
        reasons
    }

    /// Settles a task that needs no request: a delivery, or a redirect to a control file of which
    /// we have a current copy. Returns `None` for any other.
    pub fn on_decision(&mut self, site: &mut Site, task: &Task) -> Option<Vec<Reason>> {
        if let Some(fetched) = &task.delivery {
            return Some(self.take_delivery(site, task, fetched));
        }
        if task.owner().is_none()
            || self.check.conduct.robots_uses().is_some()
            || !is_at_own_address(task)
        {
            return None;
        }
        let copy = self.check.current(site.origin(task.url())?, task.kind()).ok()?;
        // A replay has no delivery to make for an owner that the log does not name.
        self.found.extend(governed(task).map(|file| delivery(file, copy.fetched.clone())));
        Some(vec![Reason::new(Code::ControlFileCurrent)])
    }

    /// Takes in that a control file of the site has refused `task` for this reason.
    pub fn on_refusal(&mut self, site: &mut Site, task: &Task, refusal: &Reason) {
        if task.kind() == Kind::Tdmrep {
            let finding = tdmrep_hop::finding(task, refusal);
            let fetched = Fetched { at: self.check.now, status: None, finding, bytes: None };
            self.found.extend(governed(task).map(|file| delivery(file, fetched)));
        } else {
            let origin = site.origin_mut(task.url());
            self.found.extend(sitemaps::on_page(origin, task, self.check.conduct));
        }
    }

    /// Tells the origin whose control file has redirected out of scope. Rules that may lie there
    /// are unread, so its robots.txt is unreachable. The entry is another site's, and not quoted.
    pub fn on_hop_out_of_scope(&mut self, hop: &Task, refusal: &Reason) {
        let finding = match hop.kind() {
            Kind::Tdmrep => tdmrep_hop::finding(hop, refusal),
            _ => Finding::Unreachable(Reason::new(refusal.code())),
        };
        let fetched = Fetched { at: self.check.now, status: None, finding, bytes: None };
        self.found.extend(governed(hop).map(|file| delivery(file, fetched)));
    }

    /// Takes in a control file whose redirects ended on another host.
    fn take_delivery(&mut self, site: &mut Site, task: &Task, fetched: &Fetched) -> Vec<Reason> {
        let copy = site
            .origin(task.url())
            .and_then(|origin| origin.control(task.kind()))
            .map(|control| &control.fetched);
        let is_superseded = copy.is_some_and(|copy| {
            copy.at >= fetched.at && !matches!(copy.finding, Finding::Unreachable(_))
        });
        if is_superseded {
            return vec![Reason::new(Code::ControlFileCurrent)];
        }
        self.accept(site, task, fetched.clone());
        self.explain(task, fetched)
    }

    /// Makes `fetched` our copy of the control file at the address of `file`.
    pub fn accept(&mut self, site: &mut Site, file: &Task, mut fetched: Fetched) {
        let RobotsCheck { token, conduct, .. } = self.check;
        let origin = site.origin_mut(file.url());
        if let Finding::Unreachable(cause) = &mut fetched.finding {
            let repeats = origin.control(file.kind()).map_or(0, |control| control.failures);
            let after = |first: Duration| -> Timestamp {
                fetched.at + back_off(first, repeats, conduct).min(MAX_OUTAGE_WAIT.max(first))
            };
            let until = match cause.until() {
                Some(until) if cause.code() == Code::Redirect => {
                    until.max(after(REDIRECT_PATIENCE))
                }
                // A short Retry-After on every attempt must not keep us asking at that rate for
                // ever.
                Some(until) if repeats > conduct.retries() => {
                    until.max(after(conduct.after_failure()))
                }
                Some(until) => until,
                None => after(conduct.after_failure()),
            };
            *cause = cause.clone().lasting(until);
        }
        self.rules_changed = origin.accept(file.kind(), fetched, token, conduct);
        if file.kind() == Kind::Robots {
            self.found.extend(sitemaps::on_robots(origin, file, conduct));
        }
    }

    fn explain(&self, task: &Task, fetched: &Fetched) -> Vec<Reason> {
        let is_robots = task.kind() == Kind::Robots;
        let denies = self.check.conduct.robots_forbidden() == Forbidden::Deny;
        let is_cut =
            fetched.bytes.as_ref().is_some_and(|bytes| bytes.len() > crate::robots::MAX_BYTES);
        match &fetched.finding {
            Finding::File(_) if is_cut => {
                vec![Reason::new(Code::RobotsRead), Reason::new(Code::RobotsCut)]
            }
            Finding::File(_) => {
                vec![Reason::new(if is_robots { Code::RobotsRead } else { Code::TdmrepRead })]
            }
            Finding::Forbidden if denies => vec![fetched.reason(Code::RobotsForbidden)],
            Finding::Absent | Finding::Forbidden => {
                vec![fetched.reason(if is_robots {
                    Code::RobotsAbsent
                } else {
                    Code::TdmrepAbsent
                })]
            }
            Finding::Private => vec![Reason::new(Code::PrivateAddress)],
            Finding::Unreachable(cause) => {
                vec![Reason::new(unreachable_code(task.kind())), cause.clone()]
            }
        }
    }
}

/// The control file, at its own address, that a request stands for.
fn governed(task: &Task) -> Option<Task> {
    let owner =
        task.owner().map_or_else(|| Some(task.url().clone()), |owner| Url::parse(owner).ok())?;
    Some(task.child(control_address(&owner, task.kind()), task.kind()))
}

fn is_at_own_address(task: &Task) -> bool {
    *task.url() == control_address(task.url(), task.kind())
}

fn delivery(mut file: Task, fetched: Fetched) -> Task {
    file.delivery = Some(Box::new(fetched));
    file
}
