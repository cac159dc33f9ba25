//! Carrying what is owed to a host from one state to another: when the suffix list moves it, and
//! after a restore.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Site;
use super::budget::Visit;
use super::control::Control;
use super::pace::{CrawlDelay, Pace};
use super::remnants::Rest;
use crate::base::json::is_default;
use crate::base::{Digest, Timestamp, host};
use crate::reason::Reason;
use crate::request::Kind;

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
    domain_rest: Option<Reason>,
    #[serde(skip_serializing_if = "is_default")]
    rests: Vec<Rest>,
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
        self.blocked.iter().for_each(|(name, subdomains)| site.block(name, *subdomains));
        self.domain_rest.iter().for_each(|rest| site.overload.rest(rest));
        self.rests.iter().for_each(|rest| site.remnants.add(rest.clone()));
        if let Some(pace) = &self.pace {
            site.last_end = site.last_end.max(pace.last_end());
            let host = site.host_mut(hostname);
            host.pace.merge(pace);
            host.contact.forfeit();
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
            site.host_mut(host::hostname(&file.origin)).parsed_under = None;
        }
    }

    /// What `from` has for the hosts of `to` and that lacks, each part with its hostname. All up to
    /// `since` is known to both.
    pub(crate) fn owed<'a>(from: &'a Site, to: &Site, since: Timestamp) -> Vec<(&'a str, Self)> {
        let name = to.name();
        let belongs = |hostname: &str| from.name() == name || host::site(hostname) == name;
        let binds = |blocked: &str, subdomains: bool| {
            belongs(blocked) || subdomains && host::is_within(name, blocked)
        };
        // A request under way may have run until its deadline.
        let deadlines: Vec<Timestamp> = from.leases.iter().map(|lease| lease.deadline).collect();
        let mut spent = from.window.clone();
        spent.add(&deadlines);
        let domain = Carry {
            requests: spent.beyond(&to.window, since),
            robots_requests: from.robots_window.beyond(&to.robots_window, since),
            domain_rest: from
                .overload
                .wait(since)
                .filter(|it| to.overload.wait(since).as_ref() != Some(it)),
            blocked: (from.blocked.iter())
                .filter(|&(blocked, wide)| {
                    binds(blocked, *wide) && to.blocked.get(blocked) < Some(wide)
                })
                .map(|(blocked, wide)| (blocked.clone(), *wide))
                .collect(),
            rests: (from.remnants.rests().iter())
                .filter(|rest| binds(&rest.hostname, rest.subdomains) && to.remnants.lacks(rest))
                .cloned()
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
            let under_way = from.leases.iter().filter(|lease| lease.hostname == *hostname);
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
                let ours = to.origin(&url).and_then(|origin| origin.control(kind));
                if ours
                    .is_none_or(|ours| (ours.fetched.at, ours.uses) < (copy.fetched.at, copy.uses))
                {
                    let crawl_delay = origin.crawl_delay.clone().filter(|_| kind == Kind::Robots);
                    let file = CarriedFile { origin: url, kind, copy: copy.clone(), crawl_delay };
                    parts
                        .push((hostname, Carry { file: Some(Box::new(file)), ..Carry::default() }));
                }
            }
        }

        parts
    }

    pub(crate) fn file_with_bytes(&self) -> Option<(Digest, std::sync::Arc<[u8]>)> {
        self.file.as_ref()?.copy.fetched.file()
    }
}
