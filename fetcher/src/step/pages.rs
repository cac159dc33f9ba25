//! Stored pages, and the notices that tell a search index to drop them.

use knigge_policy::{Change, Code, OptOut, Outcome, Page, Removal, Store, Task, Timestamp};
use serde::Serialize;

use super::queue::{id, read_task};
use super::{OpenSite, Step};
use crate::error::{Error, Result};
use crate::store::{Db, Row, json, params};
use crate::vault::{Cipher, Vault};

/// How many stored pages' tasks are in memory at once.
const BATCH: u64 = 1000;

/// One line of the removals feed.
#[derive(Serialize)]
pub(crate) struct Notice<'a> {
    format: u32,
    url: &'a str,
    /// `url`, or once the URLs themselves are erased `host` or `host_and_subdomains`.
    scope: &'static str,
    keep: Store,
    reason: Code,
    since: Timestamp,
    by: Timestamp,
}

impl<'a> Notice<'a> {
    pub fn new(url: &'a str, scope: &'static str, removal: &Removal, since: Timestamp) -> Self {
        Self { format: 1, url, scope, keep: removal.keep(), reason: removal.reason(), since, by: removal.by() }
    }
}

/// SQL for whether a column names a host under an opt-out, given the opt-out's hostname as `$2` and its flag as `$3`.
pub(crate) fn covered(column: &str) -> String {
    format!("({column} = $2 OR CAST($3 AS BIGINT) = 1 AND substr({column}, length({column}) - length($2)) = '.' || $2)")
}

pub(crate) fn host_cipher(db: &mut Db, vault: &Vault, site: &str, hostname: &str) -> Result<Option<Cipher>> {
    let sql = "SELECT wrapped FROM host_keys WHERE site = $1 AND host = $2";
    db.value::<Vec<u8>>(sql, params![site, hostname])?.map(|key| vault.host_cipher(hostname, &key)).transpose()
}

/// The page as [`Page::save`] wrote it.
pub(crate) fn read_page(db: &mut Db, cipher: &Cipher, site: &str, id: &[u8; 16]) -> Result<Option<String>> {
    let sealed = db.value::<Vec<u8>>("SELECT sealed FROM pages WHERE site = $1 AND id = $2", params![site, id])?;
    sealed.map(|sealed| String::from_utf8(cipher.open(id, &sealed)?).map_err(Error::damaged)).transpose()
}

impl Step<'_> {
    /// Brings the task's stored page and its notices in line with an outcome.
    pub(super) fn keep(&mut self, site: &mut OpenSite, task: &Task, outcome: &Outcome) -> Result<()> {
        let id = id(task);
        match outcome.change() {
            Change::Keep => {}
            Change::Put(page) => {
                self.put(site, task, page)?;
                self.tally.stored += 1;
                // Notices that the new copy has overtaken would have an index drop it again.
                let sql = "DELETE FROM removals WHERE site = $1 AND id = $2 AND (keep = 'none' OR $3 = 'full')";
                self.db.execute(sql, params![site.name(), id, page.store().as_str()])?;
            }
            Change::Amend(amendment) => {
                self.unlock_host(site, task.hostname())?;
                if let Some(saved) = read_page(self.db, &site.ciphers[task.hostname()], site.name(), &id)? {
                    let mut page = Page::load(&saved)?;
                    page.amend(amendment);
                    self.put(site, task, &page)?;
                }
            }
            Change::Remove => {
                self.db.execute("DELETE FROM pages WHERE site = $1 AND id = $2", params![site.name(), id])?;
            }
        }
        outcome.removal().map_or(Ok(()), |removal| self.notify(site, task, removal))
    }

    pub(super) fn review(&mut self, site: &mut OpenSite, task: &Task) -> Result<()> {
        let Some(outcome) = self.engine.review(&mut site.state, task, self.now) else { return Ok(()) };
        let updated = outcome.task().unwrap_or(task);
        self.rewrite(site, updated)?;
        self.keep(site, updated, &outcome)?;
        outcome.effects().records().iter().try_for_each(|record| self.log(site, record))
    }

    /// Reviews the stored pages, of one host or of all, that expire by the given time.
    pub fn review_pages(&mut self, site: &mut OpenSite, hostname: Option<&str>, expiry: Timestamp) -> Result<()> {
        // A host without a key has no pages, which spares a new host a pass over its whole site.
        let sql = "SELECT host FROM host_keys WHERE site = $1 AND host = $2";
        if hostname.is_some() && self.db.value::<String>(sql, params![site.name(), hostname])?.is_none() {
            return Ok(());
        }
        self.each_stored(site, hostname, expiry, Self::review)
    }

    /// Puts a host's stored pages on the removals feed, and deletes them with its key and its queue.
    /// Returns how many there were.
    pub fn erase_content(&mut self, site: &mut OpenSite, opt_out: &OptOut) -> Result<u64> {
        let mut pages = 0;
        self.each_stored(site, None, Timestamp::MAX, |step, site, task| {
            if !opt_out.covers(task.hostname()) {
                return Ok(());
            }
            pages += 1;
            step.notify(site, task, opt_out.removal())
        })?;
        for table in ["pages", "host_keys", "tasks", "inbox"] {
            let sql = format!("DELETE FROM {table} WHERE site = $1 AND {}", covered("host"));
            self.db.execute(&sql, params![site.name(), opt_out.hostname(), opt_out.subdomains()])?;
        }
        site.ciphers.clear();
        site.schedule.forget(|hostname| opt_out.covers(hostname));
        Ok(pages)
    }

    fn each_stored(
        &mut self,
        site: &mut OpenSite,
        hostname: Option<&str>,
        expiry: Timestamp,
        mut visit: impl FnMut(&mut Self, &mut OpenSite, &Task) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT task, id FROM tasks
            WHERE site = $1 AND id > $2 AND host = COALESCE($3, host) AND COALESCE(expires <= $4, FALSE)
            ORDER BY id LIMIT $5";
        let mut after = Vec::new();
        loop {
            let read = |row: Row<'_>| Ok((read_task(row)?, row.get::<Vec<u8>>(1)?));
            let batch = self.db.query(sql, params![site.name(), after, hostname, expiry, BATCH], read)?;
            let Some((_, last)) = batch.last() else { return Ok(()) };
            after.clone_from(last);
            batch.iter().try_for_each(|(task, _)| visit(self, site, task))?;
        }
    }

    fn notify(&mut self, site: &OpenSite, task: &Task, removal: &Removal) -> Result<()> {
        let line = json(&Notice::new(task.url().as_str(), "url", removal, self.now))?;
        let sql = "INSERT INTO removals VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        let keep = removal.keep().as_str();
        self.db.execute(sql, params![site.name(), id(task), keep, task.hostname(), self.now, line]).map(drop)
    }

    fn put(&mut self, site: &mut OpenSite, task: &Task, page: &Page) -> Result<()> {
        let (id, hostname) = (id(task), task.hostname());
        self.unlock_host(site, hostname)?;
        let sealed = site.ciphers[hostname].seal(&id, page.save().as_bytes())?;
        let sql = "INSERT INTO pages VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (site, id) DO UPDATE SET fetched = excluded.fetched, changed = excluded.changed, sealed = excluded.sealed";
        self.db.execute(sql, params![site.name(), id, hostname, page.fetched(), self.now, sealed]).map(drop)
    }

    /// Makes sure that `site.ciphers` has the host's key, drawing one for its first page.
    fn unlock_host(&mut self, site: &mut OpenSite, hostname: &str) -> Result<()> {
        if site.ciphers.contains_key(hostname) {
            return Ok(());
        }
        let vault = self.vault.ok_or_else(|| Error::new("changing a stored page needs the master key"))?;
        let cipher = match host_cipher(self.db, vault, site.name(), hostname)? {
            Some(cipher) => cipher,
            None => {
                let wrapped = vault.new_host_key(hostname)?;
                self.db
                    .execute("INSERT INTO host_keys VALUES ($1, $2, $3)", params![site.name(), hostname, wrapped])?;
                vault.host_cipher(hostname, &wrapped)?
            }
        };
        site.ciphers.insert(hostname.into(), cipher);
        Ok(())
    }
}
