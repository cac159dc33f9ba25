//! What the sites' chains show of a case's steps. The chain of the cases comes before them.

use std::collections::{HashMap, HashSet};

use knigge_policy::erasure::{Act, Coverage, Step};
use knigge_policy::log::{Correction, Digest, Event, Record};
use knigge_policy::{Store, Task, Timestamp, host};

use super::ONE_COMMAND;
use crate::promises::Promise;
use crate::source::is_permission;
use crate::verify::Seen;

/// One step, and what followed it.
pub(super) struct Trail {
    pub step: Step,
    pub at: Timestamp,
    /// Its number in the chain of the cases.
    pub entry: u64,
    /// The requests to what it blocks: between the receipt and the step, and in breach of it.
    pub requests: [u64; 2],
    /// The pages that have yet to be fetched anew, each by the digest of its key.
    pub awaited: HashSet<Digest>,
    /// How many have been, or were deleted.
    pub settled: u64,
    /// The time and number of the entry that settled the last.
    pub last: Option<(Timestamp, u64)>,
    /// Whether the site's chain still has the order to fetch anew. It goes with the page's other
    /// entries, when those are erased or expire.
    pub is_shown: bool,
    has_begun: bool,
}

#[derive(Default)]
pub(super) struct Trails {
    pub all: Vec<Trail>,
    /// The steps to follow through the records of a hostname.
    by_host: HashMap<String, Vec<usize>>,
    /// The steps that have pages fetched anew, by hostname.
    recrawls: HashMap<String, Vec<usize>>,
    /// Those of them that wait for one page.
    by_task: HashMap<Digest, Vec<usize>>,
    /// The steps whose order has not come up yet.
    by_order: HashMap<String, usize>,
    coverage: Coverage,
    /// The step behind each order of the coverage.
    covered: Vec<usize>,
}

impl Trails {
    pub fn add(&mut self, step: &Step, at: Timestamp, entry: u64) {
        let (index, mut awaited) = (self.all.len(), HashSet::new());
        if let Act::Recrawl { .. } = step.act {
            self.recrawls.entry(step.hostname.clone()).or_default().push(index);
        }
        match &step.act {
            Act::Order { id } => drop(self.by_order.insert(id.clone(), index)),
            Act::Recrawl { task: Some(key) } => {
                awaited.insert(*key);
                self.by_task.entry(*key).or_default().push(index);
            }
            Act::Recrawl { .. } | Act::OptOut { .. } => {
                self.by_host.entry(step.hostname.clone()).or_default().push(index)
            }
            _ => {}
        }
        let (requests, settled, last, is_shown, has_begun) = Default::default();
        let step = step.clone();
        self.all.push(Trail {
            step,
            at,
            entry,
            requests,
            awaited,
            settled,
            last,
            is_shown,
            has_begun,
        });
    }

    pub fn see(&mut self, seen: &Seen<'_>) {
        let Some(record) = seen.record else { return };
        if let Event::Corrected(Correction::Recrawl { .. }) | Event::OptOut(_) = record.event() {
            let hostname = record.hostname();
            let recrawls = self.recrawls.iter().filter(|it| host::is_within(it.0, hostname));
            recrawls.flat_map(|it| it.1).for_each(|index| self.all[*index].note(seen.seq, record));
        }
        if let Event::Order(order) = record.event()
            && let Some(index) = self.by_order.remove(&order.id())
        {
            self.coverage.add(order);
            self.covered.push(index);
        }
        let Some(task) = record.task() else { return };
        if breaks(seen, Promise::BarredPage) {
            for index in self.coverage.of_task(task) {
                self.all[self.covered[index]].requests[1] += 1;
            }
        }
        // Most cases have no such step, and are spared a digest for each entry of the log.
        if self.by_host.is_empty() && self.by_task.is_empty() {
            return;
        }
        let names = [task.hostname()].into_iter().chain(host::parents(task.hostname()));
        let key = key_of(task);
        let of_host = names.filter_map(|name| self.by_host.get(name));
        for index in of_host.chain(self.by_task.get(&key)).flatten() {
            self.all[*index].see(seen, record, key);
        }
    }
}

impl Trail {
    fn note(&mut self, seq: u64, record: &Record) {
        let (hostname, at) = (&self.step.hostname, record.at());
        match record.event() {
            // It deletes the pages, which leaves nothing to correct.
            Event::OptOut(it)
                if at >= self.at && it.covers(hostname) && !self.awaited.is_empty() =>
            {
                self.settled += self.awaited.drain().count() as u64;
                self.last = Some((at, seq));
            }
            Event::Corrected(Correction::Recrawl { url }) if record.hostname() == hostname => {
                let key = url.clone().map(|url| key_of(&Task::seed(url, Default::default())));
                let is_its = matches!(self.step.act, Act::Recrawl { task } if task == key);
                self.is_shown |= is_its && at <= self.at && self.at.since(at) < ONE_COMMAND;
            }
            _ => {}
        }
    }

    fn see(&mut self, seen: &Seen<'_>, record: &Record, key: Digest) {
        let (Step { hostname, received, act, .. }, at) = (&self.step, record.at());
        match (act, record.event()) {
            (Act::OptOut { subdomains }, _) if *subdomains || record.hostname() == hostname => {
                let is_between = is_permission(record) && (*received..self.at).contains(&at);
                self.requests[0] += u64::from(is_between);
                self.requests[1] += u64::from(breaks(seen, Promise::OptOut));
            }
            (
                Act::Recrawl { task: one },
                Event::Response { task, kept, .. } | Event::Review { task, kept, .. },
            ) if record.hostname() == hostname => {
                let is_stored = *kept != Store::None;
                let is_fresh = match record.event() {
                    Event::Response { observed, .. } => {
                        let is_final = |status| status < 500 && status != 429;
                        let is_answer = observed.status().is_some_and(is_final);
                        task.awaits_recrawl() && is_answer && observed.problem().is_none()
                    }
                    _ => !is_stored,
                };
                // A sitemap's key cannot be told from its address.
                self.is_shown |=
                    one.is_some() && is_fresh && task.awaits_recrawl() && at >= self.at;
                self.has_begun |= at > self.at || at == self.at && is_fresh;
                match (self.has_begun, one) {
                    (true, _) if is_fresh && self.awaited.remove(&key) => {
                        (self.settled, self.last) = (self.settled + 1, Some((at, seen.seq)));
                    }
                    // For a whole host, the pages that count are those that were stored then.
                    (false, None) if is_stored => drop(self.awaited.insert(key)),
                    (false, None) => drop(self.awaited.remove(&key)),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

fn key_of(task: &Task) -> Digest {
    Digest::of(task.key().as_bytes())
}

fn breaks(seen: &Seen<'_>, promise: Promise) -> bool {
    seen.measures.iter().any(|measure| measure.promise == promise && !measure.is_kept())
}
