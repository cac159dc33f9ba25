//! Opt-outs, holds and purging: the life of stored data after its owner has objected.

use knigge_policy::log::Digest;
use knigge_policy::{OptOut, Timestamp, host};
use serde::Serialize;

use crate::State;
use crate::error::{Error, Result};
use crate::step::{Notice, OpenSite, Step, covered};
use crate::store::{Db, Mode, Scrub, json, params};

/// An opt-out, and how far its erasure has come.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The host and the deadlines.
    pub opt_out: OptOut,
    /// How many stored pages it removed.
    pub pages: u64,
    /// When its pages and its key were gone from every file of a state folder, or vacuumed in PostgreSQL. `None`
    /// while a reader of the state delays that.
    pub content_erased: Option<Timestamp>,
    /// When its log entries and URLs were gone, in the same sense.
    pub log_erased: Option<Timestamp>,
    /// Whether a hold keeps its log entries.
    pub is_held: bool,
    #[serde(skip)]
    are_entries_deleted: bool,
}

impl Receipt {
    /// Whether a purge at `now` has something to erase.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.awaits_scrub() || self.are_entries_due(now)
    }

    /// Whether the erasure deadline has passed with something left that no hold keeps.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.is_due(now) && now > self.opt_out.erase_by()
    }

    fn are_entries_due(&self, now: Timestamp) -> bool {
        !self.are_entries_deleted && !self.is_held && now >= self.opt_out.purge_from()
    }

    fn awaits_scrub(&self) -> bool {
        self.content_erased.is_none() || self.are_entries_deleted && self.log_erased.is_none()
    }

    fn site(&self) -> &str {
        host::site(self.opt_out.hostname())
    }

    /// Sets one of the row's times to the present, unless another process has. Returns whether this one did.
    fn mark(&self, step: &mut Step<'_>, column: &str) -> Result<bool> {
        let sql = format!(
            "UPDATE optouts SET {column} = $4 WHERE site = $1 AND host = $2 AND subdomains = $3 AND {column} IS NULL"
        );
        let opt_out = &self.opt_out;
        Ok(step.db.execute(&sql, params![self.site(), opt_out.hostname(), opt_out.subdomains(), step.now])? > 0)
    }
}

/// What a [purge](State::purge) did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Purged {
    /// Stored pages that had expired.
    pub pages: u64,
    /// Opt-outs whose log entries were erased.
    pub opt_outs: u64,
    /// Opt-outs whose deleted rows a reader of the state still keeps in its files. Purge again when it has ended.
    pub pending: u64,
}

/// The opt-outs of one site or of all, oldest first.
pub(crate) fn receipts(db: &mut Db, site: Option<&str>) -> Result<Vec<Receipt>> {
    let holds: Vec<String> = db.column("SELECT host FROM holds WHERE site = COALESCE($1, site)", params![site])?;
    let filter = if site.is_some() { "site = $1" } else { "site = COALESCE($1, site)" };
    let sql = format!("SELECT optout, pages, content_erased, purged, log_erased FROM optouts WHERE {filter}");
    let mut receipts = db.query(&sql, params![site], |row| {
        let opt_out: OptOut = row.json(0)?;
        Ok(Receipt {
            is_held: holds.iter().any(|hostname| opt_out.covers(hostname)),
            opt_out,
            pages: row.get(1)?,
            content_erased: row.get(2)?,
            log_erased: row.get(3)?,
            are_entries_deleted: row.get::<Option<Timestamp>>(4)?.is_some(),
        })
    })?;
    receipts.sort_by_key(|receipt| receipt.opt_out.received());
    Ok(receipts)
}

/// The oldest opt-out that already does what this one would.
fn receipt_for(db: &mut Db, hostname: &str, subdomains: bool) -> Result<Option<Receipt>> {
    let includes = |known: &OptOut| known.covers(hostname) && (known.subdomains() || !subdomains);
    Ok(receipts(db, Some(host::site(hostname)))?.into_iter().find(|receipt| includes(&receipt.opt_out)))
}

impl State {
    /// Blocks each host for good, drops its queue, erases its pages and its key, and puts its URLs on the removals feed.
    /// A crawl in another process heeds this from the commit on. A repeated opt-out keeps its first deadlines.
    ///
    /// Hosts may be typed as [`host::parse_hostname`] reads them. The results are in their order: one that fails does
    /// not stop the rest. No master key is needed.
    ///
    /// # Errors
    /// If the deleted rows cannot be removed from the files. The hosts are blocked all the same, and a purge finishes.
    pub fn opt_out(&mut self, hosts: &[impl AsRef<str>], subdomains: bool) -> Result<Vec<Result<Receipt>>> {
        let block = |text: &str| -> Result<String> {
            let hostname = host::parse_hostname(text)?;
            self.step(Mode::Write, |step| {
                step.on_site(host::site(&hostname), |step, site| step.block(site, &hostname, subdomains))
            })?;
            Ok(hostname)
        };
        let blocked: Vec<Result<String>> = hosts.iter().map(AsRef::as_ref).map(block).collect();
        self.finish_erasures().map_err(|error| {
            Error::new(format!("the hosts are blocked, but `knigge purge` must finish their erasure: {error}"))
        })?;
        self.db.transaction(Mode::Read, |db| {
            let mut receipt = |hostname: String| {
                receipt_for(db, &hostname, subdomains)?.ok_or_else(|| Error::damaged("an opt-out is missing"))
            };
            Ok(blocked.into_iter().map(|hostname| hostname.and_then(&mut receipt)).collect())
        })
    }

    /// The hosts that are still crawled although their owner may have meant them by an opt-out of `host`: those under
    /// it, or under it without its `www.`.
    ///
    /// # Errors
    /// If `host` is no hostname, or the store cannot be read.
    pub fn related_hosts(&mut self, host: &str) -> Result<Vec<String>> {
        let hostname = host::parse_hostname(host)?;
        let parent = hostname.strip_prefix("www.").unwrap_or(&hostname);
        let sql = format!("SELECT DISTINCT host FROM tasks WHERE site = $1 AND {} ORDER BY host", covered("host"));
        self.db.transaction(Mode::Read, |db| db.column(&sql, params![host::site(&hostname), parent, true]))
    }

    /// Keeps a host's log entries past the erasure deadline of its opt-out, or with `held` false ends that. The hold
    /// may come first. Returns the opt-out that it bears on. `note` stays in the log for good.
    ///
    /// # Errors
    /// If the entries are erased already, or there is no hold to end.
    pub fn hold(&mut self, host: &str, held: bool, note: Option<&str>) -> Result<Option<Receipt>> {
        let hostname = host::parse_hostname(host)?;
        self.step(Mode::Write, |step| {
            step.on_site(host::site(&hostname), |step, site| {
                let sql = match held {
                    true => "INSERT INTO holds VALUES ($1, $2) ON CONFLICT DO NOTHING",
                    false => "DELETE FROM holds WHERE site = $1 AND host = $2",
                };
                let has_changed = step.db.execute(sql, params![site.name(), hostname])? > 0;
                let receipt = receipt_for(step.db, &hostname, false)?;
                if held && receipt.as_ref().is_some_and(|receipt| receipt.are_entries_deleted) {
                    return Err(Error::new(format!("the log entries of {hostname} are erased already")));
                }
                if !held && !has_changed {
                    return Err(Error::new(format!("there is no hold on {hostname}")));
                }
                let record = step.engine.hold(&site.state, &hostname, held, note, step.now);
                step.log(site, &record).map(|()| receipt)
            })
        })
    }

    /// Erases the log entries of opt-outs that near their deadline, and deletes pages that have expired. A crawl does
    /// this at its start, every hour and at its end.
    ///
    /// # Errors
    /// If the store cannot be written, or pages have expired and the master key is missing.
    pub fn purge(&mut self) -> Result<Purged> {
        let mut purged = Purged::default();
        let (now, all) = self.db.transaction(Mode::Read, |db| Ok((db.now()?, receipts(db, None)?)))?;
        let mut due: Vec<String> =
            all.iter().filter(|receipt| receipt.are_entries_due(now)).map(|receipt| receipt.site().into()).collect();
        due.dedup();
        self.on_sites(due, |step, site| {
            // Under the lock, since a hold may have come in.
            for receipt in receipts(step.db, Some(site.name()))? {
                if receipt.are_entries_due(now) && receipt.mark(step, "log_erased")? {
                    step.erase_entries(site, &receipt.opt_out)?;
                    purged.opt_outs += 1;
                }
            }
            Ok(())
        })?;
        purged.pending = self.finish_erasures()?;

        let sql = "SELECT site FROM tasks WHERE expires <= $1";
        let mut expired: Vec<String> = self.db.transaction(Mode::Read, |db| db.column(sql, params![now]))?;
        purged.pages = expired.len() as u64;
        if !expired.is_empty() {
            self.unlock()?;
            expired.sort_unstable();
            expired.dedup();
            self.on_sites(expired, |step, site| step.review_pages(site, None, now))?;
        }
        self.db.scrub(Scrub::Quick)?;
        Ok(purged)
    }

    /// Removes deleted rows from the store's files, and only then records erasures as done. Returns how many are not.
    fn finish_erasures(&mut self) -> Result<u64> {
        let mut waiting = self.db.transaction(Mode::Read, |db| receipts(db, None))?;
        waiting.retain(Receipt::awaits_scrub);
        if waiting.is_empty() || !self.db.scrub(Scrub::Thorough)? {
            return Ok(waiting.len() as u64);
        }
        for receipt in waiting {
            self.step(Mode::Write, |step| {
                step.on_site(receipt.site(), |step, site| {
                    if receipt.are_entries_deleted {
                        receipt.mark(step, "purged")?;
                    }
                    if receipt.mark(step, "content_erased")? {
                        let record = step.engine.content_erased(&site.state, &receipt.opt_out, receipt.pages, step.now);
                        step.log(site, &record)?;
                    }
                    Ok(())
                })
            })?;
        }
        Ok(0)
    }
}

impl Step<'_> {
    fn block(&mut self, site: &mut OpenSite, hostname: &str, subdomains: bool) -> Result<()> {
        if receipt_for(self.db, hostname, subdomains)?.is_some() {
            return Ok(());
        }
        let (opt_out, record) = self.engine.opt_out(&mut site.state, hostname, subdomains, self.now)?;
        self.log(site, &record)?;
        let pages = self.erase_content(site, &opt_out)?;
        let sql = "INSERT INTO optouts VALUES ($1, $2, $3, $4, $5, NULL, NULL, NULL)";
        self.db.execute(sql, params![site.name(), hostname, subdomains, json(&opt_out)?, pages]).map(drop)
    }

    /// Erases the payloads of a host's entries, its control files and its URLs on the removals feed.
    fn erase_entries(&mut self, site: &mut OpenSite, opt_out: &OptOut) -> Result<()> {
        let name = site.name().to_owned();
        let (hostname, subdomains) = (opt_out.hostname(), opt_out.subdomains());
        let sql = format!(
            "UPDATE log SET erased_with = NULL, profile = NULL, file = NULL, salt = NULL, payload = NULL
             WHERE site = $1 AND (erased_with = '' OR {}) RETURNING seq",
            covered("erased_with")
        );
        let mut entries: Vec<u64> = self.db.column(&sql, params![name, hostname, subdomains])?;
        let sql = format!("DELETE FROM removals WHERE site = $1 AND {}", covered("host"));
        self.db.execute(&sql, params![name, hostname, subdomains])?;
        entries.sort_unstable();
        let sql = "DELETE FROM files
            WHERE site = $1 AND digest NOT IN (SELECT file FROM log WHERE site = $1 AND file IS NOT NULL)";
        self.db.execute(sql, params![name])?;

        // An index that has not read the feed yet must still learn of the opt-out.
        let url = format!("https://{hostname}/");
        let scope = if subdomains { "host_and_subdomains" } else { "host" };
        let line = json(&Notice::new(&url, scope, opt_out.removal(), opt_out.received()))?;
        let sql = "INSERT INTO removals VALUES ($1, $2, 'none', $3, $4, $5) ON CONFLICT DO NOTHING";
        self.db.execute(sql, params![name, Digest::of(line.as_bytes()), hostname, self.now, line])?;

        let records = self.engine.erase_log(&mut site.state, opt_out, &entries, self.now);
        records.iter().try_for_each(|record| self.log(site, record))
    }
}
