//! What only the first page mentions, and so no section gathers.

use std::collections::BTreeSet;

use knigge_policy::log::Event;
use knigge_policy::{Code, Timestamp, host};

use super::facts::Fact;
use crate::source::{Filter, is_permission};
use crate::verify::Seen;

/// Enough to show that the wrong host was asked for.
const MAX_OTHER_HOSTS: usize = 5;

#[derive(Default)]
pub struct Clues {
    pub hosts_with_terms: BTreeSet<String>,
    /// Stored copies that were reduced or deleted within the period, and after it.
    pub reduced: [u64; 2],
    pub first_selected: Option<Timestamp>,
    /// The nearest requests to the selected host before and after the period.
    pub request_before: Option<Timestamp>,
    pub request_after: Option<Timestamp>,
    /// Hosts of the same site that the selection leaves out.
    pub other_hosts: BTreeSet<String>,
}

impl Clues {
    pub fn gather(&mut self, fact: Fact<'_>, filter: &Filter) {
        match fact {
            Fact::Entry(&Seen { site, record: Some(record), .. }) => {
                let hostname = record.hostname();
                if let Some(selected) = &filter.host
                    && !host::is_within(hostname, selected)
                    && host::site(selected) == site
                    && !hostname.is_empty()
                    && self.other_hosts.len() < MAX_OTHER_HOSTS
                {
                    self.other_hosts.insert(hostname.into());
                }
            }
            Fact::Selected(_, record) => {
                self.first_selected = self.first_selected.into_iter().chain([record.at()]).min()
            }
            Fact::OfHost(record) => {
                let at = record.at();
                let is_before = filter.since.is_some_and(|since| at < since);
                let is_after = filter.until.is_some_and(|until| at > until);
                match record.event() {
                    Event::Response { removal, .. } | Event::Review { removal, .. } => {
                        self.reduced[usize::from(is_after)] +=
                            u64::from(removal.is_some() && !is_before);
                    }
                    _ if is_permission(record) && is_before => {
                        self.request_before = self.request_before.max(Some(at))
                    }
                    _ if is_permission(record) && is_after => {
                        self.request_after = Some(self.request_after.unwrap_or(at).min(at))
                    }
                    _ => {}
                }
            }
            Fact::Event(event)
                if event.reasons.iter().any(|reason| reason.code() == Code::TermsNotEvaluated) =>
            {
                self.hosts_with_terms.insert(event.host.clone());
            }
            _ => {}
        }
    }
}
