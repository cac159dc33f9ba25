//! Carrying what is owed to a host from one state to another: when the suffix list moves it, and
//! after a restore.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Engine;
use super::budget::Visit;
use super::control::{Control, CrawlDelay};
use super::pace::Pace;
use super::site::Site;
use super::task::Kind;
use crate::base::json::is_default;
use crate::base::{Digest, Timestamp, host};
use crate::log::{Event, Record};

/// What a site takes over from another state. One record holds that of the domain, that of a host,
/// or one control file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Carry {
    /// When requests ended that count against the domain's budget.
    #[serde(skip_serializing_if = "is_default")]
    requests: Vec<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    robots_requests: Vec<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    blocked: BTreeMap<String, bool>,
    #[serde(skip_serializing_if = "is_default")]
    pace: Option<Pace>,
    #[serde(skip_serializing_if = "is_default")]
    visit: Option<Visit>,
    #[serde(skip_serializing_if = "is_default")]
    file: Option<Box<CarriedFile>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct CarriedFile {
    origin: Url,
    kind: Kind,
    copy: Control,
    #[serde(default, skip_serializing_if = "is_default")]
    crawl_delay: Option<CrawlDelay>,
}

impl Carry {
    pub(crate) fn file(&self) -> Option<Digest> {
        self.file.as_ref()?.copy.fetched.digest()
    }

    pub(crate) fn with_bytes(mut self, bytes: Option<std::sync::Arc<[u8]>>) -> Self {
        self.file.iter_mut().for_each(|file| file.copy.fetched.bytes.clone_from(&bytes));
        self
    }

    /// It shortens no wait and frees no budget, except by a newer visit or a newer control file.
    pub(crate) fn apply(&self, site: &mut Site, hostname: &str) {
        site.window.add(&self.requests);
        site.robots_window.add(&self.robots_requests);
        self.blocked.iter().for_each(|(name, subdomains)| {
            *site.blocked.entry(name.clone()).or_default() |= subdomains
        });
        if let Some(pace) = &self.pace {
            site.last_end = site.last_end.max(pace.last_end());
            let host = site.hosts.get_or_insert(hostname);
            host.pace.merge(pace);
            host.visit = self.visit.clone().or(host.visit.take());
        }
        if let Some(file) = &self.file {
            let origin = site.origin_mut(&file.origin);
            if file.kind == Kind::Robots {
                (origin.robots, origin.crawl_delay) =
                    (Some(file.copy.clone()), file.crawl_delay.clone());
            } else {
                origin.tdmrep = Some(file.copy.clone());
            }
            site.hosts.get_or_insert(host::hostname(&file.origin)).parsed_under = None;
        }
    }
}

impl Engine {
    /// Gives `to` the rests, spent budgets, blocks and control files that `from` has for its hosts.
    /// `from` is a site that they have [left](Site::successors), or a later state of the same site,
    /// of which all up to `since` is known.
    #[must_use = "the records belong in the chain of `to`"]
    pub fn carry_over(
        &self,
        from: &Site,
        to: &mut Site,
        since: Timestamp,
        now: Timestamp,
    ) -> Vec<Record> {
        let name = to.name().to_owned();
        let belongs = |hostname: &str| from.name() == name || host::site(hostname) == name;
        let binds = |blocked: &str, subdomains: bool| {
            belongs(blocked) || subdomains && host::is_within(&name, blocked)
        };
        // A request under way may have run until its deadline.
        let deadlines: Vec<Timestamp> = from.leases.iter().map(|lease| lease.deadline).collect();
        let mut spent = from.window.clone();
        spent.add(&deadlines);
        let domain = Carry {
            requests: spent.beyond(&to.window, since),
            robots_requests: from.robots_window.beyond(&to.robots_window, since),
            blocked: (from.blocked.iter())
                .filter(|&(blocked, wide)| {
                    binds(blocked, *wide) && to.blocked.get(blocked) < Some(wide)
                })
                .map(|(blocked, wide)| (blocked.clone(), *wide))
                .collect(),
            ..Carry::default()
        };
        let mut parts = Vec::from_iter((domain != Carry::default()).then_some(("", domain)));

        let is_owed = |hostname: &str| {
            belongs(hostname) && !from.is_blocked(hostname) && !to.is_blocked(hostname)
        };
        for (hostname, theirs) in from.hosts.iter().filter(|(hostname, _)| is_owed(hostname)) {
            let ours = to.hosts.get(hostname);
            let mut pace = theirs.pace.clone();
            let under_way = from.leases.iter().filter(|lease| lease.hostname == hostname);
            under_way.for_each(|lease| pace.end(lease.deadline, lease.deadline.since(lease.start)));
            if pace.last_end() > Some(since) {
                let have_both_counted = ours.is_some_and(|ours| ours.pace.last_end() > Some(since));
                let visit = Visit::joined(
                    ours.and_then(|ours| ours.visit.as_ref()),
                    &theirs.visit,
                    have_both_counted,
                );
                parts.push((hostname, Carry { pace: Some(pace), visit, ..Carry::default() }));
            }
            for (origin, kind) in
                theirs.origins.iter().flat_map(|it| [(it, Kind::Robots), (it, Kind::Tdmrep)])
            {
                let (Some(copy), Some(url)) = (origin.control(kind), origin.url(hostname)) else {
                    continue;
                };
                let held = to.origin(&url).and_then(|origin| origin.control(kind));
                if held
                    .is_none_or(|held| (held.fetched.at, held.uses) < (copy.fetched.at, copy.uses))
                {
                    let crawl_delay = origin.crawl_delay.clone().filter(|_| kind == Kind::Robots);
                    let file = CarriedFile { origin: url, kind, copy: copy.clone(), crawl_delay };
                    parts
                        .push((hostname, Carry { file: Some(Box::new(file)), ..Carry::default() }));
                }
            }
        }

        let mut records = Vec::from_iter(self.adopt(to, now));
        for (hostname, carry) in parts {
            carry.apply(to, hostname);
            let file = carry.file.as_ref().and_then(|file| file.copy.fetched.file());
            let event = Event::CarriedOver(Box::new(carry.with_bytes(None)));
            records.push(self.record(to, hostname, event, now).with_file(file));
        }
        records
    }

    /// Forgets the hosts that were [carried over](Self::carry_over) to `successor`, and records
    /// where they went.
    #[must_use = "the records belong in the site's chain"]
    pub fn hand_off(&self, site: &mut Site, successor: &str, now: Timestamp) -> Vec<Record> {
        let mut records = Vec::from_iter(self.adopt(site, now));
        let has_left =
            |hostname: &&str| host::site(hostname) == successor && !site.is_blocked(hostname);
        let left: Vec<String> =
            site.hosts.iter().map(|(name, _)| name).filter(has_left).map(Into::into).collect();
        for hostname in left {
            site.forget(|name| name == hostname);
            records.push(self.record(site, &hostname, Event::Moved { to: successor.into() }, now));
        }
        records
    }
}
