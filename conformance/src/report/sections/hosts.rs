//! The totals of each host.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use knigge_policy::host;
use serde::Serialize;

use super::totals::Totals;
use crate::report::Subject;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, template};

/// So that ranking them is rare.
const MIN_KEPT: usize = 20_000;

/// Those with breaches come first, and then the busiest.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Hosts {
    pub table: Table<Host>,
    #[serde(skip)]
    totals: BTreeMap<String, Totals>,
    /// Those that are only counted.
    #[serde(skip)]
    dropped: u64,
}

#[derive(Debug, Serialize)]
pub struct Host {
    pub host: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Hosts {
    fn ranked(&mut self) -> Vec<Host> {
        let totals = std::mem::take(&mut self.totals).into_iter();
        let mut hosts = Vec::from_iter(totals.map(|(host, totals)| Host { host, totals }));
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
        if let Fact::Event(event) = fact {
            self.totals
                .entry(event.host.clone())
                .or_insert_with(|| Totals::new(request))
                .add(event);
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        self.table = Table::new(self.ranked(), end.request.max_rows());
        self.table.count += self.dropped;
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let hosts = sheet.listed("hosts", &self.table)?;
        hosts.iter().try_for_each(|host| host.totals.write(Some(&host.host), sheet))
    }

    template!(Hosts, "report/sections/hosts.html");
}
