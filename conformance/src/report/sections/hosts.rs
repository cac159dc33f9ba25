//! The totals of each host.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::totals::Totals;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, template};

/// Those with breaches come first, and then the busiest.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Hosts {
    pub table: Table<Host>,
    #[serde(skip)]
    totals: BTreeMap<String, Totals>,
}

#[derive(Debug, Serialize)]
pub struct Host {
    pub host: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Section for Hosts {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        if let Fact::Event(event) = fact {
            self.totals
                .entry(event.host.clone())
                .or_insert_with(|| Totals::new(request))
                .add(event);
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        let mut hosts: Vec<_> = std::mem::take(&mut self.totals)
            .into_iter()
            .map(|(host, totals)| Host { host, totals })
            .collect();
        hosts.sort_by_key(|host| Reverse((host.totals.breaches, host.totals.requests)));
        self.table = Table::new(hosts, end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let hosts = sheet.listed("hosts", &self.table)?;
        hosts.iter().try_for_each(|host| host.totals.write(Some(&host.host), sheet))
    }

    template!(Hosts, "report/sections/hosts.html");
}
