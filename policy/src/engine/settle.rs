//! The steps after a request: settling its answer, and reviewing the page that it stored.

use super::effects::Effects;
use super::outcome::Outcome;
use super::setup::Setup;
use super::ticket::Answer;
use super::watch::OutageWatch;
use crate::base::Timestamp;
use crate::log::Event;
use crate::profile::Store;
use crate::reason::Code;
use crate::response::Body;
use crate::site::{Bar, ControlUpdate, RobotsCheck, Site, contact};
use crate::task::{Exchange, OutcomeBuilder, Task, TaskUpdate};

pub(super) fn settle(
    setup: &Setup,
    site: &mut Site,
    answer: &Answer,
    alike: &[Task],
    watch: Option<&mut OutageWatch>,
    check: RobotsCheck<'_>,
) -> Outcome {
    let RobotsCheck { conduct, now, .. } = check;
    let &Answer { ref task, ticket, ref seen, ref body, was_copy } = answer;
    let bar = site.bar_of(task);
    // The page was erased while its request was under way, so only the host's pace may be logged.
    let erased = (bar == Some(Bar::Erase)).then(|| (task.stand_in(), seen.of_pace()));
    let (task, seen) = erased.as_ref().map_or((task, seen), |(task, seen)| (task, seen));
    let excuse = match watch.zip(contact::attempt(site, ticket, task.hostname())) {
        Some((watch, attempt)) => watch.rule(site.name(), attempt, seen, conduct, now),
        None => seen.standing_excuse(),
    };
    let seen = seen.ruled(excuse, conduct);
    let mut records = Vec::from_iter(setup.adopt(site, now));
    let mut control = ControlUpdate::new(check);
    let mut wait = None;
    let is_void =
        site.remnants.void.contains(&ticket) && site.leases.is_open(ticket, task.hostname());
    let is_blocked = site.is_blocked(task.hostname()) || is_void;
    // The log of a host that opted out may be erased already, and only an open lease needs its end
    // recorded.
    let is_forgotten = is_blocked && !site.leases.is_open(ticket, task.hostname());
    let update = if !site.owns(task) {
        TaskUpdate::none(Code::WrongSite)
    } else if is_forgotten {
        TaskUpdate::none(Code::OptedOut)
    } else {
        site.clock = now;
        setup.parse_files(site, task.hostname(), check);
        let limits = setup.context(site).limits;
        let (lease, pause) = match seen.excuse() {
            Some(excuse) => {
                (contact::on_outage(site, task, ticket, excuse, limits, conduct, now), None)
            }
            None => site.on_response(task, ticket, &seen, limits, conduct, now),
        };
        let refusal = if is_blocked { Some(Code::OptedOut) } else { bar.map(Bar::code) };
        let mut update = match lease {
            _ if let Some(code) = refusal => TaskUpdate::none(code),
            None => TaskUpdate::none(Code::LateAnswer),
            Some(_) if seen.excuse().is_some() => contact::refund(site, task, &seen, conduct, now),
            Some(lease) => {
                contact::on_response(site, task, &seen);
                let (seen, took) = (&seen, now.since(lease.start));
                let pause = pause.as_ref();
                let exchange = Exchange { task, ticket, seen, body, took, pause, alike, was_copy };
                if task.kind().is_control() {
                    let reasons = control.on_control_response(site, &exchange);
                    TaskUpdate { reasons, found: control.found, ..TaskUpdate::default() }
                } else {
                    site.on_page_response(&exchange, check)
                }
            }
        };
        update.reasons.extend(pause.filter(|pause| pause.code() != Code::Challenge));
        wait = site.waits(task.hostname(), conduct, now).into_iter().next().map(|(_, wait)| wait);
        update
    };

    let TaskUpdate { task: updated, reasons, usage, change, removal, found, follows } = update;
    let kept = if is_blocked { Store::None } else { updated.as_ref().unwrap_or(task).kept() };
    let file = match body {
        Body::Control(bytes) if !is_forgotten => seen.file().map(|digest| (digest, bytes.clone())),
        _ => None,
    };
    let (task, observed) =
        if is_forgotten { (task.root(), seen.bare()) } else { (task.for_log(), seen) };
    let event = Event::Response {
        task,
        ticket,
        observed,
        reasons,
        usage,
        kept,
        removal: removal.clone(),
        wait: wait.clone(),
    };
    records.push(setup.record(site, answer.task.hostname(), event, now).with_file(file));
    let effects = Effects { records, found, rules_changed: control.rules_changed };
    Outcome { task: updated, change, removal, wait, effects, follows }
}

pub(super) fn review(
    setup: &Setup,
    site: &mut Site,
    task: &Task,
    check: RobotsCheck<'_>,
) -> Option<Outcome> {
    if task.history.terms.is_none() || !site.owns(task) {
        return None;
    }
    setup.parse_files(site, task.hostname(), check);
    let update = site.on_review(task, check)?;
    Some(reviewed(setup, site, task, update, check.now))
}

pub(super) fn drop_copy(
    setup: &Setup,
    site: &mut Site,
    task: &Task,
    check: RobotsCheck<'_>,
) -> Option<Outcome> {
    let RobotsCheck { conduct, now, .. } = check;
    // Nothing but the name of a host that opted out enters the log again, and a restricted page
    // stays as it is.
    let is_ours =
        site.owns(task) && !site.is_blocked(task.hostname()) && site.bar_of(task).is_none();
    (is_ours && task.history.terms.is_some() && conduct.one_copy()).then(|| {
        reviewed(setup, site, task, OutcomeBuilder::new(task, conduct, now).on_copy(), now)
    })
}

fn reviewed(
    setup: &Setup,
    site: &mut Site,
    task: &Task,
    update: TaskUpdate,
    now: Timestamp,
) -> Outcome {
    let TaskUpdate { task: updated, reasons, change, removal, .. } = update;
    let kept = updated.as_ref().unwrap_or(task).kept();
    let event = Event::Review { task: task.for_log(), reasons, kept, removal: removal.clone() };
    let mut records = Vec::from_iter(setup.adopt(site, now));
    records.push(setup.record(site, task.hostname(), event, now));
    let effects = Effects { records, ..Effects::default() };
    Outcome { task: updated, change, removal, wait: None, effects, follows: false }
}
