//! The totals of each host.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use knigge_policy::host;
use knigge_policy::log::Event as Logged;
use serde::Serialize;

use super::totals::Totals;
use crate::report::Subject;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};

/// So that ranking them is rare.
const MIN_KEPT: usize = 20_000;

/// Those with breaches come first, and then the busiest.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Hosts {
    pub table: Table<Host>,
    #[serde(skip)]
    totals: BTreeMap<String, Totals>,
    #[serde(skip)]
    erased: BTreeMap<String, u64>,
    /// Those that are only counted.
    #[serde(skip)]
    dropped: u64,
}

#[derive(Debug, Serialize)]
pub struct Host {
    pub host: String,
    #[serde(flatten)]
    pub totals: Totals,
    /// Its erased log entries, of any time. The totals lack what they recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_entries: Option<u64>,
}

impl Hosts {
    fn ranked(&mut self) -> Vec<Host> {
        let totals = std::mem::take(&mut self.totals).into_iter();
        let mut hosts = Vec::from_iter(totals.map(|(host, totals)| Host {
            erased_entries: self.erased.get(&host).copied(),
            host,
            totals,
        }));
        hosts.sort_by_key(|host| Reverse((host.totals.breaches, host.totals.requests)));
        hosts
    }
}

impl Section for Hosts {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        // An archive of the open web may have millions. Each is complete when its chain has ended.
        if let (Fact::ChainEnd { site, .. }, Subject::Inspection) = (fact, request.subject)
            && self.totals.len() / 2 > request.max_rows().max(MIN_KEPT)
        {
            let mut hosts = self.ranked();
            let mut rest = hosts.split_off(request.max_rows());
            // Its requests in another format may follow.
            hosts.extend(rest.extract_if(.., |it| host::is_within(&it.host, site)));
            self.dropped += rest.len() as u64;
            self.totals = hosts.into_iter().map(|it| (it.host, it.totals)).collect();
        }
        match fact {
            Fact::Event(event) => self
                .totals
                .entry(event.host.clone())
                .or_insert_with(|| Totals::new(request))
                .add(event),
            // A host may have pages from before the period, and no event in it.
            Fact::Distinct(host, pages)
                if pages.fetched
                    + pages.held_full
                    + pages.held_metadata
                    + pages.reserved_stored
                    > 0 =>
            {
                self.totals.entry(host.into()).or_default().distinct_pages.add(pages)
            }
            Fact::OfHost(record) => {
                if let Logged::LogErased { entries, .. } = record.event() {
                    let runs =
                        entries.iter().map(|run| run.1.saturating_sub(run.0).saturating_add(1));
                    for length in runs {
                        let erased = self.erased.entry(record.hostname().into()).or_default();
                        *erased = erased.saturating_add(length);
                    }
                }
            }
            _ => {}
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        self.table = Table::new(self.ranked(), end.request.max_rows());
        self.table.count += self.dropped;
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for Host { host, totals, erased_entries } in sheet.listed("hosts", &self.table)? {
            totals.write(Some(host), sheet)?;
            if erased_entries.is_some() {
                row!(sheet, "total", host = host, name = "erased_entries", count = erased_entries);
            }
        }
        Ok(())
    }

    template!(Template for Hosts, "report/sections/hosts.html");
}
