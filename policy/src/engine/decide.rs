//! The step before a request.

use std::sync::Arc;

use super::effects::Effects;
use super::setup::Setup;
use super::ticket::Ticket;
use crate::base::Timestamp;
use crate::log::{Event, FileCopy, Record, Ruling};
use crate::reason::{Code, Reason};
use crate::request::signature::{Signature, Signer};
use crate::request::{Kind, control_address};
use crate::site::{Bar, ControlUpdate, Plan, Reach, RobotsCheck, Site, Wait};
use crate::task::Task;

/// What to do with a task. The enum is exhaustive, since a wildcard arm would ignore a new duty.
#[derive(Debug)]
#[must_use]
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

pub(super) fn decide(
    setup: &Arc<Setup>,
    signer: &Signer,
    site: &mut Site,
    task: &Task,
    check: RobotsCheck<'_>,
) -> Decision {
    let RobotsCheck { conduct, allows_private, now, .. } = check;
    // Records are large, and there is nearly always just one.
    let mut effects = Effects { records: Vec::with_capacity(1), ..Effects::default() };
    effects.records.extend(setup.adopt(site, now));

    let is_blocked = site.is_blocked(task.hostname());
    let bar = site.bar_of(task);
    let signs = setup.profile.identity().signs();
    let (plan, reasons) = if !site.owns(task) {
        (Plan::REFUSE, vec![Reason::new(Code::WrongSite)])
    } else if is_blocked {
        (Plan::REFUSE, vec![Reason::new(Code::OptedOut)])
    } else if let Some(bar) = bar {
        (Plan::REFUSE, vec![Reason::new(bar.code())])
    } else if signs && matches!(signer, Signer::Absent) {
        (Plan::REFUSE, vec![Reason::new(Code::NoSigningKey)])
    } else if now < site.clock {
        Plan::delay(vec![(Reach::Site, Reason::new(Code::ClockBehind).lasting(site.clock))], now)
    } else {
        site.clock = now;
        setup.parse_files(site, task.hostname(), check);
        for lease in site.expire_leases(setup.context(site).limits, now) {
            let reasons = vec![Reason::new(Code::OutcomeUnknown)];
            let event = Event::Lost { ticket: lease.ticket, deadline: lease.deadline, reasons };
            effects.records.push(setup.record(site, &lease.hostname, event, now));
        }
        let mut control = ControlUpdate::new(check);
        let settled = control.on_decision(site, task);
        let (plan, reasons) =
            settled.map_or_else(|| Plan::of(site, task, check), |reasons| (Plan::REFUSE, reasons));
        if let (Plan::Refuse { again: Some(_), .. }, Some(refusal)) = (&plan, reasons.first()) {
            control.on_refusal(site, task, refusal);
        }
        let is_of_scope = |it: &&Reason| matches!(it.code(), Code::Excluded | Code::OutsideTlds);
        if let (Some(refusal), Some(_)) = (reasons.first().filter(is_of_scope), task.owner()) {
            control.on_hop_out_of_scope(task, refusal);
        }
        (effects.found, effects.rules_changed) = (control.found, control.rules_changed);
        (plan, reasons)
    };

    let origin = site
        .origin(task.url())
        .filter(|_| !is_blocked && (!task.kind().is_control() || task.delivery.is_some()));
    let copy = |kind: Kind| {
        origin.and_then(|origin| origin.control(kind)).map(|copy| FileCopy::of(&copy.fetched))
    };
    let (robots, tdmrep) = (copy(Kind::Robots), copy(Kind::Tdmrep));
    let (mut again, mut usage, mut key_id) = (None, None, None);
    let (verdict, ruling) = match plan {
        Plan::Request { is_in_full } => {
            let (number, deadline) = site.on_request(task, conduct, now);
            let mut task = task.clone();
            if is_in_full {
                task.forget_validators();
            }
            let signer = if signs { signer } else { &Signer::Absent };
            key_id = signer.key_id();
            let signature = Signature::new(signer, now);
            let ticket = Ticket::new(setup.clone(), task, number, deadline, signature);
            (Verdict::Allow(ticket), Ruling::Allow { ticket: number, deadline })
        }
        Plan::Wait(wait) => (Verdict::Delay(wait), Ruling::Delay { until: wait.until() }),
        Plan::Refuse { again: retry, usage: signals } => {
            // A control file's redirects start over from its own address.
            (again, usage) = (retry.filter(|_| !task.kind().is_control()), signals);
            (Verdict::Deny, Ruling::Deny)
        }
        Plan::Fetch(kind) => (
            Verdict::FetchFirst(task.child(control_address(task.url(), kind), kind)),
            Ruling::FetchFirst,
        ),
    };
    // Nothing but the host's name enters the log again of what was erased.
    let logged = match bar {
        _ if is_blocked => task.root(),
        Some(Bar::Erase) => task.stand_in(),
        _ => task.for_log(),
    };
    let file = task.delivery.as_ref().filter(|_| !is_blocked).and_then(|fetched| fetched.file());
    let event = Event::Decision {
        task: logged,
        allows_private,
        verdict: ruling,
        key_id,
        reasons,
        robots,
        tdmrep,
        usage,
    };
    effects.records.push(setup.record(site, task.hostname(), event, now).with_file(file));
    Decision { verdict, again, effects }
}

pub(super) fn peek(
    setup: &Setup,
    site: &mut Site,
    task: &Task,
    check: RobotsCheck<'_>,
) -> Option<(Wait, Vec<Reason>)> {
    let is_refused = site.is_blocked(task.hostname()) || site.bar_of(task).is_some();
    let is_plain = site.owns(task) && !is_refused && task.delivery.is_none();
    if !is_plain || check.now < site.clock || site.leases.any_lapsed(check.now) {
        return None;
    }
    setup.parse_files(site, task.hostname(), check);
    match Plan::of(site, task, check) {
        (Plan::Wait(wait), reasons) => Some((wait, reasons)),
        _ => None,
    }
}
