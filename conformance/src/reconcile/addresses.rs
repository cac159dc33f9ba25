//! Which addresses were ours, and when. An address in a cloud changes hands.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use knigge_policy::profile::Addresses;
use knigge_policy::{Connection, Timestamp, host};

use crate::source::{Known, Period, widen};

/// An address counts as ours for this long before and after a request from it.
const AROUND_USE: Duration = Duration::from_secs(86_400);

#[derive(Default)]
pub(super) struct History {
    /// The entries under each text of `identity.addresses`.
    lists: BTreeMap<String, Period>,
    logged: BTreeMap<IpAddr, Period>,
}

/// Within a private network, a site sees the private address.
pub(super) fn seen_at_site(connection: Connection) -> Option<IpAddr> {
    let is_internal = !connection.is_proxied() && host::is_private(connection.peer());
    connection.source().or(is_internal.then(|| connection.local()))
}

impl History {
    pub fn on_profile(&mut self, text: &str, at: Timestamp) {
        match self.lists.get_mut(text) {
            Some(period) => widen(period, at),
            None => drop(self.lists.insert(text.into(), Some((at, at)))),
        }
    }

    pub fn on_request(&mut self, source: Option<IpAddr>, at: Timestamp) {
        source.into_iter().for_each(|source| widen(self.logged.entry(source).or_default(), at));
    }

    /// `given` replaces the published ones.
    pub fn finish(self, given: Option<Addresses>) -> Known {
        let periods = Vec::from_iter(self.lists.values().flatten().copied());
        let starts = || periods.iter().map(|period| period.0);
        // The first list also speaks for the time before, and each until the next begins.
        let in_force = |(text, &(first, last)): (&String, &(Timestamp, Timestamp))| {
            let from = if starts().any(|start| start < first) { first } else { Timestamp::MIN };
            let is_latest = periods.iter().all(|period| period.1 <= last);
            let next = starts().filter(|start| *start > last).min().unwrap_or(last);
            let until = if is_latest { Timestamp::MAX } else { next };
            (Addresses::read(text), (from, until))
        };
        let mut known = match given {
            Some(addresses) => Known::throughout(addresses),
            None => Known {
                lists: self.lists.keys().zip(&periods).map(in_force).collect(),
                ..Known::default()
            },
        };
        let around = |(first, last): (Timestamp, Timestamp)| {
            let first = Timestamp::from_micros(first.as_micros() - AROUND_USE.as_micros() as i64);
            (first, last + AROUND_USE)
        };
        known
            .logged
            .extend(self.logged.into_iter().flat_map(|(it, when)| Some((it, around(when?)))));
        known
    }
}
