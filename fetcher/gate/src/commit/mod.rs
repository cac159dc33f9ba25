//! One write transaction: lock a site, apply what the engine says, append its records, save.

mod asked;
mod cache;
mod cases;
mod compression;
mod copies;
mod correction;
mod erasure;
mod expiry;
mod mail;
mod options;
mod orders;
mod pages;
mod preview;
mod queue;
mod relocate;
mod request;
mod revocation;
mod round;
mod sources;
mod state;
mod time;

use std::collections::HashMap;
use std::time::Instant;

use cache::Cache;
pub(crate) use cases::cases;
pub(crate) use copies::original_of;
pub(crate) use correction::find_row;
pub(crate) use erasure::{ledger_of, sites_under, standing_opt_out};
use knigge_policy::erasure::Bar;
use knigge_policy::log::{Chain, Digest, Link, Record, is_site};
use knigge_policy::schedule::Schedule;
use knigge_policy::{Code, Engine, OutageWatch, Site, Task, Timestamp, Url};
pub(crate) use mail::is_hop;
pub use options::Options;
pub(crate) use pages::{Notice, host_cipher, read_page};
pub use preview::Preview;
pub(crate) use request::{Answered, Grant, Reply, is_open};
pub(crate) use round::{Demand, Served};
use sources::SourceWatch;
pub(crate) use state::State;
pub(crate) use time::OnDoubt;
use time::believed_time;

use crate::error::Result;
use crate::keys::{Cipher, Keyring, random};
use crate::store::meta::Vitals;
use crate::store::tallies::{Count, Tally};
use crate::store::tasks::{Phase, Tasks};
use crate::store::{Db, files, from_json, json, log, profiles, sites};

/// A site that this transaction has locked.
pub(crate) struct LockedSite {
    pub state: Site,
    pub schedule: Schedule,
    pub tasks: Tasks,
    chain: Chain,
    ciphers: HashMap<String, Cipher>,
    /// A profile that its records name, and that the table of profiles is known to have.
    profile: Option<Digest>,
    /// The same for their author.
    author: Option<i64>,
    /// The size of the largest control file seen, for the cache's accounts.
    file_bytes: usize,
    saved: Saved,
    /// Whether it has changed since it was locked. Only `on_site_if_changed` relies on this.
    is_changed: bool,
}

/// What a site's row holds.
#[derive(Default)]
struct Saved {
    version: i64,
    entries: u64,
    bytes: usize,
}

impl LockedSite {
    fn new(name: &str) -> Self {
        Self::of(Site::new(name), Chain::new(name), Tasks::new(name, Default::default()))
    }

    fn of(state: Site, chain: Chain, tasks: Tasks) -> Self {
        let (schedule, ciphers, profile, author, file_bytes, saved) = Default::default();
        let is_changed = true;
        Self {
            state,
            schedule,
            tasks,
            chain,
            ciphers,
            profile,
            author,
            file_bytes,
            saved,
            is_changed,
        }
    }

    pub fn name(&self) -> &str {
        self.state.name()
    }

    /// Whether a task's page was erased on request, so that no row may name it again.
    pub fn is_erased(&self, task: &Task) -> bool {
        self.state.bar_of(task) == Some(Bar::Erase)
    }

    fn note_saved(&mut self, version: i64, texts: [&str; 2]) {
        let (entries, bytes) = (self.chain.entries(), texts[0].len() + texts[1].len());
        (self.saved, self.is_changed) = (Saved { version, entries, bytes }, false);
    }

    /// Roughly, in bytes. Even a site of one host has several maps, each of which takes a whole node.
    fn weight(&self) -> usize {
        8192 + 2 * (self.saved.bytes + self.file_bytes) + self.tasks.weight()
    }
}

/// What a transaction did, to be counted and reported once it has committed.
#[derive(Debug, Default)]
pub(crate) struct Events {
    pub events: Vec<Event>,
    /// Pages and sitemaps that joined the queue.
    pub queued: u64,
    pub stored: u64,
    pub entries: u64,
    /// Whether it has seen or left a task in the inbox.
    pub has_mail: bool,
}

/// An answer or a refusal.
#[derive(Debug)]
pub(crate) struct Event {
    pub url: Url,
    pub is_control: bool,
    pub is_answer: bool,
    pub phase: Phase,
    pub reason: Code,
    /// The client's words, if no complete answer came.
    pub cause: Option<String>,
}

pub(crate) struct Transaction<'a> {
    pub db: &'a mut Db,
    pub engine: &'a Engine,
    pub keyring: Option<&'a Keyring>,
    cache: &'a mut Cache,
    pub watch: &'a mut OutageWatch,
    sources: &'a mut SourceWatch,
    pub events: Events,
    /// What the sites that it has saved add to the counts of the whole state.
    tally: Tally,
    pub vitals: Vitals,
    pub on_doubt: OnDoubt,
    stores_pages: bool,
    /// Whether the step is for a caller with a queue of its own. See the module `mail`.
    is_asked: bool,
    /// Whether a redirect's Retry-After is on its way to another site, which must not be served
    /// before it has arrived.
    pub has_mailed_wait: bool,
    /// The time to act by, as of the latest lock. It is what the clock read, unless that is in
    /// doubt.
    pub now: Timestamp,
    pub reading: Timestamp,
    /// This machine's steady clock just before that was read.
    pub read_at: Instant,
}

impl Transaction<'_> {
    /// Locks a site, creating it if need be, and saves it after `work`.
    ///
    /// To rule out deadlock, a transaction that may wait for locks takes them in the order of the
    /// names.
    pub fn on_site<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self, &mut LockedSite) -> Result<T>,
    ) -> Result<T> {
        self.on_site_if_changed(name, |tx, site| {
            site.is_changed = true;
            work(tx, site)
        })
    }

    /// The same, but a site that has neither got an entry nor been marked as changed is not
    /// written, so that the commit need not wait for the disk.
    fn on_site_if_changed<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self, &mut LockedSite) -> Result<T>,
    ) -> Result<T> {
        let mut site = self.lock(name)?;
        self.tick()?;
        self.adopt(&mut site)?;
        let value = work(self, &mut site)?;
        self.release(site).map(|()| value)
    }

    fn release(&mut self, mut site: LockedSite) -> Result<()> {
        if site.is_changed || site.tasks.is_changed() {
            return self.save(site);
        }
        site.tasks.close(self.now);
        self.cache.put(site);
        Ok(())
    }

    /// The site must be [saved](Self::save) in the same transaction.
    pub fn lock(&mut self, name: &str) -> Result<LockedSite> {
        match sites::lock(self.db, name)? {
            Some(version) => {
                let versions = HashMap::from([(name.into(), version)]);
                self.take_locked(&[name.into()], &versions).map(|mut one| one.remove(0))
            }
            None => {
                let site = LockedSite::new(name);
                if sites::create(self.db, &site.chain)? { Ok(site) } else { self.lock(name) }
            }
        }
    }

    /// Takes sites from the cache, or loads them all at once. Those with `versions` are locked, and
    /// the others are new.
    fn take_locked(
        &mut self,
        names: &[String],
        versions: &HashMap<String, i64>,
    ) -> Result<Vec<LockedSite>> {
        let mut cached = Vec::new();
        for name in names {
            cached.push(match versions.get(name) {
                Some(version) => self.cache.take(name, *version),
                None => Some(self.lock(name)?),
            });
        }
        let missing = names.iter().zip(&cached).filter(|it| it.1.is_none());
        let missing = Vec::from_iter(missing.map(|it| it.0.as_str()));
        let loaded = self.load(&missing)?;
        for (slot, mut site) in cached.iter_mut().filter(|slot| slot.is_none()).zip(loaded) {
            site.saved.version = versions.get(site.name()).copied().unwrap_or_default();
            *slot = Some(site);
        }
        Ok(cached.into_iter().flatten().collect())
    }

    fn load(&mut self, names: &[&str]) -> Result<Vec<LockedSite>> {
        let rows = sites::load_all(self.db, names)?;
        let states = files::restore(self.db, &Vec::from_iter(rows.iter().map(|row| &*row.state)))?;
        let site = |((name, row), (state, file_bytes)): ((&&str, sites::Saved), _)| {
            let tasks = Tasks::new(name, row.queued.map(|it| it.0).unwrap_or_default());
            let mut site = LockedSite::of(state, Chain::resume(name, row.entries, row.head), tasks);
            (site.schedule, site.file_bytes) = (from_json(&row.schedule)?, file_bytes);
            site.note_saved(0, [&row.schedule, &row.state]);
            Ok(site)
        };
        names.iter().zip(rows).zip(states).map(site).collect()
    }

    /// Takes the snapshot that a site needs at its first write under these rules, or of the day.
    pub fn adopt(&mut self, site: &mut LockedSite) -> Result<()> {
        let adopted = self.engine.adopt(&mut site.state, self.now);
        match self.engine.bookmark(&mut site.state, self.now).or(adopted) {
            Some(snapshot) if is_site(site.name()) => self.log(site, &snapshot),
            _ => Ok(()),
        }
    }

    pub fn save(&mut self, mut site: LockedSite) -> Result<()> {
        self.refresh(&mut site)?;
        let (schedule, state) = (json(&site.schedule)?, site.state.save());
        let marks = sites::Marks {
            due: site.schedule.due(),
            recheck: site.schedule.recheck_due(),
            has_stops: site.state.paused(Timestamp::MIN).next().is_some()
                || self.engine.resting_hosts(&site.state, self.now) > 0,
        };
        let (version, texts) = (i64::from_le_bytes(random()?), [&*schedule, &state]);
        sites::save(self.db, version, &site.chain, texts, &site.tasks.queued, marks)?;
        self.tally.merge(site.tasks.close(self.now));
        let added = site.chain.entries().wrapping_sub(site.saved.entries).cast_signed();
        self.tally.add(Count::Entries, added);
        site.note_saved(version, texts);
        self.cache.put(site);
        Ok(())
    }

    /// Appends a record to the site's chain.
    pub fn log(&mut self, site: &mut LockedSite, record: &Record) -> Result<()> {
        if let Some((digest, bytes)) = record.file() {
            files::add(self.db, site.name(), digest, bytes)?;
            site.file_bytes = site.file_bytes.max(bytes.len());
        }
        if site.profile.replace(record.profile()) != site.profile
            && let Some(text) = self.engine.own_profile(&site.state)
        {
            profiles::add(self.db, &text)?;
        }
        self.events.entries += 1;
        site.is_changed = true;
        let link = site.chain.append(record, random()?);
        log::add(self.db, site.state.name(), (&link, record.at()), Some(record), &mut site.author)
    }

    fn log_all(&mut self, site: &mut LockedSite, records: &[Record]) -> Result<()> {
        records.iter().try_for_each(|record| self.log(site, record))
    }

    /// Puts an exported entry back at the end of the site's chain, where it belongs.
    pub fn restore(
        &mut self,
        site: &mut LockedSite,
        link: &Link,
        at: Timestamp,
        record: Option<&Record>,
    ) -> Result<()> {
        site.chain = Chain::resume(site.name(), link.seq(), link.hash());
        log::add(self.db, site.state.name(), (link, at), record, &mut site.author)
    }
}
