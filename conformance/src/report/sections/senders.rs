//! What identified the requests: the addresses that they left from, and the keys that signed them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::IpAddr;

use knigge_policy::Timestamp;
use knigge_policy::log::Digest;
use serde::Serialize;

use crate::promises::Promise;
use crate::report::facts::{Action, Event, Fact};
use crate::report::section::{End, Request, Section, Sheet, Table, row, template};
use crate::verify::Seen;

/// The IP addresses and keys that the requests were sent with.
#[derive(Default, Serialize)]
pub struct Senders {
    addresses: Table<Used<Route>>,
    keys: Table<Used<Key>>,
    /// `identity.addresses` of the profiles in force.
    published: BTreeSet<String>,
    /// Their key directories.
    directories: BTreeSet<String>,
    /// Requests that had no connection, or whose client did not name it.
    without_address: u64,
    unsigned: u64,
    #[serde(skip)]
    profiles: BTreeSet<Digest>,
    #[serde(skip)]
    routes: BTreeMap<Route, Use>,
    #[serde(skip)]
    signers: BTreeMap<Key, Use>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Route {
    local: IpAddr,
    proxy: Option<IpAddr>,
    /// Whether the site saw the local address.
    seen_by_site: bool,
    /// Whether that broke the profile's promise.
    unpublished: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Key {
    key_id: String,
}

#[derive(Serialize)]
struct Use {
    requests: u64,
    first: Timestamp,
    last: Timestamp,
}

#[derive(Serialize)]
struct Used<T> {
    #[serde(flatten)]
    what: T,
    #[serde(flatten)]
    when: Use,
}

fn count<T: Ord>(uses: &mut BTreeMap<T, Use>, what: T, at: Timestamp) {
    let known = uses.entry(what).or_insert(Use { requests: 0, first: at, last: at });
    *known =
        Use { requests: known.requests + 1, first: known.first.min(at), last: known.last.max(at) };
}

fn table<T>(uses: &mut BTreeMap<T, Use>, end: &End<'_>) -> Table<Used<T>> {
    let rows = std::mem::take(uses).into_iter().map(|(what, when)| Used { what, when });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|used| used.when.first);
    Table::new(rows, end.request.max_rows())
}

impl Senders {
    /// The addresses that broke the promise.
    pub fn unpublished(&self) -> BTreeSet<String> {
        let routes = self.addresses.all().map(|used| &used.what);
        routes.filter(|route| route.unpublished).map(|route| route.local.to_string()).collect()
    }
}

impl Section for Senders {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        if let Fact::Selected(Seen { profile: Some(logged), site, .. }, record) = fact
            && self.profiles.insert(record.profile())
        {
            let promised = request.promised.as_ref().map(|it| it.for_site(site, logged));
            let identity = promised.as_ref().unwrap_or(logged).identity();
            self.published.extend(identity.addresses().map(String::from));
            self.directories.extend(logged.identity().directory_url().map(String::from));
        }
        let Fact::Event(event @ &Event { action: Action::Request, time, .. }) = fact else {
            return;
        };
        match event.connection {
            Some(connection) => {
                let route = Route {
                    local: connection.local(),
                    proxy: connection.is_proxied().then(|| connection.peer()),
                    seen_by_site: connection.source().is_some(),
                    unpublished: event.breaches.contains(&Promise::Address),
                };
                count(&mut self.routes, route, time);
            }
            None => self.without_address += 1,
        }
        match event.key_id.clone() {
            Some(key_id) => count(&mut self.signers, Key { key_id }, time),
            None => self.unsigned += 1,
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        (self.addresses, self.keys) = (table(&mut self.routes, end), table(&mut self.signers, end));
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for text in &self.published {
            row!(sheet, "published_addresses", text = text);
        }
        for url in &self.directories {
            row!(sheet, "key_directory", url = url);
        }
        for Used { what, when } in sheet.listed("addresses", &self.addresses)? {
            row! { sheet, "source_address",
                local_address = what.local, peer_address = what.proxy,
                proxied = what.proxy.is_some(),
                breaches = what.unpublished.then_some(Promise::Address), count = when.requests,
                time_utc = when.first, until_utc = when.last,
            }
        }
        for Used { what, when } in sheet.listed("keys", &self.keys)? {
            row! { sheet, "request_key",
                key_id = what.key_id, count = when.requests, time_utc = when.first,
                until_utc = when.last,
            }
        }
        Ok(())
    }

    template!(Template for Senders, "report/sections/senders.html");
}
