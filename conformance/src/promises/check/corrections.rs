//! What the operator's corrections forbid, and the one thing that they excuse.

use std::collections::HashMap;

use knigge_policy::log::{Correction, Record};
use knigge_policy::{Timestamp, Url, host};

use super::{Measure, Promise, Step};

/// When a recrawl was ordered, and the number of the last permission before it.
#[derive(Clone, Copy)]
struct Order {
    at: Timestamp,
    after_ticket: u64,
}

#[derive(Default)]
pub(super) struct Corrections {
    /// When each host's last pause was set or ended, and when it ends.
    pauses: HashMap<String, (Timestamp, Timestamp)>,
    hosts: HashMap<String, Order>,
    pages: HashMap<Url, Order>,
}

impl Corrections {
    pub fn take(&mut self, record: &Record, correction: &Correction, last_ticket: u64) {
        let (hostname, at) = (record.hostname().to_owned(), record.at());
        let order = Order { at, after_ticket: last_ticket };
        match correction {
            Correction::Pause { until } => {
                self.pauses.insert(hostname, (at, until.unwrap_or(Timestamp::MAX)));
            }
            Correction::Resume => {
                self.pauses.entry(hostname).and_modify(|pause| *pause = (at, pause.1.min(at)));
            }
            Correction::Recrawl { url: None } => {
                self.hosts.insert(hostname, order);
            }
            // Under another hostname, it would be missing from the report on that page's host.
            Correction::Recrawl { url: Some(url) } if host::hostname(url) == hostname => {
                self.pages.insert(url.clone(), order);
            }
            _ => {}
        }
    }

    /// Each pause keeps its length.
    pub fn rewind(&mut self, now: Timestamp) {
        for (set, end) in self.pauses.values_mut().filter(|(set, _)| *set > now) {
            if *end < Timestamp::MAX {
                *end = now + end.since(*set);
            }
            *set = now;
        }
        let orders = self.hosts.values_mut().chain(self.pages.values_mut());
        orders.for_each(|order| order.at = order.at.min(now));
    }

    pub fn measure(&self, step: &Step<'_>) -> Option<Measure> {
        let (_, end) = self.pauses.get(step.hostname)?;
        Some(Measure::rule(Promise::Pause, step.at >= *end))
    }

    /// Whether a recrawl of the page was ordered since the permission with this number. So one
    /// order serves one fetch.
    pub fn is_ordered_since(&self, step: &Step<'_>, ticket: u64) -> bool {
        let orders = [self.hosts.get(step.hostname), self.pages.get(step.url)];
        orders.into_iter().flatten().any(|it| ticket <= it.after_ticket && it.at <= step.at)
    }
}
