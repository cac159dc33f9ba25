//! Stored pages, and the notices that tell a search index to drop them.

use knigge_policy::{Change, Code, OptOut, Outcome, Page, Removal, Store, Task, Timestamp, Url};
use serde::{Deserialize, Serialize};

use super::compression::{Ending, compress, decompress};
use super::{LockedSite, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::keys::{Cipher, Keyring};
use crate::store::tasks::{Choice, Id};
use crate::store::{Db, from_json, host_keys, json, pages, removals};

/// One line of the removals feed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Notice {
    format: u32,
    url: String,
    /// `url`, or once the URLs themselves are erased `host` or `host_and_subdomains`.
    scope: String,
    keep: Store,
    reason: Code,
    since: Timestamp,
    by: Timestamp,
}

impl Notice {
    fn new(url: &str, scope: &str, removal: &Removal, since: Timestamp) -> Self {
        let (url, scope) = (url.into(), scope.into());
        Self {
            format: 1,
            url,
            scope,
            keep: removal.keep(),
            reason: removal.reason(),
            since,
            by: removal.by(),
        }
    }

    pub fn of_host(opt_out: &OptOut) -> Self {
        let scope = Self::scope(opt_out.subdomains());
        Self::new(
            &format!("https://{}/", opt_out.hostname()),
            scope,
            opt_out.removal(),
            opt_out.received(),
        )
    }

    /// Whether this line stands for all that an opt-out of its host with this breadth covers.
    pub fn is_of_host(line: &str, subdomains: bool) -> bool {
        from_json::<Self>(line).is_ok_and(|notice| notice.scope == Self::scope(subdomains))
    }

    /// The address of a line that is about one page.
    pub fn page_of(line: &str) -> Option<Url> {
        from_json::<Self>(line).ok().filter(|notice| notice.scope == "url")?.url.parse().ok()
    }

    fn scope(subdomains: bool) -> &'static str {
        if subdomains { "host_and_subdomains" } else { "host" }
    }

    pub fn line(&self) -> Result<String> {
        json(self)
    }

    /// The same line, dated no later than `now` and with as much time to act.
    pub fn rewound(line: &str, now: Timestamp) -> Result<String> {
        let notice: Self = from_json(line)?;
        let since = notice.since.min(now);
        Self { since, by: since + notice.by.since(notice.since), ..notice }.line()
    }
}

pub(crate) fn host_cipher(
    db: &mut Db,
    keyring: &Keyring,
    site: &str,
    hostname: &str,
) -> Result<Option<Cipher>> {
    host_keys::get(db, site, hostname)?.map(|key| keyring.host_cipher(hostname, &key)).transpose()
}

/// The page as [`Page::save`] wrote it.
pub(crate) fn read_page(
    db: &mut Db,
    cipher: &Cipher,
    site: &str,
    id: Id,
) -> Result<Option<String>> {
    let row = pages::get(db, site, id)?;
    row.map(|row| decompress(cipher.decrypt(&id, &row.sealed)?)).transpose()
}

impl Transaction<'_> {
    /// Brings the task's stored page and its notices in line with an outcome.
    pub(super) fn keep(
        &mut self,
        site: &mut LockedSite,
        id: Id,
        task: &Task,
        outcome: &Outcome,
        ending: Option<&Ending>,
    ) -> Result<()> {
        match outcome.change() {
            Change::Keep => {}
            Change::Put(page) => {
                if self.stores_pages {
                    self.put(site, id, task.hostname(), page, ending)?;
                } else {
                    // The key marks the host as having pages to review, wherever they are kept.
                    self.cipher(site, task.hostname())?;
                    pages::delete(self.db, site.name(), id)?;
                }
                self.events.stored += 1;
                // Notices that the new copy has overtaken would have an index drop it again.
                let overtaken =
                    if page.store() == Store::Full { Store::Metadata } else { Store::None };
                removals::withdraw(self.db, site.name(), &id, [Store::None, overtaken])?;
            }
            Change::Amend(amendment) => {
                let name = site.name().to_owned();
                let cipher = self.cipher(site, task.hostname())?;
                if let Some(saved) = read_page(self.db, cipher, &name, id)? {
                    let mut page = Page::load(&saved)?;
                    page.amend(amendment);
                    self.put(site, id, task.hostname(), &page, None)?;
                }
            }
            Change::Remove => pages::delete(self.db, site.name(), id)?,
        }
        outcome.removal().map_or(Ok(()), |removal| self.notify(site, id, task, removal))
    }

    pub(super) fn review(&mut self, site: &mut LockedSite, id: Id, task: &Task) -> Result<()> {
        let Some(outcome) = self.engine.review(&mut site.state, task, self.now) else {
            return Ok(());
        };
        let updated = outcome.task().unwrap_or(task);
        site.tasks.save_history(self.db, id, updated)?;
        self.keep(site, id, updated, &outcome, None)?;
        self.log_all(site, outcome.effects().records())
    }

    /// Reviews the stored pages, of one host or of all, that expire by the given time.
    pub fn review_pages(
        &mut self,
        site: &mut LockedSite,
        hostname: Option<&str>,
        expiry: Timestamp,
    ) -> Result<()> {
        // A host without a key has no pages, which spares a new host a pass over its whole site.
        if let Some(hostname) = hostname
            && host_keys::get(self.db, site.name(), hostname)?.is_none()
        {
            return Ok(());
        }
        self.each_task(site, Choice::Stored(hostname, expiry), |tx, site, row| {
            tx.review(site, row.id, &row.task)
        })
    }

    pub(super) fn notify(
        &mut self,
        site: &LockedSite,
        id: Id,
        task: &Task,
        removal: &Removal,
    ) -> Result<()> {
        let line = Notice::new(task.url().as_str(), "url", removal, self.now).line()?;
        let (keep, host) = (removal.keep().as_str().into(), task.hostname().into());
        // An index that polls by the clock must not miss a notice that is dated at the last step.
        let at = self.now.max(self.reading);
        removals::add(self.db, site.name(), &removals::Row { id: id.into(), keep, host, at, line })
    }

    fn put(
        &mut self,
        site: &mut LockedSite,
        id: Id,
        hostname: &str,
        page: &Page,
        ending: Option<&Ending>,
    ) -> Result<()> {
        let sealed = self.cipher(site, hostname)?.encrypt(&id, &compress(&page.save(), ending)?)?;
        let row = pages::Row {
            id,
            host: hostname.into(),
            fetched: page.fetched(),
            changed: self.now,
            sealed,
        };
        pages::put(self.db, site.name(), &row)
    }

    /// The host's key, which is drawn for its first page.
    pub(super) fn cipher<'s>(
        &mut self,
        site: &'s mut LockedSite,
        hostname: &str,
    ) -> Result<&'s Cipher> {
        if !site.ciphers.contains_key(hostname) {
            let keyring = self.keyring.ok_or_else(|| {
                Error::new(ErrorKind::MasterKey, "changing a stored page needs the master key")
            })?;
            let cipher = match host_cipher(self.db, keyring, site.name(), hostname)? {
                Some(cipher) => cipher,
                None => {
                    let wrapped = keyring.new_host_key(hostname)?;
                    host_keys::add(self.db, site.name(), hostname, &wrapped)?;
                    super::revocation::withdraw_host_notices(self.db, hostname)?;
                    keyring.host_cipher(hostname, &wrapped)?
                }
            };
            site.ciphers.insert(hostname.into(), cipher);
        }
        Ok(&site.ciphers[hostname])
    }
}
