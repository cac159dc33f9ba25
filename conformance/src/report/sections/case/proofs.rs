//! Judging each step of a case by what the log shows of it.

use std::collections::HashMap;

use knigge_policy::erasure::{self, Bar};
use knigge_policy::{Timestamp, host};

use super::trail::Trail;
use super::{Act, Step, Task, Work};
use crate::promises::{Conduct, Erasure, Ordered};
use crate::report::duty::{Duty, Progress};

/// The checker's results, by which the steps are judged.
pub(super) struct Proofs<'a> {
    orders: HashMap<String, &'a Ordered>,
    opt_outs: HashMap<&'a str, Vec<&'a Erasure>>,
    now: Timestamp,
}

impl<'a> Proofs<'a> {
    pub fn new(conduct: &'a Conduct, now: Timestamp) -> Self {
        let mut opt_outs = HashMap::<_, Vec<_>>::new();
        for it in &conduct.erasures {
            opt_outs.entry(it.opt_out.hostname()).or_default().push(it);
        }
        Self {
            orders: conduct.orders.iter().map(|it| (it.order.id(), it)).collect(),
            opt_outs,
            now,
        }
    }

    pub fn step(&self, trail: Trail) -> Step {
        let (erasure::Step { received, due, hostname, act, .. }, now) = (&trail.step, self.now);
        let at_once = Duty::new(*due, Some(trail.at), now);
        let unproven = Duty::new(*due, None, now).unless(true, Progress::Unproven);
        let mut step = Step {
            time: trail.at,
            act: Act::Other,
            host: hostname.clone(),
            wide: false,
            received: *received,
            pages: None,
            requests_before: None,
            requests_since: None,
            tasks: Vec::new(),
            entry: trail.entry,
            site_entry: None,
        };
        let (act, tasks) = match act {
            erasure::Act::Access { pages } => {
                step.pages = Some(*pages);
                (Act::Access, vec![(Work::Search, at_once)])
            }
            erasure::Act::Recrawl { .. } => {
                let (last, entry) = trail.last.unzip();
                (step.pages, step.site_entry) = (Some(trail.settled), entry);
                let done = trail.awaited.is_empty().then(|| last.unwrap_or(trail.at));
                let fetch = if trail.is_shown { Duty::new(*due, done, now) } else { unproven };
                (Act::Recrawl, vec![(Work::Fetch, fetch)])
            }
            erasure::Act::Order { id } => match self.orders.get(id) {
                None => (Act::Other, vec![(Work::Block, unproven)]),
                Some(it) => {
                    let order = &it.order;
                    (step.pages, step.site_entry) = (Some(order.pages), Some(it.place.seq));
                    (step.wide, step.requests_since) =
                        (order.address.is_prefix(), Some(trail.requests[1]));
                    // The month that the law gives may end before the profile's days do.
                    let [content, log] = Duty::of_order(it, now);
                    let content = Duty::new(content.due.min(*due), content.done, now);
                    let feed = Duty::new(it.feed_due(), order.feed_erased, now);
                    let mut tasks = vec![(Work::Block, at_once)];
                    let delist = Duty::new(order.removal.by(), Some(order.entered), now);
                    tasks.extend((order.pages > 0).then_some((Work::Delist, delist)));
                    if order.bar == Bar::Restrict {
                        tasks.push((Work::Withhold, at_once));
                        (Act::Restrict, tasks)
                    } else {
                        tasks.extend((order.pages > 0).then_some((Work::Content, content)));
                        tasks.extend([(Work::Log, log), (Work::Feed, feed)]);
                        (Act::Erase, tasks)
                    }
                }
            },
            erasure::Act::OptOut { subdomains } => {
                [step.requests_before, step.requests_since] = trail.requests.map(Some);
                let found = self.opt_out(hostname, trail.at);
                (step.wide, step.site_entry) = (*subdomains, found.map(|it| it.place.seq));
                let [content, log] = found.map_or([unproven; 2], |it| Duty::of_opt_out(it, now));
                let delist = found.map_or(unproven, |it| {
                    Duty::new(it.opt_out.removal().by(), Some(it.opt_out.entered()), now)
                });
                let work = [Work::Block, Work::Delist, Work::Content, Work::Log];
                (Act::OptOut, work.into_iter().zip([at_once, delist, content, log]).collect())
            }
            erasure::Act::Lift { .. } => (Act::Lift, Vec::new()),
            erasure::Act::Revoke => (Act::Revoke, Vec::new()),
            erasure::Act::Hold => (Act::Hold, Vec::new()),
            erasure::Act::Release => (Act::Release, Vec::new()),
            _ => (Act::Other, Vec::new()),
        };
        let tasks = tasks.into_iter().map(|(name, duty)| Task { name, duty }).collect();
        Step { act, tasks, ..step }
    }

    /// The opt-out that stood for a host at a time. The nearest counts, and of those the latest.
    fn opt_out(&self, hostname: &str, at: Timestamp) -> Option<&Erasure> {
        let stands = |it: &&Erasure| {
            it.opt_out.covers(hostname)
                && it.opt_out.entered() <= at
                && it.revoked.is_none_or(|end| end >= at)
        };
        let mut names = [hostname].into_iter().chain(host::parents(hostname));
        names.find_map(|name| {
            self.opt_outs.get(name)?.iter().copied().filter(stands).max_by_key(|it| it.place.at)
        })
    }
}
