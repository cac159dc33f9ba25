//! The state of one registrable domain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use super::budget::Window;
use super::control::Origin;
use super::hosts::Hosts;
use super::task::Task;
use crate::base::json::is_default;
use crate::base::revision::RULES;
use crate::base::{Digest, Error, Timestamp, host};

/// The version of a saved [`Site`].
const FORMAT: u32 = 2;

/// A permission that has been given and not yet settled. Its number is the fence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Lease {
    pub ticket: u64,
    pub hostname: String,
    pub start: Timestamp,
    pub deadline: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_for_robots: bool,
}

/// Everything that the engine knows of one registrable domain: pace for each hostname, control
/// files for each origin, the domain's budget and its opt-outs. Each step changes one site, so
/// sites shard freely.
///
/// Keep it with [`save`](Self::save) and [`load`](Self::load). Through serde alone it loses its
/// control files, which are then fetched again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Site {
    format: u32,
    /// The revision of the rules that last wrote it.
    #[serde(default = "crate::base::revision::first")]
    pub(super) rules: u32,
    name: String,
    /// The latest time that a step has seen.
    pub(super) clock: Timestamp,
    /// The number of the last ticket.
    pub(super) tickets: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) leases: Vec<Lease>,
    /// When the last request to any hostname ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) last_end: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) window: Window,
    /// The requests for robots.txt among those in `window`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) robots_window: Window,
    pub(super) hosts: Hosts,
    /// How many origins the hosts have together.
    #[serde(default)]
    pub(super) origins: usize,
    /// Hostnames that opted out, and whether their subdomains did too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) blocked: BTreeMap<String, bool>,
}

impl Site {
    /// A site of which nothing is known yet. Take the name from [`Task::site`](super::Task::site).
    pub fn new(name: &str) -> Self {
        let (clock, tickets, leases, last_end, window, robots_window, hosts, origins, blocked) =
            Default::default();
        let (format, rules, name) = (FORMAT, RULES, name.into());
        Self {
            format,
            rules,
            name,
            clock,
            tickets,
            leases,
            last_end,
            window,
            robots_window,
            hosts,
            origins,
            blocked,
        }
    }

    /// The registrable domain, or the IP address.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether an opt-out covers this hostname.
    pub fn is_blocked(&self, hostname: &str) -> bool {
        let covers_subdomains = |parent| self.blocked.get(parent) == Some(&true);
        !self.blocked.is_empty()
            && (self.blocked.contains_key(hostname)
                || host::parents(hostname).any(covers_subdomains))
    }

    /// The other sites to which this release's suffix list gives some of its hosts.
    pub fn successors(&self) -> BTreeSet<String> {
        let names = self
            .hosts
            .iter()
            .map(|(hostname, _)| hostname)
            .chain(self.blocked.keys().map(String::as_str));
        names.map(host::site).filter(|site| *site != self.name).map(Into::into).collect()
    }

    /// The state as versioned JSON. Control files appear by digest;
    /// [`Record::file`](crate::log::Record::file) has their bytes.
    pub fn save(&self) -> String {
        crate::base::json::write(self)
    }

    /// Reads what [`save`](Self::save) wrote. `file` returns the bytes of a control file.
    ///
    /// # Errors
    /// If the text is damaged or comes from a later version, or a file is missing or does not match
    /// its digest.
    pub fn load(json: &str, file: impl FnMut(Digest) -> Option<Vec<u8>>) -> Result<Self, Error> {
        crate::base::json::read::<Self>("site's state", json)?.with_files(file)
    }

    pub(crate) fn with_files<B: Into<Arc<[u8]>>>(
        mut self,
        mut file: impl FnMut(Digest) -> Option<B>,
    ) -> Result<Self, Error> {
        crate::base::json::check_format("site's state", self.format, FORMAT)?;
        if self.rules > RULES {
            return Err(Error::new(format!(
                "the state of {} was {}",
                self.name,
                crate::base::json::LATER
            )));
        }
        self.format = FORMAT;
        // Subdomains often share one file.
        let mut known: BTreeMap<Digest, Option<Arc<[u8]>>> = BTreeMap::new();
        let origins = self.hosts.values_mut().flat_map(|host| &mut host.origins);
        for control in origins.flat_map(|origin| [&mut origin.robots, &mut origin.tdmrep]).flatten()
        {
            let Some(digest) = control.fetched.digest() else { continue };
            let read = || file(digest).map(Into::into).filter(|bytes| Digest::of(bytes) == digest);
            let bytes = known.entry(digest).or_insert_with(read).clone();
            let missing = || {
                Error::new(format!(
                    "the control file {digest} of {} is missing or damaged",
                    self.name
                ))
            };
            control.fetched.bytes = Some(bytes.ok_or_else(missing)?);
        }
        Ok(self)
    }

    pub(super) fn forget(&mut self, is_gone: impl Fn(&str) -> bool) {
        self.hosts.remove(is_gone);
        self.origins = self.hosts.iter().map(|(_, host)| host.origins.len()).sum();
    }

    /// Dates at `now` whatever a wrong clock has dated later.
    pub(super) fn rewind(&mut self, now: Timestamp) {
        (self.clock, self.last_end) = (self.clock.min(now), self.last_end.min(Some(now)));
        for lease in self.leases.iter_mut().filter(|lease| lease.start > now) {
            (lease.start, lease.deadline) = (now, now + lease.deadline.since(lease.start));
        }
        self.window.rewind(now);
        self.robots_window.rewind(now);
        for host in self.hosts.values_mut() {
            host.pace.rewind(now);
            host.visit.iter_mut().for_each(|visit| visit.rewind(now));
            let copies =
                host.origins.iter_mut().flat_map(|origin| [&mut origin.robots, &mut origin.tdmrep]);
            copies.flatten().for_each(|copy| copy.fetched.rewind(now));
        }
    }

    /// Whether this is the state to decide the task with. A known hostname spares the search for
    /// its public suffix.
    pub(super) fn owns(&mut self, task: &Task) -> bool {
        self.hosts.get_mut(task.hostname()).is_some() || task.site() == self.name
    }

    pub(super) fn origin(&self, url: &Url) -> Option<&Origin> {
        self.hosts.get(host::hostname(url))?.origins.iter().find(|origin| origin.serves(url))
    }

    pub(super) fn origin_mut(&mut self, url: &Url) -> &mut Origin {
        let origins = &mut self.hosts.get_or_insert(host::hostname(url)).origins;
        let index = origins.iter().position(|origin| origin.serves(url)).unwrap_or_else(|| {
            origins.push(Origin::new(url));
            self.origins += 1;
            origins.len() - 1
        });
        &mut origins[index]
    }
}
