//! Opt-outs, and the records that follow one until the host is erased.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Engine;
use super::holding::Removal;
use super::site::Site;
use crate::log::{Event, Record};
use crate::{Code, Error, Store, Timestamp, host};

/// How long before the erasure deadline a host's log entries go, so that a daily purge is in time.
const PURGE_MARGIN: Duration = Duration::from_secs(2 * 86_400);

/// An owner's request to be left alone and erased, with its deadlines. Keep it, as JSON through serde, until
/// [`Engine::erase_log`] is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OptOut {
    hostname: String,
    subdomains: bool,
    received: Timestamp,
    removal: Removal,
    erase_by: Timestamp,
}

impl OptOut {
    /// The host that opted out.
    pub fn hostname(&self) -> &str {
        &self.hostname
    }

    /// Whether it includes the hosts under it.
    pub fn subdomains(&self) -> bool {
        self.subdomains
    }

    /// Whether it includes this hostname.
    pub fn covers(&self, hostname: &str) -> bool {
        hostname == self.hostname || self.subdomains && host::is_within(hostname, &self.hostname)
    }

    /// When it took effect.
    pub fn received(&self) -> Timestamp {
        self.received
    }

    /// The notice to a search index for each of its stored pages.
    pub fn removal(&self) -> &Removal {
        &self.removal
    }

    /// When its content and log entries must be gone.
    pub fn erase_by(&self) -> Timestamp {
        self.erase_by
    }

    /// When to erase its log entries. Until then they can answer a complaint.
    pub fn purge_from(&self) -> Timestamp {
        let term = self.erase_by.since(self.received);
        self.received + (term - PURGE_MARGIN.min(term / 10))
    }
}

impl Engine {
    /// Blocks a [hostname](host::parse_hostname) for good. A response in flight is refused when it is settled.
    ///
    /// The caller drops the host's queue, erases its content and says so with [`content_erased`](Self::content_erased).
    ///
    /// # Errors
    /// If the hostname is invalid or not of this site, or its subdomains belong to other sites.
    ///
    /// ```
    /// use knigge_policy::{Code, Engine, Profile, Scope, Site, Task};
    ///
    /// let profile = Profile::preset("search-index")?.with_token("ExampleBot")?.with_url("https://example.org/bot")?;
    /// let (engine, now) = (Engine::new(profile)?, "2026-03-03T12:00:00Z".parse()?);
    /// let task = Task::seed("https://shop.example.com/".parse()?, Scope::Host);
    /// let mut site = Site::new(task.site());
    ///
    /// let (opt_out, _record) = engine.opt_out(&mut site, "example.com", true, now)?;
    /// assert!(opt_out.covers(task.hostname()));
    /// assert_eq!(engine.decide(&mut site, &task, now).reasons()[0].code(), Code::OptedOut);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn opt_out(
        &self,
        site: &mut Site,
        hostname: &str,
        subdomains: bool,
        now: Timestamp,
    ) -> Result<(OptOut, Record), Error> {
        let hostname = &host::parse_hostname(hostname)?;
        if host::site(hostname) != site.name() {
            return Err(Error::new(format!("{hostname:?} does not belong to the site {:?}", site.name())));
        }
        if subdomains && host::is_public_suffix(hostname) {
            return Err(Error::new(format!(
                "{hostname} is a public suffix, so its subdomains have other owners; name each"
            )));
        }
        *site.blocked.entry(hostname.into()).or_default() |= subdomains;
        let conduct = self.profile().conduct(hostname);
        let removal = Removal::new(Store::None, Code::OptedOut, conduct, now);
        let erase_by = now + conduct.erase_within();
        let opt_out = OptOut { hostname: hostname.into(), subdomains, received: now, removal, erase_by };
        Ok((opt_out.clone(), self.record(site, hostname, Event::OptOut(opt_out), now)))
    }

    /// Records that a host's log entries are kept past the erasure deadline, or no longer are.
    pub fn hold(&self, site: &Site, hostname: &str, held: bool, note: Option<&str>, now: Timestamp) -> Record {
        self.record(site, hostname, Event::Hold { held, note: note.map(Into::into) }, now)
    }

    /// Records that the host's stored pages are gone from every file.
    pub fn content_erased(&self, site: &Site, opt_out: &OptOut, pages: u64, now: Timestamp) -> Record {
        self.record(site, &opt_out.hostname, Event::ContentErased { pages }, now)
    }

    /// Forgets what the site's state holds of the host, and records that these entries of its chain lose their payload.
    ///
    /// `entries` are the numbers, ascending, of all entries that [`Record::erased_with`] gives to this opt-out. Commit
    /// the two records together with the erasure: the second is the state from which a replay goes on.
    pub fn erase_log(&self, site: &mut Site, opt_out: &OptOut, entries: &[u64], now: Timestamp) -> [Record; 2] {
        site.hosts.remove(|hostname| opt_out.covers(hostname));
        site.origins = site.hosts.values_mut().map(|host| host.origins.len()).sum();
        site.leases.retain(|lease| !opt_out.covers(&lease.hostname));
        let runs = entries.chunk_by(|a, b| a.saturating_add(1) == *b).map(|run| (run[0], run[run.len() - 1])).collect();
        let state = serde_json::to_value(&*site).unwrap_or_default();
        [
            self.record(site, &opt_out.hostname, Event::LogErased { entries: runs }, now),
            self.record(site, "", Event::Snapshot(crate::log::Snapshot(state)), now),
        ]
    }
}
