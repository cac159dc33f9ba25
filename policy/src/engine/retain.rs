//! Deciding what is kept of a page: when it is fetched, when it is confirmed, and when the site's
//! rules change.

use super::Engine;
use super::access::Access;
use super::holding::{Amendment, Change, Held, Page, Removal};
use super::observation::{Body, Observation};
use super::settle::{Draft, Exchange, Outcome};
use super::site::Site;
use super::task::{Kind, Task};
use crate::base::Timestamp;
use crate::log::Event;
use crate::profile::{Conduct, Field, Store};
use crate::reason::{Code, Reason};
use crate::signals::statement::Statement;
use crate::usage::Usage;

/// Longer validators are not echoed.
const MAX_VALIDATOR: usize = 256;

impl Engine {
    /// Judges a stored page again without a request: under the site's present control files and
    /// this profile, and for its age.
    ///
    /// Call it for each stored page of a hostname whose [rules
    /// changed](super::Effects::rules_changed), and for a task that [expires](Task::expires).
    /// Returns `None` if nothing changes.
    pub fn review(&self, site: &mut Site, task: &Task, now: Timestamp) -> Option<Outcome> {
        let held = task.history.held.as_ref().filter(|_| site.owns(task))?;
        self.parse_files(site, task.hostname());
        let conduct = self.profile().conduct(task.hostname());
        let origin = site.origin(task.url());
        let ruled = origin.filter(|origin| origin.rules.is_some() || origin.is_forbidden());
        let usage =
            self.judge(origin, task.url(), Some((&task.history.statements, true)), conduct, now);
        let mut updated = task.clone();
        let mut draft = Draft::default();
        match ruled.map(|origin| self.by_robots(origin, task.url(), conduct, now)) {
            _ if site.is_blocked(task.hostname()) => {
                draft.reasons.push(Reason::new(Code::OptedOut));
                remove(&mut updated, &mut draft, conduct, now);
            }
            Some(Access::Refused(reasons, _)) => {
                draft.reasons = reasons;
                remove(&mut updated, &mut draft, conduct, now);
            }
            _ if task.history.reach & !reach(conduct) != 0 => {
                draft.reasons.push(Reason::new(Code::ProfileNarrowed));
                remove(&mut updated, &mut draft, conduct, now);
            }
            _ if usage.store() != Store::None
                && now >= held.expires.min(held.seen + conduct.keep_unreachable()) =>
            {
                draft.reasons.push(Reason::new(Code::Expired));
                remove(&mut updated, &mut draft, conduct, now);
            }
            _ => {
                // Only a wrong clock can have seen it later than now.
                let terms = Held::new(&usage, held.seen.min(now), conduct).within(held);
                if terms == *held {
                    return None;
                }
                draft.reasons.extend_from_slice(usage.reasons());
                amend(&mut updated, terms, &usage, &mut draft, conduct, now);
            }
        }
        let Draft { reasons, change, removal, mut effects, .. } = draft;
        let event = Event::Review {
            task: task.for_log(),
            reasons,
            kept: updated.held(),
            removal: removal.clone(),
        };
        effects.records.extend(self.adopt(site, now));
        effects.records.push(self.record(site, task.hostname(), event, now));
        Some(Outcome { task: Some(updated), change, removal, wait: None, effects })
    }

    /// What the response to a page request means for its stored copy and its links.
    pub(super) fn settle_content(
        &self,
        site: &Site,
        exchange: &Exchange<'_>,
        task: &mut Task,
        draft: &mut Draft,
    ) {
        let &Exchange { answer, conduct, now, .. } = exchange;
        let seen = &answer.seen;
        let Some(status) =
            seen.status().filter(|_| seen.challenge().is_none() && !seen.is_failure())
        else {
            return;
        };
        let is_confirmed = status == 304;
        let statements = match is_confirmed {
            true => Statement::after_not_modified(&task.history.statements, seen.statements()),
            false => seen.statements().to_vec(),
        };
        let response = Some((&*statements, seen.html_read || is_confirmed));
        let usage = self.judge(site.origin(task.url()), task.url(), response, conduct, now);
        let mut terms = Held::new(&usage, now, conduct);
        let stores_redirect = seen.is_redirect()
            && seen.redirect_target(task.url()).is_some()
            && conduct.fields().contains(&Field::RedirectTarget)
            && usage.store() == Store::Full;

        match (status, task.history.held.clone()) {
            (304, held) => {
                task.remember_validators(seen, false);
                let is_lifted = usage.store() > task.held();
                draft.reasons.extend_from_slice(usage.reasons());
                if let Some(held) = held {
                    amend(task, terms.within(&held), &usage, draft, conduct, now);
                }
                if is_lifted {
                    // More may be kept than we hold, and only a full response can supply it.
                    task.forget_validators();
                }
            }
            _ if seen.html_read || stores_redirect => {
                draft.reasons.extend_from_slice(usage.reasons());
                terms.index &= seen.html_read;
                if terms.store == Store::None {
                    remove(task, draft, conduct, now);
                } else {
                    draft.removal = reduction(task, terms.store, draft, conduct, now);
                    draft.change = put(site, exchange, status, terms.clone(), &usage);
                    (task.history.held, task.history.reach) = (Some(terms), reach(conduct));
                }
                task.remember_validators(seen, true);
                if let (Body::Page(document), true) =
                    (&answer.body, usage.follow() && conduct.follow_links())
                {
                    draft.effects.found.extend(task.children(document.links(), Kind::Page));
                }
            }
            // The page is gone, has moved, or has become something whose signals we cannot read.
            (200..=299 | 301 | 308 | 410 | 451, _) => {
                draft.reasons.extend_from_slice(usage.reasons());
                return remove(task, draft, conduct, now);
            }
            // Any other answer leaves the copy to age, but a refusal in its headers counts.
            (_, held) => {
                if !statements.is_empty() {
                    draft.reasons.extend_from_slice(usage.reasons());
                }
                if let Some(held) = held.filter(|_| !statements.is_empty()) {
                    let terms =
                        Held { seen: held.seen, expires: held.expires.min(terms.expires), ..terms };
                    amend(task, terms.within(&held), &usage, draft, conduct, now);
                }
                return;
            }
        }
        task.history.statements = statements;
        draft.usage = Some(Box::new(usage));
    }
}

impl Task {
    /// A full response `replaces` both validators; a 304 only those that it carries (RFC 9111 3.2).
    pub(super) fn remember_validators(&mut self, seen: &Observation, replaces: bool) {
        let history = &mut self.history;
        for (name, stored) in
            [("etag", &mut history.etag), ("last-modified", &mut history.last_modified)]
        {
            let is_echoable = |value: &&str| {
                (1..=MAX_VALIDATOR).contains(&value.len())
                    && value.bytes().all(|b| (b' '..=b'~').contains(&b))
            };
            let value = seen.header(name).filter(is_echoable).filter(|_| !seen.is_redirect());
            if replaces || value.is_some() {
                *stored = value.map(Into::into);
            }
        }
    }

    pub(super) fn forget_validators(&mut self) {
        (self.history.etag, self.history.last_modified) = (None, None);
    }
}

/// A bit for each field that a profile stores, above one for unmasked contact details. These bits
/// are saved, so a new field goes at the end of its enum.
fn reach(conduct: &Conduct) -> u32 {
    conduct
        .fields()
        .iter()
        .fold(u32::from(!conduct.mask_contacts()), |bits, &field| bits | 2 << field as u32)
}

fn put(site: &Site, exchange: &Exchange<'_>, status: u16, terms: Held, usage: &Usage) -> Change {
    let answer = exchange.answer;
    let mut content = match &answer.body {
        Body::Page(document) => document.content(usage),
        Body::Redirect(content) => (**content).clone(),
        // A replay has no content.
        _ => return Change::Keep,
    };
    content.set_response_time(exchange.took, exchange.conduct);
    content.restrict(usage);
    let decision = format!("{}#{}", site.name(), answer.ticket);
    Change::Put(Box::new(Page::new(answer.task.url().clone(), status, decision, terms, content)))
}

fn amend(
    task: &mut Task,
    terms: Held,
    usage: &Usage,
    draft: &mut Draft,
    conduct: &Conduct,
    now: Timestamp,
) {
    if terms.store == Store::None {
        return remove(task, draft, conduct, now);
    }
    draft.removal = reduction(task, terms.store, draft, conduct, now);
    draft.change =
        Change::Amend(Box::new(Amendment { terms: terms.clone(), usage: usage.clone() }));
    task.history.held = Some(terms);
}

fn remove(task: &mut Task, draft: &mut Draft, conduct: &Conduct, now: Timestamp) {
    draft.removal = reduction(task, Store::None, draft, conduct, now);
    if task.history.held.take().is_some() {
        draft.change = Change::Remove;
    }
    // A 304 could not bring the content back.
    task.forget_validators();
}

/// The notice for keeping only `keep` of a page of which we hold more.
fn reduction(
    task: &Task,
    keep: Store,
    draft: &Draft,
    conduct: &Conduct,
    now: Timestamp,
) -> Option<Removal> {
    let codes = || draft.reasons.iter().filter(|reason| !reason.is_overruled()).map(Reason::code);
    let signal = [Code::PurposeRefused, Code::Noindex, Code::TdmReserved, Code::UnavailableAfter]
        .into_iter()
        .find(|signal| codes().any(|code| code == *signal));
    let reason = signal.or_else(|| codes().next()).unwrap_or(Code::Expired);
    (keep < task.held()).then(|| Removal::new(keep, reason, conduct, now))
}
