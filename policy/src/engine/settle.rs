//! The step after a request.

use std::time::Duration;

use super::control::status_reason;
use super::holding::{Change, Removal};
use super::observation::{Body, Observation};
use super::pace::back_off;
use super::settle_control::named_sitemaps;
use super::site::{Lease, Site};
use super::task::{Kind, Task};
use super::ticket::Answer;
use super::{Effects, Engine, retry_after};
use crate::base::Timestamp;
use crate::log::{Event, Record};
use crate::profile::{ClientError, Conduct, Store};
use crate::reason::{Code, Reason};
use crate::usage::Usage;

/// RFC 9309 2.3.1.2 asks for five. Pages get the same.
const MAX_REDIRECTS: usize = 5;

/// What a response or a review comes to: what to store, follow and erase.
#[derive(Debug)]
#[must_use]
pub struct Outcome {
    pub(super) task: Option<Task>,
    pub(super) change: Change,
    pub(super) removal: Option<Removal>,
    pub(super) wait: Option<Reason>,
    pub(super) effects: Effects,
}

impl Outcome {
    /// What happened and why, with the deciding reason first.
    pub fn reasons(&self) -> &[Reason] {
        self.effects.records.last().map_or(&[], Record::reasons)
    }

    /// What the page's signals allow, if a page was fetched or confirmed.
    pub fn usage(&self) -> Option<&Usage> {
        self.effects.records.last().and_then(Record::usage)
    }

    /// The task with its new history and [`due`](Task::due) time, to replace the old one. `None`
    /// after a control file, which is done with, and after an answer that no longer counts.
    pub fn task(&self) -> Option<&Task> {
        self.task.as_ref()
    }

    /// What to do with the stored page.
    pub fn change(&self) -> &Change {
        &self.change
    }

    /// What a search index must be told, if less may be kept than before.
    pub fn removal(&self) -> Option<&Removal> {
        self.removal.as_ref()
    }

    /// The longest wait that now holds back the hostname. A queue that heeds it is spared a
    /// [`Delay`](super::Verdict).
    pub fn wait(&self) -> Option<&Reason> {
        self.wait.as_ref()
    }

    /// The records to commit, and any new work.
    pub fn effects(&self) -> &Effects {
        &self.effects
    }
}

/// A response that is being settled.
pub(super) struct Exchange<'a> {
    pub answer: &'a Answer,
    pub conduct: &'a Conduct,
    pub took: Duration,
    /// The pause that this response starts.
    pub pause: Option<&'a Reason>,
    pub now: Timestamp,
}

/// What settling has come to so far.
#[derive(Default)]
pub(super) struct Draft {
    pub reasons: Vec<Reason>,
    pub task: Option<Task>,
    pub usage: Option<Box<Usage>>,
    pub change: Change,
    pub removal: Option<Removal>,
    pub effects: Effects,
}

impl Engine {
    /// Ends a request at `now`, and says what may be stored and followed.
    ///
    /// An answer whose lease was recorded as lost releases no newer lease and stores nothing, but
    /// its 429 still counts. So it is safe to settle an answer again when it is unknown whether the
    /// first commit went through.
    pub fn settle(&self, site: &mut Site, answer: &Answer, now: Timestamp) -> Outcome {
        let now = now.max(site.clock);
        let (task, seen) = (&answer.task, &answer.seen);
        let conduct = self.profile().conduct(task.hostname());
        let mut draft = Draft::default();
        draft.effects.records.extend(self.adopt(site, now));
        let mut wait = None;
        let is_ours =
            |lease: &Lease| lease.ticket == answer.ticket && lease.hostname == task.hostname();
        let is_blocked = site.is_blocked(task.hostname());
        // The log of a host that opted out may be erased already, and only an open lease needs its
        // end recorded.
        let is_forgotten = is_blocked && !site.leases.iter().any(is_ours);
        if !site.owns(task) {
            draft.reasons.push(Reason::new(Code::WrongSite));
        } else if is_forgotten {
            draft.reasons.push(Reason::new(Code::OptedOut));
        } else {
            self.advance(site, task.hostname(), now);
            let lease = site.leases.extract_if(.., |lease| is_ours(lease)).next();
            match &lease {
                Some(lease) => site.end_lease(lease, now, self.stamp(site).memory),
                None => site.end_request(task.hostname(), now, conduct.timeout()),
            }
            let pause =
                site.hear(task.hostname(), seen, task.kind(), lease.is_none(), conduct, now);
            match lease {
                _ if is_blocked => draft.reasons.push(Reason::new(Code::OptedOut)),
                None => draft.reasons.push(Reason::new(Code::LateAnswer)),
                Some(lease) => {
                    let exchange = Exchange {
                        answer,
                        conduct,
                        took: now.since(lease.start),
                        pause: pause.as_ref(),
                        now,
                    };
                    if task.kind().is_control() {
                        self.settle_control(site, &exchange, &mut draft);
                    } else {
                        self.settle_page(site, &exchange, &mut draft);
                    }
                }
            }
            draft.reasons.extend(pause.filter(|pause| pause.code() != Code::Challenge));
            wait = site
                .waits(task.hostname(), conduct, now)
                .into_iter()
                .next()
                .map(|(_, reason)| reason);
        }

        let Draft { reasons, task: updated, usage, change, removal, mut effects } = draft;
        let kept = if is_blocked { Store::None } else { updated.as_ref().unwrap_or(task).held() };
        let (task, observed) =
            if is_forgotten { (task.root(), seen.bare()) } else { (task.for_log(), seen.clone()) };
        let event = Event::Response {
            task,
            ticket: answer.ticket,
            observed,
            reasons,
            usage,
            kept,
            removal: removal.clone(),
            wait: wait.clone(),
        };
        let file = match &answer.body {
            Body::Control(bytes) if !is_forgotten => {
                seen.file().map(|digest| (digest, bytes.clone()))
            }
            _ => None,
        };
        effects.records.push(self.record(site, answer.task.hostname(), event, now).with_file(file));
        Outcome { task: updated, change, removal, wait, effects }
    }

    /// Settles a page or a sitemap.
    fn settle_page(&self, site: &Site, exchange: &Exchange<'_>, draft: &mut Draft) {
        let &Exchange { answer, conduct, now, .. } = exchange;
        let seen = &answer.seen;
        let mut task = answer.task.clone();
        let failures = std::mem::take(&mut task.history.failures).saturating_add(1);
        let visit = site.hosts.get(task.hostname()).and_then(|host| host.visit.as_ref());
        let next_visit = visit.map_or(now + conduct.revisit(), |visit| visit.end(conduct));
        task.history.not_before = now + conduct.revisit();
        task.history.was_private = seen.has(Code::PrivateAddress);
        draft.reasons.push(describe(seen, task.kind()));

        match seen.status() {
            _ if seen.challenge().is_some() || task.history.was_private => {
                task.history.not_before = next_visit
            }
            Some(status @ 400..500) if conduct.client_error() == ClientError::Never => {
                task.history.ended_by = Some(status)
            }
            status
                if (seen.is_failure() || status == Some(429)) && failures <= conduct.retries() =>
            {
                let own_wait = || now + back_off(conduct.after_failure(), failures - 1, conduct);
                task.history.not_before =
                    exchange.pause.and_then(Reason::until).unwrap_or_else(own_wait);
                task.history.failures = failures;
                draft.reasons.push(Reason::new(Code::Retry).lasting(task.history.not_before));
            }
            Some(400..) | None => task.history.not_before = next_visit,
            _ if seen.is_failure() => task.history.not_before = next_visit,
            _ if seen.is_redirect() => match next_hop(&task, seen, now) {
                Ok(hop) => draft.effects.found.push(hop),
                Err(reason) => draft.reasons = vec![reason],
            },
            _ => {}
        }
        if task.kind() == Kind::Page {
            self.settle_content(site, exchange, &mut task, draft);
            // A seed brings its scope along, and may land on an origin whose robots.txt was read
            // under another.
            if let (Some(origin), 0, 1..) = (site.origin(task.url()), task.depth, task.hops()) {
                draft.effects.found.extend(named_sitemaps(origin, &task, conduct));
            }
        } else if let Body::Sitemap(sitemap) = &answer.body {
            draft.effects.found.extend(task.children(sitemap.pages(), Kind::Page));
            draft.effects.found.extend(task.children(sitemap.sitemaps(), Kind::Sitemap));
            task.remember_validators(seen, true);
        }
        // The redirects that led here matter only while they go on.
        if task.history.failures == 0 {
            task.via.clear();
        }
        draft.task = Some(task);
    }
}

/// What a response was, in one reason.
pub(super) fn describe(seen: &Observation, kind: Kind) -> Reason {
    let (None, Some(status)) = (seen.problem(), seen.status()) else {
        return seen.problem().cloned().unwrap_or_else(|| Reason::new(Code::NoAnswer));
    };
    match status {
        200..300 if kind == Kind::Sitemap => {
            seen.sitemap.clone().unwrap_or_else(|| Reason::new(Code::SitemapInvalid))
        }
        200..300 => Reason::new(Code::Fetched),
        304 => Reason::new(Code::NotModified),
        300..400 => match seen.header("location") {
            Some(target) => Reason::new(Code::Redirect)
                .quoting(crate::reason::Source::Header, format!("Location: {target}")),
            None => status_reason(Code::BadRedirect, status),
        },
        400..500 => status_reason(Code::ClientError, status),
        _ => status_reason(Code::ServerError, status),
    }
}

pub(super) fn next_hop(task: &Task, seen: &Observation, now: Timestamp) -> Result<Task, Reason> {
    // To follow a redirect that repeats a cookie's value would send the cookie back, and write it
    // into the log.
    let target = seen.redirect_target(task.url()).filter(|_| !seen.redirects_with_cookie());
    let hop = target.map(|target| task.redirected(target));
    let mut hop =
        hop.filter(|hop| hop.hops() <= MAX_REDIRECTS && !hop.is_in_loop()).ok_or_else(|| {
            let target = seen.header("location").unwrap_or_default();
            Reason::new(Code::BadRedirect)
                .quoting(crate::reason::Source::Header, format!("Location: {target}"))
        })?;
    // On a redirect, Retry-After is the least wait before following it (RFC 9110 10.2.3).
    hop.history.not_before =
        retry_after::demand(seen, now).and_then(|reason| reason.until()).unwrap_or_default();
    Ok(hop)
}
