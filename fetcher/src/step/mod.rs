//! One write transaction: lock a site, apply what the engine says, append its records, save.

mod cache;
mod pages;
mod queue;
mod request;
mod schedule;

use std::collections::HashMap;
use std::time::Instant;

pub(crate) use cache::Cache;
use knigge_policy::log::{Chain, Digest, Record};
use knigge_policy::{Code, Engine, Site, Timestamp, Url};
pub(crate) use pages::{Notice, covered, host_cipher, read_page};
pub(crate) use queue::Phase;
pub(crate) use request::Permit;
pub(crate) use schedule::Schedule;

use crate::error::Result;
use crate::store::{Db, json, params};
use crate::vault::{Cipher, Vault, random};

/// A site that this transaction has locked.
pub(crate) struct OpenSite {
    pub state: Site,
    pub schedule: Schedule,
    chain: Chain,
    ciphers: HashMap<String, Cipher>,
    /// The size of the largest control file seen, for the cache's accounts.
    file_bytes: usize,
}

impl OpenSite {
    fn new(name: &str) -> Self {
        let (schedule, ciphers, file_bytes) = Default::default();
        Self { state: Site::new(name), schedule, chain: Chain::new(name), ciphers, file_bytes }
    }

    pub fn name(&self) -> &str {
        self.state.name()
    }
}

/// What a transaction did, to be counted and reported once it has committed.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub events: Vec<Event>,
    /// Pages and sitemaps that joined the queue.
    pub queued: u64,
    pub stored: u64,
    pub entries: u64,
}

/// An answer or a refusal.
#[derive(Debug)]
pub(crate) struct Event {
    pub url: Url,
    pub is_control: bool,
    pub is_answer: bool,
    pub phase: Phase,
    pub reason: Code,
}

pub(crate) struct Step<'a> {
    pub db: &'a mut Db,
    pub engine: &'a Engine,
    pub vault: Option<&'a Vault>,
    pub cache: &'a mut Cache,
    pub tally: Tally,
    /// The time after the latest lock was taken, and this machine's steady clock just before that was read.
    pub now: Timestamp,
    pub read_at: Instant,
}

impl Step<'_> {
    /// Locks a site, creating it if need be, and saves it after `work`.
    ///
    /// To rule out deadlock, a transaction that may wait for locks takes them in the order of the names.
    pub fn on_site<T>(&mut self, name: &str, work: impl FnOnce(&mut Self, &mut OpenSite) -> Result<T>) -> Result<T> {
        let mut site = self.lock(name)?;
        (self.read_at, self.now) = (Instant::now(), self.db.now()?);
        let value = work(self, &mut site)?;
        self.save(site)?;
        Ok(value)
    }

    fn lock(&mut self, name: &str) -> Result<OpenSite> {
        match self.db.value("SELECT version FROM sites WHERE site = $1 FOR UPDATE", params![name])? {
            Some(version) => self.cache.take(name, version).map_or_else(|| self.load(name), Ok),
            None => {
                let site = OpenSite::new(name);
                let sql = "INSERT INTO sites VALUES ($1, 0, $2, 0, $3, '', '') ON CONFLICT DO NOTHING";
                let is_ours = self.db.execute(sql, params![name, Timestamp::MAX, site.chain.head()])? == 1;
                if is_ours { Ok(site) } else { self.lock(name) }
            }
        }
    }

    fn load(&mut self, name: &str) -> Result<OpenSite> {
        let (mut site, mut state) = (OpenSite::new(name), String::new());
        self.db.each("SELECT entries, head, schedule, state FROM sites WHERE site = $1", params![name], |row| {
            (site.chain, site.schedule) = (Chain::resume(name, row.get(0)?, row.get(1)?), row.json(2)?);
            row.get(3).map(|text| state = text)
        })?;
        let mut failure = None;
        let loaded = Site::load(&state, |digest: Digest| {
            let sql = "SELECT bytes FROM files WHERE site = $1 AND digest = $2";
            let bytes = self.db.value::<Vec<u8>>(sql, params![name, digest]);
            let bytes = bytes.map_err(|error| failure = Some(error)).ok().flatten()?;
            site.file_bytes = site.file_bytes.max(bytes.len());
            Some(bytes)
        });
        site.state = failure.map_or_else(|| Ok(loaded?), Err)?;
        Ok(site)
    }

    fn save(&mut self, mut site: OpenSite) -> Result<()> {
        self.refresh(&mut site)?;
        let (state, schedule) = (site.state.save(), json(&site.schedule)?);
        let (version, chain) = (i64::from_le_bytes(random()?), &site.chain);
        self.db.execute(
            "UPDATE sites SET version = $2, due = $3, entries = $4, head = $5, schedule = $6, state = $7 WHERE site = $1",
            params![site.name(), version, site.schedule.due(), chain.entries(), chain.head(), schedule, state],
        )?;
        let weight = 4096 + 2 * (state.len() + schedule.len() + site.file_bytes);
        self.cache.put(site, version, weight);
        Ok(())
    }

    /// Appends a record to the site's chain.
    pub fn log(&mut self, site: &mut OpenSite, record: &Record) -> Result<()> {
        if let Some((digest, bytes)) = record.file() {
            let sql = "INSERT INTO files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            self.db.execute(sql, params![site.name(), digest, bytes])?;
            site.file_bytes = site.file_bytes.max(bytes.len());
        }
        self.tally.entries += 1;
        let link = site.chain.append(record, random()?);
        let (salt, payload) = link.content().unzip();
        let file = record.file().map(|(digest, _)| digest);
        self.db.execute(
            "INSERT INTO log VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            params![
                site.name(),
                link.seq(),
                record.at(),
                link.commitment(),
                link.hash(),
                record.erased_with(),
                record.profile(),
                file,
                salt,
                payload
            ],
        )?;
        Ok(())
    }
}
